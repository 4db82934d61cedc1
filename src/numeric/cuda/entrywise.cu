// Kernels with one thread to an entry of A or a row of a residual.
#include <algorithm>
#include "kernels.h"
#include "numeric/shared/entrywise.h"
#include "sys/cuda/launch.cuh"

namespace salvo
{
namespace
{

constexpr int Threads = 256;
constexpr int RowsPerThread = 4; // of a residual, so that fewer warps contend for its norms

template <typename Arguments, void (*Visit)(const Arguments *, SalvoIndex)>
__global__ void ForEachKernel(const __grid_constant__ Arguments arguments, SalvoIndex count)
{
  const SalvoIndex k = blockIdx.x * Threads + threadIdx.x;

  AwaitPredecessor();
  if (k < count) Visit(&arguments, k);
}

template <typename Arguments, void (*Visit)(const Arguments *, SalvoIndex)>
cudaError_t ForEach(const Arguments &arguments, SalvoIndex count, cudaStream_t stream)
{
  return LaunchOverlapped<ForEachKernel<Arguments, Visit>>(CeilDiv(count, Threads), Threads, stream, arguments, count);
}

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
  return ForEach<SalvoGather, SalvoGatherEntry>(*gather, gather->entries, stream);
}

int SalvoCudaScale(const SalvoValues *values, SalvoStream stream)
{
  const cudaError_t error = ForEach<SalvoValues, SalvoMeasureEntry>(*values, values->entries, stream);

  return error ? error : ForEach<SalvoValues, SalvoScaleEntry>(*values, std::max(values->n, values->entries), stream);
}

int SalvoCudaResidual(const SalvoResidual *residual, SalvoStream stream)
{
  return LaunchOverlapped<ResidualKernel>(dim3(CeilDiv(residual->n, Threads * RowsPerThread), residual->columns), Threads, stream,
                                          *residual);
}
