/* For PETSc's programs that name MUMPS in their source: -replacement names the solver that they get instead. */
#pragma once

#include <petscmat.h>

static inline MatSolverType Replacement(void)
{
  static char name[32];

  PetscCallAbort(PETSC_COMM_SELF, PetscOptionsGetString(NULL, NULL, "-replacement", name, sizeof name, NULL));
  return name;
}

#define MatGetFactor(A, solver, type, F) MatGetFactor(A, Replacement(), type, F)
