// The sweeps of a solve: one block to a strip, streaming its tiles through the tensor cores.
//
// The workspace starts out empty, every entry of it is written once, and a thread waits for an operand by reading until it is there. So
// a dependency costs one trip to the L2 cache and no fence, and the factors are loaded while it is awaited. Blocks draw steps in the
// plan's order, and a launch starts only once all of the one before has, so a wait is always for a block that has started.
#include "clocks.cuh"
#include "kernels.h"
#include "sys/cuda/launch.cuh"
#include "sys/cuda/tile.cuh"

namespace salvo
{
namespace
{

constexpr int Group = 8; // right-hand sides in one multiply; a row of the workspace interlaces whole groups

// With more runs than this, many resident blocks hide latency better than a second buffer in each does.
constexpr int CrowdedStage = 8000;

// One right-hand side, or two neighbours among many.
template <bool Many>
struct Cell {
  static constexpr int Width = Many ? 2 : 1;

  SalvoScalar v[Width] = {};

  // Empty is a NaN of all ones.
  static __device__ bool IsEmpty(SalvoScalar value) { return __double2hiint(value) == -1; }
  __device__ bool        IsEmpty() const { return IsEmpty(v[0]) || IsEmpty(v[Width - 1]); }

  __device__ void Load(const SalvoScalar *address)
  {
    if constexpr (Many) {
      const double2 pair = LoadRelaxed(reinterpret_cast<const double2 *>(address));

      *this = {{pair.x, pair.y}};
    } else v[0] = LoadRelaxed(address);
  }

  __device__ void Publish(SalvoScalar *address) const
  {
    const auto full = [](SalvoScalar value) { return IsEmpty(value) ? (SalvoScalar)NAN : value; };

    if constexpr (Many) StoreRelaxed(reinterpret_cast<double2 *>(address), double2{full(v[0]), full(v[1])});
    else StoreRelaxed(address, full(v[0]));
  }
};

// address(n) is where cell n will appear, or null for a zero. Many blocks may be waiting for the same cells, and would hold up the few
// that all depend on. So a thread polls one cell, and sleeps for patience ns in between.
template <bool Many, int N, typename Address>
__device__ inline void Await(Cell<Many> (&cells)[N], int patience, Address address)
{
  for (;;) {
    const SalvoScalar *missing = nullptr;

#pragma unroll
    for (int n = 0; n < N; n++) {
      if (address(n)) cells[n].Load(address(n));
    }
#pragma unroll
    for (int n = 0; n < N; n++) missing = cells[n].IsEmpty() ? address(n) : missing;
    if (!missing) return;
    do __nanosleep(patience);
    while (Many && Cell<Many>::IsEmpty(LoadRelaxed(missing)));
  }
}

// A step with its descriptions, which are fetched for a whole run at once.
struct Job {
  SalvoFront front;
  SalvoStrip strip;
  int        stripIndex;
  int        tiles; // to subtract
};

// Some columns of a strip, as one multiply takes them.
struct Piece {
  Operand data;
  int     columns;
  int     first, depth; // the rows of the front that it multiplies
};

template <int Size, bool Many>
struct Shared {
  static constexpr int Stride = Many ? SALVO_SOLVE_COLUMNS + 4 : 1;

  SalvoScalar x[Size][Stride];
  SalvoScalar tiles[2][Size][Pitch<Size>]; // the second may be left out
};

// A warp has 16 rows. With a single right-hand side, all eight columns of the multiply compute the same.
template <int Size, bool Many, bool Forward>
struct Step {
  static constexpr int Threads = 2 * Size, Groups = SALVO_SOLVE_COLUMNS / Group;
  static constexpr int Cells = Many ? 2 * Groups : 1; // of the result, in each thread
  using C = Cell<Many>;

  const SalvoSweeps  &s;
  const SalvoFactors &f;
  Shared<Size, Many> &shared;
  const Job          &job;
  const int           warpRow, width; // width is that of the workspace
  const SalvoFront   &front = job.front;
  const int           rows = job.strip.rows, first = job.strip.first, pivots = front.pivots;
  C                   value[Cells] = {};
  SalvoScalar         sum[Many ? Groups : 2][2][2] = {}; // a single right-hand side alternates, to halve the chain of dependent multiplies

