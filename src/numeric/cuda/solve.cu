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

namespace salvo
{
namespace
{

constexpr int Warps = 4;
constexpr int Interlace = 8; // right-hand sides that a warp takes when there are several: the width of one tensor-core multiply

// A NaN of all ones.
__device__ inline bool IsEmpty(SalvoScalar value)
{
  return __double2hiint(value) == -1;
}

// address(n) is where value n will appear, or null for a zero.
template <int N, typename Address>
__device__ inline void Await(SalvoScalar (&values)[N], Address address)
{
  for (;;) {
    const SalvoScalar *missing = nullptr;

#pragma unroll
    for (int n = 0; n < N; n++) values[n] = address(n) ? LoadRelaxed(address(n)) : 0;
#pragma unroll
    for (int n = 0; n < N; n++) missing = IsEmpty(values[n]) ? address(n) : missing;
    if (!__any_sync(~0u, missing != nullptr)) return;
    // Polling for one of many keeps waiting warps from flooding the cache.
    while (N > 4 && __any_sync(~0u, missing && IsEmpty(LoadRelaxed(missing)))) {}
  }
}

__device__ inline void Prefetch(const SalvoScalar *data, int count)
{
  for (int k = threadIdx.x % 32 * 16; k < count; k += 32 * 16) PrefetchToL2(data + k);
}

// A step on Rows rows for Width right-hand sides. With a single one, all eight columns of the multiply compute the same.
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

  static __device__ int Row(int n) { return 8 * (Width == 1 ? QuadSlot() : n / 2) + Quad(); }
  static __device__ int Column(int n) { return Width == 1 ? 0 : 2 * QuadSlot() + n % 2; }

  // Slots of the workspace: the two sweeps' results by position, and a wide front's rows on their way to its diagonal tiles.
  __device__ int ResultSlot(bool forward) const { return front.first + (forward ? 0 : f.n); }
  __device__ int PendingSlot(bool forward) const { return front.slot + front.borderRows + (forward ? 0 : pivots); }

  __device__ SalvoScalar *At(int slot, int column) const { return slot < 0 ? nullptr : work + (SalvoOffset)slot * Width + column; }
  __device__ int          Side(bool forward) const { return forward == s.transpose; } // of the order and the scaling
  __device__ const SalvoScalar *Data(SalvoStrip of, bool forward) const { return f.arena + SalvoStripOffset(of, pivots, !f.symmetric && Side(forward)); }

  // sum += A x, where fetch gives a lane its part of x.
  template <typename Fetch>
  __device__ void MultiplyBy(const SalvoScalar *a, int rowStride, int columnStride, int depth, Fetch fetch)
  {
    SalvoScalar left[Depth / 4][Rows / 8], right[Depth / 4];

    a += Quad() * rowStride + QuadSlot() * columnStride;
#pragma unroll
    for (int k = 0; k < Depth / 4; k++) {
      if (4 * (k & ~1) >= depth) break;
#pragma unroll
      for (int i = 0; i < Rows / 8; i++) {
        left[k][i] = 8 * i + Quad() < rows && 4 * k + QuadSlot() < depth ? __ldg(a + 8 * i * rowStride + 4 * k * columnStride) : 0;
      }
    }
    fetch(right);
#pragma unroll
    for (int k = 0; k < Depth / 4; k++) {
      if (4 * (k & ~1) >= depth) break;
      if constexpr (Wide) Mma(sum[k % 2 * 2], sum[k % 2 * 2 + 1], left[k][0], left[k][1], right[k]);
      else {
        Mma(sum[0], sum[1], left[k][0], left[k][1], right[k]);
        if (rows > 16) Mma(sum[2], sum[3], left[k][2], left[k][3], right[k]);
      }
    }
  }

