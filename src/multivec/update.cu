// Linear combinations: each input is read once and each output written once, with the sums in registers between.
#include <cub/block/block_reduce.cuh>
#include "reduce.cuh"

using namespace salvo;
using namespace salvo::multivec;

namespace
{

constexpr int kFew = 4; // inputs

// A thread sums kRows rows of kOutputs vectors, with kBatch inputs in flight.
template <int kInputs_, int kOutputs_, int kRows_, int kBatch_, int kBlocksPerSM_>
struct Shape {
  static constexpr int kInputs = kInputs_, kOutputs = kOutputs_, kRows = kRows_, kBatch = kBatch_, kBlocksPerSM = kBlocksPerSM_;
  static constexpr int kTile = kThreads * kRows;

  // A long list would only push the output, which is needed next, out of L2.
  __device__ static SalvoScalar Read(const SalvoScalar *input) { return kOutputs == 1 && kInputs > kFew ? __ldcs(input) : *input; }

  static SalvoOffset Tiles(SalvoOffset n) { return CeilDiv<SalvoOffset>(n, kTile); }
};
using OneInput = Shape<1, 1, 4, 1, 8>;
using FewInputs = Shape<kFew, 1, 2, 4, 6>;
using SomeInputs = Shape<32, 1, 2, 8, 4>;
using ManyInputs = Shape<SALVO_MULTIVEC_MAX, 1, 2, 8, 4>;
using SmallBlock = Shape<SALVO_MULTIVEC_MAX_BLOCK, 4, 2, 4, 4>;
using MiddleBlock = Shape<SALVO_MULTIVEC_MAX_BLOCK, 8, 2, 4, 3>;
using LargeBlock = Shape<SALVO_MULTIVEC_MAX_BLOCK, 16, 1, 16, 3>;
using LargestBlock = Shape<SALVO_MULTIVEC_MAX_BLOCK, SALVO_MULTIVEC_MAX_OUTPUTS, 1, 8, 2>;

template <typename S>
struct Operands {
  SalvoOffset                           n;
  int                                   nx, ny;
  SalvoScalar                           beta;
  List<SalvoScalar *, S::kOutputs>      y;
  List<const SalvoScalar *, S::kInputs> x;

