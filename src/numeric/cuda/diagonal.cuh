// The diagonal tile on the GPU: it is eliminated in order, and with pivoting only if that goes badly.
#pragma once

#include "inorder.cuh"
#include "numeric/shared/tile_pivoting.h"

namespace salvo
{

template <int Size>
union DiagonalShared {
  static constexpr int Stride = Size + 1; // rows and columns are both read

  InOrderShared<Size> inOrder;
  struct {
    SalvoScalar entries[Size * Stride], lines[5][Size];
    SalvoIndex  indices[3][Size];
    uint32_t    counted[Size];
  } search;
};

// tile holds the negated tile, or its lower triangle if symmetric.
template <bool Symmetric, int Size>
__device__ inline void FactorDiagonal(Tile<Size> &tile, DiagonalShared<Size> &shared, const SalvoFactorStage &stage,
                                      SalvoScalar *const (&sides)[2], int stride, SalvoScalar *pivots)
{
  constexpr int            ld = DiagonalShared<Size>::Stride;
  const int                n = tile.rows;
  InOrder<Size, Symmetric> inOrder = {shared.inOrder, sides, stride, n, tile.hermitian};

  inOrder.Run(tile);

  // Two tiny pivots may each pass while their determinant underflows.
  const SalvoScalar pivot = (int)threadIdx.x < n ? -shared.inOrder.pivots[threadIdx.x] : 1;
  const bool        inverted = (int)threadIdx.x >= n || SalvoRoughAbs(shared.inOrder.reciprocals[threadIdx.x]) < INFINITY;

  if (__syncthreads_and(inverted && SalvoAbs(pivot) > stage.nullPivot &&
                        fmax(inOrder.inverses.Value(), inOrder.multipliers.Value()) <= SALVO_TILE_LIMIT)) {
    if ((int)threadIdx.x < n) SalvoRecordPivot(stage.status, pivot, false, pivots + threadIdx.x);
    SalvoRecordInverse(stage.status, inOrder.inverses.Value());
    return;
  }

  auto     &search = shared.search;
  SalvoTile t = {.a = search.entries,
                 .n = n,
                 .ld = ld,
                 .size = Size,
                 .symmetric = Symmetric,
                 .hermitian = tile.hermitian,
                 .line = {search.lines[0], search.lines[1], search.lines[2]},
                 .counted = search.counted,
                 .order = {search.indices[0], search.indices[1]},
                 .mate = search.indices[2],
                 .cosine = search.lines[3],
                 .sine = search.lines[4]};

  tile.ForEach([&](SalvoScalar &entry, int i, int j) {
    if (!Symmetric || i >= j) t.a[i + j * ld] = -entry;
    if (Symmetric && i > j) t.a[j + i * ld] = -SalvoConjIf(t.hermitian, entry);
  });
  __syncthreads();
  SalvoTilePivot(&t, stage.nullPivot);
  SalvoTileStore(&t, sides, stride, pivots, stage.status);
}

} // namespace salvo
