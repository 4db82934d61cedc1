/* The private copy of A, against which solves are refined whatever becomes of the user's matrix. Of a symmetric matrix it keeps the
   upper triangle. */
#include "numeric.h"

typedef enum { LIST_ROWS, LIST_COLUMNS, LIST_SOURCES, LIST_IMAGES, LIST_DIAGONAL } List;

/* Uploads one index for each entry of the private copy, or for each row. They pass through list. */
static PetscErrorCode UploadList(SalvoSolver *s, List what, SalvoIndex *list, SalvoBuffer *buffer)
{
  const SalvoPattern *A = &s->matrix.pattern;
  const SalvoIndex   *kept = s->matrix.kept, *from = what == LIST_COLUMNS  ? A->column
                                                     : what == LIST_IMAGES ? s->matrix.image
                                                                           : s->matrix.source;

  PetscFunctionBegin;
#pragma omp parallel for num_threads(SalvoThreadsFor(s->plan.entryCount))
  for (SalvoIndex i = 0; i < A->n; i++) {
    const SalvoIndex end = A->start[i + 1], keptEnd = kept ? kept[end - 1] + 1 : end;
    const SalvoIndex keptBegin = !kept || !i ? A->start[i] : kept[A->start[i] - 1] + 1;

    if (what == LIST_DIAGONAL) list[i] = keptBegin;
    else if (what != LIST_ROWS) memcpy(list + keptBegin, from + end - (keptEnd - keptBegin), (keptEnd - keptBegin) * sizeof(*list));
    for (SalvoIndex k = keptBegin; what == LIST_ROWS && k < keptEnd; k++) list[k] = i;
  }
  PetscCall(SalvoUpload(&s->engine, buffer, list, (what == LIST_DIAGONAL ? A->n : s->plan.entryCount) * sizeof(*list)));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SalvoSolverMakeMatrixResident(SalvoSolver *s)
{
  const size_t n = s->matrix.pattern.n, count = s->plan.entryCount;
  SalvoEngine *engine = &s->engine;
  SalvoIndex  *list;

  PetscFunctionBegin;
  if (s->matrixResident) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscLogEventBegin(SALVO_Upload, 0, 0, 0, 0));
  PetscCall(SalvoMallocDense(count, &list));
  PetscCall(UploadList(s, LIST_ROWS, list, &s->held.row));
  if (s->matrix.symmetric) {
    PetscCall(UploadList(s, LIST_COLUMNS, list, &s->held.column));
    PetscCall(UploadList(s, LIST_SOURCES, list, &s->held.source));
    PetscCall(UploadList(s, LIST_DIAGONAL, list, &s->held.diagonal));
    if (s->matrix.image) PetscCall(UploadList(s, LIST_IMAGES, list, &s->held.image));
    if (SALVO_COMPLEX) SalvoReserve(engine, &s->held.defects, SALVO_DEFECTS * sizeof(SalvoReal));
  } else {
    PetscCall(SalvoMirror(engine, &s->held.column, s->matrix.pattern.column, count * sizeof(*list)));
    if (s->matrix.source) PetscCall(SalvoMirror(engine, &s->held.source, s->matrix.source, count * sizeof(*list)));
  }
  PetscCall(PetscFree(list));
  if (s->base) PetscCall(SalvoMirror(engine, &s->held.base, s->base, n * sizeof(SalvoIndex)));
  SalvoReserve(engine, &s->held.values, count * sizeof(SalvoScalar));
  SalvoReserve(engine, &s->held.scales, SalvoPlanSides(&s->plan) * n * sizeof(SalvoReal));
  SalvoReserve(engine, &s->held.pivots, n * sizeof(SalvoScalar));
  s->matrixResident = !engine->wanted;
  PetscCall(PetscLogEventEnd(SALVO_Upload, 0, 0, 0, 0));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A complex matrix is taken as the kind that it is nearer to. */
static PetscErrorCode GatherAndTellKind(SalvoSolver *s, SalvoGather gather)
{
  const SalvoComparison comparison = {.gather = gather,
                                      .row = s->held.row.data,
                                      .column = s->held.column.data,
                                      .image = s->held.image.data,
                                      .hermitian = s->policy.hermitian,
                                      .defects = s->held.defects.data};
  SalvoReal             defects[SALVO_DEFECTS];

  PetscFunctionBegin;
  SalvoCallBackend(&s->engine, zero, comparison.defects, sizeof(defects));
  SalvoLaunch(&s->engine, compare, &comparison);
  PetscCall(SalvoDownload(&s->engine, defects, comparison.defects, sizeof(defects)));
  s->hermitian = defects[SALVO_OFF_HERMITIAN] <= defects[SALVO_OFF_SYMMETRIC];
  s->complexDiagonal = defects[SALVO_OFF_REAL] > SALVO_EPSILON;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode GatherValues(SalvoSolver *s, const SalvoScalar *from)
{
  const SalvoGather gather = {s->plan.entryCount, s->held.source.data, from, s->held.values.data};

  PetscFunctionBegin;
  if (SALVO_COMPLEX && s->matrix.symmetric) PetscCall(GatherAndTellKind(s, gather));
  else SalvoLaunch(&s->engine, gather, &gather);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SalvoSolverLoad(SalvoSolver *s, SalvoOperand values)
{
  SalvoEngine *engine = &s->engine;

  PetscFunctionBegin;
  s->shift = 0;
  s->hermitian = s->matrix.symmetric;
  s->expansionCurrent[0] = s->expansionCurrent[1] = PETSC_FALSE;
  PetscCall(SalvoSolverMakeMatrixResident(s));
  if (engine->wanted) PetscFunctionReturn(PETSC_SUCCESS);
  if (!s->matrix.source) PetscCall(SalvoTransfer(engine, SalvoResident(engine, s->held.values.data, 0), values, s->matrix.stored, 1));
  else if (values.onDevice == engine->backend->onDevice) PetscCall(GatherValues(s, values.data));
  else {
    /* They pass through the arena, whose factors are about to be replaced. */
    SalvoScalar *room = SalvoSolverReserveArena(s, s->matrix.stored);

    PetscCall(SalvoTransfer(engine, SalvoResident(engine, room, 0), values, s->matrix.stored, 1));
    if (!engine->wanted) PetscCall(GatherValues(s, room));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Makes the private copy of a symmetric matrix A + shift I. */
PetscErrorCode SalvoSolverShift(SalvoSolver *s, SalvoReal shift)
{
  const SalvoShift step = {s->matrix.pattern.n, s->held.diagonal.data, s->held.values.data, shift - s->shift};

  PetscFunctionBegin;
  SalvoLaunch(&s->engine, shift, &step);
  s->shift = shift;
  s->expansionCurrent[0] = s->expansionCurrent[1] = PETSC_FALSE;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The value of each entry of the pattern. The caller frees them. */
PetscErrorCode SalvoSolverGetHostValues(SalvoSolver *s, SalvoScalar **values)
{
  const SalvoPattern *A = &s->matrix.pattern;

  PetscFunctionBegin;
  PetscCall(SalvoMallocDense(A->start[A->n], values));
  PetscCall(SalvoDownload(&s->engine, *values, s->held.values.data, s->plan.entryCount * sizeof(**values)));
  /* In place, since kept[e] <= e. */
  for (SalvoIndex i = A->n - 1; s->matrix.kept && i >= 0; i--) {
    for (SalvoIndex e = A->start[i + 1] - 1; e >= A->start[i]; e--)
      (*values)[e] = SalvoConjIf(s->hermitian && A->column[e] < i, (*values)[s->matrix.kept[e]]);
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}
