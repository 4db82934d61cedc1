/* Eliminates a diagonal tile with complete pivoting, and inverts its triangles in the same go. */
#pragma once

#include "diagonal_tile.h"

#define SALVO_BUNCH_PARLETT 0.64 /* (1 + sqrt(17)) / 8 */

/* An entry's key is these leading bits of its magnitude, followed by its column and row. That is as exact as a choice of pivot need be. */
#define SALVO_KEY_MAGNITUDE 0x7ffff000u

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

/* The Jacobi rotation that turns the next 2x2 pivot into two ordinary ones. It diagonalizes the real part of a complex symmetric pivot
   whose off-diagonal entry has been turned real, which is enough to make the first large. */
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
  const SalvoIndex row = onDiagonal ? k : i, column = onDiagonal ? k : pair ? i : j;

  SalvoTeamSync();
  if (!(t->largest[0] & SALVO_KEY_MAGNITUDE) || largest <= nullPivot) return false;
  if (pair) SalvoTileRotate(t, i, j);
  for (int second = 0; second < (pair ? 2 : 1); second++) SalvoTileEliminate(t, second ? j : row, second ? j : column);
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
