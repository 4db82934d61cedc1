// One vector reduced against many, or by itself.
#include <cub/block/block_reduce.cuh>
#include <cub/warp/warp_reduce.cuh>
#include "reduce.cuh"

using namespace salvo;
using namespace salvo::multivec;

namespace
{

constexpr int kRows = ScalarsFor(8); // that a thread keeps of x; enough loads to repay a warp's reduction
constexpr int kTile = kThreads * kRows;
constexpr int kBatch = 2;          // vectors in flight
constexpr int kBlocksPerSM = 3;    // more only contend for memory
constexpr int kFew = 8;            // the smaller capacity
constexpr int kFewBlocksPerSM = 2; // for a short list, where fewer parts to collect make up for fewer loads in flight

template <int kCapacity>
struct Arguments {
  SalvoOffset                          n;
  int                                  group; // vectors to a block; short vectors fill the card by splitting the list
  int                                  kept;  // tiles, from the first, that are to stay in L2
  SalvoReal                            scale;
  SalvoParts                           out;
  const SalvoScalar                   *x;
  List<const SalvoScalar *, kCapacity> y;
  bool                                 conjugate;
};

__device__ void Load(const SalvoScalar *from, int available, bool keep, SalvoScalar (&to)[kRows])
{
  if (keep) {
#pragma unroll
    for (int k = 0; k < kRows; k++) to[k] = k * kThreads < available ? from[k * kThreads] : 0;
  } else {
#pragma unroll
    for (int k = 0; k < kRows; k++) to[k] = k * kThreads < available ? __ldcs(from + k * kThreads) : 0;
  }
}

template <SalvoReduction kKind>
__device__ SalvoScalar ReduceRows(const SalvoScalar (&x)[kRows], const SalvoScalar (&y)[kRows], SalvoReal scale, bool conjugate)
{
  SalvoScalar result = 0;
#pragma unroll
  for (int k = 0; k < kRows; k++) {
    if (kKind == SALVO_REDUCE_DOT) result = fma(SalvoConjIf(conjugate, x[k]), y[k], result);
    else if (kKind == SALVO_REDUCE_SQUARES) result = AddSquare(scale * x[k], SalvoRe(result));
    else result = SalvoCombine(kKind, result, SalvoAbs(x[k]));
  }
  return result;
}

template <SalvoReduction kKind, int kCapacity>
__global__ __launch_bounds__(kThreads, kBlocksPerSM) void DotsKernel(const __grid_constant__ Arguments<kCapacity> a)
{
  using Reduce = cub::WarpReduce<SalvoScalar>;
  __shared__ Reduce::TempStorage storage[kWarps];
  __shared__ SalvoScalar         results[kWarps][kCapacity];
  constexpr int                  kVectors = kCapacity > 1 ? kBatch : 1;
  const int                      warp = threadIdx.x / 32, lane = threadIdx.x % 32;
  const int                      first = blockIdx.y * a.group, count = min(a.group, a.out.count - first);
  for (int j = lane; j < count; j += 32) results[warp][j] = 0;
  __syncwarp();
  AwaitPredecessor();

  // Everything else walks forward, so going backward starts on what the last kernel left in L2, and leaves what the next one needs.
  for (SalvoOffset tile = (a.n - 1) / kTile - blockIdx.x; tile >= 0; tile -= gridDim.x) {
    const SalvoOffset row = tile * kTile + threadIdx.x;
    const int         available = min(a.n - row, SalvoOffset(kTile));
    SalvoScalar       x[kRows], y[kVectors][kRows] = {};
    Load(a.x + row, available, tile < a.kept, x);
#pragma unroll 1
    for (int j = 0; j < count; j += kVectors) {
#pragma unroll
      for (int b = 0; b < kVectors && kKind == SALVO_REDUCE_DOT; b++)
        Load(a.y[first + min(j + b, count - 1)] + row, j + b < count ? available : 0, tile < a.kept, y[b]);
#pragma unroll
      for (int b = 0; b < kVectors; b++) {
        const SalvoScalar result = Reduce(storage[warp]).Reduce(ReduceRows<kKind>(x, y[b], a.scale, a.conjugate), Combine<kKind>());
        if (lane == 0 && j + b < count) results[warp][j + b] = SalvoCombine(kKind, results[warp][j + b], result);
      }
    }
  }
  __syncthreads();
  if (threadIdx.x >= count) return;
  SalvoScalar result = 0;
  for (int w = 0; w < kWarps; w++) result = SalvoCombine(kKind, result, results[w][threadIdx.x]);
  PublishPart(a.out, first + threadIdx.x, result);
}

template <SalvoReduction kKind>
__global__ __launch_bounds__(kThreads) void CollapseKernel(SalvoParts in, SalvoScalar *out)
{
  using Reduce = cub::BlockReduce<SalvoScalar, kThreads>;
  __shared__ Reduce::TempStorage storage;
  AwaitPredecessor();
  SalvoScalar result = 0;
  for (int p = threadIdx.x; p < in.parts; p += kThreads) result = SalvoCombine(kKind, result, in.at[size_t(p) * in.count + blockIdx.x]);
  result = Reduce(storage).Reduce(result, Combine<kKind>());
  if (threadIdx.x == 0) Publish(out + blockIdx.x, result);
}

template <SalvoReduction kKind, int kCapacity>
cudaError_t LaunchDots(const SalvoDots &dots, SalvoCard card, SalvoParts out, cudaStream_t stream)
{
  const int                  groups = std::max(1, kBlocksPerSM * card.multiprocessors / out.parts);
  const int                  group = CeilDiv(dots.ny, groups * kBatch) * kBatch;
  const int                  kept = card.cacheBytes / 2 / (sizeof(SalvoScalar) * kTile * (dots.ny + (kKind == SALVO_REDUCE_DOT)));
  const Arguments<kCapacity> arguments = {dots.n,
                                          group,
                                          kept,
                                          dots.scale,
                                          out,
                                          dots.x[0],
                                          {dots.y, kKind == SALVO_REDUCE_DOT ? dots.ny : 0},
                                          dots.conjugation != SALVO_CONJUGATE_NONE};
  return LaunchOverlapped<DotsKernel<kKind, kCapacity>>(dim3(out.parts, CeilDiv(dots.ny, group)), kThreads, stream, arguments);
}

} // namespace

