/* Looks over the factors of dense matrices, a row at a time, for growth and for pivots that are nothing but rounding. */
#pragma once

#include "team.h"

/* Bounds on a row of U. The first is against the largest row of A, and random matrices of the largest size reach about half of it. The second
   is against its own row, which has then lost half of its digits. */
#define SALVO_DENSE_GROWTH     16
#define SALVO_DENSE_ROW_GROWTH SALVO_BY_PRECISION(1e8, 3e3)

SALVO_SHARED SalvoReal SalvoDenseOriginal(const SalvoDenseWatch *w, SalvoDenseItem item, SalvoIndex row, SalvoIndex column)
{
  const SalvoIndex source = w->source[item.entry + row + column * item.size];

  return source < 0 ? 0 : SalvoRoughAbs(w->from[source]);
}

SALVO_SHARED SalvoReal SalvoDenseRowSum(const SalvoDenseWatch *w, SalvoDenseItem item, SalvoIndex row)
{
  SalvoReal sum = 0;

  for (SalvoIndex j = 0; j < item.size; j++) sum += SalvoDenseOriginal(w, item, row, j);
  return sum;
}

/* Over k below the set's count times its size. A matrix that has failed outright has NaN, which passes every test here. */
SALVO_SHARED void SalvoWatchDenseRow(const SalvoDenseWatch *w, SalvoOffset k)
{
  const SalvoDenseItem item = SalvoDenseItemOf(&w->set, k / w->set.size);
  const SalvoIndex     row = (SalvoIndex)(k % w->set.size), n = item.size;

  if (row >= n) return;

  SalvoScalar     *a = w->set.values + item.entry;
  const int16_t   *step = w->set.step + item.row;
  const SalvoIndex own = step[row];
  const SalvoReal  pivot = 1 / SalvoRoughAbs(a[row + own * n]), original = SalvoDenseOriginal(w, item, row, own);
  SalvoReal        cancelled = 0, upper = pivot;
  SalvoIndex       outgrown = 1;

  for (SalvoIndex j = n - 1; j > own; j--) upper += SalvoRoughAbs(a[row + j * n]);
  /* Most rows stay near the size of the entry that became their pivot, and need no closer look. */
  if (upper <= SALVO_DENSE_GROWTH * original && original <= SALVO_DENSE_GROWTH * pivot) return;
  for (SalvoIndex j = 0; j < n; j++) {
    if (step[j] < own) cancelled += SalvoRoughAbs(a[row + step[j] * n]) * SalvoRoughAbs(a[j + own * n]);
  }

  const SalvoReal before = SalvoDenseRowSum(w, item, row);

  if (upper > SALVO_DENSE_GROWTH * before) {
    while (outgrown < n && upper > SALVO_DENSE_GROWTH * SalvoDenseRowSum(w, item, (row + outgrown) % n)) outgrown++;
    if (outgrown == n || upper > SALVO_DENSE_ROW_GROWTH * before) *w->grown = true;
  }
  /* No other row reads these two entries, and from them NaN reaches all of either solve. */
  if (pivot < w->noise * cancelled) {
    a[row] = a[row + own * n] = NAN;
    w->set.failures[1 + SalvoIncrement(w->set.failures)] = item.row;
  }
}
