/* Looks over the factors of dense matrices, a row at a time, for what partial pivoting cannot be trusted with. */
#pragma once

#include "team.h"

/* Of the infinity norm, from A to U. Random matrices of the largest size reach about half of it. */
#define SALVO_DENSE_GROWTH 16

SALVO_SHARED SalvoReal SalvoDenseRowSum(const SalvoDenseWatch *w, SalvoDenseItem item, SalvoIndex row)
{
  SalvoReal sum = 0;

  for (SalvoIndex j = 0; j < item.size; j++) {
    const SalvoIndex source = w->source[item.entry + row + j * item.size];

    sum += source < 0 ? 0 : SalvoRoughAbs(w->from[source]);
  }
  return sum;
}

/* Over k below the set's count times its size. A matrix that has failed outright has NaN, and raises no doubt from there on. */
SALVO_SHARED void SalvoWatchDenseRow(const SalvoDenseWatch *w, SalvoOffset k)
{
  const SalvoDenseItem item = SalvoDenseItemOf(&w->set, k / w->set.size);
  const SalvoIndex     row = (SalvoIndex)(k % w->set.size), n = item.size;

  if (row >= n) return;

  const SalvoScalar *a = w->set.values + item.entry;
  const int16_t     *step = w->set.step + item.row;
  const SalvoIndex   own = step[row];
  const SalvoReal    pivot = 1 / SalvoRoughAbs(a[row + own * n]);
  SalvoReal          cancelled = 0, upper = pivot;
  SalvoIndex         outgrown = 0;

  for (SalvoIndex j = 0; j < n; j++) {
    if (step[j] < own) cancelled += SalvoRoughAbs(a[row + step[j] * n]) * SalvoRoughAbs(a[j + own * n]);
    if (j > own) upper += SalvoRoughAbs(a[row + j * n]);
  }
  while (outgrown < n && upper > SALVO_DENSE_GROWTH * SalvoDenseRowSum(w, item, (row + outgrown) % n)) outgrown++;
  if (outgrown == n || pivot < w->noise * cancelled) *w->doubt = true;
}
