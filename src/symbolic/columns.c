/* The factors entry by entry, with the target of every update. */
#include <salvo/private/symbolic.h>

/* In the order of elimination, most columns wait for the one before. So each run of this many, whose entries fit in the first-level cache,
   is stored by height in the tree. */
#define WINDOW 512

/* By position. */
typedef struct {
  SalvoIndex *parent, *visitor;
  SalvoIndex *begin, *end; /* of the column's entries */
} Lists;

/* Row i of the factors lies on the paths from its earlier neighbours up to i. Counts, and also stores if there are rows. */
static void WalkRows(const SalvoPattern *graph, Lists l, SalvoIndex *rows)
{
  for (SalvoIndex i = 0; i < graph->n; i++) {
    l.visitor[i] = i;
    l.parent[i] = -1;
    if (rows) rows[l.end[i]] = i;
    l.end[i]++;
    for (SalvoIndex e = graph->start[i]; e < graph->start[i + 1]; e++) {
      for (SalvoIndex j = graph->column[e]; j < i && l.visitor[j] != i; j = l.parent[j]) {
        l.visitor[j] = i;
        if (l.parent[j] < 0) l.parent[j] = i;
        if (rows) rows[l.end[j]] = i;
        l.end[j]++;
      }
    }
  }
}

/* Takes the counts in l.end, and leaves the columns empty. start[first] is known. */
static void PlaceWindow(SalvoIndex first, SalvoIndex count, Lists l, SalvoIndex *start)
{
  SalvoIndex height[WINDOW] = {}, next[WINDOW + 1] = {}, sequence[WINDOW];

  for (SalvoIndex k = 0; k < count; k++) {
    const SalvoIndex parent = l.parent[first + k] - first;

    if (parent >= 0 && parent < count) height[parent] = PetscMax(height[parent], height[k] + 1);
    next[height[k] + 1]++;
  }
  SalvoCountsToStarts(count, next);
  for (SalvoIndex k = 0; k < count; k++) sequence[next[height[k] + 1]++] = first + k;
  for (SalvoIndex k = 0; k < count; k++) {
    start[first + k + 1] = start[first + k] + l.end[sequence[k]];
    l.begin[sequence[k]] = l.end[sequence[k]] = start[first + k];
  }
}

static PetscErrorCode FindRows(const SalvoPattern *pattern, const SalvoPlan *plan, Lists l, SalvoColumns *columns)
{
  const SalvoIndex n = pattern->n;
  SalvoOrder       unpaired = {.n = n, .nodes = n, .row = plan->order.row, .column = plan->order.column};
  SalvoPattern     graph, transpose = {};
  SalvoIndex      *source = NULL;

  PetscFunctionBegin;
  PetscCall(PetscMalloc1(n + 1, &unpaired.start));
  for (SalvoIndex k = 0; k <= n; k++) unpaired.start[k] = k;
  if (!SalvoPlanIsAligned(plan)) PetscCall(SalvoPatternTranspose(pattern, &transpose, &source));
  PetscCall(SalvoGraphCreate(pattern, transpose.start ? &transpose : NULL, &unpaired, &graph));
  PetscCall(SalvoPatternDestroy(&transpose));
  PetscCall(PetscFree(source));
  PetscCall(PetscFree(unpaired.start));
  PetscCall(PetscCalloc1(n + 1, &columns->start));
  WalkRows(&graph, l, NULL);
  for (SalvoIndex first = 0; first < n; first += WINDOW) PlaceWindow(first, PetscMin(n - first, WINDOW), l, columns->start);
  PetscCall(PetscMalloc1(columns->start[n], &columns->rows));
  WalkRows(&graph, l, columns->rows);
  PetscCall(SalvoPatternDestroy(&graph));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The rows of a column from one of them on are all in that one's column. */
static PetscErrorCode FindTargets(SalvoIndex n, Lists l, SalvoColumns *columns)
{
  const SalvoIndex *start = columns->start, *rows = columns->rows;
  size_t            count = 0;

  PetscFunctionBegin;
  for (SalvoIndex k = 0; k < n; k++) count += (size_t)(start[k + 1] - start[k]) * (start[k + 1] - start[k] - 1) / 2;
  PetscCall(PetscMalloc1(count, &columns->targets));
  count = 0;
  for (SalvoIndex k = 0; k < n; k++) {
    for (SalvoIndex b = start[k] + 1; b < start[k + 1]; b++) {
      for (SalvoIndex a = b, target = l.begin[rows[b]]; a < start[k + 1]; target++) {
        if (rows[target] != rows[a]) continue;
        columns->targets[count++] = target;
        a++;
      }
    }
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode PlaceEntries(const SalvoPlan *plan, Lists l, SalvoColumns *columns)
{
  PetscFunctionBegin;
  PetscCall(PetscMalloc1(plan->entryCount, &columns->places));
  for (const SalvoTask *task = plan->tasks; task < plan->tasks + plan->taskCount; task++) {
    const SalvoFront *front = &plan->fronts[task->front];

    for (SalvoIndex e = task->entry; e < task->entry + task->entries; e++) {
      const SalvoIndex i = SalvoFrontPosition(front, plan->borders, plan->strips[task->rowStrip].first + plan->places[e].row);
      const SalvoIndex j = front->first + plan->strips[task->columnStrip].first + plan->places[e].column;
      const SalvoIndex begin = l.begin[PetscMin(i, j)], count = l.end[PetscMin(i, j)] - begin;

      columns->places[plan->sources[e]] =
          SalvoPlanSides(plan) * (begin + SalvoLowerBound(columns->rows + begin, count, PetscMax(i, j))) + (task->side || i < j);
    }
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The plan's factors must have under 2^30 entries. */
PetscErrorCode SalvoColumnsCreate(const SalvoPattern *pattern, const SalvoPlan *plan, SalvoColumns *columns)
{
  const SalvoIndex n = pattern->n;
  Lists            l;

  PetscFunctionBegin;
  *columns = (SalvoColumns){};
  PetscCall(PetscCalloc4(n, &l.parent, n, &l.visitor, n, &l.begin, n, &l.end));
  PetscCall(FindRows(pattern, plan, l, columns));
  PetscCall(FindTargets(n, l, columns));
  PetscCall(PlaceEntries(plan, l, columns));
  PetscCall(PetscFree4(l.parent, l.visitor, l.begin, l.end));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SalvoColumnsDestroy(SalvoColumns *columns)
{
  PetscFunctionBegin;
  PetscCall(PetscFree(columns->start));
  PetscCall(PetscFree(columns->rows));
  PetscCall(PetscFree(columns->targets));
  PetscCall(PetscFree(columns->places));
  PetscFunctionReturn(PETSC_SUCCESS);
}
