/* The pivot search inside one front: threshold rook pivoting over all its rows and columns.
   A pivot must be large in both its row and its column, which bounds L and U and makes small pivots reveal the rank. */
#pragma once

#include "team.h"

/* The front as one team sees it. The pivots of the panel are not yet applied to a; they are the product panel[0] panel[1]^T. */
typedef struct {
  SalvoSearchFront f;
  SalvoScalar     *a, *panel[2];
  SalvoIndex      *gone[2], *kind;
  SalvoReal        threshold, nullPivot;
  bool             conjugates; /* a row is the conjugate of its column */
} SalvoSearchView;

typedef struct {
  SalvoReal largest;
  SalvoPick best; /* among the entries that could be a pivot */
} SalvoSearchLine;

SALVO_SHARED SalvoSearchView SalvoSearchViewOf(const SalvoSearchLevel *level, SalvoIndex front)
{
  const SalvoSearchFront f = level->fronts[front];
  SalvoScalar           *a = level->pool + f.matrix, *panel = a + (SalvoOffset)f.rows * f.rows;
  SalvoIndex            *marks = level->marks + f.marks;
  const SalvoSearchView  view = {f,
                                 a,
                                 {panel, panel + (SalvoOffset)f.rows * (f.width + 1)},
                                 {marks, marks + f.rows},
                                 marks + 2 * f.rows,
                                 level->threshold,
                                 level->nullPivot,
                                 SALVO_COMPLEX && level->factors.hermitian};

  return view;
}

/* Sums the children into one slice of columns. */
SALVO_SHARED void SalvoSearchAssemble(const SalvoSearchLevel *level, SalvoSearchSlice slice)
{
  const SalvoSearchFront f = level->fronts[slice.front];

  SALVO_FOR_COLUMNS (j, slice.column, slice.column + SALVO_SEARCH_SLICE < f.rows ? slice.column + SALVO_SEARCH_SLICE : f.rows) {
    SalvoScalar *column = level->pool + f.matrix + (SalvoOffset)j * f.rows;

    SALVO_FOR_ROWS (i, 0, f.rows) column[i] = 0;
    for (SalvoIndex c = 0; c < f.children; c++) {
      const SalvoIndex *map = level->maps + f.maps + 2 * (SalvoOffset)c * f.rows;

      if (map[f.rows + j] < 0) continue;
      const SalvoSearchFront *child = &level->below[f.child + c];
      const SalvoScalar      *from = level->poolBelow + child->matrix + (SalvoOffset)map[f.rows + j] * child->rows;

      SALVO_FOR_ROWS (i, 0, f.rows) column[i] += map[i] < 0 ? 0 : from[map[i]];
    }
  }
}

SALVO_SHARED void SalvoSearchAddEntries(const SalvoSearchLevel *level, SalvoSearchView *v)
{
  const SalvoIndex delayed = v->f.summed - v->f.planned;

  SALVO_TEAM_FOR (e, v->f.entries) {
    const SalvoSearchEntry entry = level->entries[v->f.entry + e];
    const SalvoScalar      value = level->factors.scaled[v->f.entry + e];
    const SalvoOffset      i = entry.row + (entry.row < v->f.planned ? 0 : delayed),
                           j = entry.column + (entry.column < v->f.planned ? 0 : delayed);

    v->a[i + j * v->f.rows] += value;
    if (level->factors.symmetric && i != j) v->a[j + i * v->f.rows] += SalvoConjIf(v->conjugates, value);
  }
  v->f.entries = 0;
}

/* Column k of one of the panels, counted from the first that is free. */
SALVO_SHARED SalvoScalar *SalvoSearchSlot(const SalvoSearchView *v, int side, SalvoIndex k)
{
  return v->panel[side] + (SalvoOffset)(v->f.panel + k) * v->f.rows;
}

/* Brings column k, or on side 1 row k, up to date in line. Entry skip is no candidate. */
SALVO_SHARED SalvoSearchLine SalvoSearchRead(const SalvoSearchView *v, int side, SalvoIndex k, SalvoIndex skip, SalvoScalar *line)
{
  const SalvoOffset  rows = v->f.rows;
  const SalvoScalar *along = side ? v->panel[1] : v->panel[0], *across = side ? v->panel[0] : v->panel[1];
  const SalvoIndex  *gone = side ? v->gone[1] : v->gone[0];
  SalvoPick          largest = {0, 0}, best = {0, 0};
  SalvoSearchLine    result;

  SalvoTeamSync();
  SALVO_TEAM_FOR (i, v->f.rows) {
    SalvoScalar entry = 0;

    if (!gone[i]) {
      entry = side ? v->a[k + i * rows] : v->a[i + k * rows];
      for (SalvoIndex p = 0; p < v->f.panel; p++) entry -= along[i + p * rows] * across[k + p * rows];
    }
    line[i] = entry;
    largest.value = SalvoLarger(largest.value, entry);
    if (i < v->f.summed && i != skip) best = SalvoBetterPick(best, SalvoPickOf(entry, i));
  }
  result.largest = SalvoTeamBest(largest).value;
  result.best = SalvoTeamBest(best);
  return result;
}

/* The pivot's lines are in the first free slots, unless it is null. A symmetric matrix has its column in place of its row. */
SALVO_SHARED void SalvoSearchTake(SalvoSearchView *v, SalvoIndex row, SalvoIndex column, SalvoPivotKind kind)
{
  SalvoTeamSync();
  SALVO_TEAM_FOR (i, v->conjugates ? v->f.rows : 0) SalvoSearchSlot(v, 1, 0)[i] = SalvoConj(SalvoSearchSlot(v, 1, 0)[i]);
  if (SalvoTeamLeader()) {
    v->gone[0][row] = v->gone[1][column] = v->f.taken + 1;
    v->kind[v->f.taken] = kind;
  }
  v->f.taken++;
  v->f.panel += kind != SALVO_PIVOT_NULL;
  SalvoTeamSync();
}

