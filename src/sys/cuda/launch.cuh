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

// Like Launch, but the blocks may start once all of the stream's previous kernel have called AdmitSuccessor or ended.
template <auto Kernel, typename... Args>
cudaError_t LaunchEarly(dim3 grid, dim3 block, size_t sharedBytes, cudaStream_t stream, const Args &...args)
{
  static const bool awaits = [] {
    cudaFuncAttributes compiled;
    return cudaFuncGetAttributes(&compiled, Kernel) == cudaSuccess && compiled.ptxVersion >= 90;
  }();
  if (!grid.x || !grid.y) return cudaSuccess;
  cudaLaunchAttribute overlap = {};
  overlap.id = cudaLaunchAttributeProgrammaticStreamSerialization;
  overlap.val.programmaticStreamSerializationAllowed = 1;
  const cudaLaunchConfig_t config = {grid, block, sharedBytes, stream, &overlap, awaits ? 1u : 0u};
  return cudaLaunchKernelEx(&config, Kernel, args...);
}

// The blocks may take their places while the stream's previous kernel drains, which hides most of the gap between short kernels.
// Kernel must call AwaitPredecessor before it touches global memory that the previous kernel may still use.
template <auto Kernel, typename... Args>
cudaError_t LaunchOverlapped(dim3 grid, dim3 block, cudaStream_t stream, const Args &...args)
{
  return LaunchEarly<Kernel>(grid, block, 0, stream, args...);
}

// Lets a kernel have more than the default 48 KB of dynamic shared memory.
template <auto Kernel>
cudaError_t AllowShared(size_t bytes)
{
  return bytes <= 48 * 1024 ? cudaSuccess : cudaFuncSetAttribute(Kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, bytes);
}

__device__ inline void AdmitSuccessor()
{
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.launch_dependents;" ::: "memory");
#endif
}

__device__ inline void AwaitPredecessor()
{
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
  AdmitSuccessor();
}

template <typename T>
__host__ __device__ constexpr T CeilDiv(T a, T b)
{
  return (a + b - 1) / b;
}

constexpr int kForEachThreads = 256;

template <int kEach, typename Index, typename Body>
__global__ void ForEachKernel(Index count, const __grid_constant__ Body body)
{
  const size_t first = size_t(blockIdx.x) * kForEachThreads * kEach + threadIdx.x;
  AwaitPredecessor();
  if (first + (kEach - 1) * kForEachThreads < size_t(count)) {
#pragma unroll
    for (int k = 0; k < kEach; k++) body(Index(first + k * kForEachThreads));
  } else if (kEach > 1)
    for (size_t i = first; i < size_t(count); i += kForEachThreads) body(Index(i));
}

// Calls body(i) for each i below count, in any order. A thread takes kEach of them, so that a body that only moves data has several loads
// in flight.
template <int kEach = 1, typename Index, typename Body>
cudaError_t ForEach(Index count, cudaStream_t stream, const Body &body)
{
  const unsigned blocks = CeilDiv<size_t>(count, kForEachThreads * kEach);
  return LaunchOverlapped<ForEachKernel<kEach, Index, Body>>(blocks, kForEachThreads, stream, count, body);
}

template <auto Visit, typename Arguments>
struct Visitor {
  Arguments arguments;

  template <typename Index>
  __device__ void operator()(Index i) const
  {
    Visit(&arguments, i);
  }
};

// The same for a function that the host shares: calls Visit(&arguments, i).
template <auto Visit, typename Index, typename Arguments>
cudaError_t VisitEach(Index count, cudaStream_t stream, const Arguments &arguments)
{
  return ForEach(count, stream, Visitor<Visit, Arguments>{arguments});
}

} // namespace salvo
