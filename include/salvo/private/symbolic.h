/* Everything that depends on the pattern and the elimination order alone. */
#pragma once

#include <salvo/private/layout.h>
#include <salvo/private/order.h>

typedef struct {
  PetscBool symmetric;
  struct {
    SalvoIndex n, *row, *column; /* [n] position -> row and column of A */
  } order;                       /* the one given, rearranged so that each front's pivots are consecutive */
  SalvoIndex *position[2];       /* [n] row and column -> position; one array where they agree */

  SalvoFront *fronts; /* children before parents */
  SalvoChild *children;
  SalvoIndex *borders, *maps; /* each may have gaps between fronts */
  SalvoStrip *strips;
  SalvoIndex *sources; /* the entries of A, or of its upper triangle, grouped by front, then by tile */
  SalvoPlace *places;  /* of those */
  SalvoIndex  frontCount, childCount, borderCount, stripCount, entryCount;
  SalvoOffset mapCount;

  SalvoIndex *sequence;   /* [frontCount] fronts by level; in a level, those with the most pivot strips first */
  SalvoIndex *levelStart; /* [levels + 1] in sequence */
  SalvoTask  *tasks;      /* each depends only on earlier ones */
  SalvoStage *stages;
  SalvoIndex  levels, taskCount, stageCount;

  SalvoStep *steps; /* the forward sweep, then the backward one; each depends only on earlier ones */
  SalvoIndex stepCount, forwardSteps;
  SalvoStage sweepStages[SALVO_SWEEP_STAGES];

  SalvoOffset factorSize; /* the arena begins with the factors */
  SalvoOffset arenaSize;
  PetscBool   detached; /* nothing else ever lies where the factors do, so the rest of the arena may be elsewhere */
  SalvoIndex  slots;    /* rows of a solve's workspace; the first 2n hold the forward and the backward result */

  PetscLogDouble nonzeros, flops; /* without padding */
  SalvoIndex     chain;           /* diagonal tiles on the longest path of dependencies */
} SalvoPlan;

static inline int SalvoPlanSides(const SalvoPlan *plan)
{
  return plan->symmetric ? 1 : 2;
}

/* As its SalvoMirrors were. */
static inline bool SalvoPlanIsAligned(const SalvoPlan *plan)
{
  return plan->position[0] == plan->position[1];
}

/* plan.c */
PETSC_INTERN PetscErrorCode SalvoPlanCreate(const SalvoPattern *pattern, const SalvoIndex *kept, const SalvoMirrors *mirrors,
                                            const SalvoOrder *order, PetscBool symmetric, SalvoPlan *plan);
PETSC_INTERN PetscErrorCode SalvoPlanDestroy(SalvoPlan *plan);
PETSC_INTERN PetscErrorCode SalvoPlanRegisterEvents(void);

/* columns.c */
PETSC_INTERN PetscErrorCode SalvoColumnsCreate(const SalvoPattern *pattern, const SalvoPlan *plan, SalvoColumns *columns);
PETSC_INTERN PetscErrorCode SalvoColumnsDestroy(SalvoColumns *columns);
