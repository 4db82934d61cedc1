// Loads of what a product reads only once. They stay out of L1 and leave L2 first, which keeps both for the vectors.
#pragma once

#include "tile.cuh"
#include <sys/cuda/access.cuh>

namespace salvo::spmv
{

// Hides where an address came from. Otherwise the compiler works it out anew under the condition of each load that uses it.
template <typename T>
__device__ const T *Settled(const T *address)
{
  asm("" : "+l"(address));
  __builtin_assume(__isGlobal(address));
  return address;
}

class ReadOnce
{
public:
  __device__ ReadOnce() { asm("createpolicy.fractional.L2::evict_first.b64 %0, 1.0;" : "=l"(policy)); }

  __device__ SalvoScalar operator()(const SalvoScalar *from) const
  {
    SalvoScalar value;
#if SALVO_COMPLEX
    asm volatile("ld.global.L1::no_allocate.L2::cache_hint.v2." SALVO_PTX_REAL " {%0, %1}, [%2], %3;"
                 : SALVO_PTX_OUT(value.re), SALVO_PTX_OUT(value.im)
                 : "l"(from), "l"(policy));
#else
    asm volatile("ld.global.L1::no_allocate.L2::cache_hint." SALVO_PTX_REAL " %0, [%1], %2;"
                 : SALVO_PTX_OUT(value)
                 : "l"(from), "l"(policy));
#endif
    return value;
  }

  __device__ int32_t operator()(const int32_t *from) const
  {
    int32_t value;
    asm volatile("ld.global.L1::no_allocate.L2::cache_hint.s32 %0, [%1], %2;" : "=r"(value) : "l"(from), "l"(policy));
    return value;
  }

protected:
  uint64_t policy;
};

// Two copies by the block to shared memory, which pass through no registers. Hopper's copy engine also spares the instructions.
class Stage : ReadOnce
{
public:
  struct Copy {
    void       *to;
    const void *from;
    int         chunks; // of 16 bytes, aligned at both ends
  };

#if __CUDA_ARCH__ >= 900
  __device__ Stage()
  {
    if (threadIdx.x == 0) asm volatile("mbarrier.init.shared.b64 [%0], 1; fence.proxy.async.shared::cta;" ::"r"(Barrier()) : "memory");
  }

  __device__ void Load(const Copy (&copies)[2]) const
  {
    if (threadIdx.x == 0) {
      asm volatile("mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;" ::"r"(Barrier()), "r"(16 * (copies[0].chunks + copies[1].chunks))
                   : "memory");
      for (const Copy &copy : copies)
        asm volatile("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes.L2::cache_hint [%0], [%1], %2, [%3], %4;" ::"r"(
                         Shared(copy.to)),
                     "l"(copy.from), "r"(16 * copy.chunks), "r"(Barrier()), "l"(policy)
                     : "memory");
    }
    __syncthreads();
    asm volatile("{.reg .pred p; again: mbarrier.try_wait.parity.shared.b64 p, [%0], 0; @!p bra again;}" ::"r"(Barrier()) : "memory");
  }

private:
  __device__ static unsigned Shared(const void *address) { return __cvta_generic_to_shared(address); }

  __device__ static unsigned Barrier()
  {
    __shared__ uint64_t barrier;
    return Shared(&barrier);
  }
#else
  __device__ void Load(const Copy (&copies)[2]) const
  {
    for (const Copy &copy : copies)
#pragma unroll 1
      for (int i = threadIdx.x; i < copy.chunks; i += kThreads)
        CopyAsync<16>(static_cast<uint4 *>(copy.to) + i, static_cast<const uint4 *>(copy.from) + i, true);
    CommitCopies();
    AwaitCopies<0>();
    __syncthreads();
  }
#endif
};

} // namespace salvo::spmv
