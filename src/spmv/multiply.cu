// The product, a block to a tile. The order of each row's additions depends on the row lengths alone, never on the tile's format,
// and products are rounded before they are added: a matrix gives the same bits with and without its codes.
#include <cub/block/block_scan.cuh>
#include <cub/warp/warp_reduce.cuh>
#include "stream.cuh"

using namespace salvo;
using namespace salvo::spmv;

namespace
{

constexpr int kBlocksPerSM = 5;  // enough tiles in flight to cover a block's three dependent trips to memory
constexpr int kLookAhead = 2048; // tiles; more than a card holds at once
constexpr int kGathers = 7;      // that a lane of a patterned row has in flight

// The sum since the last row's end, and whether a row ended at all.
struct Run {
  SalvoScalar sum;
  int         closed;
};
using RunScan = cub::BlockScan<Run, kThreads, cub::BLOCK_SCAN_WARP_SCANS>;
using PieceReduce = cub::WarpReduce<SalvoScalar>;

struct GeneralStorage {
  uint16_t                 starts[kCapacity + 1];
  unsigned                 ends[kCapacity / 32 + 1]; // a bit at each segment's last entry
  SalvoScalar              pieces[2];                // head, tail
  RunScan::TempStorage     scan;
  PieceReduce::TempStorage reduce[2];
};

struct Storage {
  alignas(16) SalvoScalar terms[kCapacity];
  union {
    GeneralStorage general;
    uint4          code[kCapacity / 8];
  };
};

struct Output {
  SalvoScalar       *y;
  const SalvoScalar *addend;
  Carry             *carries;

