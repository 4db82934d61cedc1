// What the kernels for dense batches share.
#pragma once

#include <salvo/private/dense.h>
#include <type_traits>
#include "sys/cuda/launch.cuh"

namespace salvo
{

constexpr int kDenseThreads = 128; // of a block that has many matrices

// The sets of a batch run side by side. The first waits for earlier work, and each later one only has to outlast the one before it.
struct Alongside {
  const bool follows;

  __device__ explicit Alongside(const SalvoDenseSet &set) : follows(set.follows) { follows ? AdmitSuccessor() : AwaitPredecessor(); }

  __device__ ~Alongside()
  {
    if (follows && blockIdx.x == gridDim.x - 1 && blockIdx.y == gridDim.y - 1) AwaitPredecessor();
  }
};

// A matrix of class N has a lane for each row, in a part of a warp.
template <int N>
constexpr int kLanesFor = N <= 4    ? 4
                          : N <= 8  ? 8
                          : N <= 16 ? 16
                                    : 32;

template <int N>
unsigned BlocksForLanes(const SalvoDenseSet &set)
{
  return CeilDiv(set.count, kDenseThreads / kLanesFor<N>);
}

template <int N>
__device__ SalvoDenseItem ItemForLanes(const SalvoDenseSet &set)
{
  return SalvoDenseItemOf(&set, SalvoOffset(blockIdx.x) * (kDenseThreads / kLanesFor<N>)+threadIdx.x / kLanesFor<N>);
}

// Calls launch with the first of the sizes that is at least size, as a constant.
template <int kFirst, int... kRest, typename Launcher>
cudaError_t ForSize(int size, Launcher launch)
{
  if constexpr (sizeof...(kRest) > 0) {
    if (size > kFirst) return ForSize<kRest...>(size, launch);
  }
  return launch(std::integral_constant<int, kFirst>());
}

template <typename Launcher>
cudaError_t ForLaneClass(int size, Launcher launch)
{
  return ForSize<4, 8, 12, 16, 24, 32>(size, launch);
}

} // namespace salvo
