/* Copies between the user's memory and the GPU. That memory is pageable and cannot safely be pinned, since it may be freed at any time.
   So it passes through a pinned ring, which several threads fill or drain in small pieces: one core copies at a fraction of the link's
   rate. The link takes the pieces in longer flights. One thread at a time sends those, or all would queue for the driver. */
#ifdef SALVO_HAVE_CUDA
#ifdef __SSE2__
#include <emmintrin.h>
#endif
#include <sched.h>
#include <stdatomic.h>
#include <salvo/private/sys.h>
#include "kernels.h"

#define PIECE_BYTES  ((size_t)1 << 17)
#define RING_PIECES  256 /* more than the copiers' caches hold: the link halves its rate on lines that a core has */
#define LEAST_FLIGHT 2   /* pieces; a copy's first flights are short, so that the link starts early */
#define MOST_FLIGHT  16
#define THREAD_BYTES ((size_t)1 << 18) /* repay waking a thread */
#define MOST_COPIERS 12

#define RING_BYTES (RING_PIECES * PIECE_BYTES)

/* Pieces are numbered on from one copy to the next, since a copy to the GPU returns with its last flights under way. */
static struct {
  char         *ring;
  size_t        sent;
  atomic_size_t landed;
  struct {
    size_t      end;
    cudaEvent_t done;
  } flights[RING_PIECES]; /* by their first piece */
  SalvoStream side;
  cudaEvent_t joint;
} staging;

typedef struct {
  SalvoCopy     copy;
  SalvoStream   stream;
  int           device;             /* the caller's, which a helper has to select */
  size_t        first, end, perRun; /* pieces, none of which spans two runs */
  size_t        handled;            /* the host is done with all before this one */
  atomic_size_t after[RING_PIECES]; /* 1 + the last piece that the host was done with in each place */
  atomic_flag   sending;
  atomic_int    error;
} Transfer;

/* Consecutive pieces of one run, and where they lie. */
typedef struct {
  char       *to, *staged;
  const char *from;
  size_t      bytes;
} Span;

