/* The factorization's tasks on the host, one after another. */
#pragma once

#include "columns.h"
#include "diagonal.h"
#include "product.h"

/* Columns of an update at a time. They stay in the first-level cache, and are too few for a BLAS to wake its threads. */
#define DEPTH 64

#define AHEAD 6 /* columns of a contribution block: a tile's part of each is too short for the processor's own prefetching */

typedef struct {
  const SalvoFactorStage *stage;
  const SalvoFactors     *factors;
  const SalvoFront       *front;
  SalvoTask               task;
  SalvoStrip              rows, columns;
  SalvoScalar            *rowData, *columnData; /* the row strip on the task's side, the column strip on the other */
  bool                    lowerOnly;
  SalvoIndex              ld; /* of both tiles: whole vectors, whose spare lanes are zero */
  ALIGNED SalvoScalar     tile[TILE * TILE];
  ALIGNED SalvoScalar     spare[TILE * TILE];
  SalvoScalar             adjoint[SALVO_COMPLEX ? TILE * TILE : 1];
} Work;

/* Bit i says whether the child has row i of the strip. Those that it has are consecutive in its block. */
KERNEL uint64_t RowsInChild(const SalvoIndex *map, SalvoStrip strip)
{
  uint64_t rows = 0;

  for (SalvoIndex i = 0; i < strip.rows; i += LANES) rows |= (uint64_t)NotNegative(map + strip.first + i, LanesBelow(strip.rows - i)) << i;
  return rows;
}

KERNEL void AddChild(Work *w, const SalvoChild *child, const SalvoIndex *map)
{
  const uint64_t     rows = RowsInChild(map, w->rows), columns = RowsInChild(map, w->columns);
  const SalvoScalar *block = w->factors->blocks + child->block;
  const SalvoIndex   size = child->borderRows, ld = w->ld;
  const bool         symmetric = w->factors->symmetric;

  if (!rows || !columns) return;
  SalvoIndex row = map[w->rows.first + __builtin_ctzll(rows)] - child->slot;
  SalvoIndex column = map[w->columns.first + __builtin_ctzll(columns)] - child->slot;

  for (uint64_t left = w->task.side ? rows : 0; left; left &= left - 1, row++) {
    const SalvoScalar *from = block + column + (SalvoOffset)row * size;
    SalvoScalar       *to = w->tile + __builtin_ctzll(left);

    PrefetchRun(from + AHEAD * (SalvoOffset)size, __builtin_popcountll(columns));
    for (uint64_t across = columns; across; across &= across - 1) to[__builtin_ctzll(across) * ld] += *from++;
  }
  /* Above the diagonal, a packed column runs into the one before it. */
  for (uint64_t left = w->task.side ? 0 : columns; left; left &= left - 1, column++) {
    const SalvoScalar *from = block + row + SalvoBlockColumn(size, column, symmetric);
    SalvoScalar       *to = w->tile + __builtin_ctzll(left) * ld;

    PrefetchRun(block + row + SalvoBlockColumn(size, column + AHEAD, symmetric), __builtin_popcountll(rows));
    for (uint64_t down = rows; down; down >>= LANES, to += LANES) {
      Store(to, Load(to) + LoadSpread(from, down & ALL_LANES));
      from += __builtin_popcount(down & ALL_LANES);
    }
  }
}

KERNEL void Assemble(Work *w)
{
  const SalvoFactors *f = w->factors;
  const SalvoFront   *front = w->front;
  const SalvoIndex    ld = w->ld;

  memset(w->tile, 0, sizeof(SalvoScalar) * ld * w->columns.rows);
  for (SalvoIndex e = w->task.entry; e < w->task.entry + w->task.entries; e++)
    w->tile[f->places[e].row + f->places[e].column * ld] = f->scaled[e];
  for (SalvoIndex c = 0; c < front->children; c++) {
    AddChild(w, &f->children[front->child + c], f->maps + front->map + (SalvoOffset)c * (front->pivots + front->borderRows));
  }
}

