// The factorization: one block to a tile, which it assembles, updates at full rank, finishes and writes once.
//
// A stage is one launch over fronts of any size and of several levels. Blocks wait on counters for earlier tasks. The GPU starts blocks
// in order, so a wait is always for one that has started. Work on the next columns overlaps a slow diagonal tile by itself.
#include "clocks.cuh"
#include "diagonal.cuh"
#include "kernels.h"
#include "sys/cuda/launch.cuh"

namespace salvo
{
namespace
{

constexpr int ChildBatch = 4;   // children whose maps are staged together
constexpr int LongUpdate = 256; // columns

// 168 registers a thread, which a tile and a child's share of it in flight need, or all 255.
template <int Size>
constexpr int BlocksPerSM = (SALVO_WORDS > 1 ? 256 : 384) / Tile<Size>::Threads;

// What a block knows of its task. In shared memory it costs no registers, and no trip to the L2 cache after each wait.
struct Job {
  SalvoTask  task;
  SalvoFront front;
  SalvoStrip strips[2];   // of the tile's rows and columns
  Operand    operands[2]; // the row strip on the task's side, and the column strip on the other
  int       *progress[2]; // of those
  int        depth;       // the columns to subtract
  int        ready;       // how many of them are known to be finished

  __device__ bool Diagonal() const { return task.rowStrip == task.columnStrip; }

  // From the column strip's own columns on.
  __device__ Operand AtTile(int which) const
  {
    return {operands[which].data + (SalvoOffset)strips[1].first * operands[which].stride, operands[which].stride};
  }
};

template <int Size>
union Shared {
  struct {
    SalvoScalar entries[Size][Pitch<Size>];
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
  Job                    &job;
  Tile<Size>              tile; // negated until it is finished, so that the update adds

  __device__ bool Hermitian() const { return Symmetric && SalvoIsHermitian(&f); }

  __device__ void Begin()
  {
    if (threadIdx.x == 0) {
      const SalvoTask  task = stage.tasks[blockIdx.x];
      const SalvoFront front = f.fronts[task.front];
      const int        strips[2] = {task.rowStrip, task.columnStrip}, sides[2] = {task.side, !Symmetric && !task.side};

#pragma unroll
      for (int k = 0; k < 2; k++) {
        const SalvoStrip strip = job.strips[k] = f.strips[strips[k]];

        job.operands[k] = {f.arena + SalvoStripOffset(strip, front.pivots, sides[k]), SalvoStripStride(strip)};
        job.progress[k] = stage.progress + 2 * strips[k] + sides[k];
        job.depth = min(strip.first, front.pivots);
      }
      job.task = task;
      job.front = front;
      job.ready = 0;
    }
    AwaitPredecessor();
    __syncthreads();
    tile.rows = job.strips[0].rows;
    tile.columns = job.strips[1].rows;
    tile.hermitian = Hermitian();
    tile.Clear();
  }

  static __device__ void Await(const int *counter, int target)
  {
    while (threadIdx.x == 0 && LoadAcquire(counter) < target) {
    }
    __syncthreads();
  }

  // A thread takes one row or column in each child of the batch.
  __device__ void StageOffsets(int firstChild)
  {
    const SalvoFront &front = job.front;
    const int         count = front.children - firstChild, height = front.pivots + front.borderRows, i = threadIdx.x % Size;
    const SalvoIndex *maps = f.maps + front.map + (SalvoOffset)firstChild * height + i;
    const SalvoChild *children = f.children + front.child + firstChild;
    constexpr int     turns = 2 * Size / Tile<Size>::Threads;
    int               slots[ChildBatch][turns];
    SalvoChild        child[ChildBatch];

#pragma unroll
    for (int c = 0; c < ChildBatch; c++) {
      if (c >= count) break;
      child[c] = children[c];
#pragma unroll
      for (int n = 0; n < turns; n++) {
        const SalvoStrip &strip = job.strips[n + threadIdx.x / Size];

        slots[c][n] = i < strip.rows ? maps[c * height + strip.first] : -1;
      }
    }
#pragma unroll
    for (int c = 0; c < ChildBatch; c++) {
      if (c >= count) break;
#pragma unroll
      for (int n = 0; n < turns; n++) {
        const int ofColumns = n + threadIdx.x / Size, index = slots[c][n] - child[c].slot;

        shared.assembly.offsets[c][ofColumns][i] =
            index < 0 || ofColumns == job.task.side ? index : child[c].block + SalvoBlockColumn(child[c].borderRows, index, Symmetric);
      }
    }
  }

