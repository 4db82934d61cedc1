// A crew on the GPU. shared/crew.h includes this, and says what each function does.
#pragma once

#include <cub/warp/warp_scan.cuh>
#include <cuda/atomic>

#define CREW      static __device__ __forceinline__
#define CREW_STEP static __device__ __noinline__

// One for each block of a crew that has several. A crew has its first block's board of its depth.
struct Mail {
  struct alignas(128) {
    Board board;
  } boards[DEPTHS];
  alignas(128) uint64_t sum;
};
static_assert(sizeof(Mail) == SALVO_BOARD_BYTES);

// A barrier between blocks costs as much as this many edges for each thread of one. Past that, a thread gets about FAIR_WORK.
constexpr int LONE_WORK = 8, FAIR_WORK = 2;

// Indices of shared memory for each thread. With more, too little is left of the cache.
constexpr int NEARBY = 24;

CREW int Rank(const Crew *crew)
{
  return crew->rank;
}

CREW int Size(const Crew *crew)
{
  return crew->size;
}

// The blocks of a crew are consecutive and fit on the card together, so all of them start.
CREW void Barrier(Crew *crew)
{
  __syncthreads();
  if (crew->blocks == 1) return;
  crew->awaited += crew->blocks;
  if (!threadIdx.x) {
    const cuda::atomic_ref<unsigned, cuda::thread_scope_device> arrived(crew->board->arrived);

    arrived.fetch_add(1, cuda::memory_order_release);
    while (int(arrived.load(cuda::memory_order_relaxed) - crew->awaited) < 0) {
    }
    cuda::atomic_thread_fence(cuda::memory_order_acquire, cuda::thread_scope_device);
  }
  __syncthreads();
}

// The board of one block is in shared memory. That of several has been zeroed.
CREW Crew Muster(int rank, int blocks, Mail *mail, int depth, int number)
{
  __shared__ Board boards[DEPTHS];

  if (!threadIdx.x) boards[depth] = {};
  __syncthreads();
  return {rank, blocks * int(blockDim.x), 0, blocks == 1 ? &boards[depth] : &mail->boards[depth].board, number, blocks, depth, 0, mail};
}

CREW void Sync(Crew *crew);

CREW int Share(Crew *crew, int most, SalvoOffset work, Crew *own)
{
  const int crews = min(most, crew->blocks), block = crew->rank / blockDim.x, depth = crew->depth + 1;
  const int blocks = work <= LONE_WORK * blockDim.x ? 1 : min(SalvoOffset(crew->blocks / crews), work / (FAIR_WORK * blockDim.x));
  const int number = block / blocks;

  if (blocks > 1) {
    if (!threadIdx.x) crew->mail[block].boards[depth].board = {};
    Sync(crew);
  }
  *own =
      Muster(crew->rank - number * blocks * blockDim.x, blocks, crew->mail + number * blocks, depth, number < crews ? number : INT32_MAX);
  return crews;
}

CREW Room Nearby(const Crew *crew)
{
  extern __shared__ SalvoIndex nearby[];

  return {nearby, nearby + (crew->blocks == 1 ? NEARBY * crew->size : 0)};
}

// Idle threads share out the edges. So do busy ones where rows are long, which makes their loads coalesce.
CREW Lanes LanesFor(const Crew *crew, const SalvoGraph *g, SalvoIndex vertices)
{
  const int degree = 32 - __clz(g->edges) - (32 - __clz(g->n)), idle = __clz(vertices) - __clz(crew->size);
  const int shift = max(0, min(5, max(degree - 3, min(degree + 1, idle - 1))));

  return {shift, crew->rank & ((1 << shift) - 1)};
}

template <typename T, typename Combine>
CREW T LaneReduce(Lanes lanes, T value, Combine combine)
{
  const unsigned mask = (~0u >> (32 - (1 << lanes.shift))) << (threadIdx.x % 32 - lanes.lane);

  for (int k = 0; k < lanes.shift; k++) value = combine(value, __shfl_xor_sync(mask, value, 1 << k));
  return value;
}

CREW SalvoIndex LaneSum(Lanes lanes, SalvoIndex value)
{
  return LaneReduce(lanes, value, [](auto a, auto b) { return a + b; });
}

