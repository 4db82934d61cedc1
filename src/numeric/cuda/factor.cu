// The factorization: one block to a tile, which it assembles, updates at full rank, finishes and writes once.
//
// A stage is one launch over fronts of any size and of several levels. Blocks draw tasks in the plan's order and wait on counters for
// earlier ones, so a wait is always for a block that has started. Work on the next columns overlaps a slow diagonal tile by itself.
#include "diagonal.cuh"
#include "kernels.h"
#include "sys/cuda/launch.cuh"

namespace salvo
{
namespace
{

constexpr int ChildBatch = 4; // children whose maps are staged together

// 168 registers a thread, which a tile and a child's share of it in flight need.
template <int Size>
constexpr int BlocksPerSM = 384 / Tile<Size>::Threads;

template <int Size>
union Shared {
  struct {
    SalvoScalar entries[Size][Size + 4];
    SalvoOffset offsets[ChildBatch][2][Size]; // in the arena, of the tile's rows and columns in a child's block; they add up
  } assembly;
  typename Tile<Size>::Staging staging;
  DiagonalShared<Size>         diagonal;
};

template <int Size, bool Symmetric>
struct TileTask {
  const SalvoFactorStage &stage;
  const SalvoFactors     &f;
  Shared<Size>           &shared;
  int                    &broadcast;
  const SalvoTask         task;
  const SalvoFront       &front = f.fronts[task.front];
  const SalvoStrip        rows = f.strips[task.rowStrip], columns = f.strips[task.columnStrip];
  const int               pivots = front.pivots, side = Symmetric ? 0 : task.side, otherSide = !Symmetric && !side;
  const bool              diagonal = task.rowStrip == task.columnStrip;
  Tile<Size>              tile; // negated until it is finished, so that the update adds

  __device__ Operand RowStrip() const { return {f.arena + SalvoStripOffset(rows, pivots, side), SalvoStripStride(rows)}; }
  __device__ Operand ColumnStrip() const { return {f.arena + SalvoStripOffset(columns, pivots, otherSide), SalvoStripStride(columns)}; }
  __device__ int    *RowProgress() const { return stage.progress + 2 * task.rowStrip + side; }
  __device__ int    *ColumnProgress() const { return stage.progress + 2 * task.columnStrip + otherSide; }

  static __device__ void Await(const int *counter, int target)
  {
    while (threadIdx.x == 0 && LoadAcquire(counter) < target) {}
    __syncthreads();
  }

  __device__ void StageOffsets(int firstChild)
  {
    const int count = min(ChildBatch, front.children - firstChild);

#pragma unroll 4
    for (int n = threadIdx.x; n < count * 2 * Size; n += tile.Threads) {
      const int        c = n / (2 * Size), ofColumns = n / Size % 2, i = n % Size;
      const SalvoChild child = f.children[front.child + firstChild + c];
      const SalvoStrip strip = ofColumns ? columns : rows;
      const int slot = i < strip.rows ? f.maps[front.map + (SalvoOffset)(firstChild + c) * (pivots + front.borderRows) + strip.first + i] : -1;

      shared.assembly.offsets[c][ofColumns][i] =
          slot < 0 ? -1 : ofColumns != side ? child.block + SalvoBlockColumn(child.borderRows, slot - child.slot, Symmetric) : slot - child.slot;
    }
  }

  __device__ void AddEntries()
  {
    auto &entries = shared.assembly.entries;

    tile.Stream([&](int j) { return [column = entries[j]](SalvoScalar &, int i) { column[i] = 0; }; });
    __syncthreads();
    for (int e = task.entry + threadIdx.x; e < task.entry + task.entries; e += tile.Threads) {
      const SalvoEntry entry = f.entries[e];

      entries[(side ? entry.row : entry.column) - columns.first][(side ? entry.column : entry.row) - rows.first] = -f.scaled[entry.source];
    }
    __syncthreads();
    tile.Stream([&](int j) { return [column = entries[j]](SalvoScalar &entry, int i) { entry = column[i]; }; });
  }

  // The extend-add, as a gather: no atomics, and the same order of summation each time.
  __device__ void AddChild(const SalvoOffset (&offsets)[2][Size])
  {
    SalvoOffset down[4], any = -1;
    SalvoScalar part[4][8];

#pragma unroll
    for (int i = 0; i < 4; i++) any &= down[i] = offsets[0][tile.Row(i)];
    if (!__any_sync(~0u, any >= 0)) return;
#pragma unroll
    for (int n = 0; n < 8; n++) {
      const int         j = tile.Column(n / 2, n % 2);
      const SalvoOffset across = offsets[1][j];
#pragma unroll
      for (int i = 0; i < 4; i++) {
        const bool present = (down[i] | across) >= 0 && !(Symmetric && diagonal && tile.Row(i) < j);

        part[i][n] = present ? __ldcg(f.arena + across + down[i]) : 0;
      }
    }
#pragma unroll
    for (int n = 0; n < 32; n++) tile.v[n % 4][n / 8][n / 4 % 2] -= part[n % 4][n / 4];
  }

