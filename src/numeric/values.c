/* The private copy of A, against which solves are refined whatever becomes of the user's matrix. Of a symmetric matrix it keeps the
   upper triangle. */
#include "numeric.h"

static PetscErrorCode NumberKept(SalvoSolver *s)
{
  const SalvoPattern *A = &s->matrix.pattern;
  SalvoIndex         *mirrored; /* by row: its next kept entry to the right of the diagonal */

  PetscFunctionBegin;
  s->keptCount = s->matrix.symmetric ? 0 : A->start[A->n];
  if (!s->matrix.symmetric) PetscFunctionReturn(PETSC_SUCCESS);
  if (!s->kept) PetscCall(PetscMalloc1(A->start[A->n], &s->kept));
  PetscCall(PetscMalloc1(A->n, &mirrored));
  for (SalvoIndex i = 0; i < A->n; i++) {
    mirrored[i] = s->keptCount + 1;
    for (SalvoIndex e = A->start[i]; e < A->start[i + 1]; e++) s->kept[e] = A->column[e] < i ? mirrored[A->column[e]]++ : s->keptCount++;
  }
  PetscCall(PetscFree(mirrored));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SalvoSolverMakeMatrixResident(SalvoSolver *s)
{
  const SalvoPattern *A = &s->matrix.pattern;
  SalvoEngine        *engine = &s->engine;
  SalvoIndex         *row, *column, *source, *diagonal;

  PetscFunctionBegin;
  if (s->matrixResident) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(NumberKept(s));

  const size_t n = A->n, count = s->keptCount;

  PetscCall(PetscMalloc4(count, &row, count, &column, s->matrix.source ? count : 0, &source, n, &diagonal));
  for (SalvoIndex i = 0, k = 0; i < A->n; i++) {
    diagonal[i] = k;
    for (SalvoIndex e = A->start[i]; e < A->start[i + 1]; e++) {
      if (s->matrix.symmetric && A->column[e] < i) continue;
      if (s->matrix.source) source[k] = s->matrix.source[e];
      column[k] = A->column[e];
      row[k++] = i;
    }
  }
  PetscCall(SalvoUpload(engine, &s->held.row, row, count * sizeof(*row)));
  PetscCall(SalvoUpload(engine, &s->held.column, column, count * sizeof(*column)));
  if (s->matrix.source) PetscCall(SalvoUpload(engine, &s->held.source, source, count * sizeof(*source)));
  if (s->matrix.symmetric) PetscCall(SalvoUpload(engine, &s->held.diagonal, diagonal, n * sizeof(*diagonal)));
  PetscCall(PetscFree4(row, column, source, diagonal));
  if (s->base) PetscCall(SalvoMirror(engine, &s->held.base, s->base, n * sizeof(SalvoIndex)));
  SalvoReserve(engine, &s->held.values, count * sizeof(SalvoScalar));
  SalvoReserve(engine, &s->held.scales, SalvoPlanSides(&s->plan) * n * sizeof(SalvoReal));
  SalvoReserve(engine, &s->held.pivots, n * sizeof(SalvoReal));
  s->matrixResident = !engine->wanted;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode GatherValues(SalvoSolver *s, const SalvoScalar *from, const SalvoIndex *source, SalvoReal shift)
{
  const SalvoGather gather = {s->keptCount, source, s->held.row.data, s->held.column.data, from, s->held.values.data, shift};

  PetscFunctionBegin;
  SalvoLaunch(&s->engine, gather, &gather);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SalvoSolverLoad(SalvoSolver *s, SalvoOperand values)
{
  SalvoEngine *engine = &s->engine;

  PetscFunctionBegin;
  s->shift = 0;
  s->expansionCurrent = PETSC_FALSE;
  PetscCall(SalvoSolverMakeMatrixResident(s));
  if (engine->wanted) PetscFunctionReturn(PETSC_SUCCESS);
  if (!s->matrix.source) PetscCall(SalvoTransfer(engine, SalvoResident(engine, s->held.values.data, 0), values, s->matrix.stored, 1));
  else if (values.onDevice == engine->backend->onDevice) PetscCall(GatherValues(s, values.data, s->held.source.data, 0));
  else {
    /* They pass through the arena, whose factors are about to be replaced. */
    SalvoReserve(engine, &s->planned.arena, PetscMax(s->plan.arenaSize, s->matrix.stored) * sizeof(SalvoScalar));
    PetscCall(SalvoTransfer(engine, SalvoResident(engine, s->planned.arena.data, 0), values, s->matrix.stored, 1));
    if (!engine->wanted) PetscCall(GatherValues(s, s->planned.arena.data, s->held.source.data, 0));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Makes the private copy A + shift I. */
PetscErrorCode SalvoSolverShift(SalvoSolver *s, SalvoReal shift)
{
  PetscFunctionBegin;
  PetscCall(GatherValues(s, s->held.values.data, NULL, shift - s->shift));
  s->shift = shift;
  s->expansionCurrent = PETSC_FALSE;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The value of each entry of the pattern. The caller frees them. */
PetscErrorCode SalvoSolverGetHostValues(SalvoSolver *s, SalvoScalar **values)
{
  const SalvoIndex entries = s->matrix.pattern.start[s->matrix.pattern.n];

  PetscFunctionBegin;
  PetscCall(PetscMalloc1(entries, values));
  PetscCall(SalvoDownload(&s->engine, *values, s->held.values.data, s->keptCount * sizeof(**values)));
  /* In place, since kept[e] <= e. */
  for (SalvoIndex e = entries - 1; s->kept && e >= 0; e--) (*values)[e] = (*values)[s->kept[e]];
  PetscFunctionReturn(PETSC_SUCCESS);
}
