/* The host's kernels for AVX2 with FMA. */
#include "host.h"

#ifdef SALVO_HAVE_AVX_KERNELS
#include <immintrin.h>

#define KERNEL static inline __attribute__((target("avx2,fma,popcnt")))
#define LANES  4
#define HEIGHT 2
#define WIDTH  6
#include "lanes.h"

/* By mask: lanes of all ones, and the 32-bit halves that spread consecutive scalars over its lanes. */
#define BIT(m, lane)    ((m) >> (lane) & 1)
#define RANK(m, lane)   __builtin_popcount((m) & ((1 << (lane)) - 1))
#define CHOSEN(m, lane) -BIT(m, lane)
#define HALVES(m, lane) 2 * RANK(m, lane), 2 * RANK(m, lane) + 1
#define ROW(F, m)       [m] = {F(m, 0), F(m, 1), F(m, 2), F(m, 3)}
#define ROWS(F, m)      ROW(F, m), ROW(F, m + 1), ROW(F, m + 2), ROW(F, m + 3)

static const __v4di chosen[] = {ROWS(CHOSEN, 0), ROWS(CHOSEN, 4), ROWS(CHOSEN, 8), ROWS(CHOSEN, 12)};
static const __v8si spread[] = {ROWS(HALVES, 0), ROWS(HALVES, 4), ROWS(HALVES, 8), ROWS(HALVES, 12)};

KERNEL Lanes LoadSome(const SalvoScalar *from, Mask mask)
{
  return _mm256_maskload_pd(from, chosen[mask]);
}

/* A masked store is slow on AMD's processors. */
KERNEL void StoreSome(SalvoScalar *to, Mask mask, Lanes v)
{
  if (mask == ALL_LANES) Store(to, v);
  else _mm256_maskstore_pd(to, chosen[mask], v);
}

KERNEL Lanes Keep(Lanes v, Mask mask)
{
  return _mm256_and_pd(v, (__m256d)chosen[mask]);
}

KERNEL Lanes LoadSpread(const SalvoScalar *from, Mask mask)
{
  return Keep((Lanes)_mm256_permutevar8x32_ps((__m256)LoadSome(from, LanesBelow(__builtin_popcount(mask))), (__m256i)spread[mask]), mask);
}

KERNEL Mask NotNegative(const SalvoIndex *from, Mask mask)
{
  const __m128i lanes = _mm_sllv_epi32(_mm_set1_epi32((int)mask), _mm_setr_epi32(31, 30, 29, 28));

  return mask & ~_mm_movemask_ps((__m128)_mm_maskload_epi32(from, lanes));
}

KERNEL Lanes SubtractProduct(Lanes from, Lanes a, SalvoScalar b)
{
  return _mm256_fnmadd_pd(a, _mm256_set1_pd(b), from);
}

KERNEL Lanes Larger(Lanes largest, Lanes v)
{
  return _mm256_max_pd(_mm256_andnot_pd(_mm256_set1_pd(-0.0), v), largest);
}

KERNEL SalvoReal Largest(Lanes v)
{
  const __m128d half = _mm_max_pd(_mm256_castpd256_pd128(v), _mm256_extractf128_pd(v, 1));

  return PetscMax(half[0], half[1]);
}

KERNEL SalvoScalar Sum(Lanes v)
{
  const __m128d half = _mm256_castpd256_pd128(v) + _mm256_extractf128_pd(v, 1);

  return half[0] + half[1];
}

#include "factor.h"
#include "solve.h"
#include "sparse.h"

const SalvoHostKernels SalvoAvx2Kernels = {Factor, Solve, MultiplySparse};
#endif
