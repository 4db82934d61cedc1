/* The matrices of $SALVO_MATRICES. */
#pragma once

#include <petscsys.h>

/* Calls visit with the name of each real matrix in the index, for WorkloadCreate(). There may be none. */
PETSC_EXTERN PetscErrorCode CollectionVisit(PetscErrorCode (*visit)(const char *name, void *context), void *context, int *visited);
