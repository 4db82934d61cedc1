// One strip in one sweep of a solve. A narrow strip takes one warp. A wide one takes four, which share out its columns and add up their
// sums.
#pragma once

#include "slice.cuh"

namespace salvo
{

constexpr int BlockWarps = 4;

// Nanoseconds of sleep between polls, for each tile that follows. A warp that falls behind catches up at about twice the chain's pace.
constexpr int PatiencePerTile = 60, MostPatience = 2000;

// An Eager step holds its diagonal tile from the start, and takes a whole tile at a time. That shortens the chain of dependent steps,
// but leaves room for fewer of them, which is the wrong trade in a crowded level.
template <int Size, bool Many, bool Eager, bool Forward>
struct Step {
  static constexpr int Warps = Size == SALVO_WIDE_TILE ? BlockWarps : 1, Slices = Size / SliceRows;
  static constexpr int Own = Slices / Warps;    // slices of the result in each warp
  static constexpr int Batch = Eager ? Own : 1; // slices that a warp multiplies at a time
  static constexpr int Advance = Warps * Batch * SliceRows;
  using Rows = Slice<Many, Forward>;
  using Exchange = Cell<Many>[Warps][Slices][Rows::Cells][32];

  const SalvoSweeps       &s;
  const SalvoFactors      &f;
  const SalvoStep          step;
  Cell<Many> *const        work; // this lane's part of the group's first slot
  const int                mine; // the warp's first row of the result, and first column of a tile
  void *const              shared;
  const SalvoFront        &front = *Indexed(f.fronts, step.front);
  const SalvoStrip         strip = LoadStrip(step.strip);
  const int                first = __ldg(&front.first), pivots = __ldg(&front.pivots), rows = strip.rows, stride = SalvoStripStride(strip);
  const int                lane = threadIdx.x % 32;
  Rows                     value[Own] = {};
  Sum<Size, Many, Forward> sum = {};

  __device__ SalvoStrip LoadStrip(int index) const
  {
    const int4 raw = __ldg(reinterpret_cast<const int4 *>(Indexed(f.strips, index)));

    return {(SalvoOffset)raw.y << 32 | (unsigned)raw.x, raw.z, raw.w};
  }

  // This sweep's side of a strip, from a column on.
  __device__ const SalvoScalar *Data(SalvoStrip of, int column) const
  {
    const bool second = !f.symmetric && Forward == s.transpose;

    return Indexed(f.arena + of.offset, (column + (second ? SalvoStripColumns(of, pivots) : 0)) * SalvoStripStride(of));
  }

  __device__ SalvoScalar *At(int slot) const
  {
    return (*Indexed(reinterpret_cast<Cell<Many>(*)[Many ? Interlace / 2 : 1]>(work), slot))->v;
  }
  __device__ int Row(int own, int n) const { return mine + own * SliceRows + Rows::Row(n); }

  // Fills x from slot(k, n), which is negative for a zero. Hundreds of warps may be waiting for the same rows, and would hold up the few
  // that all depend on. So one with more tiles following sleeps for longer, and polls a single entry.
  template <int N, typename Slot>
  __device__ void Await(Rows (&x)[N], int following, Slot slot) const
  {
    int slots[N][Rows::Cells];

#pragma unroll
    for (int k = 0; k < N * Rows::Cells; k++) {
      slots[k / Rows::Cells][k % Rows::Cells] = slot(k / Rows::Cells, k % Rows::Cells);
      x[k / Rows::Cells].cell[k % Rows::Cells] = {};
    }
    for (;;) {
      int missing = -1;

#pragma unroll
      for (int k = 0; k < N * Rows::Cells; k++) {
        if (slots[k / Rows::Cells][k % Rows::Cells] >= 0)
          x[k / Rows::Cells].cell[k % Rows::Cells].Load(At(slots[k / Rows::Cells][k % Rows::Cells]));
      }
#pragma unroll
      for (int k = 0; k < N * Rows::Cells; k++)
        missing = x[k / Rows::Cells].cell[k % Rows::Cells].IsEmpty() ? slots[k / Rows::Cells][k % Rows::Cells] : missing;
      if (!__any_sync(~0u, missing >= 0)) return;
      if (!following) continue;
      missing = __reduce_max_sync(~0u, missing);
      do __nanosleep(min(following * PatiencePerTile, MostPatience));
      while (__any_sync(~0u, Cell<Many>::IsEmpty(LoadRelaxed(At(missing)))));
    }
  }

