/* Sparse products on the host. Their sums are compensated, or rounding in a long row would pass for a residual. */
#pragma once

#include "lanes.h"
#include "numeric/shared/entrywise.h"

typedef struct {
  Lanes sum, lost, magnitude;
} Tally;

/* As SalvoAddExactly(), in each lane. In single precision a long row's losses grow until their own rounding counts, so each joins the next
   term. Double precision does without that, since each term would wait for all of the last one's operations. */
UNROLLED void AddTerms(Tally *t, Lanes terms)
{
  t->magnitude += Larger((Lanes){}, terms);
  if (SALVO_SINGLE) {
    terms += t->lost;
    t->lost = (Lanes){};
  }

  const Lanes before = t->sum, added = (t->sum = before + terms) - before;

  t->lost += (before - (t->sum - added)) + (terms - added);
}

/* conj(A) x = conj(A conj(x)), so A's values are read as they are. */
UNROLLED SalvoScalar ReadOperand(const SalvoSpmvOperands *p, SalvoIndex row, SalvoOffset column)
{
  return SalvoConjIf(p->conjugate, p->x[row + column * p->ldx]);
}

UNROLLED void StoreRow(const SalvoSpmvOperands *p, SalvoOffset at, SalvoScalar sum, SalvoReal magnitude)
{
  p->y[at] = SalvoConjIf(p->conjugate, sum) + (p->addend ? p->addend[at] : 0);
  if (p->magnitude) p->magnitude[at] = magnitude;
}

/* The lanes share out a long row. */
UNROLLED void MultiplyOne(const SalvoCsr *A, const SalvoSpmvOperands *p, SalvoOffset column)
{
  for (SalvoIndex i = 0; i < A->rows; i++) {
    SalvoIndex  e = A->offsets[i];
    SalvoScalar sum = 0, lost = 0;
    SalvoReal   magnitude = 0;

    if (A->offsets[i + 1] - e >= 4 * LANES) {
      Tally t = {};

      for (; e + LANES <= A->offsets[i + 1]; e += LANES) {
        Lanes gathered = {};

        for (int l = 0; l < LANES; l++) LANE(gathered, l) = ReadOperand(p, A->columns[e + l], column);
        AddTerms(&t, Load(A->values + e) * gathered);
      }
      for (int l = 0; l < LANES; l++) lost += SalvoAddExactly(&sum, LANE(t.sum, l)) + LANE(t.lost, l);
      magnitude = SalvoRe(Sum(t.magnitude));
    }
    for (; e < A->offsets[i + 1]; e++) {
      const SalvoScalar term = A->values[e] * ReadOperand(p, A->columns[e], column);

      lost += SalvoAddExactly(&sum, term);
      magnitude += SalvoAbs(term);
    }
    StoreRow(p, i + column * p->ldy, sum + lost, magnitude);
  }
}

/* Each lane takes a column. Results leave a cache line at a time, since the columns may all contend for one set of the cache. */
UNROLLED void MultiplySeveral(const SalvoCsr *A, const SalvoSpmvOperands *p, SalvoOffset first, int count, Lanes *interlaced)
{
  for (SalvoIndex j = 0; j < A->cols; j++) {
    Lanes row = {};

    for (int l = 0; l < LANES; l++) LANE(row, l) = ReadOperand(p, j, first + PetscMin(l, count - 1));
    interlaced[j] = row;
  }
  for (SalvoIndex top = 0; top < A->rows; top += LINE) {
    const SalvoIndex rows = PetscMin(A->rows - top, LINE);
    Lanes            sums[LINE], magnitudes[LINE];

    for (SalvoIndex i = 0; i < rows; i++) {
      Tally t = {};

      for (SalvoIndex e = A->offsets[top + i]; e < A->offsets[top + i + 1]; e++) AddTerms(&t, A->values[e] * interlaced[A->columns[e]]);
      sums[i] = t.sum + t.lost;
      magnitudes[i] = t.magnitude;
    }
    for (int l = 0; l < count; l++) {
      for (SalvoIndex i = 0; i < rows; i++) StoreRow(p, top + i + (first + l) * p->ldy, LANE(sums[i], l), SalvoRe(LANE(magnitudes[i], l)));
    }
  }
}

/* conjugate is that of p, given apart so that the loops are compiled for each case. */
UNROLLED void MultiplyAs(SalvoCsr A, SalvoSpmvOperands p, bool conjugate, SalvoScalar *work)
{
  p.conjugate = conjugate;
  for (SalvoIndex c = 0; c < p.count; c += LANES) {
    if (c + 1 == p.count) MultiplyOne(&A, &p, c);
    else MultiplySeveral(&A, &p, c, PetscMin(p.count - c, LANES), (Lanes *)AlignUp(work));
  }
}

KERNEL void MultiplySparse(const SalvoCsr *A, const SalvoSpmvOperands *p, SalvoScalar *work)
{
  if (SALVO_COMPLEX && p->conjugate) MultiplyAs(*A, *p, true, work);
  else MultiplyAs(*A, *p, false, work);
}