int SalvoDotsCountParts(const SalvoDots *dots, SalvoCard card)
{
  const int blocksPerSM = dots->ny > 1 && dots->ny <= kFew ? kFewBlocksPerSM : kBlocksPerSM;
  return BalancedBlocks(CeilDiv<SalvoOffset>(dots->n, kTile), blocksPerSM * card.multiprocessors);
}

int SalvoDotsLaunch(const SalvoDots *dots, SalvoCard card, SalvoParts out, SalvoStream stream)
{
  if (dots->kind == SALVO_REDUCE_SQUARES) return LaunchDots<SALVO_REDUCE_SQUARES, 1>(*dots, card, out, stream);
  if (dots->kind == SALVO_REDUCE_ABS) return LaunchDots<SALVO_REDUCE_ABS, 1>(*dots, card, out, stream);
  if (dots->kind == SALVO_REDUCE_MAX) return LaunchDots<SALVO_REDUCE_MAX, 1>(*dots, card, out, stream);
  if (dots->ny <= kFew) return LaunchDots<SALVO_REDUCE_DOT, kFew>(*dots, card, out, stream);
  return LaunchDots<SALVO_REDUCE_DOT, SALVO_MULTIVEC_MAX>(*dots, card, out, stream);
}

int SalvoCollapseLaunch(SalvoReduction kind, SalvoParts in, SalvoScalar *out, SalvoStream stream)
{
  if (kind == SALVO_REDUCE_MAX) return LaunchOverlapped<CollapseKernel<SALVO_REDUCE_MAX>>(in.count, kThreads, stream, in, out);
  return LaunchOverlapped<CollapseKernel<SALVO_REDUCE_DOT>>(in.count, kThreads, stream, in, out);
}
