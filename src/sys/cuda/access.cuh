// Memory accesses that C++ cannot spell: asynchronous copies, prefetches, and those by which blocks of one launch talk to each other.
#pragma once

namespace salvo
{

template <typename T>
__device__ inline T &DynamicShared()
{
  extern __shared__ __align__(16) unsigned char dynamicShared[];
  return *reinterpret_cast<T *>(dynamicShared);
}

// Copies 8 or 16 bytes from global to shared memory. If they are not valid, reads nothing and stores zeros.
template <int Bytes>
__device__ inline void CopyAsync(void *to, const void *from, bool valid)
{
  const unsigned address = (unsigned)__cvta_generic_to_shared(to);

  if (Bytes == 16) asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(address), "l"(from), "r"(valid ? 16 : 0) : "memory");
  else asm volatile("cp.async.ca.shared.global [%0], [%1], 8, %2;" ::"r"(address), "l"(from), "r"(valid ? 8 : 0) : "memory");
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

// For a whole warp to call. data is 16-byte aligned, and count is even.
__device__ inline void PrefetchRange(const double *data, int count)
{
#if __CUDA_ARCH__ >= 900
  if (threadIdx.x % 32 == 0) asm volatile("cp.async.bulk.prefetch.L2.global [%0], %1;" ::"l"(data), "r"(8 * count));
#else
  for (int k = threadIdx.x % 32 * 16; k < count; k += 512) PrefetchToL2(data + k);
#endif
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

// These order nothing but each double itself.
__device__ inline double LoadRelaxed(const double *address)
{
  double value;

  asm volatile("ld.relaxed.gpu.global.f64 %0, [%1];" : "=d"(value) : "l"(address));
  return value;
}

__device__ inline void StoreRelaxed(double *address, double value)
{
  asm volatile("st.relaxed.gpu.global.f64 [%0], %1;" ::"l"(address), "d"(value));
}

__device__ inline double2 LoadRelaxed(const double2 *address)
{
  double2 value;

  asm volatile("ld.relaxed.gpu.global.v2.f64 {%0, %1}, [%2];" : "=d"(value.x), "=d"(value.y) : "l"(address));
  return value;
}

__device__ inline void StoreRelaxed(double2 *address, double2 value)
{
  asm volatile("st.relaxed.gpu.global.v2.f64 [%0], {%1, %2};" ::"l"(address), "d"(value.x), "d"(value.y));
}

// The clock that all of the GPU shares.
__device__ inline unsigned long long Nanoseconds()
{
  unsigned long long now;

  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
  return now;
}

} // namespace salvo
