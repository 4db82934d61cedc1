/* The sparsity patterns from which the workloads are made. */
#pragma once

#include "support.h"

typedef struct {
  PetscInt  n;
  PetscInt *start;  /* n + 1 offsets into column */
  PetscInt *column; /* sorted within each row, without repeats */
} Graph;

/* Edge k leads from ends[2k] to ends[2k + 1]. An undirected graph also gets each edge's reverse and the diagonal. */
PetscErrorCode GraphFromEdges(PetscInt n, PetscCount edges, const PetscInt ends[], PetscBool undirected, Graph *graph);

/* The last axis has `length` nodes and the others `side`. Each node has `block` unknowns, coupled to the nodes along the axes or,
   with `box`, along the diagonals too. */
PetscErrorCode GraphFromGrid(int dimension, PetscInt side, PetscInt length, PetscBool box, PetscInt block, Graph *graph);
PetscErrorCode GraphFromBand(PetscInt n, PetscInt halfWidth, Graph *graph);
PetscErrorCode GraphFromFeeder(PetscInt n, Graph *graph);
PetscErrorCode GraphFromDelaunay(int dimension, PetscInt points, Graph *graph);
PetscErrorCode GraphFromRMAT(PetscInt scale, Graph *graph);
