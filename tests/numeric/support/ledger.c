/* A program's own definitions come before those of its libraries, so Salvo's calls arrive here. */
#define _GNU_SOURCE
#include "ledger.h"
#include <dlfcn.h>
#include <malloc.h>
#include <stdlib.h>

static size_t held;
static long   granted = -1, refused;

size_t LedgerDeviceBytes(void)
{
  return held;
}

size_t LedgerHostBytes(void)
{
#ifdef __SANITIZE_ADDRESS__
  extern size_t __sanitizer_get_current_allocated_bytes(void);

  return __sanitizer_get_current_allocated_bytes();
#else
  const struct mallinfo2 heap = mallinfo2();

  return heap.uordblks + heap.hblkhd;
#endif
}

long LedgerGrant(long count)
{
  const long before = refused;

  granted = count;
  refused = 0;
  return before;
}

#ifdef SALVO_HAVE_CUDA
#include <cuda_runtime_api.h>

enum { MOST_BLOCKS = 1 << 14 };

static struct {
  void  *memory;
  size_t bytes;
} blocks[MOST_BLOCKS];
static int count;

/* A refusal is the runtime's own, for a size that no card has. */
__attribute__((visibility("default"))) cudaError_t cudaMalloc(void **memory, size_t bytes)
{
  cudaError_t (*const allocate)(void **, size_t) = dlsym(RTLD_NEXT, "cudaMalloc");
  const cudaError_t status = allocate(memory, granted ? bytes : (size_t)1 << 50);

  refused += !granted;
  granted -= granted > 0;
  if (status || !bytes) return status;
  if (count == MOST_BLOCKS) abort();
  blocks[count].memory = *memory;
  held += blocks[count++].bytes = bytes;
  return status;
}

__attribute__((visibility("default"))) cudaError_t cudaFree(void *memory)
{
  cudaError_t (*const release)(void *) = dlsym(RTLD_NEXT, "cudaFree");

  for (int k = count - 1; k >= 0; k--) {
    if (blocks[k].memory != memory) continue;
    held -= blocks[k].bytes;
    blocks[k] = blocks[--count];
    break;
  }
  return release(memory);
}
#endif
