/* Factors a diagonal tile and inverts its triangles in one go.

   Eliminating in place leaves P A Q = L D U as inverse(L) below the diagonal, D on it and inverse(U) above. The two sides then get
   M0 = |D|^-1/2 inverse(L) P and M1 = |D|^1/2 inverse(D) inverse(U)^T Q^T, so that M0 A M1^T = I. A Hermitian tile gets M0 only, with
   M0 A M0^H = sign(D). So does a complex symmetric one, whose M0 has D^-1/2, so that M0 A M0^T = I. The 2x2 pivots of both are split by a
   rotation, which joins P. */
#pragma once

#include "team.h"

/* A tile is first eliminated down its diagonal, with no search. That stands if no multiplier and no entry of the inverses is larger
   than this; otherwise the tile is done again with complete pivoting. */
#define SALVO_TILE_LIMIT 64.0

#define SALVO_BUNCH_PARLETT 0.64 /* (1 + sqrt(17)) / 8 */

typedef struct {
  SalvoScalar *a; /* with room for whole runs of columns, as have the lines */
  SalvoIndex   n, ld;
  bool         symmetric, hermitian;
  bool         pivoted; /* the arrays from order on are in use */
  SalvoIndex   rank;    /* the pivots from here on are null */
  SalvoScalar *line[2]; /* [n] workspace */
  SalvoIndex  *order[2];
  SalvoIndex  *mate; /* the other half of a 2x2 pivot, or itself */
  SalvoScalar *cosine, *sine;
} SalvoTile;

/* Entry i of column k, or on side 1 of row k. */
SALVO_SHARED SalvoScalar *SalvoTileAt(const SalvoTile *t, int side, SalvoIndex i, SalvoIndex k)
{
  return side ? &t->a[k + i * t->ld] : &t->a[i + k * t->ld];
}

/* As a pivot would have it: a Hermitian one is real but for rounding. */
SALVO_SHARED SalvoScalar SalvoTileEntry(const SalvoTile *t, SalvoIndex i, SalvoIndex j)
{
  return SalvoRealIf(t->hermitian && i == j, t->a[i + j * t->ld]);
}

