/* Keeps the plan in the back end, and runs it there. Nothing here looks at a result. */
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

#define MirrorPlanArray(array, count) SalvoMirror(engine, &s->planned.array, plan->array, (count) * sizeof(*plan->array))

static PetscErrorCode MakePlanResident(SalvoSolver *s)
{
  const SalvoPlan *plan = &s->plan;
  SalvoEngine     *engine = &s->engine;
  const int        apart = !SalvoPlanIsAligned(plan);

  PetscFunctionBegin;
  if (s->planResident) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscLogEventBegin(SALVO_Upload, 0, 0, 0, 0));
  PetscCall(MirrorPlanArray(fronts, plan->frontCount));
  PetscCall(MirrorPlanArray(children, plan->childCount));
  PetscCall(MirrorPlanArray(strips, plan->stripCount));
  PetscCall(MirrorPlanArray(borders, plan->borderCount));
  PetscCall(MirrorPlanArray(maps, plan->mapCount));
  PetscCall(MirrorPlanArray(sources, plan->entryCount));
  PetscCall(MirrorPlanArray(places, plan->entryCount));
  PetscCall(MirrorPlanArray(tasks, plan->taskCount));
  PetscCall(MirrorPlanArray(steps, plan->stepCount));
  for (int side = 0; side <= apart; side++) PetscCall(MirrorPlanArray(position[side], plan->order.n));
  SalvoReserve(engine, &s->planned.counters, CounterBytes(plan));
  s->planResident = !engine->wanted;
  PetscCall(PetscLogEventEnd(SALVO_Upload, 0, 0, 0, 0));
  s->factors = (SalvoFactors){
      .n = plan->order.n,
      .symmetric = plan->symmetric,
      .fronts = s->planned.fronts.data,
      .children = s->planned.children.data,
      .strips = s->planned.strips.data,
      .borders = s->planned.borders.data,
      .maps = s->planned.maps.data,
      .places = s->planned.places.data,
      .position = {s->planned.position[0].data, s->planned.position[apart].data},
      .pivots = s->held.pivots.data,
  };
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Returns room for that many entries, which is free until a factorization starts. */
SalvoScalar *SalvoSolverReserveArena(SalvoSolver *s, SalvoOffset room)
{
  const SalvoPlan  *plan = &s->plan;
  const SalvoOffset own = plan->detached ? plan->factorSize : PetscMax(plan->arenaSize, room);

  SalvoReserve(&s->engine, &s->planned.arena, own * sizeof(SalvoScalar));
  if (plan->detached) SalvoReserve(&s->engine, &s->held.work, PetscMax(plan->arenaSize - own, room) * sizeof(SalvoScalar));
  return plan->detached ? s->held.work.data : s->planned.arena.data;
}

/* Readies everything for a factorization or a pivot search. The scaled entries go at the end of the arena, and are all that a search has
   in it. */
PetscErrorCode SalvoSolverScale(SalvoSolver *s, PetscBool forSearch)
{
  const SalvoIndex n = s->matrix.pattern.n;

  PetscFunctionBegin;
  PetscCall(SalvoSolverMakeMatrixResident(s));
  PetscCall(MakePlanResident(s));
  if (forSearch) SalvoReserve(&s->engine, &s->planned.arena, s->plan.entryCount * sizeof(SalvoScalar));
  else SalvoSolverReserveArena(s, 0);
  if (s->engine.wanted) PetscFunctionReturn(PETSC_SUCCESS);
  s->factors.arena = s->planned.arena.data;
  s->factors.blocks = s->plan.detached && !forSearch ? (SalvoScalar *)s->held.work.data - s->plan.factorSize : s->factors.arena;
  s->factors.hermitian = s->hermitian;
  s->factors.columns = s->columns.start && !forSearch ? &s->columns : NULL;

  const Counters    counters = CountersOf(s);
  const SalvoValues values = {
      .n = n,
      .entries = s->plan.entryCount,
      .symmetric = s->matrix.symmetric,
      .hermitian = s->hermitian,
      .row = s->held.row.data,
      .column = s->held.column.data,
      .position = s->factors.position[0],
      .diagonal = s->held.diagonal.data,
      .base = s->held.base.data,
      .exponent = counters.exponent,
      .values = s->held.values.data,
      .sources = s->planned.sources.data,
      .scaled = forSearch || s->factors.columns ? s->factors.arena : s->factors.blocks + s->plan.arenaSize - s->plan.entryCount,
      .columns = s->factors.columns,
      .scale = {s->held.scales.data, (SalvoReal *)s->held.scales.data + (s->matrix.symmetric ? 0 : n)},
      .status = counters.status,
  };

  s->factors.scaled = values.scaled;
  for (int side = 0; side < 2; side++) s->factors.scale[side] = values.scale[side];
  SalvoCallBackend(&s->engine, zero, counters.status, CounterBytes(&s->plan));
  SalvoLaunch(&s->engine, scale, &values);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* One factorization by the plan as it stands; its outcome is s->status. */
PetscErrorCode SalvoSolverRunStages(SalvoSolver *s, SalvoReal nullPivot, SalvoReal nullColumn)
{
  PetscFunctionBegin;
  PetscCall(SalvoSolverScale(s, PETSC_FALSE));
  if (s->engine.wanted) PetscFunctionReturn(PETSC_SUCCESS);
  for (size_t k = 0; k < PETSC_STATIC_ARRAY_LENGTH(s->projector); k++) s->projector[k][0].ready = PETSC_FALSE;

  const Counters   counters = CountersOf(s);
  SalvoFactorStage stage = {s->factors,         NULL,          0, 0, nullPivot, nullColumn, counters.status, counters.progress,
                            counters.assembled, s->clocks.data};

  for (SalvoIndex k = 0; k < (s->factors.columns ? 1 : s->plan.stageCount); k++) {
    stage.tasks = (const SalvoTask *)s->planned.tasks.data + s->plan.stages[k].first;
    stage.count = s->plan.stages[k].count;
    stage.tile = s->plan.stages[k].tile;
    SalvoLaunch(&s->engine, factor, &stage);
  }
  PetscCall(SalvoDownload(&s->engine, &s->status, counters.status, sizeof(s->status)));
  PetscCall(SalvoEngineLogFlops(&s->engine, s->plan.flops));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* In the order of elimination. The caller frees them. */
PetscErrorCode SalvoSolverGetPivots(SalvoSolver *s, SalvoScalar **pivots)
{
  PetscFunctionBegin;
  PetscCall(PetscCalloc1(s->matrix.pattern.n, pivots));
  PetscCall(SalvoDownload(&s->engine, *pivots, s->held.pivots.data, s->matrix.pattern.n * sizeof(**pivots)));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The contribution blocks and the scaled entries are dead by now, so a workspace that fits above the factors costs nothing. */
static SalvoScalar *Workspace(SalvoSolver *s, SalvoOffset entries)
{
  if (!s->plan.detached && s->plan.factorSize + entries <= s->plan.arenaSize) return s->factors.arena + s->plan.factorSize;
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
