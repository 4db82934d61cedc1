// The tiles of the merge path, which lists each row's entries and then one item for the row's end.
#pragma once

#include <salvo/private/spmv.h>
#include <sys/cuda/launch.cuh>

namespace salvo::spmv
{

constexpr int kThreads = 128;
constexpr int kItems = 11; // a thread's share; odd, so that consecutive shares start in different banks
constexpr int kCapacity = kThreads * kItems;
constexpr int kShortRow = 96;                    // rows up to this length are never cut, so that meshes need no carries
constexpr int kLine = 128 / sizeof(SalvoScalar); // values to a cache line; a tile's loads start on one
constexpr int kChunk = 16 / sizeof(SalvoScalar); // values that an asynchronous copy moves at once
constexpr int kStride = kCapacity - kShortRow - kLine;
constexpr int kLaneEntries = 32; // a lane that had to add more would hold its block up for longer than a scan takes
constexpr int kSlotBits = 4;     // of a segment's 16-bit word, for its pattern; the others hold its first entry
constexpr int kSlots = 1 << kSlotBits;
constexpr int kCodeChunks = kCapacity / 8; // each tile has room for 2 bytes an item, so encoding takes one pass and no scan
static_assert(kCapacity <= 1 << (16 - kSlotBits));

// A code starts with a word for each segment and one for the end.
enum class Format : uint8_t {
  Plain,    // no code: A's own offsets and columns
  Narrow,   // then 16 bits an entry, counted from the tile's least column
  Patterned // then a table of the few distinct lists of column - row
};

// A tile's segments are the rows that end in it, and then the start of the next if that is cut.
struct alignas(16) Tile {
  SalvoIndex row, entry; // where it starts
  int        segments, entries;
  SalvoIndex parameter;  // Narrow: the least column; Patterned: the table's leading dimension
  int        chunks;     // the code's length in 16 bytes
  int        earlier;    // tiles before this one that hold a piece of its head
  uint8_t    laneBits;   // 2^laneBits lanes share a segment
  bool       head, tail; // the first segment ends a cut row; the last one does not end its row
  Format     format : 7;
  bool       uneven : 1; // known once it is encoded: some segment is long

  __device__ bool IsLong(int length) const { return length > kLaneEntries << laneBits; }

  // Where the code goes on after the words, in 4 bytes.
  __device__ int BodyStart() const { return segments / 2 + 1; }
};

// The bits of a sum, which arrive one real number at a time.
struct Piece {
  SalvoBits parts[SALVO_PARTS];
};
constexpr SalvoBits kAbsent = ~SalvoBits(0);

__device__ inline Piece AbsentPiece()
{
  Piece piece;
  for (SalvoBits &part : piece.parts) part = kAbsent;
  return piece;
}

// A tile's sums for its two cut rows. Both are absent between products.
struct Carry {
  Piece head, tail;
};

// Rounded in one fixed way, whatever the compiler could fuse it with.
__device__ inline SalvoScalar Term(SalvoScalar value, SalvoScalar x, bool conjugate)
{
  const auto        times = [](SalvoReal a, SalvoReal b) { return SALVO_BY_PRECISION(__dmul_rn, __fmul_rn)(a, b); };
  const SalvoScalar a = SalvoConjIf(conjugate, value);
  if (!SALVO_COMPLEX) return times(SalvoRe(a), SalvoRe(x));
  return SalvoFromParts(fma(SalvoRe(a), SalvoRe(x), times(-SalvoIm(a), SalvoIm(x))),
                        fma(SalvoRe(a), SalvoIm(x), times(SalvoIm(a), SalvoRe(x))));
}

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

__device__ inline int Start(const uint16_t *words, int segment)
{
  return words[segment] >> kSlotBits;
}

// Makes the words of a tile without patterns. Returns whether this thread met a long one.
__device__ inline bool LoadWords(const SalvoCsr &A, const Tile &tile, uint16_t *words)
{
  bool uneven = false;
#pragma unroll 1
  for (int s = threadIdx.x; s < tile.segments; s += kThreads) {
    const int begin = max(Offset(A, tile.row + s) - tile.entry, 0), end = min(Offset(A, tile.row + s + 1) - tile.entry, tile.entries);
    words[s] = begin << kSlotBits;
    uneven |= tile.IsLong(end - begin);
  }
  if (threadIdx.x == 0) words[tile.segments] = tile.entries << kSlotBits;
  return uneven;
}

inline SalvoIndex TileCount(const SalvoCsr &A)
{
  return CeilDiv<int64_t>(int64_t(A.rows) + A.entries, kStride);
}

// The workspace holds the tiles, and then a carry for each tile and output.
inline Carry *Carries(const SalvoCsr &A, void *workspace)
{
  return reinterpret_cast<Carry *>(static_cast<Tile *>(workspace) + TileCount(A));
}

} // namespace salvo::spmv
