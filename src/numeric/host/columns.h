/* Elimination entry by entry, for factors too sparse to repay dense fronts. It computes what fronts of one pivot would, and never
   pivots: a null pivot makes the factors unusable. */
#pragma once

#include "lanes.h"
#include "numeric/shared/diagonal_tile.h"

UNROLLED void EliminateColumns(const SalvoFactorStage *stage, int sides)
{
  const SalvoColumns c = *stage->factors.columns;
  const SalvoIndex   n = stage->factors.n, *target = c.targets;
  SalvoScalar *const v = stage->factors.arena;
  const bool         hermitian = sides == 1 && SalvoIsHermitian(&stage->factors);
  SalvoReal          largest = 0;

  memset(v, 0, sizeof(*v) * sides * c.start[n]);
  for (SalvoIndex e = 0; e < c.entries; e++) v[c.places[e]] = stage->factors.scaled[e];
  for (SalvoOffset k = 0; k < n; k++) {
    const SalvoOffset diagonal = c.start[k], end = c.start[k + 1];
    const SalvoScalar d = SalvoRealIf(hermitian, v[sides * diagonal]), reciprocal = 1 / d;
    const SalvoReal   root = sqrt(SalvoAbs(d)) * SalvoAbs(reciprocal);
    const SalvoScalar weights[2] = {SalvoPivotWeight(root, d, 1, sides == 1, hermitian),
                                    SalvoPivotWeight(root, d, 0, sides == 1, hermitian)};

    if (!(SalvoAbs(d) > stage->nullPivot)) {
      largest = INFINITY;
      break;
    }
    SalvoRecordPivot(stage->status, d, false, &stage->factors.pivots[k]);
    for (int side = 0; side < sides; side++) v[sides * diagonal + side] = weights[!side];
    for (SalvoOffset b = diagonal + 1; b < end; b++) {
      const SalvoScalar across[2] = {SalvoConjIf(hermitian, v[sides * b + sides - 1]) * reciprocal, v[sides * b] * reciprocal};

      for (SalvoOffset a = b; a < end; a++, target++) {
        const SalvoScalar products[2] = {v[sides * a] * across[0], v[sides * a + sides - 1] * across[1]};

        for (int side = 0; side < sides; side++) v[sides * (SalvoOffset)*target + side] -= products[side];
      }
      for (int side = 0; side < sides; side++) largest = SalvoLarger(largest, v[sides * b + side] *= weights[side]);
    }
  }
  SalvoRecordMagnitude(stage->status, largest);
}

UNROLLED void ForwardByColumns(const SalvoFactors *f, int side, SalvoScalar *work, SalvoOffset width)
{
  const SalvoIndex  *start = f->columns->start, *rows = f->columns->rows;
  const SalvoScalar *v = f->arena + side;
  const SalvoOffset  sides = f->symmetric ? 1 : 2;

  for (SalvoIndex k = 0; k < f->n; k++) {
    SalvoScalar y[SALVO_SOLVE_COLUMNS];

    for (SalvoOffset c = 0; c < width; c++) y[c] = work[k * width + c] *= v[sides * start[k]];
    for (SalvoIndex e = start[k] + 1; e < start[k + 1]; e++) {
      const SalvoScalar entry = v[sides * e];

      for (SalvoOffset c = 0; c < width; c++) work[rows[e] * width + c] -= entry * y[c];
    }
  }
}

UNROLLED void BackwardByColumns(const SalvoFactors *f, int side, SalvoScalar *work, SalvoOffset width)
{
  const SalvoIndex  *start = f->columns->start, *rows = f->columns->rows;
  const SalvoScalar *v = f->arena + side;
  const SalvoOffset  sides = f->symmetric ? 1 : 2;

  for (SalvoIndex k = f->n - 1; k >= 0; k--) {
    SalvoScalar x[SALVO_SOLVE_COLUMNS];

    for (SalvoOffset c = 0; c < width; c++) x[c] = work[k * width + c];
    for (SalvoIndex e = start[k + 1] - 1; e > start[k]; e--) {
      for (SalvoOffset c = 0; c < width; c++) x[c] -= v[sides * e] * work[rows[e] * width + c];
    }

    const SalvoScalar weight = v[sides * start[k]];

    for (SalvoOffset c = 0; c < width; c++) work[k * width + c] = weight * x[c];
  }
}
