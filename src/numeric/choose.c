/* The choices that "auto" stands for. */
#include "numeric.h"

/* Up to this many unknowns minimum degree fills about as much as nested dissection, in half the time. Beyond, its long chains of
   dependent steps slow both back ends. */
#define MOST_FOR_AMD 500

/* Seconds for one factorization and one solve, fitted on an H200 and one core of its host. That core's speed varies by half. Very sparse
   factors are priced at its best, where other solvers on the host come closest to the GPU. The factors for scalars other than
   real doubles are estimates. */
#define HOST_PER_FLOP     (2e-11 * (SALVO_COMPLEX ? 8 : 1))
#define HOST_PER_ENTRY    (2.4e-9 * (SALVO_COMPLEX || SALVO_SINGLE ? 3 * SALVO_PARTS : 1))
#define HOST_PER_TASK     3.3e-7
#define COLUMNS_PER_FLOP  (6e-10 * SALVO_PARTS)
#define COLUMNS_PER_ENTRY (4.7e-9 * SALVO_PARTS)
#define HOST_PER_VALUE    3e-9 /* of A, in either layout */
#define GPU_FIXED         5e-5
#define GPU_PER_LINK      (1.35e-5 * SALVO_PARTS) /* of the plan's chain */

/* Extra, when the operands live on the other side. */
#define CROSSING_TO_GPU    1.2e-5
#define CROSSING_TO_HOST   2.5e-5
#define CROSSING_PER_VALUE 6e-10

#define MOST_UPDATES 1e7
#define LONG_SUM     200 /* terms: if all round the same way, half an ulp each is 1e-14 */

/* A missing GPU is refused here, before the analysis takes its time. */
PetscErrorCode SalvoChooseOrdering(SalvoSolver *solver)
{
  const char *noDevice;

  PetscFunctionBegin;
  if (solver->options.backend == SALVO_BACKEND_CUDA) PetscCall(SalvoFindDevice(SALVO_BACKEND_CUDA, &noDevice));
  if (solver->options.ordering == SALVO_ORDERING_AUTO) {
    solver->options.ordering = solver->matrix.pattern.n <= MOST_FOR_AMD ? SALVO_ORDERING_AMD : SALVO_ORDERING_DISSECTION;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static double FrontSeconds(const SalvoPlan *plan)
{
  return HOST_PER_FLOP * plan->flops + HOST_PER_ENTRY * (double)plan->factorSize + HOST_PER_TASK * plan->taskCount +
         HOST_PER_VALUE * plan->entryCount;
}

/* Infinite where the table of updates would be large, or the arena too small, as it is only for a matrix with next to no entries. */
static double ColumnSeconds(const SalvoPlan *plan)
{
  const double updates = plan->flops / (2 * SalvoPlanSides(plan)); /* each serves both sides */

  if (!plan->order.n || updates + plan->nonzeros > MOST_UPDATES ||
      plan->nonzeros + (plan->symmetric ? 0 : plan->order.n) > (double)plan->factorSize)
    return INFINITY;
  return COLUMNS_PER_FLOP * plan->flops + COLUMNS_PER_ENTRY * (plan->nonzeros / SalvoPlanSides(plan) + plan->order.n) +
         HOST_PER_VALUE * plan->entryCount;
}

/* What the host would spend on fetching operands from the GPU is taken off. */
static double GpuSeconds(const SalvoPlan *plan, PetscBool deviceOperands)
{
  const double copies = CROSSING_PER_VALUE * (plan->entryCount + 2.0 * plan->order.n);

  return GPU_FIXED + GPU_PER_LINK * plan->chain + (deviceOperands ? -CROSSING_TO_HOST - copies : CROSSING_TO_GPU + copies);
}

/* The host adds up the terms of a row or a column in turn, and the GPU in a tree. Fronts take them a tile at a time, so a row that is
   long in A still has short sums if it lies in few fronts and tiles. */
static PetscErrorCode FindLongSums(SalvoSolver *solver)
{
  const SalvoPattern *A = &solver->matrix.pattern;
  const SalvoPlan    *plan = &solver->plan;
  SalvoIndex         *inColumn, *inFronts, strips = 0;

  PetscFunctionBegin;
  PetscCall(PetscCalloc2(A->n, &inColumn, A->n, &inFronts));
  for (SalvoIndex e = 0; e < A->start[A->n]; e++) inColumn[A->column[e]]++;
  for (const SalvoFront *front = plan->fronts; front < plan->fronts + plan->frontCount; front++) {
    for (SalvoIndex k = 0; k < front->borderRows; k++) inFronts[plan->borders[front->border + k]]++;
    strips = PetscMax(strips, front->strips);
  }
  for (SalvoIndex k = 0; k < A->n && !solver->longSums; k++) {
    const SalvoIndex i = plan->order.row[k];

    solver->longSums = PetscMax(A->start[i + 1] - A->start[i], inColumn[plan->order.column[k]]) > LONG_SUM &&
                       (solver->columns.start || SALVO_WIDE_TILE + strips + inFronts[k] > LONG_SUM);
  }
  PetscCall(PetscFree2(inColumn, inFronts));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Made once, from the first plan: escalating never changes the back end. Starting the GPU takes longer than many a whole solve, so it is
   looked for only once it is wanted. */
PetscErrorCode SalvoChooseBackend(SalvoSolver *solver)
{
  PetscBool onDevice = solver->options.backend == SALVO_BACKEND_CUDA;

  PetscFunctionBegin;
  solver->backendReason = "as asked";
  if (solver->options.backend == SALVO_BACKEND_AUTO) {
    const double fronts = FrontSeconds(&solver->plan), columns = ColumnSeconds(&solver->plan);
    const char  *against = "too little independent work for the GPU";

    /* A matrix that needed a matching may well need pivoting too, and so fronts. */
    if (GpuSeconds(&solver->plan, solver->options.deviceOperands) <= (solver->base ? fronts : PetscMin(fronts, columns)))
      PetscCall(SalvoDeviceCheck(&against));
    onDevice = !against;
    solver->backendReason = against ? against : "faster for this system";
    if (!onDevice && columns < fronts) PetscCall(SalvoColumnsCreate(&solver->matrix.pattern, &solver->plan, &solver->columns));
  }
  if (!onDevice) PetscCall(FindLongSums(solver));
  solver->engine.backend = SalvoBackendFor(onDevice);
  PetscFunctionReturn(PETSC_SUCCESS);
}
