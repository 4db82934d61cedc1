/* Factors a diagonal tile and inverts its triangles in one go.

   Eliminating in place leaves P A Q = L D U as inverse(L) below the diagonal, D on it and inverse(U) above. The two sides then get
   M0 = |D|^-1/2 inverse(L) P and M1 = sign(D) |D|^-1/2 inverse(U)^T Q^T, so that M0 A M1^T = I. A symmetric tile gets M0 only, with
   M0 A M0^T = sign(D); its 2x2 pivots are diagonalized by a rotation, which joins P. */
#pragma once

#include "team.h"

/* A tile is first eliminated down its diagonal, with no search. That stands if no multiplier and no entry of the inverses is larger
   than this; otherwise the tile is done again with complete pivoting. */
#define SALVO_TILE_LIMIT 16.0

#define SALVO_BUNCH_PARLETT 0.64 /* (1 + sqrt(17)) / 8 */

typedef struct {
  SalvoScalar *a;
  SalvoIndex   n, ld;
  bool         symmetric;
  bool         pivoted; /* the arrays from order on are in use */
  SalvoIndex   rank;    /* the pivots from here on are null */
  SalvoScalar *line[2]; /* [n] workspace */
  SalvoIndex  *order[2];
  SalvoIndex  *mate; /* the other half of a 2x2 pivot, or itself */
  SalvoReal   *cosine, *sine;
} SalvoTile;

/* Entry i of column k, or on side 1 of row k. */
SALVO_SHARED SalvoScalar *SalvoTileAt(const SalvoTile *t, int side, SalvoIndex i, SalvoIndex k)
{
  return side ? &t->a[k + i * t->ld] : &t->a[i + k * t->ld];
}

/* The test of elimination without a search, for entry i of pivot k's row or column at the time that pivot is taken. */
SALVO_SHARED bool SalvoTileAccepts(SalvoScalar entry, SalvoScalar pivot, SalvoIndex i, SalvoIndex k, SalvoReal nullPivot)
{
  return i == k ? fabs(pivot) > nullPivot : fabs(entry) <= SALVO_TILE_LIMIT * (i < k ? 1 : fabs(pivot));
}

SALVO_SHARED void SalvoTileEliminate(const SalvoTile *t, SalvoIndex k)
{
  SalvoScalar *__restrict__ column = t->line[0], *__restrict__ row = t->line[1];
  const SalvoScalar reciprocal = 1 / t->a[k + k * t->ld];

  SALVO_TEAM_FOR (i, t->n) {
    column[i] = (i == k ? 1 : *SalvoTileAt(t, 0, i, k)) * reciprocal;
    row[i] = i == k ? 1 : *SalvoTileAt(t, 1, i, k);
    if (i > k) *SalvoTileAt(t, 0, i, k) = *SalvoTileAt(t, 1, i, k) = 0;
  }
  SalvoTeamSync();
  SALVO_FOR_COLUMNS (j, 0, t->n) {
    SalvoScalar *__restrict__ a = t->a + j * t->ld;
    const SalvoScalar         u = row[j];

    SALVO_FOR_ROWS (i, j > k ? 0 : k + 1, t->n) a[i] -= column[i] * u;
  }
  SalvoTeamSync();
}

/* Swaps two rows, or on side 1 two columns. */
SALVO_SHARED void SalvoTileSwap(const SalvoTile *t, int side, SalvoIndex k, SalvoIndex with)
{
  if (k == with) return;
  SALVO_TEAM_FOR (j, t->n) {
    const SalvoScalar entry = *SalvoTileAt(t, side, k, j);

    *SalvoTileAt(t, side, k, j) = *SalvoTileAt(t, side, with, j);
    *SalvoTileAt(t, side, with, j) = entry;
  }
  if (SalvoTeamLeader()) {
    const SalvoIndex index = t->order[side][k];

    t->order[side][k] = t->order[side][with];
    t->order[side][with] = index;
  }
  SalvoTeamSync();
}

SALVO_SHARED void SalvoTileBring(const SalvoTile *t, SalvoIndex k, SalvoIndex row, SalvoIndex column)
{
  SalvoTileSwap(t, 0, k, row);
  SalvoTileSwap(t, 1, k, column);
}

/* The Jacobi rotation that turns the 2x2 pivot at k into two ordinary ones. */
SALVO_SHARED void SalvoTileRotate(const SalvoTile *t, SalvoIndex k)
{
  const SalvoReal theta = (*SalvoTileAt(t, 0, k + 1, k + 1) - *SalvoTileAt(t, 0, k, k)) / (2 * *SalvoTileAt(t, 0, k + 1, k));
  const SalvoReal tangent = copysign(1.0, theta) / (fabs(theta) + sqrt(1 + theta * theta));
  const SalvoReal c = 1 / sqrt(1 + tangent * tangent), s = c * tangent;

  SalvoTeamSync();
  for (int side = 0; side < 2; side++) {
    SALVO_TEAM_FOR (j, t->n) {
      const SalvoScalar x = *SalvoTileAt(t, side, k, j), y = *SalvoTileAt(t, side, k + 1, j);

      *SalvoTileAt(t, side, k, j) = c * x - s * y;
      *SalvoTileAt(t, side, k + 1, j) = s * x + c * y;
    }
    if (SalvoTeamLeader()) {
      t->mate[k + side] = k + 1 - side;
      t->cosine[k + side] = c;
      t->sine[k + side] = side ? -s : s;
    }
    SalvoTeamSync();
  }
}

