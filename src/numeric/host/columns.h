/* Elimination entry by entry, for factors too sparse to repay dense fronts. It computes what fronts of one pivot would, and never
   pivots: a null pivot makes the factors unusable. */
#pragma once

#include "lanes.h"
#include "numeric/shared/diagonal_tile.h"

/* Calls a kernel with a column's number of entries first, as a constant where setting up its loops would cost more than running them. */
#define WITH_LENGTH(length, kernel, ...)                                                                                                   \
  ((length) == 3   ? kernel(3, __VA_ARGS__)                                                                                                \
   : (length) > 5  ? kernel(length, __VA_ARGS__)                                                                                           \
   : (length) == 2 ? kernel(2, __VA_ARGS__)                                                                                                \
   : (length) == 4 ? kernel(4, __VA_ARGS__)                                                                                                \
   : (length) == 5 ? kernel(5, __VA_ARGS__)                                                                                                \
                   : kernel(1, __VA_ARGS__))

typedef struct {
  SalvoScalar      *arena;
  const SalvoIndex *target; /* of the next update */
  SalvoReal         largest;
} Elimination;

UNROLLED void UpdateLater(SalvoOffset length, SalvoScalar *v, SalvoOffset sides, bool hermitian, SalvoScalar reciprocal,
                          const SalvoScalar weights[2], Elimination *e)
{
  for (SalvoOffset b = 1; b < length; b++) {
    const SalvoScalar across[2] = {SalvoConjIf(hermitian, v[sides * b + sides - 1]) * reciprocal, v[sides * b] * reciprocal};

    for (SalvoOffset a = b; a < length; a++) {
      const SalvoScalar products[2] = {v[sides * a] * across[0], v[sides * a + sides - 1] * across[1]};
      SalvoScalar      *to = e->arena + sides * *e->target++;

      for (int side = 0; side < sides; side++) to[side] -= products[side];
    }
    for (int side = 0; side < sides; side++) e->largest = SalvoLarger(e->largest, v[sides * b + side] *= weights[side]);
  }
}

UNROLLED void EliminateColumns(const SalvoFactorStage *stage, SalvoOffset sides)
{
  const SalvoColumns c = *stage->factors.columns;
  const bool         hermitian = sides == 1 && SalvoIsHermitian(&stage->factors);
  SalvoStatus        status = *stage->status;
  Elimination        e = {stage->factors.arena, c.targets, 0};

  for (SalvoOffset k = 0, n = stage->factors.n; k < n; k++) {
    SalvoScalar *const v = e.arena + sides * c.start[k];
    const SalvoScalar  d = SalvoRealIf(hermitian, *v), reciprocal = 1 / d;
    const SalvoReal    root = sqrt(SalvoAbs(d)) * SalvoAbs(reciprocal);
    const SalvoScalar  weights[2] = {SalvoPivotWeight(root, d, 1, sides == 1, hermitian),
                                     SalvoPivotWeight(root, d, 0, sides == 1, hermitian)};
    const SalvoIndex   length = c.start[k + 1] - c.start[k];

    if (!(SalvoAbs(d) > stage->nullPivot)) {
      e.largest = INFINITY;
      break;
    }
    SalvoRecordPivot(&status, d, false, &stage->factors.pivots[c.rows[c.start[k]]]);
    for (int side = 0; side < sides; side++) v[side] = weights[!side];
    WITH_LENGTH(length, UpdateLater, v, sides, hermitian, reciprocal, weights, &e);
  }
  SalvoRecordMagnitude(&status, e.largest);
  *stage->status = status;
}

UNROLLED void SweepColumn(SalvoOffset length, const SalvoScalar *v, const SalvoIndex *rows, SalvoOffset sides, bool forward,
                          SalvoScalar *work, SalvoOffset width)
{
  const SalvoScalar weight = *v;
  SalvoScalar       x[SALVO_SOLVE_COLUMNS], *own = work + *rows * width;

  for (SalvoOffset c = 0; c < width; c++) x[c] = forward ? own[c] * weight : own[c];
  for (SalvoOffset k = 1; k < length; k++) {
    const SalvoOffset at = forward ? k : length - k;
    const SalvoScalar entry = v[sides * at];
    SalvoScalar      *other = work + rows[at] * width;

    for (SalvoOffset c = 0; forward && c < width; c++) other[c] -= entry * x[c];
    for (SalvoOffset c = 0; !forward && c < width; c++) x[c] -= entry * other[c];
  }
  for (SalvoOffset c = 0; c < width; c++) own[c] = forward ? x[c] : weight * x[c];
}

UNROLLED void SweepByColumns(const SalvoFactors *f, bool forward, int side, SalvoScalar *work, SalvoOffset width)
{
  const SalvoIndex  *start = f->columns->start, *rows = f->columns->rows;
  const SalvoScalar *v = f->arena + side;
  const SalvoOffset  sides = f->symmetric ? 1 : 2;

  for (SalvoOffset k = 0, n = f->n; k < n; k++) {
    const SalvoOffset begin = start[forward ? k : n - 1 - k], length = start[forward ? k + 1 : n - k] - begin;

    if (width == 1) WITH_LENGTH(length, SweepColumn, v + sides * begin, rows + begin, sides, forward, work, 1);
    else SweepColumn(length, v + sides * begin, rows + begin, sides, forward, work, width);
  }
}
