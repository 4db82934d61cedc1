/* The solve's schedule: up the levels and down again, the fronts of a level advancing together. */
#include "planner.h"

/* A level of more narrow fronts than this fills the GPU, so that the number of steps in flight matters more than the time of each. */
#define CROWD 1000

static void Issue(SalvoPlan *plan, SalvoIndex f, SalvoIndex strip)
{
  const SalvoFront *front = &plan->fronts[f];

  plan->steps[plan->stepCount++] = (SalvoStep){f, front->strip + strip, front->strip + front->strips - 1};
}

/* Each narrow front above the leaves has a child one level down, so the crowded levels come first. */
static void IssueLevel(SalvoPlan *plan, SalvoIndex level, PetscBool forward)
{
  const SalvoFront *fronts = plan->fronts;
  const SalvoIndex *batch = plan->sequence + plan->levelStart[level], count = plan->levelStart[level + 1] - plan->levelStart[level];
  const SalvoIndex  tile = fronts[batch[0]].tile;
  const int         kind = tile == SALVO_WIDE_TILE ? SALVO_SWEEP_WIDE : count > CROWD ? SALVO_SWEEP_CROWDED : SALVO_SWEEP_NARROW;
  SalvoStage       *stage = &plan->sweepStages[forward ? kind : SALVO_SWEEP_STAGES - 1 - kind];

  if (!stage->count) *stage = (SalvoStage){plan->stepCount, 0, tile};
  for (SalvoIndex j = 0; j < fronts[batch[0]].pivotStrips; j++) {
    for (SalvoIndex k = 0; k < count && j < fronts[batch[k]].pivotStrips; k++)
      Issue(plan, batch[k], forward ? j : fronts[batch[k]].pivotStrips - 1 - j);
  }
  for (SalvoIndex k = 0; forward && k < count; k++) {
    for (SalvoIndex i = fronts[batch[k]].pivotStrips; i < fronts[batch[k]].strips; i++) Issue(plan, batch[k], i);
  }
  stage->count = plan->stepCount - stage->first;
}

PetscErrorCode SalvoPlanSteps(SalvoPlan *plan)
{
  PetscFunctionBegin;
  PetscCall(SalvoMallocDense(2 * (size_t)plan->stripCount, &plan->steps));
  for (SalvoIndex level = 0; level < plan->levels; level++) IssueLevel(plan, level, PETSC_TRUE);
  plan->forwardSteps = plan->stepCount;
  for (SalvoIndex level = plan->levels - 1; level >= 0; level--) IssueLevel(plan, level, PETSC_FALSE);
  PetscFunctionReturn(PETSC_SUCCESS);
}
