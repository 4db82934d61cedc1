/* Builds a plan from a pattern and an elimination order. */
#include <salvo/private/symbolic.h>

PetscErrorCode SalvoIndexCast(SalvoOffset count, SalvoIndex *index)
{
  PetscFunctionBegin;
  PetscCheck(count < INT32_MAX, PETSC_COMM_SELF, PETSC_ERR_SUP,
             "The factorization needs a table of %" PetscInt64_FMT " items, and Salvo's limit is 2^31; try another ordering",
             (PetscInt64)count);
  *index = (SalvoIndex)count;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static void CountWork(const SalvoOrder *order, const SalvoIndex *border, SalvoPlan *plan)
{
  for (SalvoIndex v = 0; v < order->nodes; v++) {
    for (SalvoIndex k = order->start[v]; k < order->start[v + 1]; k++) {
      const double below = border[v] + (order->start[v + 1] - 1 - k);

      plan->nonzeros += 1 + SalvoPlanSides(plan) * below;
      plan->flops += plan->symmetric ? below * (below + 2) : below * (2 * below + 1);
    }
  }
}

/* Works on the pattern of A + A^T after order's permutations. */
PetscErrorCode SalvoPlanCreate(const SalvoPattern *pattern, const SalvoOrder *order, PetscBool symmetric, SalvoPlan *plan)
{
  SalvoPattern   graph;
  SalvoFrontTree tree;
  SalvoIndex    *parent, *border;

  PetscFunctionBegin;
  *plan = (SalvoPlan){.symmetric = symmetric};
  PetscCall(SalvoGraphCreate(pattern, order, &graph));
  PetscCall(PetscMalloc2(graph.n, &parent, graph.n, &border));
  PetscCall(SalvoEliminationTree(&graph, parent));
  PetscCall(SalvoCountBorders(&graph, order, parent, border));
  CountWork(order, border, plan);
  PetscCall(SalvoAmalgamate(plan, order, parent, border, &tree));
  PetscCall(PetscFree2(parent, border));
  PetscCall(SalvoPlanFronts(&graph, order, &tree, plan));
  PetscCall(PetscFree2(tree.parent, tree.frontOf));
  PetscCall(SalvoPatternDestroy(&graph));

  PetscCall(SalvoPlanStrips(plan));
  PetscCall(SalvoPlanLevels(plan));
  PetscCall(SalvoPlanMemory(pattern, plan));
  PetscCall(SalvoPlanMaps(plan));
  PetscCall(SalvoPlanTasks(pattern, plan));
  PetscCall(SalvoPlanSteps(plan));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SalvoPlanDestroy(SalvoPlan *plan)
{
  void *arrays[] = {plan->fronts,      plan->children,    plan->borders,  plan->maps,       plan->strips, plan->sources, plan->places,
                    plan->position[0], plan->position[1], plan->sequence, plan->levelStart, plan->tasks,  plan->stages,  plan->steps};

  PetscFunctionBegin;
  for (size_t k = 0; k < PETSC_STATIC_ARRAY_LENGTH(arrays); k++) PetscCall(PetscFree(arrays[k]));
  PetscCall(SalvoOrderDestroy(&plan->order));
  *plan = (SalvoPlan){0};
  PetscFunctionReturn(PETSC_SUCCESS);
}
