// Records when the levels of the plan end, if the caller asked for that.
#pragma once

#include <salvo/private/backend.h>
#include "sys/cuda/access.cuh"

namespace salvo
{

__device__ inline void ClockBegin(SalvoClock *clocks)
{
  if (clocks && threadIdx.x == 0 && blockIdx.x == 0) atomicMax(clocks, ~Nanoseconds());
}

__device__ inline void ClockEnd(SalvoClock *clocks, int index)
{
  if (clocks && threadIdx.x % 32 == 0) atomicMax(clocks + 1 + index, Nanoseconds());
}

} // namespace salvo
