/* Random dense batches with right-hand sides, for the test and the benchmark. Vectors hold the arrays, so that PETSc moves them. */
#pragma once

#include <salvo.h>
#include "support.h"

typedef struct {
  PetscInt   count, *sizes, columns, rows;
  Vec        matrices, factors, b, x;
  SalvoBatch batch;
} DenseBatch;

/* Matrix k has sizes[k % kinds] rows. No diagonal entry of a larger one is of any use as a pivot. */
PetscErrorCode DenseBatchCreate(VecType type, PetscInt count, PetscInt kinds, const PetscInt sizes[], PetscInt columns, DenseBatch *d);
PetscErrorCode DenseBatchDestroy(DenseBatch *d);

/* In place, in d->factors. */
PetscErrorCode DenseBatchFactor(void *d);

/* Solves in place or from d->b into d->x. */
PetscErrorCode DenseBatchSolve(DenseBatch *d, PetscBool transpose, PetscBool inPlace);

/* Each matrix's largest backward error, which is NaN if its solution has one. */
PetscErrorCode DenseBatchMeasure(const DenseBatch *d, PetscBool transpose, PetscReal errors[]);
