// What a product needs from the pattern alone: the tiles, and their columns in the smallest lossless form.
#include <climits>
#include <cub/block/block_reduce.cuh>
#include "tile.cuh"

using namespace salvo;
using namespace salvo::spmv;

namespace
{

constexpr int kOutputs = 2; // the product and its magnitude

__global__ void PartitionKernel(SalvoCsr A, SalvoIndex tileCount, SalvoIndex outputs, Tile *tiles, Carry *carries)
{
  const SalvoIndex t = blockIdx.x * blockDim.x + threadIdx.x;
  if (t > tileCount) return;
  const int64_t    position = min(int64_t(t) * kStride, int64_t(A.rows) + A.entries);
  const SalvoIndex row = FirstWhere(A.rows, [&](SalvoIndex r) { return int64_t(Offset(A, r + 1)) + r >= position; });
  const SalvoIndex begin = Offset(A, row);
  const SalvoIndex entry = row < A.rows && Offset(A, row + 1) - begin > kShortRow ? position - row : begin;
  tiles[t] = {row, entry, 0, 0, Format::Plain, entry > begin};
  for (SalvoIndex k = 0; k < outputs && t < tileCount; k++) carries[size_t(k) * tileCount + t].arrivals = 0;
}

struct Extremes {
  SalvoIndex least, greatest; // columns
  int        longest;         // segment
};

struct EncodeStorage {
  using Reduce = cub::BlockReduce<Extremes, kThreads>;
  Reduce::TempStorage reduce;
  Extremes            extremes;
  SalvoIndex          columns[kCapacity];
  uint16_t            starts[kCapacity + 1];
  uint8_t             slots[kCapacity];   // each row's pattern, or kSlots while it has none
  int                 models[kSlots + 1]; // the first row with each pattern

