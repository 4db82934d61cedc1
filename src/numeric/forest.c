/* Sparse blocks as one matrix of the direct solver. Its verdict is on the whole, so after a failure the blocks are halved until the
   bad ones stand alone. */
#include <math.h>
#include "numeric.h"

static PetscErrorCode DestroyHalves(SalvoForest *forest)
{
  PetscFunctionBegin;
  for (int k = 0; forest->halves && k < 2; k++) PetscCall(SalvoForestDestroy(&forest->halves[k]));
  PetscCall(PetscFree(forest->halves));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SalvoForestDestroy(SalvoForest *forest)
{
  PetscFunctionBegin;
  PetscCall(DestroyHalves(forest));
  PetscCall(SalvoSolverDestroy(&forest->solver));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* From the whole's private copy, in the same back end. */
static PetscErrorCode FactorHalf(const SalvoForest *whole, SalvoForest *half)
{
  const SalvoSolver  *s = whole->solver;
  const SalvoPattern *A = &s->matrix.pattern;
  const SalvoIndex    first = half->start[0] - whole->start[0], n = half->start[half->count] - half->start[0], entry = A->start[first];
  SalvoMatrix         matrix = {.pattern.n = n, .stored = A->start[first + n] - entry};
  const SalvoOptions  options = SalvoSameBackend(&s->engine);

  PetscFunctionBegin;
  PetscCall(PetscMalloc1(n + 1, &matrix.pattern.start));
  PetscCall(PetscMalloc1(matrix.stored, &matrix.pattern.column));
  for (SalvoIndex i = 0; i <= n; i++) matrix.pattern.start[i] = A->start[first + i] - entry;
  for (SalvoIndex e = 0; e < matrix.stored; e++) matrix.pattern.column[e] = A->column[entry + e] - first;
  PetscCall(SalvoSolverCreate(&options, &matrix, NULL, NULL, &half->solver));
  PetscCall(SalvoForestFactor(half, SalvoResident(&s->engine, (SalvoScalar *)s->held.values.data + entry, 0)));
  if (half->halves) PetscCall(SalvoSolverDestroy(&half->solver));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Null pivots leave part of b in the residual, where a larger b in another block would hide it from the check. */
static PetscErrorCode HalveIfFailed(SalvoForest *forest)
{
  const SalvoIndex half = forest->count / 2;
  char             cause[256];

  PetscFunctionBegin;
  if (!forest->solver->failure && !forest->solver->status.nulls) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(SalvoSolverDescribeFailure(forest->solver, cause, sizeof(cause)));
  PetscCheck(forest->solver->failure != SALVO_OUT_OF_MEMORY, PETSC_COMM_SELF, PETSC_ERR_MEM, "Salvo failed: %s", cause);
  if (!half) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscMalloc1(2, &forest->halves));
  forest->halves[0] = (SalvoForest){.start = forest->start, .count = half};
  forest->halves[1] = (SalvoForest){.start = forest->start + half, .count = forest->count - half};
  for (int k = 0; k < 2; k++) PetscCall(FactorHalf(forest, &forest->halves[k]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* New values are tried as a whole again. */
PetscErrorCode SalvoForestFactor(SalvoForest *forest, SalvoOperand values)
{
  PetscFunctionBegin;
  PetscCall(DestroyHalves(forest));
  PetscCall(SalvoSolverFactor(forest->solver, &(SalvoPolicy){.zeroPivot = SALVO_ZERO_PIVOT}, values));
  PetscCall(HalveIfFailed(forest));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FillWithNan(SalvoSolver *s, PetscInt columns, SalvoOperand x)
{
  const SalvoIndex n = s->matrix.pattern.n;
  SalvoOperand     nans = {.ld = n};

  PetscFunctionBegin;
  PetscCall(PetscMalloc1(n, &nans.data));
  SalvoFill(nans, n, 1, NAN);
  PetscCall(SalvoEngineBegin(&s->engine));
  for (PetscInt c = 0; c < columns; c++) PetscCall(SalvoTransfer(&s->engine, SalvoFromColumn(x, c), nans, n, 1));
  PetscCall(SalvoEngineEnd(&s->engine));
  PetscCall(PetscFree(nans.data));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The operands are resident, start at the forest's first row, and do not overlap. If they continue the last call's columns, a block
   that failed there stays failed. */
PetscErrorCode SalvoForestSolve(SalvoForest *forest, PetscBool transpose, PetscBool continued, PetscInt columns, SalvoOperand b,
                                SalvoOperand x)
{
  PetscFunctionBegin;
  if (!forest->halves) {
    if (!continued || !forest->solver->failure)
      PetscCall(SalvoSolverSolve(forest->solver, SALVO_WHOLE | (transpose ? SALVO_TRANSPOSED : 0), columns, b, x));
    PetscCall(HalveIfFailed(forest));
    if (!forest->halves && forest->solver->failure) PetscCall(FillWithNan(forest->solver, columns, x));
  }
  for (int k = 0; forest->halves && k < 2; k++) {
    const SalvoIndex skipped = forest->halves[k].start[0] - forest->start[0];

    b.data += skipped;
    x.data += skipped;
    PetscCall(SalvoForestSolve(&forest->halves[k], transpose, continued, columns, b, x));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Only counts them if numbers is NULL. */
void SalvoForestListFailures(const SalvoForest *forest, const SalvoIndex *origin, PetscInt *count, PetscInt *numbers)
{
  for (int k = 0; forest->halves && k < 2; k++) SalvoForestListFailures(&forest->halves[k], origin, count, numbers);
  if (forest->halves || !forest->solver->failure) return;
  if (numbers) numbers[*count] = forest->start - origin;
  ++*count;
}
