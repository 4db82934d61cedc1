/* The factorization's schedule: every tile of every front as one task, with the entries of A that fall in it. */
#include <salvo/private/symbolic.h>

/* Tasks that run together should read the same strips, which then come from the L2 cache. So tiles of a contribution block are issued
   in bands of BLOCK_BAND columns, and in fronts of at least LONG_FRONT pivot strips those of the factors in bands of PANEL_BAND. */
#define BLOCK_BAND 12
#define PANEL_BAND 4
#define LONG_FRONT 24

/* Fronts issued together: more than run at once, so that few tasks wait, yet few enough for the L2 cache. */
#define BATCH 3000

/* Tiles of the factors are numbered by front, pivot strip, other strip and side. */
typedef struct {
  SalvoPlan  *plan;
  SalvoIndex *firstTile; /* [fronts] */
  SalvoIndex *tileStart; /* [tiles + 1] in entries */
  SalvoIndex *frontAt;   /* [n] by position */
  SalvoIndex *stripAt;   /* [n] by position, counted in its front */
} Builder;

static SalvoIndex TileNumber(const Builder *b, SalvoIndex f, SalvoIndex rowStrip, SalvoIndex columnStrip, int side)
{
  return b->firstTile[f] + (columnStrip * b->plan->fronts[f].strips + rowStrip) * SalvoPlanSides(b->plan) + side;
}

/* Finds an entry's tile and its place there from the positions of its row and column. */
static SalvoIndex Locate(const Builder *b, SalvoIndex row, SalvoIndex column, SalvoPlace *place)
{
  const SalvoIndex  earlier = PetscMin(row, column), later = PetscMax(row, column), f = b->frontAt[earlier], across = b->stripAt[earlier];
  const SalvoFront *front = &b->plan->fronts[f];
  const SalvoStrip *strips = b->plan->strips + front->strip;
  SalvoIndex        local = later - front->first, down;

  if (local < front->pivots) down = b->stripAt[later];
  else {
    local = front->pivots + SalvoLowerBound(b->plan->borders + front->border, front->borderRows, later);
    down = front->pivotStrips + (local - front->pivots) / front->tile;
  }

  const uint8_t i = (uint8_t)(local - strips[down].first), j = (uint8_t)(earlier - front->first - strips[across].first);

  *place = row < column && down == across ? (SalvoPlace){j, i} : (SalvoPlace){i, j};
  return TileNumber(b, f, down, across, row < column && down != across);
}

typedef struct {
  SalvoIndex tile; /* or -1 above the diagonal of a symmetric matrix, in the elimination order */
  SalvoPlace place;
} Location;

