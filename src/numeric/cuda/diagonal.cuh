// The diagonal tile on the GPU. This is the factorization's critical path, so the usual case, elimination without a search, stays in
// registers and goes eight pivots at a time: SalvoTileEliminate() with 8 x 8 blocks for entries.
//
// An 8 x 8 matrix is spread over a warp as the result of a tensor-core multiply is: a lane has (quad, 2 slot) and (quad, 2 slot + 1).
// With the inner index permuted accordingly, that is also the form of a left operand, and of a transposed right one.
#pragma once

#include "numeric/shared/diagonal_tile.h"
#include "sys/cuda/tile.cuh"

namespace salvo
{

template <int Size>
struct DiagonalShared {
  static constexpr int Pitch = Size + 1; // rows and columns are both read

  alignas(16) SalvoScalar panels[2][2][Size][8]; // for even and odd steps: the block's columns, and its rows transposed
  SalvoScalar original[Size * Pitch];            // for a second attempt, with pivoting
  SalvoScalar lines[4][Size];
  SalvoIndex  indices[3][Size];
};

// The inverted triangles of one 8 x 8 block.
struct BlockInverse {
  SalvoScalar triangle[2][2]; // inverse(U)^T and inverse(L), by which the two panels are multiplied
  SalvoScalar pivot[2] = {1, 1}, reciprocal[2] = {1, 1}; // of this lane's columns

  // x has only count pivots, and is the identity beyond. Returns whether this lane accepts the multipliers.
  __device__ bool Compute(SalvoScalar (&x)[2], int count, SalvoReal nullPivot)
  {
    const int i = Quad(), j = 2 * QuadSlot();
    bool      accepted = true;

#pragma unroll
    for (int k = 0; k < 8; k++) {
      if (k >= count) break;
      const SalvoScalar d = __shfl_sync(~0u, x[k % 2], 4 * k + k / 2), inverse = Reciprocal(d);
      const SalvoScalar column = __shfl_sync(~0u, x[k % 2], 4 * i + k / 2);

      accepted &= i < k || SalvoTileAccepts(column, d, i, k, nullPivot);
#pragma unroll
      for (int e = 0; e < 2; e++) {
        const SalvoScalar row = __shfl_sync(~0u, x[e], 4 * k + QuadSlot());
        const SalvoScalar product = (i == k ? 1 : column) * (j + e == k ? 1 : row);

        accepted &= j + e <= k || SalvoTileAccepts(row, d, k + 1, k, nullPivot);
        if (i > k || j + e > k) x[e] = (i == k || j + e == k ? 0 : x[e]) - product * inverse;
      }
      if (QuadSlot() == k / 2) {
        pivot[k % 2] = d;
        reciprocal[k % 2] = inverse;
      }
    }
#pragma unroll
    for (int e = 0; e < 2; e++) {
      const SalvoScalar even = __shfl_sync(~0u, x[0], 4 * (j + e) + i / 2), odd = __shfl_sync(~0u, x[1], 4 * (j + e) + i / 2);

      triangle[0][e] = i > j + e ? (i % 2 ? odd : even) : i == j + e;
      triangle[1][e] = i > j + e ? x[e] : i == j + e;
    }
    return accepted;
  }
};

template <int Size>
struct InOrder {
  Tile<Size>           &tile; // negated
  DiagonalShared<Size> &shared;
  const bool            symmetric;
  SalvoScalar *const (&sides)[2];
  const int stride;
  SalvoReal largest = 0; // of the inverses

  // Moves block row and column k to shared memory, leaving zeros.
  __device__ void Publish(SalvoScalar (&panels)[2][Size][8], int k)
  {
#pragma unroll
    for (int b = 0; b < 4; b++) {
      const bool inColumn = tile.WarpColumn() + 8 * b == k, inRow = tile.WarpRow() + 8 * b == k;

      if (!inColumn && !inRow) continue;
#pragma unroll
      for (int n = 0; n < 8; n++) {
        if (inColumn) panels[0][tile.Row(n / 2)][2 * QuadSlot() + n % 2] = -tile.v[n / 2][b][n % 2];
        if (inRow) panels[1][tile.Column(n / 2, n % 2)][Quad()] = -tile.v[b][n / 2][n % 2];
      }
#pragma unroll
      for (int n = 0; n < 8; n++) {
        if (inColumn) tile.v[n / 2][b][n % 2] = 0;
        if (inRow) tile.v[b][n / 2][n % 2] = 0;
      }
    }
  }

  // Before block k, a finished panel is eight rows of M1 or M0 but for their scaling. After it, it holds multipliers times pivots.
  __device__ bool Finish(const SalvoScalar (&panel)[4][2], int first, int k, const BlockInverse &block, const SalvoReal (&scale)[2], SalvoScalar *m)
  {
    const int i = k + 2 * QuadSlot();
    bool      accepted = true;

#pragma unroll
    for (int b = 0; b < 4; b++) {
      const int  j = first + 8 * b + Quad();
      const bool inverse = first + 8 * b <= k;

      if (first + 8 * b >= tile.rows) break;
#pragma unroll
      for (int e = 0; e < 2; e++) {
        if (inverse) largest = SalvoLarger(largest, panel[b][e]);
        else accepted &= SalvoTileAccepts(panel[b][e], block.pivot[e], 1, 0, 0);
      }
      if (m && i < tile.rows && j < tile.rows) {
        *reinterpret_cast<double2 *>(m + i + j * stride) = inverse ? double2{panel[b][0] * scale[0], panel[b][1] * scale[1]} : double2{0, 0};
      }
    }
    return accepted;
  }

