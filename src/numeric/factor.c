/* The pivoting policy: factor by the plan, judge the factors, and escalate until they are good or there is nothing left to try. */
#include "numeric.h"

/* Bounds on the largest magnitude in the scaled factors; the growth of the matrix's entries is its square. */
#define UNPIVOTED 8.0                         /* elimination without any pivoting stands */
#define STABLE    SALVO_BY_PRECISION(1e2, 10) /* the factors serve without refinement, for an inertia or one half of a solve */
#define REFINABLE SALVO_BY_PRECISION(3e2, 16) /* refinement is sure enough to converge that the factorization need not try it out */
#define HOPELESS  SALVO_BY_PRECISION(1e7, 1e3)
#define LEEWAY    2 /* over a magnitude that one step of refinement made up for, later factors are as good as refinable */

/* A pivot is accepted if it is this fraction of the largest entry in its row and column. */
#define THRESHOLD        0.1
#define STRICT_THRESHOLD 0.45

#define SLOW_REFINEMENT 3 /* steps; a better plan is cheaper than more of them in every solve */

/* The search and the factorization round differently, so they take null pivots with a margin between them. */
#define SEARCH_NULL 0.25
#define NULL_COLUMN 16.0

#define FIRST_SHIFT 1e-3 /* of the largest entry; doubled until the matrix is definite */

static void Fail(SalvoSolver *s, SalvoFailure failure, SalvoIndex row)
{
  s->failure = failure;
  s->failedRow = row;
}

static SalvoReal NullPivot(const SalvoSolver *s)
{
  return s->keepTiny ? SALVO_REAL_MIN : SalvoNoise(s);
}

