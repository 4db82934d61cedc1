// Loads of what a product reads only once. They stay out of L1 and leave L2 first, which keeps both for the vectors.
#pragma once

#include "tile.cuh"

namespace salvo::spmv
{

class ReadOnce
{
public:
  __device__ ReadOnce() { asm("createpolicy.fractional.L2::evict_first.b64 %0, 1.0;" : "=l"(policy)); }

  __device__ double operator()(const double *from) const
  {
    double value;
    asm volatile("ld.global.L1::no_allocate.L2::cache_hint.f64 %0, [%1], %2;" : "=d"(value) : "l"(from), "l"(policy));
    return value;
  }

  __device__ int32_t operator()(const int32_t *from) const
  {
    int32_t value;
    asm volatile("ld.global.L1::no_allocate.L2::cache_hint.s32 %0, [%1], %2;" : "=r"(value) : "l"(from), "l"(policy));
    return value;
  }

  __device__ int32_t operator()(const uint16_t *from) const
  {
    int32_t value;
    asm volatile("ld.global.L1::no_allocate.L2::cache_hint.u16 %0, [%1], %2;" : "=r"(value) : "l"(from), "l"(policy));
    return value;
  }

  // The block starts copying to shared memory, without registers. Both addresses are 16-byte aligned.
  __device__ void Stage(void *to, const void *from, int bytes) const
  {
    const unsigned target = __cvta_generic_to_shared(to);
    for (int i = 16 * threadIdx.x; i < bytes; i += 16 * kThreads)
      asm volatile("cp.async.cg.shared.global.L2::cache_hint [%0], [%1], 16, %2, %3;" ::"r"(target + i),
                   "l"(static_cast<const char *>(from) + i), "r"(min(16, bytes - i)), "l"(policy)
                   : "memory");
  }

  __device__ void AwaitStaged() const
  {
    asm volatile("cp.async.wait_all;" ::: "memory");
    __syncthreads();
  }

private:
  uint64_t policy;
};

} // namespace salvo::spmv
