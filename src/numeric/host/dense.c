/* Dense batches on the host, in the GPU's layout. */
#include "host.h"
#include "numeric/shared/dense_watch.h"

static bool Factor(SalvoIndex n, SalvoScalar *a, int16_t *step)
{
  SalvoScalar multiplier[SALVO_DENSE_MOST];
  bool        failed = false;

  for (SalvoIndex i = 0; i < n; i++) step[i] = (int16_t)n;
  for (SalvoIndex k = 0; k < n; k++) {
    SalvoScalar *column = a + k * n;
    SalvoIndex   chosen = -1;

    for (SalvoIndex i = 0; i < n; i++) {
      if (step[i] == n && (chosen < 0 || SalvoRoughAbs(column[i]) > SalvoRoughAbs(column[chosen]) || SalvoIsNan(column[i]))) chosen = i;
    }

    const SalvoScalar pivot = SalvoIsUsablePivot(column[chosen]) ? column[chosen] : NAN;

    failed = failed || SalvoIsNan(pivot);
    step[chosen] = (int16_t)k;
    column[chosen] = 1 / pivot;
    for (SalvoIndex i = 0; i < n; i++)
      multiplier[i] = step[i] == n ? (column[i] = SalvoCancels(column[i], pivot) ? 1 : column[i] / pivot) : 0;
    for (column += n; column < a + n * n; column += n) {
      const SalvoScalar u = column[chosen];

      for (SalvoIndex i = 0; i < n; i++) column[i] -= multiplier[i] * u;
    }
  }
  return !failed;
}

int SalvoHostDenseFactor(const SalvoDenseSet *set, SalvoStream stream)
{
  for (SalvoIndex k = 0; k < set->count; k++) {
    const SalvoDenseItem item = SalvoDenseItemOf(set, k);

    if (!Factor(item.size, set->values + item.entry, set->step + item.row)) set->failures[++*set->failures] = item.row;
  }
  return 0;
}

int SalvoHostDenseWatch(const SalvoDenseWatch *watch, SalvoStream stream)
{
  const SalvoDenseWatch w = *watch;

  for (SalvoOffset k = 0; k < (SalvoOffset)w.set.count * w.set.size; k++) SalvoWatchDenseRow(&w, k);
  return 0;
}

static void Solve(SalvoIndex n, const SalvoScalar *a, const int16_t *step, bool transpose, const SalvoScalar *b, SalvoScalar *x)
{
  SalvoScalar y[SALVO_DENSE_MOST];
  SalvoIndex  row[SALVO_DENSE_MOST]; /* of each pivot */

  for (SalvoIndex i = 0; i < n; i++) {
    row[step[i]] = i;
    y[transpose ? i : step[i]] = b[i];
  }
  for (SalvoIndex k = 0; k < n; k++) {
    const SalvoScalar *column = a + k * n;

    for (SalvoIndex i = k + 1; !transpose && i < n; i++) y[i] -= column[row[i]] * y[k];
    for (SalvoIndex i = 0; transpose && i < k; i++) y[k] -= column[row[i]] * y[i];
    if (transpose) y[k] *= column[row[k]];
  }
  for (SalvoIndex k = n - 1; k >= 0; k--) {
    const SalvoScalar *column = a + k * n;

    if (!transpose) y[k] *= column[row[k]];
    for (SalvoIndex i = 0; !transpose && i < k; i++) y[i] -= column[row[i]] * y[k];
    for (SalvoIndex i = k + 1; transpose && i < n; i++) y[k] -= column[row[i]] * y[i];
  }
  for (SalvoIndex i = 0; i < n; i++) x[i] = y[transpose ? step[i] : i];
}

int SalvoHostDenseSolve(const SalvoDenseSolve *s, SalvoStream stream)
{
  for (SalvoIndex k = 0; k < s->set.count; k++) {
    const SalvoDenseItem item = SalvoDenseItemOf(&s->set, k);

    for (SalvoIndex c = 0; c < s->columns; c++) {
      Solve(item.size, s->set.values + item.entry, s->set.step + item.row, s->transpose, s->b + c * s->ldb + item.row,
            s->x + c * s->ldx + item.row);
    }
  }
  return 0;
}