  __device__ int  Row(int n) const { return warpRow + Quad() + 8 * (Many ? n % 2 : QuadSlot()); }
  __device__ int  Column(int n) const { return Many ? n / 2 * Group + 2 * QuadSlot() : 0; }
  __device__ bool Has(int n) const { return Row(n) < rows && (Many ? n / 2 * Group < width : QuadSlot() < 2); }

  __device__ SalvoScalar *At(int slot, int column) const { return s.work + (Many ? (SalvoOffset)slot * width + column : slot); }
  __device__ int          Side(bool forward) const { return forward == s.transpose; } // of the order and the scaling

  // Piece k of a step: the tiles to subtract, whose operands appear in this order, and then the diagonal tile.
  __device__ Piece PieceOf(const Job &of, int k) const
  {
    const SalvoStrip strip = Forward || k == of.tiles ? of.strip : f.strips[of.stripIndex + of.tiles - k];
    const int        column = Forward && k < of.tiles ? k * Size : of.strip.first, stride = SalvoStripStride(strip);
    const int        columns = Forward && k < of.tiles ? min(Size, min(strip.first, of.front.pivots) - column) : of.strip.rows;
    SalvoScalar     *data = f.arena + SalvoStripOffset(strip, of.front.pivots, !f.symmetric && Side(Forward)) + (SalvoOffset)column * stride;

    return {{data, stride}, columns, Forward ? column : strip.first, Forward ? columns : strip.rows};
  }

  static __device__ int Pieces(const Job &of) { return of.tiles + (of.strip.first < of.front.pivots); }

  __device__ void Prefetch(const Job &of, int k) const
  {
    if (k >= Pieces(of)) return;
    const Piece piece = PieceOf(of, k);

    for (int n = 16 * threadIdx.x; n < piece.columns * piece.data.stride; n += 16 * Threads) PrefetchToL2(piece.data.data + n);
  }

  __device__ Piece StartLoading(int k, int buffer)
  {
    const Piece piece = PieceOf(job, k);

#pragma unroll 1
    for (int j = 0; j < piece.columns; j += 16) LoadColumns<Size, Threads, 16>(shared.tiles[buffer] + j, piece.data, j, piece.columns);
    return piece;
  }

  // Brings the results that a piece multiplies to shared memory, with zeros after them.
  __device__ void Fetch(const Piece &piece, int following)
  {
    constexpr int across = Many ? SALVO_SOLVE_COLUMNS / 2 : 1, count = Many ? Size * across / Threads : 1;
    const int     column = threadIdx.x % across * 2, row = threadIdx.x / across;
    C             cells[count];
    int           slots[count];

    if (row >= Size || column >= width) return;
#pragma unroll
    for (int n = 0; n < count; n++) {
      const int i = row + n * (Threads / across);

      slots[n] = i >= piece.depth ? -1 : (Forward ? 0 : f.n) + (Forward || piece.first < pivots ? front.first + piece.first + i : __ldg(f.borders + front.border + piece.first - pivots + i));
    }
    Await(cells, min(following, 4) * 100, [&](int n) { return slots[n] < 0 ? nullptr : At(slots[n], column); });
#pragma unroll
    for (int n = 0; n < count * C::Width; n++) shared.x[row + n / C::Width * (Threads / across)][column + n % C::Width] = cells[n / C::Width].v[n % C::Width];
  }

