// A square tile in the registers of a thread block, with the two streams that every dense kernel is made of: a load stream that feeds
// the tensor cores through shared memory, and a store stream that passes each entry through a transform.
#pragma once

#include <salvo/private/types.h>
#include "sys/cuda/access.cuh"
#include "sys/cuda/mma.cuh"

namespace salvo
{

// Column-major with an even stride, aligned to a pair, and at most a tile high.
struct Operand {
  SalvoScalar *data;
  int          stride;
};

// Spreads a fragment over all the banks, whether or not it is transposed.
template <int Size>
constexpr int Pitch = Size + 32 / sizeof(SalvoScalar);

// Starts copying Count columns of an operand, from begin, to shared memory. Rows past its stride and columns from end on are zeros.
template <int Size, int Threads, int Count>
__device__ inline void LoadColumns(SalvoScalar (*to)[Pitch<Size>], Operand from, int begin, int end)
{
  constexpr int      run = 2 / SALVO_WORDS, runs = Size / run, step = Threads / runs, bytes = run * sizeof(SalvoScalar);
  const int          row = run * (threadIdx.x % runs), k = threadIdx.x / runs, valid = row < from.stride ? end - begin - k : 0;
  const SalvoScalar *source = from.data + (SalvoOffset)(begin + k) * from.stride + row;

  // Constant offsets save two instructions a copy.
  if (from.stride == Size && end - begin >= Count) {
#pragma unroll
    for (int n = 0; n < Count; n += step) CopyAsync<bytes>(&to[k + n][row], source + n * Size, true);
  } else {
#pragma unroll
    for (int n = 0; n < Count; n += step) CopyAsync<bytes>(&to[k + n][row], source + n * from.stride, n < valid);
  }
}

// Entries outside rows x columns stay zero.
template <int Size>
struct Tile {
  static constexpr int WarpsAcross = Size / 32; // each warp holds 32 x 32
  static constexpr int Threads = 32 * WarpsAcross * WarpsAcross;
  static constexpr int Chunk = Size / 2 / SALVO_WORDS; // columns of the operands in each of the load stream's two stages

  using Columns = SalvoScalar (*)[Pitch<Size>];
  struct Staging {
    SalvoScalar a[Size][Pitch<Size>], b[2 * Chunk][Pitch<Size>]; // slot Size of a column of a carries its pivot
  };

  SalvoScalar    v[4][4][2]; // by Row(i) and Column(j, e)
  int            rows, columns;
  bool           hermitian = true; // only then do Signed products take signs, and is the right operand conjugated
  const unsigned warp = Size == 32 ? 0 : WarpIndex();

  __device__ int WarpRow() const { return Size == 32 ? 0 : warp % WarpsAcross * 32; }
  __device__ int WarpColumn() const { return Size == 32 ? 0 : warp / WarpsAcross * 32; }
  __device__ int Row(int i) const { return WarpRow() + 8 * i + Quad(); }
  __device__ int Column(int j, int e) const { return WarpColumn() + 8 * j + 2 * QuadSlot() + e; }

  __device__ void Clear()
  {
#pragma unroll
    for (int k = 0; k < 32; k++) v[k / 8][k / 2 % 4][k % 2] = 0;
  }

  __device__ bool HasRows(int i) const { return WarpRow() + 8 * i < rows; }
  __device__ bool HasColumns(int j) const { return WarpColumn() + 8 * j < columns; }

  // Calls visit(entry, row, column), also for entries outside the tile, up to a multiple of eight columns.
  template <typename Visit>
  __device__ void ForEach(Visit visit)
  {
#pragma unroll
    for (int n = 0; n < 32; n++) {
      if (!HasColumns(n / 8)) break;
      visit(v[n % 4][n / 8][n / 4 % 2], Row(n % 4), Column(n / 8, n / 4 % 2));
    }
  }

  // The store stream. For each of this thread's columns, open(column) gives the function that is called as (entry, row, down)
  // for the entry at row + down. down is a constant, which can go into the instruction.
  template <typename Open>
  __device__ void Stream(Open open)
  {
#pragma unroll
    for (int j = 0; j < 4; j++) {
      if (!HasColumns(j)) break;
#pragma unroll
      for (int e = 0; e < 2; e++) {
        if (Column(j, e) >= columns) continue;
        auto transform = open(Column(j, e));
#pragma unroll
        for (int i = 0; i < 4; i++) {
          if (Row(0) + 8 * i < rows) transform(v[i][j][e], Row(0), 8 * i);
        }
      }
    }
  }

