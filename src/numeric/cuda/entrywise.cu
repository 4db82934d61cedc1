// Kernels with one thread to an entry of A, or to a row of a residual or of a dense matrix.
#include <algorithm>
#include "kernels.h"
#include "numeric/shared/dense_watch.h"
#include "numeric/shared/entrywise.h"
#include "sys/cuda/launch.cuh"

namespace salvo
{
namespace
{

constexpr int Threads = 256;
constexpr int RowsPerThread = 4; // of a residual, so that fewer warps contend for its norms

__global__ void ResidualKernel(const __grid_constant__ SalvoResidual p)
{
  SalvoReal norms[SALVO_NORMS] = {}, mine = 0;

  AwaitPredecessor();
  for (SalvoIndex i = blockIdx.x * Threads + threadIdx.x; i < p.n; i += gridDim.x * Threads) SalvoResidualRow(&p, i, blockIdx.y, norms);
#pragma unroll
  for (int k = 0; k < SALVO_NORMS; k++) {
    for (int distance = 16; distance; distance /= 2) norms[k] = fmax(norms[k], __shfl_xor_sync(~0u, norms[k], distance));
    if (threadIdx.x % 32 == k) mine = norms[k];
  }
  if (threadIdx.x % 32 < SALVO_NORMS) SalvoRaise(p.norms + blockIdx.y * SALVO_NORMS + threadIdx.x % 32, mine);
}

} // namespace
} // namespace salvo

using namespace salvo;

int SalvoCudaGather(const SalvoGather *gather, SalvoStream stream)
{
  return VisitEach<SalvoGatherEntry>(gather->entries, stream, *gather);
}

int SalvoCudaCompare(const SalvoComparison *comparison, SalvoStream stream)
{
  return VisitEach<SalvoCompareEntry>(comparison->gather.entries, stream, *comparison);
}

int SalvoCudaExpand(const SalvoExpansion *expansion, SalvoStream stream)
{
  return VisitEach<SalvoExpandEntry>(expansion->gather.entries, stream, *expansion);
}

int SalvoCudaShift(const SalvoShift *shift, SalvoStream stream)
{
  return VisitEach<SalvoShiftRow>(shift->n, stream, *shift);
}

int SalvoCudaScale(const SalvoValues *values, SalvoStream stream)
{
  const cudaError_t error = VisitEach<SalvoMeasureEntry>(values->entries, stream, *values);

  return error ? error : VisitEach<SalvoScaleEntry>(std::max(values->n, values->entries), stream, *values);
}

int SalvoCudaDenseWatch(const SalvoDenseWatch *watch, SalvoStream stream)
{
  return VisitEach<SalvoWatchDenseRow>((SalvoOffset)watch->set.count * watch->set.size, stream, *watch);
}

int SalvoCudaResidual(const SalvoResidual *residual, SalvoStream stream)
{
  return LaunchOverlapped<ResidualKernel>(dim3(CeilDiv(residual->n, Threads * RowsPerThread), residual->columns), Threads, stream,
                                          *residual);
}
