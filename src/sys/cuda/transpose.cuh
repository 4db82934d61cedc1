// Transposes in a warp's registers. Striped, register j of lane p holds item 32 j + p, as coalesced loads leave it. Owned, register i
// of lane l holds item M l + i.
//
// In round r, lane l gets its item (r + Skew(l)) % M. The skew makes those come from 32 different lanes even where M shares a factor
// with 32. What lane p gives then depends on r - p alone, so a rotation by p lines its registers up.
#pragma once

#include <salvo/private/types.h>

namespace salvo
{

template <int M>
struct WarpTranspose {
  static constexpr int kCommon = (M & -M) < 32 ? (M & -M) : 32; // the greatest common divisor with 32

  static __device__ void ToOwned(SalvoScalar (&items)[M])
  {
    const int   lane = threadIdx.x % 32;
    SalvoScalar given[M];

    Permute<true>(given, items);
    Rotate<M>(given, (M - lane % M) % M);
#pragma unroll
    for (int r = 0; r < M; r++) items[r] = __shfl_sync(~0u, given[r], lane * M + (r + Skew(lane)) % M);
    Rotate<kCommon, -1>(items, Skew(lane));
  }

  static __device__ void ToStriped(SalvoScalar (&items)[M])
  {
    const int   lane = threadIdx.x % 32;
    SalvoScalar taken[M];

    Rotate<kCommon>(items, Skew(lane));
#pragma unroll
    for (int r = 0; r < M; r++) taken[r] = __shfl_sync(~0u, items[r], Owner(lane, r));
    Rotate<M>(taken, lane % M);
    Permute<false>(taken, items);
  }

private:
  static __device__ int Skew(int lane) { return lane / (32 / kCommon); }

  // The register that a lane gives when the round less its own number is d.
  static constexpr __host__ __device__ int Given(int d)
  {
    const int skew = (M - d) % kCommon;
    int       j = skew * (M / kCommon);

    while ((32 * j + 2 * M - d - skew) % M) j++;
    return j;
  }

  // The l for which M l + (r + Skew(l)) % M is lane, modulo 32.
  static __device__ int Owner(int lane, int r)
  {
    constexpr int period = 32 / kCommon, odd = M / kCommon, inverse = odd * (2 - odd * odd); // modulo 64
    const int     skew = (lane - r) & (kCommon - 1);

    return skew * period + (((lane - (r + skew) % M) / kCommon * inverse) & (period - 1));
  }

  template <bool kGather, int D = 0>
  static __device__ void Permute(SalvoScalar (&byRound)[M], SalvoScalar (&striped)[M])
  {
    if constexpr (D < M) {
      constexpr int j = Given(D);

      if (kGather) byRound[D] = striped[j];
      else striped[j] = byRound[D];
      Permute<kGather, D + 1>(byRound, striped);
    }
  }

  // Register i takes register i + kSign amount, by one choice for each bit of the amount, which is below kBound.
  template <int kBound, int kSign = 1>
  static __device__ void Rotate(SalvoScalar (&items)[M], int amount)
  {
#pragma unroll
    for (int bit = 1; bit < kBound; bit *= 2) {
      SalvoScalar rotated[M];

#pragma unroll
      for (int i = 0; i < M; i++) rotated[i] = amount & bit ? items[(i + M + kSign * bit) % M] : items[i];
#pragma unroll
      for (int i = 0; i < M; i++) items[i] = rotated[i];
    }
  }
};

} // namespace salvo
