/* The host's kernels for AVX-512. */
#include "host.h"

#ifdef SALVO_HAVE_AVX_KERNELS
#include <immintrin.h>

#define KERNEL static inline __attribute__((target("avx512f,avx512vl,avx512dq,fma,popcnt,bmi2")))
#define LANES  8
#define HEIGHT 4
#define WIDTH  4
#include "lanes.h"

KERNEL Lanes LoadSome(const SalvoScalar *from, Mask mask)
{
  return _mm512_maskz_loadu_pd((__mmask8)mask, from);
}

KERNEL void StoreSome(SalvoScalar *to, Mask mask, Lanes v)
{
  _mm512_mask_storeu_pd(to, (__mmask8)mask, v);
}

KERNEL Lanes LoadSpread(const SalvoScalar *from, Mask mask)
{
  return _mm512_maskz_expandloadu_pd((__mmask8)mask, from);
}

KERNEL Mask NotNegative(const SalvoIndex *from, Mask mask)
{
  return _mm256_mask_cmpge_epi32_mask((__mmask8)mask, _mm256_maskz_loadu_epi32((__mmask8)mask, from), _mm256_setzero_si256());
}

KERNEL Lanes Keep(Lanes v, Mask mask)
{
  return _mm512_maskz_mov_pd((__mmask8)mask, v);
}

KERNEL Lanes SubtractProduct(Lanes from, Lanes a, SalvoScalar b)
{
  return _mm512_fnmadd_pd(a, _mm512_set1_pd(b), from);
}

KERNEL Lanes Larger(Lanes largest, Lanes v)
{
  return _mm512_max_pd(_mm512_abs_pd(v), largest);
}

KERNEL SalvoReal Largest(Lanes v)
{
  return _mm512_reduce_max_pd(v);
}

KERNEL SalvoScalar Sum(Lanes v)
{
  return _mm512_reduce_add_pd(v);
}

#include "factor.h"
#include "solve.h"
#include "sparse.h"

const SalvoHostKernels SalvoAvx512Kernels = {Factor, Solve, MultiplySparse};
#endif
