/* What an eliminated diagonal tile stores, and what it reports of its pivots.

   In the pivots' order, eliminating in place leaves P A Q = L D U as inverse(L) below the diagonal, D on it and inverse(U) above. The two
   sides then get M0 = |D|^-1/2 inverse(L) P and M1 = |D|^1/2 inverse(D) inverse(U)^T Q^T, so that M0 A M1^T = I. A Hermitian tile gets M0
   only, with M0 A M0^H = sign(D). So does a complex symmetric one, whose M0 has D^-1/2, so that M0 A M0^T = I. The 2x2 pivots of both are
   split by a rotation, which joins P. */
#pragma once

#include "team.h"

/* A tile is first eliminated down its diagonal, with no search. That stands if no multiplier and no entry of the inverses is larger
   than this; otherwise the tile is done again with complete pivoting. */
#define SALVO_TILE_LIMIT 64.0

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
