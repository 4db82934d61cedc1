// The diagonal tile on the GPU. This is the factorization's critical path, and one warp's instruction count is what it costs. So the
// usual case, elimination without a search, stays in registers and goes eight pivots at a time: SalvoTileEliminate() on 8 x 8 blocks.
//
// An 8 x 8 matrix is spread over a warp as the result of a tensor-core multiply is: a lane has (quad, 2 slot) and (quad, 2 slot + 1).
// With the inner index permuted accordingly, that is also the form of a left operand, and of a transposed right one.
#pragma once

#include "numeric/shared/diagonal_tile.h"
#include "sys/cuda/tile.cuh"

namespace salvo
{

// The largest magnitude seen, to 20 bits, at one instruction for each part of an entry: the high word of a double orders as a float does.
struct Magnitude {
  float high = 0;

  __device__ void Include(SalvoScalar entry)
  {
    for (int k = 0; k < SALVO_PARTS; k++) high = fmaxf(high, fabsf(__uint_as_float(SalvoHighBits(k ? SalvoIm(entry) : SalvoRe(entry)))));
  }
  __device__ SalvoReal Value() const { return WithHighBits(0, __float_as_uint(high)); }
};

template <int Size>
struct DiagonalShared {
  static constexpr int Stride = Size + 1; // rows and columns are both read

  // For even and odd steps: the block's columns, its rows transposed, and the block itself.
  struct alignas(16) Step {
    SalvoScalar panels[2][Size][8], block[8][8];
  } steps[2];
  SalvoScalar original[Size * Stride]; // for a second attempt, with pivoting
  SalvoScalar lines[4][Size];
  SalvoIndex  indices[3][Size];
};

// The inverted triangles of one 8 x 8 block.
struct BlockInverse {
  SalvoScalar triangle[2][2]; // inverse(U)^T and inverse(L), by which the two panels are multiplied
  SalvoScalar pivot[2];       // of this lane's columns

  // x has count pivots, and zeros beyond.
  __device__ void Compute(SalvoScalar (&x)[2], int count, bool hermitian, Magnitude &multipliers)
  {
    const int   i = Quad(), j = 2 * QuadSlot();
    SalvoScalar own = -1; // the pivot of row i

#pragma unroll
    for (int k = 0; k < 8; k++) {
      if (k % 2 == 0 && k >= count) break;
      const SalvoScalar d = k < count ? SalvoRealIf(hermitian, __shfl_sync(~0u, x[k % 2], 4 * k + k / 2)) : -1;
      const SalvoScalar entry = i == k && j == (k & ~1) ? 1 : x[k % 2];
      const SalvoScalar multiplier = __shfl_sync(~0u, entry, 4 * i + k / 2) * Reciprocal(d);

      if (i == k) own = d;
      if (i > k) multipliers.Include(multiplier);
#pragma unroll
      for (int e = 0; e < 2; e++) {
        const SalvoScalar row = __shfl_sync(~0u, e == k % 2 ? entry : x[e], 4 * k + QuadSlot());

        if (i > k || j + e > k) x[e] = (i == k || j + e == k ? 0 : x[e]) - multiplier * row;
      }
    }
#pragma unroll
    for (int e = 0; e < 2; e++) {
      const SalvoScalar even = __shfl_sync(~0u, x[0], 4 * (j + e) + i / 2), odd = __shfl_sync(~0u, x[1], 4 * (j + e) + i / 2);

      triangle[0][e] = i > j + e ? (i % 2 ? odd : even) : i == j + e;
      triangle[1][e] = i > j + e ? x[e] : i == j + e;
      pivot[e] = __shfl_sync(~0u, own, 4 * (j + e));
    }
  }
};

// Works on the negated tile, which has the same triangles. Of a symmetric one it reads the lower triangle only.
template <int Size, bool Symmetric>
struct InOrder {
  using Step = typename DiagonalShared<Size>::Step;

