/* Solves for any number of right-hand sides, wherever they live. */
#include "numeric.h"

/* Host operands of this many rows take long enough to copy that it pays to solve other columns meanwhile. */
#define OVERLAP_ROWS (1 << 15)
#define HALF_PASS    (SALVO_SOLVE_COLUMNS / 2)

/* Once null pivots have passed the factorization's trial solve, what refinement leaves is the part of b outside the range of A. Only a
   caller who allows them accepts any of that. */
static SalvoVerdict JudgeSolve(const SalvoSolver *s, const SalvoQuality *q)
{
  if (!s->status.nulls || !s->policy.nullPivots) return SalvoJudge(s, q);
  return (s->policy.shifted ? isfinite(q->relative) : q->relative <= SALVO_CONSISTENT) ? SALVO_VERDICT_GOOD : SALVO_VERDICT_BAD;
}

static PetscBool IsLopsided(const SalvoQuality *q)
{
  return q->componentwise * SALVO_HALF_THE_DIGITS > 1;
}

/* Where units are far apart, a norm sees only some rows. The others may be wrong for want of a balanced scaling, or since real pivots
   still look null under it. If neither is the cause, later solves do not ask. */
static PetscErrorCode MendRows(SalvoSolver *s, PetscBool transpose, PetscInt columns, SalvoOperand b, SalvoOperand x, PetscBool *again)
{
  SalvoQuality quality;

  PetscFunctionBegin;
  PetscCall(SalvoSolverRescale(s, SALVO_DOUBT_ROWS, again));
  if (*again || s->failure) PetscFunctionReturn(PETSC_SUCCESS);
  *again = s->balanced && s->status.nulls && !s->policy.nullPivots && !s->keepTiny;
  s->lopsided = PETSC_TRUE;
  if (!*again) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(SalvoSolverKeepTiny(s, PETSC_TRUE));
  if (!s->failure) PetscCall(SalvoSolverRefine(s, transpose, columns, b, x, &quality));
  if (SalvoFailed(s)) PetscFunctionReturn(PETSC_SUCCESS);
  s->lopsided = SalvoJudge(s, &quality) != SALVO_VERDICT_GOOD || IsLopsided(&quality);
  if (s->lopsided) PetscCall(SalvoSolverKeepTiny(s, PETSC_FALSE));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SolveChecked(SalvoSolver *s, PetscBool transpose, PetscInt columns, SalvoOperand b, SalvoOperand x)
{
  PetscBool    keptTiny = s->keepTiny;
  SalvoQuality quality;
  SalvoVerdict verdict;

  PetscFunctionBegin;
  do {
    PetscBool again = PETSC_FALSE;

    PetscCall(SalvoSolverRefine(s, transpose, columns, b, x, &quality));
    s->refinementSteps = PetscMax(s->refinementSteps, quality.steps);
    verdict = JudgeSolve(s, &quality);
    if (SalvoFailed(s)) break;
    if (verdict == SALVO_VERDICT_BAD) PetscCall(SalvoSolverRescale(s, SALVO_DOUBT_SINGULAR, &again));
    else if (!s->lopsided && IsLopsided(&quality)) PetscCall(MendRows(s, transpose, columns, b, x, &again));
    if (again || s->failure) {
      keptTiny = s->keepTiny;
      continue;
    }
    if (verdict == SALVO_VERDICT_GOOD) break;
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

static PetscBool IsChecked(const SalvoSolver *s, int kind)
{
  return s->checked && (kind & SALVO_WHOLE) == SALVO_WHOLE;
}

/* While half a pass is solved, the half before it is copied out and the next one in. Stops if memory is short. */
static PetscErrorCode SolveWhileCopying(SalvoSolver *s, int kind, PetscInt columns, SalvoOperand b, SalvoOperand x)
{
  const SalvoIndex   n = s->matrix.pattern.n;
  const SalvoOperand in = SalvoReachable(&s->engine, b, &s->held.b, n, 2 * HALF_PASS),
                     out = SalvoReachable(&s->engine, x, &s->held.x, n, 2 * HALF_PASS);
  SalvoEngine        copier = s->engine;

  PetscFunctionBegin;
  SalvoCallBackend(&s->engine, join, &copier.stream);
  for (PetscInt first = 0; first < columns + HALF_PASS && !s->engine.wanted; first += HALF_PASS) {
    const PetscInt count = PetscMin(columns - first, HALF_PASS), half = first % (2 * HALF_PASS), before = first - HALF_PASS;

    if (count > 0 && !b.onDevice) PetscCall(SalvoTransfer(&copier, SalvoFromColumn(in, half), SalvoFromColumn(b, first), n, count));
    SalvoCallBackend(&s->engine, join, &copier.stream);
    if (count > 0)
      PetscCall(SalvoSolverSweep(s, kind, PETSC_FALSE, count, SalvoFromColumn(in, b.onDevice ? first : half),
                                 SalvoFromColumn(out, x.onDevice ? first : half)));
    if (first && !x.onDevice)
      PetscCall(SalvoTransfer(&copier, SalvoFromColumn(x, before), SalvoFromColumn(out, HALF_PASS - half), n,
                              PetscMin(columns - before, HALF_PASS)));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SolvePass(SalvoSolver *s, int kind, PetscInt columns, SalvoOperand b, SalvoOperand x)
{
  const SalvoIndex   n = s->matrix.pattern.n;
  const SalvoOperand in = SalvoReachable(&s->engine, b, &s->held.b, n, columns),
                     out = SalvoReachable(&s->engine, x, &s->held.x, n, columns);

  PetscFunctionBegin;
  if (SalvoFailed(s)) PetscFunctionReturn(PETSC_SUCCESS);
  if (in.data != b.data) PetscCall(SalvoTransfer(&s->engine, in, b, n, columns));
  if (IsChecked(s, kind)) PetscCall(SolveChecked(s, kind != SALVO_WHOLE, columns, in, out));
  else PetscCall(SalvoSolverSweep(s, kind, PETSC_FALSE, columns, in, out));
  if (!SalvoFailed(s) && out.data != x.data) PetscCall(SalvoTransfer(&s->engine, x, out, n, columns));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* b and x must not overlap. An unchecked solve on resident operands only queues work. */
PetscErrorCode SalvoSolverSolve(SalvoSolver *s, int kind, PetscInt columns, SalvoOperand b, SalvoOperand x)
{
  PetscInt width = SALVO_SOLVE_COLUMNS, done = 0;

  PetscFunctionBegin;
  if (s->failure == SALVO_UNSOLVED) s->failure = SALVO_OK;
  if (s->failure) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscLogEventBegin(SALVO_Solve, 0, 0, 0, 0));
  PetscCall(SalvoEngineBegin(&s->engine));
  s->refinementSteps = 0;
  if (SalvoIsOwnTranspose(s)) kind &= SALVO_WHOLE;
  if ((kind & SALVO_WHOLE) != SALVO_WHOLE) PetscCall(SalvoSolverRequireStable(s));
  if (!s->failure && s->engine.backend->join && !(b.onDevice && x.onDevice) && !IsChecked(s, kind) && columns > HALF_PASS &&
      s->matrix.pattern.n >= OVERLAP_ROWS) {
    PetscCall(SolveWhileCopying(s, kind, columns, b, x));
    done = s->engine.wanted ? 0 : columns;
    s->engine.wanted = 0;
  }
  while (done < columns && !s->failure) {
    const PetscInt count = PetscMin(width, columns - done), analyses = s->analyses;

    PetscCall(SolvePass(s, kind, count, SalvoFromColumn(b, done), SalvoFromColumn(x, done)));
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
