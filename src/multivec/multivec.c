/* Splits long lists into launches, and brings sums to the host. Kernels write them to mapped memory, where the host polls for them:
   that costs neither a copy nor a wait for the kernel's end. */
#include "kernels.h"

#ifdef SALVO_HAVE_CUDA

enum {
  HOST_PARTS = 2048, /* up to here, adding the parts on the host beats a launch that adds them */
  MAILBOX = PetscMax(SALVO_MULTIVEC_MAX_BLOCK * SALVO_MULTIVEC_MAX_BLOCK, SALVO_MULTIVEC_MAX + HOST_PARTS),
  BLOCK_PARTS = 512,       /* the same for each block of a kernel that needs the sums */
  LEAST_SCRATCH = 1 << 17, /* serves any call with one vector on either side */
  SPINS_PER_QUERY = 1 << 18
};

static struct {
  SalvoScalar *mailbox; /* [MAILBOX] mapped host memory */
  SalvoScalar *scratch; /* [capacity] device memory */
  size_t       capacity;
  SalvoCard    card;
} work;

static PetscErrorCode WorkDestroy(void)
{
  PetscFunctionBegin;
  SalvoCallCUDA(cudaFree(work.scratch));
  SalvoCallCUDA(cudaFreeHost(work.mailbox));
  PetscCall(PetscMemzero(&work, sizeof(work)));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode WorkSetUp(void)
{
  int device;

  PetscFunctionBegin;
  if (work.mailbox) PetscFunctionReturn(PETSC_SUCCESS);
  SalvoCallCUDA(cudaGetDevice(&device));
  SalvoCallCUDA(cudaDeviceGetAttribute(&work.card.multiprocessors, cudaDevAttrMultiProcessorCount, device));
  SalvoCallCUDA(cudaDeviceGetAttribute(&work.card.cacheBytes, cudaDevAttrL2CacheSize, device));
  SalvoCallCUDA(cudaHostAlloc((void **)&work.mailbox, MAILBOX * sizeof(SalvoScalar), cudaHostAllocMapped));
  PetscCall(PetscRegisterFinalize(WorkDestroy));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ReserveScratch(size_t length)
{
  PetscFunctionBegin;
  if (length <= work.capacity) PetscFunctionReturn(PETSC_SUCCESS);
  length = PetscMax(length, LEAST_SCRATCH);
  SalvoCallCUDA(cudaFree(work.scratch));
  work.scratch = NULL;
  work.capacity = 0;
  SalvoCallCUDA(cudaMalloc((void **)&work.scratch, length * sizeof(SalvoScalar)));
  work.capacity = length;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static size_t Length(SalvoParts parts)
{
  return (size_t)parts.count * parts.parts;
}

static bool AreFew(SalvoParts parts)
{
  return parts.parts == 1 || Length(parts) <= HOST_PARTS;
}

static SalvoScalar *Expect(SalvoScalar *slots, size_t length)
{
  return memset(slots, 0xff, length * sizeof(*slots));
}

static PetscErrorCode Await(const void *slots, size_t length, SalvoStream stream)
{
  const SalvoBits *bits = slots, *end = bits + length * SALVO_PARTS;
  cudaError_t      status = cudaErrorNotReady;

  PetscFunctionBegin;
  for (unsigned spins = 1;; spins++) {
    while (bits < end && __atomic_load_n(bits, __ATOMIC_ACQUIRE) != ~(SalvoBits)0) bits++;
    if (bits == end) PetscFunctionReturn(PETSC_SUCCESS);
    PetscCheck(status == cudaErrorNotReady, PETSC_COMM_SELF, PETSC_ERR_GPU, "A reduction ended without its result. CUDA: %s",
               cudaGetErrorString(status));
    if (spins % SPINS_PER_QUERY == 0) status = cudaStreamQuery(stream);
  }
}

/* Adds the second half of the parts to the first until one is left, which gives long runs of independent additions. */
static void Fold(SalvoReduction kind, SalvoScalar *slots, size_t count, size_t parts)
{
  for (; parts > 1; parts -= parts / 2) {
    const SalvoScalar *upper = slots + (parts - parts / 2) * count;

    for (size_t i = 0; i < parts / 2 * count; i++) slots[i] = SalvoCombine(kind, slots[i], upper[i]);
  }
}

/* Adds up parts that a queued kernel will leave in the mailbox if they are few, or else in the scratch. Result j goes to
   results[j % rows + j / rows * ld]. */
static PetscErrorCode Collect(SalvoReduction kind, SalvoParts in, SalvoScalar *slots, SalvoScalar results[], int rows, size_t ld,
                              SalvoStream stream)
{
  PetscFunctionBegin;
  if (!AreFew(in)) {
    SalvoCallCUDA(SalvoCollapseLaunch(kind, in, Expect(slots, in.count), stream));
    in.parts = 1;
  }
  PetscCall(Await(slots, Length(in), stream));
  Fold(kind, slots, in.count, in.parts);
  for (int j = 0; j < in.count / rows; j++) PetscCall(PetscArraycpy(results + j * ld, slots + j * rows, rows));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ReduceOnce(const SalvoDots *dots, SalvoScalar results[], size_t ld, SalvoStream stream)
{
  SalvoParts out = {NULL, dots->nx * dots->ny, dots->nx == 1 ? SalvoDotsCountParts(dots, work.card) : SalvoGramCountParts(dots, work.card)};

  PetscFunctionBegin;
  if (!AreFew(out)) PetscCall(ReserveScratch(Length(out)));
  out.at = AreFew(out) ? Expect(work.mailbox, Length(out)) : work.scratch;
  SalvoCallCUDA(dots->nx == 1 ? SalvoDotsLaunch(dots, work.card, out, stream) : SalvoGramLaunch(dots, out, stream));
  PetscCall(Collect(dots->kind, out, work.mailbox, results, dots->nx, ld, stream));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SalvoMultivecReduce(const SalvoDots *dots, SalvoScalar results[], SalvoStream stream)
{
  /* A single vector goes on the left, which leaves the results where they are. */
  const SalvoDots all =
      dots->ny == 1 && dots->nx > 1 ? (SalvoDots){dots->kind, dots->n, 1, dots->nx, dots->y, dots->x, 1, -dots->conjugation} : *dots;
  const int most = all.nx == 1 ? SALVO_MULTIVEC_MAX : SALVO_MULTIVEC_MAX_BLOCK;

  PetscFunctionBegin;
  if (!all.n) {
    PetscCall(PetscArrayzero(results, (size_t)all.nx * all.ny));
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  PetscCall(WorkSetUp());
  for (int j = 0; j < all.ny; j += most)
    for (int i = 0; i < all.nx; i += most) {
      const SalvoDots some = {all.kind,  all.n,          PetscMin(most, all.nx - i), PetscMin(most, all.ny - j), all.x + i, all.y + j,
                              all.scale, all.conjugation};

      PetscCall(ReduceOnce(&some, results + i + (size_t)j * all.nx, all.nx, stream));
    }
  if (SALVO_COMPLEX && all.conjugation == SALVO_CONJUGATE_Y)
    for (size_t k = 0; k < (size_t)all.nx * all.ny; k++) results[k] = SalvoConj(results[k]);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SalvoMultivecUpdate(const SalvoUpdate *update, SalvoStream stream)
{
  const int most = update->ny == 1 ? SALVO_MULTIVEC_MAX : SALVO_MULTIVEC_MAX_BLOCK;

  PetscFunctionBegin;
  if (!update->n) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(WorkSetUp());
  for (int j = 0; j < update->ny; j += SALVO_MULTIVEC_MAX_OUTPUTS)
    for (int i = 0; i == 0 || i < update->nx; i += most) {
      SalvoUpdate some = *update;

      some.nx = PetscMin(most, update->nx - i);
      some.ny = PetscMin(SALVO_MULTIVEC_MAX_OUTPUTS, update->ny - j);
      some.x += i;
      some.y += j;
      some.c += i + j * update->ldc;
      if (i) some.beta = 1;
      SalvoCallCUDA(some.ny > 1 ? SalvoMixLaunch(&some, work.card, stream) : SalvoUpdateLaunch(&some, work.card, stream));
    }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SalvoMultivecPointwise(SalvoOffset n, const SalvoScalar *x, const SalvoScalar *y, SalvoScalar *product, SalvoStream stream)
{
  PetscFunctionBegin;
  SalvoCallCUDA(SalvoPointwiseLaunch(n, x, y, product, stream));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SalvoMultivecProject(SalvoOffset n, int count, const SalvoScalar *const basis[], SalvoScalar *v, SalvoScalar h[],
                                    SalvoReal *squares, SalvoStream stream)
{
  const SalvoDots   dots = {SALVO_REDUCE_DOT, n, 1, count, (const SalvoScalar *const *)&v, basis, 1, SALVO_CONJUGATE_X};
  const SalvoUpdate update = {.n = n, .nx = count, .ny = 1, .x = basis, .y = &v, .beta = 1};
  SalvoParts        products = {.count = count}, norm = {.count = 1};
  SalvoScalar       sum;

  PetscFunctionBegin;
  PetscCall(WorkSetUp());
  products.parts = SalvoDotsCountParts(&dots, work.card);
  norm.parts = SalvoProjectCountParts(n, work.card);
  /* The scratch holds the norm's parts, the whole products and their parts; the mailbox holds the products and then the norm. */
  PetscCall(ReserveScratch(Length(norm) + count + Length(products)));
  norm.at = AreFew(norm) ? Expect(work.mailbox + count, Length(norm)) : work.scratch;
  products.at = work.scratch + Length(norm) + count;
  SalvoCallCUDA(SalvoDotsLaunch(&dots, work.card, products, stream));
  if (Length(products) > BLOCK_PARTS) {
    SalvoCallCUDA(SalvoCollapseLaunch(SALVO_REDUCE_DOT, products, products.at - count, stream));
    products = (SalvoParts){products.at - count, count, 1};
  }
  SalvoCallCUDA(SalvoProjectLaunch(&update, products, Expect(work.mailbox, count), norm, stream));
  PetscCall(Collect(SALVO_REDUCE_SQUARES, norm, work.mailbox + count, &sum, 1, 1, stream));
  *squares = SalvoRe(sum);
  PetscCall(Await(work.mailbox, count, stream));
  PetscCall(PetscArraycpy(h, work.mailbox, count));
  PetscFunctionReturn(PETSC_SUCCESS);
}
#endif
