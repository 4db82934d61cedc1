/* What the files of the nested dissection share. */
#pragma once

#include <salvo/private/order.h>
#include "piece.h"

/* ordering.c */
PETSC_INTERN PetscErrorCode SalvoMinimumDegree(const SalvoPattern *graph, SalvoIndex *sequence);

/* Runs of twins in an order. */
typedef struct {
  SalvoIndex *start; /* [heads.n + 1] each one's first position */
  SalvoOrder  heads; /* the first row of each; it owns no arrays */
} SalvoRuns;

/* runs.c */
PETSC_INTERN PetscErrorCode SalvoRunsFind(const SalvoPattern *pattern, const SalvoOrder *order, SalvoRuns *runs);
PETSC_INTERN PetscErrorCode SalvoRunsExpand(SalvoRuns *runs, SalvoIndex *sequence);

/* The diagonal blocks of a graph. */
typedef struct {
  SalvoIndex  count, *start; /* [count + 1] */
  SalvoIndex *model;         /* [count] where the block's pattern starts among the distinct ones */
  SalvoIndex  distinct;      /* their vertices */
  SalvoIndex *nodeStart;     /* [distinct + 1] */
} SalvoRepeats;

/* repeats.c */
PETSC_INTERN PetscErrorCode SalvoRepeatsRemove(SalvoPattern *graph, const SalvoIndex *nodeStart, SalvoRepeats *repeats);
PETSC_INTERN PetscErrorCode SalvoRepeatsRestore(SalvoRepeats *repeats, SalvoIndex *sequence);

/* dissection.c */
PETSC_INTERN PetscErrorCode SalvoDissect(const SalvoPattern *graph, const SalvoIndex *nodeStart, SalvoDeviceBudget *budget,
                                         SalvoIndex *sequence);
PETSC_INTERN SalvoPiece     SalvoWholePiece(const SalvoGraph *whole);
PETSC_INTERN size_t         SalvoStoresPlace(SalvoDissection *d, SalvoIndex *memory);

/* Pieces that have no separators, which the host orders afterwards. */
typedef struct {
  SalvoPiece *pieces; /* [n / 8] */
  SalvoIndex  count;
} SalvoUncut;

/* These fill d->twin and d->sequence, and change the whole's weights or leave them. The second may find that the GPU lacks room. */
PETSC_INTERN PetscErrorCode SalvoDissectOnHost(SalvoDissection *d, SalvoUncut *uncut);
PETSC_INTERN PetscErrorCode SalvoDissectOnDevice(SalvoDissection *d, SalvoDeviceBudget *budget, SalvoUncut *uncut, PetscBool *done);
