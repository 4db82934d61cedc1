// Both sweeps of a solve in one launch, one warp to a step.
//
// The workspace starts out empty, every entry of it is written once, and a warp waits for an operand by reading until it is there. So
// a dependency costs one trip to the L2 cache and no fence, and the factors are loaded while it is awaited. Warps draw steps in the
// plan's order, so a wait is always for a warp that has started.
#include <cstdlib> // TUNE
#include "kernels.h"
#include "sys/cuda/access.cuh"
#include "sys/cuda/launch.cuh"
#include "sys/cuda/mma.cuh"

#include "/tmp/drv/trace.h" // TUNE
namespace salvo
{
namespace
{

constexpr int Warps = 4;
constexpr int Interlace = 8; // right-hand sides that a warp takes when there are several: the width of one tensor-core multiply

// Empty is a NaN of all ones.
__device__ inline unsigned HighBits(SalvoScalar value)
{
  return __double2hiint(value);
}

// Loads value n by load(n), and returns whether all the warp's values are there.
template <int N, typename Load>
__device__ inline bool TryLoad(SalvoScalar (&values)[N], Load load)
{
  unsigned highest = 0;

#pragma unroll
  for (int n = 0; n < N; n++) values[n] = load(n);
#pragma unroll
  for (int n = 0; n < N; n++) highest = max(highest, HighBits(values[n]));
  return __all_sync(~0u, highest != ~0u);
}

// At most 1024 entries.
__device__ inline void Prefetch(const SalvoScalar *data, int count)
{
#pragma unroll
  for (int k = threadIdx.x % 32 * 16, n = 0; n < 2; n++, k += 512) {
    if (k < count) PrefetchToL2(data + k);
  }
}

// A step on Rows rows for Width right-hand sides. With a single one, all eight columns of the multiply compute the same.
//
// Rows and columns are dealt to the lanes in pairs, so that a lane's share of 16 x 8 entries is a 2 x 2 block: two 16-byte loads, whether
// or not the matrix is transposed.
template <int Rows, int Width>
struct Step {
  static constexpr int  Depth = 1024 / Rows; // columns loaded at a time: 32 entries a lane
  static constexpr bool Wide = Rows == SALVO_STEP_ROWS;
  static constexpr int  Outputs = Width == 1 ? 1 : Rows / 4; // of each lane

  const SalvoSweeps  &s;
  const SalvoFactors &f;
  const SalvoStep     step;
  const SalvoFront   &front;
  SalvoScalar *const  work;
  SalvoScalar *const  scratch; // the warp's own, in shared memory
  const int           firstColumn;
  const int           tune; // TUNE
  const SalvoStrip    strip = f.strips[step.strip];
  const int           pivots = front.pivots, first = strip.first + step.row, rows = min(Rows, strip.rows - step.row);
  SalvoScalar         value[Outputs] = {};
  SalvoScalar         sum[4][2] = {}; // a wide step alternates between two pairs, to halve the chain of dependent multiplies

  static __device__ int RowOfSum(int i) { return i / 2 * 16 + 2 * Quad() + i % 2; }
  static __device__ int Row(int n) { return RowOfSum(Width == 1 ? QuadSlot() : n / 2); }
  static __device__ int Column(int n) { return Width == 1 ? 0 : 2 * QuadSlot() + n % 2; }

  // The column of A, and row of x, that a lane brings to multiply m.
  static __device__ int Inner(int m) { return m / 2 * 8 + 2 * QuadSlot() + m % 2; }

  // Slots of the workspace: the two sweeps' results by position, and a wide front's rows on their way to its diagonal tiles.
  __device__ int ResultSlot(bool forward) const { return front.first + (forward ? 0 : f.n); }
  __device__ int PendingSlot(bool forward) const { return front.slot + front.borderRows + (forward ? 0 : pivots); }

  __device__ SalvoScalar *At(int slot, int column) const { return work + (SalvoOffset)slot * Width + column; }
  __device__ int          Side(bool forward) const { return forward == s.transpose; } // of the order and the scaling
  __device__ const SalvoScalar *Data(SalvoStrip of, bool forward) const { return f.arena + SalvoStripOffset(of, pivots, !f.symmetric && Side(forward)); }

