// One linear combination: each input is read once and the output written once, with the sums in registers between.
#include <cub/block/block_reduce.cuh>
#include "reduce.cuh"

using namespace salvo;
using namespace salvo::multivec;

namespace
{

constexpr int kFew = 4, kSome = 32; // inputs

// A thread sums as many rows as take the room of kDoubles, with kBatch inputs in flight.
template <int kInputs_, int kDoubles, int kBatch_, int kBlocksPerSM_, bool kStreamed = false>
struct Shape {
  static constexpr int kInputs = kInputs_, kRows = ScalarsFor(kDoubles), kBatch = kBatch_, kBlocksPerSM = kBlocksPerSM_;
  static constexpr int kTile = kThreads * kRows;

  // A list that L2 cannot hold would only push the output, which is needed next, out of it.
  __device__ static SalvoScalar Read(const SalvoScalar *input) { return kStreamed ? __ldcs(input) : *input; }

  static SalvoOffset Tiles(SalvoOffset n) { return CeilDiv<SalvoOffset>(n, kTile); }
};
using OneInput = Shape<1, 4, 1, 8>;
using FewInputs = Shape<kFew, 2, 4, 6>;
template <int kInputs, bool kStreamed>
using LongList = Shape<kInputs, 2, 8, 4, kStreamed>;
using ManyInputs = LongList<SALVO_MULTIVEC_MAX, true>;

template <typename S>
struct Operands {
  SalvoOffset                           n;
  int                                   nx;
  SalvoScalar                           beta, *y;
  List<const SalvoScalar *, S::kInputs> x;

  explicit Operands(const SalvoUpdate &u) : n(u.n), nx(u.nx), beta(u.beta), y(u.y[0]), x(u.x, u.nx) {}
};

// Returns the sum of the squares of what this thread stored.
template <typename S>
__device__ __forceinline__ SalvoReal UpdateTile(const Operands<S> &a, const SalvoScalar (&c)[S::kInputs], SalvoOffset tile)
{
  const SalvoOffset row = tile * S::kTile + threadIdx.x;
  const int         available = min(a.n - row, SalvoOffset(S::kTile));
  SalvoScalar       sums[S::kRows];
  const auto        forEachRow = [&](auto body) {
#pragma unroll
    for (int k = 0; k < S::kRows; k++) body(k);
  };

  forEachRow([&](int k) { sums[k] = a.beta != 0 && k * kThreads < available ? a.y[row + k * kThreads] : 0; });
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
    if (first == 0) forEachRow([&](int k) { sums[k] *= a.beta; });
#pragma unroll
    for (int b = 0; b < S::kBatch; b++)
      if (first + b < a.nx) forEachRow([&](int k) { sums[k] = fma(c[first + b], x[b][k], sums[k]); });
    first += S::kBatch;
  } while (S::kInputs > S::kBatch && first < a.nx);

  SalvoReal squares = 0;
  forEachRow([&](int k) {
    if (k * kThreads >= available) return;
    a.y[row + k * kThreads] = sums[k];
    squares = AddSquare(sums[k], squares);
  });
  return squares;
}

template <typename S>
__global__ __launch_bounds__(kThreads, S::kBlocksPerSM) void UpdateKernel(const __grid_constant__ Operands<S> a,
                                                                          const __grid_constant__ List<SalvoScalar, S::kInputs> c)
{
  AwaitPredecessor();
  UpdateTile(a, c.at, blockIdx.x);
}

template <typename S>
__global__ __launch_bounds__(kThreads, S::kBlocksPerSM) void ProjectKernel(const __grid_constant__ Operands<S> a, SalvoParts h,
                                                                           SalvoScalar *coefficients, SalvoParts out)
{
  using Reduce = cub::BlockReduce<SalvoReal, kThreads>;
  __shared__ Reduce::TempStorage storage;
  __shared__ SalvoScalar         c[S::kInputs];
  AwaitPredecessor();
  if (threadIdx.x < a.nx) {
    SalvoScalar sum = 0;
#pragma unroll 16
    for (int p = 0; p < h.parts; p++) sum += h.at[p * h.count + threadIdx.x];
    c[threadIdx.x] = -SalvoConj(sum);
    if (blockIdx.x == 0) Publish(coefficients + threadIdx.x, SalvoConj(sum));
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
cudaError_t LaunchUpdate(const SalvoUpdate &u, cudaStream_t stream)
{
  return LaunchOverlapped<UpdateKernel<S>>(S::Tiles(u.n), kThreads, stream, Operands<S>(u), List<SalvoScalar, S::kInputs>(u.c, u.nx));
}

template <int kInputs>
cudaError_t LaunchLongList(const SalvoUpdate &u, SalvoCard card, cudaStream_t stream)
{
  const bool fits = (u.nx + 1) * u.n * sizeof(SalvoScalar) <= size_t(card.cacheBytes) / 2;

  return fits ? LaunchUpdate<LongList<kInputs, false>>(u, stream) : LaunchUpdate<LongList<kInputs, true>>(u, stream);
}

} // namespace

int SalvoUpdateLaunch(const SalvoUpdate *update, SalvoCard card, SalvoStream stream)
{
  if (update->nx > kSome) return LaunchLongList<SALVO_MULTIVEC_MAX>(*update, card, stream);
  if (update->nx > FewInputs::kInputs) return LaunchLongList<kSome>(*update, card, stream);
  if (update->nx > OneInput::kInputs) return LaunchUpdate<FewInputs>(*update, stream);
  return LaunchUpdate<OneInput>(*update, stream);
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
