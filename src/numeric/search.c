/* The pivot search: a multifrontal elimination that pivots over whole fronts and delays what fails to the parent.

   Fronts grow as pivots are delayed, so it goes a level of the tree at a time and sizes the next from what this one took. It keeps no
   factors. Its result is the order of the pivots, from which a new plan is made, and later factorizations run at full speed again. */
#include "numeric.h"
#include "numeric/shared/search_front.h"

/* The fronts at one depth of the tree, with each family together. Arrays are on the host, buffers in the back end. */
typedef struct {
  SalvoIndex        count, sliceCount;
  SalvoIndex       *planned; /* [count] in the plan */
  SalvoSearchFront *fronts;
  SalvoSearchSlice *slices;
  SalvoIndex       *marks, *maps;
  SalvoIndex       *labels; /* laid out as marks: the row, then the column, of A at each index of the summed part */
  SalvoOffset       markCount, mapCount, poolSize;
  struct {
    SalvoBuffer fronts, pool;
  } kept; /* needed by the level above */
} Level;

typedef struct {
  SalvoSolver *solver;
  SalvoIndex  *byDepth, *depthStart, depths; /* a breadth-first order of the plan's fronts */
  SalvoIndex  *entryStart;                   /* [fronts + 1] */
  SalvoOrder  *order;
  SalvoIndex   taken;
  struct {
    SalvoBuffer entries, slices, marks, maps;
  } scratch;
} Search;

