/* Copies between the user's memory and the GPU. That memory is pageable and cannot safely be pinned, since it may be freed at any time.
   So it passes through pinned slots, and several threads fill or drain those: one core copies at a fraction of the link's rate. */
#ifdef SALVO_HAVE_CUDA
#include <salvo/private/sys.h>
#include "kernels.h"

/* Smaller slots only contend for the driver. */
enum { SLOT_BYTES = 1 << 20, MOST_COPIERS = 1 + SALVO_MOST_HELPERS };

/* Pinning is slow, so a slot is made when it is first needed. */
typedef struct {
  char       *memory;
  cudaEvent_t done; /* the GPU's last use of it */
} Slot;

static struct {
  Slot        slots[MOST_COPIERS][2];
  int         turn[MOST_COPIERS]; /* of each copier's two slots */
  int         device;
  SalvoStream side;
  cudaEvent_t joint;
} staging;

static PetscErrorCode FreeStaging(void)
{
  PetscFunctionBegin;
  for (int k = 0; k < 2 * MOST_COPIERS; k++) {
    const Slot slot = staging.slots[k / 2][k % 2];

    if (slot.done) SalvoCallCUDA(cudaEventDestroy(slot.done));
    if (slot.memory) SalvoCallCUDA(cudaFreeHost(slot.memory));
  }
  SalvoCallCUDA(cudaEventDestroy(staging.joint));
  SalvoCallCUDA(cudaStreamDestroy(staging.side));
  memset(&staging, 0, sizeof(staging));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode PrepareStaging(void)
{
  PetscFunctionBegin;
  SalvoCallCUDA(cudaGetDevice(&staging.device));
  SalvoCallCUDA(cudaStreamCreateWithFlags(&staging.side, cudaStreamNonBlocking));
  SalvoCallCUDA(cudaEventCreateWithFlags(&staging.joint, cudaEventDisableTiming));
  PetscCall(PetscRegisterFinalize(FreeStaging));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static cudaError_t Acquire(Slot *slot)
{
  if (slot->memory) return cudaEventSynchronize(slot->done);

  const cudaError_t error = slot->done ? cudaSuccess : cudaEventCreateWithFlags(&slot->done, cudaEventDisableTiming);

  return error ? error : cudaMallocHost((void **)&slot->memory, SLOT_BYTES);
}

static cudaError_t Pass(Slot *slot, char *to, const char *from, size_t bytes, SalvoCopyKind kind, SalvoStream stream)
{
  const bool  in = kind == SALVO_COPY_IN;
  cudaError_t error = Acquire(slot);

  if (error) return error;
  if (in) memcpy(slot->memory, from, bytes);
  error = cudaMemcpyAsync(in ? to : slot->memory, in ? slot->memory : from, bytes, in ? cudaMemcpyHostToDevice : cudaMemcpyDeviceToHost,
                          stream);
  if (!error) error = cudaEventRecord(slot->done, stream);
  if (error || in) return error;
  error = cudaEventSynchronize(slot->done);
  memcpy(to, slot->memory, bytes);
  return error;
}

typedef struct {
  SalvoCopy   copy;
  size_t      perRun; /* pieces, none of which spans two runs */
  SalvoStream stream;
} Transfer;

static int PassPiece(void *context, size_t piece, int thread)
{
  const Transfer   *t = context;
  const SalvoCopy  *c = &t->copy;
  const size_t      run = piece / t->perRun, at = piece % t->perRun * SLOT_BYTES;
  const cudaError_t error = thread ? cudaSetDevice(staging.device) : cudaSuccess;

  if (error) return error;
  return Pass(&staging.slots[thread][staging.turn[thread] ^= 1], (char *)c->to + run * c->toPitch + at,
              (const char *)c->from + run * c->fromPitch + at, PetscMin(c->bytes - at, SLOT_BYTES), c->kind, t->stream);
}

int SalvoCudaCopy(const SalvoCopy *copy, SalvoStream stream)
{
  SalvoCopy c = *copy;
  int       error = 0;

  if (c.toPitch == c.bytes && c.fromPitch == c.bytes) c = (SalvoCopy){c.to, c.from, c.bytes * c.count, 1, 0, 0, c.kind};
  if (c.kind == SALVO_COPY_WITHIN) {
    return c.count == 1 ? cudaMemcpyAsync(c.to, c.from, c.bytes, cudaMemcpyDeviceToDevice, stream)
                        : cudaMemcpy2DAsync(c.to, c.toPitch, c.from, c.fromPitch, c.bytes, c.count, cudaMemcpyDeviceToDevice, stream);
  }
  if (!staging.joint && PrepareStaging()) return cudaErrorInitializationError;

  Transfer transfer = {c, (c.bytes + SLOT_BYTES - 1) / SLOT_BYTES, stream};

  if (c.bytes * c.count > SLOT_BYTES) return SalvoShareOut(transfer.perRun * c.count, PassPiece, &transfer);
  for (size_t piece = 0; piece < transfer.perRun * c.count && !error; piece++) error = PassPiece(&transfer, piece, 0);
  return error;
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
