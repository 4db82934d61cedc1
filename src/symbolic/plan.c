/* Builds a plan from a pattern and an elimination order. */
#include "planner.h"

static PetscLogEvent SALVO_Tree, SALVO_Fronts, SALVO_Maps, SALVO_Schedule;

PetscErrorCode SalvoPlanRegisterEvents(void)
{
  PetscFunctionBegin;
  PetscCall(PetscLogEventRegister("SalvoTree", SALVO_CLASSID, &SALVO_Tree));
  PetscCall(PetscLogEventRegister("SalvoFronts", SALVO_CLASSID, &SALVO_Fronts));
  PetscCall(PetscLogEventRegister("SalvoMaps", SALVO_CLASSID, &SALVO_Maps));
  PetscCall(PetscLogEventRegister("SalvoSchedule", SALVO_CLASSID, &SALVO_Schedule));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SalvoIndexCast(SalvoOffset count, SalvoIndex *index)
{
  PetscFunctionBegin;
  PetscCheck(count < INT32_MAX, PETSC_COMM_SELF, PETSC_ERR_SUP,
             "The factorization needs a table of %" PetscInt64_FMT " items, and Salvo's limit is 2^31; try another ordering",
             (PetscInt64)count);
  *index = (SalvoIndex)count;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Works on the pattern of A + A^T after order's permutations. The plan is the same for any number of threads. A symmetric matrix
   comes with kept, from SalvoPatternFold(). */
PetscErrorCode SalvoPlanCreate(const SalvoPattern *pattern, const SalvoIndex *kept, const SalvoMirrors *mirrors, const SalvoOrder *order,
                               PetscBool symmetric, SalvoPlan *plan)
{
  SalvoPlanner p = {plan, pattern, kept, order, *mirrors, .threads = SalvoThreadsFor(pattern->start[pattern->n])};

  PetscFunctionBegin;
  *plan = (SalvoPlan){.symmetric = symmetric, .order.n = order->n};
  PetscCall(PetscLogEventBegin(SALVO_Tree, 0, 0, 0, 0));
  PetscCall(SalvoPlanTree(&p));
  PetscCall(SalvoPlanCounts(&p));
  PetscCall(PetscLogEventEnd(SALVO_Tree, 0, 0, 0, 0));

  PetscCall(PetscLogEventBegin(SALVO_Fronts, 0, 0, 0, 0));
  PetscCall(SalvoPlanMergers(&p));
  PetscCall(SalvoPlanFamilies(&p));
  PetscCall(SalvoPlanPositions(&p));
  PetscCall(PetscLogEventEnd(SALVO_Fronts, 0, 0, 0, 0));

  PetscCall(PetscLogEventBegin(SALVO_Maps, 0, 0, 0, 0));
  PetscCall(SalvoPlanTables(&p));
  PetscCall(SalvoPlanAssembly(&p));
  PetscCall(SalvoPlanStrips(&p));
  PetscCall(PetscLogEventEnd(SALVO_Maps, 0, 0, 0, 0));

  PetscCall(PetscLogEventBegin(SALVO_Schedule, 0, 0, 0, 0));
  PetscCall(SalvoPlanLevels(plan));
  PetscCall(SalvoPlanMemory(&p));
  PetscCall(SalvoPlanTasks(&p));
  PetscCall(SalvoPlanSteps(plan));
  PetscCall(PetscFree(p.paired));
  PetscCall(PetscFree(p.entryStart));
  PetscCall(PetscFree(p.firstTile));
  PetscCall(PetscFree(p.tileStart));
  PetscCall(PetscLogEventEnd(SALVO_Schedule, 0, 0, 0, 0));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SalvoPlanDestroy(SalvoPlan *plan)
{
  void *arrays[] = {plan->order.row, plan->position[0], plan->fronts,   plan->children,   plan->borders, plan->maps,   plan->strips,
                    plan->sources,   plan->places,      plan->sequence, plan->levelStart, plan->tasks,   plan->stages, plan->steps};

  PetscFunctionBegin;
  if (!SalvoPlanIsAligned(plan)) PetscCall(PetscFree(plan->position[1]));
  for (size_t k = 0; k < PETSC_STATIC_ARRAY_LENGTH(arrays); k++) PetscCall(PetscFree(arrays[k]));
  *plan = (SalvoPlan){};
  PetscFunctionReturn(PETSC_SUCCESS);
}
