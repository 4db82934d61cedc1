// From a tile's terms to rows of the output. The order of the additions depends on the row lengths alone, never on the tile's format,
// and terms are rounded before they are added: a matrix gives the same bits with and without its codes.
#pragma once

#include <cub/block/block_scan.cuh>
#include <cub/warp/warp_reduce.cuh>
#include "tile.cuh"

namespace salvo::spmv
{

constexpr int kFewPieces = 6; // of a cut row, that a thread has in flight

// The sum since the last row's end, and whether a row ended at all.
template <typename T>
struct Run {
  T   sum;
  int closed;
};
template <typename T>
using RunScan = cub::BlockScan<Run<T>, kThreads, cub::BLOCK_SCAN_WARP_SCANS>;

struct ScanStorage {
  unsigned                          ends[kCapacity / 32 + 1]; // a bit at each segment's last entry; the caller clears them
  RunScan<SalvoScalar>::TempStorage scan;                     // has room for a scan of real numbers too
};

// T is the scalar for a product, and its real type for |A||x|.
template <typename T>
struct Output {
  T              *y;
  const T        *addend;
  volatile Carry *carries;

  __device__ void Store(SalvoIndex row, T sum) const { y[row] = addend ? addend[row] + sum : sum; }

  __device__ void Emit(const Tile &tile, int s, T sum) const
  {
    if (s >= tile.head && s < tile.segments - tile.tail) return Store(tile.row + s, sum);
    // The bits below kAbsent's are a NaN too.
    for (int p = 0; p < SALVO_PARTS; p++)
      (s < tile.head ? carries[blockIdx.x].head.parts[p] : carries[blockIdx.x].tail.parts[p]) =
          min(SalvoBitsOf(p ? SalvoIm(sum) : SalvoRe(sum)), kAbsent - 1);
  }
};

template <int kLanes, typename T, typename Share>
__device__ __forceinline__ void SumByGroups(const Tile &tile, const Output<T> &out, const Share &share)
{
  const int lane = threadIdx.x % kLanes;
  unsigned  thread;
  // Read anew, or the compiler works out the outputs' addresses at the kernel's start and spills them.
  asm volatile("mov.u32 %0, %%tid.x;" : "=r"(thread));
  int s = thread / kLanes;
  // Several lanes are given to a segment only if one round takes all segments.
#pragma unroll 1
  do {
    T sum = s < tile.segments ? share.template Sum<kLanes>(s, lane) : 0;
#pragma unroll
    for (int distance = kLanes / 2; distance; distance /= 2) sum += __shfl_down_sync(~0u, sum, distance);
    if (s < tile.segments && lane == 0) out.Emit(tile, s, sum);
    s += kThreads;
  } while (kLanes == 1 && s < tile.segments);
}

// Gives each segment to a group of lanes, of which share.Sum<kLanes>(segment, lane) adds up every kLanes-th term. The count is a
// constant so that terms are addressed by immediates: these loops are bound by their instructions as much as by memory.
template <int kLaneBits = 0, typename T, typename Share>
__device__ __forceinline__ void SumByLanes(const Tile &tile, const Output<T> &out, const Share &share)
{
  if constexpr (kLaneBits < 5)
    if (tile.laneBits > kLaneBits) return SumByLanes<kLaneBits + 1>(tile, out, share);
  SumByGroups<1 << kLaneBits>(tile, out, share);
}

// Gives each thread the same number of terms, however they fall into segments.
template <typename T>
__device__ inline void SumByScan(const Tile &tile, const uint16_t *words, T *terms, ScanStorage &shared, const Output<T> &out)
{
  auto     &storage = reinterpret_cast<typename RunScan<T>::TempStorage &>(shared.scan);
  unsigned *ends = shared.ends;
#pragma unroll 1
  for (int s = threadIdx.x; s < tile.segments; s += kThreads) {
    const int last = Start(words, s + 1) - 1;
    if (last >= Start(words, s)) atomicOr(&ends[last / 32], 1u << last % 32);
  }
  __syncthreads();

  const int      first = threadIdx.x * kItems;
  const unsigned closes = __funnelshift_r(ends[first / 32], ends[first / 32 + 1], first) & ((1u << kItems) - 1);
  T              mine[kItems];
  Run<T>         run = {0, closes != 0};
#pragma unroll
  for (int k = 0; k < kItems; k++) {
    mine[k] = first + k < tile.entries ? terms[first + k] : 0;
    run.sum = closes >> k & 1 ? 0 : run.sum + mine[k];
  }
  RunScan<T>(storage).ExclusiveScan(run, run, Run<T>{0, 0}, [](const Run<T> &a, const Run<T> &b) {
    return Run<T>{b.closed ? b.sum : a.sum + b.sum, a.closed | b.closed};
  });
#pragma unroll
  for (int k = 0; k < kItems; k++) {
    run.sum += mine[k];
    if (closes >> k & 1) {
      terms[first + k] = run.sum;
      run.sum = 0;
    }
  }
  __syncthreads();
#pragma unroll 1
  for (int s = threadIdx.x; s < tile.segments; s += kThreads)
    out.Emit(tile, s, Start(words, s + 1) > Start(words, s) ? terms[Start(words, s + 1) - 1] : 0);
}

__device__ inline Piece Peek(const volatile Piece &piece)
{
  Piece seen;
  for (int p = 0; p < SALVO_PARTS; p++) seen.parts[p] = piece.parts[p];
  return seen;
}

// Each part is its own flag, since a fence would empty the multiprocessor's L1 of x. seen is what an earlier read found.
__device__ inline SalvoScalar Take(volatile Piece &piece, Piece seen)
{
  const auto take = [](volatile SalvoBits &part, SalvoBits bits) {
    while (bits == kAbsent) bits = part;
    part = kAbsent;
    return SalvoFromBits(bits);
  };
  return SalvoFromParts(take(piece.parts[0], seen.parts[0]), take(piece.parts[1], seen.parts[1]));
}

// Adds the tails of every step-th tile from first to before end.
__device__ inline SalvoScalar TakeTails(volatile Carry *carries, SalvoIndex first, SalvoIndex end, int step)
{
  SalvoScalar sum = 0;
#pragma unroll 1
  for (SalvoIndex t = first; t < end; t += kFewPieces * step) {
    Piece seen[kFewPieces];
#pragma unroll
    for (int k = 0; k < kFewPieces; k++) seen[k] = t + k * step < end ? Peek(carries[t + k * step].tail) : Piece{};
#pragma unroll
    for (int k = 0; k < kFewPieces; k++)
      if (t + k * step < end) sum += Take(carries[t + k * step].tail, seen[k]);
  }
  return sum;
}

// The grid's last blocks add up the cut rows, a thread for the head of each tile, and a warp if that has many pieces. So no tile waits,
// and these blocks wait only for ones that started before them.
template <typename T>
__device__ inline void FinishCutRows(const Tile *tiles, SalvoIndex tileCount, const Output<T> &out)
{
  using Reduce = cub::WarpReduce<SalvoScalar>;
  __shared__ Reduce::TempStorage storage[kThreads / 32];
  const SalvoIndex               t = (blockIdx.x - tileCount) * kThreads + threadIdx.x, lane = threadIdx.x % 32;
  const int                      earlier = t < tileCount && tiles[t].head ? tiles[t].earlier : 0;
  SalvoScalar                    sum = earlier <= kFewPieces ? TakeTails(out.carries, t - earlier, t, 1) : 0;
  for (unsigned owners = __ballot_sync(~0u, earlier > kFewPieces); owners; owners &= owners - 1) {
    const int         owner = __ffs(owners) - 1;
    const SalvoIndex  end = t - lane + owner, first = end - __shfl_sync(~0u, earlier, owner);
    const SalvoScalar tails = __shfl_sync(~0u, Reduce(storage[threadIdx.x / 32]).Sum(TakeTails(out.carries, first + lane, end, 32)), 0);
    if (lane == owner) sum = tails;
  }
  if (!earlier) return;
  const SalvoIndex row = tiles[t].row;
  sum += Take(out.carries[t].head, AbsentPiece());
  if constexpr (std::is_same_v<T, SalvoScalar>) out.Store(row, sum);
  else out.Store(row, SalvoRe(sum));
}

} // namespace salvo::spmv
