// A solve's workspace. Each group of right-hand sides has its own, with one interlaced row to a slot: the plan's slots, then b.
//
// The plan's slots start out empty, each is written once, and a warp waits for an operand by reading until it is there. So a dependency
// costs one trip to the L2 cache and no fence.
#pragma once

#include <salvo/private/backend.h>
#include "sys/cuda/access.cuh"
#include "sys/cuda/launch.cuh"
#include "sys/cuda/mma.cuh"

namespace salvo
{

constexpr int Interlace = 16;  // right-hand sides in a group of many: a tensor-core multiply's rows
constexpr int MostSingles = 3; // up to this many are cheaper as groups of one

struct Workspace {
  SalvoScalar *data;
  int          width, groups;
  SalvoOffset  stride; // between groups; even

  explicit Workspace(const SalvoSweeps &s)
      : data(s.work), width(s.columns > MostSingles ? Interlace : 1), groups(CeilDiv(s.columns, width)),
        stride((((SalvoOffset)s.slots + s.factors.n) * width + 1) & ~(SalvoOffset)1)
  {
  }
};

// A lane's part of a row: one right-hand side, or two neighbours among many.
template <bool Many>
struct alignas(Many ? alignof(Pair) : alignof(SalvoScalar)) Cell {
  static constexpr int Width = Many ? 2 : 1;

  SalvoScalar v[Width];

  // Empty is a NaN of all ones, in each part, since those may arrive one by one.
  static __device__ SalvoScalar Empty() { return SalvoFromParts(SalvoFromBits(~SalvoBits()), SalvoFromBits(~SalvoBits())); }
  static __device__ bool        IsEmpty(SalvoScalar value)
  {
    return (SalvoHighBits(SalvoRe(value)) == ~0u) | (SALVO_COMPLEX && SalvoHighBits(SalvoIm(value)) == ~0u);
  }
  __device__ bool IsEmpty() const { return IsEmpty(v[0]) | IsEmpty(v[Width - 1]); }

  __device__ void Add(const Cell &other, SalvoReal factor)
  {
    for (int e = 0; e < Width; e++) v[e] += factor * other.v[e];
  }

  __device__ void Load(const SalvoScalar *address)
  {
    if constexpr (Many) {
      const Pair pair = LoadRelaxed(reinterpret_cast<const Pair *>(address));

      *this = {{pair.x, pair.y}};
    } else v[0] = LoadRelaxed(address);
  }

  // A NaN that looks empty becomes another.
  __device__ void Publish(SalvoScalar *address) const
  {
    const auto part = [](SalvoReal x) { return WithHighBits(x, min(SalvoHighBits(x), ~1u)); };
    const auto full = [&](SalvoScalar value) { return SalvoFromParts(part(SalvoRe(value)), part(SalvoIm(value))); };

    if constexpr (Many) StoreRelaxed(reinterpret_cast<Pair *>(address), Pair{full(v[0]), full(v[1])});
    else StoreRelaxed(address, full(v[0]));
  }
};

// interlace.cu. The first readies the workspace for the sweeps, and the second takes their result.
cudaError_t Deal(const SalvoSweeps &s, cudaStream_t stream);
cudaError_t Collect(const SalvoSweeps &s, cudaStream_t stream);

} // namespace salvo
