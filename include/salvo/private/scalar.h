/* PETSc's scalar, real or complex and single or double, as both C files and kernels spell it. In a real build the functions on complex
   numbers cost nothing. */
#pragma once

#include <float.h>
#include <math.h>
#include <petscconf.h>
#include <stdint.h>
#include <string.h>

#ifdef __CUDACC__
#define SALVO_INLINE static __host__ __device__ inline
#else
#define SALVO_INLINE static inline
#endif

#ifdef PETSC_USE_REAL_SINGLE
#define SALVO_SINGLE                           1
#define SALVO_BY_PRECISION(inDouble, inSingle) inSingle
#else
#define SALVO_SINGLE                           0
#define SALVO_BY_PRECISION(inDouble, inSingle) inDouble
#endif

typedef SALVO_BY_PRECISION(double, float) SalvoReal;      /* PetscReal */
typedef SALVO_BY_PRECISION(uint64_t, uint32_t) SalvoBits; /* of one */

#define SALVO_EPSILON  SALVO_BY_PRECISION(DBL_EPSILON, FLT_EPSILON)
#define SALVO_REAL_MIN SALVO_BY_PRECISION(DBL_MIN, FLT_MIN)

/* A tolerance of this size in double precision, and of as many rounding errors in single. */
#define SALVO_SCALED(tolerance) ((SalvoReal)((tolerance) / DBL_EPSILON * SALVO_EPSILON))

#ifndef PETSC_USE_COMPLEX
#define SALVO_COMPLEX 0

typedef SalvoReal SalvoScalar;

#define SalvoRe(z)                 (z)
#define SalvoIm(z)                 ((SalvoReal)0)
#define SalvoFromParts(real, imag) ((SalvoReal)(real))

#elif defined(__CUDACC__)
#define SALVO_COMPLEX 1

#include <salvo/private/complex.cuh>

typedef salvo::Complex<SalvoReal> SalvoScalar;

#define SalvoRe(z)                 (SalvoScalar(z).re)
#define SalvoIm(z)                 (SalvoScalar(z).im)
#define SalvoFromParts(real, imag) SalvoScalar(real, imag)

#else
#define SALVO_COMPLEX 1

/* A kernel's is aligned to its whole size, so a struct that both sides use declares such a member with SALVO_SCALAR_ALIGNED. */
typedef SALVO_BY_PRECISION(double _Complex, float _Complex) SalvoScalar;

#define SalvoRe(z)                 (__real__(z))
#define SalvoIm(z)                 (__imag__(z))
#define SalvoFromParts(real, imag) __builtin_complex((SalvoReal)(real), (SalvoReal)(imag))
#endif

#define SALVO_PARTS          (1 + SALVO_COMPLEX)                    /* real numbers in a scalar */
#define SALVO_WORDS          (1 + (SALVO_COMPLEX && !SALVO_SINGLE)) /* its size in 8 bytes, rounded up */
#define SALVO_SCALAR_ALIGNED __attribute__((aligned(sizeof(SalvoScalar))))

SALVO_INLINE SalvoScalar SalvoConjIf(bool condition, SalvoScalar z)
{
  return SalvoFromParts(SalvoRe(z), condition ? -SalvoIm(z) : SalvoIm(z));
}

SALVO_INLINE SalvoScalar SalvoConj(SalvoScalar z)
{
  return SalvoConjIf(true, z);
}

SALVO_INLINE SalvoScalar SalvoRealIf(bool condition, SalvoScalar z)
{
  return SalvoFromParts(SalvoRe(z), condition ? 0 : SalvoIm(z));
}

SALVO_INLINE bool SalvoIsNan(SalvoScalar z)
{
  return isnan(SalvoRe(z)) || isnan(SalvoIm(z));
}

/* Between |z| and 1.42 |z|, without a root. */
SALVO_INLINE SalvoReal SalvoRoughAbs(SalvoScalar z)
{
  return SALVO_COMPLEX ? fabs(SalvoRe(z)) + fabs(SalvoIm(z)) : fabs(SalvoRe(z));
}

/* hypot() is slow, and needed only where the square is out of range. */
SALVO_INLINE SalvoReal SalvoAbs(SalvoScalar z)
{
  const SalvoReal square = SalvoRe(z) * SalvoRe(z) + SalvoIm(z) * SalvoIm(z);

  if (!SALVO_COMPLEX || SalvoIm(z) == 0) return fabs(SalvoRe(z));
  return square >= SALVO_REAL_MIN && square <= 1 / SALVO_REAL_MIN ? sqrt(square) : hypot(SalvoRe(z), SalvoIm(z));
}

/* copysign() for scalars: the number of this magnitude in the direction of z. */
SALVO_INLINE SalvoScalar SalvoWithPhase(SalvoReal magnitude, SalvoScalar z)
{
  if (!SALVO_COMPLEX || SalvoIm(z) == 0) return (SalvoReal)copysign(magnitude, SalvoRe(z));
  return z / SalvoAbs(z) * magnitude;
}

SALVO_INLINE SalvoBits SalvoBitsOf(SalvoReal x)
{
  SalvoBits bits;

  memcpy(&bits, &x, sizeof(bits));
  return bits;
}

SALVO_INLINE SalvoReal SalvoFromBits(SalvoBits bits)
{
  SalvoReal x;

  memcpy(&x, &bits, sizeof(x));
  return x;
}

/* The sign, the exponent and the leading digits. */
SALVO_INLINE uint32_t SalvoHighBits(SalvoReal x)
{
#if defined(__CUDA_ARCH__) && !SALVO_SINGLE
  return __double2hiint(x);
#else
  return (uint32_t)(SalvoBitsOf(x) >> SALVO_BY_PRECISION(32, 0));
#endif
}
