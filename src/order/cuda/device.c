/* Runs the nested dissection on the GPU. A launch splits all the pieces of one depth, and the host deals out the blocks for the next. */
#ifdef SALVO_HAVE_CUDA
#include "order/dissection.h"

#define TWINLESS_DEGREE 32 /* a graph with more edges to a vertex most likely has twins */

#define SPARE_BYTES (1 << 18) /* of scratch, for the boards and jobs of later rounds */

#define MIDDLING_BLOCK 256 /* threads */
#define ENOUGH_BLOCKS  4   /* for a job */

/* Pieces that wait to be split, and leaves. No piece is empty and one that is split has over 8 vertices, which bounds them. */
typedef struct {
  SalvoPiece    *sides, *leaves;
  SalvoSplitJob *jobs;
  SalvoIndex    *jobOf;
  SalvoIndex     jobCount, leafCount, blocks;
  int            threads;
  SalvoOffset    room;
} Round;

typedef struct {
  SalvoDissection    d; /* on the GPU */
  SalvoStream        stream;
  int                capacity; /* threads of the splitting kernel that the card holds */
  SalvoDeviceBudget *budget;
  size_t             fixedBytes;
  char              *fixed, *scratch;
  size_t             scratchBytes;
} Device;

/* NULL if the card, or the budget, leaves no room. */
static void *Allocate(const Device *device, size_t bytes)
{
  void *memory = NULL;

  if (device->fixedBytes + bytes > device->budget->allowed) return NULL;
  if (cudaMalloc(&memory, bytes) != cudaSuccess) (void)cudaGetLastError();
  else device->budget->peak = PetscMax(device->budget->peak, device->fixedBytes + bytes);
  return memory;
}

