// Arithmetic that C++ cannot spell: the tensor-core multiply, and short reciprocals.
#pragma once

#include <salvo/private/types.h>

namespace salvo
{

__device__ inline SalvoReal WithHighBits(SalvoReal x, uint32_t high)
{
  return SALVO_BY_PRECISION(__hiloint2double(high, __double2loint(x)), __uint_as_float(high));
}

// The shuffle tells the compiler that a warp's lanes agree, so that branches on the result need no reconvergence.
__device__ inline int WarpIndex()
{
  return __shfl_sync(~0u, threadIdx.x / 32, 0);
}

// A warp's lanes form eight quads. In C = A B, a lane holds A at (quad, slot), B at (slot, quad), and C at (quad, 2 slot + {0, 1}).
__device__ inline int Quad()
{
  return threadIdx.x % 32 / 4;
}

__device__ inline int QuadSlot()
{
  return threadIdx.x % 4;
}

// C += A B for a 16 x 4 by 4 x 8 product, whose rows come as an upper and a lower eight.
__device__ inline void Mma(double (&upper)[2], double (&lower)[2], double aUpper, double aLower, double b)
{
#if __CUDA_ARCH__ >= 900
  asm volatile("mma.sync.aligned.m16n8k4.row.col.f64.f64.f64.f64 {%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
               : "+d"(upper[0]), "+d"(upper[1]), "+d"(lower[0]), "+d"(lower[1])
               : "d"(aUpper), "d"(aLower), "d"(b));
#else
  asm volatile("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0, %1}, {%2}, {%3}, {%0, %1};"
               : "+d"(upper[0]), "+d"(upper[1])
               : "d"(aUpper), "d"(b));
  asm volatile("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0, %1}, {%2}, {%3}, {%0, %1};"
               : "+d"(lower[0]), "+d"(lower[1])
               : "d"(aLower), "d"(b));
#endif
}

// The same for 16 x 8 by 8 x 8, whose inner indices are slot and slot + 4. On Hopper it is a tenth faster than two of the above.
__device__ inline void Mma(double (&upper)[2], double (&lower)[2], const double (&aUpper)[2], const double (&aLower)[2],
                           const double (&b)[2])
{
#if __CUDA_ARCH__ >= 900
  asm volatile("mma.sync.aligned.m16n8k8.row.col.f64.f64.f64.f64 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
               : "+d"(upper[0]), "+d"(upper[1]), "+d"(lower[0]), "+d"(lower[1])
               : "d"(aUpper[0]), "d"(aLower[0]), "d"(aUpper[1]), "d"(aLower[1]), "d"(b[0]), "d"(b[1]));
#else
  for (int k = 0; k < 2; k++) Mma(upper, lower, aUpper[k], aLower[k], b[k]);
#endif
}

// The tensor cores take 11 bits of a float, so it goes in as a high and a low part, and three products make one. They truncate their sums,
// so the accumulator is added outside them.
struct Split {
  unsigned high, low;

  __device__ explicit Split(float x)
  {
    asm("cvt.rna.tf32.f32 %0, %1;" : "=r"(high) : "f"(x));
    asm("cvt.rna.tf32.f32 %0, %1;" : "=r"(low) : "f"(x - __uint_as_float(high)));
  }
  __device__ unsigned Part(bool isLow) const { return isLow ? low : high; }
};

__device__ inline void Mma(float (&upper)[2], float (&lower)[2], const float (&aUpper)[2], const float (&aLower)[2], const float (&b)[2])
{
  const Split left[4] = {Split(aUpper[0]), Split(aLower[0]), Split(aUpper[1]), Split(aLower[1])}, right[2] = {Split(b[0]), Split(b[1])};
  float       sum[4] = {};

#pragma unroll
  for (int k = 0; k < 3; k++) {
    asm volatile("mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
                 : "+f"(sum[0]), "+f"(sum[1]), "+f"(sum[2]), "+f"(sum[3])
                 : "r"(left[0].Part(k == 0)), "r"(left[1].Part(k == 0)), "r"(left[2].Part(k == 0)), "r"(left[3].Part(k == 0)),
                   "r"(right[0].Part(k == 1)), "r"(right[1].Part(k == 1)));
  }
  for (int e = 0; e < 2; e++) {
    upper[e] += sum[e];
    lower[e] += sum[2 + e];
  }
}

__device__ inline void Mma(float (&upper)[2], float (&lower)[2], float aUpper, float aLower, float b)
{
  Mma(upper, lower, {aUpper, 0}, {aLower, 0}, {b, 0});
}

#if SALVO_COMPLEX
// The two inner indices of a real product serve a number's two parts: (ar, ai) . (br, -bi) is the real part, and (ar, ai) . (bi, br) the other.
__device__ inline void Mma(SalvoScalar (&upper)[2], SalvoScalar (&lower)[2], SalvoScalar aUpper, SalvoScalar aLower, SalvoScalar b)
{
  const SalvoReal top[2] = {aUpper.re, aUpper.im}, bottom[2] = {aLower.re, aLower.im}, forReal[2] = {b.re, -b.im},
                  forImaginary[2] = {b.im, b.re};
  SalvoReal       re[2][2] = {{upper[0].re, upper[1].re}, {lower[0].re, lower[1].re}},
                  im[2][2] = {{upper[0].im, upper[1].im}, {lower[0].im, lower[1].im}};

  Mma(re[0], re[1], top, bottom, forReal);
  Mma(im[0], im[1], top, bottom, forImaginary);
  for (int e = 0; e < 2; e++) {
    upper[e] = {re[0][e], im[0][e]};
    lower[e] = {re[1][e], im[1][e]};
  }
}

__device__ inline void Mma(SalvoScalar (&upper)[2], SalvoScalar (&lower)[2], const SalvoScalar (&aUpper)[2], const SalvoScalar (&aLower)[2],
                           const SalvoScalar (&b)[2])
{
  for (int k = 0; k < 2; k++) Mma(upper, lower, aUpper[k], aLower[k], b[k]);
}
#endif

// 1 / sqrt(x) within two ulps, for a normal x.
__device__ inline double ReciprocalRoot(double x)
{
  double y;

  asm("rsqrt.approx.ftz.f64 %0, %1;" : "=d"(y) : "d"(x));
  const double error = fma(-x * y, y, 1.0);
  return fma(y * error, fma(0.375, error, 0.5), y);
}

// Within an ulp, in half the dependent steps of a division. Subnormal numbers count as zero.
__device__ inline double Reciprocal(double x)
{
  double y;

  asm("rcp.approx.ftz.f64 %0, %1;" : "=d"(y) : "d"(x));
  const double error = fma(-x, y, 1.0);
  return fma(y, fma(error, error, error), y);
}

__device__ inline float ReciprocalRoot(float x)
{
  return __frsqrt_rn(x);
}

__device__ inline float Reciprocal(float x)
{
  return __frcp_rn(x);
}

#if SALVO_COMPLEX
__device__ inline SalvoScalar Reciprocal(SalvoScalar z)
{
  const SalvoReal   shrink = Reciprocal(SalvoRoughAbs(z));
  const SalvoScalar unit = SalvoConj(z) * shrink;

  return unit * (Reciprocal(unit.re * unit.re + unit.im * unit.im) * shrink);
}
#endif

} // namespace salvo
