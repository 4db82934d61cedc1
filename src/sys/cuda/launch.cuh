// The one way kernels are launched.
#pragma once

#include <cuda_runtime.h>

namespace salvo
{

// Queues a kernel and returns the launch's error. An empty grid is no work, not an error.
template <typename... Params, typename... Args>
cudaError_t Launch(void (*kernel)(Params...), dim3 grid, dim3 block, size_t sharedBytes, cudaStream_t stream, const Args &...args)
{
  if (!grid.x || !grid.y) return cudaSuccess;
  const cudaLaunchConfig_t config = {grid, block, sharedBytes, stream, nullptr, 0};
  return cudaLaunchKernelEx(&config, kernel, args...);
}

template <typename T>
__host__ __device__ constexpr T CeilDiv(T a, T b)
{
  return (a + b - 1) / b;
}

} // namespace salvo