  __device__ int Length(int row) const { return starts[row + 1] - starts[row]; }
};

__device__ Extremes LoadPattern(const SalvoCsr &A, const Span &span, EncodeStorage &shared)
{
  Extremes mine = {INT_MAX, 0, 0};
  for (int i = threadIdx.x; i < span.entries; i += kThreads) shared.columns[i] = *ColumnAddress(A, span.entry + i);
  LoadStarts(A, span, shared.starts);
  __syncthreads();
  for (int i = threadIdx.x; i < span.entries; i += kThreads) {
    mine.least = min(mine.least, shared.columns[i]);
    mine.greatest = max(mine.greatest, shared.columns[i]);
  }
  for (int s = threadIdx.x; s < span.segments; s += kThreads) mine.longest = max(mine.longest, shared.Length(s));
  mine = EncodeStorage::Reduce(shared.reduce).Reduce(mine, [](const Extremes &a, const Extremes &b) {
    return Extremes{min(a.least, b.least), max(a.greatest, b.greatest), max(a.longest, b.longest)};
  });
  if (threadIdx.x == 0) shared.extremes = mine;
  __syncthreads();
  return shared.extremes;
}

__device__ bool SamePattern(const EncodeStorage &shared, int row, int model)
{
  const SalvoIndex *a = shared.columns + shared.starts[row], *b = shared.columns + shared.starts[model];
  const int         length = shared.Length(row);
  if (length != shared.Length(model)) return false;
  int differences = 0;
  for (int k = 0; k < length; k++) differences |= (a[k] - row) ^ (b[k] - model);
  return !differences;
}

// Sorts the rows into patterns. Returns how many there are, or 0 if more than limit.
__device__ int FindPatterns(const Span &span, int limit, EncodeStorage &shared)
{
  for (int r = threadIdx.x; r < span.rows; r += kThreads) shared.slots[r] = kSlots;
  if (threadIdx.x <= kSlots) shared.models[threadIdx.x] = threadIdx.x ? INT_MAX : 0;
  __syncthreads();
  for (int slot = 0; slot < limit; slot++) {
    int unmatched = INT_MAX;
    for (int r = threadIdx.x; r < span.rows; r += kThreads) {
      if (shared.slots[r] != kSlots) continue;
      if (SamePattern(shared, r, shared.models[slot])) shared.slots[r] = slot;
      else unmatched = min(unmatched, r);
    }
    unmatched = __reduce_min_sync(~0u, unmatched);
    if (threadIdx.x % 32 == 0) atomicMin(&shared.models[slot + 1], unmatched);
    __syncthreads();
    if (shared.models[slot + 1] == INT_MAX) return slot + 1;
  }
  return 0;
}

__device__ void WritePatterns(const Span &span, int patterns, int longest, const EncodeStorage &shared, uint4 *code)
{
  uint16_t   *words = reinterpret_cast<uint16_t *>(code);
  SalvoIndex *table = reinterpret_cast<SalvoIndex *>(code) + TableStart(span);
  for (int r = threadIdx.x; r <= span.rows; r += kThreads) words[r] = shared.starts[r] << kSlotBits | (r < span.rows ? shared.slots[r] : 0);
  for (int i = threadIdx.x; i < patterns * longest; i += kThreads) {
    const int model = shared.models[i / longest], k = i % longest;
    table[i] = k < shared.Length(model) ? shared.columns[shared.starts[model] + k] - (span.row + model) : 0;
  }
}

__global__ __launch_bounds__(kThreads) void EncodeKernel(SalvoCsr A, Tile *tiles, uint4 *codes)
{
  __shared__ EncodeStorage shared;
  Tile                    &tile = tiles[blockIdx.x];
  const Span               span(tile, tiles[blockIdx.x + 1]);
  if (!span.entries) return;
  uint4         *code = codes + CodeStart(blockIdx.x, span.entry);
  const Extremes extremes = LoadPattern(A, span, shared);

  // The table must fit where narrow columns would. Tiles that need carries or a scan stay with the kernel's general path.
  const bool eligible = !span.head && !span.tail && !span.IsLong(extremes.longest);
  const int  patterns = eligible ? FindPatterns(span, min(kSlots, (span.entries / 2 - TableStart(span)) / extremes.longest), shared) : 0;
  if (patterns) {
    WritePatterns(span, patterns, extremes.longest, shared, code);
    if (threadIdx.x) return;
    tile.parameter = extremes.longest;
    tile.chunks = CeilDiv(TableStart(span) + patterns * extremes.longest, 4);
    tile.format = Format::Patterned;
  } else if (extremes.greatest - extremes.least <= UINT16_MAX) {
    for (int i = threadIdx.x; i < span.entries; i += kThreads) reinterpret_cast<uint16_t *>(code)[i] = shared.columns[i] - extremes.least;
    if (threadIdx.x) return;
    tile.parameter = extremes.least;
    tile.format = Format::Narrow;
  }
}

} // namespace

size_t SalvoSpmvWorkspaceBytes(const SalvoCsr *A, SalvoIndex maxCount)
{
  const size_t tiles = TileCount(*A);
  return (tiles + 1) * sizeof(Tile) + tiles * maxCount * kOutputs * sizeof(Carry);
}

int SalvoSpmvPartition(const SalvoCsr *A, SalvoIndex maxCount, void *workspace, SalvoStream stream)
{
  const SalvoIndex tiles = TileCount(*A);
  return Launch(PartitionKernel, tiles ? tiles / kThreads + 1 : 0, kThreads, 0, stream, *A, tiles, maxCount * kOutputs,
                static_cast<Tile *>(workspace), Carries(*A, workspace));
}

size_t SalvoSpmvCodeBytes(const SalvoCsr *A)
{
  return CodeStart(TileCount(*A), A->entries) * sizeof(uint4);
}

int SalvoSpmvEncode(const SalvoCsr *A, void *workspace, void *codes, SalvoStream stream)
{
  return Launch(EncodeKernel, TileCount(*A), kThreads, 0, stream, *A, static_cast<Tile *>(workspace), static_cast<uint4 *>(codes));
}
