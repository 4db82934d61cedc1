// The product, a block to a tile.
#include "rowsums.cuh"
#include "stream.cuh"

using namespace salvo;
using namespace salvo::spmv;

namespace
{

constexpr int kBlocksPerSM = 12 / SALVO_WORDS;     // enough tiles in flight to cover the trips for a tile, its values and x
constexpr int kPlainBlocksPerSM = 8 / SALVO_WORDS; // a thread holds its whole share in registers
constexpr int kLookAhead = 2048;                   // tiles; more than a card holds at once
constexpr int kGathers = 7;                        // that a lane of a patterned tile has in flight
constexpr int kStrayBatch = 3;                     // of a plain tile among encoded ones, which must make do with their registers

template <bool kMagnitude>
struct Storage {
  alignas(128) SalvoScalar terms[kCapacity];
  uint4       code[kCodeChunks];
  ScanStorage scan;
  SalvoReal   magnitudes[kMagnitude ? kCapacity : 1];

  __device__ uint16_t *Words() { return reinterpret_cast<uint16_t *>(code); }
};

struct Outputs {
  Output<SalvoScalar> product;
  Output<SalvoReal>   magnitude;
};

template <typename T>
struct StoredTerms {
  const uint16_t *words;
  const T        *terms;

  template <int kLanes>
  __device__ T Sum(int s, int lane) const
  {
    T sum = 0;
#pragma unroll 1
    for (const T *term = terms + Start(words, s) + lane, *end = terms + Start(words, s + 1); term < end; term += 4 * kLanes) {
#pragma unroll
      for (int k = 0; k < 4; k++)
        if (term + k * kLanes < end) sum += term[k * kLanes];
    }
    return sum;
  }
};

template <typename T, bool kMagnitude>
__device__ __forceinline__ void SumStored(const Tile &tile, bool uneven, T *terms, const Output<T> &out, Storage<kMagnitude> &shared)
{
  if (uneven) SumByScan(tile, shared.Words(), terms, shared.scan, out);
  else SumByLanes(tile, out, StoredTerms<T>{shared.Words(), terms});
}

// Takes terms that the threads have just left in shared memory, skew places into it.
template <bool kMagnitude>
__device__ __forceinline__ void SumTerms(const Tile &tile, bool uneven, int skew, const Outputs &out, Storage<kMagnitude> &shared)
{
  if (threadIdx.x <= kCapacity / 32) shared.scan.ends[threadIdx.x] = 0;
  uneven = __syncthreads_or(uneven);
  SumStored(tile, uneven, shared.terms + skew, out.product, shared);
  if constexpr (kMagnitude) SumStored(tile, uneven, shared.magnitudes + skew, out.magnitude, shared);
}

// Threads take the entries in storage order, kBatch at once, and meet the rows only in shared memory.
// Returns whether this thread met a long segment.
template <int kBatch, bool kMagnitude>
__device__ __forceinline__ bool FormPlainTerms(const SalvoCsr &A, const Tile &tile, const SalvoScalar *x, bool conjugate,
                                               Storage<kMagnitude> &shared)
{
  const ReadOnce     read;
  const SalvoIndex  *columnsAt = Settled(ColumnAddress(A, tile.entry));
  const SalvoScalar *valuesAt = Settled(A.values + tile.entry);
  bool               uneven = !tile.entries && LoadWords(A, tile, shared.Words());
#pragma unroll
  for (int first = 0; first < kItems; first += kBatch) {
    if (!tile.entries) break;
    // Places outside the tile repeat its nearest entry, which is cheaper than a condition on each load.
    const int   i = first * kThreads + threadIdx.x - unsigned(tile.entry) % kLine;
    const auto  entry = [&](int k) { return min(max(i + k * kThreads, 0), tile.entries - 1); };
    SalvoIndex  columns[kBatch];
    SalvoScalar values[kBatch], gathered[kBatch];
#pragma unroll
    for (int k = 0; k < kBatch && first + k < kItems; k++) columns[k] = read(columnsAt + (entry(k) << A.wide));
#pragma unroll
    for (int k = 0; k < kBatch && first + k < kItems; k++) values[k] = read(valuesAt + entry(k));
    if (first == 0) uneven = LoadWords(A, tile, shared.Words());
#pragma unroll
    for (int k = 0; k < kBatch && first + k < kItems; k++) gathered[k] = x[columns[k]];
#pragma unroll
    for (int k = 0; k < kBatch && first + k < kItems; k++) {
      if (first + k == 0 && i < 0) continue;
      const SalvoScalar term = Term(values[k], gathered[k], conjugate);
      shared.terms[i + k * kThreads] = term;
      if constexpr (kMagnitude) shared.magnitudes[i + k * kThreads] = SalvoAbs(term);
    }
  }
  return uneven;
}

__device__ __forceinline__ void FormNarrowTerms(const Tile &tile, const SalvoScalar *x, bool conjugate, SalvoScalar *terms,
                                                const uint16_t *words)
{
  const uint16_t    *columns = words + 2 * tile.BodyStart() + threadIdx.x;
  const SalvoScalar *origin = Settled(x + tile.parameter);
  const int          left = tile.entries - threadIdx.x;
  SalvoScalar        gathered[kItems];
#pragma unroll
  for (int k = 0; k < kItems; k++) gathered[k] = k * kThreads < left ? origin[columns[k * kThreads]] : 0;
  __syncwarp();
#pragma unroll
  for (int k = 0; k < kItems; k++)
    if (k * kThreads < left) terms[threadIdx.x + k * kThreads] = Term(terms[threadIdx.x + k * kThreads], gathered[k], conjugate);
}

// Threads take the rows, so that neighbours read neighbouring entries of x.
struct PatternedTerms {
  const Tile        &tile;
  const uint16_t    *words;
  const SalvoScalar *values, *x;
  bool               conjugate;