/* The largest entry left; its index is row + column * n. */
SALVO_SHARED SalvoPick SalvoTileLargest(const SalvoTile *t, SalvoIndex k)
{
  SalvoPick best = {0, 0};

  SALVO_FOR_COLUMNS (j, k, t->n) {
    SALVO_FOR_ROWS (i, t->symmetric ? j : k, t->n) {
      if (fabs(t->a[i + j * t->ld]) > best.value) best = SalvoPickOf(t->a[i + j * t->ld], i + j * t->n);
    }
  }
  return SalvoTeamBest(best);
}

/* Bunch and Parlett's choice. Brings one or two pivots to k and returns how many. */
SALVO_SHARED SalvoIndex SalvoTileChooseSymmetric(const SalvoTile *t, SalvoIndex k, SalvoPick largest)
{
  SalvoPick diagonal = {0, 0};

  SALVO_TEAM_FOR (i, t->n) {
    if (i >= k) diagonal = SalvoBetterPick(diagonal, SalvoPickOf(t->a[i + i * t->ld], i));
  }
  diagonal = SalvoTeamBest(diagonal);
  if (diagonal.value >= SALVO_BUNCH_PARLETT * largest.value) {
    SalvoTileBring(t, k, diagonal.index, diagonal.index);
    return 1;
  }
  SalvoTileBring(t, k, largest.index / t->n, largest.index / t->n);
  SalvoTileBring(t, k + 1, largest.index % t->n, largest.index % t->n);
  SalvoTileRotate(t, k);
  return 2;
}

/* Complete pivoting. What is left once no entry exceeds nullPivot becomes the identity. */
SALVO_SHARED void SalvoTilePivot(SalvoTile *t, SalvoReal nullPivot)
{
  SalvoIndex k = 0;

  SALVO_TEAM_FOR (i, t->n) {
    t->order[0][i] = t->order[1][i] = t->mate[i] = i;
    t->cosine[i] = 1;
    t->sine[i] = 0;
  }
  while (k < t->n) {
    const SalvoPick largest = SalvoTileLargest(t, k);
    SalvoIndex      count = 1;

    if (largest.value <= nullPivot) break;
    if (t->symmetric) count = SalvoTileChooseSymmetric(t, k, largest);
    else SalvoTileBring(t, k, largest.index % t->n, largest.index / t->n);
    for (; count; count--) SalvoTileEliminate(t, k++);
  }
  SALVO_FOR_COLUMNS (j, k, t->n) {
    SALVO_FOR_ROWS (i, k, t->n) t->a[i + j * t->ld] = i == j;
  }
  SalvoTeamSync();
  t->pivoted = true;
  t->rank = k;
}

/* Entry (i, j) of inverse(L), or on side 1 of inverse(U)^T. */
SALVO_SHARED SalvoScalar SalvoTileInverse(const SalvoTile *t, int side, SalvoIndex i, SalvoIndex j)
{
  const SalvoScalar entry = *SalvoTileAt(t, side, i, j);

  return i > j ? entry : i == j;
}

/* Any NaN descends from an infinite entry, which was recorded when it arose. */
SALVO_SHARED void SalvoRecordMagnitude(SalvoStatus *status, SalvoReal magnitude)
{
  if (magnitude > SALVO_QUIET) SalvoRaise(&status->magnitude, magnitude);
}

/* Writes M0, M1 and D. */
SALVO_SHARED void SalvoTileStore(const SalvoTile *t, SalvoScalar *const sides[2], SalvoIndex ld, SalvoReal *pivots, SalvoStatus *status)
{
  SalvoReal largest = 0;

  SALVO_TEAM_FOR (i, t->n) {
    const SalvoReal d = t->a[i + i * t->ld], root = sqrt(fabs(d));

    t->line[0][i] = 1 / root;
    t->line[1][i] = copysign(t->line[0][i], d);
    pivots[i] = i < t->rank ? d : 0;
    largest = SalvoLarger(largest, root);
    if (i >= t->rank) SalvoIncrement(&status->nulls);
    if (fabs(d) < SALVO_QUIET_PIVOT) SalvoRaise(&status->smallness, 1 / fabs(d));
  }
  SalvoTeamSync();
  for (int side = 0; side < 2; side++) {
    if (side && t->symmetric) break;
    SALVO_FOR_ROWS (i, 0, t->n) {
      const SalvoReal scale = t->line[side][i];

      SALVO_FOR_COLUMNS (j, 0, t->n) {
        SalvoScalar entry = SalvoTileInverse(t, side, i, j);

        if (t->pivoted) entry = t->cosine[j] * entry + t->sine[j] * SalvoTileInverse(t, side, i, t->mate[j]);
        largest = SalvoLarger(largest, entry);
        sides[side][i + (t->pivoted ? t->order[side][j] : j) * ld] = scale * entry;
      }
    }
  }
  SalvoRecordMagnitude(status, largest);
}

/* Finishes an entry in the column of this pivot, outside the diagonal tile, and notes its magnitude. */
SALVO_SHARED SalvoScalar SalvoFinishEntry(const SalvoFactorStage *stage, SalvoScalar entry, SalvoReal pivot, SalvoReal *largest)
{
  *largest = pivot == 0 && fabs(entry) > stage->nullColumn ? INFINITY : SalvoLarger(*largest, entry);
  return stage->factors.symmetric && pivot < 0 ? -entry : entry;
}