SALVO_SHARED void SalvoTileEliminate(const SalvoTile *t, SalvoIndex k)
{
  SalvoScalar *__restrict__ column = t->line[0], *__restrict__ row = t->line[1];
  const SalvoScalar reciprocal = 1 / SalvoTileEntry(t, k, k);

  SALVO_TEAM_FOR (i, t->n) {
    column[i] = (i == k ? 1 : *SalvoTileAt(t, 0, i, k)) * reciprocal;
    row[i] = i == k ? 1 : *SalvoTileAt(t, 1, i, k);
    if (i > k) *SalvoTileAt(t, 0, i, k) = *SalvoTileAt(t, 1, i, k) = 0;
  }
  SalvoTeamSync();
  SALVO_FOR_RUNS (j, 0, t->n) {
    SalvoScalar *__restrict__ a = t->a + j * t->ld;

    SALVO_FOR_ROWS (i, j + SALVO_RUN - 1 > k ? 0 : k + 1, t->n) {
      SalvoScalar updated[SALVO_RUN];

      for (int c = 0; c < SALVO_RUN; c++) updated[c] = a[i + c * t->ld] - column[i] * row[j + c];
      for (int c = 0; c < SALVO_RUN; c++) {
        if (SALVO_RUN == 1 || i > k || j + c > k) a[i + c * t->ld] = updated[c];
      }
    }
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

/* The Jacobi rotation that turns the 2x2 pivot at k into two ordinary ones. It diagonalizes the real part of a complex symmetric pivot whose
   off-diagonal entry has been turned real, which is enough to make the first large. */
SALVO_SHARED void SalvoTileRotate(const SalvoTile *t, SalvoIndex k)
{
  const SalvoScalar joint = *SalvoTileAt(t, 0, k + 1, k), turn = SalvoWithPhase(1, SalvoConj(joint));
  const SalvoScalar second = *SalvoTileAt(t, 0, k + 1, k + 1) * turn * SalvoConjIf(t->hermitian, turn);
  const SalvoReal   theta = SalvoRe(second - *SalvoTileAt(t, 0, k, k)) / (2 * SalvoAbs(joint));
  const SalvoReal   tangent = copysign((SalvoReal)1, theta) / (fabs(theta) + sqrt(1 + theta * theta));
  const SalvoReal   c = 1 / sqrt(1 + tangent * tangent);
  const SalvoScalar sine = c * tangent * turn;

  SalvoTeamSync();
  for (int side = 0; side < 2; side++) {
    const SalvoScalar s = SalvoConjIf(side && t->hermitian, sine);

    SALVO_TEAM_FOR (j, t->n) {
      const SalvoScalar x = *SalvoTileAt(t, side, k, j), y = *SalvoTileAt(t, side, k + 1, j);

      *SalvoTileAt(t, side, k, j) = c * x - s * y;
      *SalvoTileAt(t, side, k + 1, j) = SalvoConj(s) * x + c * y;
    }
    if (SalvoTeamLeader()) {
      t->mate[k + side] = k + 1 - side;
      t->cosine[k + side] = c;
      t->sine[k + side] = side ? -sine : SalvoConj(sine);
    }
    SalvoTeamSync();
  }
}

/* The leading 20 bits of a magnitude, followed by its row and column. That is as exact as a choice of pivot need be. */
SALVO_SHARED uint32_t SalvoTileKey(SalvoScalar entry, SalvoIndex i, SalvoIndex j)
{
  return (SalvoHighBits(SALVO_COMPLEX ? SalvoAbs(entry) : SalvoRe(entry)) << 1 & ~0xfffu) | (uint32_t)(j * SALVO_WIDE_TILE + i);
}

/* Where the largest entry left is, and the largest on the diagonal. */
SALVO_SHARED void SalvoTileLargest(const SalvoTile *t, SalvoIndex k, SalvoIndex rows[2], SalvoIndex columns[2])
{
  uint32_t keys[2] = {0, 0};

  SALVO_FOR_RUNS (j, k / SALVO_RUN * SALVO_RUN, t->n) {
    SALVO_FOR_ROWS (i, k, t->n) {
      for (int c = 0; c < SALVO_RUN; c++) {
        const uint32_t key = SalvoTileKey(SalvoTileEntry(t, i, j + c), i, j + c);

        if (j + c >= k && j + c < t->n && key > keys[0]) keys[0] = key;
        if (j + c == i && key > keys[1]) keys[1] = key;
      }
    }
  }
  SalvoTeamMax(keys);
  for (int n = 0; n < 2; n++) {
    rows[n] = keys[n] % SALVO_WIDE_TILE;
    columns[n] = keys[n] / SALVO_WIDE_TILE % SALVO_WIDE_TILE;
  }
}

/* Brings the next pivots to k and returns how many: 0 if all that is left is null, or 2 where Bunch and Parlett would choose so. */
SALVO_SHARED SalvoIndex SalvoTileChoose(const SalvoTile *t, SalvoIndex k, SalvoReal nullPivot)
{
  SalvoIndex i[2], j[2];

  SalvoTileLargest(t, k, i, j);

  const SalvoReal largest = SalvoAbs(SalvoTileEntry(t, i[0], j[0])), diagonal = SalvoAbs(SalvoTileEntry(t, i[1], j[1]));
  const bool      onDiagonal = diagonal >= SALVO_BUNCH_PARLETT * largest, pair = t->symmetric && !onDiagonal && i[0] != j[0];

  SalvoTeamSync();
  if (largest <= nullPivot) return 0;
  if (!pair) {
    SalvoTileBring(t, k, onDiagonal ? i[1] : i[0], onDiagonal ? j[1] : j[0]);
    return 1;
  }

  const SalvoIndex first = i[0] < j[0] ? i[0] : j[0], second = i[0] + j[0] - first;

  SalvoTileBring(t, k, first, first);
  SalvoTileBring(t, k + 1, second, second);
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
  for (SalvoIndex count; k < t->n && (count = SalvoTileChoose(t, k, nullPivot));) {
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

/* NaN is not recorded here: it spreads to a pivot. */
SALVO_SHARED void SalvoRecordMagnitude(SalvoStatus *status, SalvoReal magnitude)
{
  if (magnitude > SALVO_QUIET) SalvoRaise(&status->magnitude, magnitude);
}

/* Rounding errors grow with the square of the factors' entries, but only in proportion to those of an inverted triangle. */
SALVO_SHARED void SalvoRecordInverse(SalvoStatus *status, SalvoReal largest)
{
  if (largest > SALVO_QUIET) status->largeInverse = true;
  if (largest > SALVO_QUIET * SALVO_QUIET) SalvoRecordMagnitude(status, sqrt(largest));
}

SALVO_SHARED void SalvoRecordPivot(SalvoStatus *status, SalvoScalar d, bool null, SalvoScalar *pivot)
{
  const SalvoReal size = SalvoAbs(d);

  *pivot = null ? 0 : d;
  if (SalvoRe(d) < 0 || SalvoIm(d) != 0) status->negative = true;
  status->halfPlane[SalvoRe(d) < 0] = true;
  if (null) SalvoIncrement(&status->nulls);
  if (size < SALVO_QUIET_PIVOT) SalvoRaise(&status->smallness, 1 / size);
  if (size > SALVO_QUIET * SALVO_QUIET) SalvoRecordMagnitude(status, sqrt(size));
  if (!(size > 0)) SalvoRecordMagnitude(status, INFINITY);
}

/* What a pivot's row of M0, or on side 1 of M1, is multiplied by. root is |d|^-1/2. */
SALVO_SHARED SalvoScalar SalvoPivotWeight(SalvoReal root, SalvoScalar d, int side, bool symmetric, bool hermitian)
{
  if (!SALVO_COMPLEX || !symmetric || hermitian) return side ? SalvoWithPhase(root, SalvoConj(d)) : root;

  /* Adding 1 to a number of magnitude 1 halves its angle. On the left that would cancel, and it is done to the negated one. */
  const SalvoScalar phase = SalvoWithPhase(1, SalvoConj(d));

  return SalvoRe(phase) < 0 ? SalvoFromParts(0, 1) * SalvoWithPhase(root, 1 - phase) : SalvoWithPhase(root, 1 + phase);
}

/* Writes M0, M1 and D, with zeros in a row of padding. */
SALVO_SHARED void SalvoTileStore(const SalvoTile *t, SalvoScalar *const sides[2], SalvoIndex ld, SalvoScalar *pivots, SalvoStatus *status)
{
  SalvoReal largest = 0;

  SALVO_TEAM_FOR (i, t->n) {
    const SalvoScalar d = SalvoTileEntry(t, i, i);
    const SalvoReal   root = 1 / sqrt(SalvoAbs(d));

    for (int side = 0; side < 2; side++) t->line[side][i] = SalvoPivotWeight(root, d, side, t->symmetric, t->hermitian);
    SalvoRecordPivot(status, d, i >= t->rank, &pivots[i]);
  }
  SalvoTeamSync();
  for (int side = 0; side < 2; side++) {
    if (side && t->symmetric) break;
    SALVO_FOR_COLUMNS (j, 0, t->n) {
      SalvoScalar *column = sides[side] + (t->pivoted ? t->order[side][j] : j) * ld;

      SALVO_FOR_ROWS (i, 0, t->n) {
        SalvoScalar entry = SalvoTileInverse(t, side, i, j);

        if (t->pivoted) entry = t->cosine[j] * entry + t->sine[j] * SalvoTileInverse(t, side, i, t->mate[j]);
        largest = SalvoLarger(largest, entry);
        column[i] = t->line[side][i] * entry;
        if (i == t->n - 1 && t->n < ld) column[t->n] = 0;
      }
    }
  }
  SalvoRecordInverse(status, largest);
}

/* Outside its diagonal tile, a Hermitian factor's column takes its pivot's sign. */
SALVO_SHARED SalvoReal SalvoSign(SalvoScalar pivot)
{
  return SalvoRe(pivot) < 0 ? -1 : 1;
}

/* Past this, an entry in the pivot's column makes the factors unusable. */
SALVO_SHARED SalvoReal SalvoColumnLimit(const SalvoFactorStage *stage, SalvoScalar pivot)
{
  return pivot == 0 ? stage->nullColumn : INFINITY;
}

SALVO_SHARED SalvoReal SalvoWatchEntry(SalvoReal largest, SalvoScalar entry, SalvoReal limit)
{
  return SalvoAbs(entry) > limit ? INFINITY : SalvoLarger(largest, entry);
}
