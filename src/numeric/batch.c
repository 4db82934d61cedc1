/* A batch of dense matrices, sorted into the sets that one kernel each serves. */
#include "numeric.h"

enum { CLASSES = SALVO_DENSE_MOST / 4, MOST_COLUMNS = 65535 };

static int ClassOf(const SalvoDenseBatch *batch, SalvoIndex k)
{
  return SalvoDenseClass(batch->start[k + 1] - batch->start[k]) / 4 - 1;
}

/* Matrices without rows are left out. */
static PetscErrorCode SortByClass(SalvoEngine *engine, SalvoDenseBatch *batch)
{
  SalvoIndex      next[CLASSES + 1] = {}, largest[CLASSES] = {};
  SalvoOffset     entry = 0;
  SalvoDenseItem *items;

  PetscFunctionBegin;
  for (SalvoIndex k = 0; k < batch->count; k++) next[ClassOf(batch, k) + 1] += ClassOf(batch, k) >= 0;

  const SalvoIndex count = SalvoCountsToStarts(CLASSES, next);

  PetscCall(PetscMalloc1(count, &items));
  for (SalvoIndex k = 0; k < batch->count; k++) {
    const SalvoIndex size = batch->start[k + 1] - batch->start[k], c = ClassOf(batch, k);

    if (!size) continue;
    items[next[c + 1]++] = (SalvoDenseItem){entry, batch->start[k], size};
    largest[c] = PetscMax(largest[c], size);
    entry += size * size;
  }
  PetscCall(SalvoUpload(engine, &batch->held.items, items, count * sizeof(*items)));
  for (int c = 0; c < CLASSES; c++) {
    if (largest[c])
      batch->sets[batch->setCount++] =
          (SalvoDenseSet){.count = next[c + 1] - next[c], largest[c], (SalvoDenseItem *)batch->held.items.data + next[c]};
  }
  PetscCall(PetscFree(items));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* No matrix has more than SALVO_DENSE_MOST rows. */
PetscErrorCode SalvoDenseBatchCreate(SalvoEngine *engine, SalvoIndex count, const SalvoIndex *start, SalvoDenseBatch *batch)
{
  PetscBool regular = start[count] > 0;

  PetscFunctionBegin;
  *batch = (SalvoDenseBatch){.count = count};
  PetscCall(PetscMalloc1(count + 1, &batch->start));
  PetscCall(PetscArraycpy(batch->start, start, count + 1));
  for (SalvoIndex k = 0; k < count; k++) {
    const SalvoOffset size = start[k + 1] - start[k];

    regular = regular && size == start[1];
    batch->entries += size * size;
    batch->flops += 2.0 / 3 * (double)(size * size * size);
  }
  if (regular) batch->sets[batch->setCount++] = (SalvoDenseSet){.count = count, .size = start[1]};
  else PetscCall(SortByClass(engine, batch));
  SalvoReserve(engine, &batch->held.step, start[count] * sizeof(int16_t));
  SalvoReserve(engine, &batch->held.failures, (1 + (size_t)count) * sizeof(SalvoIndex));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SalvoDenseBatchDestroy(SalvoEngine *engine, SalvoDenseBatch *batch)
{
  PetscFunctionBegin;
  SalvoReleaseAll(engine, &batch->held);
  PetscCall(PetscFree(batch->start));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* In place. Only queues work. */
PetscErrorCode SalvoDenseBatchFactor(SalvoEngine *engine, SalvoDenseBatch *batch, SalvoScalar *values)
{
  PetscFunctionBegin;
  PetscCall(PetscLogEventBegin(SALVO_BatchFactor, 0, 0, 0, 0));
  SalvoCallBackend(engine, zero, batch->held.failures.data, sizeof(SalvoIndex));
  for (SalvoDenseSet *set = batch->sets; set < batch->sets + batch->setCount; set++) {
    set->follows = set > batch->sets;
    set->values = values;
    set->step = batch->held.step.data;
    set->failures = batch->held.failures.data;
    SalvoLaunch(engine, denseFactor, set);
  }
  PetscCall(SalvoEngineLogFlops(engine, batch->flops));
  PetscCall(PetscLogEventEnd(SALVO_BatchFactor, 0, 0, 0, 0));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SalvoDenseBatchSolve(SalvoEngine *engine, const SalvoDenseBatch *batch, PetscBool transpose, PetscInt columns,
                                    SalvoOperand b, SalvoOperand x)
{
  PetscFunctionBegin;
  PetscCall(PetscLogEventBegin(SALVO_BatchSolve, 0, 0, 0, 0));
  for (PetscInt first = 0; first < columns; first += MOST_COLUMNS) {
    for (int k = 0; k < batch->setCount; k++) {
      const SalvoDenseSolve solve = {
          batch->sets[k], transpose, (SalvoIndex)PetscMin(columns - first, MOST_COLUMNS), b.data + first * b.ld, x.data + first * x.ld,
          b.ld,           x.ld};

      SalvoLaunch(engine, denseSolve, &solve);
    }
  }
  PetscCall(SalvoEngineLogFlops(engine, 2.0 * (double)batch->entries * (double)columns));
  PetscCall(PetscLogEventEnd(SALVO_BatchSolve, 0, 0, 0, 0));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SalvoDenseBatchGetFailures(SalvoEngine *engine, const SalvoDenseBatch *batch, PetscInt *count, PetscInt **numbers)
{
  const SalvoIndex *failures = batch->held.failures.data;
  SalvoIndex        found, *rows;

  PetscFunctionBegin;
  PetscCall(SalvoDownload(engine, &found, failures, sizeof(found)));
  PetscCall(PetscMalloc1(found, &rows));
  PetscCall(PetscMalloc1(found, numbers));
  *count = found;
  PetscCall(SalvoDownload(engine, rows, failures + 1, found * sizeof(*rows)));
  for (SalvoIndex k = 0; k < found; k++) (*numbers)[k] = SalvoLowerBound(batch->start, batch->count, rows[k] + 1) - 1;
  PetscCall(PetscSortRemoveDupsInt(count, *numbers));
  PetscCall(PetscFree(rows));
  PetscFunctionReturn(PETSC_SUCCESS);
}
