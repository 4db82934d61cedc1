// Eliminates a diagonal tile without a search, and inverts its triangles. This is the factorization's critical path.
//
// Each side is eliminated by operations on its columns, which also turn an identity into that side's inverse. Both live in shared memory as
// 8 x 8 blocks, and a step finishes one column of blocks from all the earlier ones. Block (r, k) is a panel for r > k, and otherwise part of
// the inverse. That takes the place of panel (k, r), whose last use is in the same step.
//
// A block is spread over a warp as the result of a tensor-core multiply is: a lane has (quad, 2 slot) and (quad, 2 slot + 1). With the inner
// index permuted accordingly, that is also the form of a left operand, and of a transposed right one.
#pragma once

#include "numeric/shared/diagonal_tile.h"
#include "sys/cuda/tile.cuh"

namespace salvo
{

// The largest magnitude seen, to 20 bits, at one instruction for each part of an entry: the high word of a double orders as a float does.
// NaN, Inf and doubles from 2^1017 are passed over; they spread to a pivot.
struct Magnitude {
  float high = 0;

  __device__ void Include(SalvoScalar entry)
  {
    for (int k = 0; k < SALVO_PARTS; k++) high = fmaxf(high, fabsf(__uint_as_float(SalvoHighBits(k ? SalvoIm(entry) : SalvoRe(entry)))));
  }
  __device__ SalvoReal Value() const { return WithHighBits(0, __float_as_uint(high)); }
};

// The pairs are shuffled so that neither the block nor its transpose meets a conflict of banks.
struct alignas(16) Block {
  using Part = SalvoScalar[2];

  SalvoScalar entries[64];

  static __device__ int At(int i, int j) { return (8 * i + j) ^ (i / 2 * 4); }

  static __device__ void Read(Part &part, const SalvoScalar *from)
  {
    const Pair pair = *reinterpret_cast<const Pair *>(from);

    part[0] = pair.x;
    part[1] = pair.y;
  }
  __device__ void Load(Part &part) const { Read(part, entries + At(Quad(), 2 * QuadSlot())); }
  __device__ void Store(const Part &part) { *reinterpret_cast<Pair *>(entries + At(Quad(), 2 * QuadSlot())) = {part[0], part[1]}; }

  __device__ SalvoScalar &Transposed(int e) { return entries[At(2 * QuadSlot() + e, Quad())]; }
};

template <int Size>
struct InOrderShared {
  static constexpr int Across = Size / 8, Zeros = Across * (Across + 1) / 2;

  Block       blocks[2][Zeros + 1];            // each side's lower triangle, by rows, and a block of zeros that spares the readers a branch
  SalvoScalar pivots[Size], reciprocals[Size]; // of the negated tile
};

// Works on the negated tile, which has the same triangles and whose updates add. Of a symmetric one it reads the lower triangle only.
template <int Size, bool Symmetric>
struct InOrder {
  using Shared = InOrderShared<Size>;
  using Part = Block::Part;
  static constexpr int  Sides = Symmetric ? 1 : 2, Warps = Tile<Size>::Threads / 32, Rows = Shared::Across / Warps;
  static constexpr bool Lone = Warps == 1; // then the loops are unrolled, and all indices are constants

  // A warp's blocks of the column that a step finishes. Where warps take turns, their rows count on from the diagonal, and around.
  struct Column {
    int  rows[Rows];
    Part sums[Sides][Rows];
  };

  Shared &shared;
  SalvoScalar *const (&sides)[2];
  const int  stride, n;
  const bool hermitian;
  const int  steps = (n + 7) / 8;
  const bool small = Lone && steps <= 2; // only two rows of blocks are worked on
  Magnitude  inverses = {}, multipliers = {};

  static __device__ int Other(int side) { return Sides - 1 - side; }
  static __device__ int Index(unsigned later, int earlier) { return later * (later + 1) / 2 + earlier; }

  __device__ void Fetch(Part &part, int side, int index) const
  {
    if (Lone && index == Shared::Zeros) part[0] = part[1] = 0;
    else shared.blocks[side][index].Load(part);
  }

