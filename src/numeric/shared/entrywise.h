/* What happens to one entry of A, or one row of a residual. */
#pragma once

#include "team.h"

#define SALVO_EXPONENT_BIAS 16384 /* keeps recorded exponents positive, so that 0 means a row of zeros */
#define SALVO_NO_EXPONENT   (-4096)

SALVO_SHARED SalvoScalar SalvoGathered(const SalvoGather *g, SalvoIndex e)
{
  return g->source[e] < 0 ? 0 : g->from[g->source[e]];
}

SALVO_SHARED void SalvoGatherEntry(const SalvoGather *g, SalvoIndex e)
{
  g->to[e] = SalvoGathered(g, e);
}

SALVO_SHARED void SalvoCompareEntry(const SalvoComparison *c, SalvoIndex e)
{
  const bool        diagonal = c->row[e] == c->column[e], stored = c->image && c->image[e] >= 0;
  const SalvoScalar value = SalvoGathered(&c->gather, e);
  const SalvoScalar image = diagonal ? value : stored ? c->gather.from[c->image[e]] : SalvoConjIf(c->hermitian, value);

  SalvoRaise(&c->defects[SALVO_OFF_SYMMETRIC], SalvoRoughAbs(value - image - SalvoRe(value - image)));
  SalvoRaise(&c->defects[SALVO_OFF_HERMITIAN], SalvoRoughAbs(value + image - SalvoRe(value + image)));
  if (diagonal && SalvoIm(value) != 0) SalvoRaise(&c->defects[SALVO_OFF_REAL], fabs(SalvoIm(value)) / SalvoRoughAbs(value));
  c->gather.to[e] = value;
}

SALVO_SHARED void SalvoExpandEntry(const SalvoExpansion *x, SalvoIndex e)
{
  x->gather.to[e] = SalvoConjIf(x->fromColumn[x->gather.source[e]] != x->toColumn[e], SalvoGathered(&x->gather, e));
}

SALVO_SHARED void SalvoShiftRow(const SalvoShift *s, SalvoIndex i)
{
  s->values[s->diagonal[i]] += s->amount;
}

/* Adds term to *sum, and returns what rounding took from the result. */
SALVO_SHARED SalvoScalar SalvoAddExactly(SalvoScalar *sum, SalvoScalar term)
{
  const SalvoScalar before = *sum, after = before + term, added = after - before;

  *sum = after;
  return (before - (after - added)) + (term - added);
}

#define SALVO_MAX_EXPONENT  SALVO_BY_PRECISION(DBL_MAX_EXP, FLT_MAX_EXP)
#define SALVO_FRACTION_BITS (SALVO_BY_PRECISION(DBL_MANT_DIG, FLT_MANT_DIG) - 1)

/* Each part of value is below 2 to this power. */
SALVO_SHARED SalvoIndex SalvoExponent(SalvoScalar value)
{
  const SalvoBits bits = SalvoBitsOf(SalvoRe(value)) << 1, other = SalvoBitsOf(SalvoIm(value)) << 1, larger = bits > other ? bits : other;

  return larger == 0 ? SALVO_NO_EXPONENT : (SalvoIndex)(larger >> (SALVO_FRACTION_BITS + 1)) - (SALVO_MAX_EXPONENT - 2);
}

SALVO_SHARED SalvoReal SalvoPowerOfTwo(SalvoIndex exponent)
{
  const SalvoIndex most = SALVO_MAX_EXPONENT - 2;

  return SalvoFromBits((SalvoBits)(most + 1 + (exponent < -most ? -most : exponent > most ? most : exponent)) << SALVO_FRACTION_BITS);
}

SALVO_SHARED SalvoIndex SalvoBase(const SalvoValues *v, SalvoIndex i)
{
  return v->base ? v->base[i] : 0;
}

/* Of a symmetric matrix, after the matching's scaling. */
SALVO_SHARED SalvoIndex SalvoDiagonalExponent(const SalvoValues *v, SalvoIndex i)
{
  return SalvoExponent(v->values[v->diagonal[i]]) + 2 * SalvoBase(v, i);
}

/* For an entry off the diagonal of a symmetric matrix. own and other are the exponents of row i's diagonal entry and of the column's. */
SALVO_SHARED void SalvoMeasureInRow(const SalvoValues *v, SalvoIndex i, SalvoIndex exponent, SalvoIndex own, SalvoIndex other)
{
  if (other > exponent) exponent -= other - exponent;
  if (exponent > own || v->values[v->diagonal[i]] == 0) SalvoRaiseIndex(&v->exponent[i], exponent + SALVO_EXPONENT_BIAS);
}