  Tile<Size>           &tile;
  DiagonalShared<Size> &shared;
  SalvoScalar *const (&sides)[2];
  const int stride;
  Magnitude inverses = {}, multipliers = {};

  // Moves block row and column B of this warp to shared memory, leaving zeros. In the panels the block itself counts as the identity.
  template <int B>
  __device__ void Publish(Step &step, bool inColumn, bool inRow)
  {
    const int i = Quad(), j = 2 * QuadSlot();

    if (inColumn && inRow) {
      *reinterpret_cast<Pair *>(&step.block[i][j]) = {tile.v[B][B][0], tile.v[B][B][1]};
      for (int e = 0; e < 2; e++) tile.v[B][B][e] = i == j + e;
    }
#pragma unroll
    for (int b = 0; b < 4; b++) {
      if (inColumn) *reinterpret_cast<Pair *>(&step.panels[0][tile.Row(b)][j]) = {tile.v[b][B][0], tile.v[b][B][1]};
      for (int e = 0; e < 2 && inRow; e++) step.panels[1][tile.Column(b, e)][i] = tile.v[B][b][e];
    }
#pragma unroll
    for (int n = 0; n < 8; n++) {
      if (inColumn) tile.v[n / 2][B][n % 2] = 0;
      if (inRow) tile.v[B][n / 2][n % 2] = 0;
    }
  }

  // Up to block k, a finished panel is eight rows of M1 or M0 but for their scaling. After it, it holds multipliers times pivots.
  __device__ void Finish(const SalvoScalar (&panel)[4][2], int first, int k, const SalvoScalar (&reciprocal)[2],
                         const SalvoScalar (&scale)[2], SalvoScalar *m)
  {
    const int j = first + Quad(), rows = k + 2 * QuadSlot() < tile.rows ? tile.rows : 0;
    Magnitude later[2];

    m += k + 2 * QuadSlot() + j * stride;
#pragma unroll
    for (int b = 0; b < 4; b++) {
      const bool inverse = first + 8 * b <= k;

      for (int e = 0; e < 2; e++) {
        if (inverse) inverses.Include(panel[b][e]);
        else later[e].Include(panel[b][e]);
      }
      if (j + 8 * b < rows)
        *reinterpret_cast<Pair *>(m + 8 * b * stride) = inverse ? Pair{panel[b][0] * scale[0], panel[b][1] * scale[1]} : Pair{0, 0};
    }
    for (int e = 0; e < 2; e++) multipliers.Include(later[e].Value() * reciprocal[e]);
  }