  __device__ void Spread(const Tile<Size> &tile) const
  {
    for (int side = 0; side < Sides && !Lone && tile.warp == 0; side++) shared.blocks[side][Shared::Zeros].Store({});
#pragma unroll
    for (int corner = 0; corner < Warps; corner++) {
      if (tile.warp != corner) continue;
#pragma unroll
      for (int b = 0; b < 16; b++) {
        const int   r = corner % 2 * 4 + b % 4, k = corner / 2 * 4 + b / 4;
        const Part &part = tile.v[b % 4][b / 4];

        if (b == 8 && small) break;
        if (r >= k) shared.blocks[0][Index(r, k)].Store(part);
        for (int e = 0; e < 2 && !Symmetric && r <= k; e++) shared.blocks[1][Index(k, r)].Transposed(e) = part[e];
      }
    }
  }

  __device__ void Begin(Column &c, int step, int turn) const
  {
#pragma unroll
    for (int t = 0; t < Rows; t++) {
      const int r = c.rows[t] = Lone ? t : (step + turn + t * Warps) & (Shared::Across - 1),
                index = r >= step ? Index(r, step) : Shared::Zeros;

      for (int side = 0; side < Sides; side++) Fetch(c.sums[side][t], side, index);
    }
  }

  // Takes the finished columns of blocks from begin to end.
  __device__ void Update(Column &c, int step, int begin, int end)
  {
#pragma unroll(Lone ? Rows : 1)
    for (int k = begin; k < end; k++) {
      Part reciprocal, left[Sides][Rows], right[Sides];

      Block::Read(reciprocal, shared.reciprocals + 8 * k + 2 * QuadSlot());
      for (int side = 0; side < Sides; side++) Fetch(right[side], Other(side), Index(step, k));
#pragma unroll
      for (int t = 0; t < Rows; t++) {
        const int r = c.rows[t], panel = Index(r, k), inverse = r <= k ? Index(k, r) : Shared::Zeros, index = r >= step ? panel : inverse;

        for (int side = 0; side < Sides; side++) Fetch(left[side][t], side, index);
      }
      for (int m = 0; m < 2 * Sides; m++)
        multipliers.Include(right[m / 2][m % 2] = SalvoConjIf(hermitian, right[m / 2][m % 2]) * -reciprocal[m % 2]);
#pragma unroll
      for (int t = 0; t < Rows; t += 2) {
        if (t && small) break;
        for (int side = 0; side < Sides; side++) Mma(c.sums[side][t], c.sums[side][t + 1], left[side][t], left[side][t + 1], right[side]);
      }
    }
  }

  // The diagonal block, two pivots at a time: the second comes from their determinant, so that its reciprocal need not wait for the first's.
  // The multiply also carries their columns to the lanes that need them.
  __device__ void Invert(const Column &c, int step)
  {
    const int count = n - 8 * step;
    Part      block[Sides], inverse[Sides];

    for (int m = 0; m < 2 * Sides; m++) {
      block[m / 2][m % 2] = c.sums[m / 2][Lone ? step : 0][m % 2];
      inverse[m / 2][m % 2] = Quad() == 2 * QuadSlot() + m % 2;
    }
#pragma unroll
    for (int k = 0; k < 8; k += 2) {
      if (k && k >= count) break;

      const int         lane = 4 * k + k / 2;
      const bool        own = QuadSlot() == k / 2;
      const SalvoScalar first = SalvoRealIf(hermitian, __shfl_sync(~0u, block[0][0], lane));
      const SalvoScalar last = __shfl_sync(~0u, k + 1 < count ? block[0][1] : 1, lane + 4);
      SalvoScalar       joint[Sides];
      Part              right[Sides];

      for (int side = 0; side < Sides; side++) joint[side] = __shfl_sync(~0u, block[side][0], lane + 4);

      const SalvoScalar determinant = SalvoRealIf(hermitian, last * first - joint[0] * SalvoConjIf(hermitian, joint[Sides - 1]));
      const Part        reciprocal = {Reciprocal(first), first * Reciprocal(determinant)};

      for (int side = 0; side < Sides; side++) {
        const SalvoScalar multiplier = (own ? SalvoConjIf(hermitian, joint[Other(side)]) : 0) * reciprocal[0];

        multipliers.Include(multiplier);
        block[side][1] -= block[side][0] * multiplier;
        inverse[side][1] -= inverse[side][0] * multiplier;
      }
      if (threadIdx.x % 32 == 0) {
        *reinterpret_cast<Pair *>(shared.pivots + 8 * step + k) = {first, determinant * reciprocal[0]};
        *reinterpret_cast<Pair *>(shared.reciprocals + 8 * step + k) = {reciprocal[0], reciprocal[1]};
      }
      if (k == 6) break;
      for (int m = 0; m < 2 * Sides; m++)
        multipliers.Include(right[m / 2][m % 2] =
                                (own && Quad() > k + 1 ? SalvoConjIf(hermitian, block[Other(m / 2)][m % 2]) : 0) * -reciprocal[m % 2]);
      for (int side = 0; side < Sides; side++) {
        const Part left[2] = {{block[side][0], block[side][1]}, {inverse[side][0], inverse[side][1]}};

        Mma(block[side], inverse[side], left[0], left[1], right[side]);
      }
    }
    for (int side = 0; side < Sides; side++) shared.blocks[side][Index(step, step)].Store(inverse[side]);
  }

