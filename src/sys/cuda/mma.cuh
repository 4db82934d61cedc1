// FP64 arithmetic that C++ cannot spell: the tensor-core multiply, and short reciprocals.
#pragma once

namespace salvo
{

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

} // namespace salvo