/* Copies columns of the column strip's height, each times its pivot's sign if there are pivots, and conjugated. */
KERNEL const SalvoScalar *Adjoin(const Work *w, const SalvoScalar *from, SalvoIndex count, const SalvoScalar *pivots, SalvoScalar *to)
{
  const SalvoIndex stride = SalvoStripStride(w->columns);

  for (SalvoIndex k = 0; k < count; k++) {
    const SalvoReal sign = pivots ? SalvoSign(pivots[k]) : 1;

    for (SalvoIndex i = 0; i < stride; i++) to[i + k * stride] = i < w->columns.rows ? sign * SalvoConj(from[i + k * stride]) : 0;
  }
  return to;
}

/* Columns of the column strip, as the right operand of an update. */
KERNEL const SalvoScalar *WithSigns(Work *w, SalvoIndex first, SalvoIndex count)
{
  const SalvoScalar *from = w->columnData + (SalvoOffset)first * SalvoStripStride(w->columns);
  const SalvoScalar *pivots = w->factors->pivots + w->front->first + first;
  SalvoIndex         negatives = 0;

  if (!w->factors->hermitian) return from;
  for (SalvoIndex k = 0; k < count; k++) negatives += SalvoRe(pivots[k]) < 0;
  return negatives || SALVO_COMPLEX ? Adjoin(w, from, count, pivots, w->spare) : from;
}

/* Subtracts the earlier columns. */
KERNEL void Update(Work *w)
{
  const SalvoIndex  depth = PetscMin(w->columns.first, w->front->pivots);
  const SalvoOffset lda = SalvoStripStride(w->rows), ldb = SalvoStripStride(w->columns);

  for (SalvoIndex k = 0; k < depth; k += DEPTH) {
    const SalvoIndex   count = PetscMin(depth - k, DEPTH);
    const SalvoScalar *a = w->rowData + k * lda, *b = WithSigns(w, k, count);

    MultiplyTiles(&(Product){w->rows.rows, w->columns.rows, count, a, lda, b, 1, ldb, w->tile, w->ld, true, w->lowerOnly, NULL});
  }
}

KERNEL void FinishDiagonal(Work *w)
{
  const SalvoIndex   n = w->rows.rows, stride = SalvoStripStride(w->rows);
  SalvoScalar *const sides[2] = {w->rowData + (SalvoOffset)w->rows.first * stride, w->columnData + (SalvoOffset)w->rows.first * stride};
  SalvoScalar *const pivots = w->factors->pivots + w->front->first + w->rows.first;
  SalvoScalar        lines[5][TILE];
  SalvoIndex         indices[3][TILE];
  uint32_t           counted[TILE];
  SalvoTile          t = {.a = w->spare,
                          .n = n,
                          .ld = w->ld,
                          .size = TILE,
                          .symmetric = w->factors->symmetric,
                          .hermitian = w->factors->hermitian,
                          .line = {lines[0], lines[1], lines[2]},
                          .counted = counted,
                          .order = {indices[0], indices[1]},
                          .mate = indices[2],
                          .cosine = lines[3],
                          .sine = lines[4]};

  memcpy(w->spare, w->tile, sizeof(SalvoScalar) * w->ld * n);
  if (FactorInOrder(&t, sides, stride, pivots, w->stage)) return;
  for (SalvoIndex j = 0; w->lowerOnly && j < n; j++) {
    for (SalvoIndex i = 0; i < j; i++) w->tile[i + j * w->ld] = SalvoConjIf(t.hermitian, w->tile[j + i * w->ld]);
  }
  t.a = w->tile;
  SalvoTilePivot(&t, w->stage->nullPivot);
  SalvoTileStore(&t, sides, stride, pivots, w->stage->status);
}

