/* The solve's schedule: up the levels and down again, the fronts of a level advancing together. */
#include <salvo/private/symbolic.h>

/* A block that takes a run of steps fetches their descriptions at once, but does them in turn. So runs grow only once there are
   this many of them, enough to fill the GPU twice. */
#define NARROW_RUNS 4000
#define WIDE_RUNS   1600

static void Issue(SalvoPlan *plan, SalvoIndex f, SalvoIndex strip)
{
  plan->steps[plan->stepCount++] = (SalvoStep){f, plan->fronts[f].strip + strip};
}

static void IssueLevel(SalvoPlan *plan, SalvoIndex level, PetscBool forward)
{
  const SalvoFront *fronts = plan->fronts;
  const SalvoIndex *batch = plan->sequence + plan->levelStart[level], count = plan->levelStart[level + 1] - plan->levelStart[level];
  const SalvoIndex  first = plan->stepCount, tile = fronts[batch[0]].tile;
  const PetscBool   wide = tile == SALVO_WIDE_TILE;
  SalvoStage       *stage = &plan->sweepStages[forward ? wide : 3 - wide];

  for (SalvoIndex j = 0; j < fronts[batch[0]].pivotStrips; j++) {
    for (SalvoIndex k = 0; k < count && j < fronts[batch[k]].pivotStrips; k++) Issue(plan, batch[k], forward ? j : fronts[batch[k]].pivotStrips - 1 - j);
  }
  for (SalvoIndex k = 0; forward && k < count; k++) {
    for (SalvoIndex i = fronts[batch[k]].pivotStrips; i < fronts[batch[k]].strips; i++) Issue(plan, batch[k], i);
  }

  const SalvoIndex length = PetscClipInterval((SalvoIndex)((plan->stepCount - first) / (wide ? WIDE_RUNS : NARROW_RUNS)), 1, SALVO_LONGEST_RUN);

  if (!stage->count) *stage = (SalvoStage){plan->runCount, 0, tile};
  for (SalvoIndex step = first; step < plan->stepCount; step += length, stage->count++) plan->runs[plan->runCount++] = step;
}

PetscErrorCode SalvoPlanSteps(SalvoPlan *plan)
{
  PetscFunctionBegin;
  PetscCall(PetscMalloc1(2 * (size_t)plan->stripCount, &plan->steps));
  PetscCall(PetscMalloc1(2 * (size_t)plan->stripCount + 1, &plan->runs));
  for (SalvoIndex level = 0; level < plan->levels; level++) IssueLevel(plan, level, PETSC_TRUE);
  plan->forwardSteps = plan->stepCount;
  for (SalvoIndex level = plan->levels - 1; level >= 0; level--) IssueLevel(plan, level, PETSC_FALSE);
  plan->runs[plan->runCount] = plan->stepCount;
  PetscFunctionReturn(PETSC_SUCCESS);
}
