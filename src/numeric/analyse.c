/* The solver's life cycle, and the analysis, which a factorization may run again. */
#include "numeric.h"
#include "numeric/shared/entrywise.h"

/* The largest exponent of a matching's scale. It leaves half of the range to the vectors that are scaled. */
#define MAX_BASE (SALVO_MAX_EXPONENT / 2)

PetscLogEvent SALVO_Analyse, SALVO_Match, SALVO_Search, SALVO_Upload, SALVO_Factor, SALVO_Solve, SALVO_Check, SALVO_BatchFactor,
    SALVO_BatchSolve;

PetscErrorCode SalvoSolverRegisterEvents(void)
{
  PetscFunctionBegin;
  PetscCall(PetscLogEventRegister("SalvoAnalyse", SALVO_CLASSID, &SALVO_Analyse));
  PetscCall(PetscLogEventRegister("SalvoGraph", SALVO_CLASSID, &SALVO_Graph));
  PetscCall(PetscLogEventRegister("SalvoOrder", SALVO_CLASSID, &SALVO_Order));
  PetscCall(PetscLogEventRegister("SalvoOrderGPU", SALVO_CLASSID, &SALVO_OrderOnDevice));
  PetscCall(PetscLogEventRegister("SalvoMatch", SALVO_CLASSID, &SALVO_Match));
  PetscCall(PetscLogEventRegister("SalvoSearch", SALVO_CLASSID, &SALVO_Search));
  PetscCall(PetscLogEventRegister("SalvoUpload", SALVO_CLASSID, &SALVO_Upload));
  PetscCall(PetscLogEventRegister("SalvoFactor", SALVO_CLASSID, &SALVO_Factor));
  PetscCall(PetscLogEventRegister("SalvoSolve", SALVO_CLASSID, &SALVO_Solve));
  PetscCall(PetscLogEventRegister("SalvoCheck", SALVO_CLASSID, &SALVO_Check));
  PetscCall(PetscLogEventRegister("SalvoBatchFactor", SALVO_CLASSID, &SALVO_BatchFactor));
  PetscCall(PetscLogEventRegister("SalvoBatchSolve", SALVO_CLASSID, &SALVO_BatchSolve));
  PetscCall(SalvoPlanRegisterEvents());
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ReduceFill(SalvoSolver *s, const SalvoMirrors *mirrors, SalvoOrder *found)
{
  SalvoEngine      *engine = &s->engine;
  SalvoDeviceBudget budget = {s->options.backend == SALVO_BACKEND_HOST ? 0 : engine->limit ? engine->limit - engine->bytes : SIZE_MAX, 0};

  PetscFunctionBegin;
  PetscCall(SalvoOrderReduceFill(&s->matrix.pattern, mirrors, &s->grouping, s->options.ordering, s->givenColumns, &budget, found));
  engine->peak = PetscMax(engine->peak, engine->bytes + budget.peak);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Without an order, finds one that reduces fill. */
PetscErrorCode SalvoSolverReplan(SalvoSolver *solver, const SalvoOrder *order)
{
  const SalvoPattern *pattern = &solver->matrix.pattern;
  SalvoOrder          found = {};
  SalvoMirrors        mirrors;

  PetscFunctionBegin;
  PetscCall(PetscLogEventBegin(SALVO_Analyse, 0, 0, 0, 0));
  SalvoReleaseAll(&solver->engine, &solver->planned);
  PetscCall(SalvoColumnsDestroy(&solver->columns));
  PetscCall(SalvoPlanDestroy(&solver->plan));
  if (solver->matrix.symmetric && !solver->matrix.kept) PetscCall(SalvoPatternFold(pattern, &solver->matrix.kept));
  PetscCall(SalvoMirrorsCreate(pattern, solver->matrix.symmetric, order ? order : &solver->grouping, &mirrors));
  if (!order) PetscCall(ReduceFill(solver, &mirrors, &found));
  PetscCall(SalvoPlanCreate(pattern, solver->matrix.kept, &mirrors, order ? order : &found, solver->matrix.symmetric, &solver->plan));
  PetscCall(SalvoMirrorsDestroy(&mirrors));
  PetscCall(SalvoOrderDestroy(&found));
  solver->planResident = PETSC_FALSE;
  solver->tried = 0;
  if (!order) solver->delayed = 0;
  solver->analyses++;
  PetscCall(PetscLogEventEnd(SALVO_Analyse, 0, 0, 0, 0));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The rows of LU make up for any factor that all columns share. What still does not fit is cut off. */
static void BringIntoRange(SalvoIndex n, PetscBool symmetric, SalvoIndex *exponent)
{
  SalvoIndex least = 0, most = 0;

  for (SalvoIndex j = 0; j < n; j++) {
    least = PetscMin(least, exponent[j]);
    most = PetscMax(most, exponent[j]);
  }

  const SalvoIndex shift = symmetric || PetscMax(most, -least) <= MAX_BASE ? 0 : (least + most) / 2;

  for (SalvoIndex j = 0; j < n; j++) exponent[j] = PetscClipInterval(exponent[j] - shift, -MAX_BASE, MAX_BASE);
}

static PetscErrorCode AdoptMatching(SalvoSolver *solver, const SalvoScalar *values, SalvoMatching *matching, PetscBool *changed)
{
  const SalvoIndex n = matching->n;
  SalvoOrder       grouping;
  PetscBool        same = PETSC_FALSE;

  PetscFunctionBegin;
  if (solver->matrix.symmetric) PetscCall(SalvoOrderFromSymmetricMatching(&solver->matrix.pattern, values, matching, &grouping));
  else PetscCall(SalvoOrderFromMatching(matching, &grouping));
  BringIntoRange(n, solver->matrix.symmetric, matching->columnExponent);
  if (solver->base) PetscCall(PetscArraycmp(solver->base, matching->columnExponent, n, &same));
  else PetscCall(PetscMalloc1(n, &solver->base));
  PetscCall(PetscArraycpy(solver->base, matching->columnExponent, n));
  solver->matrixResident = solver->matrixResident && same;
  if (!same) solver->tried = 0;
  *changed = !same;
  same = SalvoOrderEqual(&grouping, &solver->grouping);
  PetscCall(SalvoOrderDestroy(&solver->grouping));
  solver->grouping = grouping;
  if (!same && solver->analyses) PetscCall(SalvoSolverReplan(solver, NULL));
  *changed = *changed || !same;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Of their magnitudes, which are all that a matching sees. Never 0. */
static uint64_t HashValues(const SalvoScalar *values, SalvoIndex count)
{
  uint64_t hash = 0;

#pragma omp parallel for num_threads(SalvoThreadsFor(count)) reduction(+ : hash)
  for (SalvoIndex e = 0; e < count; e++) {
    const uint64_t bits = SalvoBitsOf(SalvoAbs(values[e]));

    hash += SalvoScramble(SalvoScramble(e) ^ SalvoScramble(bits ^ bits >> 32));
  }
  return hash | 1;
}

/* Matches and scales for these values, and orders again if that regroups the pivots. An incomplete matching is taken up only if
   null pivots are allowed. */
PetscErrorCode SalvoSolverMatch(SalvoSolver *solver, const SalvoScalar *values, PetscBool balance, SalvoIndex *unmatchedRow,
                                PetscBool *changed)
{
  const uint64_t hash = HashValues(values, solver->matrix.pattern.start[solver->matrix.pattern.n]);
  const bool     refused = hash == solver->refused.hash && !solver->policy.nullPivots;
  SalvoMatching  matching;

  PetscFunctionBegin;
  *unmatchedRow = (refused ? solver->refused : solver->matched).unmatchedRow;
  *changed = PETSC_FALSE;
  if (refused || (hash == solver->matched.hash && (solver->balanced || !balance))) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscLogEventBegin(SALVO_Match, 0, 0, 0, 0));
  PetscCall(SalvoMatchingCreate(&solver->matrix.pattern, values, balance, &matching));
  PetscCall(PetscLogEventEnd(SALVO_Match, 0, 0, 0, 0));
  *unmatchedRow = matching.unmatchedRow;
  if (matching.unmatchedRow < 0 || solver->policy.nullPivots) {
    PetscCall(AdoptMatching(solver, values, &matching, changed));
    if (balance || solver->balanced) SalvoRelease(&solver->engine, &solver->held.probe, 1);
    solver->matched = (typeof(solver->matched)){hash, matching.unmatchedRow};
    solver->balanced = balance;
  } else solver->refused = (typeof(solver->refused)){hash, matching.unmatchedRow};
  PetscCall(SalvoMatchingDestroy(&matching));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The values may be mere placeholders yet, so nothing fails here. Matching now saves ordering twice. */
static PetscErrorCode MatchIfWeak(SalvoSolver *solver, const SalvoScalar *stored)
{
  const SalvoMatrix *A = &solver->matrix;
  SalvoGather        gather = {.entries = A->pattern.start[A->pattern.n], .source = A->source, .from = stored};
  SalvoIndex         unmatchedRow;
  PetscBool          changed;

  PetscFunctionBegin;
  if (!SalvoDiagonalIsWeak(&A->pattern, stored, A->source, &solver->grouping)) PetscFunctionReturn(PETSC_SUCCESS);
  if (A->source) {
    PetscCall(SalvoMallocDense(gather.entries, &gather.to));
#pragma omp parallel for num_threads(SalvoThreadsFor(gather.entries))
    for (SalvoIndex e = 0; e < gather.entries; e++) SalvoGatherEntry(&gather, e);
  }
  PetscCall(SalvoSolverMatch(solver, A->source ? gather.to : stored, PETSC_FALSE, &unmatchedRow, &changed));
  PetscCall(PetscFree(gather.to));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SalvoSolverCreate(const SalvoOptions *options, SalvoMatrix *matrix, const SalvoOrder *given, const SalvoScalar *values,
                                 SalvoSolver **solver)
{
  const SalvoIndex n = matrix->pattern.n;
  SalvoSolver     *s;

  PetscFunctionBegin;
  PetscCall(PetscNew(solver));
  s = *solver;
  s->options = *options;
  s->engine.limit = options->memoryLimit;
  s->held = (SalvoMatrixBuffers){
      .work.role = SALVO_ROLE_WORK, .b.role = SALVO_ROLE_B, .x.role = SALVO_ROLE_X, .residual.role = SALVO_ROLE_RESIDUAL};
  s->matrix = *matrix;
  *matrix = (SalvoMatrix){};
  PetscCall(SalvoOrderCreate(n, &s->grouping));
  if (given) {
    s->options.ordering = SALVO_ORDERING_GIVEN;
    PetscCall(PetscMalloc1(n, &s->givenColumns));
    PetscCall(PetscArraycpy(s->givenColumns, given->column, n));
    for (SalvoIndex k = 0; k < n; k++) s->grouping.row[given->column[k]] = given->row[k];
  }
  PetscCall(SalvoChooseOrdering(s));
  if (values) PetscCall(MatchIfWeak(s, values));
  PetscCall(SalvoSolverReplan(s, NULL));
  PetscCall(SalvoChooseBackend(s));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SalvoMatrixDestroy(SalvoMatrix *matrix)
{
  PetscFunctionBegin;
  PetscCall(SalvoPatternDestroy(&matrix->pattern));
  PetscCall(PetscFree(matrix->source));
  PetscCall(PetscFree(matrix->kept));
  PetscCall(PetscFree(matrix->image));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SalvoSolverDestroy(SalvoSolver **solver)
{
  SalvoSolver *s = *solver;

  PetscFunctionBegin;
  if (!s) PetscFunctionReturn(PETSC_SUCCESS);
  SalvoReleaseAll(&s->engine, &s->planned);
  SalvoReleaseAll(&s->engine, &s->held);
  for (int side = 0; side < 2; side++) {
    SalvoReleaseAll(&s->engine, &s->product[side].held);
    for (size_t k = 0; k < PETSC_STATIC_ARRAY_LENGTH(s->projector); k++) SalvoReleaseAll(&s->engine, &s->projector[k][side].held);
  }
  PetscCall(SalvoColumnsDestroy(&s->columns));
  PetscCall(SalvoPlanDestroy(&s->plan));
  PetscCall(SalvoOrderDestroy(&s->grouping));
  PetscCall(SalvoMatrixDestroy(&s->matrix));
  PetscCall(SalvoMatrixDestroy(&s->transpose));
  PetscCall(PetscFree(s->givenColumns));
  PetscCall(PetscFree(s->base));
  PetscCall(PetscFree(*solver));
  PetscFunctionReturn(PETSC_SUCCESS);
}
