// All inner products of two sets of vectors. A thread has no room for that many sums, so a warp holds them in tensor-core fragments.
#include "reduce.cuh"
#include <sys/cuda/access.cuh>
#include <sys/cuda/mma.cuh>

using namespace salvo;
using namespace salvo::multivec;

namespace
{

constexpr int kGramWarps = 4;                                        // one for each tile of the largest result
constexpr int kSide = 8;                                             // vectors to a fragment
constexpr int kStep = 16;                                            // rows that a warp takes at once: a cache line of doubles
constexpr int kMostFragments = SALVO_MULTIVEC_MAX_BLOCK / 2 / kSide; // on a tile's side

// As many as the registers allow, given a tile's fragments on each side. ptxas refuses the multiply with fewer than 64, and
// floats need more for their high and low parts.
constexpr int BlocksPerSM(int x, int y)
{
  return 512 / std::max(64, SALVO_PARTS * (9 * CeilDiv(x, 2) * y + 10 * (x + y)) + SALVO_BY_PRECISION(25, 60));
}

using Vectors = List<const SalvoScalar *, SALVO_MULTIVEC_MAX_BLOCK>;

struct Arguments {
  SalvoOffset n;
  int         nx, ny;
  SalvoParts  out;
  Vectors     x, y;
  bool        conjugate;
};

// Picks a lane's vector in each fragment, and returns the union of their addresses' bits. Places past the end of the list repeat its
// last vector, and their sums are dropped.
template <int kFragments>
__device__ uintptr_t Select(const Vectors &list, int count, int first, const SalvoScalar *(&vectors)[kFragments])
{
  uintptr_t bits = 0;
#pragma unroll
  for (int f = 0; f < kFragments; f++) {
    vectors[f] = list[min(first + f * kSide, count - 1)];
    bits |= reinterpret_cast<uintptr_t>(vectors[f]);
  }
  return bits;
}

// A sum takes its rows in any order, so each lane loads four adjacent ones and gives one to each of four multiplications.
template <int kFragments>
__device__ void Load(const SalvoScalar *const (&vectors)[kFragments], SalvoOffset row, SalvoOffset n, bool inPairs,
                     SalvoScalar (&to)[kFragments][4])
{
  if (inPairs) {
#pragma unroll
    for (int i = 0; i < 2 * kFragments; i++) {
      const Pair pair = reinterpret_cast<const Pair *>(vectors[i / 2] + row)[i % 2];
      to[i / 2][i % 2 * 2] = pair.x;
      to[i / 2][i % 2 * 2 + 1] = pair.y;
    }
  } else {
#pragma unroll
    for (int i = 0; i < 4 * kFragments; i++) to[i / 4][i % 4] = row + i % 4 < n ? vectors[i / 4][row + i % 4] : 0;
  }
}

// The tensor cores take the fragments of x in twos, so a lone one is paired with itself.
template <int kX, int kY>
__device__ void MultiplyAdd(const SalvoScalar (&x)[kX][4], const SalvoScalar (&y)[kY][4], bool conjugate, SalvoScalar (&sums)[kX][kY][2])
{
  constexpr int kPairs = CeilDiv(kX, 2);
#pragma unroll
  for (int i = 0; i < 4 * kPairs * kY; i++) {
    const int   f = i % kPairs * 2, g = i / kPairs % kY, k = i / kPairs / kY, partner = f + (kX > 1);
    SalvoScalar dropped[2] = {};
    Mma(sums[f][g], kX > 1 ? sums[partner][g] : dropped, SalvoConjIf(conjugate, x[f][k]), SalvoConjIf(conjugate, x[partner][k]), y[g][k]);
  }
}

// The warps of a block take different tiles of the result and the same rows, or the same tile and different rows.
template <int kX, int kY>
__global__ __launch_bounds__(32 * kGramWarps, BlocksPerSM(kX, kY)) void GramKernel(const __grid_constant__ Arguments a)
{
  constexpr int          kTileX = kSide * kX, kTileY = kSide * kY;
  __shared__ SalvoScalar results[kGramWarps][kTileY][kTileX];
  const int              warp = threadIdx.x / 32, member = Quad(), quarter = QuadSlot();
  const int              tilesX = CeilDiv(a.nx, kTileX), tiles = tilesX * CeilDiv(a.ny, kTileY), slices = kGramWarps / tiles;
  const SalvoScalar     *x[kX], *y[kY];
  SalvoScalar            sums[kX][kY][2] = {};
  const uintptr_t        addressBits =
      Select(a.x, a.nx, warp % tilesX * kTileX + member, x) | Select(a.y, a.ny, warp % tiles / tilesX * kTileY + member, y);
  const bool aligned = __all_sync(~0u, addressBits % alignof(Pair) == 0);
  AwaitPredecessor();
#pragma unroll 1
  for (SalvoOffset row = (blockIdx.x * slices + warp / tiles) * kStep; row < a.n; row += gridDim.x * slices * kStep) {
    SalvoScalar xs[kX][4], ys[kY][4];
    const auto  load = [&](bool inPairs) {
      Load(x, row + 4 * quarter, a.n, inPairs, xs);
      Load(y, row + 4 * quarter, a.n, inPairs, ys);
    };
    if (aligned && row + kStep <= a.n) load(true);
    else load(false);
    MultiplyAdd(xs, ys, a.conjugate, sums);
  }
#pragma unroll
  for (int i = 0; i < 2 * kX * kY; i++) {
    const int f = i % kX, g = i / kX % kY, k = i / kX / kY;
    results[warp][g * kSide + 2 * quarter + k][f * kSide + member] = sums[f][g][k];
  }
  __syncthreads();
  for (int result = threadIdx.x; result < a.out.count; result += blockDim.x) {
    const int   i = result % a.nx, j = result / a.nx;
    SalvoScalar sum = 0;
    for (int w = i / kTileX + j / kTileY * tilesX; w < kGramWarps; w += tiles) sum += results[w][j % kTileY][i % kTileX];
    PublishPart(a.out, result, sum);
  }
}

int Fragments(int vectors)
{
  return vectors <= kSide ? 1 : vectors <= 2 * kSide ? 2 : kMostFragments;
}

template <int kX = kMostFragments, int kY = kMostFragments>
cudaError_t LaunchGram(const Arguments &a, cudaStream_t stream)
{
  if constexpr (kX > 1)
    if (Fragments(a.nx) < kX) return LaunchGram<kX / 2, kY>(a, stream);
  if constexpr (kY > 1)
    if (Fragments(a.ny) < kY) return LaunchGram<kX, kY / 2>(a, stream);
  return LaunchOverlapped<GramKernel<kX, kY>>(a.out.parts, 32 * kGramWarps, stream, a);
}

} // namespace

int SalvoGramCountParts(const SalvoDots *dots, SalvoCard card)
{
  const SalvoOffset tiles = CeilDiv<SalvoOffset>(dots->n, kGramWarps * kStep);
  return BalancedBlocks(tiles, BlocksPerSM(Fragments(dots->nx), Fragments(dots->ny)) * card.multiprocessors);
}

int SalvoGramLaunch(const SalvoDots *dots, SalvoParts out, SalvoStream stream)
{
  return LaunchGram({dots->n, dots->nx, dots->ny, out, {dots->x, dots->nx}, {dots->y, dots->ny}, dots->conjugation != SALVO_CONJUGATE_NONE},
                    stream);
}