  __device__ void Assemble()
  {
    tile.rows = rows.rows;
    tile.columns = columns.rows;
    tile.Clear();
    StageOffsets(0);
    if (task.entries) AddEntries();
    for (int first = 0; first < front.children; first += ChildBatch) {
      if (first) StageOffsets(first);
      Await(stage.assembled + task.front, front.childTiles);
      for (int c = 0; c < min(ChildBatch, front.children - first); c++) AddChild(shared.assembly.offsets[c]);
      __syncthreads();
    }
  }

  // Takes the earlier columns as they become ready, but in whole chunks, so that the timing cannot change the rounding.
  __device__ void Update()
  {
    const int depth = min(columns.first, pivots);

    for (int done = 0, ready; done < depth; done = ready) {
      if (threadIdx.x == 0) {
        do {
          ready = min(LoadAcquire(RowProgress()), LoadAcquire(ColumnProgress()));
          ready = ready >= depth ? depth : ready / tile.Chunk * tile.Chunk;
        } while (ready <= done);
        broadcast = ready;
      }
      __syncthreads();
      ready = broadcast;
      tile.template Multiply<Symmetric>(shared.staging, RowStrip(), ColumnStrip(), f.pivots + front.first, done, ready);
    }
    __syncthreads();
  }

  static __device__ Operand From(Operand strip, int column) { return {strip.data + (SalvoOffset)column * strip.stride, strip.stride}; }

  __device__ void FinishDiagonal()
  {
    const Operand      lower = From(RowStrip(), rows.first);
    SalvoScalar *const sides[2] = {lower.data, From(ColumnStrip(), rows.first).data};

    FactorDiagonal(tile, shared.diagonal, Symmetric, stage, sides, lower.stride, f.pivots + front.first + rows.first);
    __syncthreads();
    if (threadIdx.x < (Symmetric ? 1 : 2)) AddRelease(RowProgress() + threadIdx.x, rows.rows);
  }

  __device__ void FinishPanel()
  {
    const Operand out = From(RowStrip(), columns.first);
    SalvoReal     largest = 0;

    tile.BecomeOperand(shared.staging, -1);
    Await(ColumnProgress(), columns.first + columns.rows);
    if ((int)threadIdx.x < columns.rows) {
      CopyAsync<8>(&shared.staging.b[threadIdx.x][Size], f.pivots + front.first + columns.first + threadIdx.x, true);
    }
    tile.MultiplyByTransposed(shared.staging, From(ColumnStrip(), columns.first));
    tile.Stream([&](int j) {
      return [&, column = out.data + j * out.stride, pivot = shared.staging.b[j][Size]](SalvoScalar &entry, int i) {
        column[i] = SalvoFinishEntry(&stage, entry, pivot, &largest);
      };
    });
    __syncthreads();
    if (threadIdx.x == 0) AddRelease(RowProgress(), columns.rows);
    SalvoRecordMagnitude(stage.status, largest);
  }

  __device__ void FinishBlock()
  {
    SalvoScalar *const block = f.arena + front.block + rows.first - pivots;
    const int          borderRows = front.borderRows;
    const bool         lowerOnly = Symmetric && diagonal;

    tile.Stream([&](int j) {
      return [column = block + SalvoBlockColumn(borderRows, columns.first - pivots + j, Symmetric), skip = lowerOnly ? j : 0](SalvoScalar &entry, int i) {
        if (i >= skip) column[i] = -entry;
      };
    });
    __syncthreads();
    if (threadIdx.x == 0) AddRelease(stage.assembled + front.parent, 1);
  }
};

template <int Size, bool Symmetric>
__global__ void __launch_bounds__(Tile<Size>::Threads, BlocksPerSM<Size>) FactorKernel(const __grid_constant__ SalvoFactorStage stage)
{
  __shared__ int ticket, broadcast;

  if (threadIdx.x == 0) ticket = atomicAdd(stage.ticket, 1);
  __syncthreads();

  TileTask<Size, Symmetric> t = {stage, stage.factors, DynamicShared<Shared<Size>>(), broadcast, stage.tasks[ticket]};

  t.Assemble();
  t.Update();
  if (t.columns.first >= t.pivots) t.FinishBlock();
  else if (t.diagonal) t.FinishDiagonal();
  else t.FinishPanel();
}

template <int Size>
cudaError_t LaunchStage(const SalvoFactorStage &stage, cudaStream_t stream)
{
  const auto        kernel = stage.factors.symmetric ? FactorKernel<Size, true> : FactorKernel<Size, false>;
  const cudaError_t error = cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, sizeof(Shared<Size>));

  return error ? error : Launch(kernel, stage.count, Tile<Size>::Threads, sizeof(Shared<Size>), stream, stage);
}

} // namespace
} // namespace salvo

int SalvoCudaFactor(const SalvoFactorStage *stage, SalvoStream stream)
{
  return stage->tile == SALVO_WIDE_TILE ? salvo::LaunchStage<SALVO_WIDE_TILE>(*stage, stream) : salvo::LaunchStage<SALVO_NARROW_TILE>(*stage, stream);
}
