/* Judges a solution by its residual. */
#include "tutorial.h"

static PetscReal Ratio(PetscReal residual, PetscReal scale)
{
  return residual == 0 ? 0 : residual / scale;
}

PetscErrorCode AccuracyMeasure(Mat A, PetscBool transposed, Vec x, Vec b, Accuracy *accuracy)
{
  Vec       solution, rhs, residual;
  PetscReal normA, normX, normB, normR, sumX, sumR;

  PetscFunctionBeginUser;
  /* PETSc's products need vectors of the matrix's own kind. */
  PetscCall(MatCreateVecs(A, &solution, &rhs));
  PetscCall(VecDuplicate(rhs, &residual));
  PetscCall(VecCopy(x, solution));
  PetscCall(VecCopy(b, rhs));
  PetscCall(VecNorm(solution, NORM_1, &sumX));
  *accuracy = (Accuracy){INFINITY, INFINITY};
  if (!PetscIsInfOrNanReal(sumX)) {
    PetscCall((transposed ? MatMultTranspose : MatMult)(A, solution, residual));
    PetscCall(VecAXPY(residual, -1, rhs));
    PetscCall(MatNorm(A, transposed ? NORM_1 : NORM_INFINITY, &normA));
    PetscCall(VecNorm(solution, NORM_INFINITY, &normX));
    PetscCall(VecNorm(rhs, NORM_INFINITY, &normB));
    PetscCall(VecNorm(residual, NORM_INFINITY, &normR));
    /* A maximum can pass over a NaN; a sum cannot. */
    PetscCall(VecNorm(residual, NORM_1, &sumR));
    if (!PetscIsInfOrNanReal(sumR)) *accuracy = (Accuracy){Ratio(normR, normA * normX + normB), Ratio(normR, normB)};
  }
  PetscCall(VecDestroy(&solution));
  PetscCall(VecDestroy(&rhs));
  PetscCall(VecDestroy(&residual));
  PetscFunctionReturn(PETSC_SUCCESS);
}
