/* Keeps the matrix and the plan in the back end, and runs the plan there. Nothing here looks at a result. */
#include "numeric.h"

/* The parts of the counters buffer, which is zeroed as one. */
typedef struct {
  SalvoStatus *status;
  SalvoIndex  *progress, *assembled, *exponent;
} Counters;

static size_t CounterBytes(const SalvoPlan *plan)
{
  return sizeof(SalvoStatus) + sizeof(SalvoIndex) * (2 * (size_t)plan->stripCount + plan->frontCount + plan->order.n);
}

static Counters CountersOf(const SalvoSolver *s)
{
  Counters c = {.status = s->planned.counters.data};

  c.progress = (SalvoIndex *)(c.status + 1);
  c.assembled = c.progress + 2 * (size_t)s->plan.stripCount;
  c.exponent = c.assembled + s->plan.frontCount;
  return c;
}

static PetscErrorCode MakeMatrixResident(SalvoSolver *s)
{
  const SalvoPattern *A = &s->matrix.pattern;
  const size_t        n = A->n, entries = A->start[n];
  SalvoEngine        *engine = &s->engine;
  SalvoIndex         *row, *diagonal;

  PetscFunctionBegin;
  if (s->matrixResident) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscMalloc2(entries, &row, n, &diagonal));
  for (SalvoIndex i = 0; i < A->n; i++) {
    for (SalvoIndex e = A->start[i]; e < A->start[i + 1]; e++) {
      row[e] = i;
      if (A->column[e] == i) diagonal[i] = e;
    }
  }
  PetscCall(SalvoUpload(engine, &s->held.row, row, entries * sizeof(*row)));
  if (s->matrix.symmetric) PetscCall(SalvoUpload(engine, &s->held.diagonal, diagonal, n * sizeof(*diagonal)));
  PetscCall(PetscFree2(row, diagonal));
  PetscCall(SalvoMirror(engine, &s->held.column, A->column, entries * sizeof(SalvoIndex)));
  if (s->matrix.source) PetscCall(SalvoMirror(engine, &s->held.source, s->matrix.source, entries * sizeof(SalvoIndex)));
  if (s->base) PetscCall(SalvoMirror(engine, &s->held.base, s->base, n * sizeof(SalvoIndex)));
  SalvoReserve(engine, &s->held.values, entries * sizeof(SalvoScalar));
  SalvoReserve(engine, &s->held.scales, SalvoPlanSides(&s->plan) * n * sizeof(SalvoReal));
  SalvoReserve(engine, &s->held.pivots, n * sizeof(SalvoReal));
  s->matrixResident = !engine->wanted;
  PetscFunctionReturn(PETSC_SUCCESS);
}

#define MirrorPlanArray(array, count) SalvoMirror(engine, &s->planned.array, plan->array, (count) * sizeof(*plan->array))