  // Sixteen columns of sum += tile x.
  __device__ void MultiplyStep(const SalvoScalar (*tile)[Pitch<Size>], int begin)
  {
#pragma unroll
    for (int half = 0; half < 2; half++) {
      const int   k = begin + 8 * half + QuadSlot(), i = warpRow + Quad();
      SalvoScalar a[2][2];

#pragma unroll
      for (int n = 0; n < 4; n++) a[n / 2][n % 2] = Forward ? tile[k + n % 2 * 4][i + n / 2 * 8] : tile[i + n / 2 * 8][k + n % 2 * 4];
#pragma unroll
      for (int g = 0; g < (Many ? Groups : 1); g++) {
        if (g && g * Group >= width) break;
        const int         j = Many ? g * Group + Quad() : 0;
        const SalvoScalar b[2] = {shared.x[k][j], shared.x[k + 4][j]};

        Mma(sum[Many ? g : half][0], sum[Many ? g : half][1], a[0], a[1], b);
      }
    }
  }

  __device__ void Multiply(int buffer, int depth)
  {
    if (warpRow >= rows) return;
    if (!Many && depth > Size - 16) {
#pragma unroll
      for (int k = 0; k < Size; k += 16) MultiplyStep(shared.tiles[buffer], k);
    } else {
#pragma unroll 1
      for (int k = 0; k < depth; k += 16) MultiplyStep(shared.tiles[buffer], k);
    }
  }

  // value += factor sum
  __device__ void Collect(SalvoScalar factor)
  {
    if constexpr (!Many) value[0].v[0] += factor * (QuadSlot() ? sum[0][1][0] + sum[1][1][0] : sum[0][0][0] + sum[1][0][0]);
#pragma unroll
    for (int n = 0; n < (Many ? 4 * Groups : 8); n++) {
      if constexpr (Many) value[n / 2].v[n % 2] += factor * sum[n / 4][n / 2 % 2][n % 2];
      sum[n / 4][n / 2 % 2][n % 2] = 0;
    }
  }

  // Calls visit(entry of value, row of A, right-hand side) for each that the caller has.
  template <typename Visit>
  __device__ void ForCallersEntries(int side, Visit visit)
  {
    int index[2];

#pragma unroll
    for (int n = 0; n < min(Cells, 2); n++) index[n] = Has(n) ? __ldg(f.order[side] + front.first + first + Row(n)) : -1;
#pragma unroll
    for (int n = 0; n < Cells * C::Width; n++) {
      const int cell = n / C::Width, column = Column(cell) + n % C::Width;

      if (index[cell % 2] >= 0 && column < s.columns) visit(value[cell].v[n % C::Width], index[cell % 2], column);
    }
  }

  __device__ void ReadRightHandSide()
  {
    const int side = Side(true);

    ForCallersEntries(side, [&](SalvoScalar &entry, int i, int c) { entry = s.b[i + c * s.ldb] * (Forward ? __ldg(f.scale[side] + i) : 1); });
  }

  __device__ void WriteSolution()
  {
    const int side = Side(false);

    ForCallersEntries(side, [&](SalvoScalar &entry, int i, int c) { entry = entry * (Forward ? 1 : __ldg(f.scale[side] + i)) + (s.accumulate ? s.x[i + c * s.ldx] : 0); });
    ForCallersEntries(side, [&](SalvoScalar &entry, int i, int c) { s.x[i + c * s.ldx] = entry; });
  }

  __device__ void ApplySigns()
  {
#pragma unroll
    for (int n = 0; n < Cells * C::Width; n++) {
      SalvoScalar &entry = value[n / C::Width].v[n % C::Width];

      if (f.symmetric && Has(n / C::Width % 2) && __ldg(f.pivots + front.first + first + Row(n / C::Width)) < 0) entry = -entry;
    }
  }

  __device__ void AddChildren()
  {
    constexpr int batch = Many ? 1 : 4, rowsHere = Many ? 2 : 1;
    const int     children = front.children, height = pivots + front.borderRows;

#pragma unroll 1
    for (int c = 0; c < children; c += batch) {
      const SalvoIndex *map = f.maps + front.map + (SalvoOffset)c * height + first;
      C                 parts[batch * Cells];
      int               slots[batch * rowsHere];

#pragma unroll
      for (int n = 0; n < batch * rowsHere; n++) slots[n] = c + n / rowsHere < children && Has(n % rowsHere) ? __ldg(map + n / rowsHere * height + Row(n)) : -1;
      Await(parts, 0, [&](int n) { return slots[Many ? n % 2 : n] < 0 || Column(n) >= width ? nullptr : At(slots[Many ? n % 2 : n], Column(n)); });
#pragma unroll
      for (int n = 0; n < batch * Cells * C::Width; n++) value[n / C::Width % Cells].v[n % C::Width] += parts[n / C::Width].v[n % C::Width];
    }
  }

