/* The solve's schedule: up the levels and down again, the fronts of a level advancing together. */
#include <salvo/private/symbolic.h>

/* Counts, and also stores once plan->steps exists. */
static void IssueStrip(SalvoPlan *plan, SalvoIndex f, SalvoIndex strip, SalvoStepKind kind)
{
  const SalvoFront *front = &plan->fronts[f];
  const SalvoIndex  height = front->tile == SALVO_WIDE_TILE ? SALVO_STEP_ROWS : SALVO_NARROW_TILE;

  for (SalvoIndex row = 0; row < plan->strips[front->strip + strip].rows; row += height, plan->stepCount++) {
    if (plan->steps) plan->steps[plan->stepCount] = (SalvoStep){f, front->strip + strip, row, kind};
  }
}

static void IssueLevel(SalvoPlan *plan, SalvoIndex level, PetscBool forward)
{
  const SalvoFront *fronts = plan->fronts;
  const SalvoIndex *batch = plan->sequence + plan->levelStart[level], count = plan->levelStart[level + 1] - plan->levelStart[level];
  const int         passes = fronts[batch[0]].tile == SALVO_WIDE_TILE ? 2 : 1;

  for (SalvoIndex j = 0; j < fronts[batch[0]].pivotStrips; j++) {
    for (int diagonal = 0; diagonal < passes; diagonal++) {
      for (SalvoIndex k = 0; k < count && j < fronts[batch[k]].pivotStrips; k++) {
        if (forward) IssueStrip(plan, batch[k], j, diagonal ? SALVO_STEP_FORWARD_DIAGONAL : SALVO_STEP_FORWARD);
        else IssueStrip(plan, batch[k], fronts[batch[k]].pivotStrips - 1 - j, diagonal ? SALVO_STEP_BACKWARD_DIAGONAL : SALVO_STEP_BACKWARD);
      }
    }
  }
  for (SalvoIndex k = 0; forward && k < count; k++) {
    for (SalvoIndex i = fronts[batch[k]].pivotStrips; i < fronts[batch[k]].strips; i++) IssueStrip(plan, batch[k], i, SALVO_STEP_FORWARD);
  }
}

static void IssueSweeps(SalvoPlan *plan)
{
  plan->stepCount = 0;
  for (SalvoIndex level = 0; level < plan->levels; level++) IssueLevel(plan, level, PETSC_TRUE);
  plan->forwardSteps = plan->stepCount;
  for (SalvoIndex level = plan->levels - 1; level >= 0; level--) IssueLevel(plan, level, PETSC_FALSE);
}

PetscErrorCode SalvoPlanSteps(SalvoPlan *plan)
{
  PetscFunctionBegin;
  IssueSweeps(plan);
  PetscCall(PetscMalloc1(plan->stepCount, &plan->steps));
  IssueSweeps(plan);
  PetscFunctionReturn(PETSC_SUCCESS);
}
