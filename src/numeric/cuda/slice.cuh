// The solve's arithmetic: a warp multiplies 16 columns of a tile by 16 rows of the right-hand sides, all in registers.
//
// The product is taken transposed, as x^T A^T. A tensor core's result then has the layout of its left operand, so one product feeds the
// next as it is. Rows are dealt to the lanes so that the factors are read in pairs in either sweep.
#pragma once

#include "sys/cuda/access.cuh"
#include "sys/cuda/mma.cuh"
#include "workspace.cuh"

namespace salvo
{

constexpr int SliceRows = 16;

// A slice has two halves of eight rows. This is row k of one.
template <bool Forward>
__device__ inline int RowOfHalf(int half, int k)
{
  return Forward ? 2 * k + half : 8 * half + k;
}

// The four rows that a lane multiplies by.
template <bool Forward>
__device__ inline int InnerRow(int n)
{
  return RowOfHalf<Forward>(n / 2, 2 * QuadSlot() + n % 2);
}

// Sixteen rows of a group of right-hand sides. Of many, a lane has its inner rows. Of one, it has one row, as has a second lane.
template <bool Many, bool Forward>
struct Slice {
  static constexpr int Cells = Many ? 4 : 1;

  Cell<Many> cell[Cells];

  static __device__ int Row(int n) { return Many ? InnerRow<Forward>(n) : RowOfHalf<Forward>(QuadSlot() % 2, Quad()); }

  __device__ void Add(const Slice &other, SalvoReal factor)
  {
#pragma unroll
    for (int n = 0; n < Cells; n++) cell[n].Add(other.cell[n], factor);
  }
};

// Size x 16 entries of a factor, or in the backward sweep of its transpose.
template <int Size, bool Forward>
struct Panel {
  SalvoScalar a[Size / SliceRows][2][4]; // by slice of rows, its half, and InnerRow()

  // Entries outside rows x depth are zeros.
  __device__ void Load(const SalvoScalar *data, int stride, int rows, int depth)
  {
    const int down = Forward ? 2 * Quad() : InnerRow<Forward>(0), across = Forward ? InnerRow<Forward>(0) : Quad();
    const int height = (Forward ? rows : depth) - down, width = (Forward ? depth : rows) - across;

    data = Indexed(data, across * stride + down);
#pragma unroll
    for (int g = 0; g < Size / SliceRows; g++) {
      if (g && g * SliceRows >= rows) break;
#pragma unroll
      for (int n = 0; n < 4; n++) {
        const int   i = Forward ? g * SliceRows : n % 2 * 8, j = Forward ? n % 2 * 2 + n / 2 : g * SliceRows + n / 2 * 8;
        const auto *column = reinterpret_cast<const Pair *>(j ? Indexed(data, j * stride) : data);
        const Pair  pair = i < height && j < width ? __ldg(column + i / 2) : Pair{0, 0};

        (Forward ? a[g][0][n] : a[g][n / 2][n % 2 * 2]) = pair.x;
        (Forward ? a[g][1][n] : a[g][n / 2][n % 2 * 2 + 1]) = pair.y;
      }
    }
  }
};

// Size rows of a sum of products. A single right-hand side needs no tensor core: the lanes of a quad each keep a part of its sums.
template <int Size, bool Many, bool Forward>
struct Sum {
  using Rows = Slice<Many, Forward>;

  SalvoScalar v[Size / SliceRows][2][Cell<Many>::Width][Many ? 2 : 1] = {}; // by slice, half, right-hand side and row

  __device__ void AddProduct(const Panel<Size, Forward> &panel, const Rows &x, int rows)
  {
    SalvoScalar inner[4];

#pragma unroll
    for (int n = 0; n < 4 && !Many; n++) inner[n] = __shfl_sync(~0u, x.cell[0].v[0], 4 * (2 * QuadSlot() + n % 2) + n / 2);
#pragma unroll
    for (int g = 0; g < Size / SliceRows; g++) {
      if (g && g * SliceRows >= rows) break;
#pragma unroll
      for (int k = 0; k < 8; k++) {
        const int half = k % 2, n = k / 2;

        if constexpr (Many) Mma(v[g][half][0], v[g][half][1], x.cell[n].v[0], x.cell[n].v[1], panel.a[g][half][n]);
        else v[g][half][0][0] += panel.a[g][half][n] * inner[n];
      }
    }
  }

  __device__ Rows Get(int g) const
  {
    Rows slice;

    if constexpr (Many) {
#pragma unroll
      for (int n = 0; n < 4; n++) slice.cell[n] = {{v[g][n / 2][0][n % 2], v[g][n / 2][1][n % 2]}};
    } else {
      const bool        odd = QuadSlot() % 2;
      const SalvoScalar halves[2] = {v[g][0][0][0], v[g][1][0][0]};
      const SalvoScalar two = (odd ? halves[1] : halves[0]) + __shfl_xor_sync(~0u, odd ? halves[0] : halves[1], 1);

      slice.cell[0].v[0] = two + __shfl_xor_sync(~0u, two, 2);
    }
    return slice;
  }

  // Moves a slice of many into the sum, which frees its registers.
  __device__ void Absorb(int g, Rows &slice, SalvoReal factor)
  {
#pragma unroll
    for (int n = 0; n < 8; n++) v[g][n / 4][n % 2][n / 2 % 2] = factor * slice.cell[n / 2].v[n % 2];
    slice = {};
  }
};

} // namespace salvo
