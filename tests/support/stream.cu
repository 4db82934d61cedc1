#include <salvo/private/scalar.h>
#include <sys/cuda/launch.cuh>
#include "stream.h"

namespace
{

constexpr int THREADS = 256, PAIRS_PER_THREAD = 8;

// The values vary, since the card draws less power and runs faster on zeros.
__global__ void Fill(SalvoReal *x, size_t count)
{
  const size_t i = size_t(blockIdx.x) * THREADS + threadIdx.x;
  if (i < count) x[i] = 1.0 / double(3 + i % 1021);
}

// The sum is never negative, whichever precision filled the bytes; the store only keeps the loads alive.
__global__ void Read(double2 *x)
{
  const double2 *mine = x + size_t(blockIdx.x) * THREADS * PAIRS_PER_THREAD + threadIdx.x;
  double         sum = 0;
#pragma unroll
  for (int k = 0; k < PAIRS_PER_THREAD; k++) {
    const double2 pair = mine[k * THREADS];
    sum += pair.x + pair.y;
  }
  if (sum < 0) x->x = sum;
}

} // namespace

int StreamFill(void *x, size_t bytes)
{
  const size_t count = bytes / sizeof(SalvoReal);
  return salvo::Launch(Fill, unsigned(salvo::CeilDiv<size_t>(count, THREADS)), THREADS, 0, nullptr, static_cast<SalvoReal *>(x), count);
}

int StreamRead(void *x, size_t bytes)
{
  return salvo::Launch(Read, unsigned(bytes / (sizeof(double2) * THREADS * PAIRS_PER_THREAD)), THREADS, 0, nullptr,
                       static_cast<double2 *>(x));
}