  __device__ void Initialize()
  {
    if (Forward ? first < pivots : !s.forward) ReadRightHandSide();
    if (Forward) AddChildren();
    else if (s.forward) {
      Await(value, 0, [&](int n) { return Has(n) ? At(front.first + first + Row(n), Column(n)) : nullptr; });
      ApplySigns();
    }
  }

  // What is left after the subtractions is the diagonal tile's operand.
  __device__ void BecomeOperand()
  {
    Collect(-1);
#pragma unroll
    for (int n = 0; n < Cells * C::Width; n++) {
      const int    cell = n / C::Width;
      SalvoScalar &entry = value[cell].v[n % C::Width];

      if (Many || QuadSlot() < 2) shared.x[Row(cell)][Column(cell) + n % C::Width] = Has(cell) ? entry : 0;
      entry = 0;
    }
  }

  __device__ void Finish()
  {
    const bool isPivot = first < pivots;
    const int  slot = first + (isPivot ? front.first + (Forward ? 0 : f.n) : front.slot - pivots);

    Collect(isPivot ? 1 : -1);
#pragma unroll
    for (int n = 0; n < Cells; n++) {
      if (Has(n)) value[n].Publish(At(slot + Row(n), Column(n)));
    }
    if (!isPivot || (Forward && s.backward)) return;
    if (Forward) ApplySigns();
    WriteSolution();
  }

