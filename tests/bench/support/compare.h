/* What the benchmarks of the vector and matrix operations share. */
#pragma once

#include <salvo.h>
#include "support.h"

/* Starts PETSc and Salvo, then measures and names the card. Returns with *present false, and says so, if there is none. */
PETSC_EXTERN PetscErrorCode CompareBegin(int *argc, char ***argv, const char help[], Card *card, PetscBool *present);

/* Replaces the list and its count if the option is given. */
enum { LIST = 32 };
PETSC_EXTERN PetscErrorCode CompareGetList(const char *option, PetscInt list[LIST], PetscInt *count);

/* Whether vectors and matrices made from now on get Salvo's kernels or keep PETSc's. */
PETSC_EXTERN PetscErrorCode CompareUseSalvo(PetscBool use);

/* An aijcusparse matrix, already on the device, that shares the host arrays of H. */
PETSC_EXTERN PetscErrorCode CompareCreateMatrix(Mat H, Mat *A);

/* Microseconds for one call among ten in a row, and for a single call. */
PETSC_EXTERN PetscErrorCode CompareTime(PetscErrorCode (*call)(void *), void *context, double *microseconds);
PETSC_EXTERN PetscErrorCode CompareTimeOnce(PetscErrorCode (*call)(void *), void *context, double *microseconds);

/* The geometric mean and the least of a table's ratios. */
typedef struct {
  const char *name;
  double      logSum, least;
  int         count;
} Ratios;

/* Returns the ratio. */
PETSC_EXTERN double         RatiosAdd(Ratios *ratios, double peer, double salvo);
PETSC_EXTERN PetscErrorCode RatiosPrint(const Ratios ratios[], int count);