static PetscErrorCode MakePlanResident(SalvoSolver *s)
{
  const SalvoPlan *plan = &s->plan;
  SalvoEngine     *engine = &s->engine;

  PetscFunctionBegin;
  if (s->planResident) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(MirrorPlanArray(fronts, plan->frontCount));
  PetscCall(MirrorPlanArray(children, plan->childCount));
  PetscCall(MirrorPlanArray(strips, plan->stripCount));
  PetscCall(MirrorPlanArray(borders, plan->borderCount));
  PetscCall(MirrorPlanArray(maps, plan->mapCount));
  PetscCall(MirrorPlanArray(sources, plan->entryCount));
  PetscCall(MirrorPlanArray(places, plan->entryCount));
  PetscCall(MirrorPlanArray(tasks, plan->taskCount));
  PetscCall(MirrorPlanArray(steps, plan->stepCount));
  for (int side = 0; side < SalvoPlanSides(plan); side++) PetscCall(MirrorPlanArray(position[side], plan->order.n));
  SalvoReserve(engine, &s->planned.scaled, plan->entryCount * sizeof(SalvoScalar));
  SalvoReserve(engine, &s->planned.counters, CounterBytes(plan));
  s->planResident = !engine->wanted;
  s->factors = (SalvoFactors){
      .n = plan->order.n,
      .symmetric = plan->symmetric,
      .fronts = s->planned.fronts.data,
      .children = s->planned.children.data,
      .strips = s->planned.strips.data,
      .borders = s->planned.borders.data,
      .maps = s->planned.maps.data,
      .places = s->planned.places.data,
      .order = {plan->order.row, plan->order.column},
      .position = {s->planned.position[0].data, s->planned.position[!plan->symmetric].data},
      .scaled = s->planned.scaled.data,
      .pivots = s->held.pivots.data,
  };
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode GatherValues(SalvoSolver *s, const SalvoScalar *from, const SalvoIndex *source, SalvoReal shift)
{
  const SalvoPattern *A = &s->matrix.pattern;
  const SalvoGather   gather = {A->start[A->n], source, s->held.row.data, s->held.column.data, from, s->held.values.data, shift};

  PetscFunctionBegin;
  SalvoLaunch(&s->engine, gather, &gather);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Takes the private copy, against which solves are refined whatever becomes of the user's matrix. */
PetscErrorCode SalvoSolverLoad(SalvoSolver *s, SalvoOperand values)
{
  SalvoEngine *engine = &s->engine;

  PetscFunctionBegin;
  s->shift = 0;
  s->transposeCurrent = PETSC_FALSE;
  PetscCall(MakeMatrixResident(s));
  if (engine->wanted) PetscFunctionReturn(PETSC_SUCCESS);
  if (!s->matrix.source) PetscCall(SalvoTransfer(engine, SalvoResident(engine, s->held.values.data, 0), values, s->matrix.stored, 1));
  else if (values.onDevice == engine->backend->onDevice) PetscCall(GatherValues(s, values.data, s->held.source.data, 0));
  else {
    PetscCall(SalvoUpload(engine, &s->held.stored, values.data, s->matrix.stored * sizeof(SalvoScalar)));
    if (!engine->wanted) PetscCall(GatherValues(s, s->held.stored.data, s->held.source.data, 0));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Makes the private copy A + shift I. */
PetscErrorCode SalvoSolverShift(SalvoSolver *s, SalvoReal shift)
{
  PetscFunctionBegin;
  PetscCall(GatherValues(s, s->held.values.data, NULL, shift - s->shift));
  s->shift = shift;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Readies everything for a factorization or a pivot search, but the arena. */
PetscErrorCode SalvoSolverScale(SalvoSolver *s)
{
  const SalvoIndex n = s->matrix.pattern.n;

  PetscFunctionBegin;
  PetscCall(MakeMatrixResident(s));
  PetscCall(MakePlanResident(s));
  if (s->engine.wanted) PetscFunctionReturn(PETSC_SUCCESS);

  const Counters    counters = CountersOf(s);
  const SalvoValues values = {
      .n = n,
      .entries = s->matrix.pattern.start[n],
      .symmetric = s->matrix.symmetric,
      .row = s->held.row.data,
      .column = s->held.column.data,
      .diagonal = s->held.diagonal.data,
      .base = s->held.base.data,
      .exponent = counters.exponent,
      .values = s->held.values.data,
      .assembled = s->plan.entryCount,
      .sources = s->planned.sources.data,
      .scaled = s->planned.scaled.data,
      .scale = {s->held.scales.data, (SalvoReal *)s->held.scales.data + (s->matrix.symmetric ? 0 : n)},
      .status = counters.status,
  };

  for (int side = 0; side < 2; side++) s->factors.scale[side] = values.scale[side];
  SalvoCallBackend(&s->engine, zero, counters.status, CounterBytes(&s->plan));
  SalvoLaunch(&s->engine, scale, &values);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* One factorization by the plan as it stands; its outcome is s->status. */
PetscErrorCode SalvoSolverRunStages(SalvoSolver *s, SalvoReal nullPivot, SalvoReal nullColumn)
{
  PetscFunctionBegin;
  PetscCall(SalvoSolverScale(s));
  SalvoReserve(&s->engine, &s->planned.arena, s->plan.arenaSize * sizeof(SalvoScalar));
  if (s->engine.wanted) PetscFunctionReturn(PETSC_SUCCESS);
  s->factors.arena = s->planned.arena.data;
  s->projector[0][0].ready = s->projector[1][0].ready = PETSC_FALSE;

  const Counters   counters = CountersOf(s);
  SalvoFactorStage stage = {s->factors, NULL, 0, 0, nullPivot, nullColumn, counters.status, counters.progress, counters.assembled, s->clocks.data};

  for (SalvoIndex k = 0; k < s->plan.stageCount; k++) {
    stage.tasks = (const SalvoTask *)s->planned.tasks.data + s->plan.stages[k].first;
    stage.count = s->plan.stages[k].count;
    stage.tile = s->plan.stages[k].tile;
    SalvoLaunch(&s->engine, factor, &stage);
  }
  PetscCall(SalvoDownload(&s->engine, &s->status, counters.status, sizeof(s->status)));
  PetscCall(SalvoEngineLogFlops(&s->engine, s->plan.flops));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The contribution blocks are dead by now, so a workspace that fits above the factors costs nothing. */
static SalvoScalar *Workspace(SalvoSolver *s, SalvoOffset entries)
{
  if (s->plan.factorSize + entries <= s->plan.arenaSize) return s->factors.arena + s->plan.factorSize;
  SalvoReserve(&s->engine, &s->held.work, entries * sizeof(SalvoScalar));
  return s->held.work.data;
}

/* Applies the factors to at most SALVO_SOLVE_COLUMNS resident columns. */
PetscErrorCode SalvoSolverSweep(SalvoSolver *s, int kind, PetscBool accumulate, PetscInt columns, SalvoOperand b, SalvoOperand x)
{
  const SalvoPlan *plan = &s->plan;
  const PetscBool  forward = !!(kind & SALVO_FORWARD), backward = !!(kind & SALVO_BACKWARD);
  SalvoSweeps      sweeps = {
           .factors = s->factors,
           .steps = s->planned.steps.data,
           .stages = plan->sweepStages,
           .frontCount = plan->frontCount,
           .forwardSteps = plan->forwardSteps,
           .slots = plan->slots,
           .forward = forward,
           .backward = backward,
           .transpose = kind & SALVO_TRANSPOSED,
           .accumulate = accumulate,
           .columns = (SalvoIndex)columns,
           .b = b.data,
           .x = x.data,
           .ldb = b.ld,
           .ldx = x.ld,
           .clocks = s->clocks.data,
  };

  PetscFunctionBegin;
  sweeps.work = Workspace(s, s->engine.backend->solveWorkspace(&sweeps));
  if (s->engine.wanted) PetscFunctionReturn(PETSC_SUCCESS);
  SalvoLaunch(&s->engine, solve, &sweeps);
  PetscCall(SalvoEngineLogFlops(&s->engine, (forward + backward) * (plan->symmetric ? 2.0 : 1.0) * plan->nonzeros * (double)columns));
  PetscFunctionReturn(PETSC_SUCCESS);
}
