/* The host's kernels for any processor and any scalar. */
#include "host.h"
#include "numeric/shared/team.h"

#define KERNEL static inline
#define LANES  (SALVO_COMPLEX ? 1 : 16 / (int)sizeof(SalvoScalar))
#define HEIGHT (SALVO_COMPLEX ? 2 : 3)
#define WIDTH  4
#include "lanes.h"

#define FOR_LANES(l) for (int l = 0; l < LANES; l++)

KERNEL Lanes LoadSome(const SalvoScalar *from, Mask mask)
{
  Lanes v = {};

  if (mask == ALL_LANES) return Load(from);
  FOR_LANES (l) LANE(v, l) = mask >> l & 1 ? from[l] : 0;
  return v;
}

KERNEL void StoreSome(SalvoScalar *to, Mask mask, Lanes v)
{
  FOR_LANES (l)
    if (mask >> l & 1) to[l] = LANE(v, l);
}

KERNEL Lanes LoadSpread(const SalvoScalar *from, Mask mask)
{
  Lanes v = {};

  if (mask == ALL_LANES) return Load(from);
  FOR_LANES (l) LANE(v, l) = mask >> l & 1 ? *from++ : 0;
  return v;
}

KERNEL Mask NotNegative(const SalvoIndex *from, Mask mask)
{
  Mask found = 0;

  FOR_LANES (l) found |= (Mask)(mask >> l & 1 && from[l] >= 0) << l;
  return found;
}

KERNEL Lanes Keep(Lanes v, Mask mask)
{
  SalvoScalar kept[LANES];

  FOR_LANES (l) kept[l] = mask >> l & 1 ? LANE(v, l) : 0;
  return Load(kept);
}

KERNEL Lanes SubtractProduct(Lanes from, Lanes a, SalvoScalar b)
{
#if defined(FP_FAST_FMA) && !SALVO_COMPLEX
  FOR_LANES (l) from[l] = SALVO_BY_PRECISION(fma, fmaf)(-a[l], b, from[l]);
  return from;
#else
  return from - a * b;
#endif
}

KERNEL Lanes Larger(Lanes largest, Lanes v)
{
  FOR_LANES (l) LANE(largest, l) = SalvoLarger(SalvoLarger(SalvoRe(LANE(largest, l)), SalvoRe(LANE(v, l))), SalvoIm(LANE(v, l)));
  return largest;
}

KERNEL SalvoReal Largest(Lanes v)
{
  SalvoReal largest = 0;

  FOR_LANES (l) largest = PetscMax(largest, SalvoRe(LANE(v, l)));
  return largest;
}

KERNEL SalvoScalar Sum(Lanes v)
{
  SalvoScalar sum = 0;

  FOR_LANES (l) sum += LANE(v, l);
  return sum;
}

#include "factor.h"
#include "solve.h"
#include "sparse.h"

const SalvoHostKernels SalvoPortableKernels = {Factor, Solve, MultiplySparse};