  __device__ void Run(const Job *next, int buffers)
  {
    const int pieces = Pieces(job);
    Piece     piece = pieces ? StartLoading(0, 0) : Piece{};

    CommitCopies();
    if (buffers == 1) Prefetch(job, 1);
    if (next) Prefetch(*next, 0);
    Initialize();
#pragma unroll 1
    for (int k = 0; k < pieces; k++) {
      const Piece current = piece;

      if (buffers == 2 && k + 1 < pieces) piece = StartLoading(k + 1, (k + 1) % 2);
      CommitCopies();
      Prefetch(job, k + 2);
      if (k < job.tiles) Fetch(current, job.tiles - 1 - k);
      else BecomeOperand();
      AwaitCopies<1>();
      __syncthreads();
      Multiply(k % buffers, current.depth);
      if (k + 1 == pieces) break;
      __syncthreads();
      if (buffers == 1) piece = StartLoading(k + 1, 0);
      if (buffers == 1) CommitCopies();
    }
    Finish();
  }
};

template <int Size, bool Many>
constexpr int BlocksPerSM = Size == SALVO_WIDE_TILE ? 4 : Many ? 8 : 16;

template <int Size, bool Many>
__global__ void __launch_bounds__(2 * Size, BlocksPerSM<Size, Many>) SolveKernel(const __grid_constant__ SalvoSweeps s, SalvoStage stage, int width, int buffers, int *lastTicket)
{
  __shared__ Job jobs[SALVO_LONGEST_RUN];
  __shared__ int ticket, count;
  __shared__ bool forward;

  AdmitSuccessor();
  ClockBegin(s.clocks);
  if (threadIdx.x < 32) {
    const int drawn = __shfl_sync(~0u, threadIdx.x ? 0 : atomicAdd(lastTicket, 1) + 1, 0);
    const int begin = s.runs[stage.first + drawn], end = s.runs[stage.first + drawn + 1];

    if (begin + (int)threadIdx.x < end) {
      const SalvoStep  step = s.steps[begin + threadIdx.x];
      const SalvoFront front = s.factors.fronts[step.front];
      const SalvoStrip strip = s.factors.strips[step.strip];

      jobs[threadIdx.x] = {front, strip, step.strip, begin < s.forwardSteps ? CeilDiv(min(strip.first, front.pivots), Size) : front.strip + front.strips - 1 - step.strip};
      if (strip.first < front.pivots) PrefetchToL2(s.factors.order[(begin < s.forwardSteps) == s.transpose] + front.first + strip.first);
      if (begin >= s.forwardSteps) PrefetchToL2(s.factors.borders + front.border);
      else {
        for (int c = 0; c < min(front.children, 4); c++) PrefetchToL2(s.factors.maps + front.map + c * (front.pivots + front.borderRows) + strip.first);
      }
    }
    if (threadIdx.x == 0) {
      ticket = drawn;
      count = end - begin;
      forward = begin < s.forwardSteps;
    }
  }

  auto     &shared = DynamicShared<Shared<Size, Many>>();
  const int warpRow = 16 * WarpIndex();

#pragma unroll 1
  for (int k = 0; __syncthreads(), k < count; k++) {
    const Job *next = k + 1 < count ? &jobs[k + 1] : nullptr;

    if (forward) Step<Size, Many, true>{s, s.factors, shared, jobs[k], warpRow, width}.Run(next, buffers);
    else Step<Size, Many, false>{s, s.factors, shared, jobs[k], warpRow, width}.Run(next, buffers);
    ClockEnd(s.clocks, 2 * jobs[k].front.level + !forward);
  }
  // So that the end of the last launch is the end of them all.
  if (ticket == stage.count - 1) AwaitPredecessor();
}

int Width(const SalvoSweeps &s)
{
  return s.columns == 1 ? 1 : CeilDiv(s.columns, Group) * Group;
}

template <int Size, bool Many>
cudaError_t LaunchStage(const SalvoSweeps &s, SalvoStage stage, bool early, int *lastTicket, cudaStream_t stream)
{
  constexpr auto    kernel = SolveKernel<Size, Many>;
  const int         buffers = stage.count > CrowdedStage && (Many || Size == SALVO_NARROW_TILE) ? 1 : 2;
  const size_t      bytes = sizeof(Shared<Size, Many>) - (2 - buffers) * sizeof(Shared<Size, Many>::tiles[0]);
  const cudaError_t error = AllowShared<kernel>(bytes);

  return error ? error : LaunchEarlyIf<kernel>(early, stage.count, 2 * Size, bytes, stream, s, stage, Width(s), buffers, lastTicket);
}

} // namespace
} // namespace salvo

using namespace salvo;

// The last two entries hold each stage's ticket counter, which starts at -1 with the rest.
SalvoOffset SalvoCudaSolveWorkspace(const SalvoSweeps *s)
{
  return (SalvoOffset)s->slots * Width(*s) + 2;
}

int SalvoCudaSolve(const SalvoSweeps *s, SalvoStream stream)
{
  const SalvoOffset entries = SalvoCudaSolveWorkspace(s);
  int *const        tickets = reinterpret_cast<int *>(s->work + entries - 2);
  const int         end = s->backward ? 4 : 2;
  cudaError_t       error = cudaMemsetAsync(s->work, 0xff, entries * sizeof(SalvoScalar), stream);
  bool              early = false;

  for (int k = s->forward ? 0 : 2; k < end && !error; k++) {
    SalvoStage stage = s->stages[k];

    if (!stage.count) continue;
    // Stages of one size that follow each other are one launch.
    while (k + 1 < end && (!s->stages[k + 1].count || s->stages[k + 1].tile == stage.tile)) stage.count += s->stages[++k].count;

    const auto launch = stage.tile == SALVO_WIDE_TILE ? (s->columns > 1 ? LaunchStage<SALVO_WIDE_TILE, true> : LaunchStage<SALVO_WIDE_TILE, false>)
                                                      : (s->columns > 1 ? LaunchStage<SALVO_NARROW_TILE, true> : LaunchStage<SALVO_NARROW_TILE, false>);

    error = launch(*s, stage, early, tickets + k, stream);
    early = true;
  }
  return error;
}