  explicit Operands(const SalvoUpdate &u) : n(u.n), nx(u.nx), ny(u.ny), beta(u.beta), y(u.y, u.ny), x(u.x, u.nx) {}
};

template <typename S>
struct alignas(16) Coefficients {
  SalvoScalar at[S::kInputs][S::kOutputs];
};

// Returns the sum of the squares of what this thread stored.
template <typename S>
__device__ __forceinline__ SalvoReal UpdateTile(const Operands<S> &a, const Coefficients<S> &c, SalvoOffset tile)
{
  const SalvoOffset row = tile * S::kTile + threadIdx.x;
  const int         available = min(a.n - row, SalvoOffset(S::kTile));
  SalvoScalar       sums[S::kOutputs][S::kRows];
  const auto        forEachSum = [&](auto body) {
#pragma unroll
    for (int i = 0; i < S::kOutputs * S::kRows; i++) body(i / S::kRows, i % S::kRows);
  };
  const auto exists = [&](int j, int k) { return j < a.ny && k * kThreads < available; };

  forEachSum([&](int j, int k) { sums[j][k] = a.beta != 0 && exists(j, k) ? a.y[j][row + k * kThreads] : 0; });
  int first = 0;
#pragma unroll 1
  do {
    SalvoScalar x[S::kBatch][S::kRows];
#pragma unroll
    for (int i = 0; i < S::kBatch * S::kRows; i++) {
      const int b = i / S::kRows, k = i % S::kRows;
      x[b][k] = first + b < a.nx && k * kThreads < available ? S::Read(a.x[first + b] + row + k * kThreads) : 0;
    }
    // Not before the first inputs are on their way, or it would cost a trip to memory.
    if (first == 0) forEachSum([&](int j, int k) { sums[j][k] *= a.beta; });
#pragma unroll
    for (int b = 0; b < S::kBatch; b++)
      if (first + b < a.nx) forEachSum([&](int j, int k) { sums[j][k] = fma(c.at[first + b][j], x[b][k], sums[j][k]); });
    first += S::kBatch;
  } while (S::kInputs > S::kBatch && first < a.nx);

  SalvoReal squares = 0;
  forEachSum([&](int j, int k) {
    if (!exists(j, k)) return;
    a.y[j][row + k * kThreads] = sums[j][k];
    squares = fma(sums[j][k], sums[j][k], squares);
  });
  return squares;
}

template <typename S>
__global__ __launch_bounds__(kThreads, S::kBlocksPerSM) void UpdateKernel(const __grid_constant__ Operands<S> a,
                                                                          const __grid_constant__ Coefficients<S> c)
{
  if constexpr (S::kOutputs == 1) {
    AwaitPredecessor();
    UpdateTile(a, c, blockIdx.x);
  } else {
    // A matrix of coefficients overflows the constant cache, so blocks copy it to shared memory and stay for many tiles.
    __shared__ Coefficients<S> staged;
    for (int i = threadIdx.x; i < a.nx * S::kOutputs; i += kThreads)
      staged.at[i / S::kOutputs][i % S::kOutputs] = c.at[i / S::kOutputs][i % S::kOutputs];
    __syncthreads();
    AwaitPredecessor();
    for (SalvoOffset tile = blockIdx.x; tile * S::kTile < a.n; tile += gridDim.x) UpdateTile(a, staged, tile);
  }
}

template <typename S>
__global__ __launch_bounds__(kThreads, S::kBlocksPerSM) void ProjectKernel(const __grid_constant__ Operands<S> a, SalvoParts h,
                                                                           SalvoScalar *coefficients, SalvoParts out)
{
  using Reduce = cub::BlockReduce<SalvoReal, kThreads>;
  __shared__ Reduce::TempStorage storage;
  __shared__ Coefficients<S> c;
  AwaitPredecessor();
  if (threadIdx.x < a.nx) {
    SalvoScalar sum = 0;
#pragma unroll 16
    for (int p = 0; p < h.parts; p++) sum += h.at[p * h.count + threadIdx.x];
    c.at[threadIdx.x][0] = -sum;
    if (blockIdx.x == 0) Publish(coefficients + threadIdx.x, sum);
  }
  __syncthreads();
  SalvoReal squares = 0;
  for (SalvoOffset tile = blockIdx.x; tile * S::kTile < a.n; tile += gridDim.x) squares += UpdateTile(a, c, tile);
  squares = Reduce(storage).Sum(squares);
  if (threadIdx.x == 0) PublishPart(out, 0, squares);
}

__global__ __launch_bounds__(kThreads) void PointwiseKernel(SalvoOffset n, const SalvoScalar *x, const SalvoScalar *y, SalvoScalar *product)
{
  const SalvoOffset row = SalvoOffset(blockIdx.x) * OneInput::kTile + threadIdx.x;
  SalvoScalar       xs[OneInput::kRows], ys[OneInput::kRows];
  AwaitPredecessor();
#pragma unroll
  for (int k = 0; k < OneInput::kRows; k++) {
    xs[k] = row + k * kThreads < n ? x[row + k * kThreads] : 0;
    ys[k] = row + k * kThreads < n ? y[row + k * kThreads] : 0;
  }
#pragma unroll
  for (int k = 0; k < OneInput::kRows; k++)
    if (row + k * kThreads < n) product[row + k * kThreads] = xs[k] * ys[k];
}

template <typename S>
cudaError_t LaunchUpdate(const SalvoUpdate &u, SalvoCard card, cudaStream_t stream)
{
  Coefficients<S> c;
  for (int i = 0; i < u.nx; i++)
    for (int j = 0; j < S::kOutputs; j++) c.at[i][j] = j < u.ny ? u.c[i + j * u.ldc] : 0;
  const unsigned blocks = S::kOutputs == 1 ? S::Tiles(u.n) : BalancedBlocks(S::Tiles(u.n), S::kBlocksPerSM * card.multiprocessors);
  return LaunchOverlapped<UpdateKernel<S>>(blocks, kThreads, stream, Operands<S>(u), c);
}

} // namespace

int SalvoUpdateLaunch(const SalvoUpdate *update, SalvoCard card, SalvoStream stream)
{
  if (update->ny > LargeBlock::kOutputs) return LaunchUpdate<LargestBlock>(*update, card, stream);
  if (update->ny > MiddleBlock::kOutputs) return LaunchUpdate<LargeBlock>(*update, card, stream);
  if (update->ny > SmallBlock::kOutputs) return LaunchUpdate<MiddleBlock>(*update, card, stream);
  if (update->ny > 1) return LaunchUpdate<SmallBlock>(*update, card, stream);
  if (update->nx > SomeInputs::kInputs) return LaunchUpdate<ManyInputs>(*update, card, stream);
  if (update->nx > FewInputs::kInputs) return LaunchUpdate<SomeInputs>(*update, card, stream);
  if (update->nx > OneInput::kInputs) return LaunchUpdate<FewInputs>(*update, card, stream);
  return LaunchUpdate<OneInput>(*update, card, stream);
}

int SalvoProjectCountParts(SalvoOffset n, SalvoCard card)
{
  return BalancedBlocks(ManyInputs::Tiles(n), ManyInputs::kBlocksPerSM * card.multiprocessors);
}

int SalvoProjectLaunch(const SalvoUpdate *update, SalvoParts h, SalvoScalar *coefficients, SalvoParts squares, SalvoStream stream)
{
  return LaunchOverlapped<ProjectKernel<ManyInputs>>(squares.parts, kThreads, stream, Operands<ManyInputs>(*update), h, coefficients,
                                                     squares);
}

int SalvoPointwiseLaunch(SalvoOffset n, const SalvoScalar *x, const SalvoScalar *y, SalvoScalar *product, SalvoStream stream)
{
  return LaunchOverlapped<PointwiseKernel>(OneInput::Tiles(n), kThreads, stream, n, x, y, product);
}