/* A null column is taken together with a null row, its own if that is still there. */
SALVO_SHARED bool SalvoSearchTryNull(SalvoSearchView *v, SalvoIndex column)
{
  SalvoIndex row = column;

  while (v->gone[0][row]) row = (row + 1) % v->f.summed;
  if (SalvoSearchRead(v, 1, row, -1, SalvoSearchSlot(v, 1, 0)).largest > v->nullPivot) return false;
  SalvoSearchTake(v, row, column, SALVO_PIVOT_NULL);
  return true;
}

SALVO_SHARED bool SalvoSearchTryGeneral(SalvoSearchView *v, SalvoIndex column)
{
  SalvoScalar *l = SalvoSearchSlot(v, 0, 0), *u = SalvoSearchSlot(v, 1, 0);

  for (SalvoReal reached = 0;;) {
    const SalvoSearchLine down = SalvoSearchRead(v, 0, column, -1, l);

    if (down.largest <= v->nullPivot) return SalvoSearchTryNull(v, column);
    /* The diagonal keeps the pattern that the ordering was made for. */
    const SalvoIndex  row = reached == 0 && SalvoAbs(l[column]) >= v->threshold * down.largest ? column : down.best.index;
    const SalvoScalar pivot = l[row];

    if (down.best.value < v->threshold * down.largest) return false;
    const SalvoSearchLine along = SalvoSearchRead(v, 1, row, -1, u);

    if (SalvoAbs(pivot) >= v->threshold * along.largest) {
      SALVO_TEAM_FOR (i, v->f.rows) l[i] /= pivot;
      SalvoSearchTake(v, row, column, SALVO_PIVOT_SINGLE);
      return true;
    }
    if (along.best.value <= SalvoLarger(reached, pivot)) return false;
    reached = along.best.value;
    column = along.best.index;
  }
}

/* Duff and Reid's test: the inverse of the 2x2 pivot, times its columns' largest entries, is within 1 / threshold. */
SALVO_SHARED bool SalvoSearchTryPair(SalvoSearchView *v, SalvoIndex c, SalvoIndex r, SalvoReal largestC)
{
  SalvoScalar    *first = SalvoSearchSlot(v, 1, 0), *second = SalvoSearchSlot(v, 1, 1);
  const SalvoReal largestR = SalvoSearchRead(v, 0, r, r, second).largest;
  /* Relative to the entry that joins them, so that nothing underflows. */
  const SalvoScalar b = first[r], cc = first[c] / SalvoConjIf(v->conjugates, b), rr = second[r] / b, determinant = (cc * rr - 1) * b;

  if (!(v->threshold * SalvoLarger(SalvoAbs(rr) * largestC + largestR, largestC + SalvoAbs(cc) * largestR) <= SalvoAbs(determinant)))
    return false;
  SALVO_TEAM_FOR (i, v->f.rows) {
    SalvoSearchSlot(v, 0, 0)[i] = (rr * first[i] - second[i]) / SalvoConjIf(v->conjugates, determinant);
    SalvoSearchSlot(v, 0, 1)[i] = (cc * second[i] - first[i]) / determinant;
  }
  SalvoSearchTake(v, c, c, SALVO_PIVOT_PAIR);
  SalvoSearchTake(v, r, r, SALVO_PIVOT_SINGLE);
  return true;
}

SALVO_SHARED bool SalvoSearchTrySymmetric(SalvoSearchView *v, SalvoIndex column)
{
  SalvoScalar *l = SalvoSearchSlot(v, 0, 0), *u = SalvoSearchSlot(v, 1, 0);

  for (SalvoReal reached = 0;;) {
    const SalvoSearchLine down = SalvoSearchRead(v, 0, column, column, u);
    const SalvoScalar     pivot = SalvoRealIf(v->conjugates, u[column]);

    if (down.largest <= v->nullPivot) {
      SalvoSearchTake(v, column, column, SALVO_PIVOT_NULL);
      return true;
    }
    if (SalvoAbs(pivot) >= v->threshold * down.largest) {
      SALVO_TEAM_FOR (i, v->f.rows) l[i] = u[i] / pivot;
      SalvoSearchTake(v, column, column, SALVO_PIVOT_SINGLE);
      return true;
    }
    if (down.best.value <= reached) return false;
    if (SalvoSearchTryPair(v, column, down.best.index, down.largest)) return true;
    reached = down.best.value;
    column = down.best.index;
  }
}

/* The columns still there once they have all failed in a row are delayed. */
SALVO_INLINE bool SalvoSearchFinished(const SalvoSearchFront *f)
{
  return f->misses >= f->summed - f->taken;
}

/* Takes pivots until the panel is full or the front is finished. */
SALVO_SHARED void SalvoSearchPanel(const SalvoSearchLevel *level, SalvoIndex front)
{
  SalvoSearchView v = SalvoSearchViewOf(level, front);

  SalvoSearchAddEntries(level, &v);
  v.f.panel = 0;
  while (v.f.panel < v.f.width && !SalvoSearchFinished(&v.f)) {
    const SalvoIndex column = v.f.cursor;

    v.f.cursor = (column + 1) % v.f.summed;
    if (v.gone[1][column]) continue;
    if (level->factors.symmetric ? SalvoSearchTrySymmetric(&v, column) : SalvoSearchTryGeneral(&v, column)) v.f.misses = 0;
    else v.f.misses++;
  }
  SalvoTeamSync();
  if (SalvoTeamLeader()) level->fronts[front] = v.f;
}