  // Every warp inverts the block and finishes the parts of the panels that it needs, which saves two barriers.
  __device__ bool Eliminate(int k, SalvoReal nullPivot)
  {
    auto        &panels = shared.panels[k / 8 % 2];
    const int    first[2] = {tile.WarpRow(), tile.WarpColumn()};
    SalvoScalar  x[2], raw[2][4][2], finished[2][4][2] = {};
    BlockInverse block;

    Publish(panels, k);
    __syncthreads();
#pragma unroll
    for (int n = 0; n < 16; n++) {
      const int side = n / 8, b = n / 2 % 4, e = n % 2, j = 2 * QuadSlot() + e;

      if (n < 2) x[e] = panels[0][k + Quad()][j];
      raw[side][b][e] = first[side] + 8 * b == k ? Quad() == j : panels[side][first[side] + 8 * b + Quad()][j];
    }
    bool accepted = block.Compute(x, tile.rows - k, nullPivot);

#pragma unroll
    for (int n = 0; n < 8; n++) {
      const int e = n / 4, side = n / 2 % 2, b = n % 2 * 2;

      if (first[side] + 8 * b < tile.rows) Mma(finished[side][b], finished[side][b + 1], raw[side][b][e], raw[side][b + 1][e], block.triangle[side][e]);
    }
#pragma unroll
    for (int n = 0; n < 16; n++) {
      const int e = n / 8, j = n / 2 % 4, i = n % 2 * 2;

      if (k + 8 >= tile.rows || first[0] + 8 * i >= tile.rows || first[1] + 8 * j >= tile.rows) continue;
      Mma(tile.v[i][j], tile.v[i + 1][j], finished[0][i][e], finished[0][i + 1][e], finished[1][j][e] * block.reciprocal[e]);
    }

    const SalvoReal scale[2] = {rsqrt(fabs(block.pivot[0])), rsqrt(fabs(block.pivot[1]))};
    const SalvoReal withSign[2] = {copysign(scale[0], block.pivot[0]), copysign(scale[1], block.pivot[1])};

    // The warp that has the next block to publish is on the diagonal, so where there are others, they do this.
    if (Size == 32 || first[0] != first[1]) {
      accepted &= Finish(finished[0], first[0], k, block, withSign, symmetric ? nullptr : sides[1]);
      accepted &= Finish(finished[1], first[1], k, block, scale, sides[0]);
    }
    if (threadIdx.x < 4) {
      for (int e = 0; e < 2; e++) shared.lines[0][k + 2 * threadIdx.x + e] = block.pivot[e];
    }
    return accepted;
  }
};

// tile holds the negated tile, or its lower triangle if symmetric.
template <int Size>
__device__ inline void FactorDiagonal(Tile<Size> &tile, DiagonalShared<Size> &shared, bool symmetric, const SalvoFactorStage &stage,
                                      SalvoScalar *const (&sides)[2], int stride, SalvoReal *pivots)
{
  constexpr int pitch = DiagonalShared<Size>::Pitch;
  InOrder<Size> inOrder = {tile, shared, symmetric, sides, stride};
  bool          accepted = true;

  tile.Stream([&](int j) {
    return [&shared, symmetric, j](SalvoScalar &entry, int i) {
      if (!symmetric || i >= j) shared.original[i + j * pitch] = -entry;
      if (symmetric && i > j) shared.original[j + i * pitch] = -entry;
    };
  });
  if (symmetric) __syncthreads();
  tile.ForEach([&](SalvoScalar &entry, int i, int j) {
    if (i >= tile.rows || j >= tile.rows) entry = i == j ? -1 : 0;
    else if (symmetric) entry = -shared.original[i + j * pitch];
  });
#pragma unroll 1
  for (int k = 0; k < tile.rows; k += 8) accepted &= inOrder.Eliminate(k, stage.nullPivot);

  if (__syncthreads_and(accepted && inOrder.largest <= SALVO_TILE_LIMIT)) {
    if ((int)threadIdx.x < tile.rows) SalvoRecordPivot(stage.status, shared.lines[0][threadIdx.x], false, pivots + threadIdx.x);
    SalvoRecordMagnitude(stage.status, inOrder.largest);
    return;
  }

  SalvoTile t = {shared.original, tile.rows, pitch, symmetric, false, tile.rows, {shared.lines[0], shared.lines[1]},
                 {shared.indices[0], shared.indices[1]}, shared.indices[2], shared.lines[2], shared.lines[3]};

  SalvoTilePivot(&t, stage.nullPivot);
  SalvoTileStore(&t, sides, stride, pivots, stage.status);
}

} // namespace salvo
