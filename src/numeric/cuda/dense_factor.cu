// Factors dense batches in registers: a matrix to a thread, or a row to a lane, or a panel of a row to a thread of a block.
#include "dense.cuh"
#include "kernels.h"
#include "sys/cuda/access.cuh"
#include "sys/cuda/mma.cuh"
#include "sys/cuda/transpose.cuh"

using namespace salvo;

namespace
{

constexpr int kOpen = SALVO_DENSE_MOST;  // the step of a row that has not been a pivot
constexpr int kPanel = 32 / SALVO_WORDS; // columns
constexpr int kAhead = 8;                // multipliers that are loaded together

// The largest key has the pivot, to within a part in 2,000, and its row in the low bits. NaN is larger than any number.
__device__ unsigned Key(SalvoScalar candidate, int step, int row)
{
  return step == kOpen
             ? ((SalvoHighBits(SALVO_COMPLEX ? SalvoRoughAbs(candidate) : SalvoRe(candidate)) | 0x80000000u) & ~(kOpen - 1u)) | row
             : 0;
}

__device__ SalvoScalar Invert(SalvoScalar pivot)
{
  return SalvoIsUsablePivot(pivot) ? Reciprocal(pivot) : SalvoScalar(NAN);
}

// Turns a row's entry of column k into a multiplier, or into the reciprocal if the row is the pivot. Returns what to subtract of the pivot
// row. The quotient is corrected once, so that equal rows cancel exactly.
__device__ SalvoScalar Scale(SalvoScalar &entry, int &step, int k, bool chosen, SalvoScalar pivot, SalvoScalar reciprocal)
{
  if (step != kOpen) return 0;
  if (chosen) {
    step = k;
    entry = reciprocal;
    return 0;
  }

  const SalvoScalar quotient = entry * reciprocal;

  return entry = SalvoCancels(entry, pivot) && !SalvoIsNan(reciprocal) ? 1 : fma(fma(-quotient, pivot, entry), reciprocal, quotient);
}

__device__ void Report(const SalvoDenseSet &set, const SalvoDenseItem &item)
{
  set.failures[1 + atomicAdd(set.failures, 1)] = item.row;
}

// Staging in shared memory is no faster than the transposes at these sizes, and from 6 rows up a lane for each row is as fast as either.
template <int N>
__global__ __launch_bounds__(kDenseThreads) void FactorByThreads(const __grid_constant__ SalvoDenseSet set)
{
  const Alongside      alongside(set);
  const SalvoOffset    number = SalvoOffset(blockIdx.x) * kDenseThreads + threadIdx.x, lane = threadIdx.x % 32;
  const SalvoOffset    first = (number - lane) * N * N + lane, end = SalvoOffset(set.count) * N * N;
  const SalvoDenseItem item = SalvoDenseItemOf(&set, number);
  SalvoScalar          a[N * N];
  int                  step[N];
  bool                 failed = false;

#pragma unroll
  for (int j = 0; j < N * N; j++) a[j] = first + 32 * j < end ? set.values[first + 32 * j] : 0;
  WarpTranspose<N * N>::ToOwned(a);
#pragma unroll
  for (int i = 0; i < N; i++) step[i] = kOpen;
#pragma unroll
  for (int k = 0; k < N; k++) {
    unsigned    best = 0;
    SalvoScalar u[N];

#pragma unroll
    for (int i = 0; i < N; i++) best = max(best, Key(a[i + k * N], step[i], i));
#pragma unroll
    for (int e = k * N; e < N * N; e++) u[e / N] = e % N == 0 || best % kOpen == e % N ? a[e] : u[e / N];

    const SalvoScalar reciprocal = Invert(u[k]);

    failed |= SalvoIsNan(reciprocal);
#pragma unroll
    for (int i = 0; i < N; i++) {
      const SalvoScalar multiplier = Scale(a[i + k * N], step[i], k, best % kOpen == i, u[k], reciprocal);

#pragma unroll
      for (int j = k + 1; j < N; j++) a[i + j * N] -= multiplier * u[j];
    }
  }
  WarpTranspose<N * N>::ToStriped(a);
#pragma unroll
  for (int j = 0; j < N * N; j++) {
    if (first + 32 * j < end) set.values[first + 32 * j] = a[j];
  }
  if (!item.size) return;
#pragma unroll
  for (int i = 0; i < N; i++) set.step[item.row + i] = step[i];
  if (failed) Report(set, item);
}

template <int kLanes>
__device__ unsigned Largest(unsigned key)
{
  if constexpr (kLanes == 32) key = __reduce_max_sync(~0u, key);
  else {
#pragma unroll
    for (int distance = 1; distance < kLanes; distance *= 2) key = max(key, __shfl_xor_sync(~0u, key, distance));
  }
  return key;
}

template <int N>
__global__ __launch_bounds__(kDenseThreads) void FactorByLanes(const __grid_constant__ SalvoDenseSet set)
{
  const Alongside      alongside(set);
  constexpr int        kLanes = kLanesFor<N>;
  const SalvoDenseItem item = ItemForLanes<N>(set);
  const int            row = threadIdx.x % kLanes, n = item.size, width = row < n ? n : 0;
  SalvoScalar         *entries = set.values + item.entry + row, a[N];
  int                  step = row < n ? kOpen : 0;
  bool                 failed = false;

#pragma unroll
  for (int j = 0; j < N; j++) a[j] = j < width ? entries[j * n] : 0;
#pragma unroll
  for (int k = 0; k < N; k++) {
    if (k >= set.size) break;

    const int         chosen = Largest<kLanes>(Key(a[k], step, row)) % kOpen;
    const SalvoScalar pivot = __shfl_sync(~0u, a[k], chosen, kLanes), reciprocal = Invert(pivot);
    const SalvoScalar multiplier = Scale(a[k], step, k, row == chosen, pivot, reciprocal);

    failed |= k < n && SalvoIsNan(reciprocal);
#pragma unroll
    for (int j = k + 1; j < N; j++) a[j] -= multiplier * __shfl_sync(~0u, a[j], chosen, kLanes);
  }
#pragma unroll
  for (int j = 0; j < N; j++) {
    if (j < width) entries[j * n] = a[j];
  }
  if (row < n) set.step[item.row + row] = step;
  if (failed && !row) Report(set, item);
}

// Passes the pivot row, from column first of the panel on, to the whole block. Pivots take turns with two buffers, so one barrier will do.
__device__ const Pair *Announce(const SalvoScalar (&a)[kPanel], int first, int k, bool chosen)
{
  __shared__ Pair rows[2][kPanel / 2];

#pragma unroll
  for (int j = first / 2; j < kPanel / 2; j++) {
    if (chosen) rows[k % 2][j] = {a[2 * j], a[2 * j + 1]};
  }
  __syncthreads();
  return rows[k % 2];
}

__device__ void Subtract(SalvoScalar (&a)[kPanel], int first, SalvoScalar multiplier, const Pair *pivotRow)
{
#pragma unroll
  for (int j = first / 2; j < kPanel / 2; j++) {
    const Pair u = pivotRow[j];

    if (2 * j >= first) a[2 * j] -= multiplier * u.x;
    a[2 * j + 1] -= multiplier * u.y;
  }
}

// Each panel takes the updates of all earlier pivots, and is then factored and stored for good.
__global__ __launch_bounds__(SALVO_DENSE_MOST) void FactorByPanels(const __grid_constant__ SalvoDenseSet set)
{
  const Alongside      alongside(set);
  __shared__ unsigned  keys[SALVO_DENSE_MOST / 32];
  const SalvoDenseItem item = SalvoDenseItemOf(&set, blockIdx.x);
  const int            row = threadIdx.x, n = item.size, width = row < n ? n : 0;
  SalvoScalar         *entries = set.values + item.entry + row, a[kPanel];
  int                  step = row < n ? kOpen : -1;
  bool                 failed = false;

  for (int first = 0; first < n; first += kPanel) {
#pragma unroll
    for (int j = 0; j < kPanel; j++) a[j] = first + j < width ? entries[(first + j) * n] : 0;
    for (int earlier = 0; earlier < first; earlier += kAhead) {
      SalvoScalar multipliers[kAhead];

#pragma unroll
      for (int k = 0; k < kAhead; k++) multipliers[k] = step > earlier + k ? entries[(earlier + k) * n] : 0;
#pragma unroll
      for (int k = 0; k < kAhead; k++) Subtract(a, 0, multipliers[k], Announce(a, 0, k, step == earlier + k));
    }
#pragma unroll
    for (int k = 0; k < kPanel; k++) {
      if (first + k >= n) break;

      const unsigned best = Largest<32>(Key(a[k], step, row));

      if (row % 32 == 0) keys[row / 32] = best;
      __syncthreads();

      const bool        chosen = Largest<32>(row % 32 < blockDim.x / 32 ? keys[row % 32] : 0) % kOpen == row;
      const Pair       *pivotRow = Announce(a, k, k, chosen);
      const SalvoScalar pivot = k % 2 ? pivotRow[k / 2].y : pivotRow[k / 2].x, reciprocal = Invert(pivot);

      failed |= SalvoIsNan(reciprocal);
      Subtract(a, k + 1, Scale(a[k], step, first + k, chosen, pivot, reciprocal), pivotRow);
    }
#pragma unroll
    for (int j = 0; j < kPanel; j++) {
      if (first + j < width) entries[(first + j) * n] = a[j];
    }
  }
  if (row < n) set.step[item.row + row] = step;
  if (failed && !row) Report(set, item);
}

} // namespace

int SalvoCudaDenseFactor(const SalvoDenseSet *set, SalvoStream stream)
{
  if (set->size > 32) return LaunchEarly<FactorByPanels>(set->count, SalvoDenseClass(set->size), 0, stream, *set);
  if (set->size <= 5 && !set->items) {
    return ForSize<1, 2, 3, 4, 5>(set->size, [&](auto n) {
      return LaunchEarly<FactorByThreads<n>>(CeilDiv(set->count, kDenseThreads), kDenseThreads, 0, stream, *set);
    });
  }
  return ForLaneClass(set->size,
                      [&](auto n) { return LaunchEarly<FactorByLanes<n>>(BlocksForLanes<n>(*set), kDenseThreads, 0, stream, *set); });
}
