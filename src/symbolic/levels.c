/* Sorts fronts into levels: the batches whose tasks are interleaved in the schedule. */
#include "planner.h"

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

/* A stable counting sort of the fronts in from, or of all in turn, by key[front]. start is zeroed, with one more item than there are keys. */
static void SortFronts(SalvoIndex count, const SalvoIndex *from, const SalvoIndex *key, SalvoIndex keys, SalvoIndex *start, SalvoIndex *to)
{
  for (SalvoIndex f = 0; f < count; f++) start[key[f] + 1]++;
  SalvoCountsToStarts(keys, start);
  for (SalvoIndex k = 0; k < count; k++) to[start[key[from ? from[k] : k] + 1]++] = from ? from[k] : k;
}

PetscErrorCode SalvoPlanLevels(SalvoPlan *plan)
{
  const SalvoIndex count = plan->frontCount;
  SalvoIndex      *level, *shortness, *byStrips, *start;

  PetscFunctionBegin;
  AssignLevels(plan);
  PetscCall(MeasureChain(plan));
  PetscCall(PetscMalloc3(count, &level, count, &shortness, count, &byStrips));
  for (SalvoIndex f = 0; f < count; f++) {
    level[f] = plan->fronts[f].level;
    shortness[f] = plan->chain - plan->fronts[f].pivotStrips;
  }
  PetscCall(PetscCalloc1(plan->chain + 2, &start));
  PetscCall(PetscCalloc1(plan->levels + 1, &plan->levelStart));
  PetscCall(PetscMalloc1(count, &plan->sequence));
  SortFronts(count, NULL, shortness, plan->chain + 1, start, byStrips);
  SortFronts(count, byStrips, level, plan->levels, plan->levelStart, plan->sequence);
  PetscCall(PetscFree(start));
  PetscCall(PetscFree3(level, shortness, byStrips));
  PetscFunctionReturn(PETSC_SUCCESS);
}