  template <int kLanes>
  __device__ __forceinline__ SalvoScalar Sum(int s, int lane) const
  {
    const int          start = Start(words, s);
    const SalvoIndex  *column = reinterpret_cast<const SalvoIndex *>(words) + tile.BodyStart() + words[s] % kSlots * tile.parameter + lane;
    const SalvoScalar *value = values + start + lane, *origin = Settled(x + tile.row + s);
    SalvoScalar        sum = 0;
#pragma unroll 1
    for (int left = Start(words, s + 1) - start - lane; left > 0; left -= kGathers * kLanes) {
      SalvoScalar gathered[kGathers];
#pragma unroll
      for (int k = 0; k < kGathers; k++) gathered[k] = k * kLanes < left ? origin[column[k * kLanes]] : 0;
      // Keeps the compiler from using the first entries of x before it has asked for the last.
      __syncwarp(__activemask());
#pragma unroll
      for (int k = 0; k < kGathers; k++)
        if (k * kLanes < left) sum += Term(value[k * kLanes], gathered[k], conjugate);
      column += kGathers * kLanes;
      value += kGathers * kLanes;
    }
    return sum;
  }
};

struct Plan {
  const Tile  *tiles;
  SalvoIndex   tileCount;
  Carry       *carries;
  const uint4 *codes;

  __device__ Tile MyTile() const
  {
    if (threadIdx.x == 0) PrefetchToL2(tiles + min(blockIdx.x + kLookAhead, tileCount - 1));
    return tiles[blockIdx.x];
  }
};

template <bool kMagnitude>
__global__ __launch_bounds__(kThreads, kPlainBlocksPerSM / (1 + kMagnitude)) void PlainKernel(SalvoCsr A, Plan plan,
                                                                                              SalvoSpmvOperands operands)
{
  __shared__ Storage<kMagnitude> shared;
  const SalvoOffset              column = blockIdx.y * operands.ldy;
  Carry                         *carries = plan.carries + size_t(blockIdx.y) * (1 + kMagnitude) * plan.tileCount;
  Outputs                        out = {{operands.y + column, operands.addend ? operands.addend + column : nullptr, carries}};
  if constexpr (kMagnitude) out.magnitude = {operands.magnitude + column, nullptr, carries + plan.tileCount};
  AwaitPredecessor();
  if (blockIdx.x >= plan.tileCount) {
    FinishCutRows(plan.tiles, plan.tileCount, out.product);
    if constexpr (kMagnitude) FinishCutRows(plan.tiles, plan.tileCount, out.magnitude);
    return;
  }
  const Tile tile = plan.MyTile();
  // Most tiles of a parallel matrix's off-diagonal block have nothing to add.
  if (!kMagnitude && !tile.entries && !tile.head && operands.addend == operands.y) return;
  SumTerms(tile, FormPlainTerms<kItems>(A, tile, Settled(operands.x + blockIdx.y * operands.ldx), operands.conjugate, shared), 0, out,
           shared);
}

__global__ __launch_bounds__(kThreads, kBlocksPerSM) void EncodedKernel(SalvoCsr A, Plan plan, SalvoSpmvOperands operands)
{
  __shared__ Storage<false> shared;
  const Output<SalvoScalar> out = {operands.y, operands.addend, plan.carries};
  const Stage               stage;
  AwaitPredecessor();
  if (blockIdx.x >= plan.tileCount) return FinishCutRows(plan.tiles, plan.tileCount, out);
  const Tile tile = plan.MyTile();
  if (tile.format == Format::Plain)
    return SumTerms(tile, FormPlainTerms<kStrayBatch>(A, tile, operands.x, operands.conjugate, shared), 0, {out}, shared);

  const int skew = unsigned(tile.entry) % kLine;
  stage.Load({{shared.code, plan.codes + size_t(blockIdx.x) * kCodeChunks, tile.chunks},
              {shared.terms, A.values + (tile.entry - skew), int(CeilDiv<unsigned>(skew + tile.entries, kChunk))}});
  if (tile.format == Format::Patterned)
    return SumByLanes(tile, out, PatternedTerms{tile, shared.Words(), shared.terms + skew, operands.x, operands.conjugate});
  FormNarrowTerms(tile, operands.x, operands.conjugate, shared.terms + skew, shared.Words());
  SumTerms(tile, tile.uneven, skew, {out}, shared);
}

} // namespace

int SalvoSpmvMultiply(const SalvoCsr *A, void *workspace, const void *codes, const SalvoSpmvOperands *operands, SalvoStream stream)
{
  const Plan plan = {static_cast<const Tile *>(workspace), TileCount(*A), Carries(*A, workspace), static_cast<const uint4 *>(codes)};
  const dim3 grid(plan.tileCount + CeilDiv(plan.tileCount, kThreads), operands->count);
  if (operands->magnitude) return LaunchOverlapped<PlainKernel<true>>(grid, kThreads, stream, *A, plan, *operands);
  if (!codes || operands->count > 1) return LaunchOverlapped<PlainKernel<false>>(grid, kThreads, stream, *A, plan, *operands);
  return LaunchOverlapped<EncodedKernel>(grid, kThreads, stream, *A, plan, *operands);
}