static PetscErrorCode FreeStaging(void)
{
  PetscFunctionBegin;
  for (int k = 0; k < RING_PIECES; k++) {
    SalvoCallCUDA(cudaEventSynchronize(staging.flights[k].done));
    SalvoCallCUDA(cudaEventDestroy(staging.flights[k].done));
  }
  SalvoCallCUDA(cudaHostUnregister(staging.ring));
  free(staging.ring);
  SalvoCallCUDA(cudaEventDestroy(staging.joint));
  SalvoCallCUDA(cudaStreamDestroy(staging.side));
  memset(&staging, 0, sizeof(staging));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode PrepareStaging(void)
{
  PetscFunctionBegin;
  /* Huge pages are pinned several times as fast as those of cudaMallocHost(). */
  char *ring = aligned_alloc(SALVO_HUGE_PAGE, RING_BYTES);

  if (ring) PetscCall(SalvoPreferHugePages(ring, RING_BYTES));
  if (ring && cudaHostRegister(ring, RING_BYTES, cudaHostRegisterDefault) == cudaSuccess) staging.ring = ring;
  else free(ring);
  PetscCheck(staging.ring, PETSC_COMM_SELF, PETSC_ERR_MEM, "Cannot pin %zu bytes of host memory for copies to the GPU", RING_BYTES);
  for (int k = 0; k < RING_PIECES; k++) SalvoCallCUDA(cudaEventCreateWithFlags(&staging.flights[k].done, cudaEventDisableTiming));
  SalvoCallCUDA(cudaStreamCreateWithFlags(&staging.side, cudaStreamNonBlocking));
  SalvoCallCUDA(cudaEventCreateWithFlags(&staging.joint, cudaEventDisableTiming));
  PetscCall(PetscRegisterFinalize(FreeStaging));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static Span SpanOf(const Transfer *t, size_t piece, size_t count)
{
  const SalvoCopy *c = &t->copy;
  const size_t     run = (piece - t->first) / t->perRun, at = (piece - t->first) % t->perRun * PIECE_BYTES;

  return (Span){(char *)c->to + run * c->toPitch + at, staging.ring + piece % RING_PIECES * PIECE_BYTES,
                (const char *)c->from + run * c->fromPitch + at, PetscMin(c->bytes - at, count * PIECE_BYTES)};
}

/* Queues each flight whose pieces are all filled, or on the way out, free. */
static cudaError_t Send(Transfer *t)
{
  const bool  in = t->copy.kind == SALVO_COPY_IN;
  cudaError_t error = cudaSuccess;

  while (t->after[t->handled % RING_PIECES] > t->handled) t->handled++;
  while (!error && staging.sent < t->end) {
    const size_t before = staging.sent - t->first, place = staging.sent % RING_PIECES;
    const size_t room = PetscMin(t->perRun - before % t->perRun, RING_PIECES - place);
    const size_t count = PetscMin(PetscClipInterval(before, LEAST_FLIGHT, MOST_FLIGHT), room);
    const Span   span = SpanOf(t, staging.sent, count);

    if (staging.sent + count > (in ? t->handled : PetscMin(t->handled, staging.landed) + RING_PIECES)) break;
    error = in ? cudaMemcpyAsync(span.to, span.staged, span.bytes, cudaMemcpyHostToDevice, t->stream)
               : cudaMemcpyAsync(span.staged, span.from, span.bytes, cudaMemcpyDeviceToHost, t->stream);
    if (!error) error = cudaEventRecord(staging.flights[place].done, t->stream);
    staging.flights[place].end = staging.sent += count;
  }
  return error;
}

/* Unless another thread is at it, sends what is ready, and waits for the oldest flight if fewer pieces have landed than are needed. */
static void Pump(Transfer *t, size_t needed)
{
  int device;

  if (atomic_flag_test_and_set(&t->sending)) return;

  const size_t oldest = staging.landed % RING_PIECES;
  cudaError_t  error = cudaGetDevice(&device);

  if (!error && device != t->device) error = cudaSetDevice(t->device);
  if (!error) error = Send(t);
  if (!error && staging.landed < PetscMin(needed, staging.sent) && !(error = cudaEventSynchronize(staging.flights[oldest].done)))
    staging.landed = staging.flights[oldest].end;
  if (error) t->error = error;
  atomic_flag_clear(&t->sending);
}

/* Stores past the cache, for the link's sake, and reads four stretches side by side, which keeps more loads in flight. */
static void Fill(char *staged, const char *from, size_t bytes)
{
  size_t done = 0;

#ifdef __SSE2__
  const size_t line = 64, stretch = bytes / (4 * line) * line;

  for (size_t k = 0; k < stretch; k += line) {
    for (size_t m = 0; m < 16; m++) {
      const size_t at = m / 4 * stretch + k + m % 4 * sizeof(__m128i);

      _mm_stream_si128((__m128i *)(staged + at), _mm_loadu_si128((const __m128i *)(from + at)));
    }
  }
  _mm_sfence();
  done = 4 * stretch;
#endif
  memcpy(staged + done, from + done, bytes - done);
}

static int PassPiece(void *context, size_t index)
{
  Transfer    *t = context;
  const bool   in = t->copy.kind == SALVO_COPY_IN;
  const size_t piece = t->first + index, needed = in ? PetscMax(piece + 1, RING_PIECES) - RING_PIECES : piece + 1;
  const Span   span = SpanOf(t, piece, 1);

  while (!t->error && staging.landed < needed) {
    Pump(t, needed);
    if (staging.landed < needed) (void)sched_yield();
  }
  if (t->error) return t->error;
  if (in) Fill(span.staged, span.from, span.bytes);
  else memcpy(span.to, span.staged, span.bytes);
  t->after[piece % RING_PIECES] = piece + 1;
  if (in) Pump(t, 0);
  return t->error;
}

int SalvoCudaCopy(const SalvoCopy *copy, SalvoStream stream)
{
  SalvoCopy c = *copy;

  if (c.toPitch == c.bytes && c.fromPitch == c.bytes) c = (SalvoCopy){c.to, c.from, c.bytes * c.count, 1, 0, 0, c.kind};
  if (c.kind == SALVO_COPY_WITHIN) {
    return c.count == 1 ? cudaMemcpyAsync(c.to, c.from, c.bytes, cudaMemcpyDeviceToDevice, stream)
                        : cudaMemcpy2DAsync(c.to, c.toPitch, c.from, c.fromPitch, c.bytes, c.count, cudaMemcpyDeviceToDevice, stream);
  }
  if (!staging.joint && PrepareStaging()) return cudaErrorInitializationError;

  const size_t perRun = (c.bytes + PIECE_BYTES - 1) / PIECE_BYTES, first = staging.sent;
  Transfer     t = {c, stream, .first = first, first + perRun * c.count, perRun, .handled = first, .sending = ATOMIC_FLAG_INIT};
  int          error = cudaGetDevice(&t.device);

  if (!error) error = SalvoShareOut(t.end - first, PetscMin(c.bytes * c.count / THREAD_BYTES, MOST_COPIERS), PassPiece, &t);
  return error ? error : (int)Send(&t);
}

static cudaError_t Follow(SalvoStream follower, SalvoStream leader)
{
  const cudaError_t error = cudaEventRecord(staging.joint, leader);

  return error ? error : cudaStreamWaitEvent(follower, staging.joint, 0);
}

int SalvoCudaJoin(SalvoStream *side, SalvoStream stream)
{
  if (!staging.joint && PrepareStaging()) return cudaErrorInitializationError;

  const cudaError_t error = Follow(*side = staging.side, stream);

  return error ? error : Follow(stream, *side);
}
#endif