  // The same, for an x whose row k will appear in slot(k).
  template <typename Slot>
  __device__ void Multiply(const SalvoScalar *a, int rowStride, int columnStride, int depth, Slot slot)
  {
    MultiplyBy(a, rowStride, columnStride, depth, [&](SalvoScalar(&right)[Depth / 4]) {
      constexpr int count = Width == 1 ? Depth / 32 : Depth / 4;
      SalvoScalar   fetched[count];
      int           slots[count];

#pragma unroll
      for (int n = 0; n < count; n++) {
        const int k = Width == 1 ? 32 * n + threadIdx.x % 32 : 4 * n + QuadSlot();

        slots[n] = k < depth ? slot(k) : -1;
      }
      Await(fetched, [&](int n) { return At(slots[n], Quad() % Width); });
#pragma unroll
      for (int k = 0; k < Depth / 4; k++) right[k] = Width == 1 ? __shfl_sync(~0u, fetched[k / 8 % count], 4 * k % 32 + QuadSlot()) : fetched[k % count];
    });
  }

  // value += factor sum
  __device__ void Collect(SalvoScalar factor)
  {
    SalvoScalar total[4][2];

#pragma unroll
    for (int n = 0; n < 8; n++) total[n / 2][n % 2] = sum[n / 2][n % 2] + (Wide && n < 4 ? sum[n / 2 % 2 + 2][n % 2] : 0);
#pragma unroll
    for (int n = 0; n < 8; n++) {
      if (Width == 1 ? n == 2 * QuadSlot() : n < Outputs) value[n % Outputs] += factor * total[n / 2][n % 2];
      sum[n / 2][n % 2] = 0;
    }
  }

  // slot is that of the front's first row.
  __device__ void Publish(int slot)
  {
#pragma unroll
    for (int n = 0; n < Outputs; n++) {
      if (Row(n) < rows) StoreRelaxed(At(slot + first + Row(n), Column(n)), IsEmpty(value[n]) ? (SalvoScalar)NAN : value[n]);
    }
  }