  // sum += the next Batch slices of a tile, of which depth columns are left, times the rows at slot(column).
  template <typename Slot>
  __device__ void Accumulate(const SalvoScalar *data, int dataStride, int depth, int following, Slot slot)
  {
    Panel<Size, Forward> panels[Batch];
    Rows                 x[Batch];

#pragma unroll
    for (int k = 0; k < Batch; k++) {
      if (!k || k * SliceRows < depth)
        panels[k].Load(k ? Indexed(data, k * SliceRows * (Forward ? dataStride : 1)) : data, dataStride, rows, depth - k * SliceRows);
    }
    Await(x, following, [&](int k, int n) {
      const int column = k * SliceRows + Rows::Row(n), found = slot(column);

      return column < depth ? found : -1;
    });
#pragma unroll
    for (int k = 0; k < Batch; k++) {
      if (!k || k * SliceRows < depth) sum.AddProduct(panels[k], x[k], rows);
    }
  }

  __device__ void AwaitOwn(int slot)
  {
    Await(value, 0, [&](int own, int n) { return Row(own, n) < rows ? slot + first + strip.first + Row(own, n) : -1; });
  }

  // A line of the cache is fetched in halves.
  __device__ void PrefetchRow(int slot) const
  {
    for (int half = 0; half < 2; half++) PrefetchToL2(At(slot) - 2 * Quad() + half * Interlace / 2);
  }

  // The two lanes that share a row of a single right-hand side take different children.
  __device__ void AddChildren()
  {
    constexpr int     batch = Many ? 1 : 2, sharing = Many ? 1 : 2; // children whose loads a lane has in flight together
    const int         children = __ldg(&front.children), height = pivots + __ldg(&front.borderRows);
    const SalvoIndex *map = f.maps + __ldg(&front.map) + strip.first;

    if (!children) return;
    if (Many && lane < Own * SliceRows && mine + lane < rows) {
      int slots[4];

#pragma unroll
      for (int c = 0; c < 4; c++) slots[c] = c < children ? __ldg(Indexed(map, c * height + mine + lane)) : -1;
#pragma unroll
      for (int c = 1; c < 4; c++) {
        if (slots[c] >= 0) PrefetchRow(slots[c]);
      }
    }
#pragma unroll 1
    for (int c = 0; c < children; c += batch * sharing, map = Indexed(map, batch * sharing * height)) {
      Rows parts[batch * Own];

      Await(parts, 0, [&](int k, int n) {
        const int         child = k / Own * sharing + (Many ? 0 : QuadSlot() / 2);
        const SalvoIndex *slots = Indexed(map, child * height + Row(0, 0));

        return c + child < children && Row(k % Own, n) < rows ? __ldg(slots + (Row(k % Own, n) - Row(0, 0))) : -1;
      });
#pragma unroll
      for (int own = 0; own < Own; own++) {
        if constexpr (!Many) {
          SalvoScalar &part = parts[own].cell[0].v[0];

          part += parts[Own + own].cell[0].v[0];
          part += __shfl_xor_sync(~0u, part, 2);
        }
        value[own].Add(parts[own], 1);
      }
    }
  }

  __device__ void StartSum()
  {
    if constexpr (Many && Warps == 1) {
      for (int own = 0; own < Own; own++) sum.Absorb(own, value[own], -1);
    }
  }

  __device__ void SumForward()
  {
    const SalvoScalar *data = Data(strip, 0);
    const int          depth = min(strip.first, pivots), columns = strip.first < pivots && !Eager ? depth + rows : depth;
    constexpr int      ahead = Warps == 1 ? 256 : 2 * Size; // columns

    if (mine == 0 && columns) PrefetchRange(data, stride * min(columns, ahead));
#pragma unroll
    for (int k = 0; k < Own * Rows::Cells; k++) {
      const int row = Row(k / Rows::Cells, k % Rows::Cells);

      if (strip.first < pivots && row < rows) value[k / Rows::Cells].cell[k % Rows::Cells].Load(At(s.slots + first + strip.first + row));
    }
    AddChildren();
    StartSum();
#pragma unroll 1
    for (int k = mine; k < depth; k += Advance) {
      if (Warps > 1 && k + ahead < columns)
        PrefetchRange(Indexed(data, (k + ahead) * stride), stride * min(SliceRows, columns - k - ahead));
      Accumulate(Indexed(data, k * stride), stride, depth - k, (unsigned)(depth - 1 - k) / Size,
                 [&](int column) { return first + k + column; });
    }
  }

  // A strip below this one in its front.
  struct Below {
    const SalvoScalar *data; // its tile in this strip's columns
    int                rows;
    int                slot; // that holds x for its row mine + lane, less n
  };

