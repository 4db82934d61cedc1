// Moves right-hand sides between the caller's columns and a solve's workspace, permuting and scaling them on the way.
#include "workspace.cuh"

namespace salvo
{
namespace
{

constexpr int Threads = 256;

// Among many, a warp takes 8 rows and 8 columns at a time, which fills whole sectors in both layouts.
template <bool Many>
struct Share {
  static constexpr int Lanes = Many ? 4 : 1, Turns = Many ? 2 : 1; // to a row
  static constexpr int Width = Many ? Interlace : 1;

  const SalvoOffset thread = (SalvoOffset)blockIdx.x * Threads + threadIdx.x, row = thread / Lanes;

  static __device__ int Column(int turn) { return Many ? 8 * turn + 2 * (threadIdx.x % Lanes) : 0; }
};

template <bool Many>
__global__ void __launch_bounds__(Threads) DealKernel(const __grid_constant__ SalvoSweeps s, Workspace work)
{
  const Share<Many>  share;
  const int          side = s.transpose;
  SalvoScalar *const slots = work.data + blockIdx.y * work.stride;
  const SalvoOffset  filled = (SalvoOffset)s.slots * share.Width;

  AwaitPredecessor();
  for (SalvoOffset k = share.thread; k < filled / Cell<Many>::Width; k += (SalvoOffset)gridDim.x * Threads) {
    Cell<Many> empty;

    for (SalvoScalar &entry : empty.v) entry = Cell<Many>::Empty();
    reinterpret_cast<Cell<Many> *>(slots)[k] = empty;
  }
  if (share.row >= s.factors.n) return;

  const SalvoReal    scale = s.forward ? s.factors.scale[side][share.row] : 1;
  SalvoScalar *const to = slots + filled + (SalvoOffset)s.factors.position[side][share.row] * share.Width;
  Cell<Many>         cells[share.Turns];

#pragma unroll
  for (int n = 0; n < share.Turns * Cell<Many>::Width; n++) {
    const int turn = n / Cell<Many>::Width, e = n % Cell<Many>::Width, column = blockIdx.y * share.Width + share.Column(turn) + e;

    cells[turn].v[e] = column < s.columns ? scale * SalvoConjIf(SalvoConjugatesInput(&s), s.b[share.row + column * s.ldb]) : 0;
  }
#pragma unroll
  for (int turn = 0; turn < share.Turns; turn++) cells[turn].Publish(to + share.Column(turn));
}

template <bool Many>
__global__ void __launch_bounds__(Threads) CollectKernel(const __grid_constant__ SalvoSweeps s, Workspace work)
{
  const Share<Many>   share;
  const SalvoFactors &f = s.factors;
  const int           side = !s.transpose, row = min(share.row, (SalvoOffset)f.n - 1), position = f.position[side][row];
  const SalvoReal     scale = s.backward ? f.scale[side][row] : f.hermitian && SalvoRe(f.pivots[position]) < 0 ? -1 : 1;
  const SalvoScalar  *from = work.data + blockIdx.y * work.stride + ((SalvoOffset)position + (s.backward ? f.n : 0)) * share.Width;
  Cell<Many>          cells[share.Turns];

  AwaitPredecessor();
  if (share.row >= f.n) return;
#pragma unroll
  for (int turn = 0; turn < share.Turns; turn++) cells[turn].Load(from + share.Column(turn));
#pragma unroll
  for (int n = 0; n < share.Turns * Cell<Many>::Width; n++) {
    const int    turn = n / Cell<Many>::Width, e = n % Cell<Many>::Width, column = blockIdx.y * share.Width + share.Column(turn) + e;
    SalvoScalar *x = s.x + row + column * s.ldx;

    if (column < s.columns) *x = scale * SalvoConjIf(SalvoConjugatesOutput(&s), cells[turn].v[e]) + (s.accumulate ? *x : 0);
  }
}

template <auto One, auto Many>
cudaError_t ForEachRow(const SalvoSweeps &s, cudaStream_t stream)
{
  const Workspace work(s);
  const bool      many = work.width > 1;
  const dim3      grid(CeilDiv(s.factors.n, Threads / (many ? Share<true>::Lanes : 1)), work.groups);

  return many ? LaunchOverlapped<Many>(grid, Threads, stream, s, work) : LaunchOverlapped<One>(grid, Threads, stream, s, work);
}

} // namespace

cudaError_t Deal(const SalvoSweeps &s, cudaStream_t stream)
{
  return ForEachRow<DealKernel<false>, DealKernel<true>>(s, stream);
}

cudaError_t Collect(const SalvoSweeps &s, cudaStream_t stream)
{
  return ForEachRow<CollectKernel<false>, CollectKernel<true>>(s, stream);
}

} // namespace salvo