  __device__ void Store(SalvoIndex row, SalvoScalar sum) const { y[row] = addend ? addend[row] + sum : sum; }
};

// Gives each segment to a group of lanes. share(segment, lane, lanes) adds up every lanes-th term; emit(segment, sum) takes the total.
template <typename Share, typename Emit>
__device__ void SumByLanes(const Span &span, Share share, Emit emit)
{
  const int lanes = 1 << span.laneBits, lane = threadIdx.x & (lanes - 1);
  for (int first = 0; first < span.segments; first += kThreads >> span.laneBits) {
    const int   s = first + (threadIdx.x >> span.laneBits);
    SalvoScalar sum = s < span.segments ? share(s, lane, lanes) : 0;
    for (int distance = lanes / 2; distance; distance /= 2) sum += __shfl_down_sync(~0u, sum, distance);
    if (s < span.segments && lane == 0) emit(s, sum);
  }
}

// Gives each thread the same number of terms, however they fall into segments.
template <typename Emit>
__device__ void SumByScan(const Span &span, Storage &shared, Emit emit)
{
  const uint16_t *starts = shared.general.starts;
  unsigned       *ends = shared.general.ends;
  for (int s = threadIdx.x; s < span.segments; s += kThreads) {
    const int last = starts[s + 1] - 1;
    if (last >= starts[s]) atomicOr(&ends[last / 32], 1u << last % 32);
  }
  __syncthreads();

  const int      first = threadIdx.x * kItems;
  const unsigned mine = __funnelshift_r(ends[first / 32], ends[first / 32 + 1], first) & ((1u << kItems) - 1);
  SalvoScalar    terms[kItems];
  Run            run = {0, mine != 0};
#pragma unroll
  for (int k = 0; k < kItems; k++) {
    terms[k] = first + k < span.entries ? shared.terms[first + k] : 0;
    run.sum = mine >> k & 1 ? 0 : run.sum + terms[k];
  }
  RunScan(shared.general.scan).ExclusiveScan(run, run, Run{0, 0}, [](const Run &a, const Run &b) {
    return Run{b.closed ? b.sum : a.sum + b.sum, a.closed | b.closed};
  });
#pragma unroll
  for (int k = 0; k < kItems; k++) {
    run.sum += terms[k];
    if (mine >> k & 1) {
      shared.terms[first + k] = run.sum;
      run.sum = 0;
    }
  }
  __syncthreads();
  for (int s = threadIdx.x; s < span.segments; s += kThreads) emit(s, starts[s + 1] > starts[s] ? shared.terms[starts[s + 1] - 1] : 0);
}

// A warp hands in this tile's piece of a cut row. Whichever tile comes last adds all the pieces, in their fixed order.
__device__ void HandIn(const SalvoCsr &A, SalvoIndex row, SalvoScalar piece, const Output &out, PieceReduce::TempStorage &storage)
{
  const unsigned lane = threadIdx.x % 32;
  const unsigned first = (int64_t(Offset(A, row)) + row) / kStride, last = (int64_t(Offset(A, row + 1)) + row) / kStride;
  unsigned       earlier = 0;
  if (lane == 0) {
    Carry &carry = out.carries[blockIdx.x];
    (blockIdx.x == last ? carry.head : carry.tail) = piece;
    __threadfence();
    earlier = atomicInc(&out.carries[last].arrivals, last - first);
  }
  if (__shfl_sync(~0u, earlier, 0) != last - first) return;
  __threadfence();
  SalvoScalar sum = 0;
  for (unsigned t = first + lane; t <= last; t += 32) sum += __ldcg(t == last ? &out.carries[t].head : &out.carries[t].tail);
  sum = PieceReduce(storage).Sum(sum);
  if (lane == 0) out.Store(row, sum);
}

// Turns the terms in shared memory into rows of the output.
__device__ __forceinline__ void SumTerms(const SalvoCsr &A, const Span &span, bool uneven, const Output &out, Storage &shared)
{
  GeneralStorage &general = shared.general;
  const auto      emit = [&](int s, SalvoScalar sum) {
    if (s == span.rows) general.pieces[1] = sum;
    else if (s == 0 && span.head) general.pieces[0] = sum;
    else out.Store(span.row + s, sum);
  };
  const auto share = [&](int s, int lane, int lanes) {
    SalvoScalar sum = 0;
    for (int i = general.starts[s] + lane, end = general.starts[s + 1]; i < end; i += lanes) sum += shared.terms[i];
    return sum;
  };
  if (__syncthreads_or(uneven)) SumByScan(span, shared, emit);
  else SumByLanes(span, share, emit);

  if (!span.head && !span.tail) return;
  __syncthreads();
  const int warp = threadIdx.x / 32;
  if (warp == 0 ? span.head : warp == 1 && span.tail)
    HandIn(A, span.row + warp * span.rows, general.pieces[warp], out, general.reduce[warp]);
}

// Plain and narrow tiles: threads take the entries in storage order, and meet the rows only in shared memory.
template <bool kMagnitude>
__device__ void MultiplyGeneral(const SalvoCsr &A, const Span &span, const uint16_t *narrow, const SalvoScalar *x, const Output &out,
                                const Output &magnitude, Storage &shared)
{
  const ReadOnce read;
  const int      first = int(threadIdx.x) - span.entry % kLine;
  const auto     holds = [&](int k) { return unsigned(first + k * kThreads) < unsigned(span.entries); };
  SalvoIndex     columns[kItems];
  SalvoScalar    terms[kItems];
  if (narrow) {
#pragma unroll
    for (int k = 0; k < kItems; k++) columns[k] = holds(k) ? read(narrow + first + k * kThreads) : 0;
  } else {
#pragma unroll
    for (int k = 0; k < kItems; k++) columns[k] = holds(k) ? read(ColumnAddress(A, span.entry + first + k * kThreads)) : 0;
  }
#pragma unroll
  for (int k = 0; k < kItems; k++) terms[k] = holds(k) ? read(A.values + span.entry + first + k * kThreads) : 0;
  const bool uneven = LoadStarts(A, span, shared.general.starts);
  if (threadIdx.x <= kCapacity / 32) shared.general.ends[threadIdx.x] = 0;
#pragma unroll
  for (int k = 0; k < kItems; k++) terms[k] *= holds(k) ? x[columns[k]] : 0;
#pragma unroll
  for (int k = 0; k < kItems; k++)
    if (holds(k)) shared.terms[first + k * kThreads] = terms[k];
  SumTerms(A, span, uneven, out, shared);

  if constexpr (kMagnitude) {
    __syncthreads();
#pragma unroll
    for (int k = 0; k < kItems; k++)
      if (holds(k)) shared.terms[first + k * kThreads] = fabs(terms[k]);
    SumTerms(A, span, uneven, magnitude, shared);
  }
}

// Patterned tiles: threads take the rows, so that neighbours read neighbouring entries of x.
__device__ void MultiplyPatterned(const SalvoCsr &A, const Span &span, const Tile &tile, const uint4 *code, const SalvoScalar *x,
                                  const Output &out, Storage &shared)
{
  const ReadOnce read;
  const int      skew = span.entry % kLine;
  read.Stage(shared.code, code, tile.chunks * sizeof(uint4));
  read.Stage(shared.terms, A.values + span.entry - skew, (skew + span.entries) * sizeof(SalvoScalar));
  read.AwaitStaged();

  const uint16_t   *words = reinterpret_cast<const uint16_t *>(shared.code);
  const SalvoIndex *table = reinterpret_cast<const SalvoIndex *>(shared.code) + TableStart(span);
  const auto        share = [&](int r, int lane, int lanes) {
    const int          start = words[r] >> kSlotBits, length = (words[r + 1] >> kSlotBits) - start;
    const SalvoIndex  *pattern = table + words[r] % kSlots * tile.parameter;
    const SalvoScalar *values = shared.terms + skew + start;
    SalvoScalar        sum = 0;
    for (int i = lane; i < length; i += kGathers * lanes) {
      SalvoScalar gathered[kGathers];
#pragma unroll
      for (int k = 0; k < kGathers; k++) gathered[k] = i + k * lanes < length ? x[span.row + r + pattern[i + k * lanes]] : 0;
#pragma unroll
      for (int k = 0; k < kGathers; k++)
        if (i + k * lanes < length) sum += __dmul_rn(values[i + k * lanes], gathered[k]);
    }
    return sum;
  };
  SumByLanes(span, share, [&](int r, SalvoScalar sum) { out.Store(span.row + r, sum); });
}

struct Plan {
  const Tile  *tiles;
  Carry       *carries;
  const uint4 *codes;
};

template <bool kMagnitude>
__global__ __launch_bounds__(kThreads, kBlocksPerSM >> kMagnitude) void MultiplyKernel(SalvoCsr A, Plan plan, SalvoSpmvOperands operands)
{
  const auto [tiles, carries, codes] = plan;
  __shared__ Storage shared;
  AwaitPredecessor();
  const Tile tile = tiles[blockIdx.x], next = tiles[blockIdx.x + 1];
  const Span span(tile, next);
  if (threadIdx.x == 0 && blockIdx.x + kLookAhead < gridDim.x)
    asm volatile("prefetch.global.L2 [%0];" ::"l"(tiles + blockIdx.x + kLookAhead));
  // Most tiles of a parallel matrix's off-diagonal block have nothing to add.
  if (!kMagnitude && !span.entries && !span.head && operands.addend == operands.y) return;

  const SalvoOffset  column = blockIdx.y * operands.ldy;
  const SalvoScalar *x = operands.x + blockIdx.y * operands.ldx;
  const Output out = {operands.y + column, operands.addend ? operands.addend + column : nullptr, carries + size_t(blockIdx.y) * gridDim.x};
  if (kMagnitude) {
    const Output magnitude = {operands.magnitude + column, nullptr, out.carries + size_t(gridDim.y) * gridDim.x};
    return MultiplyGeneral<kMagnitude>(A, span, nullptr, x, out, magnitude, shared);
  }
  const Format format = codes ? tile.format : Format::Plain;
  const uint4 *code = codes + CodeStart(blockIdx.x, span.entry);
  if (format == Format::Patterned) return MultiplyPatterned(A, span, tile, code, x, out, shared);
  const bool narrow = format == Format::Narrow;
  MultiplyGeneral<false>(A, span, narrow ? reinterpret_cast<const uint16_t *>(code) : nullptr, narrow ? x + tile.parameter : x, out, {},
                         shared);
}

} // namespace

int SalvoSpmvMultiply(const SalvoCsr *A, void *workspace, const void *codes, const SalvoSpmvOperands *operands, SalvoStream stream)
{
  const dim3 grid(TileCount(*A), operands->count);
  const Plan plan = {static_cast<const Tile *>(workspace), Carries(*A, workspace), static_cast<const uint4 *>(codes)};
  if (operands->magnitude) return LaunchOverlapped<MultiplyKernel<true>>(grid, kThreads, stream, *A, plan, *operands);
  return LaunchOverlapped<MultiplyKernel<false>>(grid, kThreads, stream, *A, plan, *operands);
}
