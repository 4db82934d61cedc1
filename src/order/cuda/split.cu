// The kernels of the nested dissection.
#include "order/shared/split.h"
#include "sys/cuda/launch.cuh"

namespace
{

__global__ __launch_bounds__(SALVO_SPLIT_THREADS) void SplitPieces(const __grid_constant__ SalvoDissection d, const SalvoSplitJob *jobs,
                                                                   const SalvoIndex *jobOf, SalvoIndex *room, Mail *mail, SalvoPiece *sides)
{
  const SalvoIndex     j = jobOf[blockIdx.x];
  const SalvoSplitJob &job = jobs[j];
  Crew                 crew = Muster((blockIdx.x - job.firstBlock) * blockDim.x + threadIdx.x, job.blocks, mail + job.firstBlock, 0, 0);
  SalvoPiece           made[SALVO_SIDES];

  Split(&crew, &d, job.piece, room + job.room, made);
  for (int k = 0; k < SALVO_SIDES && !crew.rank; k++) sides[SALVO_SIDES * j + k] = made[k];
}

// A block is one thread, for which the card has as much shared memory as a leaf needs.
__global__ void OrderLeaves(const __grid_constant__ SalvoDissection d, const SalvoPiece *leaves)
{
  __shared__ Leaf leaf;

  OrderLeafPiece(&d, &leaves[blockIdx.x], &leaf);
}

} // namespace

int SalvoCudaSplitPieces(const SalvoDissection *d, const SalvoSplitJob *jobs, const SalvoIndex *jobOf, SalvoIndex blocks, int threads,
                         SalvoIndex *room, void *boards, SalvoPiece *sides, SalvoStream stream)
{
  constexpr size_t perThread = NEARBY * sizeof(SalvoIndex);

  if (const cudaError_t error = salvo::AllowShared<SplitPieces>(SALVO_SPLIT_THREADS * perThread)) return error;
  return salvo::Launch(SplitPieces, blocks, threads, threads * perThread, stream, *d, jobs, jobOf, room, static_cast<Mail *>(boards),
                       sides);
}

int SalvoCudaOrderLeaves(const SalvoDissection *d, const SalvoPiece *leaves, SalvoIndex count, SalvoStream stream)
{
  return salvo::Launch(OrderLeaves, count, 1, 0, stream, *d, leaves);
}