  // Calls visit(n, row of A, right-hand side) for each output that the caller has.
  template <typename Visit>
  __device__ void ForCallersEntries(int side, Visit visit)
  {
#pragma unroll
    for (int n = 0; n < Outputs; n++) {
      if (Row(n) < rows && firstColumn + Column(n) < s.columns) visit(n, __ldg(f.order[side] + front.first + first + Row(n)), firstColumn + Column(n));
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

    for (int c = 0; c < children; c += batch) {
      const SalvoIndex *map = f.maps + front.map + (SalvoOffset)c * height + first;
      SalvoScalar       parts[batch * Outputs];
      int               slots[batch * Outputs];

#pragma unroll
      for (int n = 0; n < batch * Outputs; n++) {
        slots[n] = c + n / Outputs < children && Row(n % Outputs) < rows ? __ldg(map + n / Outputs * height + Row(n % Outputs)) : -1;
      }
      Await(parts, [&](int n) { return At(slots[n], Column(n)); });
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
    for (int k = 0; k < depth; k += Depth) {
      if (Wide && !(tune & 2)) Prefetch(a + (SalvoOffset)(k + Depth + step.row) * stride, stride * min(Rows, depth - (k + Depth + step.row)));
      Multiply(a + (SalvoOffset)k * stride + step.row, 1, stride, min(Depth, depth - k), [&](int j) { return slot + k + j; });
    }
    Collect(-1);
  }

  // The oldest results are those of the last strips.
  __device__ void EliminateBackward()
  {
    const SalvoIndex *border = f.borders + front.border - pivots;
    const int         slot = ResultSlot(false), last = front.strip + front.strips - 1;
    const auto        prefetch = [&](SalvoStrip of) { Prefetch(Data(of, false) + (SalvoOffset)first * SalvoStripStride(of), rows * SalvoStripStride(of)); };

    if (!Wide && !(tune & 1)) {
      for (int k = last; k >= step.strip; k--) prefetch(f.strips[k]);
    }
    if (s.forward) {
      Await(value, [&](int n) { return At(Row(n) < rows ? ResultSlot(true) + first + Row(n) : -1, Column(n)); });
      ApplySigns();
    } else ReadRightHandSide();
    for (int k = last; k > step.strip; k--) {
      const SalvoStrip below = f.strips[k];
      const int        stride = SalvoStripStride(below);

      if (Wide && !(tune & 2) && k - 1 > step.strip) prefetch(f.strips[k - 1]);
      Multiply(Data(below, false) + (SalvoOffset)first * stride, stride, 1, below.rows,
               [&](int i) { return below.first < pivots ? slot + below.first + i : f.n + __ldg(border + below.first + i); });
    }
    Collect(-1);
  }

  // A narrow strip is all in this warp. A wide one's rows come from the steps before.
  __device__ void ApplyDiagonal(bool forward)
  {
    const int          stride = SalvoStripStride(strip), rowStride = forward ? 1 : stride, columnStride = forward ? stride : 1;
    const SalvoScalar *m = Data(strip, forward) + (SalvoOffset)strip.first * stride + step.row * rowStride;

    if constexpr (Wide) Multiply(m, rowStride, columnStride, strip.rows, [slot = PendingSlot(forward) + strip.first](int k) { return slot + k; });
    else {
#pragma unroll
      for (int n = 0; n < Outputs; n++) {
        scratch[Row(n) * Width + Column(n)] = value[n];
        value[n] = 0;
      }
      __syncwarp();
      MultiplyBy(m, rowStride, columnStride, rows, [&](SalvoScalar(&right)[Depth / 4]) {
#pragma unroll
        for (int k = 0; k < Depth / 4; k++) right[k] = scratch[(4 * k + QuadSlot()) * Width + Quad() % Width];
      });
    }
    Collect(1);
    Publish(ResultSlot(forward));
    if (forward && !s.backward) ApplySigns();
    if (!forward || !s.backward) WriteSolution();
  }

  __device__ void Run()
  {
    const bool forward = step.kind <= SALVO_STEP_FORWARD_DIAGONAL, eliminates = step.kind == SALVO_STEP_FORWARD || step.kind == SALVO_STEP_BACKWARD;

    if (step.kind == SALVO_STEP_FORWARD) EliminateForward();
    else if (step.kind == SALVO_STEP_BACKWARD) EliminateBackward();
    if (first >= pivots) Publish(front.slot - pivots);
    else if (Wide && eliminates) Publish(PendingSlot(forward));
    else ApplyDiagonal(forward);
  }
};

template <int Width>
__global__ void __launch_bounds__(32 * Warps, Width == 1 ? 4 : 3) SolveKernel(const __grid_constant__ SalvoSweeps s, int groups, int *lastTicket, int tune)
{
  __shared__ SalvoScalar scratch[Warps][SALVO_NARROW_TILE * Width];
  __shared__ int         ticket;

  if (threadIdx.x == 0) ticket = tune & 4 ? blockIdx.x : atomicAdd(lastTicket, 1) + 1;
  __syncthreads();

  // Warps that read the same factors for different right-hand sides sit side by side.
  const int warp = threadIdx.x / 32, number = ticket * Warps + warp, index = Width == 1 ? number : number / groups, group = Width == 1 ? 0 : number % groups;

  if (index >= s.stepCount) return;
  const SalvoStep   step = s.steps[index];
  const SalvoFront &front = s.factors.fronts[step.front];
  SalvoScalar      *work = s.work + (SalvoOffset)group * s.slots * Width;

  if (front.tile == SALVO_WIDE_TILE) Step<SALVO_STEP_ROWS, Width>{s, s.factors, step, front, work, scratch[warp], group * Width, tune}.Run();
  else Step<SALVO_NARROW_TILE, Width>{s, s.factors, step, front, work, scratch[warp], group * Width, tune}.Run();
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
                        reinterpret_cast<int *>(s->work + entries - 1), tune);
}
