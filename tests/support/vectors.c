/* Compares vectors on the host, so that no kernel under test takes part. */
#include "support.h"

PetscErrorCode VectorsCompare(const char *what, Vec y, Vec expected, PetscReal tolerance)
{
  const PetscScalar *entries, *exact;
  PetscReal          largest = 0;
  PetscInt           n;

  PetscFunctionBeginUser;
  PetscCall(VecGetLocalSize(y, &n));
  PetscCall(VecGetArrayRead(y, &entries));
  PetscCall(VecGetArrayRead(expected, &exact));
  for (PetscInt i = 0; i < n; i++) largest = fmax(largest, PetscAbsScalar(exact[i]));
  for (PetscInt i = 0; i < n; i++)
    PetscCheck(isfinite(largest) && PetscAbsScalar(entries[i] - exact[i]) <= tolerance * largest, PETSC_COMM_SELF, PETSC_ERR_PLIB,
               "%s has " SCALAR_FMT " in row %" PetscInt_FMT ", not " SCALAR_FMT, what, SCALAR_PARTS(entries[i]), i,
               SCALAR_PARTS(exact[i]));
  PetscCall(VecRestoreArrayRead(expected, &exact));
  PetscCall(VecRestoreArrayRead(y, &entries));
  PetscFunctionReturn(PETSC_SUCCESS);
}
