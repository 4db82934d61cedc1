// What a product needs from the pattern alone: the tiles, and their columns in the smallest lossless form.
#include <climits>
#include <cub/block/block_reduce.cuh>
#include "tile.cuh"

using namespace salvo;
using namespace salvo::spmv;

namespace
{

constexpr int kOutputs = 2; // the product and its magnitude

struct Boundary {
  SalvoIndex row, entry;
  bool       cut;
};

// FirstWhere for a whole warp, which tests 32 places at once: a search's time is its trips to memory.
template <typename Test>
__device__ SalvoIndex FirstWhereByWarp(SalvoIndex count, Test test)
{
  SalvoIndex low = 0, high = count;
  while (low < high) {
    const SalvoIndex step = CeilDiv(high - low, 32), last = low + (threadIdx.x % 32 + 1) * step - 1;
    low += step * __popc(__ballot_sync(~0u, last < high && !test(last)));
    high = low + min(high - low, step - 1);
  }
  return low;
}

__device__ Boundary FindBoundary(const SalvoCsr &A, SalvoIndex tile)
{
  const int64_t    position = min(int64_t(tile) * kStride, int64_t(A.rows) + A.entries);
  const SalvoIndex row = FirstWhereByWarp(A.rows, [&](SalvoIndex r) { return int64_t(Offset(A, r + 1)) + r >= position; });
  const SalvoIndex begin = Offset(A, row);
  const SalvoIndex entry = row < A.rows && Offset(A, row + 1) - begin > kShortRow ? position - row : begin;
  return {row, entry, entry > begin};
}

__global__ void PartitionKernel(SalvoCsr A, SalvoIndex tileCount, SalvoIndex outputs, Tile *tiles, Carry *carries)
{
  const SalvoIndex t = (blockIdx.x * kThreads + threadIdx.x) / 32;
  if (t >= tileCount) return;
  const Boundary start = FindBoundary(A, t), end = FindBoundary(A, t + 1);
  if (threadIdx.x % 32) return;
  const int segments = end.row - start.row + end.cut;
  Tile      tile = {start.row, start.entry, segments, end.entry - start.entry};
  tile.laneBits = min(5, max(0, __clz(segments - 1) - __clz(kThreads - 1)));
  tile.head = start.cut && end.row > start.row;
  tile.tail = end.cut;
  tile.earlier = t - (int64_t(Offset(A, start.row)) + start.row) / kStride;
  tiles[t] = tile;
  for (SalvoIndex k = 0; k < outputs; k++) carries[size_t(k) * tileCount + t] = {AbsentPiece(), AbsentPiece()};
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
  uint16_t            words[kCapacity + 1];
  uint8_t             slots[kCapacity];   // each row's pattern, or kSlots while it has none
  int                 models[kSlots + 1]; // the first row with each pattern

  __device__ int Length(int row) const { return Start(words, row + 1) - Start(words, row); }
};

__device__ Extremes LoadPattern(const SalvoCsr &A, const Tile &tile, EncodeStorage &shared)
{
  Extremes mine = {INT_MAX, 0, 0};
  for (int i = threadIdx.x; i < tile.entries; i += kThreads) shared.columns[i] = *ColumnAddress(A, tile.entry + i);
  LoadWords(A, tile, shared.words);
  __syncthreads();
  for (int i = threadIdx.x; i < tile.entries; i += kThreads) {
    mine.least = min(mine.least, shared.columns[i]);
    mine.greatest = max(mine.greatest, shared.columns[i]);
  }
  for (int s = threadIdx.x; s < tile.segments; s += kThreads) mine.longest = max(mine.longest, shared.Length(s));
  mine = EncodeStorage::Reduce(shared.reduce).Reduce(mine, [](const Extremes &a, const Extremes &b) {
    return Extremes{min(a.least, b.least), max(a.greatest, b.greatest), max(a.longest, b.longest)};
  });
  if (threadIdx.x == 0) shared.extremes = mine;
  __syncthreads();
  return shared.extremes;
}

__device__ bool SamePattern(const EncodeStorage &shared, int row, int model)
{
  const SalvoIndex *a = shared.columns + Start(shared.words, row), *b = shared.columns + Start(shared.words, model);
  const int         length = shared.Length(row);
  if (length != shared.Length(model)) return false;
  int differences = 0;
  for (int k = 0; k < length; k++) differences |= (a[k] - row) ^ (b[k] - model);
  return !differences;
}

// Sorts the rows into patterns. Returns how many there are, or 0 if more than limit.
__device__ int FindPatterns(const Tile &tile, int limit, EncodeStorage &shared)
{
  for (int r = threadIdx.x; r < tile.segments; r += kThreads) shared.slots[r] = kSlots;
  if (threadIdx.x <= kSlots) shared.models[threadIdx.x] = threadIdx.x ? INT_MAX : 0;
  __syncthreads();
  for (int slot = 0; slot < limit; slot++) {
    int unmatched = INT_MAX;
    for (int r = threadIdx.x; r < tile.segments; r += kThreads) {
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

__device__ void WritePatterns(const Tile &tile, int patterns, int longest, const EncodeStorage &shared, SalvoIndex *table)
{
  for (int i = threadIdx.x; i < patterns * longest; i += kThreads) {
    const int model = shared.models[i / longest], k = i % longest;
    table[i] = k < shared.Length(model) ? shared.columns[Start(shared.words, model) + k] - (tile.row + model) : 0;
  }
}

__global__ __launch_bounds__(kThreads) void EncodeKernel(SalvoCsr A, Tile *tiles, uint4 *codes, unsigned *encoded)
{
  __shared__ EncodeStorage shared;
  Tile                     tile = tiles[blockIdx.x];
  // An encoded tile's values are copied in chunks, which must not run past the array.
  if (!tile.entries || tile.entry + tile.entries > A.entries - A.entries % kChunk) return;
  const Extremes extremes = LoadPattern(A, tile, shared);
  tile.uneven = tile.IsLong(extremes.longest);

  uint16_t   *words = reinterpret_cast<uint16_t *>(codes + size_t(blockIdx.x) * kCodeChunks);
  SalvoIndex *body = reinterpret_cast<SalvoIndex *>(words) + tile.BodyStart();
  const int   patterns = tile.uneven ? 0 : FindPatterns(tile, min(kSlots, tile.entries / 2 / extremes.longest), shared);
  if (patterns) {
    WritePatterns(tile, patterns, extremes.longest, shared, body);
    tile.format = Format::Patterned;
    tile.parameter = extremes.longest;
  } else if (extremes.greatest - extremes.least <= UINT16_MAX) {
    for (int i = threadIdx.x; i < tile.entries; i += kThreads) reinterpret_cast<uint16_t *>(body)[i] = shared.columns[i] - extremes.least;
    tile.format = Format::Narrow;
    tile.parameter = extremes.least;
  } else return;
  for (int s = threadIdx.x; s <= tile.segments; s += kThreads)
    words[s] = shared.words[s] | (patterns && s < tile.segments ? shared.slots[s] : 0);
  if (threadIdx.x) return;
  tile.chunks = CeilDiv(tile.BodyStart() + (patterns ? patterns * extremes.longest : CeilDiv(tile.entries, 2)), 4);
  tiles[blockIdx.x] = tile;
  atomicAdd(encoded, tile.entries);
}

} // namespace

size_t SalvoSpmvWorkspaceBytes(const SalvoCsr *A, SalvoIndex maxCount)
{
  const size_t tiles = TileCount(*A);
  return tiles * sizeof(Tile) + tiles * maxCount * kOutputs * sizeof(Carry);
}

int SalvoSpmvPartition(const SalvoCsr *A, SalvoIndex maxCount, void *workspace, SalvoStream stream)
{
  const SalvoIndex tiles = TileCount(*A);
  return Launch(PartitionKernel, CeilDiv(tiles, kThreads / 32), kThreads, 0, stream, *A, tiles, maxCount * kOutputs,
                static_cast<Tile *>(workspace), Carries(*A, workspace));
}

// After the codes comes the count of the entries that they hold.
size_t SalvoSpmvCodeBytes(const SalvoCsr *A)
{
  return (size_t(TileCount(*A)) * kCodeChunks + 1) * sizeof(uint4);
}

int SalvoSpmvEncode(const SalvoCsr *A, void *workspace, void *codes, SalvoIndex *encoded, SalvoStream stream)
{
  uint4      *chunks = static_cast<uint4 *>(codes);
  unsigned   *count = &chunks[size_t(TileCount(*A)) * kCodeChunks].x;
  cudaError_t status = cudaMemsetAsync(count, 0, sizeof(*count), stream);
  if (!status) status = Launch(EncodeKernel, TileCount(*A), kThreads, 0, stream, *A, static_cast<Tile *>(workspace), chunks, count);
  if (!status) status = cudaMemcpyAsync(encoded, count, sizeof(*count), cudaMemcpyDeviceToHost, stream);
  return status ? status : cudaStreamSynchronize(stream);
}
