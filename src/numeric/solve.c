/* Solves for any number of right-hand sides, wherever they live. */
#include <math.h>
#include "numeric.h"

/* Once null pivots have passed the factorization's trial solve, what refinement leaves is the part of b outside the range of A. */
static SalvoVerdict JudgeSolve(const SalvoSolver *s, const SalvoQuality *q)
{
  if (!s->status.nulls || !(s->policy.nullPivots || s->keepTiny)) return SalvoJudge(s, q);
  return (s->policy.shifted ? isfinite(q->relative) : q->relative <= SALVO_CONSISTENT) ? SALVO_VERDICT_GOOD : SALVO_VERDICT_BAD;
}

static PetscErrorCode SolveChecked(SalvoSolver *s, PetscBool transpose, PetscInt columns, SalvoOperand b, SalvoOperand x)
{
  const PetscBool keptTiny = s->keepTiny;
  SalvoQuality    quality;
  SalvoVerdict    verdict;

  PetscFunctionBegin;
  do {
    PetscCall(SalvoSolverRefine(s, transpose, columns, b, x, &quality));
    s->refinementSteps = PetscMax(s->refinementSteps, quality.steps);
    verdict = JudgeSolve(s, &quality);
    if (SalvoFailed(s) || verdict == SALVO_VERDICT_GOOD) break;
    /* A matrix that is singular but for rounding may be regular after all. Beyond that, no pivoting makes b consistent. */
    if (s->status.nulls && !s->policy.nullPivots && !s->keepTiny) PetscCall(SalvoSolverKeepTiny(s, PETSC_TRUE));
    else if (s->status.nulls || s->keepTiny != keptTiny || s->effort == SALVO_EFFORT_STRICT_SEARCH) break;
    else PetscCall(SalvoSolverEscalate(s));
  } while (!s->failure);
  if (SalvoFailed(s) || verdict != SALVO_VERDICT_BAD) PetscFunctionReturn(PETSC_SUCCESS);
  if (s->keepTiny != keptTiny) PetscCall(SalvoSolverKeepTiny(s, keptTiny));
  if (!s->failure) s->failure = SALVO_UNSOLVED;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The operand itself if the back end can reach it, and otherwise a buffer of its shape. */
static SalvoOperand Reachable(SalvoSolver *s, SalvoOperand operand, SalvoBuffer *buffer, PetscInt columns)
{
  const SalvoOffset n = s->matrix.pattern.n;

  if (operand.onDevice == s->engine.backend->onDevice) return operand;
  SalvoReserve(&s->engine, buffer, n * columns * sizeof(SalvoScalar));
  return SalvoResident(&s->engine, buffer->data, n);
}

static PetscErrorCode SolvePass(SalvoSolver *s, int kind, PetscInt columns, SalvoOperand b, SalvoOperand x)
{
  const SalvoOperand in = Reachable(s, b, &s->held.b, columns), out = Reachable(s, x, &s->held.x, columns);

  PetscFunctionBegin;
  if (SalvoFailed(s)) PetscFunctionReturn(PETSC_SUCCESS);
  if (in.data != b.data) PetscCall(SalvoTransfer(&s->engine, in, b, s->matrix.pattern.n, columns));
  if (s->checked && (kind & SALVO_WHOLE) == SALVO_WHOLE) PetscCall(SolveChecked(s, kind != SALVO_WHOLE, columns, in, out));
  else PetscCall(SalvoSolverSweep(s, kind, PETSC_FALSE, columns, in, out));
  if (!SalvoFailed(s) && out.data != x.data) PetscCall(SalvoTransfer(&s->engine, x, out, s->matrix.pattern.n, columns));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* b and x must not overlap. An unchecked solve on resident operands only queues work. */
PetscErrorCode SalvoSolverSolve(SalvoSolver *s, int kind, PetscInt columns, SalvoOperand b, SalvoOperand x)
{
  PetscInt width = SALVO_SOLVE_COLUMNS;

  PetscFunctionBegin;
  if (s->failure == SALVO_UNSOLVED) s->failure = SALVO_OK;
  if (s->failure) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscLogEventBegin(SALVO_Solve, 0, 0, 0, 0));
  PetscCall(SalvoEngineBegin(&s->engine));
  s->refinementSteps = 0;
  if (s->matrix.symmetric) kind &= SALVO_WHOLE;
  if ((kind & SALVO_WHOLE) != SALVO_WHOLE) PetscCall(SalvoSolverRequireStable(s));
  for (PetscInt done = 0; done < columns && !s->failure;) {
    const PetscInt     count = PetscMin(width, columns - done), analyses = s->analyses;
    const SalvoOperand in = {b.data + done * b.ld, b.ld, b.onDevice}, out = {x.data + done * x.ld, x.ld, x.onDevice};

    PetscCall(SolvePass(s, kind, count, in, out));
    /* Fewer columns at a time need less workspace. */
    if (s->failure == SALVO_OUT_OF_MEMORY && count > 1 && s->planned.arena.data && analyses == s->analyses) {
      s->failure = SALVO_OK;
      s->engine.wanted = 0;
      width = count / 2;
    } else done += count;
  }
  PetscCall(SalvoEngineEnd(&s->engine));
  PetscCall(PetscLogEventEnd(SALVO_Solve, 0, 0, 0, 0));
  PetscFunctionReturn(PETSC_SUCCESS);
}
