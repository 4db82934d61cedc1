/* What happens to one entry of A, or one row of a residual. */
#pragma once

#include <float.h>
#include "team.h"

#define SALVO_EXPONENT_BIAS 16384 /* keeps recorded exponents positive, so that 0 means a row of zeros */
#define SALVO_NO_EXPONENT   (-4096)

SALVO_SHARED void SalvoGatherEntry(const SalvoGather *g, SalvoIndex e)
{
  const SalvoIndex source = g->source ? g->source[e] : e;

  g->to[e] = (source < 0 ? 0 : g->from[source]) + (g->shift != 0 && g->row[e] == g->column[e] ? g->shift : 0);
}

/* Adds term to *sum, and returns what rounding took from the result. */
SALVO_SHARED SalvoScalar SalvoAddExactly(SalvoScalar *sum, SalvoScalar term)
{
  const SalvoScalar before = *sum, after = before + term, added = after - before;

  *sum = after;
  return (before - (after - added)) + (term - added);
}

/* |value| is below 2 to this power. */
SALVO_SHARED SalvoIndex SalvoExponent(SalvoScalar value)
{
  uint64_t bits;

  memcpy(&bits, &value, sizeof(bits));
  return bits << 1 == 0 ? SALVO_NO_EXPONENT : (SalvoIndex)(bits >> 52 & 0x7ff) - 1022;
}

SALVO_SHARED SalvoReal SalvoPowerOfTwo(SalvoIndex exponent)
{
  const uint64_t bits = (uint64_t)(1023 + (exponent < -1022 ? -1022 : exponent > 1022 ? 1022 : exponent)) << 52;
  SalvoReal      power;

  memcpy(&power, &bits, sizeof(power));
  return power;
}

SALVO_SHARED SalvoIndex SalvoBase(const SalvoValues *v, SalvoIndex i)
{
  return v->base ? v->base[i] : 0;
}

/* Scaling, first pass. A row of LU is scaled by its largest entry. Row i of a symmetric matrix is scaled by the root of the largest
   a_ij^2 / max(|a_ij|, |a_jj|): that is the diagonal if the matrix is definite, and bounds the entries if it is not. */
SALVO_SHARED void SalvoMeasureInRow(const SalvoValues *v, SalvoScalar value, SalvoIndex i, SalvoIndex j)
{
  SalvoIndex exponent = SalvoExponent(value) + SalvoBase(v, j);

  if (v->symmetric) {
    const SalvoIndex other = SalvoExponent(v->values[v->diagonal[j]]) + 2 * SalvoBase(v, j);

    exponent += SalvoBase(v, i);
    if (other > exponent) exponent -= other - exponent;
  }
  SalvoRaiseIndex(&v->exponent[i], exponent + SALVO_EXPONENT_BIAS);
}

SALVO_SHARED void SalvoMeasureEntry(const SalvoValues *v, SalvoIndex e)
{
  const SalvoIndex  i = v->row[e], j = v->column[e];
  const SalvoScalar value = v->values[e];

  if (SalvoExponent(value) > DBL_MAX_EXP) SalvoRaiseIndex(&v->status->notFinite, i + 1);
  if (SalvoExponent(value) == SALVO_NO_EXPONENT) return;
  SalvoMeasureInRow(v, value, i, j);
  if (v->symmetric && i != j) SalvoMeasureInRow(v, value, j, i);
}

SALVO_SHARED SalvoReal SalvoScale(const SalvoValues *v, int side, SalvoIndex i)
{
  if (!v->symmetric && side) return SalvoPowerOfTwo(SalvoBase(v, i));

  const SalvoIndex biased = v->exponent[i] ? v->exponent[i] : SALVO_EXPONENT_BIAS;

  return SalvoPowerOfTwo(v->symmetric ? SalvoBase(v, i) + SALVO_EXPONENT_BIAS / 2 - (biased + 1) / 2 : SALVO_EXPONENT_BIAS - biased);
}

/* Second pass, over k below the larger of n and entries. */
SALVO_SHARED void SalvoScaleEntry(const SalvoValues *v, SalvoIndex k)
{
  if (k < v->entries) {
    const SalvoIndex e = v->sources[k];

    v->scaled[k] = v->values[e] * SalvoScale(v, 1, v->column[e]) * SalvoScale(v, 0, v->row[e]);
  }
  if (k < v->n) v->scale[0][k] = SalvoScale(v, 0, k);
  if (k < v->n && !v->symmetric) v->scale[1][k] = SalvoScale(v, 1, k);
}

SALVO_SHARED void SalvoResidualRow(const SalvoResidual *p, SalvoIndex i, SalvoIndex column, SalvoReal norms[SALVO_NORMS])
{
  const SalvoOffset at = i + (SalvoOffset)column * p->n;
  const SalvoScalar b = p->b[i + column * p->ldb], r = b - p->r[at];
  const SalvoReal   d = p->magnitude[at] + fabs(b);
  const SalvoScalar terms[SALVO_NORMS] = {r, d, b, r * p->scale[i], d * p->scale[i], fabs(r) > norms[SALVO_NORM_R_OVER_D] * d ? r / d : 0};

  p->r[at] = r;
  for (int k = 0; k < SALVO_NORMS; k++) {
    if (!(fabs(terms[k]) <= norms[k])) norms[k] = isnan(terms[k]) ? INFINITY : fabs(terms[k]);
  }
}
