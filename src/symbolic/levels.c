/* Sorts fronts into levels: the batches whose tasks are interleaved in the schedule. */
#include <salvo/private/symbolic.h>

typedef struct {
  SalvoIndex level, pivotStrips, front;
} Rank;

static int CompareRanks(const void *left, const void *right)
{
  const Rank *a = left, *b = right;

  return a->level != b->level               ? a->level - b->level
         : a->pivotStrips != b->pivotStrips ? b->pivotStrips - a->pivotStrips
                                            : a->front - b->front;
}

/* Narrow fronts run as early as they can, which fills the first levels. Wide ones follow as late as they can, so that a large
   contribution block lives from one level to the next only. */
static void AssignLevels(SalvoPlan *plan)
{
  SalvoFront *fronts = plan->fronts;
  SalvoIndex  narrowLevels = 0, wideLevels = 0;

  for (SalvoIndex f = 0; f < plan->frontCount; f++) {
    if (fronts[f].tile == SALVO_WIDE_TILE) continue;
    narrowLevels = PetscMax(narrowLevels, fronts[f].level + 1);
    if (fronts[f].parent >= 0) fronts[fronts[f].parent].level = PetscMax(fronts[fronts[f].parent].level, fronts[f].level + 1);
  }
  for (SalvoIndex f = plan->frontCount - 1; f >= 0; f--) {
    if (fronts[f].tile == SALVO_NARROW_TILE) continue;
    fronts[f].level = (fronts[f].parent < 0 ? 0 : fronts[fronts[f].parent].level) - 1;
    wideLevels = PetscMax(wideLevels, -fronts[f].level);
  }
  plan->levels = narrowLevels + wideLevels;
  for (SalvoIndex f = 0; f < plan->frontCount; f++) {
    if (fronts[f].tile == SALVO_WIDE_TILE) fronts[f].level += plan->levels;
  }
}

static PetscErrorCode MeasureChain(SalvoPlan *plan)
{
  SalvoIndex *below;

  PetscFunctionBegin;
  PetscCall(PetscCalloc1(plan->frontCount, &below));
  for (SalvoIndex f = 0; f < plan->frontCount; f++) {
    SalvoIndex *above = plan->fronts[f].parent < 0 ? &plan->chain : &below[plan->fronts[f].parent];

    *above = PetscMax(*above, below[f] + plan->fronts[f].pivotStrips);
  }
  PetscCall(PetscFree(below));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SalvoPlanLevels(SalvoPlan *plan)
{
  Rank *ranks;

  PetscFunctionBegin;
  AssignLevels(plan);
  PetscCall(PetscMalloc1(plan->frontCount + 1, &ranks));
  for (SalvoIndex f = 0; f < plan->frontCount; f++) ranks[f] = (Rank){plan->fronts[f].level, plan->fronts[f].pivotStrips, f};
  qsort(ranks, plan->frontCount, sizeof(*ranks), CompareRanks);
  PetscCall(PetscMalloc1(plan->frontCount, &plan->sequence));
  PetscCall(PetscCalloc1(plan->levels + 1, &plan->levelStart));
  for (SalvoIndex k = 0; k < plan->frontCount; k++) {
    plan->sequence[k] = ranks[k].front;
    plan->levelStart[ranks[k].level + 1] = k + 1;
  }
  PetscCall(PetscFree(ranks));
  PetscCall(MeasureChain(plan));
  PetscFunctionReturn(PETSC_SUCCESS);
}
