// Y = beta Y + X C for several outputs. Plain multiply-adds would each need a coefficient from shared memory, which takes longer than the
// vectors' loads, so the tensor cores do them.
#include "reduce.cuh"
#include <sys/cuda/mma.cuh>

using namespace salvo;
using namespace salvo::multivec;

namespace
{

constexpr int kSide = 8;                 // outputs to a fragment, and rows to half of one
constexpr int kDepth = 4;                // inputs to a multiplication
constexpr int kLoads = 16 / SALVO_WORDS; // of inputs, that a lane has in flight
constexpr int kBlocksPerSM = 2;

// A warp holds a fixed number of sums, so fewer outputs leave it more rows.
template <int kInputs_, int kOutputs_>
struct Shape {
  static constexpr int kInputs = kInputs_, kOutputs = kOutputs_, kFragments = kOutputs / kSide;
  static constexpr int kRows = 8 / SALVO_WORDS / kFragments; // of a lane
  static constexpr int kSteps = kLoads / kRows, kTile = kWarps * kSide * kRows;
};

// The coefficients lie in the order in which lanes take them, with zeros up to whole fragments.
template <typename S>
struct Operands {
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
__device__ __forceinline__ void MixTile(const Sizes &a, const Operands<S> &operands, SalvoOffset tile)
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
    for (int s = 0; s < S::kSteps; s++) {
      if ((first + s) * kDepth >= a.nx) break;
#pragma unroll
      for (int i = 0; i < S::kFragments * S::kRows; i += 2) {
        const int f = i / S::kRows, r = i % S::kRows;
        Mma(sums[f][r], sums[f][r + 1], xs[s][r], xs[s][r + 1], operands.c[first + s][f * kSide + Quad()][slot]);
      }
    }
    first += S::kSteps;
  } while (first * kDepth < a.nx);
  forEachSum([](SalvoScalar sum, SalvoScalar *y, bool exists) {
    if (exists) *y = sum;
  });
}

// Lanes read different arguments at once, which the constant cache would serve one by one. So blocks copy them and stay for many tiles.
template <typename S>
__global__ __launch_bounds__(kThreads, kBlocksPerSM) void MixKernel(Sizes a, const __grid_constant__ Operands<S> operands)
{
  __shared__ Operands<S> staged;
  const int              words = (offsetof(Operands<S>, c) + CeilDiv(a.nx, kDepth) * sizeof(staged.c[0])) / sizeof(uint64_t);
  for (int i = threadIdx.x; i < words; i += kThreads)
    reinterpret_cast<uint64_t *>(&staged)[i] = reinterpret_cast<const uint64_t *>(&operands)[i];
  __syncthreads();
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
  Operands<S> operands = {};
  std::copy_n(u.x, u.nx, operands.x);
  std::copy_n(u.y, u.ny, operands.y);
  for (int j = 0; j < u.ny; j++)
    for (int i = 0; i < u.nx; i++) operands.c[i / kDepth][j][i % kDepth] = List<SalvoScalar, 1>(u.c + i + j * u.ldc, 1).at[0];
  const int blocks = BalancedBlocks(CeilDiv<SalvoOffset>(u.n, S::kTile), kBlocksPerSM * card.multiprocessors);
  return LaunchOverlapped<MixKernel<S>>(blocks, kThreads, stream, Sizes{u.n, u.nx, u.ny, u.beta}, operands);
}

} // namespace

int SalvoMixLaunch(const SalvoUpdate *update, SalvoCard card, SalvoStream stream)
{
  return LaunchMix(*update, card, stream);
}