  // sum += A x, where fetch gives a lane its part of x, with zeros past depth. There, and past the last row, A's edge is read again.
  template <bool Transposed, typename Fetch>
  __device__ void MultiplyBy(const SalvoScalar *a, unsigned stride, int depth, Fetch fetch)
  {
    double2     left[Depth / 8][Rows / 16][2];
    SalvoScalar right[Depth / 4];

#pragma unroll
    for (int k = 0; k < Depth / 8; k++) {
      if (!Wide && 8 * k >= depth) break;
#pragma unroll
      for (int n = 0; n < Rows / 8; n++) {
        const unsigned row = min(RowOfSum(Transposed ? n : n & 2), Transposed ? rows - 1 : (rows - 1) & ~1);
        const unsigned column = min(Inner(2 * k + (Transposed ? 0 : n % 2)), Transposed ? (depth - 1) & ~1 : depth - 1);

        left[k][n / 2][n % 2] = __ldg(reinterpret_cast<const double2 *>(a + (Transposed ? row * stride + column : column * stride + row)));
      }
    }
    fetch(right);
#pragma unroll
    for (int m = 0; m < Depth / 4; m++) {
      if (!Wide && m / 2 * 8 >= depth) break;
#pragma unroll
      for (int n = 0; n < Rows / 16; n++) {
        const double2(&block)[2] = left[m / 2][n];
        const int i = Wide ? m % 2 * 2 : 2 * n;

        if (!Transposed) Mma(sum[i], sum[i + 1], block[m % 2].x, block[m % 2].y, right[m]);
        else Mma(sum[i], sum[i + 1], m % 2 ? block[0].y : block[0].x, m % 2 ? block[1].y : block[1].x, right[m]);
      }
    }
  }

  // The same, for an x whose row k will appear in slot(k). Thousands of warps may be waiting for one x, and would hold up the few that
  // all depend on. So one with more multiplies following polls a single entry, and sleeps in between.
  template <bool Transposed, typename Slot>
  __device__ void Multiply(const SalvoScalar *a, int stride, int depth, int following, Slot slot)
  {
    MultiplyBy<Transposed>(a, stride, depth, [&](SalvoScalar(&right)[Depth / 4]) {
      constexpr int count = Width == 1 ? Depth / 32 : Depth / 4;
      const auto    inner = [](int n) { return Width == 1 ? 32 * n + (int)threadIdx.x % 32 : Inner(n); };
      SalvoScalar   fetched[count];
      int           slots[count];

#pragma unroll
      for (int n = 0; n < count; n++) slots[n] = slot(min(inner(n), depth - 1));
      while (!TryLoad(fetched, [&](int n) { return inner(n) < depth ? LoadRelaxed(At(slots[n], Quad() % Width)) : 0; })) {
        if (Width == 1 && !following) continue;
        const SalvoScalar *one = At(slot(0), 0);

        do __nanosleep(min(following, 4) * (tune >> 4 ? (tune >> 4) - 1 : 200));
        while (__any_sync(~0u, HighBits(LoadRelaxed(one)) == ~0u));
      }
#pragma unroll
      for (int m = 0; m < Depth / 4; m++) right[m] = Width == 1 ? __shfl_sync(~0u, fetched[m / 8 % count], Inner(m % 8)) : fetched[m % count];
    });
  }

  // value += factor sum
  __device__ void Collect(SalvoScalar factor)
  {
    const auto total = [&](int i, int e) { return Wide ? sum[i % 2][e] + sum[i % 2 + 2][e] : sum[i][e]; };

    if constexpr (Width == 1) {
      const SalvoScalar even = QuadSlot() < 2 ? total(0, 0) : total(2, 0), odd = QuadSlot() < 2 ? total(1, 0) : total(3, 0);

      value[0] += factor * (QuadSlot() % 2 ? odd : even);
    } else {
#pragma unroll
      for (int n = 0; n < Outputs; n++) value[n] += factor * total(n / 2, n % 2);
    }
#pragma unroll
    for (int n = 0; n < 8; n++) sum[n / 2][n % 2] = 0;
  }

  // slot is that of the front's first row.
  __device__ void Publish(int slot)
  {
#pragma unroll
    for (int n = 0; n < Outputs; n++) {
      if (Row(n) < rows) StoreRelaxed(At(slot + first + Row(n), Column(n)), HighBits(value[n]) == ~0u ? (SalvoScalar)NAN : value[n]);
    }
  }

  // Calls visit(n, row of A, right-hand side) for each output that the caller has.
  template <typename Visit>
  __device__ void ForCallersEntries(int side, Visit visit)
  {
    const SalvoIndex *order = f.order[side] + front.first + first;

#pragma unroll
    for (int n = 0; n < Outputs; n++) {
      if (Row(n) < rows && firstColumn + Column(n) < s.columns) visit(n, __ldg(order + Row(n)), firstColumn + Column(n));
    }
  }

