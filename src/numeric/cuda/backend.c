/* The cuda back end: memory through the CUDA runtime, and the table of launchers. */
#ifdef SALVO_HAVE_CUDA
#include <cuda_runtime_api.h>
#include "kernels.h"

static const char *Describe(int error)
{
  return cudaGetErrorString((cudaError_t)error);
}

static void *Allocate(size_t bytes)
{
  void *memory;

  if (cudaMalloc(&memory, bytes) == cudaSuccess) return memory;
  (void)cudaGetLastError();
  return NULL;
}

static void Release(void *memory)
{
  (void)cudaFree(memory);
}

static size_t Available(void)
{
  size_t bytes, total;

  return cudaMemGetInfo(&bytes, &total) == cudaSuccess ? bytes : 0;
}

static int Zero(void *memory, size_t bytes, SalvoStream stream)
{
  return cudaMemsetAsync(memory, 0, bytes, stream);
}

const SalvoBackend SalvoCudaBackend = {
    .name = "cuda",
    .onDevice = true,
    .describe = Describe,
    .allocate = Allocate,
    .release = Release,
    .available = Available,
    .copy = SalvoCudaCopy,
    .join = SalvoCudaJoin,
    .zero = Zero,
    .gather = SalvoCudaGather,
    .compare = SalvoCudaCompare,
    .expand = SalvoCudaExpand,
    .shift = SalvoCudaShift,
    .scale = SalvoCudaScale,
    .factor = SalvoCudaFactor,
    .solveWorkspace = SalvoCudaSolveWorkspace,
    .solve = SalvoCudaSolve,
    .productWorkspace = SalvoSpmvWorkspaceBytes,
    .partition = SalvoSpmvPartition,
    .multiply = SalvoSpmvMultiply,
    .residual = SalvoCudaResidual,
    .searchAssemble = SalvoCudaSearchAssemble,
    .searchPanel = SalvoCudaSearchPanel,
    .searchUpdate = SalvoCudaSearchUpdate,
    .denseFactor = SalvoCudaDenseFactor,
    .denseWatch = SalvoCudaDenseWatch,
    .denseSolve = SalvoCudaDenseSolve,
};
#endif