/* Scaling, first pass. A row of LU is scaled by its largest entry. Row i of a symmetric matrix is scaled by the root of the largest
   a_ij^2 / max(|a_ij|, |a_jj|): that is the diagonal if the matrix is definite, and bounds the entries if it is not. */
SALVO_SHARED void SalvoMeasureEntry(const SalvoValues *v, SalvoIndex e)
{
  const SalvoIndex  i = v->row[e], j = v->column[e];
  const SalvoScalar value = v->values[e];
  const SalvoIndex  bare = SalvoExponent(value), exponent = bare + SalvoBase(v, j) + (v->symmetric ? SalvoBase(v, i) : 0);

  if (bare > SALVO_MAX_EXPONENT) SalvoRaiseIndex(&v->status->notFinite, i + 1);
  if (bare == SALVO_NO_EXPONENT) return;
  /* Looking first spares the GPU a contended store for each row. */
  if (i == j && !v->status->halfPlane[SalvoRe(value) < 0]) v->status->halfPlane[SalvoRe(value) < 0] = true;
  if (i == j || !v->symmetric) {
    SalvoRaiseIndex(&v->exponent[i], exponent + SALVO_EXPONENT_BIAS);
    return;
  }

  const SalvoIndex inRow = SalvoDiagonalExponent(v, i), inColumn = SalvoDiagonalExponent(v, j);

  /* Most entries are outweighed by both diagonal ones, and spare a long row its contended atomics. */
  if (exponent <= inRow && exponent <= inColumn) return;
  SalvoMeasureInRow(v, i, exponent, inRow, inColumn);
  SalvoMeasureInRow(v, j, exponent, inColumn, inRow);
}

SALVO_SHARED SalvoReal SalvoScale(const SalvoValues *v, int side, SalvoIndex i)
{
  if (!v->symmetric && side) return SalvoPowerOfTwo(SalvoBase(v, i));

  const SalvoIndex biased = v->exponent[i] ? v->exponent[i] : SALVO_EXPONENT_BIAS;

  return SalvoPowerOfTwo(v->symmetric ? SalvoBase(v, i) + SALVO_EXPONENT_BIAS / 2 - (biased + 1) / 2 : SALVO_EXPONENT_BIAS - biased);
}

/* Fronts hold the lower triangle, so an entry whose row comes first stands for its mirror image. */
SALVO_SHARED SalvoScalar SalvoValueInFront(const SalvoValues *v, SalvoIndex e)
{
  return SalvoConjIf(SALVO_COMPLEX && v->hermitian && v->position[v->row[e]] < v->position[v->column[e]], v->values[e]);
}

/* Second pass, over k below the larger of n and entries. */
SALVO_SHARED void SalvoScaleEntry(const SalvoValues *v, SalvoIndex k)
{
  if (k < v->entries) {
    const SalvoIndex e = v->sources[k];

    v->scaled[k] = SalvoValueInFront(v, e) * SalvoScale(v, 1, v->column[e]) * SalvoScale(v, 0, v->row[e]);
  }
  if (k < v->n) v->scale[0][k] = SalvoScale(v, 0, k);
  if (k < v->n && !v->symmetric) v->scale[1][k] = SalvoScale(v, 1, k);
}

SALVO_SHARED void SalvoResidualRow(const SalvoResidual *p, SalvoIndex i, SalvoIndex column, SalvoReal norms[SALVO_NORMS])
{
  const SalvoOffset at = i + (SalvoOffset)column * p->n;
  const SalvoScalar b = p->b[i + column * p->ldb], r = b - p->r[at];
  const SalvoReal   size = SalvoAbs(r), d = p->magnitude[at] + SalvoAbs(b), ratio = size > norms[SALVO_NORM_R_OVER_D] * d ? size / d : 0;
  const SalvoReal   terms[SALVO_NORMS] = {size, d, SalvoAbs(b), size * p->scale[i], d * p->scale[i], ratio};

  p->r[at] = r;
  for (int k = 0; k < SALVO_NORMS; k++) {
    if (!(terms[k] <= norms[k])) norms[k] = isnan(terms[k]) ? INFINITY : terms[k];
  }
}