  __device__ void SubtractEntries()
  {
    auto     &entries = shared.assembly.entries;
    const int end = job.task.entry + job.task.entries;

    for (int n = threadIdx.x; n < (tile.columns + 7) / 8 * 4 * Pitch<Size>; n += tile.Threads)
      reinterpret_cast<Pair *>(entries)[n] = {0, 0};
    __syncthreads();
#pragma unroll 4
    for (int e = job.task.entry + threadIdx.x; e < end; e += tile.Threads)
      entries[f.places[e].column][f.places[e].row] = __ldg(f.scaled + e);
    __syncthreads();
    tile.ForEach([&](SalvoScalar &entry, int i, int j) { entry -= entries[j][i]; });
  }

  // The extend-add, as a gather: no atomics, and the same order of summation each time.
  __device__ void SubtractChild(const SalvoOffset (&offsets)[2][Size])
  {
    const int     below = Symmetric && job.Diagonal() ? 0 : -Size; // the least row - column that the block holds
    constexpr int count = 8 / SALVO_WORDS;                         // of this thread's columns in flight
    SalvoOffset   down[4], any = -1;

#pragma unroll
    for (int i = 0; i < 4; i++) any &= down[i] = offsets[0][tile.Row(i)];
    if (!__any_sync(~0u, any >= 0)) return;
#pragma unroll
    for (int first = 0; first < 8; first += count) {
      SalvoScalar part[4][count];

#pragma unroll
      for (int n = first; n < first + count; n++) {
        if (!tile.HasColumns(n / 2)) break;
        const int          j = tile.Column(n / 2, n % 2);
        const SalvoOffset  across = offsets[1][j];
        const SalvoScalar *column = f.blocks + across;
#pragma unroll
        for (int i = 0; i < 4; i++)
          part[i][n - first] = across >= 0 && down[i] >= 0 && (!Symmetric || tile.Row(i) - j >= below) ? __ldcg(column + down[i]) : 0;
      }
#pragma unroll
      for (int n = 4 * first; n < 4 * (first + count); n++) {
        if (!tile.HasColumns(n / 8)) break;
        tile.v[n % 4][n / 8][n / 4 % 2] -= part[n % 4][n / 4 - first];
      }
    }
  }

  __device__ void Assemble(bool childrenFinished)
  {
#pragma unroll 1
    for (int first = 0; !first || first < job.front.children; first += ChildBatch) {
      StageOffsets(first);
      if (!first && job.task.entries) SubtractEntries();
      if (first || childrenFinished || !job.front.children) __syncthreads();
      else Await(stage.assembled + job.task.front, job.front.childTiles);
#pragma unroll 1
      for (int c = 0; c < min(ChildBatch, job.front.children - first); c++) SubtractChild(shared.assembly.offsets[c]);
      __syncthreads();
    }
  }

  // Takes the earlier columns as they become ready, but in whole chunks, so that the timing cannot change the rounding.
  __device__ void Update(int done, int end)
  {
    while (done < end) {
      if (threadIdx.x < 32) {
        int ready = job.ready;

        while (ready <= done) {
          ready = __reduce_min_sync(~0u, threadIdx.x < 2 ? LoadAcquire(job.progress[threadIdx.x]) : INT32_MAX);
          ready = ready >= job.depth ? job.depth : ready / tile.Chunk * tile.Chunk;
        }
        __syncwarp();
        if (threadIdx.x == 0) job.ready = ready;
      }
      __syncthreads();

      const int next = min(job.ready, end);

      tile.template Multiply<Symmetric>(shared.staging, job.operands[0], job.operands[1], f.pivots + job.front.first, done, next);
      done = next;
    }
    __syncthreads();
  }

  // Most of a long update comes before the assembly: its many small terms would lose their last bits if added to the large assembled
  // ones. The last tile of it comes after, since that is what the task has to wait for.
  __device__ void Compute()
  {
    const int early = Size == SALVO_NARROW_TILE || job.depth < LongUpdate ? 0 : (job.depth - Size) / tile.Chunk * tile.Chunk;

    if (early) Update(0, early);
    Assemble(early);
    Update(early, job.depth);
  }

  __device__ SalvoScalar *Pivots() const { return f.pivots + job.front.first + job.strips[1].first; }