  __device__ void ReadRightHandSide()
  {
    const int side = Side(true);

    ForCallersEntries(side, [&](int n, int i, int c) { value[n] = s.b[i + c * s.ldb] * (s.forward ? __ldg(f.scale[side] + i) : 1); });
  }

  __device__ void WriteSolution()
  {
    const int side = Side(false);

    ForCallersEntries(side, [&](int n, int i, int c) { value[n] = value[n] * (s.backward ? __ldg(f.scale[side] + i) : 1) + (s.accumulate ? s.x[i + c * s.ldx] : 0); });
    ForCallersEntries(side, [&](int n, int i, int c) { s.x[i + c * s.ldx] = value[n]; });
  }

  __device__ void ApplySigns()
  {
#pragma unroll
    for (int n = 0; n < Outputs; n++) {
      if (f.symmetric && Row(n) < rows && __ldg(f.pivots + front.first + first + Row(n)) < 0) value[n] = -value[n];
    }
  }

  __device__ void AddChildren()
  {
    constexpr int batch = Width == 1 ? 4 : 2;
    const int     children = front.children, height = pivots + front.borderRows;

#pragma unroll 1
    for (int c = 0; c < children; c += batch) {
      const SalvoIndex *map = f.maps + front.map + (SalvoOffset)c * height + first;
      SalvoScalar       parts[batch * Outputs];
      int               slots[batch * Outputs];

#pragma unroll
      for (int n = 0; n < batch * Outputs; n++) {
        slots[n] = c + n / Outputs < children && Row(n % Outputs) < rows ? __ldg(map + n / Outputs * height + Row(n % Outputs)) : -1;
      }
      while (!TryLoad(parts, [&](int n) { return slots[n] < 0 ? 0 : LoadRelaxed(At(slots[n], Column(n))); })) __nanosleep(tune & 8 ? 100 : 0);
#pragma unroll
      for (int n = 0; n < batch * Outputs; n++) value[n % Outputs] += parts[n];
    }
  }

  __device__ void EliminateForward()
  {
    const SalvoScalar *a = Data(strip, true);
    const int          stride = SalvoStripStride(strip), depth = min(strip.first, pivots), slot = ResultSlot(true);

    if (!Wide && !(tune & 1)) Prefetch(a, stride * min(strip.first + rows, pivots));
    if (first < pivots) ReadRightHandSide();
    AddChildren();
#pragma unroll 1
    for (int k = 0; k < depth; k += Depth) {
      if (Wide && !(tune & 2)) Prefetch(a + (SalvoOffset)(k + Depth + step.row) * stride, stride * min(Rows, depth - (k + Depth + step.row)));
      Multiply<false>(a + (SalvoOffset)k * stride + step.row, stride, min(Depth, depth - k), (depth - k - 1) / Depth, [&](int j) { return slot + k + j; });
    }
    Collect(-1);
  }

  // The oldest results are those of the last strips.
  __device__ void EliminateBackward()
  {
    const SalvoIndex *border = f.borders + front.border - pivots;
    const int         slot = ResultSlot(false);
    const auto        share = [&](SalvoStrip of) { return Data(of, false) + (SalvoOffset)first * SalvoStripStride(of); };
    int               k = front.strip + front.strips - 1;
    SalvoStrip        below = f.strips[k];

    if (!(tune & 1)) Prefetch(share(below), rows * SalvoStripStride(below));
    if (s.forward) {
      while (!TryLoad(value, [&](int n) { return Row(n) < rows ? LoadRelaxed(At(ResultSlot(true) + first + Row(n), Column(n))) : 0; })) __nanosleep(tune & 8 ? 100 : 0);
      ApplySigns();
    } else ReadRightHandSide();
#pragma unroll 1
    for (; k > step.strip; k--) {
      const SalvoStrip next = f.strips[k - 1];

      if (!(tune & 2)) Prefetch(share(next), rows * SalvoStripStride(next));
      Multiply<true>(share(below), SalvoStripStride(below), below.rows, k - step.strip - 1,
                     [&](int i) { return below.first < pivots ? slot + below.first + i : f.n + __ldg(border + below.first + i); });
      below = next;
    }
    Collect(-1);
  }