static PetscErrorCode SortByDepth(Search *search)
{
  const SalvoPlan *plan = &search->solver->plan;
  SalvoIndex       count = 0;

  PetscFunctionBegin;
  PetscCall(PetscCalloc3(plan->frontCount, &search->byDepth, plan->frontCount + 1, &search->depthStart, plan->frontCount + 1,
                         &search->entryStart));
  for (SalvoIndex f = 0; f < plan->frontCount; f++) {
    if (plan->fronts[f].parent < 0) search->byDepth[count++] = f;
  }
  for (SalvoIndex k = 0; k < count;) {
    search->depthStart[++search->depths] = count;
    for (; k < search->depthStart[search->depths]; k++) {
      const SalvoFront *front = &plan->fronts[search->byDepth[k]];

      for (SalvoIndex c = 0; c < front->children; c++) search->byDepth[count++] = plan->children[front->child + c].front;
    }
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The plan places entries in tiles; the search has none. */
static PetscErrorCode PlaceEntries(Search *search)
{
  const SalvoPlan  *plan = &search->solver->plan;
  SalvoSearchEntry *entries;

  PetscFunctionBegin;
  PetscCall(PetscMalloc1(plan->entryCount, &entries));
  for (const SalvoTask *task = plan->tasks; task < plan->tasks + plan->taskCount; task++) {
    for (SalvoIndex e = task->entry; e < task->entry + task->entries; e++) {
      const SalvoIndex i = plan->strips[task->rowStrip].first + plan->places[e].row,
                       j = plan->strips[task->columnStrip].first + plan->places[e].column;

      entries[e] = task->side ? (SalvoSearchEntry){j, i} : (SalvoSearchEntry){i, j};
    }
    search->entryStart[task->front + 1] += task->entries;
  }
  for (SalvoIndex f = 0; f < plan->frontCount; f++) search->entryStart[f + 1] += search->entryStart[f];
  PetscCall(SalvoUpload(&search->solver->engine, &search->scratch.entries, entries, plan->entryCount * sizeof(*entries)));
  PetscCall(PetscFree(entries));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SizeFronts(const Search *search, const Level *below, Level *level)
{
  PetscFunctionBegin;
  PetscCall(PetscCalloc1(level->count, &level->fronts));
  for (SalvoIndex k = 0, child = 0; k < level->count; k++) {
    const SalvoIndex  planned = level->planned[k];
    const SalvoFront *front = &search->solver->plan.fronts[planned];
    SalvoSearchFront *f = &level->fronts[k];

    *f = (SalvoSearchFront){level->poolSize, level->markCount, level->mapCount, .summed = front->pivots, .planned = front->pivots};
    f->child = child;
    f->children = front->children;
    for (; child < f->child + f->children; child++) f->summed += below->fronts[child].summed - below->fronts[child].taken;
    f->rows = f->summed + front->borderRows;
    f->width = PetscMin(f->summed, SALVO_SEARCH_PANEL);
    f->entry = search->entryStart[planned];
    f->entries = search->entryStart[planned + 1] - f->entry;
    /* A front that only sums its children hands their delayed pivots on. */
    if (!front->pivots) f->misses = f->summed;
    level->poolSize += (SalvoOffset)f->rows * (f->rows + 2 * (f->width + 1));
    level->markCount += 3 * (SalvoOffset)f->rows;
    level->mapCount += 2 * (SalvoOffset)f->rows * f->children;
    level->sliceCount += (f->rows + SALVO_SEARCH_SLICE - 1) / SALVO_SEARCH_SLICE;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The labels of one side of a front, and where each of its indices is in each child. */
static void MapSide(const SalvoPlan *plan, const Level *below, const Level *level, SalvoIndex k, int side)
{
  const SalvoSearchFront *f = &level->fronts[k];
  const SalvoFront       *front = &plan->fronts[level->planned[k]];
  const SalvoIndex        plannedRows = front->pivots + front->borderRows;
  SalvoIndex             *labels = level->labels + f->marks + side * f->rows, next = f->planned;

  for (SalvoIndex i = 0; i < f->planned; i++) labels[i] = (side ? plan->order.column : plan->order.row)[front->first + i];
  for (SalvoIndex c = 0; c < f->children; c++) {
    const SalvoSearchFront *child = &below->fronts[f->child + c];
    const SalvoIndex       *slots = plan->maps + front->map + (SalvoOffset)c * plannedRows;
    SalvoIndex             *map = level->maps + f->maps + (2 * (SalvoOffset)c + side) * f->rows;

    for (SalvoIndex i = 0; i < f->rows; i++) map[i] = -1;
    for (SalvoIndex i = 0; i < plannedRows; i++) {
      if (slots[i] >= 0)
        map[i < f->planned ? i : i + f->summed - f->planned] = child->summed + slots[i] - plan->children[front->child + c].slot;
    }
    for (SalvoIndex i = 0; i < child->summed; i++) {
      if (below->marks[child->marks + side * child->rows + i]) continue;
      labels[next] = below->labels[child->marks + side * child->rows + i];
      map[next++] = i;
    }
  }
}

static PetscErrorCode BuildLevel(const Search *search, SalvoIndex depth, const Level *below, Level *level)
{
  PetscFunctionBegin;
  *level =
      (Level){.count = search->depthStart[depth + 1] - search->depthStart[depth], .planned = search->byDepth + search->depthStart[depth]};
  PetscCall(SizeFronts(search, below, level));
  PetscCall(PetscMalloc4(level->sliceCount, &level->slices, level->markCount, &level->marks, level->markCount, &level->labels,
                         level->mapCount, &level->maps));
  for (SalvoIndex k = 0, slice = 0; k < level->count; k++) {
    for (int side = 0; side < 2; side++) MapSide(&search->solver->plan, below, level, k, side);
    for (SalvoIndex j = 0; j < level->fronts[k].rows; j += SALVO_SEARCH_SLICE) level->slices[slice++] = (SalvoSearchSlice){k, j};
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FreeLevelArrays(Level *level)
{
  PetscFunctionBegin;
  PetscCall(PetscFree(level->fronts));
  PetscCall(PetscFree4(level->slices, level->marks, level->labels, level->maps));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Eliminate(Search *search, SalvoSearchLevel *job, const Level *below, Level *level)
{
  SalvoEngine *engine = &search->solver->engine;
  const size_t frontBytes = level->count * sizeof(*level->fronts), markBytes = level->markCount * sizeof(*level->marks);

  PetscFunctionBegin;
  PetscCall(SalvoUpload(engine, &level->kept.fronts, level->fronts, frontBytes));
  PetscCall(SalvoMirror(engine, &search->scratch.slices, level->slices, level->sliceCount * sizeof(*level->slices)));
  PetscCall(SalvoMirror(engine, &search->scratch.maps, level->maps, level->mapCount * sizeof(*level->maps)));
  SalvoReserve(engine, &search->scratch.marks, markBytes);
  SalvoReserve(engine, &level->kept.pool, level->poolSize * sizeof(SalvoScalar));
  if (engine->wanted) PetscFunctionReturn(PETSC_SUCCESS);
  job->fronts = level->kept.fronts.data;
  job->below = below->kept.fronts.data;
  job->slices = search->scratch.slices.data;
  job->frontCount = level->count;
  job->sliceCount = level->sliceCount;
  job->pool = level->kept.pool.data;
  job->poolBelow = below->kept.pool.data;
  job->marks = search->scratch.marks.data;
  job->maps = search->scratch.maps.data;
  SalvoCallBackend(engine, zero, job->marks, markBytes);
  SalvoLaunch(engine, searchAssemble, job);
  for (SalvoIndex finished = 0; finished < level->count;) {
    SalvoLaunch(engine, searchPanel, job);
    SalvoLaunch(engine, searchUpdate, job);
    PetscCall(SalvoDownload(engine, level->fronts, job->fronts, frontBytes));
    while (finished < level->count && SalvoSearchFinished(&level->fronts[finished])) finished++;
  }
  PetscCall(SalvoDownload(engine, level->marks, job->marks, markBytes));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Appends a front's pivots to the order. A root has no parent to delay to: it has pivots left only after an overflow, and they go last. */
static void CollectPivots(Search *search, const Level *level, SalvoIndex k, PetscBool root)
{
  const SalvoSearchFront *f = &level->fronts[k];
  const SalvoIndex       *marks = level->marks + f->marks, *kinds = marks + 2 * f->rows;
  SalvoOrder             *order = search->order;

  for (int side = 0; side < 2; side++) {
    SalvoIndex *taken = (side ? order->column : order->row) + search->taken, last = f->taken;

    for (SalvoIndex i = 0; i < f->summed; i++) {
      const SalvoIndex mark = marks[side * f->rows + i];

      if (mark || root) taken[mark ? mark - 1 : last++] = level->labels[f->marks + side * f->rows + i];
      if (!side && !mark && i < f->planned) search->solver->delayed++;
    }
  }
  for (SalvoIndex step = 0; step < (root ? f->summed : f->taken); step++) {
    search->taken++;
    if (kinds[step] != SALVO_PIVOT_PAIR) order->start[++order->nodes] = search->taken;
  }
}

/* Discards the current factors. */
PetscErrorCode SalvoSearchPivots(SalvoSolver *solver, SalvoReal threshold, SalvoReal nullPivot, SalvoOrder *order)
{
  SalvoEngine     *engine = &solver->engine;
  Search           search = {.solver = solver, .order = order};
  Level            below = {}, level = {};
  SalvoSearchLevel job = {.threshold = threshold, .nullPivot = nullPivot};

  PetscFunctionBegin;
  PetscCall(PetscLogEventBegin(SALVO_Search, 0, 0, 0, 0));
  SalvoRelease(engine, &solver->planned.arena, 1);
  PetscCall(SalvoSolverScale(solver, PETSC_TRUE));
  job.factors = solver->factors;
  PetscCall(SalvoOrderCreate(solver->plan.order.n, order));
  order->nodes = 0;
  PetscCall(SortByDepth(&search));
  PetscCall(PlaceEntries(&search));
  job.entries = search.scratch.entries.data;
  for (SalvoIndex depth = search.depths - 1; depth >= 0 && !engine->wanted; depth--) {
    const Level spent = level;

    PetscCall(BuildLevel(&search, depth, &below, &level));
    level.kept = spent.kept;
    PetscCall(Eliminate(&search, &job, &below, &level));
    for (SalvoIndex k = 0; k < level.count && !engine->wanted; k++) CollectPivots(&search, &level, k, depth == 0);
    PetscCall(FreeLevelArrays(&below));

    const Level done = level;

    level = below;
    below = done;
  }
  PetscCall(FreeLevelArrays(&below));
  SalvoReleaseAll(engine, &below.kept);
  SalvoReleaseAll(engine, &level.kept);
  SalvoReleaseAll(engine, &search.scratch);
  SalvoRelease(engine, &solver->planned.arena, 1);
  PetscCall(PetscFree3(search.byDepth, search.depthStart, search.entryStart));
  PetscCall(PetscLogEventEnd(SALVO_Search, 0, 0, 0, 0));
  PetscFunctionReturn(PETSC_SUCCESS);
}
