// Transposed products: a transposed copy for the ordinary kernel to run on, or a scatter where there is no room for one.
#include <cub/device/device_radix_sort.cuh>
#include "tile.cuh"

using namespace salvo;
using namespace salvo::spmv;

namespace
{

constexpr int kCopies = 4; // in flight in a thread that only moves data; their loads are read-only, so that they may pass its stores
constexpr int kRun = 8;    // entries that share one search for their rows

__device__ SalvoIndex RowOf(const SalvoCsr &A, SalvoIndex entry)
{
  return FirstWhere(A.rows, [&](SalvoIndex row) { return Offset(A, row + 1) > entry; });
}

struct ListEntries {
  SalvoCsr        A;
  SalvoIndex     *columns, *entries;
  __device__ void operator()(SalvoIndex k) const
  {
    columns[k] = __ldg(ColumnAddress(A, k));
    entries[k] = k;
  }
};

// Fills whole runs, for which the array is padded.
struct ListRows {
  SalvoCsr        A;
  SalvoIndex     *rows;
  __device__ void operator()(SalvoIndex run) const
  {
    struct alignas(16) Run {
      SalvoIndex rows[kRun];
    } mine;
    SalvoIndex row = RowOf(A, run * kRun);
#pragma unroll
    for (int k = 0; k < kRun; k++) {
      const SalvoIndex entry = min(run * kRun + k, A.entries - 1);
      if (Offset(A, row + 1) <= entry) row = Offset(A, row + 2) > entry ? row + 1 : RowOf(A, entry);
      mine.rows[k] = row;
    }
    reinterpret_cast<Run *>(rows)[run] = mine;
  }
};

struct FindOffsets {
  SalvoIndex        entries;
  const SalvoIndex *sortedColumns;
  SalvoIndex       *offsets;
  __device__ void   operator()(SalvoIndex column) const
  {
    offsets[column] = FirstWhere(entries, [&](SalvoIndex k) { return sortedColumns[k] >= column; });
  }
};

template <typename T>
struct Gather {
  const T          *from;
  const SalvoIndex *sources;
  T                *to;
  __device__ void   operator()(SalvoIndex k) const { to[k] = __ldg(from + __ldg(sources + k)); }
};

struct Initialize {
  SalvoSpmvOperands operands;
  __device__ void   operator()(SalvoIndex i) const { operands.y[i] = operands.addend ? operands.addend[i] : 0; }
};

struct Scatter {
  SalvoCsr          A;
  SalvoSpmvOperands operands;
  __device__ void   operator()(SalvoIndex k) const
  {
    const SalvoScalar term = Term(A.values[k], operands.x[RowOf(A, k)], operands.conjugate);
    SalvoReal        *parts = reinterpret_cast<SalvoReal *>(operands.y + *ColumnAddress(A, k));
    atomicAdd(parts, SalvoRe(term));
    if (SALVO_COMPLEX) atomicAdd(parts + 1, SalvoIm(term));
  }
};

// The storage is arrays of an index for each entry, the offsets, and the sort's scratch. The first arrays hold the sort's keys and later
// the values, and two more hold the entries' numbers.
constexpr int kValueArrays = 2 * SALVO_WORDS, kArrays = kValueArrays + 2;

size_t Padded(size_t indices)
{
  return CeilDiv<size_t>(indices, 64) * 64;
}

size_t ScratchStart(const SalvoCsr &A)
{
  return (kArrays * Padded(A.entries) + Padded(size_t(A.cols) + 1)) * sizeof(SalvoIndex);
}

using Buffers = cub::DoubleBuffer<SalvoIndex>;

// Stable, so each column keeps its rows in order.
cudaError_t SortByColumn(const SalvoCsr &A, void *scratch, size_t &bytes, Buffers &columns, Buffers &entries, cudaStream_t stream)
{
  int bits = 1;
  while ((A.cols - 1) >> bits) bits++;
  return cub::DeviceRadixSort::SortPairs(scratch, bytes, columns, entries, A.entries, 0, bits, stream);
}

} // namespace

int SalvoSpmvTransposeBytes(const SalvoCsr *A, size_t *bytes)
{
  Buffers           none;
  const cudaError_t status = SortByColumn(*A, nullptr, *bytes, none, none, nullptr);
  *bytes += ScratchStart(*A);
  return status;
}

int SalvoSpmvTransposePattern(const SalvoCsr *A, void *storage, size_t bytes, SalvoCsr *T, const SalvoIndex **sources, SalvoStream stream)
{
  const size_t length = Padded(A->entries);
  SalvoIndex  *arrays = static_cast<SalvoIndex *>(storage), *offsets = arrays + kArrays * length;
  Buffers      keys(arrays, arrays + length), entries(arrays + kValueArrays * length, offsets - length);
  size_t       scratchBytes = bytes - ScratchStart(*A);

  cudaError_t status = ForEach<kCopies>(A->entries, stream, ListEntries{*A, keys.Current(), entries.Current()});
  if (!status) status = SortByColumn(*A, static_cast<char *>(storage) + ScratchStart(*A), scratchBytes, keys, entries, stream);
  if (!status) status = ForEach(A->cols + 1, stream, FindOffsets{A->entries, keys.Current(), offsets});
  if (!status) status = ForEach(CeilDiv(A->entries, kRun), stream, ListRows{*A, keys.Alternate()});
  if (!status) status = ForEach<kCopies>(A->entries, stream, Gather<SalvoIndex>{keys.Alternate(), entries.Current(), entries.Alternate()});
  *T = {A->cols, A->rows, A->entries, offsets, entries.Alternate(), static_cast<SalvoScalar *>(storage), false};
  *sources = entries.Current();
  return status;
}

int SalvoSpmvTransposeValues(const SalvoCsr *A, const SalvoIndex *sources, const SalvoCsr *T, SalvoStream stream)
{
  return ForEach<kCopies>(A->entries, stream, Gather<SalvoScalar>{A->values, sources, const_cast<SalvoScalar *>(T->values)});
}

int SalvoSpmvScatter(const SalvoCsr *A, const SalvoSpmvOperands *operands, SalvoStream stream)
{
  const cudaError_t status = ForEach(A->cols, stream, Initialize{*operands});
  return status ? status : ForEach(A->entries, stream, Scatter{*A, *operands});
}