KERNEL void FinishPanel(Work *w)
{
  const SalvoIndex   rows = w->rows.rows, n = w->columns.rows, ld = w->ld;
  const SalvoOffset  stride = SalvoStripStride(w->rows), ldm = SalvoStripStride(w->columns);
  const SalvoScalar *pivots = w->factors->pivots + w->front->first + w->columns.first;
  SalvoScalar       *out = w->rowData + w->columns.first * stride;
  const bool         hermitian = w->factors->hermitian;
  const SalvoScalar *m = w->columnData + w->columns.first * ldm;
  Lanes              largest = {};

  if (SALVO_COMPLEX && hermitian) m = Adjoin(w, m, n, NULL, w->adjoint);
  MultiplyTiles(&(Product){rows, n, n, w->tile, ld, m, 1, ldm, w->spare, ld, false, false, NULL});
  for (SalvoIndex j = 0; j < n; j++) {
    const SalvoReal limit = SalvoColumnLimit(w->stage, pivots[j]), sign = hermitian ? -SalvoSign(pivots[j]) : -1;
    Lanes           inColumn = {};

    for (SalvoIndex i = 0; i < rows; i += LANES) {
      const Lanes entries = Load(w->spare + i + j * ld) * sign;

      inColumn = Larger(inColumn, entries);
      StoreSome(out + i + j * stride, LanesBelow(rows - i), entries);
    }
    if (limit < INFINITY) inColumn = (Lanes){} + SalvoWatchEntry(0, Largest(inColumn), limit);
    largest = Larger(largest, inColumn);
  }
  SalvoRecordMagnitude(w->stage->status, Largest(largest));
}

KERNEL void FinishBlock(const Work *w)
{
  const SalvoFront *front = w->front;
  const SalvoIndex  rows = w->rows.rows, columns = w->columns.rows, first = w->columns.first - front->pivots, ld = w->ld;
  SalvoScalar      *block = w->factors->blocks + front->block + w->rows.first - front->pivots;
  const bool        symmetric = w->factors->symmetric, lowerOnly = w->lowerOnly;

  for (SalvoIndex j = 0; j < columns; j++) {
    SalvoScalar *to = block + SalvoBlockColumn(front->borderRows, first + j, symmetric);

    PrefetchRun(block + SalvoBlockColumn(front->borderRows, first + j + AHEAD, symmetric), rows);
    for (SalvoIndex i = lowerOnly ? j & -LANES : 0; i < rows; i += LANES) {
      StoreSome(to + i, LanesBelow(rows - i) & ~(lowerOnly ? LanesBelow(j - i) : 0), Load(w->tile + i + j * ld));
    }
  }
}

KERNEL void FactorTasks(const SalvoFactorStage *stage)
{
  const SalvoFactors *f = &stage->factors;
  Work                w;

  w.stage = stage;
  w.factors = f;
  for (SalvoIndex k = 0; k < stage->count; k++) {
    w.task = stage->tasks[k];
    w.front = &f->fronts[w.task.front];
    w.rows = f->strips[w.task.rowStrip];
    w.columns = f->strips[w.task.columnStrip];
    w.rowData = f->arena + SalvoStripOffset(w.rows, w.front->pivots, w.task.side);
    w.columnData = f->arena + SalvoStripOffset(w.columns, w.front->pivots, !f->symmetric && !w.task.side);
    w.lowerOnly = f->symmetric && w.task.rowStrip == w.task.columnStrip;
    w.ld = SalvoWholeVectors(w.rows.rows, LANES);
    Assemble(&w);
    Update(&w);
    if (w.columns.first >= w.front->pivots) FinishBlock(&w);
    else if (w.task.rowStrip == w.task.columnStrip) FinishDiagonal(&w);
    else FinishPanel(&w);
  }
}

KERNEL void Factor(const SalvoFactorStage *stage)
{
  if (!stage->factors.columns) FactorTasks(stage);
  else if (stage->factors.symmetric) EliminateColumns(stage, 1);
  else EliminateColumns(stage, 2);
}