  // A narrow strip is all in this warp. A wide one's rows come from the steps before.
  template <bool Forward>
  __device__ void ApplyDiagonal()
  {
    const int          stride = SalvoStripStride(strip);
    const SalvoScalar *m = Data(strip, Forward) + (SalvoOffset)strip.first * stride + step.row * (Forward ? 1 : stride);

    if constexpr (Wide) Multiply<!Forward>(m, stride, strip.rows, 0, [slot = PendingSlot(Forward) + strip.first](int k) { return slot + k; });
    else {
#pragma unroll
      for (int n = 0; n < Outputs; n++) {
        scratch[Row(n) * Width + Column(n)] = Row(n) < rows ? value[n] : 0;
        value[n] = 0;
      }
      __syncwarp();
      MultiplyBy<!Forward>(m, stride, rows, [&](SalvoScalar(&right)[Depth / 4]) {
#pragma unroll
        for (int k = 0; k < Depth / 4; k++) right[k] = scratch[Inner(k) * Width + Quad() % Width];
      });
    }
    Collect(1);
    Publish(ResultSlot(Forward));
  }

  __device__ void Run()
  {
    const bool forward = step.kind <= SALVO_STEP_FORWARD_DIAGONAL, eliminates = step.kind == SALVO_STEP_FORWARD || step.kind == SALVO_STEP_BACKWARD;

    if (step.kind == SALVO_STEP_FORWARD) EliminateForward();
    else if (step.kind == SALVO_STEP_BACKWARD) EliminateBackward();
    if (first >= pivots || (Wide && eliminates)) return Publish(first >= pivots ? front.slot - pivots : PendingSlot(forward));
    if (forward) ApplyDiagonal<true>();
    else ApplyDiagonal<false>();
    if (forward && !s.backward) ApplySigns();
    if (!forward || !s.backward) WriteSolution();
  }
};

template <int Width>
__global__ void __launch_bounds__(32 * Warps, Width == 1 ? 4 : 3) SolveKernel(const __grid_constant__ SalvoSweeps s, int groups, int *lastTicket, int tune, unsigned *trace)
{
  __shared__ SalvoScalar scratch[Warps][SALVO_NARROW_TILE * Width];
  __shared__ int         ticket;

  if (threadIdx.x == 0) ticket = atomicAdd(lastTicket, 1) + 1;
  __syncthreads();

  // Warps that read the same factors for different right-hand sides sit side by side.
  const int warp = WarpIndex(), number = ticket * Warps + warp, index = Width == 1 ? number : number / groups, group = Width == 1 ? 0 : number % groups;

  if (index >= s.stepCount) return;
  Stamp(trace, 2 * index, threadIdx.x % 32 == 0); // TUNE
  const SalvoStep   step = s.steps[index];
  const SalvoFront &front = s.factors.fronts[step.front];
  SalvoScalar      *work = s.work + (SalvoOffset)group * s.slots * Width;

  if (front.tile == SALVO_WIDE_TILE) Step<SALVO_STEP_ROWS, Width>{s, s.factors, step, front, work, scratch[warp], group * Width, tune}.Run();
  else Step<SALVO_NARROW_TILE, Width>{s, s.factors, step, front, work, scratch[warp], group * Width, tune}.Run();
  Stamp(trace, 2 * index + 1, threadIdx.x % 32 == 0); // TUNE
}

} // namespace
} // namespace salvo

using namespace salvo;

// The last entry is the ticket counter, which starts at -1 with the rest.
SalvoOffset SalvoCudaSolveWorkspace(const SalvoSweeps *s)
{
  return (SalvoOffset)s->slots * (s->columns == 1 ? 1 : CeilDiv(s->columns, Interlace) * Interlace) + 1;
}

int SalvoCudaSolve(const SalvoSweeps *s, SalvoStream stream)
{
  const SalvoOffset entries = SalvoCudaSolveWorkspace(s);
  const int         groups = CeilDiv(s->columns, Interlace), tune = getenv("ST") ? atoi(getenv("ST")) : 0;
  const cudaError_t error = cudaMemsetAsync(s->work, 0xff, entries * sizeof(SalvoScalar), stream);

  return error ? error
               : Launch(s->columns == 1 ? SolveKernel<1> : SolveKernel<Interlace>, CeilDiv(s->stepCount * groups, Warps), 32 * Warps, 0, stream, *s, groups,
                        reinterpret_cast<int *>(s->work + entries - 1), tune, SalvoTrace);
}
