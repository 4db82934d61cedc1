/* Lets a routine be written once for both back ends. Its team is a whole thread block on the GPU, and one thread on the host. */
#pragma once

#include <salvo/private/backend.h>

/* A magnitude and where it was found. */
typedef struct {
  SalvoReal  value;
  SalvoIndex index;
} SalvoPick;

/* Ties go to the lower index, so the result does not depend on the size of the team. */
SALVO_INLINE SalvoPick SalvoBetterPick(SalvoPick a, SalvoPick b)
{
  return b.value > a.value || (b.value == a.value && b.index < a.index) ? b : a;
}

SALVO_INLINE uint32_t SalvoLargerKey(uint32_t a, uint32_t b)
{
  return b > a ? b : a;
}

#ifdef __CUDACC__

#define SALVO_SHARED static __device__ inline

#define SALVO_TEAM_FOR(i, n)             for (SalvoIndex i = threadIdx.x; i < (n); i += blockDim.x)
#define SALVO_FOR_COLUMNS(j, begin, end) for (SalvoIndex j = (begin) + threadIdx.x / 32; j < (end); j += blockDim.x / 32)
#define SALVO_FOR_ROWS(i, begin, end)    for (SalvoIndex i = (begin) + threadIdx.x % 32; i < (end); i += 32)

/* In a tile of that size, which has a warp for each 32 x 32 entries, a thread takes one line. It goes along it by runs, so that it has that
   many independent loads in flight. */
#define SALVO_RUN                   8
#define SALVO_FOR_EACH(i, n)        for (SalvoIndex i = threadIdx.x, once = true; once && i < (n); once = false)
#define SALVO_FOR_LINES(j, n, size) for (SalvoIndex j = threadIdx.x % (size), once = true; once && j < (n); once = false)
#define SALVO_FOR_RUNS(i, n, size)                                                                                                         \
  _Pragma("unroll 1") for (SalvoIndex i = threadIdx.x / (size) * SALVO_RUN; i < (n); i += (size) / 32 * SALVO_RUN)

SALVO_SHARED bool SalvoTeamLeader(void)
{
  return threadIdx.x == 0;
}

SALVO_SHARED void SalvoTeamSync(void)
{
  __syncthreads();
}

/* Also synchronizes. */
SALVO_SHARED SalvoPick SalvoTeamBest(SalvoPick pick)
{
  __shared__ SalvoPick byWarp[8];

  for (int distance = 16; distance; distance /= 2) {
    pick = SalvoBetterPick(pick, {__shfl_xor_sync(~0u, pick.value, distance), __shfl_xor_sync(~0u, pick.index, distance)});
  }
  __syncthreads();
  if (threadIdx.x % 32 == 0) byWarp[threadIdx.x / 32] = pick;
  __syncthreads();
  for (unsigned warp = 0; warp < blockDim.x / 32; warp++) pick = SalvoBetterPick(pick, byWarp[warp]);
  return pick;
}

/* The largest of each of two keys, in a tile of that size. It synchronizes, as the caller must before the next call. */
SALVO_SHARED void SalvoTeamMax(uint32_t keys[2], SalvoIndex size)
{
  __shared__ uint4 byWarp[2];

  for (int k = 0; k < 2; k++) {
    keys[k] = __reduce_max_sync(~0u, keys[k]);
    if (size == SALVO_WIDE_TILE && threadIdx.x % 32 == 0) reinterpret_cast<uint32_t *>(byWarp + k)[threadIdx.x / 32] = keys[k];
  }
  __syncthreads();
  for (int k = 0; k < 2 && size == SALVO_WIDE_TILE; k++) keys[k] = max(max(byWarp[k].x, byWarp[k].y), max(byWarp[k].z, byWarp[k].w));
}

/* Magnitudes order as their bits do. */
SALVO_SHARED void SalvoRaise(SalvoReal *largest, SalvoReal value)
{
  using Bits = SALVO_BY_PRECISION(unsigned long long, unsigned);

  if (value > *(volatile SalvoReal *)largest) atomicMax((Bits *)largest, (Bits)SalvoBitsOf(value));
}

/* A warp whose lanes all raise the same index, as those in one long row do, needs one atomic. */
SALVO_SHARED void SalvoRaiseIndex(SalvoIndex *largest, SalvoIndex value)
{
  const unsigned lanes = __activemask();
  int            same;

  __match_all_sync(lanes, (unsigned long long)largest, &same);
  if (same) value = __reduce_max_sync(lanes, value);
  if (!same || threadIdx.x % 32 == (unsigned)__ffs(lanes) - 1) atomicMax(largest, value);
}

/* Returns what it was. */
SALVO_SHARED SalvoIndex SalvoIncrement(SalvoIndex *count)
{
  return atomicAdd(count, 1);
}

#else

#define SALVO_SHARED static inline

#define SALVO_TEAM_FOR(i, n)             for (SalvoIndex i = 0; i < (n); i++)
#define SALVO_FOR_COLUMNS(j, begin, end) for (SalvoIndex j = (begin); j < (end); j++)
#define SALVO_FOR_ROWS(i, begin, end)    for (SalvoIndex i = (begin); i < (end); i++)

#define SALVO_RUN                   1
#define SALVO_FOR_EACH              SALVO_TEAM_FOR
#define SALVO_FOR_LINES(j, n, size) SALVO_TEAM_FOR (j, n)
#define SALVO_FOR_RUNS(i, n, size)  SALVO_TEAM_FOR (i, n)

SALVO_SHARED bool SalvoTeamLeader(void)
{
  return true;
}

SALVO_SHARED void SalvoTeamSync(void) {}

SALVO_SHARED SalvoPick SalvoTeamBest(SalvoPick pick)
{
  return pick;
}

SALVO_SHARED void SalvoTeamMax(uint32_t keys[2], SalvoIndex size) {}

SALVO_SHARED void SalvoRaise(SalvoReal *largest, SalvoReal value)
{
  if (value > *largest) *largest = value;
}

SALVO_SHARED void SalvoRaiseIndex(SalvoIndex *largest, SalvoIndex value)
{
  *largest = value > *largest ? value : *largest;
}

SALVO_SHARED SalvoIndex SalvoIncrement(SalvoIndex *count)
{
  return (*count)++;
}

#endif

SALVO_SHARED SalvoPick SalvoPickOf(SalvoScalar value, SalvoIndex index)
{
  const SalvoPick pick = {SalvoAbs(value), index};

  return pick;
}

/* Unlike fmax(), one instruction on the host. */
SALVO_SHARED SalvoReal SalvoLarger(SalvoReal largest, SalvoScalar value)
{
  const SalvoReal size = SalvoAbs(value);

  return size > largest ? size : largest;
}
