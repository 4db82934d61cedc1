/* The host's kernels for any processor. */
#include "host.h"
#include "numeric/shared/team.h"

#define KERNEL static inline
#define LANES  2
#define HEIGHT 3
#include "lanes.h"

KERNEL Lanes LoadSome(const SalvoScalar *from, Mask mask)
{
  return mask == ALL_LANES ? Load(from) : (Lanes){mask & 1 ? from[0] : 0, mask & 2 ? from[1] : 0};
}

KERNEL void StoreSome(SalvoScalar *to, Mask mask, Lanes v)
{
  if (mask & 1) to[0] = v[0];
  if (mask & 2) to[1] = v[1];
}

KERNEL Lanes LoadSpread(const SalvoScalar *from, Mask mask)
{
  return mask == 2 ? (Lanes){0, from[0]} : LoadSome(from, mask);
}

KERNEL Mask NotNegative(const SalvoIndex *from, Mask mask)
{
  return (mask & 1 && from[0] >= 0) | (mask & 2 && from[1] >= 0) << 1;
}

KERNEL Lanes Keep(Lanes v, Mask mask)
{
  return (Lanes){mask & 1 ? v[0] : 0, mask & 2 ? v[1] : 0};
}

KERNEL Lanes SubtractProduct(Lanes from, Lanes a, SalvoScalar b)
{
#ifdef FP_FAST_FMA
  return (Lanes){fma(-a[0], b, from[0]), fma(-a[1], b, from[1])};
#else
  return from - a * b;
#endif
}

KERNEL Lanes Larger(Lanes largest, Lanes v)
{
  return (Lanes){SalvoLarger(largest[0], v[0]), SalvoLarger(largest[1], v[1])};
}

KERNEL SalvoReal Largest(Lanes v)
{
  return PetscMax(v[0], v[1]);
}

KERNEL SalvoScalar Sum(Lanes v)
{
  return v[0] + v[1];
}

#include "factor.h"
#include "solve.h"
#include "sparse.h"

const SalvoHostKernels SalvoPortableKernels = {Factor, Solve, MultiplySparse};
