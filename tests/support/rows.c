/* Shares a sequential matrix out among ranks. */
#include "support.h"

PetscErrorCode MatrixCopyOwnRows(Mat whole, Mat A)
{
  PetscInt first, end;

  PetscFunctionBeginUser;
  PetscCall(MatSetUp(A));
  PetscCall(MatGetOwnershipRange(A, &first, &end));
  for (PetscInt i = first; i < end; i++) {
    const PetscInt    *indices;
    const PetscScalar *values;
    PetscInt           length;

    PetscCall(MatGetRow(whole, i, &length, &indices, &values));
    PetscCall(MatSetValues(A, 1, &i, length, indices, values, INSERT_VALUES));
    PetscCall(MatRestoreRow(whole, i, &length, &indices, &values));
  }
  PetscCall(MatAssemblyBegin(A, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(A, MAT_FINAL_ASSEMBLY));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatrixDistribute(Mat whole, MatType type, Mat *A)
{
  PetscInt rows, columns;

  PetscFunctionBeginUser;
  PetscCall(MatGetSize(whole, &rows, &columns));
  PetscCall(MatCreate(PETSC_COMM_WORLD, A));
  PetscCall(MatSetSizes(*A, PETSC_DECIDE, PETSC_DECIDE, rows, columns));
  PetscCall(MatSetType(*A, type));
  PetscCall(MatrixCopyOwnRows(whole, *A));
  PetscCall(MatSetOption(*A, MAT_NEW_NONZERO_ALLOCATION_ERR, PETSC_FALSE));
  PetscCall(MatSetOption(*A, MAT_NEW_NONZERO_LOCATION_ERR, PETSC_FALSE));
  PetscFunctionReturn(PETSC_SUCCESS);
}
