/* Everything that depends on the pattern and the elimination order alone. */
#pragma once

#include <salvo/private/layout.h>
#include <salvo/private/order.h>

typedef struct {
  PetscBool  symmetric;
  SalvoOrder order; /* the one given, rearranged so that each front's pivots are consecutive */

  SalvoFront *fronts; /* children before parents */
  SalvoChild *children;
  SalvoIndex *borders, *maps;
  SalvoStrip *strips;
  SalvoIndex *sources; /* the entries of A that are assembled, grouped by front, then by tile */
  SalvoPlace *places;  /* of those */
  SalvoIndex  frontCount, childCount, borderCount, stripCount, entryCount;
  SalvoOffset mapCount;

  SalvoIndex *sequence;   /* [frontCount] fronts by level; in a level, those with the most pivot strips first */
  SalvoIndex *levelStart; /* [levels + 1] in sequence */
  SalvoTask  *tasks;      /* each depends only on earlier ones */
  SalvoStage *stages;
  SalvoIndex  levels, taskCount, stageCount;

  SalvoStep  *steps;       /* the forward sweep, then the backward one; each depends only on earlier ones */
  SalvoIndex *position[2]; /* [n] row, and unless symmetric column -> position */
  SalvoIndex  stepCount, forwardSteps;
  SalvoStage  sweepStages[SALVO_SWEEP_STAGES];

  SalvoOffset factorSize; /* the arena begins with the factors */
  SalvoOffset arenaSize;
  SalvoIndex  slots; /* rows of a solve's workspace; the first 2n hold the forward and the backward result */

  PetscLogDouble nonzeros, flops; /* without padding */
  SalvoIndex     chain;           /* diagonal tiles on the longest path of dependencies */
} SalvoPlan;

/* The tree of fronts over the nodes of an order, before rows are known. */
typedef struct {
  SalvoIndex  count;
  SalvoIndex *parent;  /* [count] or -1; children before parents */
  SalvoIndex *frontOf; /* [nodes] */
} SalvoFrontTree;

static inline int SalvoPlanSides(const SalvoPlan *plan)
{
  return plan->symmetric ? 1 : 2;
}

/* How freely a plan spends memory on speed: 1 for the smallest matrices, and falling to 0 where memory begins to matter. */
static inline double SalvoLavishness(SalvoIndex n)
{
  return PetscMax(1 - PetscSqr(n / 1e5), 0);
}

/* plan.c */
PETSC_INTERN PetscErrorCode SalvoPlanCreate(const SalvoPattern *pattern, const SalvoOrder *order, PetscBool symmetric, SalvoPlan *plan);
PETSC_INTERN PetscErrorCode SalvoPlanDestroy(SalvoPlan *plan);
PETSC_INTERN PetscErrorCode SalvoIndexCast(SalvoOffset count, SalvoIndex *index);

/* columns.c */
PETSC_INTERN PetscErrorCode SalvoColumnsCreate(const SalvoPattern *pattern, const SalvoPlan *plan, SalvoColumns *columns);
PETSC_INTERN PetscErrorCode SalvoColumnsDestroy(SalvoColumns *columns);

/* The steps of SalvoPlanCreate(), in order. */
PETSC_INTERN PetscErrorCode SalvoEliminationTree(const SalvoPattern *graph, SalvoIndex *parent);
PETSC_INTERN PetscErrorCode SalvoPostorder(SalvoIndex n, const SalvoIndex *parent, SalvoIndex *sequence);
PETSC_INTERN PetscErrorCode SalvoCountBorders(const SalvoPattern *graph, const SalvoOrder *order, const SalvoIndex *parent,
                                              SalvoIndex *border);
PETSC_INTERN PetscErrorCode SalvoAmalgamate(const SalvoPlan *plan, const SalvoOrder *order, const SalvoIndex *parent,
                                            const SalvoIndex *border, SalvoFrontTree *tree);
PETSC_INTERN PetscErrorCode SalvoPlanFronts(const SalvoPattern *graph, const SalvoOrder *order, const SalvoFrontTree *tree,
                                            SalvoPlan *plan);
PETSC_INTERN PetscErrorCode SalvoPlanStrips(SalvoPlan *plan);
PETSC_INTERN PetscErrorCode SalvoPlanLevels(SalvoPlan *plan);
PETSC_INTERN PetscErrorCode SalvoPlanMemory(const SalvoPattern *pattern, SalvoPlan *plan);
PETSC_INTERN PetscErrorCode SalvoPlanMaps(SalvoPlan *plan);
PETSC_INTERN PetscErrorCode SalvoPlanTasks(const SalvoPattern *pattern, SalvoPlan *plan);
PETSC_INTERN PetscErrorCode SalvoPlanSteps(SalvoPlan *plan);