CREW uint64_t LaneMax(Lanes lanes, uint64_t value)
{
  return LaneReduce(lanes, value, [](auto a, auto b) { return a > b ? a : b; });
}

CREW void Increase(SalvoIndex *sum, SalvoIndex value)
{
  atomicAdd(sum, value);
}

CREW bool Leads(unsigned peers)
{
  return threadIdx.x % 32 == __ffs(peers) - 1;
}

CREW void IncreaseCommon(SalvoIndex *sum, SalvoIndex value)
{
  const unsigned peers = __match_any_sync(__activemask(), unsigned(uintptr_t(sum)));

  value = __reduce_add_sync(peers, value);
  if (Leads(peers) && value) atomicAdd(sum, value);
}

// All threads that are at this call together must name the same count.
CREW SalvoIndex Increment(SalvoIndex *count)
{
  const unsigned peers = __activemask();
  SalvoIndex     first = 0;

  if (Leads(peers)) first = atomicAdd(count, __popc(peers));
  return __shfl_sync(peers, first, __ffs(peers) - 1) + __popc(peers & ((1u << threadIdx.x % 32) - 1));
}

CREW void Raise(SalvoIndex *largest, SalvoIndex value)
{
  atomicMax(largest, value);
}

CREW SalvoIndex Replace(SalvoIndex *place, SalvoIndex expected, SalvoIndex value)
{
  return atomicCAS(place, expected, value);
}

CREW bool Mark(SalvoIndex *bits, SalvoIndex k)
{
  return !(atomicOr(reinterpret_cast<unsigned *>(bits) + (k >> 5), 1u << (k & 31)) >> (k & 31) & 1);
}

CREW void Store(SalvoIndex *place, SalvoIndex value)
{
  atomicExch(place, value);
}

CREW SalvoIndex Peek(const SalvoIndex *place)
{
  return *(const volatile SalvoIndex *)place;
}

// The block's size is chosen at the launch, so this goes by warps.
CREW uint64_t ScanBlock(uint64_t item, uint64_t &sum)
{
  using WarpScan = cub::WarpScan<uint64_t>;
  __shared__ WarpScan::TempStorage unused;
  __shared__ uint64_t              byWarp[32];
  const unsigned                   lane = threadIdx.x % 32, warp = threadIdx.x / 32;
  uint64_t                         inWarp, beforeWarp;

  WarpScan(unused).ExclusiveSum(item, inWarp, sum);
  __syncthreads();
  if (!lane) byWarp[warp] = sum;
  __syncthreads();
  WarpScan(unused).ExclusiveSum(lane < blockDim.x / 32 ? byWarp[lane] : 0, beforeWarp, sum);
  return inWarp + __shfl_sync(~0u, beforeWarp, warp);
}

// Each block takes a stretch.
CREW uint64_t Scan(Crew *crew, uint64_t *items, SalvoIndex count)
{
  const SalvoIndex block = crew->rank / blockDim.x, stretch = (count + crew->blocks - 1) / crew->blocks;
  const SalvoIndex first = block * stretch, end = min(count, first + stretch);
  uint64_t         before = 0, all = 0, sum;

  Sync(crew);
  if (crew->blocks > 1) {
    for (SalvoIndex k = first + threadIdx.x; k < end; k += blockDim.x) before += items[k];
    ScanBlock(before, sum);
    if (!threadIdx.x) crew->mail[block].sum = sum;
    Sync(crew);
    before = 0;
    for (SalvoIndex k = threadIdx.x; k < crew->blocks; k += blockDim.x) (k < block ? before : all) += crew->mail[k].sum;
    ScanBlock(before, before);
    ScanBlock(all, all);
    all += before;
  }
  for (SalvoIndex k = first + threadIdx.x; k - SalvoIndex(threadIdx.x) < end; k += blockDim.x, before += sum) {
    const uint64_t inBlock = ScanBlock(k < end ? items[k] : 0, sum);

    if (k < end) items[k] = before + inBlock;
  }
  Sync(crew);
  return crew->blocks > 1 ? all : before;
}