static PetscErrorCode GrowScratch(Device *device, size_t bytes)
{
  PetscFunctionBegin;
  if (bytes <= device->scratchBytes) PetscFunctionReturn(PETSC_SUCCESS);
  SalvoCallCUDA(cudaFree(device->scratch));
  device->scratch = Allocate(device, device->scratchBytes = bytes + bytes / 32 + SPARE_BYTES);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Upload(const Device *device, void *to, const void *from, size_t bytes)
{
  PetscFunctionBegin;
  SalvoCallCUDA(cudaMemcpyAsync(to, from, bytes, cudaMemcpyHostToDevice, device->stream));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Download(const Device *device, void *to, const void *from, size_t bytes)
{
  PetscFunctionBegin;
  SalvoCallCUDA(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDeviceToHost, device->stream));
  SalvoCallCUDA(cudaStreamSynchronize(device->stream));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode UploadWhole(Device *device, const SalvoGraph *whole)
{
  const size_t     n = whole->n, size = sizeof(SalvoIndex);
  SalvoDissection *d = &device->d;

  PetscFunctionBegin;
  d->whole = *whole;

  const size_t bytes = (4 * n + 1 + whole->edges + SalvoStoresPlace(d, NULL)) * size;

  if (!(device->fixed = Allocate(device, bytes))) PetscFunctionReturn(PETSC_SUCCESS);
  device->fixedBytes = bytes;
  d->twin = (SalvoIndex *)device->fixed;
  d->sequence = d->twin + n;
  d->whole.weight = d->sequence + n;
  d->whole.begin = d->whole.weight + n;
  d->whole.end = d->whole.begin + 1;
  d->whole.neighbor = d->whole.end + n;
  SalvoStoresPlace(d, d->whole.neighbor + whole->edges);
  PetscCall(Upload(device, d->whole.weight, whole->weight, n * size));
  PetscCall(Upload(device, d->whole.begin, whole->begin, (n + 1) * size));
  PetscCall(Upload(device, d->whole.neighbor, whole->neighbor, whole->edges * size));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static SalvoOffset Work(const SalvoPiece *piece)
{
  return (SalvoOffset)piece->n + piece->edges;
}

/* For jobs of that many threads. Trials run side by side only in different blocks, so blocks grow past the middling size only once a
   job has enough of them. */
static int BlockSize(SalvoOffset threads)
{
  int size = 32;

  while (size < SALVO_SPLIT_THREADS && 2 * size * (size < MIDDLING_BLOCK ? 1 : ENOUGH_BLOCKS) <= threads) size *= 2;
  return size;
}

/* Sorts the sides by kind. Each job gets threads in proportion to its work. Those with several blocks come first, and together fit on
   the card. */
static void Deal(const Device *device, Round *round, SalvoIndex sideCount, SalvoUncut *uncut)
{
  SalvoOffset work = 0;
  SalvoIndex  open = 0;

  for (SalvoIndex k = 0; k < sideCount; k++) {
    const SalvoPiece side = round->sides[k];

    if (side.kind == SALVO_PIECE_LEAF) round->leaves[round->leafCount++] = side;
    else if (side.kind == SALVO_PIECE_UNCUT) uncut->pieces[uncut->count++] = side;
    else if (side.kind != SALVO_PIECE_EMPTY) {
      round->sides[open++] = side;
      work += Work(&side);
    }
  }

  const SalvoOffset perThread = work / device->capacity + 1;

  round->threads = BlockSize(work / (perThread * PetscMax(open, 1)));
  round->jobCount = round->blocks = 0;
  round->room = 0;
  for (int alone = 0; alone < 2; alone++) {
    for (SalvoIndex k = 0; k < open; k++) {
      const SalvoIndex blocks =
          (SalvoIndex)PetscClipInterval(Work(&round->sides[k]) / (perThread * round->threads), 1, device->capacity / SALVO_SPLIT_THREADS);

      if ((blocks == 1) != alone) continue;
      round->jobs[round->jobCount] = (SalvoSplitJob){round->sides[k], round->blocks, blocks, round->room};
      for (SalvoIndex b = 0; b < blocks; b++) round->jobOf[round->blocks++] = round->jobCount;
      round->room += SalvoPieceRoom(&round->sides[k]);
      round->jobCount++;
    }
  }
}

static PetscErrorCode SplitAll(Device *device, Round *round)
{
  const size_t boardBytes = (size_t)PetscMin(round->blocks, device->capacity / round->threads) * SALVO_BOARD_BYTES;
  const size_t jobBytes = round->jobCount * sizeof(SalvoSplitJob), sideBytes = SALVO_SIDES * round->jobCount * sizeof(SalvoPiece);

  PetscFunctionBegin;
  PetscCall(GrowScratch(device, boardBytes + jobBytes + sideBytes + (round->room + round->blocks) * sizeof(SalvoIndex)));
  if (!device->scratch) PetscFunctionReturn(PETSC_SUCCESS);

  SalvoSplitJob *jobs = (SalvoSplitJob *)(device->scratch + boardBytes);
  SalvoIndex    *room = (SalvoIndex *)(jobs + round->jobCount), *jobOf = room + round->room;
  SalvoPiece    *sides = (SalvoPiece *)(jobOf + round->blocks);

  SalvoCallCUDA(cudaMemsetAsync(device->scratch, 0, boardBytes, device->stream));
  PetscCall(Upload(device, jobs, round->jobs, jobBytes));
  PetscCall(Upload(device, jobOf, round->jobOf, round->blocks * sizeof(*jobOf)));
  SalvoCallCUDA(SalvoCudaSplitPieces(&device->d, jobs, jobOf, round->blocks, round->threads, room, device->scratch, sides, device->stream));
  PetscCall(Download(device, round->sides, sides, sideBytes));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Leaves no scratch if memory ran out. */
static PetscErrorCode Dissect(Device *device, const SalvoDissection *result, SalvoUncut *uncut)
{
  const size_t     n = result->whole.n, jobs = n / 8 + 1;
  const SalvoPiece next = {.n = result->whole.n, .edges = (SalvoIndex)PetscMin((size_t)result->whole.edges, TWINLESS_DEGREE * n)};
  Round            round = {};

  PetscFunctionBegin;
  PetscCall(
      PetscMalloc4(SALVO_SIDES * jobs, &round.sides, n, &round.leaves, jobs, &round.jobs, jobs + device->capacity / 32, &round.jobOf));
  round.sides[0] = SalvoWholePiece(&result->whole);
  /* Allocating is slow, so the scratch starts out as large as the next round needs, unless twins may make that far less. */
  PetscCall(GrowScratch(device, SalvoPieceRoom(&next) * sizeof(SalvoIndex)));
  for (Deal(device, &round, 1, uncut); round.jobCount && device->scratch; Deal(device, &round, SALVO_SIDES * round.jobCount, uncut)) {
    PetscCall(SplitAll(device, &round));
    if (!device->scratch) round.jobCount = 0;
  }
  if (device->scratch) PetscCall(GrowScratch(device, round.leafCount * sizeof(SalvoPiece)));
  if (device->scratch) {
    PetscCall(Upload(device, device->scratch, round.leaves, round.leafCount * sizeof(SalvoPiece)));
    SalvoCallCUDA(SalvoCudaOrderLeaves(&device->d, (SalvoPiece *)device->scratch, round.leafCount, device->stream));
    PetscCall(Download(device, result->twin, device->d.twin, 2 * n * sizeof(SalvoIndex)));
  }
  PetscCall(PetscFree4(round.sides, round.leaves, round.jobs, round.jobOf));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SalvoDissectOnDevice(SalvoDissection *d, SalvoDeviceBudget *budget, SalvoUncut *uncut, PetscBool *done)
{
  Device device = {.budget = budget};
  int    card;

  PetscFunctionBegin;
  PetscCall(SalvoDeviceGetStream(&device.stream));
  SalvoCallCUDA(cudaGetDevice(&card));
  SalvoCallCUDA(cudaDeviceGetAttribute(&device.capacity, cudaDevAttrMultiProcessorCount, card));
  device.capacity *= SALVO_SPLIT_THREADS;
  PetscCall(UploadWhole(&device, &d->whole));
  if (device.fixed) {
    PetscCall(PetscLogEventBegin(SALVO_OrderOnDevice, 0, 0, 0, 0));
    PetscCall(Dissect(&device, d, uncut));
    PetscCall(PetscLogEventEnd(SALVO_OrderOnDevice, 0, 0, 0, 0));
  }
  if (!(*done = device.scratch != NULL)) uncut->count = 0;
  SalvoCallCUDA(cudaFree(device.scratch));
  SalvoCallCUDA(cudaFree(device.fixed));
  PetscFunctionReturn(PETSC_SUCCESS);
}
#endif
