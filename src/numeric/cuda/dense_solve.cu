// Solves with the factors of dense batches. A thread has a row, or for the transpose a column, and step k of a sweep takes its value
// from the thread whose turn is k.
#include "dense.cuh"
#include "kernels.h"

using namespace salvo;

namespace
{

constexpr int kAhead = 8; // entries that are loaded together

// The sweep that has the diagonal is the backward one, or the transpose's forward one.
template <bool kForward, bool kTranspose, typename Announce>
__device__ void Advance(SalvoScalar &value, int turn, int k, SalvoScalar entry, Announce announce)
{
  if (kForward == kTranspose && turn == k) value *= entry;

  const SalvoScalar known = announce(value);

  if (kForward ? turn > k : turn < k) value -= entry * known;
}

template <int N, bool kTranspose>
__global__ __launch_bounds__(kDenseThreads) void SolveByLanes(const __grid_constant__ SalvoDenseSolve solve)
{
  const Alongside      alongside(solve.set);
  constexpr int        kLanes = kLanesFor<N>;
  const SalvoDenseItem item = ItemForLanes<N>(solve.set);
  const int            lane = threadIdx.x % kLanes, n = item.size, width = lane < n ? n : 0;
  const int            step = lane < n ? solve.set.step[item.row + lane] : lane, turn = kTranspose ? lane : step;
  const SalvoScalar   *entries = solve.set.values + item.entry;
  const auto           pivotRow = [&](int k) { return __ffs(__ballot_sync(~0u, step == k) >> (threadIdx.x % 32 - lane)) - 1; };
  SalvoScalar          a[N], value = lane < n ? solve.b[blockIdx.y * solve.ldb + item.row + lane] : 0;

#pragma unroll
  for (int k = 0; k < N; k++) {
    const int at = kTranspose ? pivotRow(k) + lane * n : lane + k * n;

    a[k] = k < width ? entries[at] : 0;
  }
#pragma unroll
  for (int pass = 0; pass < 2 * N; pass++) {
    const int  k = pass < N ? pass : 2 * N - 1 - pass;
    const auto announce = [&](SalvoScalar own) {
      const SalvoScalar known = __shfl_sync(~0u, own, kTranspose ? k : pivotRow(k), kLanes);

      return k < n ? known : 0;
    };

    if (k >= solve.set.size) continue;
    if (pass < N) Advance<true, kTranspose>(value, turn, k, a[k], announce);
    else Advance<false, kTranspose>(value, turn, k, a[k], announce);
  }
  if (kTranspose) value = __shfl_sync(~0u, value, step, kLanes);
  if (lane < n) solve.x[blockIdx.y * solve.ldx + item.row + (kTranspose ? lane : step)] = value;
}

// Leaves the value of each turn in known.
template <bool kForward, bool kTranspose>
__device__ void SweepByBlock(const SalvoScalar *entries, int n, const int16_t *pivotRow, int turn, SalvoScalar &value, SalvoScalar *known)
{
  const int thread = threadIdx.x;

  for (int done = 0; done < n; done += kAhead) {
    const auto  stepAt = [&](int ahead) { return kForward ? done + ahead : n - 1 - done - ahead; };
    SalvoScalar a[kAhead];

#pragma unroll
    for (int ahead = 0; ahead < kAhead; ahead++) {
      const int  k = stepAt(ahead);
      const bool needed = thread < n && done + ahead < n && (kForward ? turn >= k : turn <= k);

      a[ahead] = needed ? entries[kTranspose ? pivotRow[k] + thread * n : thread + k * n] : 0;
    }
#pragma unroll
    for (int ahead = 0; ahead < kAhead; ahead++) {
      const int k = stepAt(ahead);

      if (done + ahead >= n) break;
      Advance<kForward, kTranspose>(value, turn, k, a[ahead], [&](SalvoScalar own) {
        if (turn == k) known[k] = own;
        __syncthreads();
        return known[k];
      });
    }
  }
}

template <bool kTranspose>
__global__ __launch_bounds__(SALVO_DENSE_MOST) void SolveByBlock(const __grid_constant__ SalvoDenseSolve solve)
{
  const Alongside               alongside(solve.set);
  extern __shared__ SalvoScalar known[]; // for each sweep, and then the row of each pivot
  const SalvoDenseItem          item = SalvoDenseItemOf(&solve.set, blockIdx.x);
  const int                     thread = threadIdx.x, n = item.size;
  const int                     step = thread < n ? solve.set.step[item.row + thread] : thread, turn = kTranspose ? thread : step;
  int16_t                      *pivotRow = reinterpret_cast<int16_t *>(known + 2 * blockDim.x);
  SalvoScalar                   value = thread < n ? solve.b[blockIdx.y * solve.ldb + item.row + thread] : 0;

  pivotRow[step] = thread;
  __syncthreads();
  SweepByBlock<true, kTranspose>(solve.set.values + item.entry, n, pivotRow, turn, value, known + blockDim.x);
  SweepByBlock<false, kTranspose>(solve.set.values + item.entry, n, pivotRow, turn, value, known);
  if (thread < n) solve.x[blockIdx.y * solve.ldx + item.row + thread] = known[kTranspose ? step : thread];
}

template <bool kTranspose>
cudaError_t Solve(const SalvoDenseSolve &solve, cudaStream_t stream)
{
  const SalvoDenseSet &set = solve.set;
  const int            threads = SalvoDenseClass(set.size);

  if (set.size > 32) {
    return LaunchEarly<SolveByBlock<kTranspose>>(dim3(set.count, solve.columns), threads,
                                                 threads * (2 * sizeof(SalvoScalar) + sizeof(int16_t)), stream, solve);
  }
  return ForLaneClass(set.size, [&](auto n) {
    return LaunchEarly<SolveByLanes<n, kTranspose>>(dim3(BlocksForLanes<n>(set), solve.columns), kDenseThreads, 0, stream, solve);
  });
}

} // namespace

int SalvoCudaDenseSolve(const SalvoDenseSolve *solve, SalvoStream stream)
{
  return solve->transpose ? Solve<true>(*solve, stream) : Solve<false>(*solve, stream);
}