  // Every warp inverts the block and finishes the parts of the panels that it needs, which saves two barriers.
  __device__ void Eliminate(int k)
  {
    Step        &step = shared.steps[k / 8 % 2];
    const int    first[2] = {tile.WarpRow(), tile.WarpColumn()}, i = Quad(), j = 2 * QuadSlot();
    const bool   inColumn = first[1] == (k & 32), inRow = first[0] == (k & 32);
    SalvoScalar  x[2], raw[2][4][2], finished[2][4][2] = {};
    BlockInverse block;

    if (k & 16) k & 8 ? Publish<3>(step, inColumn, inRow) : Publish<2>(step, inColumn, inRow);
    else k & 8 ? Publish<1>(step, inColumn, inRow) : Publish<0>(step, inColumn, inRow);
    __syncthreads();
    for (int e = 0; e < 2; e++) x[e] = Symmetric && i < j + e ? SalvoConjIf(tile.hermitian, step.block[j + e][i]) : step.block[i][j + e];
#pragma unroll
    for (int n = 0; n < 8; n++) {
      const int  side = n / 4, row = first[side] + 8 * (n % 4);
      const Pair pair = *reinterpret_cast<const Pair *>(&step.panels[Symmetric && row > k ? 0 : side][row + i][j]);

      raw[side][n % 4][0] = SalvoConjIf(tile.hermitian && side && row > k, pair.x);
      raw[side][n % 4][1] = SalvoConjIf(tile.hermitian && side && row > k, pair.y);
    }
    block.Compute(x, tile.rows - k, tile.hermitian, multipliers);
#pragma unroll
    for (int n = 0; n < 4; n++) {
      const int side = n / 2, b = n % 2 * 2;

      Mma(finished[side][b], finished[side][b + 1], raw[side][b], raw[side][b + 1], block.triangle[side]);
    }

    const SalvoScalar reciprocal[2] = {Reciprocal(-block.pivot[0]), Reciprocal(-block.pivot[1])};

#pragma unroll
    for (int b = 0; b < 4; b++) {
      const SalvoScalar right[2] = {finished[1][b][0] * reciprocal[0], finished[1][b][1] * reciprocal[1]};

      if (k + 8 >= tile.rows || !tile.HasColumns(b)) break;
      for (int n = 0; n < 4; n += 2) Mma(tile.v[n][b], tile.v[n + 1][b], finished[0][n], finished[0][n + 1], right);
    }
    // The warp with the next block is on the diagonal, so where there are others, they do the rest.
    if (Size > 32 && first[0] == first[1]) return;

    SalvoScalar weights[2][2];

    for (int e = 0; e < 2; e++) {
      const SalvoReal root = ReciprocalRoot(SalvoAbs(block.pivot[e]));

      for (int side = 0; side < 2; side++)
        weights[side][e] = SalvoPivotWeight(root, SalvoConj(reciprocal[e]), side, Symmetric, tile.hermitian);
    }
    if (!Symmetric) Finish(finished[0], first[0], k, reciprocal, weights[1], sides[1]);
    Finish(finished[1], first[1], k, reciprocal, weights[0], sides[0]);
    for (int e = 0; e < 2 && i == 0 && first[0] == 0; e++) shared.lines[0][k + j + e] = -block.pivot[e];
  }
};

// tile holds the negated tile, or its lower triangle if symmetric.
template <bool Symmetric, int Size>
__device__ inline void FactorDiagonal(Tile<Size> &tile, DiagonalShared<Size> &shared, const SalvoFactorStage &stage,
                                      SalvoScalar *const (&sides)[2], int stride, SalvoScalar *pivots)
{
  constexpr int            ld = DiagonalShared<Size>::Stride;
  const int                n = tile.rows;
  InOrder<Size, Symmetric> inOrder = {tile, shared, sides, stride};

  tile.ForEach([&](SalvoScalar &entry, int i, int j) { shared.original[i + j * ld] = entry; });
#pragma unroll 1
  for (int k = 0; k < n; k += 8) inOrder.Eliminate(k);
  __syncthreads();

  const SalvoScalar pivot = (int)threadIdx.x < n ? shared.lines[0][threadIdx.x] : 1;

  if (__syncthreads_and(SalvoAbs(pivot) > stage.nullPivot &&
                        fmax(inOrder.inverses.Value(), inOrder.multipliers.Value()) <= SALVO_TILE_LIMIT)) {
    if ((int)threadIdx.x < n) SalvoRecordPivot(stage.status, pivot, false, pivots + threadIdx.x);
    SalvoRecordInverse(stage.status, inOrder.inverses.Value());
    return;
  }

  SalvoTile t = {shared.original,
                 n,
                 ld,
                 Symmetric,
                 tile.hermitian,
                 false,
                 n,
                 {shared.lines[0], shared.lines[1]},
                 {shared.indices[0], shared.indices[1]},
                 shared.indices[2],
                 shared.lines[2],
                 shared.lines[3]};

  SALVO_FOR_COLUMNS (j, 0, n) {
    SALVO_FOR_ROWS (i, Symmetric ? j : 0, n) {
      t.a[i + j * ld] = -t.a[i + j * ld];
      if (Symmetric) t.a[j + i * ld] = SalvoConjIf(t.hermitian, t.a[i + j * ld]);
    }
  }
  __syncthreads();
  SalvoTilePivot(&t, stage.nullPivot);
  SalvoTileStore(&t, sides, stride, pivots, stage.status);
}

} // namespace salvo