  // An entry's conjugate times its pivot's sign, without arithmetic.
  __device__ SalvoScalar Adjoint(SalvoScalar entry, SalvoScalar pivot) const
  {
    const uint32_t mask = !SALVO_COMPLEX || hermitian ? 1u << 31 : 0, sign = SalvoHighBits(SalvoRe(pivot)) & mask;

    return SalvoFromParts(WithHighBits(SalvoRe(entry), SalvoHighBits(SalvoRe(entry)) ^ sign),
                          WithHighBits(SalvoIm(entry), SalvoHighBits(SalvoIm(entry)) ^ sign ^ mask));
  }

  // Eight columns of the product. Unless Whole, fragments outside the tile are skipped.
  template <bool Signed, bool Whole>
  __device__ void MultiplyStep(Columns a, Columns b, int first)
  {
    SalvoScalar left[4][2], right[4][2];

#pragma unroll
    for (int n = 0; n < 8; n++) {
      const int    i = n % 4, k = first + n / 4 * 4 + QuadSlot();
      SalvoScalar &entry = right[i][n / 4];

      left[i][n / 4] = a[k][Row(i)];
      entry = b[k][WarpColumn() + 8 * i + Quad()];
      if (Signed) entry = Adjoint(entry, a[k][Size]);
    }
#pragma unroll
    for (int j = 0; j < 4; j++) {
#pragma unroll
      for (int i = 0; i < 4; i += 2) {
        if (Whole || (HasRows(i) && HasColumns(j))) Mma(v[i][j], v[i + 1][j], left[i], left[i + 1], right[j]);
      }
    }
  }

  // v += a b^T over the first depth of Chunk columns, which are zero from there to a multiple of eight.
  template <bool Signed>
  __device__ void MultiplyChunk(Columns a, Columns b, int depth)
  {
    if (depth >= Chunk && HasRows(2) && HasColumns(3)) {
#pragma unroll
      for (int k = 0; k < Chunk; k += 8) MultiplyStep<Signed, true>(a, b, k);
    } else if (HasRows(0) && HasColumns(0)) {
#pragma unroll 1
      for (int k = 0; k < min(depth, Chunk); k += 8) MultiplyStep<Signed, false>(a, b, k);
    }
  }

  // The load stream: v += a sign(signs) b^T over columns [begin, end). The caller synchronizes before staging is written again.
  template <bool Signed>
  __device__ void Multiply(Staging &staging, Operand a, Operand b, const SalvoScalar *signs, int begin, int end)
  {
    // Each turn starts one chunk's copies, and multiplies the chunk before.
#pragma unroll 1
    for (int k = begin - Chunk, stage = Chunk; k < end; k += Chunk, stage ^= Chunk) {
      const int next = k + Chunk;

      if (k > begin) {
        AwaitCopies<0>();
        __syncthreads();
      }
      if (next < end) {
        LoadColumns<Size, Threads, Chunk>(staging.a + (stage ^ Chunk), a, next, end);
        LoadColumns<Size, Threads, Chunk>(staging.b + (stage ^ Chunk), b, next, end);
        if (Signed && threadIdx.x < Chunk)
          CopyAsync<sizeof(SalvoScalar)>(&staging.a[(stage ^ Chunk) + threadIdx.x][Size], signs + next + threadIdx.x,
                                         next + (int)threadIdx.x < end);
      }
      CommitCopies();
      if (k == begin) {
        AwaitCopies<1>();
        __syncthreads();
      }
      if (k >= begin) MultiplyChunk<Signed>(staging.a + stage, staging.b + stage, end - k);
    }
  }

  // The first half of v = factor v m^T, or m^H, which can be done before m exists.
  __device__ void BecomeOperand(Staging &staging, SalvoReal factor, bool conjugate)
  {
    ForEach([&](SalvoScalar &entry, int i, int j) { staging.a[j][i] = factor * SalvoConjIf(conjugate, entry); });
    Clear();
  }

  // Leaves the product's conjugate if the first half conjugated.
  __device__ void MultiplyByTransposed(Staging &staging, Operand m)
  {
#pragma unroll 1
    for (int first = 0;; first += 2 * Chunk) {
      const int end = SALVO_WORDS > 1 ? min(columns, first + 2 * Chunk) : columns;

      if (first) __syncthreads();
#pragma unroll 1
      for (int k = first; k < end; k += Chunk) LoadColumns<Size, Threads, Chunk>(staging.b + (k - first), m, k, columns);
      CommitCopies();
      AwaitCopies<0>();
      __syncthreads();
#pragma unroll 1
      for (int k = first; k < end; k += Chunk) MultiplyChunk<false>(staging.a + k, staging.b + (k - first), columns - k);
      if (end == columns) break;
    }
  }
};

} // namespace salvo
