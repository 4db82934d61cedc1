// The diagonal tile on the GPU. This is the factorization's critical path, so the usual case never leaves the registers.
#pragma once

#include "numeric/shared/diagonal_tile.h"
#include "sys/cuda/tile.cuh"

namespace salvo
{

template <int Size>
struct DiagonalShared {
  static constexpr int Pitch = Size + 1; // rows and columns are both read

  SalvoScalar inverse[Size * Pitch], original[Size * Pitch];
  SalvoScalar lines[2][2][Size], pivot[2]; // the pivot's column and row, for even and odd steps
  SalvoIndex  indices[3][Size];
};

// Step k = Row(J) = Column(J, E) of SalvoTileEliminate(). What that leaves alone is here copied out as soon as it is final, which lets
// every entry take the same update.
template <int J, int E, int Size>
__device__ inline bool EliminatePivot(Tile<Size> &tile, DiagonalShared<Size> &shared, int k, SalvoReal nullPivot)
{
  using T = Tile<Size>;
  auto &[column, row] = shared.lines[E];
  const bool inColumn = T::Column(J, E) == k, inRow = T::Row(J) == k;
  bool       accepted = true;

  if (inColumn && inRow) {
    shared.pivot[E] = tile.v[J][J][E];
    tile.v[J][J][E] = 1;
  }
#pragma unroll
  for (int n = 0; n < 8; n++) {
    if (inRow) row[T::Column(n / 2, n % 2)] = tile.v[J][n / 2][n % 2];
    if (inColumn && n < 4) column[T::Row(n)] = tile.v[n][J][E];
  }
  __syncthreads();

  const SalvoScalar pivot = shared.pivot[E], reciprocal = 1 / pivot;
  SalvoScalar       left[4];

#pragma unroll
  for (int n = 0; n < 8; n++) {
    if (inRow) tile.v[J][n / 2][n % 2] = 0;
    if (inColumn && n < 4) tile.v[n][J][E] = 0;
    if (n < 4) left[n] = column[T::Row(n)] * reciprocal;
  }
#pragma unroll
  for (int n = 0; n < 32; n++) tile.v[n % 4][n / 8][n / 4 % 2] -= left[n % 4] * row[T::Column(n / 8, n / 4 % 2)];
#pragma unroll
  for (int n = 0; n < 2 * Size; n += T::Threads) {
    const int         side = (n + threadIdx.x) / Size, i = threadIdx.x % Size;
    const SalvoScalar entry = i == k ? pivot : shared.lines[E][side][i];

    accepted &= i >= tile.rows || SalvoTileAccepts(entry, pivot, i, k, nullPivot);
    if (i + side <= k) shared.inverse[side ? k + i * shared.Pitch : i + k * shared.Pitch] = entry;
  }
  return accepted;
}

// The pivots from first on that lie in fragment J.
template <int J, int Size>
__device__ inline bool EliminateFragment(Tile<Size> &tile, DiagonalShared<Size> &shared, int first, SalvoReal nullPivot)
{
  bool accepted = true;

#pragma unroll 1
  for (int k = first + 8 * J; k < min(first + 8 * J + 8, tile.rows); k += 2) {
    accepted &= EliminatePivot<J, 0>(tile, shared, k, nullPivot);
    if (k + 1 < tile.rows) accepted &= EliminatePivot<J, 1>(tile, shared, k + 1, nullPivot);
  }
  return accepted;
}

// tile holds the negated tile, or its lower triangle if symmetric.
template <int Size>
__device__ inline void FactorDiagonal(Tile<Size> &tile, DiagonalShared<Size> &shared, bool symmetric, const SalvoFactorStage &stage,
                                      SalvoScalar *const (&sides)[2], int stride, SalvoReal *pivots)
{
  constexpr int pitch = DiagonalShared<Size>::Pitch;
  bool          accepted = true;

  tile.Stream([&](int j) {
    return [&shared, symmetric, j](SalvoScalar &entry, int i) {
      entry = -entry;
      if (!symmetric || i >= j) shared.original[i + j * pitch] = entry;
      if (symmetric && i > j) shared.original[j + i * pitch] = entry;
    };
  });
  if (symmetric) {
    __syncthreads();
    tile.Stream([&](int j) { return [column = shared.original + j * pitch](SalvoScalar &entry, int i) { entry = column[i]; }; });
  }
#pragma unroll 1
  for (int first = 0; first < tile.rows; first += 32) {
    accepted &= EliminateFragment<0>(tile, shared, first, stage.nullPivot);
    accepted &= EliminateFragment<1>(tile, shared, first, stage.nullPivot);
    accepted &= EliminateFragment<2>(tile, shared, first, stage.nullPivot);
    accepted &= EliminateFragment<3>(tile, shared, first, stage.nullPivot);
  }

  SalvoTile t = {shared.inverse, tile.rows, pitch, symmetric, false, tile.rows, {shared.lines[0][0], shared.lines[0][1]},
                 {shared.indices[0], shared.indices[1]}, shared.indices[2], shared.lines[1][0], shared.lines[1][1]};

  if (__syncthreads_and(accepted)) SalvoTileStore(&t, sides, stride, pivots, stage.status);
  else {
    t.a = shared.original;
    SalvoTilePivot(&t, stage.nullPivot);
    SalvoTileStore(&t, sides, stride, pivots, stage.status);
  }
}

} // namespace salvo