static PetscErrorCode LocateEntries(const SalvoPattern *pattern, const Builder *b, Location *locations)
{
  const SalvoOrder *order = &b->plan->order;
  SalvoIndex       *position, *first;

  PetscFunctionBegin;
  PetscCall(PetscMalloc2(pattern->n, &position, pattern->n + 1, &first));
  first[0] = 0;
  for (SalvoIndex k = 0; k < pattern->n; k++) {
    position[order->column[k]] = k;
    first[k + 1] = first[k] + pattern->start[order->row[k] + 1] - pattern->start[order->row[k]];
  }
#pragma omp parallel for num_threads(SalvoThreads()) if (first[pattern->n] > SALVO_PARALLEL_ENTRIES)
  for (SalvoIndex k = 0; k < pattern->n; k++) {
    const SalvoIndex *column = pattern->column + pattern->start[order->row[k]];

    for (Location *at = locations + first[k]; at < locations + first[k + 1]; at++, column++) {
      at->tile = b->plan->symmetric && k < position[*column] ? -1 : Locate(b, k, position[*column], &at->place);
    }
  }
  PetscCall(PetscFree2(position, first));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Rows are taken in the elimination order, which keeps the writes close together. */
static PetscErrorCode SortEntries(const SalvoPattern *pattern, Builder *b, SalvoIndex tiles)
{
  SalvoPlan *plan = b->plan;
  Location  *locations, *at;

  PetscFunctionBegin;
  PetscCall(PetscMalloc1(pattern->start[pattern->n], &locations));
  PetscCall(LocateEntries(pattern, b, locations));
  for (at = locations; at < locations + pattern->start[pattern->n]; at++) {
    if (at->tile < 0) continue;
    b->tileStart[at->tile + 1]++;
    plan->entryCount++;
  }
  SalvoCountsToStarts(tiles, b->tileStart);
  PetscCall(PetscMalloc1(plan->entryCount, &plan->sources));
  PetscCall(PetscMalloc1(plan->entryCount, &plan->places));
  at = locations;
  for (SalvoIndex k = 0; k < pattern->n; k++) {
    for (SalvoIndex e = pattern->start[plan->order.row[k]]; e < pattern->start[plan->order.row[k] + 1]; e++, at++) {
      if (at->tile < 0) continue;
      const SalvoIndex to = b->tileStart[at->tile + 1]++;

      plan->sources[to] = e;
      plan->places[to] = at->place;
    }
  }
  PetscCall(PetscFree(locations));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static void Issue(const Builder *b, SalvoIndex f, SalvoIndex rowStrip, SalvoIndex columnStrip, int side)
{
  const SalvoFront *front = &b->plan->fronts[f];
  SalvoTask         task = {f, side, front->strip + rowStrip, front->strip + columnStrip, 0, 0};

  if (columnStrip < front->pivotStrips) {
    const SalvoIndex *range = b->tileStart + TileNumber(b, f, rowStrip, columnStrip, side);

    task.entry = range[0];
    task.entries = range[1] - range[0];
  }
  b->plan->tasks[b->plan->taskCount++] = task;
}

/* Both sides of the tiles in these strips, as far as the front has them. */
static void IssuePanel(const Builder *b, SalvoIndex f, SalvoIndex rowBegin, SalvoIndex rowEnd, SalvoIndex columnBegin, SalvoIndex columnEnd)
{
  for (SalvoIndex i = rowBegin; i < rowEnd; i++) {
    for (int side = 0; side < SalvoPlanSides(b->plan); side++) {
      for (SalvoIndex j = columnBegin; j < columnEnd; j++) Issue(b, f, i, j, side);
    }
  }
}

static void IssueBlock(const Builder *b, SalvoIndex f)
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
static void IssueCorner(const Builder *b, const SalvoIndex *batch, SalvoIndex count, SalvoIndex begin, SalvoIndex end)
{
  const SalvoFront *fronts = b->plan->fronts;

  for (SalvoIndex j = begin; j < end; j++) {
    FOR_FRONTS_WITH (j) Issue(b, batch[k], j, j, 0);
    FOR_FRONTS_WITH (j) IssuePanel(b, batch[k], j + 1, PetscMin(end, fronts[batch[k]].pivotStrips), j, j + 1);
  }
}

/* The fronts of a batch advance together, so that what a task waits for was issued well before it. A corner is a chain of slow steps,
   so it is issued as soon as its own rows are, and runs beside the rest of the band before it. */
static void IssueBatch(const Builder *b, const SalvoIndex *batch, SalvoIndex count)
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

PetscErrorCode SalvoPlanTasks(const SalvoPattern *pattern, SalvoPlan *plan)
{
  Builder     b = {.plan = plan};
  SalvoOffset tiles = 0, tasks = 0;
  SalvoIndex  tileCount, taskCount;

  PetscFunctionBegin;
  PetscCall(PetscMalloc3(plan->frontCount, &b.firstTile, pattern->n, &b.frontAt, pattern->n, &b.stripAt));
  for (SalvoIndex f = 0; f < plan->frontCount; f++) {
    const SalvoFront *front = &plan->fronts[f];
    const SalvoOffset strips = front->strips;

    b.firstTile[f] = (SalvoIndex)tiles;
    tiles += front->pivotStrips * strips * SalvoPlanSides(plan);
    tasks += plan->symmetric ? strips * (strips + 1) / 2 : strips * strips;
    for (SalvoIndex row = 0, s = 0; row < front->pivots; row++) {
      if (row == plan->strips[front->strip + s].first + plan->strips[front->strip + s].rows) s++;
      b.frontAt[front->first + row] = f;
      b.stripAt[front->first + row] = s;
    }
  }
  PetscCall(SalvoIndexCast(tiles, &tileCount));
  PetscCall(SalvoIndexCast(tasks, &taskCount));
  PetscCall(PetscCalloc1(tiles + 1, &b.tileStart));
  PetscCall(SortEntries(pattern, &b, tileCount));
  PetscCall(PetscMalloc1(taskCount, &plan->tasks));
  for (SalvoIndex begin = 0, end; begin < plan->frontCount; begin = end) {
    const SalvoFront *front = &plan->fronts[plan->sequence[begin]];
    const SalvoIndex  limit = PetscMin(begin + BATCH, plan->levelStart[front->level + 1]);
    SalvoStage       *stage = &plan->stages[front->stage];

    for (end = begin + 1; end < limit && plan->fronts[plan->sequence[end]].stage == front->stage;) end++;
    if (!stage->count) stage->first = plan->taskCount;
    IssueBatch(&b, plan->sequence + begin, end - begin);
    stage->count = plan->taskCount - stage->first;
  }
  PetscCall(PetscFree(b.tileStart));
  PetscCall(PetscFree3(b.firstTile, b.frontAt, b.stripAt));
  PetscFunctionReturn(PETSC_SUCCESS);
}
