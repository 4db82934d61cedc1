/* Random right-hand sides, and the accuracy of many solutions at once. */
#include "support.h"

PetscScalar RandomScalar(uint64_t *state)
{
  double parts[2] = {};

  for (int k = 0; k < SALVO_PARTS; k++) parts[k] = 2 * RandomUniform(state) - 1;
  return SalvoFromParts(parts[0], parts[1]);
}

PetscErrorCode RandomFillVec(Vec x, uint64_t seed)
{
  PetscInt     first, end;
  PetscScalar *values;

  PetscFunctionBeginUser;
  PetscCall(VecGetOwnershipRange(x, &first, &end));
  uint64_t state = Hash(seed) + SALVO_PARTS * (uint64_t)first;

  PetscCall(VecGetArrayWrite(x, &values));
  for (PetscInt i = 0; i < end - first; i++) values[i] = RandomScalar(&state);
  PetscCall(VecRestoreArrayWrite(x, &values));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode RandomFillDense(Mat X, uint64_t seed)
{
  PetscInt columns;
  Vec      x;

  PetscFunctionBeginUser;
  PetscCall(MatGetSize(X, NULL, &columns));
  for (PetscInt j = 0; j < columns; j++) {
    PetscCall(MatDenseGetColumnVecWrite(X, j, &x));
    PetscCall(RandomFillVec(x, Hash(seed) + (uint64_t)j));
    PetscCall(MatDenseRestoreColumnVecWrite(X, j, &x));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SystemCreate(Mat A, PetscBool transposed, PetscInt columns, Mat *X, Mat *B)
{
  PetscInt rows;
  Vec      x, b;

  PetscFunctionBeginUser;
  PetscCall(MatGetLocalSize(A, &rows, NULL));
  PetscCall(MatCreateDense(PetscObjectComm((PetscObject)A), rows, PETSC_DECIDE, PETSC_DETERMINE, columns, NULL, X));
  PetscCall(MatDuplicate(*X, MAT_DO_NOT_COPY_VALUES, B));
  PetscCall(MatCreateVecs(A, &x, NULL));
  for (PetscInt j = 0; j < columns; j++) {
    PetscCall(RandomFillVec(x, (uint64_t)j));
    PetscCall(MatDenseGetColumnVecWrite(*B, j, &b));
    PetscCall((transposed ? MatMultTranspose : MatMult)(A, x, b));
    PetscCall(MatDenseRestoreColumnVecWrite(*B, j, &b));
  }
  PetscCall(VecDestroy(&x));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode AccuracyMeasureColumns(Mat A, PetscBool transposed, Mat X, Mat B, Accuracy *worst)
{
  PetscInt columns;

  PetscFunctionBeginUser;
  PetscCall(MatGetSize(X, NULL, &columns));
  *worst = (Accuracy){0, 0};
  for (PetscInt j = 0; j < columns; j++) {
    Accuracy accuracy;
    Vec      x, b;

    PetscCall(MatDenseGetColumnVecRead(X, j, &x));
    PetscCall(MatDenseGetColumnVecRead(B, j, &b));
    PetscCall(AccuracyMeasure(A, transposed, x, b, &accuracy));
    PetscCall(MatDenseRestoreColumnVecRead(X, j, &x));
    PetscCall(MatDenseRestoreColumnVecRead(B, j, &b));
    worst->backwardError = PetscMax(worst->backwardError, accuracy.backwardError);
    worst->residual = PetscMax(worst->residual, accuracy.residual);
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}
