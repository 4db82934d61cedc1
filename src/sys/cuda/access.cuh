// Memory accesses that C++ cannot spell: asynchronous copies, prefetches, and those by which blocks of one launch talk to each other.
#pragma once

#include <salvo/private/types.h>

namespace salvo
{

// Two neighbours, which move in one instruction where one can take them.
#if SALVO_COMPLEX
struct alignas(16) Pair {
  SalvoScalar x, y;

  friend __device__ Pair __ldg(const Pair *from) { return {__ldg(&from->x), __ldg(&from->y)}; }
};
#else
using Pair = SALVO_BY_PRECISION(double2, float2);
#endif

template <typename T>
__device__ inline T &DynamicShared()
{
  extern __shared__ __align__(16) unsigned char dynamicShared[];
  return *reinterpret_cast<T *>(dynamicShared);
}

// Copies 4, 8 or 16 bytes from global to shared memory. If they are not valid, reads nothing and stores zeros.
template <int Bytes>
__device__ inline void CopyAsync(void *to, const void *from, bool valid)
{
  const unsigned address = (unsigned)__cvta_generic_to_shared(to);

  if constexpr (Bytes == 16)
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(address), "l"(from), "r"(valid ? 16 : 0) : "memory");
  else
    asm volatile("cp.async.ca.shared.global [%0], [%1], %3, %2;" ::"r"(address), "l"(from), "r"(valid ? Bytes : 0), "n"(Bytes) : "memory");
}

__device__ inline void CommitCopies()
{
  asm volatile("cp.async.commit_group;" ::: "memory");
}

// Waits until this thread has at most Pending committed groups in flight.
template <int Pending>
__device__ inline void AwaitCopies()
{
  asm volatile("cp.async.wait_group %0;" ::"n"(Pending) : "memory");
}

// base + index in one instruction. Left to itself, the compiler merges chains of such sums and redoes each in 64 bits.
template <typename T>
__device__ inline T *Indexed(T *base, int index)
{
  T *address;

  asm("mad.wide.s32 %0, %1, %2, %3;" : "=l"(address) : "r"(index), "n"(sizeof(T)), "l"(base));
  return address;
}

__device__ inline void PrefetchToL2(const void *address)
{
  asm volatile("prefetch.global.L2 [%0];" ::"l"(address));
}

// For a whole warp to call, with whole pairs. The bulk instruction takes multiples of 16 bytes.
__device__ inline void PrefetchRange(const SalvoScalar *data, int count)
{
  constexpr int size = sizeof(SalvoScalar), line = 128 / size;

#if __CUDA_ARCH__ >= 900
  if constexpr (sizeof(Pair) >= 16) {
    if (threadIdx.x % 32 == 0) asm volatile("cp.async.bulk.prefetch.L2.global [%0], %1;" ::"l"(data), "r"(size * count));
  } else
#endif
    for (int k = threadIdx.x % 32 * line; k < count; k += 32 * line) PrefetchToL2(data + k);
}

__device__ inline int LoadAcquire(const int *address)
{
  int value;

  asm volatile("ld.acquire.gpu.global.s32 %0, [%1];" : "=r"(value) : "l"(address) : "memory");
  return value;
}

__device__ inline void AddRelease(int *address, int value)
{
  asm volatile("red.release.gpu.global.add.s32 [%0], %1;" ::"l"(address), "r"(value) : "memory");
}

// For scalars and pairs. These order nothing but each real number itself.
#define SALVO_PTX_REAL SALVO_BY_PRECISION("f64", "f32")
#define SALVO_PTX_IN   SALVO_BY_PRECISION("d", "f")
#define SALVO_PTX_OUT  SALVO_BY_PRECISION("=d", "=f")

template <typename T>
__device__ inline T LoadRelaxed(const T *address)
{
  constexpr int count = sizeof(T) / sizeof(SalvoReal);
  const auto   *from = reinterpret_cast<const SalvoReal *>(address);
  SalvoReal     x[count];
  T             value;

  if constexpr (count == 1) asm volatile("ld.relaxed.gpu.global." SALVO_PTX_REAL " %0, [%1];" : SALVO_PTX_OUT(x[0]) : "l"(from));
#pragma unroll
  for (int k = 0; k + 1 < count; k += 2)
    asm volatile("ld.relaxed.gpu.global.v2." SALVO_PTX_REAL " {%0, %1}, [%2];"
                 : SALVO_PTX_OUT(x[k]), SALVO_PTX_OUT(x[k + 1])
                 : "l"(from + k));
  memcpy(&value, x, sizeof(value));
  return value;
}

template <typename T>
__device__ inline void StoreRelaxed(T *address, T value)
{
  constexpr int count = sizeof(T) / sizeof(SalvoReal);
  auto         *to = reinterpret_cast<SalvoReal *>(address);
  SalvoReal     x[count];

  memcpy(x, &value, sizeof(value));
  if constexpr (count == 1) asm volatile("st.relaxed.gpu.global." SALVO_PTX_REAL " [%0], %1;" ::"l"(to), SALVO_PTX_IN(x[0]));
#pragma unroll
  for (int k = 0; k + 1 < count; k += 2)
    asm volatile("st.relaxed.gpu.global.v2." SALVO_PTX_REAL " [%0], {%1, %2};" ::"l"(to + k), SALVO_PTX_IN(x[k]), SALVO_PTX_IN(x[k + 1]));
}

// The clock that all of the GPU shares.
__device__ inline unsigned long long Nanoseconds()
{
  unsigned long long now;

  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
  return now;
}

} // namespace salvo
