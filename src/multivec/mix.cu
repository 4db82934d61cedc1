// Y = beta Y + X C for several outputs. Plain multiply-adds would each need a coefficient from shared memory, which takes longer than the
// vectors' loads, so the tensor cores do them.
#include "reduce.cuh"
#include <sys/cuda/mma.cuh>

using namespace salvo;
using namespace salvo::multivec;

namespace
{

constexpr int kSide = 8;                          // outputs to a fragment, and rows to half of one
constexpr int kDepth = 4;                         // inputs to a multiplication
constexpr int kLoads = 16 / SALVO_WORDS;          // of inputs, that a lane has in flight
constexpr int kJoined = SALVO_BY_PRECISION(1, 2); // steps to an instruction, which for floats is twice as deep
constexpr int kBlocksPerSM = 2;

// A warp holds a fixed number of sums, so fewer outputs leave it more rows.
template <int kInputs_, int kOutputs_>
struct Shape {
  static constexpr int kInputs = kInputs_, kOutputs = kOutputs_, kFragments = kOutputs / kSide;
  static constexpr int kRows = 8 / SALVO_WORDS / kFragments; // of a lane
  static constexpr int kSteps = kLoads / kRows, kTile = kWarps * kSide * kRows;
};

// The coefficients lie by columns, which the host copies fastest.
template <typename S>
struct Operands {
  const SalvoScalar *x[S::kInputs];
  SalvoScalar       *y[S::kOutputs];
  SalvoScalar        c[S::kOutputs][S::kInputs];
};

// The same with the coefficients in the order in which lanes take them, and zeros up to whole fragments.
template <typename S>
struct Staged {
  const SalvoScalar *x[S::kInputs];
  SalvoScalar       *y[S::kOutputs];
  SalvoScalar        c[S::kInputs / kDepth][S::kOutputs][kDepth];
};

struct Sizes {
  SalvoOffset n;
  int         nx, ny;
  SalvoScalar beta;
};

template <typename S>
__device__ __forceinline__ void MixTile(const Sizes &a, const Staged<S> &operands, SalvoOffset tile)
{
  const SalvoOffset row = tile * S::kTile + WarpIndex() * kSide * S::kRows + Quad();
  const int         available = min(a.n - row, SalvoOffset(S::kTile)), slot = QuadSlot();
  SalvoScalar       sums[S::kFragments][S::kRows][2];
  const auto        forEachSum = [&](auto body) {
#pragma unroll
    for (int i = 0; i < 2 * S::kFragments; i++) {
      const int    j = i / 2 * kSide + 2 * slot + i % 2;
      SalvoScalar *y = operands.y[j] + row;
      __builtin_assume(__isGlobal(y));
#pragma unroll
      for (int r = 0; r < S::kRows; r++) body(sums[i / 2][r][i % 2], y + r * kSide, j < a.ny && r * kSide < available);
    }
  };

  forEachSum([&](SalvoScalar &sum, const SalvoScalar *y, bool exists) { sum = exists && a.beta != 0 ? *y : 0; });
  int first = 0;
#pragma unroll 1
  do {
    SalvoScalar xs[S::kSteps][S::kRows];
#pragma unroll
    for (int s = 0; s < S::kSteps; s++) {
      const int          i = (first + s) * kDepth + slot;
      const SalvoScalar *x = operands.x[i] + row;
      __builtin_assume(__isGlobal(x));
#pragma unroll
      for (int r = 0; r < S::kRows; r++) xs[s][r] = i < a.nx && r * kSide < available ? x[r * kSide] : 0;
    }
    if (first == 0) forEachSum([&](SalvoScalar &sum, const SalvoScalar *, bool) { sum *= a.beta; });
#pragma unroll
    for (int s = 0; s < S::kSteps; s += kJoined) {
      if ((first + s) * kDepth >= a.nx) break;
#pragma unroll
      for (int i = 0; i < S::kFragments * S::kRows; i += 2) {
        const int  f = i / S::kRows, r = i % S::kRows;
        const auto c = [&](int step) { return operands.c[first + step][f * kSide + Quad()][slot]; };
        if constexpr (kJoined == 1) Mma(sums[f][r], sums[f][r + 1], xs[s][r], xs[s][r + 1], c(s));
        else Mma(sums[f][r], sums[f][r + 1], {xs[s][r], xs[s + 1][r]}, {xs[s][r + 1], xs[s + 1][r + 1]}, {c(s), c(s + 1)});
      }
    }
    first += S::kSteps;
  } while (first * kDepth < a.nx);
  forEachSum([](SalvoScalar sum, SalvoScalar *y, bool exists) {
    if (exists) *y = sum;
  });
}

// Lanes read different arguments at once, which the constant cache would serve one by one. Through an address whose origin is hidden, they
// are ordinary loads.
template <typename S>
__device__ void Stage(const Sizes &a, const Operands<S> *operands, Staged<S> &staged)
{
  constexpr int kCount = S::kInputs * S::kOutputs, kEach = CeilDiv(kCount, kThreads);
  SalvoScalar   c[kEach];
  asm("" : "+l"(operands));
  const SalvoScalar *x = operands->x[threadIdx.x % S::kInputs];
  SalvoScalar       *y = operands->y[threadIdx.x % S::kOutputs];
#pragma unroll
  for (int k = 0; k < kEach; k++) {
    const int place = threadIdx.x + k * kThreads, i = place / kDepth / S::kOutputs * kDepth + place % kDepth,
              j = place / kDepth % S::kOutputs;
    c[k] = i < a.nx && j < a.ny ? operands->c[j][i] : 0;
  }
  if (threadIdx.x < S::kInputs) staged.x[threadIdx.x] = x;
  if (threadIdx.x < S::kOutputs) staged.y[threadIdx.x] = y;
#pragma unroll
  for (int k = 0; k < kEach; k++)
    if (threadIdx.x + k * kThreads < kCount) (&staged.c[0][0][0])[threadIdx.x + k * kThreads] = c[k];
  __syncthreads();
}

// Blocks stay for many tiles, to repay their copy of the arguments.
template <typename S>
__global__ __launch_bounds__(kThreads, kBlocksPerSM) void MixKernel(Sizes a, const __grid_constant__ Operands<S> operands)
{
  __shared__ Staged<S> staged;
  Stage(a, &operands, staged);
  AwaitPredecessor();
  for (SalvoOffset tile = blockIdx.x; tile * S::kTile < a.n; tile += gridDim.x) MixTile(a, staged, tile);
}

// Takes the smallest shape that fits, since a launch costs more as its arguments grow.
template <int kInputs = SALVO_MULTIVEC_MAX_BLOCK, int kOutputs = SALVO_MULTIVEC_MAX_OUTPUTS>
cudaError_t LaunchMix(const SalvoUpdate &u, SalvoCard card, cudaStream_t stream)
{
  using S = Shape<kInputs, kOutputs>;
  if constexpr (kOutputs > kSide)
    if (u.ny <= kOutputs / 2) return LaunchMix<kInputs, kOutputs / 2>(u, card, stream);
  if constexpr (kInputs > S::kSteps * kDepth)
    if (u.nx <= kInputs / 2) return LaunchMix<kInputs / 2, kOutputs>(u, card, stream);
  Operands<S> operands;
  std::copy_n(u.x, u.nx, operands.x);
  std::copy_n(u.y, u.ny, operands.y);
  for (int j = 0; j < u.ny; j++) CopyList(u.c + j * u.ldc, u.nx, operands.c[j]);
  const int blocks = BalancedBlocks(CeilDiv<SalvoOffset>(u.n, S::kTile), kBlocksPerSM * card.multiprocessors);
  return LaunchOverlapped<MixKernel<S>>(blocks, kThreads, stream, Sizes{u.n, u.nx, u.ny, u.beta}, operands);
}

} // namespace

int SalvoMixLaunch(const SalvoUpdate *update, SalvoCard card, SalvoStream stream)
{
  return LaunchMix(*update, card, stream);
}
