/* The matrices of $SALVO_MATRICES. */
#pragma once

#include <petscsys.h>

typedef struct {
  char   name[64], field[16], symmetry[16], superlu[16];
  int    rows, columns;
  double condition; /* an estimate; 0 if the index has none */
} CollectionEntry;

/* The lines of the index, of which there are none if it is missing. The caller frees them. */
PETSC_EXTERN PetscErrorCode CollectionRead(int *count, CollectionEntry *entries[]);

/* Calls visit with the name of each matrix in the index that has this build's scalars, or real ones, for WorkloadCreate(). There may be none. */
PETSC_EXTERN PetscErrorCode CollectionVisit(PetscErrorCode (*visit)(const char *name, void *context), void *context, int *visited);