  __device__ void FinishDiagonal()
  {
    SalvoScalar *const sides[2] = {job.AtTile(0).data, job.AtTile(1).data};

    FactorDiagonal<Symmetric>(tile, shared.diagonal, stage, sides, job.operands[0].stride, Pivots());
    __syncthreads();
    if (threadIdx.x < (Symmetric ? 1 : 2)) AddRelease(job.progress[threadIdx.x], tile.rows);
  }

  __device__ void FinishPanel()
  {
    SalvoReal largest = 0;

    tile.rows = job.operands[0].stride; // so that a row of padding gets zeros, which the solve reads
    tile.BecomeOperand(shared.staging, -1, Hermitian());
    Await(job.progress[1], job.strips[1].first + tile.columns);
    if (threadIdx.x < Size)
      CopyAsync<sizeof(SalvoScalar)>(&shared.staging.a[threadIdx.x][Size], Pivots() + threadIdx.x, (int)threadIdx.x < tile.columns);
    tile.MultiplyByTransposed(shared.staging, job.AtTile(1));

    const Operand out = job.AtTile(0);

    tile.Stream([&](int j) {
      const SalvoReal sign = Hermitian() ? SalvoSign(shared.staging.a[j][Size]) : 1;

      return [column = out.data + j * out.stride, sign, conjugate = Hermitian()](SalvoScalar &entry, int i, int down) {
        (column + i)[down] = sign * SalvoConjIf(conjugate, entry);
      };
    });
    __syncthreads();
    if (threadIdx.x == 0) AddRelease(job.progress[0], tile.columns);
    // The verdict is read after the launch, so nobody waits for it.
#pragma unroll
    for (int n = 0; n < 8; n++) {
      if (!tile.HasColumns(n / 2)) break;
      Magnitude column;
#pragma unroll
      for (int i = 0; i < 4; i++) column.Include(tile.v[i][n / 2][n % 2]);
      largest = SalvoWatchEntry(largest, column.Value(), SalvoColumnLimit(&stage, shared.staging.a[tile.Column(n / 2, n % 2)][Size]));
    }
    SalvoRecordMagnitude(stage.status, largest);
  }

  __device__ void FinishBlock()
  {
    const SalvoFront  &front = job.front;
    SalvoScalar *const block = f.blocks + front.block + job.strips[0].first - front.pivots;
    const int          borderRows = front.borderRows, firstColumn = job.strips[1].first - front.pivots, below = job.Diagonal() ? 0 : -Size;

    tile.Stream([&](int j) {
      return [column = block + SalvoBlockColumn(borderRows, firstColumn + j, Symmetric), least = j + below](SalvoScalar &entry, int i,
                                                                                                            int down) {
        if (!Symmetric || i + down >= least) (column + i)[down] = -entry;
      };
    });
    __syncthreads();
    if (threadIdx.x == 0) AddRelease(stage.assembled + front.parent, 1);
  }
};

template <int Size, bool Symmetric>
__global__ void __launch_bounds__(Tile<Size>::Threads, BlocksPerSM<Size>) FactorKernel(const __grid_constant__ SalvoFactorStage stage)
{
  __shared__ Job            job;
  TileTask<Size, Symmetric> t = {stage, stage.factors, DynamicShared<Shared<Size>>(), job, {}};

  t.Begin();
  ClockBegin(stage.clocks);
  t.Compute();
  if (job.strips[1].first >= job.front.pivots) t.FinishBlock();
  else if (job.Diagonal()) t.FinishDiagonal();
  else t.FinishPanel();
  ClockEnd(stage.clocks, job.front.level);
}

template <int Size, bool Symmetric>
cudaError_t LaunchStage(const SalvoFactorStage &stage, cudaStream_t stream)
{
  constexpr auto    kernel = FactorKernel<Size, Symmetric>;
  const cudaError_t error = AllowShared<kernel>(sizeof(Shared<Size>));

  return error ? error : LaunchEarly<kernel>(stage.count, Tile<Size>::Threads, sizeof(Shared<Size>), stream, stage);
}

template <int Size>
cudaError_t LaunchStage(const SalvoFactorStage &stage, cudaStream_t stream)
{
  return stage.factors.symmetric ? LaunchStage<Size, true>(stage, stream) : LaunchStage<Size, false>(stage, stream);
}

} // namespace
} // namespace salvo

int SalvoCudaFactor(const SalvoFactorStage *stage, SalvoStream stream)
{
  return stage->tile == SALVO_WIDE_TILE ? salvo::LaunchStage<SALVO_WIDE_TILE>(*stage, stream)
                                        : salvo::LaunchStage<SALVO_NARROW_TILE>(*stage, stream);
}
