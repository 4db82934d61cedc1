static const char help[] = "Passes copies through the pinned ring, over a mock link that acts as early or as late as a real one may.\n\n";

#include <cuda_runtime_api.h>
#include "check.h"

enum { MOST_QUEUED = 1 << 10 };

/* An event is the number of copies that were queued before it. */
static struct {
  struct {
    void       *to;
    const void *from;
    size_t      bytes;
  } queue[MOST_QUEUED];
  size_t queued, done, failing;
  bool   eager;
} mock;

static cudaError_t RunUpTo(size_t end)
{
  for (size_t k; k = mock.done % MOST_QUEUED, mock.done < end; mock.done++)
    memcpy(mock.queue[k].to, mock.queue[k].from, mock.queue[k].bytes);
  return cudaSuccess;
}

static cudaError_t Queue(void *to, const void *from, size_t bytes)
{
  const size_t k = mock.queued % MOST_QUEUED;

  mock.queue[k].to = to;
  mock.queue[k].from = from;
  mock.queue[k].bytes = bytes;
  return ++mock.queued == mock.failing ? cudaErrorUnknown : RunUpTo(mock.eager ? mock.queued : 0);
}

#define cudaMemcpyAsync(to, from, bytes, ...) Queue(to, from, bytes)
#define cudaEventRecord(event, stream)        (*(size_t *)(event) = mock.queued, cudaSuccess)
#define cudaEventSynchronize(event)           RunUpTo(*(size_t *)(event))
#define cudaEventCreateWithFlags(event, ...)  (*(event) = calloc(1, sizeof(size_t)), cudaSuccess)
#define cudaHostRegister(...)                 cudaSuccess
#define cudaEventDestroy(event)               (free(event), cudaSuccess)
#define cudaHostUnregister(memory)            cudaSuccess
#define cudaGetDevice(device)                 (*(device) = 0, cudaSuccess)
#define cudaStreamCreateWithFlags(...)        cudaSuccess
#define cudaStreamDestroy(stream)             cudaSuccess

/* The library keeps these to itself. */
#include "numeric/cuda/transfer.c"
#include "sys/helpers.c"
#include "sys/pages.c"
#include "sys/threads.c"

static const size_t most = 3 * RING_BYTES / 2;

/* There and back, with nothing in between, so that the second copy finds the first one's flights under way. */
static PetscErrorCode RoundTrip(int round, const char *source, char *device, char *back)
{
  const size_t count = round % 3 ? 1 : 1 + Hash(round) % 90, pitch = 1 + Hash(round + 1000) % ((most >> round % 7) / count);
  const size_t bytes = pitch - PetscMin(pitch - 1, (size_t)round % 2 * 24);

  PetscFunctionBeginUser;
  Describe("round %d: %zu runs of %zu bytes", round, count, bytes);
  omp_set_num_threads(1 + round % 5 * 3);
  mock.eager = round % 4 == 0;
  memset(back, 0, count * pitch + 1);
  SalvoCallCUDA(SalvoCudaCopy(&(SalvoCopy){device, source, bytes, count, bytes, pitch, SALVO_COPY_IN}, NULL));
  SalvoCallCUDA(SalvoCudaCopy(&(SalvoCopy){back, device, bytes, count, pitch, bytes, SALVO_COPY_OUT}, NULL));
  for (size_t k = 0; k < count; k++) {
    Expect(!memcmp(device + k * bytes, source + k * pitch, bytes), "run %zu did not arrive", k);
    Expect(!memcmp(back + k * pitch, source + k * pitch, bytes), "run %zu did not come back", k);
    Expect((bytes == pitch && k + 1 < count) || !back[k * pitch + bytes], "run %zu spilled over", k);
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Copies(void)
{
  const int rounds = 140;
  char     *source, *device, *back;

  PetscFunctionBeginUser;
  PetscCall(PetscMalloc3(most + rounds, &source, most, &device, most + 1, &back));
  for (size_t k = 0; k < most + rounds; k++) source[k] = (char)(Hash(k) | 1);
  for (int round = 0; round < rounds; round++) {
    PetscCall(RoundTrip(round, source + round, device, back));
    if (round % 10 < 8) continue;

    const SalvoCopy copy = {back, source, most, 1, 0, 0, round % 2 ? SALVO_COPY_IN : SALVO_COPY_OUT};

    mock.failing = mock.queued + 1 + round % 11;
    Expect(SalvoCudaCopy(&copy, NULL) == cudaErrorUnknown, "a flight's error was lost");
    SalvoCallCUDA(RunUpTo(mock.queued));
  }
  PetscCall(PetscFree3(source, device, back));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  const Check checks[] = {{"copies", Copies}};

  return ChecksRun(argc, argv, help, checks, PETSC_STATIC_ARRAY_LENGTH(checks));
}

/*TEST

  build:
    requires: nvcc

  test:

TEST*/
