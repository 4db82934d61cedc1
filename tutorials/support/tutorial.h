/* What the tutorials share, with each other and with the tests. */
#pragma once

#include <petscmat.h>

/* Reads a Matrix Market file (plain or gzip) or a PETSc binary file into a new MATSEQAIJ. A damaged file raises an error that names the
   line and the cause. */
PETSC_EXTERN PetscErrorCode MatrixRead(const char *path, Mat *A);

/* Both figures are in the infinity norm, and infinite if x is not finite. */
typedef struct {
  PetscReal backwardError; /* |b - Ax| / (|A| |x| + |b|) */
  PetscReal residual;      /* |b - Ax| / |b|, which a huge x cannot make small */
} Accuracy;

/* Measures x against A x = b, or against the transposed system. The vectors may be of any type. */
PETSC_EXTERN PetscErrorCode AccuracyMeasure(Mat A, PetscBool transposed, Vec x, Vec b, Accuracy *accuracy);
