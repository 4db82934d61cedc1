/* A diagonal tile that needs no pivoting, a vector at a time. The result is that of tile_pivoting.h, which takes all others. */
#pragma once

#include "lanes.h"
#include "numeric/shared/tile_pivoting.h"

/* As SalvoTileEliminate(), but a symmetric tile is only its lower triangle. Returns the largest multipliers so far. */
UNROLLED Lanes Eliminate(const SalvoTile *t, SalvoIndex k, Lanes multipliers, bool symmetric)
{
  const SalvoIndex  n = t->n, ld = t->ld, own = k & -LANES;
  SalvoScalar      *pivotColumn = t->a + k * ld, *row = t->line[0];
  const SalvoScalar reciprocal = 1 / SalvoTileEntry(t, k, k);
  const Mask        pivotLane = 1u << (k - own);
  const Lanes       zeros = {}, ones = zeros + 1;
  SalvoReal         largest = 0;

  for (SalvoIndex j = 0; j < k; j++) row[j] = t->a[k + j * ld];
  for (SalvoIndex j = k + 1; j < n; j++) {
    row[j] = symmetric ? SalvoConjIf(t->hermitian, pivotColumn[j]) : t->a[k + j * ld];
    if (!symmetric) largest = SalvoLarger(largest, row[j]);
  }
  for (SalvoIndex i = symmetric ? own : 0; i < n; i += LANES) {
    const Mask   below = ALL_LANES & ~LanesBelow(k + 1 - i), others = i == own ? ALL_LANES ^ pivotLane : ALL_LANES;
    const Lanes  entries = Load(pivotColumn + i), column = (Keep(entries, others) + Keep(ones, ALL_LANES ^ others)) * reciprocal;
    const Lanes  lower = Keep(column, below);
    SalvoScalar *a = t->a + i;

    for (SalvoIndex j = k + 1; j < (symmetric ? PetscMin(n, i + LANES) : n); j++) {
      Store(a + j * ld, SubtractProduct(Keep(Load(a + j * ld), others), column, row[j]));
    }
    if (!below) continue;
    for (SalvoIndex j = 0; j < k; j++) Store(a + j * ld, SubtractProduct(Load(a + j * ld), lower, row[j]));
    Store(pivotColumn + i, Keep(entries, ALL_LANES ^ below) - lower);
    multipliers = Larger(multipliers, lower);
  }
  return Larger(multipliers, zeros + largest * reciprocal);
}

/* Writes the rows of a unit lower triangle times their weights. Returns the largest entries so far. */
KERNEL Lanes StoreTriangle(const SalvoTile *t, const SalvoScalar *weights, SalvoScalar *side, SalvoIndex stride, Lanes largest)
{
  for (SalvoIndex i = 0; i < t->n; i += LANES) {
    const Lanes weight = LoadSome(weights + i, LanesBelow(t->n - i));
    const Mask  stored = LanesBelow(stride - i);

    for (SalvoIndex j = 0; j < t->n; j++) {
      const Mask  upTo = LanesBelow(j + 1 - i);
      const Lanes entries = Keep(Load(t->a + i + j * t->ld), ALL_LANES ^ upTo);

      largest = Larger(largest, entries);
      StoreSome(side + i + j * stride, stored, entries * weight + Keep(weight, upTo ^ LanesBelow(j - i)));
    }
  }
  return largest;
}

/* As SalvoTilePivot() and SalvoTileStore(), unless a pivot is null or SALVO_TILE_LIMIT is passed. The tile is spent either way. */
KERNEL bool FactorInOrder(const SalvoTile *t, SalvoScalar *const sides[2], SalvoIndex stride, SalvoScalar *pivots,
                          const SalvoFactorStage *stage)
{
  Lanes multipliers = {}, inverses = {};

  for (SalvoIndex k = 0; k < t->n; k++) {
    pivots[k] = SalvoTileEntry(t, k, k);
    if (!(SalvoAbs(pivots[k]) > stage->nullPivot)) return false;
    multipliers = t->symmetric ? Eliminate(t, k, multipliers, true) : Eliminate(t, k, multipliers, false);
  }
  for (SalvoIndex k = 0; k < t->n; k++) {
    const SalvoReal root = 1 / sqrt(SalvoAbs(pivots[k]));

    for (int side = 0; side < 2; side++) t->line[side][k] = SalvoPivotWeight(root, pivots[k], side, t->symmetric, t->hermitian);
  }
  inverses = StoreTriangle(t, t->line[0], sides[0], stride, inverses);
  if (!t->symmetric) {
    for (SalvoIndex j = 0; j < t->n; j++) {
      for (SalvoIndex i = j + 1; i < t->n; i++) t->a[i + j * t->ld] = t->a[j + i * t->ld];
    }
    inverses = StoreTriangle(t, t->line[1], sides[1], stride, inverses);
  }
  if (Largest(Larger(multipliers, inverses)) > SALVO_TILE_LIMIT) return false;
  for (SalvoIndex k = 0; k < t->n; k++) SalvoRecordPivot(stage->status, pivots[k], false, &pivots[k]);
  SalvoRecordInverse(stage->status, Largest(inverses));
  return true;
}
