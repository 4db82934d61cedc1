/* The factors entry by entry, with the target of every update. */
#include <salvo/private/symbolic.h>

/* Row i of the factors lies on the paths from its earlier neighbours up to i. Counts, and also stores once columns->rows exists. */
static void WalkRows(const SalvoPattern *graph, SalvoIndex *parent, SalvoIndex *visitor, SalvoColumns *columns)
{
  for (SalvoIndex i = 0; i < graph->n; i++) {
    visitor[i] = i;
    parent[i] = -1;
    if (columns->rows) columns->rows[columns->start[i + 1]] = i;
    columns->start[i + 1]++;
    for (SalvoIndex e = graph->start[i]; e < graph->start[i + 1]; e++) {
      for (SalvoIndex j = graph->column[e]; j < i && visitor[j] != i; j = parent[j]) {
        visitor[j] = i;
        if (parent[j] < 0) parent[j] = i;
        if (columns->rows) columns->rows[columns->start[j + 1]] = i;
        columns->start[j + 1]++;
      }
    }
  }
}

static PetscErrorCode FindRows(const SalvoPattern *pattern, const SalvoPlan *plan, SalvoColumns *columns)
{
  const SalvoIndex n = pattern->n;
  SalvoOrder       unpaired = {.n = n, .nodes = n, .row = plan->order.row, .column = plan->order.column};
  SalvoPattern     graph, transpose = {};
  SalvoIndex      *parent, *visitor, *source = NULL;

  PetscFunctionBegin;
  PetscCall(PetscMalloc3(n + 1, &unpaired.start, n, &parent, n, &visitor));
  for (SalvoIndex k = 0; k <= n; k++) unpaired.start[k] = k;
  if (!SalvoPlanIsAligned(plan)) PetscCall(SalvoPatternTranspose(pattern, &transpose, &source));
  PetscCall(SalvoGraphCreate(pattern, transpose.start ? &transpose : NULL, &unpaired, &graph));
  PetscCall(SalvoPatternDestroy(&transpose));
  PetscCall(PetscFree(source));
  PetscCall(PetscCalloc1(n + 1, &columns->start));
  WalkRows(&graph, parent, visitor, columns);

  const SalvoIndex entries = SalvoCountsToStarts(n, columns->start);

  PetscCall(PetscMalloc1(entries, &columns->rows));
  WalkRows(&graph, parent, visitor, columns);
  PetscCall(SalvoPatternDestroy(&graph));
  PetscCall(PetscFree3(unpaired.start, parent, visitor));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The rows of a column from one of them on are all in that one's column. */
static PetscErrorCode FindTargets(SalvoIndex n, SalvoColumns *columns)
{
  const SalvoIndex *start = columns->start, *rows = columns->rows;
  size_t            count = 0;

  PetscFunctionBegin;
  for (SalvoIndex k = 0; k < n; k++) count += (size_t)(start[k + 1] - start[k]) * (start[k + 1] - start[k] - 1) / 2;
  PetscCall(PetscMalloc1(count, &columns->targets));
  count = 0;
  for (SalvoIndex k = 0; k < n; k++) {
    for (SalvoIndex b = start[k] + 1; b < start[k + 1]; b++) {
      for (SalvoIndex a = b, target = start[rows[b]]; a < start[k + 1]; target++) {
        if (rows[target] != rows[a]) continue;
        columns->targets[count++] = target;
        a++;
      }
    }
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode PlaceEntries(const SalvoPlan *plan, SalvoColumns *columns)
{
  PetscFunctionBegin;
  PetscCall(PetscMalloc1(plan->entryCount, &columns->places));
  for (const SalvoTask *task = plan->tasks; task < plan->tasks + plan->taskCount; task++) {
    const SalvoFront *front = &plan->fronts[task->front];

    for (SalvoIndex e = task->entry; e < task->entry + task->entries; e++) {
      const SalvoIndex i = SalvoFrontPosition(front, plan->borders, plan->strips[task->rowStrip].first + plan->places[e].row);
      const SalvoIndex j = front->first + plan->strips[task->columnStrip].first + plan->places[e].column;
      const SalvoIndex begin = columns->start[PetscMin(i, j)], count = columns->start[PetscMin(i, j) + 1] - begin;

      columns->places[e] =
          SalvoPlanSides(plan) * (begin + SalvoLowerBound(columns->rows + begin, count, PetscMax(i, j))) + (task->side || i < j);
    }
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The plan's factors must have under 2^30 entries. */
PetscErrorCode SalvoColumnsCreate(const SalvoPattern *pattern, const SalvoPlan *plan, SalvoColumns *columns)
{
  PetscFunctionBegin;
  *columns = (SalvoColumns){.entries = plan->entryCount};
  PetscCall(FindRows(pattern, plan, columns));
  PetscCall(FindTargets(pattern->n, columns));
  PetscCall(PlaceEntries(plan, columns));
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
