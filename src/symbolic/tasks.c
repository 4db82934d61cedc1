/* The factorization's schedule: every tile of every front as one task, with the entries of A that fall in it. */
#include "planner.h"

/* Tasks that run together should read the same strips, which then come from the L2 cache. So tiles of a contribution block are issued
   in bands of BLOCK_BAND columns, and in fronts of at least LONG_FRONT pivot strips those of the factors in bands of PANEL_BAND. */
#define BLOCK_BAND 12
#define PANEL_BAND 4
#define LONG_FRONT 24

/* Fronts issued together: more than run at once, so that few tasks wait, yet few enough for the L2 cache. */
#define BATCH 3000

typedef struct {
  const SalvoPlan  *plan;
  const SalvoIndex *firstTile, *tileStart;
  SalvoTask        *next;
} Builder;

static inline void Issue(Builder *b, SalvoIndex f, SalvoIndex rowStrip, SalvoIndex columnStrip, int side)
{
  const SalvoFront *front = &b->plan->fronts[f];
  SalvoTask         task = {f, side, front->strip + rowStrip, front->strip + columnStrip, 0, 0};

  if (columnStrip < front->pivotStrips) {
    const SalvoIndex *range =
        b->tileStart + b->firstTile[f] + SalvoTileNumber(front, rowStrip, columnStrip, SalvoPlanSides(b->plan)) + side;

    task.entry = range[0];
    task.entries = range[1] - range[0];
  }
  *b->next++ = task;
}

/* Both sides of the tiles in these strips, as far as the front has them. */
static void IssuePanel(Builder *b, SalvoIndex f, SalvoIndex rowBegin, SalvoIndex rowEnd, SalvoIndex columnBegin, SalvoIndex columnEnd)
{
  for (SalvoIndex i = rowBegin; i < rowEnd; i++) {
    for (int side = 0; side < SalvoPlanSides(b->plan); side++) {
      for (SalvoIndex j = columnBegin; j < columnEnd; j++) Issue(b, f, i, j, side);
    }
  }
}

static void IssueBlock(Builder *b, SalvoIndex f)
{
  const SalvoFront *front = &b->plan->fronts[f];

  for (SalvoIndex band = front->pivotStrips; band < front->strips; band += BLOCK_BAND) {
    for (SalvoIndex i = b->plan->symmetric ? band : front->pivotStrips; i < front->strips; i++) {
      for (SalvoIndex j = band; j < PetscMin(band + BLOCK_BAND, b->plan->symmetric ? i + 1 : front->strips); j++) Issue(b, f, i, j, 0);
    }
  }
}

/* The fronts that have a given pivot strip come first in a batch. */
#define FOR_FRONTS_WITH(strip) for (SalvoIndex k = 0; k < count && (strip) < fronts[batch[k]].pivotStrips; k++)

/* The square where a band crosses its own rows. */
static void IssueCorner(Builder *b, const SalvoIndex *batch, SalvoIndex count, SalvoIndex begin, SalvoIndex end)
{
  const SalvoFront *fronts = b->plan->fronts;

  for (SalvoIndex j = begin; j < end; j++) {
    FOR_FRONTS_WITH (j) Issue(b, batch[k], j, j, 0);
    FOR_FRONTS_WITH (j) IssuePanel(b, batch[k], j + 1, PetscMin(end, fronts[batch[k]].pivotStrips), j, j + 1);
  }
}

/* The fronts of a batch advance together, so that what a task waits for was issued well before it. A corner is a chain of slow steps,
   so it is issued as soon as its own rows are, and runs beside the rest of the band before it. */
static void IssueBatch(Builder *b, const SalvoIndex *batch, SalvoIndex count)
{
  const SalvoFront *fronts = b->plan->fronts;
  const SalvoIndex  longest = fronts[batch[0]].pivotStrips, width = longest >= LONG_FRONT ? PANEL_BAND : 1;

  IssueCorner(b, batch, count, 0, width);
  for (SalvoIndex band = 0; band < longest; band += width) {
    const SalvoIndex next = band + width;

    FOR_FRONTS_WITH (next) IssuePanel(b, batch[k], next, PetscMin(next + width, fronts[batch[k]].pivotStrips), band, next);
    IssueCorner(b, batch, count, next, next + width);
    FOR_FRONTS_WITH (band) {
      const SalvoFront *front = &fronts[batch[k]];

      IssuePanel(b, batch[k], PetscMin(next + width, front->pivotStrips), front->strips, band, PetscMin(next, front->pivotStrips));
    }
  }
  for (SalvoIndex k = 0; k < count; k++) IssueBlock(b, batch[k]);
}

typedef struct {
  SalvoIndex  first; /* in the sequence */
  SalvoOffset task;
} Batch;

/* Returns their number. One more marks the end. */
static SalvoIndex CutBatches(SalvoPlan *plan, Batch *batches)
{
  const SalvoFront *leader = NULL;
  SalvoIndex        count = 0;
  SalvoOffset       tasks = 0;

  for (SalvoIndex k = 0; k < plan->frontCount; k++) {
    const SalvoFront *front = &plan->fronts[plan->sequence[k]];
    const SalvoOffset strips = front->strips;
    SalvoStage       *stage = &plan->stages[front->stage];

    if (!leader || front->stage != leader->stage) stage->first = (SalvoIndex)tasks;
    if (!leader || front->stage != leader->stage || front->level != leader->level || k == batches[count - 1].first + BATCH) {
      batches[count++] = (Batch){k, tasks};
      leader = front;
    }
    tasks += plan->symmetric ? strips * (strips + 1) / 2 : strips * strips;
    stage->count = (SalvoIndex)(tasks - stage->first);
  }
  batches[count] = (Batch){plan->frontCount, tasks};
  return count;
}

PetscErrorCode SalvoPlanTasks(const SalvoPlanner *p)
{
  SalvoPlan *plan = p->plan;
  Batch     *batches;

  PetscFunctionBegin;
  PetscCall(PetscMalloc1(plan->frontCount + 1, &batches));

  const SalvoIndex count = CutBatches(plan, batches);

  PetscCall(SalvoIndexCast(batches[count].task, &plan->taskCount));
  PetscCall(SalvoMallocDense(plan->taskCount, &plan->tasks));
#pragma omp parallel for num_threads(p->threads) schedule(dynamic)
  for (SalvoIndex k = 0; k < count; k++) {
    Builder b = {plan, p->firstTile, p->tileStart, plan->tasks + batches[k].task};

    IssueBatch(&b, plan->sequence + batches[k].first, batches[k + 1].first - batches[k].first);
  }
  PetscCall(PetscFree(batches));
  PetscFunctionReturn(PETSC_SUCCESS);
}
