/* Factors a diagonal tile and inverts its triangles in one go.

   In the pivots' order, eliminating in place leaves P A Q = L D U as inverse(L) below the diagonal, D on it and inverse(U) above. The two sides then get
   M0 = |D|^-1/2 inverse(L) P and M1 = |D|^1/2 inverse(D) inverse(U)^T Q^T, so that M0 A M1^T = I. A Hermitian tile gets M0 only, with
   M0 A M0^H = sign(D). So does a complex symmetric one, whose M0 has D^-1/2, so that M0 A M0^T = I. The 2x2 pivots of both are split by a
   rotation, which joins P. */
#pragma once

#include "team.h"

/* A tile is first eliminated down its diagonal, with no search. That stands if no multiplier and no entry of the inverses is larger
   than this; otherwise the tile is done again with complete pivoting. */
#define SALVO_TILE_LIMIT 64.0

#define SALVO_BUNCH_PARLETT 0.64 /* (1 + sqrt(17)) / 8 */

/* An entry's key is these leading bits of its magnitude, followed by its column and row. That is as exact as a choice of pivot need be. */
#define SALVO_KEY_MAGNITUDE 0x7ffff000u

/* Entries never move. Each thread keeps its own copy of this, and the arrays have room for whole runs. */
typedef struct {
  SalvoScalar *a;
  SalvoIndex   n, ld, size; /* the last is SALVO_NARROW_TILE or SALVO_WIDE_TILE */
  bool         symmetric, hermitian;
  SalvoScalar *line[3];  /* workspace */
  uint32_t    *counted;  /* by row: the bits of its entries that a search looks at */
  SalvoIndex  *order[2]; /* by pivot: its row and its column */
  SalvoIndex  *mate;     /* by pivot: the other half of a 2x2 one, or itself */
  SalvoScalar *cosine, *sine;
  SalvoIndex   rank;       /* the pivots taken; in the end the others are null */
  uint64_t     left[2];    /* a bit for each row, and each column, that has no pivot yet */
  uint32_t     largest[2]; /* the keys of the largest entry left, and of the largest on the diagonal */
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

SALVO_SHARED bool SalvoTileIsLeft(const SalvoTile *t, int side, SalvoIndex i)
{
  return t->left[side] >> i & 1;
}

/* The magnitude of entry (i, j) as a key has it, before the other bits are cleared. */
SALVO_SHARED uint32_t SalvoTileBits(const SalvoTile *t, SalvoScalar entry, SalvoIndex i, SalvoIndex j)
{
  return SalvoHighBits(SALVO_COMPLEX ? SalvoAbs(SalvoRealIf(t->hermitian && i == j, entry)) : SalvoRe(entry));
}

SALVO_SHARED uint32_t SalvoTileWithDiagonal(const SalvoTile *t, uint32_t key, SalvoScalar entry, SalvoIndex i)
{
  return SalvoLargerKey(key, (SalvoTileBits(t, entry, i, i) & SALVO_KEY_MAGNITUDE) | (uint32_t)(i * (SALVO_WIDE_TILE + 1)));
}

/* Subtracts from column j its factor in line[2] times line[0], or times line[1] if it has had its pivot. The same pass finds the largest
   entry left. Each thread brings the largest key that it has seen on the diagonal. */
SALVO_SHARED void SalvoTileUpdate(SalvoTile *t, uint32_t onDiagonal)
{
  const uint32_t *__restrict__ counted = t->counted;

  t->largest[0] = 0;
  t->largest[1] = onDiagonal;
  SalvoTeamSync();
  SALVO_FOR_LINES (j, t->n, t->size) {
    const bool        left = SalvoTileIsLeft(t, 1, j);
    const SalvoScalar factor = t->line[2][j], *__restrict__ line = left ? t->line[0] : t->line[1];
    SalvoScalar *__restrict__ a = t->a + j * t->ld;
    uint32_t key = 0;

    SALVO_FOR_RUNS (i, t->n, t->size) {
      SalvoScalar updated[SALVO_RUN];
      uint32_t    inRun = 0;

      for (int c = 0; c < SALVO_RUN; c++) {
        updated[c] = a[i + c] - line[i + c] * factor;
        inRun = SalvoLargerKey(inRun, (SalvoTileBits(t, updated[c], i + c, j) & counted[i + c]) | (uint32_t)c);
      }
      for (int c = 0; c < SALVO_RUN; c++) a[i + c] = updated[c];
      key = SalvoLargerKey(key, inRun | (uint32_t)i);
    }
    t->largest[0] = SalvoLargerKey(t->largest[0], left ? key | (uint32_t)(j * SALVO_WIDE_TILE) : 0);
  }
  SalvoTeamMax(t->largest, t->size);
}

SALVO_SHARED void SalvoTileEliminate(SalvoTile *t, SalvoIndex row, SalvoIndex column)
{
  const SalvoScalar reciprocal = 1 / SalvoTileEntry(t, row, column);
  uint32_t          onDiagonal = 0;

  t->left[0] ^= (uint64_t)1 << row;
  t->left[1] ^= (uint64_t)1 << column;
  SALVO_FOR_EACH (i, t->n) {
    SalvoScalar *const down = SalvoTileAt(t, 0, i, column), *const across = SalvoTileAt(t, 1, i, row);
    const bool        left[2] = {SalvoTileIsLeft(t, 0, i), SalvoTileIsLeft(t, 1, i)};
    const SalvoScalar multiplier = (i == row ? 1 : *down) * reciprocal, factor = i == column ? 1 : *across;

    if (left[0] && left[1]) onDiagonal = SalvoTileWithDiagonal(t, onDiagonal, *SalvoTileAt(t, 0, i, i) - multiplier * factor, i);
    t->line[0][i] = multiplier;
    t->line[1][i] = left[0] ? multiplier : 0;
    t->line[2][i] = factor;
    if (left[0]) *down = 0;
    if (left[1]) *across = 0;
  }
  if (SalvoTeamLeader()) {
    t->counted[row] = 0;
    t->order[0][t->rank] = row;
    t->order[1][t->rank] = column;
  }
  t->rank++;
  SalvoTileUpdate(t, onDiagonal);
}

/* The Jacobi rotation that turns the next 2x2 pivot into two ordinary ones. It diagonalizes the real part of a complex symmetric pivot whose
   off-diagonal entry has been turned real, which is enough to make the first large. */
SALVO_SHARED void SalvoTileRotate(const SalvoTile *t, SalvoIndex first, SalvoIndex second)
{
  const SalvoScalar joint = *SalvoTileAt(t, 0, second, first), turn = SalvoWithPhase(1, SalvoConj(joint));
  const SalvoScalar turned = *SalvoTileAt(t, 0, second, second) * turn * SalvoConjIf(t->hermitian, turn);
  const SalvoReal   theta = SalvoRe(turned - *SalvoTileAt(t, 0, first, first)) / (2 * SalvoAbs(joint));
  const SalvoReal   tangent = copysign((SalvoReal)1, theta) / (fabs(theta) + sqrt(1 + theta * theta));
  const SalvoReal   c = 1 / sqrt(1 + tangent * tangent);
  const SalvoScalar sine = c * tangent * turn;

  SalvoTeamSync();
  for (int side = 0; side < 2; side++) {
    const SalvoScalar s = SalvoConjIf(side && t->hermitian, sine);

    SALVO_FOR_EACH (j, t->n) {
      const SalvoScalar x = *SalvoTileAt(t, side, first, j), y = *SalvoTileAt(t, side, second, j);

      *SalvoTileAt(t, side, first, j) = c * x - s * y;
      *SalvoTileAt(t, side, second, j) = SalvoConj(s) * x + c * y;
    }
    if (SalvoTeamLeader()) {
      t->mate[t->rank + side] = t->rank + 1 - side;
      t->cosine[t->rank + side] = c;
      t->sine[t->rank + side] = side ? -sine : SalvoConj(sine);
    }
    SalvoTeamSync();
  }
}

/* Takes the next pivot, or two where Bunch and Parlett would choose so. Returns false if all that is left is null. */
SALVO_SHARED bool SalvoTileAdvance(SalvoTile *t, SalvoReal nullPivot)
{
  const SalvoIndex i = t->largest[0] % SALVO_WIDE_TILE, j = t->largest[0] / SALVO_WIDE_TILE % SALVO_WIDE_TILE;
  const SalvoIndex k = t->largest[1] % SALVO_WIDE_TILE;
  const SalvoReal  largest = SalvoAbs(SalvoTileEntry(t, i, j)), diagonal = SalvoAbs(SalvoTileEntry(t, k, k));
  const bool       onDiagonal = t->largest[1] & SALVO_KEY_MAGNITUDE && diagonal >= SALVO_BUNCH_PARLETT * largest;
  const bool       pair = t->symmetric && !onDiagonal && i != j;
  SalvoIndex       row = onDiagonal ? k : i, column = onDiagonal ? k : j;

  SalvoTeamSync();
  if (!(t->largest[0] & SALVO_KEY_MAGNITUDE) || largest <= nullPivot) return false;
  if (pair) SalvoTileRotate(t, row = column = i < j ? i : j, i < j ? j : i);
  for (int more = pair; more >= 0; more--, row = column = i + j - row) SalvoTileEliminate(t, row, column);
  return true;
}

/* What is left becomes the identity. */
SALVO_SHARED void SalvoTileFinishNulls(const SalvoTile *t)
{
  for (int side = 0; side < 2 && SalvoTeamLeader(); side++) {
    for (SalvoIndex i = 0, k = t->rank; i < t->n; i++) {
      if (SalvoTileIsLeft(t, side, i)) t->order[side][k++] = i;
    }
  }
  SalvoTeamSync();
  SALVO_FOR_COLUMNS (j, t->rank, t->n) {
    SALVO_FOR_ROWS (i, t->rank, t->n) *SalvoTileAt(t, 0, t->order[0][i], t->order[1][j]) = i == j;
  }
  SalvoTeamSync();
}

/* Complete pivoting, until no entry exceeds nullPivot. */
SALVO_SHARED void SalvoTilePivot(SalvoTile *t, SalvoReal nullPivot)
{
  uint32_t onDiagonal = 0;

  t->rank = 0;
  t->left[0] = t->left[1] = UINT64_MAX;
  SALVO_FOR_EACH (i, (t->n + SALVO_RUN - 1) / SALVO_RUN * SALVO_RUN) {
    t->order[0][i] = t->order[1][i] = t->mate[i] = i;
    t->counted[i] = i < t->n ? SALVO_KEY_MAGNITUDE : 0;
    t->cosine[i] = 1;
    t->sine[i] = t->line[0][i] = t->line[2][i] = 0;
    if (i < t->n) onDiagonal = SalvoTileWithDiagonal(t, onDiagonal, *SalvoTileAt(t, 0, i, i), i);
  }
  SalvoTileUpdate(t, onDiagonal);
  while (SalvoTileAdvance(t, nullPivot)) {
  }
  if (t->rank < t->n) SalvoTileFinishNulls(t);
}

/* Entry (i, j) of inverse(L), or on side 1 of inverse(U)^T. */
SALVO_SHARED SalvoScalar SalvoTileInverse(const SalvoTile *t, int side, SalvoIndex i, SalvoIndex j)
{
  const SalvoScalar entry = *SalvoTileAt(t, side, t->order[side][i], t->order[!side][j]);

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

/* Writes row i of one side, for a run of pivots from j on. Returns the largest entry so far. */
SALVO_SHARED SalvoReal SalvoTileStoreRun(const SalvoTile *t, int side, SalvoIndex i, SalvoIndex j, SalvoScalar *to, SalvoIndex ld,
                                         SalvoReal largest)
{
  const SalvoScalar weight = t->line[side][i];
  SalvoScalar       entries[SALVO_RUN];
  SalvoIndex        offsets[SALVO_RUN];

  for (int c = 0; c < SALVO_RUN; c++) {
    offsets[c] = i + t->order[side][j + c] * ld;
    entries[c] = SalvoTileInverse(t, side, i, j + c);
    if (t->symmetric) entries[c] = t->cosine[j + c] * entries[c] + t->sine[j + c] * SalvoTileInverse(t, side, i, t->mate[j + c]);
    largest = SalvoLarger(largest, entries[c]);
  }
  for (int c = 0; c < SALVO_RUN; c++) {
    if (j + c < t->n) to[offsets[c]] = weight * entries[c];
    if (j + c < t->n && i == t->n - 1 && t->n < ld) to[offsets[c] + 1] = 0;
  }
  return largest;
}

/* Writes M0, M1 and D, with zeros in a row of padding. */
SALVO_SHARED void SalvoTileStore(const SalvoTile *t, SalvoScalar *const sides[2], SalvoIndex ld, SalvoScalar *pivots, SalvoStatus *status)
{
  SalvoReal largest = 0;

  SALVO_FOR_EACH (i, t->n) {
    const SalvoScalar d = SalvoTileEntry(t, t->order[0][i], t->order[1][i]);
    const SalvoReal   root = 1 / sqrt(SalvoAbs(d));

    for (int side = 0; side < 2; side++) t->line[side][i] = SalvoPivotWeight(root, d, side, t->symmetric, t->hermitian);
    SalvoRecordPivot(status, d, i >= t->rank, &pivots[i]);
  }
  SalvoTeamSync();
  for (int side = 0; side < 2; side++) {
    if (side && t->symmetric) break;
    SALVO_FOR_RUNS (j, t->n, t->size) {
      SALVO_FOR_LINES (i, t->n, t->size) largest = SalvoTileStoreRun(t, side, i, j, sides[side], ld, largest);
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
