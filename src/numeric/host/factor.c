/* The factorization's tasks on the host, one after another. */
#include "host.h"
#include "numeric/shared/diagonal_tile.h"

#define TILE SALVO_WIDE_TILE

typedef struct {
  const SalvoFactorStage *stage;
  const SalvoFactors     *factors;
  const SalvoFront       *front;
  SalvoTask               task;
  SalvoStrip              rows, columns;
  SalvoScalar            *rowData, *columnData; /* the row strip on the task's side, the column strip on the other */
  PetscBool               lowerOnly;
  SalvoScalar             tile[TILE * TILE]; /* with the row strip's stride */
} Work;

static void AddChild(Work *w, const SalvoChild *child, const SalvoIndex *map)
{
  const SalvoScalar *block = w->factors->arena + child->block;
  const SalvoOffset  stride = w->task.side ? child->borderRows : 1;
  SalvoIndex         rows[TILE], count = 0;
  SalvoOffset        offsets[TILE];

  for (SalvoIndex i = 0; i < w->rows.rows; i++) {
    rows[count] = i;
    offsets[count] = (map[w->rows.first + i] - child->slot) * stride;
    count += map[w->rows.first + i] >= 0;
  }
  for (SalvoIndex j = 0, begin = 0; count && j < w->columns.rows; j++) {
    const SalvoIndex column = map[w->columns.first + j] - child->slot;

    if (column < 0) continue;
    const SalvoScalar *from = block + (w->task.side ? column : SalvoBlockColumn(child->borderRows, column, w->factors->symmetric));
    SalvoScalar       *to = w->tile + j * SalvoStripStride(w->rows);

    while (w->lowerOnly && rows[begin] < j) begin++;
    for (SalvoIndex k = begin; k < count; k++) to[rows[k]] += from[offsets[k]];
  }
}

static void Assemble(Work *w)
{
  const SalvoFactors *f = w->factors;
  const SalvoIndex    ld = SalvoStripStride(w->rows);

  memset(w->tile, 0, sizeof(SalvoScalar) * ld * w->columns.rows);
  for (SalvoIndex e = w->task.entry; e < w->task.entry + w->task.entries; e++) w->tile[f->places[e].row + f->places[e].column * ld] = f->scaled[e];
  for (SalvoIndex c = 0; c < w->front->children; c++) {
    AddChild(w, &f->children[w->front->child + c], f->maps + w->front->map + (SalvoOffset)c * (w->front->pivots + w->front->borderRows));
  }
}

/* Subtracts the earlier columns, a run of pivots of one sign at a time. */
static void Update(Work *w)
{
  const SalvoIndex depth = PetscMin(w->columns.first, w->front->pivots), lda = SalvoStripStride(w->rows), ldb = SalvoStripStride(w->columns);
  const SalvoReal *pivots = w->factors->pivots + w->front->first;

  for (SalvoIndex begin = 0, end; begin < depth; begin = end) {
    const PetscBool negative = w->factors->symmetric && pivots[begin] < 0;

    for (end = w->factors->symmetric ? begin + 1 : depth; end < depth && (pivots[end] < 0) == negative;) end++;
    SalvoGemm("N", "T", w->rows.rows, w->columns.rows, end - begin, negative ? 1 : -1, w->rowData + (SalvoOffset)begin * lda, lda,
              w->columnData + (SalvoOffset)begin * ldb, ldb, 1, w->tile, lda);
  }
}

static PetscBool EliminateInOrder(const SalvoTile *t, SalvoReal nullPivot)
{
  for (SalvoIndex k = 0; k < t->n; k++) {
    const SalvoScalar pivot = *SalvoTileAt(t, 0, k, k);
    bool              accepted = true;

    for (SalvoIndex i = 0; i < t->n; i++) {
      accepted &= SalvoTileAccepts(*SalvoTileAt(t, 0, i, k), pivot, i, k, nullPivot) & SalvoTileAccepts(*SalvoTileAt(t, 1, i, k), pivot, i, k, nullPivot);
    }
    if (!accepted) return PETSC_FALSE;
    SalvoTileEliminate(t, k);
  }
  return PETSC_TRUE;
}

static void FinishDiagonal(Work *w)
{
  const SalvoIndex   n = w->rows.rows, ld = SalvoStripStride(w->rows);
  SalvoScalar *const sides[2] = {w->rowData + (SalvoOffset)w->rows.first * ld, w->columnData + (SalvoOffset)w->rows.first * ld};
  SalvoScalar        copy[TILE * TILE], lines[4][TILE];
  SalvoIndex         indices[3][TILE];
  SalvoTile t = {copy, n, ld, w->factors->symmetric, false, n, {lines[0], lines[1]}, {indices[0], indices[1]}, indices[2], lines[2], lines[3]};

  for (SalvoIndex j = 0; w->lowerOnly && j < n; j++) {
    for (SalvoIndex i = 0; i < j; i++) w->tile[i + j * ld] = w->tile[j + i * ld];
  }
  memcpy(copy, w->tile, sizeof(SalvoScalar) * ld * n);
  if (!EliminateInOrder(&t, w->stage->nullPivot)) {
    t.a = w->tile;
    SalvoTilePivot(&t, w->stage->nullPivot);
  }
  SalvoTileStore(&t, sides, ld, w->factors->pivots + w->front->first + w->rows.first, w->stage->status);
}

static void FinishPanel(Work *w)
{
  const SalvoIndex ld = SalvoStripStride(w->rows), ldm = SalvoStripStride(w->columns), n = w->columns.rows;
  const SalvoReal *pivots = w->factors->pivots + w->front->first + w->columns.first;
  SalvoScalar     *out = w->rowData + (SalvoOffset)w->columns.first * ld;
  SalvoReal        largest = 0;

  SalvoGemm("N", "T", w->rows.rows, n, n, 1, w->tile, ld, w->columnData + (SalvoOffset)w->columns.first * ldm, ldm, 0, out, ld);
  for (SalvoIndex j = 0; j < n; j++) {
    const SalvoReal limit = SalvoColumnLimit(w->stage, pivots[j]), sign = w->factors->symmetric ? SalvoSign(pivots[j]) : 1;

    for (SalvoIndex i = 0; i < w->rows.rows; i++) largest = SalvoWatchEntry(largest, out[i + j * ld] *= sign, limit);
  }
  SalvoRecordMagnitude(w->stage->status, largest);
}

static void FinishBlock(const Work *w)
{
  const SalvoFront *front = w->front;

  for (SalvoIndex j = 0; j < w->columns.rows; j++) {
    const SalvoIndex skip = w->lowerOnly ? j : 0;
    SalvoScalar *column = w->factors->arena + front->block + SalvoBlockColumn(front->borderRows, w->columns.first - front->pivots + j, w->factors->symmetric);

    memcpy(column + w->rows.first - front->pivots + skip, w->tile + skip + j * SalvoStripStride(w->rows), sizeof(SalvoScalar) * (w->rows.rows - skip));
  }
}

int SalvoHostFactor(const SalvoFactorStage *stage, SalvoStream stream)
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
    Assemble(&w);
    Update(&w);
    if (w.columns.first >= w.front->pivots) FinishBlock(&w);
    else if (w.task.rowStrip == w.task.columnStrip) FinishDiagonal(&w);
    else FinishPanel(&w);
  }
  return 0;
}
