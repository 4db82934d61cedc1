// The tiles of the merge path, which lists each row's entries and then one item for the row's end.
#pragma once

#include <salvo/private/spmv.h>
#include <sys/cuda/launch.cuh>

namespace salvo::spmv
{

constexpr int kThreads = 256;
constexpr int kItems = 7; // a thread's share; odd, so that consecutive shares start in different banks
constexpr int kCapacity = kThreads * kItems;
constexpr int kShortRow = 96; // rows up to this length are never cut, so that meshes need no carries
constexpr int kLine = 16;     // values to a cache line; a tile's loads start on one
constexpr int kStride = kCapacity - kShortRow - kLine;
constexpr int kLaneEntries = 24; // a lane that had to add more would hold its block up for longer than a scan takes
constexpr int kSlotBits = 4;     // of a patterned row's 16-bit word; the others hold its first entry
constexpr int kSlots = 1 << kSlotBits;
static_assert(kCapacity <= 1 << (16 - kSlotBits));

enum class Format : uint8_t {
  Plain,    // A's own columns
  Narrow,   // 16 bits an entry, from the tile's least column
  Patterned // a word for each row and the end, then a table of the few distinct lists of column - row
};

struct alignas(16) Tile {
  SalvoIndex row, entry; // where it starts
  SalvoIndex parameter;  // Narrow: the least column; Patterned: the table's leading dimension
  uint16_t   chunks;     // Patterned: the code's length in 16 bytes
  Format     format;
  bool       cut; // it starts inside a row
};

// The pieces of cut rows in one tile, for one output vector.
struct Carry {
  SalvoScalar head, tail; // of the row that ends here but began earlier; of the row that goes on
  unsigned    arrivals;   // pieces of the head's row stored so far; 0 between products
};

// A tile's extent. Its segments are the rows that end in it, and then the tail if there is one.
struct Span {
  SalvoIndex row, entry;
  int        rows, entries, segments;
  bool       head, tail;
  int        laneBits; // 2^laneBits lanes share a segment

  __device__ Span(const Tile &tile, const Tile &next)
      : row(tile.row), entry(tile.entry), rows(next.row - row), entries(next.entry - entry), segments(rows + next.cut),
        head(tile.cut && rows), tail(next.cut)
  {
    laneBits = min(5, max(0, __clz(segments - 1) - __clz(kThreads - 1)));
  }

  __device__ bool IsLong(int length) const { return length > kLaneEntries << laneBits; }
};

__device__ inline SalvoIndex Offset(const SalvoCsr &A, SalvoIndex row)
{
  return A.offsets[size_t(row) << A.wide];
}

__device__ inline const SalvoIndex *ColumnAddress(const SalvoCsr &A, SalvoIndex entry)
{
  return A.columns + (ptrdiff_t(entry) << A.wide);
}

// The first i in [0, count) at which a monotone test holds, or count.
template <typename Test>
__device__ SalvoIndex FirstWhere(SalvoIndex count, Test test)
{
  SalvoIndex low = 0, high = count;
  while (low < high) {
    const SalvoIndex middle = low + (high - low) / 2;
    if (test(middle)) high = middle;
    else low = middle + 1;
  }
  return low;
}

// Fills starts[0..segments] with the segments' bounds inside the tile. Returns whether this thread met a long one.
__device__ inline bool LoadStarts(const SalvoCsr &A, const Span &span, uint16_t *starts)
{
  bool uneven = false;
  for (int s = threadIdx.x; s < span.segments; s += kThreads) {
    const int begin = max(Offset(A, span.row + s) - span.entry, 0), end = min(Offset(A, span.row + s + 1) - span.entry, span.entries);
    starts[s] = begin;
    uneven |= span.IsLong(end - begin);
  }
  if (threadIdx.x == 0) starts[span.segments] = span.entries;
  return uneven;
}

// Where a tile's code starts, in 16 bytes. Each tile has room for 2 bytes an entry, so encoding takes one pass and no scan.
__host__ __device__ inline size_t CodeStart(SalvoIndex tile, SalvoIndex entry)
{
  return size_t(entry / 8) + tile;
}

// Where a patterned tile's table starts in its code, in 4 bytes.
__device__ inline int TableStart(const Span &span)
{
  return span.rows / 2 + 1;
}

inline SalvoIndex TileCount(const SalvoCsr &A)
{
  return CeilDiv<int64_t>(int64_t(A.rows) + A.entries, kStride);
}

// The workspace holds the tiles, one more for the end, and then a carry for each tile and output.
inline Carry *Carries(const SalvoCsr &A, void *workspace)
{
  return reinterpret_cast<Carry *>(static_cast<Tile *>(workspace) + TileCount(A) + 1);
}

} // namespace salvo::spmv