  __device__ Below Approach(SalvoStrip of, int border, bool prefetch) const
  {
    const int row = of.first + mine + lane;
    Below     below = {Data(of, strip.first), of.rows, first + row};

    if (row >= pivots && mine + lane < of.rows) below.slot = __ldg(Indexed(f.borders, border + row));
    if (mine == 0 && prefetch) PrefetchRange(below.data, rows * SalvoStripStride(of));
    return below;
  }

  // The oldest results are those of the last strips. Each strip is described two turns ahead, and its loads are started one ahead.
  __device__ void SumBackward()
  {
    SalvoStrip later = LoadStrip(max(step.last - 1, step.strip));
    const int  border = __ldg(&front.border) - pivots;
    Below      next = Approach(LoadStrip(step.last), border, true);
    SalvoReal  signs[Own * Rows::Cells];

#pragma unroll
    for (int k = 0; k < Own * Rows::Cells; k++) {
      const int row = Row(k / Rows::Cells, k % Rows::Cells);

      signs[k] =
          f.symmetric && SalvoIsHermitian(&f) && s.forward && row < rows ? SalvoRe(__ldg(Indexed(f.pivots, first + strip.first + row))) : 1;
    }
    AwaitOwn(s.forward ? 0 : s.slots);
#pragma unroll
    for (int k = 0; k < Own * Rows::Cells; k++) {
      for (SalvoScalar &entry : value[k / Rows::Cells].cell[k % Rows::Cells].v)
        entry = SalvoConjIf(SalvoConjugatesBetween(&s), signs[k] < 0 ? -entry : entry);
    }
    StartSum();
#pragma unroll 1
    for (int index = step.last; index > step.strip; index--) {
      const Below below = next;
      const int   belowStride = (below.rows + 1) & ~1;

      next = Approach(later, border, !Eager || index - 1 > step.strip);
      later = LoadStrip(max(index - 2, step.strip));
#pragma unroll 1
      for (int k = mine; k < below.rows; k += Advance) {
        Accumulate(Indexed(below.data, k), belowStride, below.rows - k, index - 1 - step.strip,
                   [&](int row) { return f.n + __shfl_sync(~0u, below.slot, k - mine + row); });
        if (Advance == Size) break;
      }
    }
  }

  // value += factor sum, over all the warps of the strip.
  __device__ void Gather(SalvoReal factor)
  {
    if constexpr (Warps == 1) {
#pragma unroll
      for (int own = 0; own < Own; own++) {
        if (!own || own * SliceRows < rows) value[own].Add(sum.Get(own), factor);
      }
    } else {
      Exchange &exchange = *static_cast<Exchange *>(shared);

#pragma unroll
      for (int g = 0; g < Slices; g++) {
        if (Many && g && g * SliceRows >= rows) break;
        const Rows part = sum.Get(g);

        for (int n = 0; n < Rows::Cells; n++) exchange[mine / SliceRows][g][n][lane] = part.cell[n];
      }
      __syncthreads();
#pragma unroll
      for (int k = 0; k < Warps * Rows::Cells && mine < rows; k++)
        value[0].cell[k % Rows::Cells].Add(exchange[k / Rows::Cells][mine / SliceRows][k % Rows::Cells][lane], factor);
    }
  }

  __device__ void LoadDiagonal(Panel<Size, Forward> &panel, int own) const
  {
    const int k = mine + own * SliceRows;

    if (k < rows) panel.Load(Indexed(Data(strip, strip.first), k * (Forward ? stride : 1)), stride, rows, rows - k);
  }

  __device__ void Run()
  {
    const bool           isPivot = !Forward || strip.first < pivots;
    const int            slot = strip.first + (isPivot ? first + (Forward ? 0 : f.n) : __ldg(&front.slot) - pivots);
    Panel<Size, Forward> diagonal[Batch];

    for (int own = 0; own < Own && Eager && isPivot; own++) LoadDiagonal(diagonal[own], own);
    if constexpr (Forward) SumForward();
    else SumBackward();
    if (!Eager && isPivot) LoadDiagonal(diagonal[0], 0);
    Gather(-1);
    if (isPivot) {
      sum = {};
#pragma unroll
      for (int own = 0; own < Own; own++) {
        if (!Eager && own) LoadDiagonal(diagonal[0], own);
        if (mine + own * SliceRows < rows) sum.AddProduct(diagonal[own % Batch], value[own], rows);
        value[own] = {};
      }
      if (Warps > 1) __syncthreads();
      Gather(1);
    }
#pragma unroll
    for (int k = 0; k < Own * Rows::Cells; k++) {
      const int row = Row(k / Rows::Cells, k % Rows::Cells);

      if (row < rows && (Many || QuadSlot() < 2)) value[k / Rows::Cells].cell[k % Rows::Cells].Publish(At(slot + row));
    }
  }
};

} // namespace salvo
