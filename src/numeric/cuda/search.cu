// The pivot search's kernels: a block to a front for its panel, and a block to a slice of columns for the rest.
#include "kernels.h"
#include "numeric/shared/search_front.h"
#include "sys/cuda/launch.cuh"
#include "sys/cuda/tile.cuh"

namespace salvo
{
namespace
{

constexpr int Threads = 256;

__global__ void __launch_bounds__(Threads) AssembleKernel(const __grid_constant__ SalvoSearchLevel level)
{
  SalvoSearchAssemble(&level, level.slices[blockIdx.x]);
}

__global__ void __launch_bounds__(Threads) PanelKernel(const __grid_constant__ SalvoSearchLevel level)
{
  SalvoSearchPanel(&level, blockIdx.x);
}

// Subtracts the panel from a slice, a tile at a time.
__global__ void __launch_bounds__(32) UpdateKernel(const __grid_constant__ SalvoSearchLevel level)
{
  using Slice = Tile<SALVO_SEARCH_SLICE>;
  __shared__ Slice::Staging staging;
  const SalvoSearchSlice    slice = level.slices[blockIdx.x];
  const SalvoSearchView     v = SalvoSearchViewOf(&level, slice.front);
  const SalvoOffset         rows = v.f.rows;
  Slice                     tile;

  tile.columns = min(SALVO_SEARCH_SLICE, v.f.rows - slice.column);
  for (int first = blockIdx.y * SALVO_SEARCH_SLICE; v.f.panel && first < rows; first += gridDim.y * SALVO_SEARCH_SLICE) {
    tile.rows = min(SALVO_SEARCH_SLICE, v.f.rows - first);
    tile.Clear();
    for (int begin = 0; begin < v.f.panel; begin += Slice::Chunk) {
      __syncthreads();
#pragma unroll
      for (int k = 0; k < Slice::Chunk; k++) {
        const int  i = threadIdx.x;
        const bool due = begin + k < v.f.panel;

        staging.a[k][i] = due && i < tile.rows ? v.panel[0][first + i + (begin + k) * rows] : 0;
        staging.b[k][i] = due && i < tile.columns ? v.panel[1][slice.column + i + (begin + k) * rows] : 0;
      }
      __syncthreads();
      tile.MultiplyChunk<false>(staging.a, staging.b, v.f.panel - begin);
    }
    // All the loads first, since the compiler cannot tell them from the stores.
    tile.Stream([&](int j) {
      return [column = v.a + first + (slice.column + j) * rows](SalvoScalar &entry, int i, int down) { entry = column[i + down] - entry; };
    });
    tile.Stream([&](int j) {
      return [column = v.a + first + (slice.column + j) * rows](SalvoScalar &entry, int i, int down) { column[i + down] = entry; };
    });
  }
}

} // namespace
} // namespace salvo

using namespace salvo;

int SalvoCudaSearchAssemble(const SalvoSearchLevel *level, SalvoStream stream)
{
  return Launch(AssembleKernel, level->sliceCount, Threads, 0, stream, *level);
}

int SalvoCudaSearchPanel(const SalvoSearchLevel *level, SalvoStream stream)
{
  return Launch(PanelKernel, level->frontCount, Threads, 0, stream, *level);
}

// A front has as many tiles down as it has slices across.
int SalvoCudaSearchUpdate(const SalvoSearchLevel *level, SalvoStream stream)
{
  return Launch(UpdateKernel, dim3(level->sliceCount, CeilDiv(level->sliceCount, level->frontCount)), 32, 0, stream, *level);
}
