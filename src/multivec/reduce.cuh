// What the multi-vector kernels share.
#pragma once

#include <algorithm>
#include "kernels.h"
#include <sys/cuda/launch.cuh>

namespace salvo::multivec
{

constexpr int kThreads = 256;
constexpr int kWarps = kThreads / 32;

// A launch costs more as its arguments grow, so each kernel comes in a few capacities.
template <typename T, int kCapacity>
struct List {
  T at[kCapacity];

  List(const T *from, int count) { std::copy_n(from, count, at); }
  __device__ const T &operator[](int i) const { return at[i]; }
};

template <SalvoReduction kKind>
struct Combine {
  __device__ SalvoScalar operator()(SalvoScalar a, SalvoScalar b) const { return SalvoCombine(kKind, a, b); }
};

// A NaN may carry any payload from the operands, the host's mark for a missing part included.
__device__ inline void Publish(SalvoScalar *to, SalvoScalar value)
{
  *to = isnan(value) ? __longlong_as_double(0x7ff8000000000000) : value;
}

__device__ inline void PublishPart(const SalvoParts &out, int result, SalvoScalar value)
{
  Publish(out.at + size_t(blockIdx.x) * out.count + result, value);
}

// The fewest blocks that take the tiles in as few rounds as the card allows, so that the last round is nearly full.
inline int BalancedBlocks(SalvoOffset tiles, int resident)
{
  return CeilDiv(tiles, CeilDiv<SalvoOffset>(tiles, resident));
}

} // namespace salvo::multivec