  __device__ void Finish(const Column &c, int step) const
  {
    Part right[Sides];

    for (int m = 0; m < 2 * Sides; m++) right[m / 2][m % 2] = shared.blocks[m / 2][Index(step, step)].Transposed(m % 2);
#pragma unroll
    for (int t = 0; t < Rows; t += 2) {
      Part finished[Sides][2] = {};

      if (t && small) break;
      for (int side = 0; side < Sides; side++) Mma(finished[side][0], finished[side][1], c.sums[side][t], c.sums[side][t + 1], right[side]);
      for (int m = 0; m < 2 * Sides; m++) {
        const int r = c.rows[t + m / Sides];

        if (r != step) shared.blocks[m % Sides][Index(max(r, step), min(r, step))].Store(finished[m % Sides][m / Sides]);
      }
    }
  }

  // A finished column of one side's inverse is eight rows of the other side's M, but for their weights. This writes four of its blocks.
  __device__ void Write(int step, int first)
  {
    const int k = 8 * step + 2 * QuadSlot(), j = 8 * first + Quad(), columns = k < n ? n - j : 0;
    Part      pivot, parts[4][Sides], weights[Sides];

    Block::Read(pivot, shared.pivots + k);
#pragma unroll
    for (int t = 0; t < 4; t++) {
      const int index = first + t <= step ? Index(step, first + t) : Shared::Zeros;

      for (int side = 0; side < Sides; side++) Fetch(parts[t][side], Other(side), index);
    }
    for (int e = 0; e < 2; e++) {
      const SalvoReal root = ReciprocalRoot(SalvoAbs(pivot[e]));

      for (int side = 0; side < Sides; side++) weights[side][e] = SalvoPivotWeight(root, -pivot[e], side, Symmetric, hermitian);
    }
#pragma unroll
    for (int m = 0; m < 4 * Sides; m++) {
      const int    t = m / Sides, side = m % Sides;
      SalvoScalar *to = Indexed(sides[side] + k, (j + 8 * t) * stride);
      Part        &part = parts[t][side];

      if (t == 2 && small) break;
      for (int e = 0; e < 2 && !(Lone && t > step); e++) {
        inverses.Include(part[e]);
        part[e] = SalvoConjIf(hermitian, part[e]) * weights[side][e];
      }
      __builtin_assume(__isGlobal(to));
      if (8 * t < columns) *reinterpret_cast<Pair *>(to) = {part[0], part[1]};
    }
  }

  // Four warps take turns. While one inverts the diagonal block, the next gets ahead on its own, and the others write the last step's result.
  __device__ void Run(const Tile<Size> &tile)
  {
    Column now, ahead;

    Spread(tile);
    __syncthreads();
#pragma unroll(Lone ? Rows + 1 : 1)
    for (int step = 0; step <= Shared::Across; step++) {
      const int  turn = (tile.warp - step) % Warps;
      const bool begun = !Lone && step && turn == 0, over = step == steps || (Lone && step == Rows);

      if (!over) {
        if (begun) now = ahead;
        else Begin(now, step, turn);
        Update(now, step, begun ? step - 1 : 0, step);
        if (turn == 0) Invert(now, step);
      }
      if (turn == 1 && step + 1 < steps) {
        Begin(ahead, step + 1, 0);
        Update(ahead, step + 1, 0, step);
      }
      if (step && turn >= Warps / 2) Write(step - 1, 4 * (turn - Warps / 2));
      if (over) return;
      __syncthreads();
      if (steps == 1) continue;
      Finish(now, step);
      __syncthreads();
    }
  }
};

} // namespace salvo