static PetscErrorCode RunPlan(SalvoSolver *s)
{
  PetscFunctionBegin;
  PetscCall(SalvoSolverRunStages(s, NullPivot(s), NULL_COLUMN * SalvoNoise(s)));
  /* Columns cannot pivot. Fronts take over for good, with the same order. */
  if (s->columns.start && !SalvoFailed(s) && !s->status.notFinite && s->status.magnitude > UNPIVOTED) {
    PetscCall(SalvoColumnsDestroy(&s->columns));
    PetscCall(SalvoSolverRunStages(s, NullPivot(s), NULL_COLUMN * SalvoNoise(s)));
  }
  if (!SalvoFailed(s) && s->status.notFinite) Fail(s, SALVO_NOT_FINITE, s->status.notFinite - 1);
  s->checked = s->base || s->longSums || s->status.magnitude > 0 || s->status.smallness > 0 || (s->status.nulls && !s->policy.shifted);
  /* Without definiteness, a large inverse comes of a small pivot whose growth later cancels inside the tile. */
  s->checked = s->checked || (s->status.negative && s->status.largeInverse);
  /* Where a pivot has changed sign, a row of small entries can become one of entries near 1, as in I - c ones(n). */
  s->checked = s->checked || (s->status.halfPlane[0] && s->status.halfPlane[1]);
  /* The factors leave that part out. */
  s->checked = s->checked || (s->hermitian && s->complexDiagonal);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A matching sees only nonzeros. If the user stores zeros, other values in the same pattern may do. */
static SalvoFailure KindOfSingularity(const SalvoMatrix *A, const SalvoScalar *values)
{
  for (SalvoIndex e = 0; e < A->pattern.start[A->pattern.n]; e++) {
    if (values[e] == 0 && (!A->source || A->source[e] >= 0)) return SALVO_SINGULAR;
  }
  return SALVO_STRUCTURALLY_SINGULAR;
}

static PetscBool MatchingMayHelp(const SalvoSolver *s, SalvoDoubt doubt, const SalvoScalar *values, PetscBool balance)
{
  if (doubt == SALVO_DOUBT_NULLS && !s->base && !SalvoDiagonalIsWeak(&s->matrix.pattern, values, NULL, &s->grouping)) return PETSC_FALSE;
  return balance || (s->effort == SALVO_EFFORT_PLAN && doubt != SALVO_DOUBT_ROWS);
}

/* Balancing costs as much as several matchings, so it is kept for results in doubt, with units that could explain them. */
static PetscErrorCode Rematch(SalvoSolver *s, SalvoDoubt doubt, PetscBool *changed)
{
  SalvoScalar *values;
  SalvoIndex   unmatchedRow = -1;
  PetscBool    balance = PETSC_FALSE;

  PetscFunctionBegin;
  *changed = PETSC_FALSE;
  PetscCall(SalvoSolverGetHostValues(s, &values));
  if (doubt != SALVO_DOUBT_PIVOTS) PetscCall(SalvoUnitsAreFarApart(&s->matrix.pattern, values, &balance));
  if (MatchingMayHelp(s, doubt, values, balance)) PetscCall(SalvoSolverMatch(s, values, balance, &unmatchedRow, changed));
  if (unmatchedRow >= 0 && !s->policy.nullPivots) Fail(s, KindOfSingularity(&s->matrix, values), unmatchedRow);
  PetscCall(PetscFree(values));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Search(SalvoSolver *s)
{
  SalvoOrder order;

  PetscFunctionBegin;
  PetscCall(SalvoSearchPivots(s, s->effort == SALVO_EFFORT_SEARCH ? THRESHOLD : STRICT_THRESHOLD, SEARCH_NULL * NullPivot(s), &order));
  if (!SalvoFailed(s)) PetscCall(SalvoSolverReplan(s, &order));
  PetscCall(SalvoOrderDestroy(&order));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A scaling that does not suit the values, such as that of earlier ones, can make any pivot look null. Factors again if a matching finds
   another. */
static PetscErrorCode Rescale(SalvoSolver *s, SalvoDoubt doubt, PetscBool *changed)
{
  PetscFunctionBegin;
  *changed = PETSC_FALSE;
  if (!s->failure) PetscCall(Rematch(s, doubt, changed));
  if (!*changed) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscInfo(NULL, "Salvo scales anew: reciprocal pivot %g, %d null pivots\n", (double)s->status.smallness, (int)s->status.nulls));
  s->effort = SALVO_EFFORT_MATCH;
  s->keepTiny = PETSC_FALSE;
  PetscCall(RunPlan(s));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Takes the next measure that changes anything, and factors again. */
static PetscErrorCode TryHarder(SalvoSolver *s)
{
  PetscBool changed = PETSC_FALSE;

  PetscFunctionBegin;
  PetscCall(PetscInfo(NULL, "Salvo escalates from effort %d: magnitude %g, reciprocal pivot %g, %d null pivots\n", (int)s->effort,
                      (double)s->status.magnitude, (double)s->status.smallness, (int)s->status.nulls));
  s->keepTiny = PETSC_FALSE;
  if (s->effort == SALVO_EFFORT_PLAN) PetscCall(Rematch(s, SALVO_DOUBT_PIVOTS, &changed));
  s->effort++;
  if (!changed && !s->failure) {
    s->effort = PetscMax(s->effort, SALVO_EFFORT_SEARCH);
    PetscCall(Search(s));
  }
  if (!s->failure) PetscCall(RunPlan(s));
  if (s->status.nulls) PetscCall(Rescale(s, SALVO_DOUBT_NULLS, &changed));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Null pivots that nobody allowed: a matrix that is provably singular fails. One that may be singular only to rounding goes on,
   and the solves' check decides. */
static PetscErrorCode FailIfSingular(SalvoSolver *s)
{
  SalvoMatching matching = {.unmatchedRow = -1};
  SalvoScalar  *values;
  SalvoIndex    row;

  PetscFunctionBegin;
  PetscCall(SalvoSolverGetHostValues(s, &values));
  if (!s->base && s->status.nulls > s->expectedNulls) PetscCall(SalvoMatchingCreate(&s->matrix.pattern, values, PETSC_FALSE, &matching));
  if (matching.unmatchedRow >= 0) Fail(s, KindOfSingularity(&s->matrix, values), matching.unmatchedRow);
  else {
    PetscCall(SalvoSolverProveSingular(s, values, &row));
    if (!SalvoFailed(s) && row >= 0) Fail(s, SALVO_SINGULAR, row);
  }
  PetscCall(SalvoMatchingDestroy(&matching));
  PetscCall(PetscFree(values));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Rounding grows with the entries, and may have lifted a null pivot over the tolerance. Only less growth can tell. */
static PetscBool MayHideNull(const SalvoSolver *s)
{
  const SalvoReal magnitude = PetscMax(s->status.magnitude, s->status.negative ? SALVO_QUIET : 0);

  return s->policy.nullPivots && !s->keepTiny && s->status.smallness * SalvoNoise(s) * magnitude * magnitude > 1;
}

/* In single precision, columns whose scales differ too little to call for a matching can already make a pivot look null. In double
   precision they cannot alone, and a matching would cost each singular matrix a factorization and leave all later solves checked. */
static PetscBool MayBeScaling(const SalvoSolver *s)
{
  return SALVO_SINGLE && s->status.nulls && !s->policy.nullPivots && !s->base;
}

static PetscErrorCode Assess(SalvoSolver *s, SalvoVerdict *verdict)
{
  SalvoQuality quality;

  PetscFunctionBegin;
  *verdict = s->status.magnitude > HOPELESS ? SALVO_VERDICT_BAD : SALVO_VERDICT_GOOD;
  /* A tiny pivot that is real causes no growth. Otherwise it may hide a singularity, which the search will bring out. */
  if (s->keepTiny && s->effort < SALVO_EFFORT_SEARCH && (s->status.magnitude > REFINABLE || s->status.nulls)) *verdict = SALVO_VERDICT_BAD;
  if (*verdict == SALVO_VERDICT_BAD || !s->checked) PetscFunctionReturn(PETSC_SUCCESS);
  if ((MayHideNull(s) || MayBeScaling(s)) && s->effort < SALVO_EFFORT_STRICT_SEARCH) *verdict = SALVO_VERDICT_PASSABLE;
  if (*verdict == SALVO_VERDICT_PASSABLE || (s->status.magnitude <= PetscMax(REFINABLE, s->tried) && !s->status.nulls))
    PetscFunctionReturn(PETSC_SUCCESS);
  if (s->status.nulls && !s->policy.nullPivots && !s->keepTiny) PetscCall(FailIfSingular(s));
  if (!s->failure) PetscCall(SalvoSolverProbe(s, &quality));
  if (SalvoFailed(s)) PetscFunctionReturn(PETSC_SUCCESS);
  *verdict = SalvoJudge(s, &quality);
  if (quality.steps > SLOW_REFINEMENT) *verdict = PetscMin(*verdict, SALVO_VERDICT_PASSABLE);
  if (*verdict == SALVO_VERDICT_GOOD && quality.steps <= 1 && !s->status.nulls && !s->keepTiny) s->tried = LEEWAY * s->status.magnitude;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SalvoSolverKeepTiny(SalvoSolver *s, PetscBool keep)
{
  PetscFunctionBegin;
  s->keepTiny = keep;
  PetscCall(RunPlan(s));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Settle(SalvoSolver *s)
{
  SalvoVerdict verdict;

  PetscFunctionBegin;
  while (!s->failure) {
    PetscCall(Assess(s, &verdict));
    if (s->failure || verdict == SALVO_VERDICT_GOOD) break;

    /* Pivots that spoil the factors when taken as null may be real ones. Where null pivots are expected, the search goes first. */
    const PetscBool mayBeReal = s->status.nulls && (!s->policy.nullPivots || s->effort >= SALVO_EFFORT_SEARCH);

    if (verdict == SALVO_VERDICT_BAD && mayBeReal && !s->keepTiny) PetscCall(SalvoSolverKeepTiny(s, PETSC_TRUE));
    else if (s->effort < SALVO_EFFORT_STRICT_SEARCH) PetscCall(TryHarder(s));
    else if (verdict == SALVO_VERDICT_BAD) Fail(s, SALVO_UNSTABLE, -1);
    else break;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* For a caller that finds the factors wanting, while s->effort has a step left. */
PetscErrorCode SalvoSolverEscalate(SalvoSolver *s)
{
  PetscFunctionBegin;
  PetscCall(TryHarder(s));
  PetscCall(Settle(s));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* For a caller that doubts the scaling. */
PetscErrorCode SalvoSolverRescale(SalvoSolver *s, SalvoDoubt doubt, PetscBool *changed)
{
  PetscFunctionBegin;
  PetscCall(Rescale(s, doubt, changed));
  if (*changed) PetscCall(Settle(s));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* For results that no residual vouches for. */
PetscErrorCode SalvoSolverRequireScaled(SalvoSolver *s)
{
  PetscBool changed;

  PetscFunctionBegin;
  if (SalvoHasTinyPivots(s)) PetscCall(SalvoSolverRescale(s, s->status.nulls ? SALVO_DOUBT_SINGULAR : SALVO_DOUBT_PIVOTS, &changed));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SalvoSolverRequireStable(SalvoSolver *s)
{
  PetscFunctionBegin;
  while (!s->failure && s->status.magnitude > STABLE && s->effort < SALVO_EFFORT_STRICT_SEARCH) PetscCall(SalvoSolverEscalate(s));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Negative, null and positive pivots. */
PetscErrorCode SalvoSolverCountSigns(SalvoSolver *s, PetscInt signs[3])
{
  SalvoScalar *pivots;

  PetscFunctionBegin;
  PetscCall(SalvoSolverGetPivots(s, &pivots));
  signs[0] = signs[1] = signs[2] = 0;
  for (SalvoIndex k = 0; k < s->matrix.pattern.n; k++) signs[SalvoRe(pivots[k]) < 0 ? 0 : pivots[k] == 0 ? 1 : 2]++;
  PetscCall(PetscFree(pivots));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Positive pivots prove definiteness in any order, so this needs no escalation. It ends by diagonal dominance at the latest. */
static PetscErrorCode ShiftUntilDefinite(SalvoSolver *s)
{
  SalvoReal shift = 0;
  PetscInt  signs[3];

  PetscFunctionBegin;
  while (!s->failure) {
    PetscCall(SalvoSolverCountSigns(s, signs));
    if (!signs[0] && isfinite(s->status.magnitude)) break;
    if (shift == 0) {
      SalvoScalar *values;

      PetscCall(SalvoSolverGetHostValues(s, &values));
      for (SalvoIndex e = 0; e < s->matrix.pattern.start[s->matrix.pattern.n]; e++)
        shift = PetscMax(shift, FIRST_SHIFT * SalvoAbs(values[e]));
      PetscCall(PetscFree(values));
    } else shift *= 2;
    PetscCall(SalvoSolverShift(s, shift));
    PetscCall(RunPlan(s));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Factors the private copy, from whatever plan the last factorization left. With sameNulls, its number of null pivots is expected. */
static PetscErrorCode Refactor(SalvoSolver *s, PetscBool sameNulls)
{
  PetscBool changed;

  PetscFunctionBegin;
  s->expectedNulls = sameNulls ? s->status.nulls : 0;
  Fail(s, SALVO_OK, -1);
  s->effort = SALVO_EFFORT_PLAN;
  s->keepTiny = PETSC_FALSE;
  if (!SalvoFailed(s)) PetscCall(RunPlan(s));
  if (s->policy.definite && s->hermitian) PetscCall(ShiftUntilDefinite(s));
  /* Null pivots among hopeless factors say nothing about the scaling, and a search has to follow anyway. */
  if (s->status.nulls > s->expectedNulls && s->status.magnitude <= HOPELESS) PetscCall(Rescale(s, SALVO_DOUBT_NULLS, &changed));
  PetscCall(Settle(s));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SalvoSolverFactor(SalvoSolver *s, const SalvoPolicy *policy, SalvoOperand values)
{
  /* Null pivots that nobody allowed have been through a matching, and have outlasted it. */
  const PetscBool sameNulls = policy->nullPivots || (!s->policy.nullPivots && !s->failure);

  PetscFunctionBegin;
  PetscCall(PetscLogEventBegin(SALVO_Factor, 0, 0, 0, 0));
  PetscCall(SalvoEngineBegin(&s->engine));
  s->policy = *policy;
  PetscCall(SalvoSolverLoad(s, values));
  PetscCall(Refactor(s, sameNulls));
  PetscCall(SalvoEngineEnd(&s->engine));
  PetscCall(PetscLogEventEnd(SALVO_Factor, 0, 0, 0, 0));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A singular matrix has an inertia too: it is factored once more, with null pivots allowed, and remains failed.
   inertia[0] is -1 if there is no inertia to be had; s->failure then says why. */
PetscErrorCode SalvoSolverInertia(SalvoSolver *s, PetscInt inertia[3])
{
  const SalvoFailure failure = s->failure;
  const SalvoIndex   failedRow = s->failedRow;
  const PetscBool    singular = SalvoIsSingular(failure), allowed = s->policy.nullPivots;

  PetscFunctionBegin;
  inertia[0] = -1;
  if (failure && !singular && failure != SALVO_UNSOLVED) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(SalvoEngineBegin(&s->engine));
  s->failure = SALVO_OK;
  s->policy.nullPivots = PETSC_TRUE;
  if (singular) PetscCall(Refactor(s, PETSC_TRUE));
  /* Null pivots that were expected, or proved, are no reason for a first matching. */
  if (s->base || !(allowed || singular)) PetscCall(SalvoSolverRequireScaled(s));
  PetscCall(SalvoSolverRequireStable(s));
  s->policy.nullPivots = allowed;
  if (!s->failure) {
    PetscCall(SalvoSolverCountSigns(s, inertia));
    Fail(s, failure, failedRow);
  }
  PetscCall(SalvoEngineEnd(&s->engine));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SalvoSolverDescribeFailure(const SalvoSolver *s, char *text, size_t size)
{
  const char *const  causes[] = {"none",
                                 "the matrix is structurally singular",
                                 "the matrix is singular",
                                 "the matrix has NaN or Inf",
                                 "no pivot order gave stable factors",
                                 "out of memory",
                                 "a solve failed its residual check; the system is singular or nearly so, and inconsistent"};
  const SalvoEngine *e = &s->engine;

  PetscFunctionBegin;
  if (s->failure == SALVO_OUT_OF_MEMORY) {
    const size_t available = PetscMin(e->bytes + e->backend->available(), e->limit ? e->limit : SIZE_MAX);

    PetscCall(PetscSNPrintf(text, size, "%s on the %s back end: %zu bytes needed, %zu available", causes[s->failure], e->backend->name,
                            e->bytes + e->wanted, available));
  } else if (s->failedRow >= 0) PetscCall(PetscSNPrintf(text, size, "%s, at row %d", causes[s->failure], (int)s->failedRow));
  else PetscCall(PetscSNPrintf(text, size, "%s", causes[s->failure]));
  PetscFunctionReturn(PETSC_SUCCESS);
}
