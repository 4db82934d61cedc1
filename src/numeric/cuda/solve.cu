// The sweeps of a solve.
//
// Steps are in the order of the blocks, which the GPU starts in that order, and a launch starts only once all of the one before has. So
// a wait is always for a warp that has started.
#include "clocks.cuh"
#include "kernels.h"
#include "step.cuh"

namespace salvo
{
namespace
{

constexpr int LookAhead = 8192; // steps: twice what runs at once

// As many as the registers allow with next to no spills.
template <bool Many, bool Eager>
constexpr int BlocksPerSM = CeilDiv(Eager  ? (Many ? 2 : 3)
                                    : Many ? 4
                                           : 8,
                                    SALVO_WORDS);

template <int Size, bool Many, bool Eager>
__global__ void __launch_bounds__(32 * BlockWarps, BlocksPerSM<Many, Eager>)
    SolveKernel(const __grid_constant__ SalvoSweeps s, Workspace work, SalvoStage stage, bool leading)
{
  using Forward = Step<Size, Many, Eager, true>;
  using Backward = Step<Size, Many, Eager, false>;
  constexpr bool wide = Size == SALVO_WIDE_TILE;
  auto          &exchange = DynamicShared<char>();

  // Blocks that read the same factors for different groups sit side by side.
  const int warp = WarpIndex(), block = work.groups == 1 ? blockIdx.x : blockIdx.x / work.groups, group = blockIdx.x - block * work.groups;
  const int number = wide ? block : block * BlockWarps + warp, index = stage.first + min(number, stage.count - 1),
            mine = wide ? warp * SliceRows : 0;
  const SalvoStep step = s.steps[index];
  const int       lane = threadIdx.x % 32, *later = &s.steps[min(index + LookAhead, stage.first + stage.count - 1)].front;
  const int       future = !Eager && lane < 4 ? later[lane / 3] : -1; // the front of a later step, or its strip
  const auto      slots = reinterpret_cast<Cell<Many> *>(Indexed(work.data + group * work.stride, Many ? 2 * Quad() : 0));

  leading ? AwaitPredecessor() : AdmitSuccessor();
  ClockBegin(s.clocks);
  if (number < stage.count) {
    if (index < s.forwardSteps) Forward{s, s.factors, step, slots, mine, &exchange}.Run();
    else Backward{s, s.factors, step, slots, mine, &exchange}.Run();
    if (s.clocks) ClockEnd(s.clocks, 2 * s.factors.fronts[step.front].level + (index >= s.forwardSteps));
  }
  if (future >= 0)
    PrefetchToL2(lane < 3 ? (const char *)(s.factors.fronts + future) + 32 * lane : (const char *)(s.factors.strips + future));
  // So that the end of the last launch is the end of them all.
  if (blockIdx.x == gridDim.x - 1) AwaitPredecessor();
}

template <int Size, bool Many, bool Eager>
cudaError_t LaunchSteps(const SalvoSweeps &s, Workspace work, SalvoStage stage, bool leading, cudaStream_t stream)
{
  constexpr auto    kernel = SolveKernel<Size, Many, Eager>;
  constexpr bool    wide = Size == SALVO_WIDE_TILE;
  constexpr size_t  bytes = wide ? sizeof(typename Step<Size, Many, Eager, true>::Exchange) : 0;
  const int         blocks = CeilDiv(stage.count, wide ? 1 : BlockWarps) * work.groups;
  const cudaError_t error = AllowShared<kernel>(bytes);

  return error ? error : LaunchEarly<kernel>(blocks, 32 * BlockWarps, bytes, stream, s, work, stage, leading);
}

template <int Size, bool Eager>
cudaError_t LaunchStage(const SalvoSweeps &s, SalvoStage stage, bool leading, cudaStream_t stream)
{
  const Workspace work(s);

  return (work.width > 1 ? LaunchSteps<Size, true, Eager> : LaunchSteps<Size, false, Eager>)(s, work, stage, leading, stream);
}

} // namespace
} // namespace salvo

using namespace salvo;

SalvoOffset SalvoCudaSolveWorkspace(const SalvoSweeps *s)
{
  const Workspace work(*s);

  return work.groups * work.stride;
}

int SalvoCudaSolve(const SalvoSweeps *s, SalvoStream stream)
{
  const int   end = s->backward ? SALVO_SWEEP_STAGES : SALVO_SWEEP_STAGES / 2;
  cudaError_t error = Deal(*s, stream);
  bool        leading = true;

  for (int k = s->forward ? 0 : SALVO_SWEEP_STAGES / 2; k < end && !error; k++) {
    const int  kind = min(k, SALVO_SWEEP_STAGES - 1 - k);
    SalvoStage stage = s->stages[k];

    if (!stage.count) continue;
    // At the top of the tree, the forward sweep turns into the backward one inside a launch.
    if (s->backward && stage.first + stage.count == s->forwardSteps) stage.count += s->stages[k = SALVO_SWEEP_STAGES - 1 - k].count;

    const auto launch = kind == SALVO_SWEEP_CROWDED  ? LaunchStage<SALVO_NARROW_TILE, false>
                        : kind == SALVO_SWEEP_NARROW ? LaunchStage<SALVO_NARROW_TILE, true>
                                                     : LaunchStage<SALVO_WIDE_TILE, true>;

    error = launch(*s, stage, leading, stream);
    leading = false;
  }
  return error ? error : Collect(*s, stream);
}
