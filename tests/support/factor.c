/* Makes factors, and states what is expected of them. */
#include "check.h"

static const MatFactorInfo defaults = {.fill = 5, .dtcol = 1e-6, .pivotinblocks = 1, .zeropivot = 100 * PETSC_MACHINE_EPSILON};

PetscErrorCode FactorSymbolic(Mat F, Mat A)
{
  MatFactorType   type;
  MatOrderingType ordering;
  IS              rows = NULL, cols = NULL;

  PetscFunctionBeginUser;
  PetscCall(MatGetFactorType(F, &type));
  PetscCall(MatFactorGetPreferredOrdering(F, type, &ordering));
  if (strcmp(ordering, MATORDERINGEXTERNAL)) PetscCall(MatGetOrdering(A, ordering, &rows, &cols));
  PetscCall(type == MAT_FACTOR_LU ? MatLUFactorSymbolic(F, A, rows, cols, &defaults) : MatCholeskyFactorSymbolic(F, A, rows, &defaults));
  PetscCall(ISDestroy(&rows));
  PetscCall(ISDestroy(&cols));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FactorNumeric(Mat F, Mat A)
{
  MatFactorType type;

  PetscFunctionBeginUser;
  PetscCall(MatGetFactorType(F, &type));
  PetscCall((type == MAT_FACTOR_LU ? MatLUFactorNumeric : MatCholeskyFactorNumeric)(F, A, &defaults));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FactorCreate(Mat A, MatFactorType type, Mat *F)
{
  PetscFunctionBeginUser;
  PetscCall(MatGetFactor(A, MATSOLVERSALVO, type, F));
  PetscCall(FactorSymbolic(*F, A));
  PetscCall(FactorNumeric(*F, A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

void ExpectAccurate(const char *what, Accuracy accuracy)
{
  Expect(accuracy.backwardError <= ROUNDING(1e-14) && accuracy.residual <= ROUNDING(1e-12),
         "%s has backward error %.1e and relative residual %.1e", what, (double)accuracy.backwardError, (double)accuracy.residual);
}

const char *BackendUnderTest(void)
{
  static char name[16];

  strcpy(name, "auto");
  PetscCallAbort(PETSC_COMM_SELF, PetscOptionsGetString(NULL, NULL, "-mat_salvo_backend", name, sizeof name, NULL));
  return name;
}

PetscErrorCode ExpectBackend(Mat F)
{
  const char  *asked = BackendUnderTest();
  MatSalvoInfo info;
  PetscInt     n;

  PetscFunctionBeginUser;
  PetscCall(MatSalvoGetInfo(F, &info));
  PetscCall(MatGetSize(F, &n, NULL));
  Expect(!strcmp(asked, "auto") || !strcmp(asked, info.backend), "asked for the %s back end and got %s", asked, info.backend);
  Expect(!n || (info.kernelLaunches > 0) == !strcmp(info.backend, "cuda"), "%" PetscInt64_FMT " kernels ran on the %s back end",
         info.kernelLaunches, info.backend);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ExpectSolvesOneWay(Mat F, Mat A, PetscBool transposed)
{
  Mat          X, B;
  Vec          x, b;
  Accuracy     accuracy;
  MatSalvoInfo before, after;
  PetscInt     n;

  PetscFunctionBeginUser;
  PetscCall(SystemCreate(A, transposed, 3, &X, &B));
  PetscCall(MatCreateVecs(A, &x, &b));
  PetscCall(MatGetColumnVector(B, b, 0));
  PetscCall(MatSalvoGetInfo(F, &before));
  PetscCall((transposed ? MatSolveTranspose : MatSolve)(F, b, x));
  PetscCall(MatSalvoGetInfo(F, &after));
  PetscCall(MatGetSize(A, &n, NULL));
  Expect(!n || !before.kernelLaunches || after.kernelLaunches > before.kernelLaunches, "the solve launched no kernel");
  PetscCall(AccuracyMeasure(A, transposed, x, b, &accuracy));
  ExpectAccurate(transposed ? "MatSolveTranspose" : "MatSolve", accuracy);
  PetscCall((transposed ? MatMatSolveTranspose : MatMatSolve)(F, B, X));
  PetscCall(AccuracyMeasureColumns(A, transposed, X, B, &accuracy));
  ExpectAccurate(transposed ? "MatMatSolveTranspose" : "MatMatSolve", accuracy);
  PetscCall(VecDestroy(&x));
  PetscCall(VecDestroy(&b));
  PetscCall(MatDestroy(&X));
  PetscCall(MatDestroy(&B));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ExpectSolves(Mat F, Mat A)
{
  MatFactorError error;

  PetscFunctionBeginUser;
  PetscCall(MatFactorGetError(F, &error));
  Expect(!error, "the factorization failed with error %d", (int)error);
  if (error) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(ExpectBackend(F));
  PetscCall(ExpectSolvesOneWay(F, A, PETSC_FALSE));
  PetscCall(ExpectSolvesOneWay(F, A, PETSC_TRUE));
  PetscCall(MatFactorGetError(F, &error));
  Expect(!error, "a solve failed with error %d", (int)error);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ExpectFactors(Mat A, MatFactorType type)
{
  Mat F;

  PetscFunctionBeginUser;
  PetscCall(FactorCreate(A, type, &F));
  PetscCall(ExpectSolves(F, A));
  PetscCall(MatDestroy(&F));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ExpectNothingFinite(const char *what, Vec x)
{
  const PetscScalar *values;
  PetscInt           n, finite = 0;

  PetscFunctionBeginUser;
  PetscCall(VecGetLocalSize(x, &n));
  PetscCall(VecGetArrayRead(x, &values));
  for (PetscInt i = 0; i < n; i++) finite += !PetscIsInfOrNanScalar(values[i]);
  PetscCall(VecRestoreArrayRead(x, &values));
  Expect(!finite, "a failed %s left %" PetscInt_FMT " finite numbers", what, finite);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ExpectFailed(Mat F)
{
  MatFactorError error;
  PetscInt       n;
  Mat            X, B;
  Vec            x, b;

  PetscFunctionBeginUser;
  PetscCall(MatFactorGetError(F, &error));
  Expect(error, "the factorization claims success");
  if (!error) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(MatGetLocalSize(F, &n, NULL));
  PetscCall(MatCreateDense(PetscObjectComm((PetscObject)F), n, PETSC_DECIDE, PETSC_DETERMINE, 2, NULL, &B));
  PetscCall(MatDuplicate(B, MAT_DO_NOT_COPY_VALUES, &X));
  PetscCall(RandomFillDense(B, 0));
  PetscCall(MatCreateVecs(B, NULL, &b));
  PetscCall(VecDuplicate(b, &x));
  PetscCall(RandomFillVec(b, 0));
  PetscCall(MatSolve(F, b, x));
  PetscCall(ExpectNothingFinite("MatSolve", x));
  PetscCall(MatMatSolve(F, B, X));
  PetscCall(MatGetColumnVector(X, x, 1));
  PetscCall(ExpectNothingFinite("MatMatSolve", x));
  PetscCall(VecDestroy(&x));
  PetscCall(VecDestroy(&b));
  PetscCall(MatDestroy(&X));
  PetscCall(MatDestroy(&B));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ExpectHonest(Mat F, Mat A, Vec b, PetscBool *solved)
{
  MatFactorError error;
  Accuracy       accuracy;
  Vec            x;

  PetscFunctionBeginUser;
  PetscCall(VecDuplicate(b, &x));
  PetscCall(MatSolve(F, b, x));
  PetscCall(MatFactorGetError(F, &error));
  *solved = (PetscBool)!error;
  PetscCall(AccuracyMeasure(A, PETSC_FALSE, x, b, &accuracy));
  if (error) PetscCall(ExpectNothingFinite("MatSolve", x));
  else ExpectAccurate("a solve that claims success", accuracy);
  PetscCall(VecDestroy(&x));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ExpectInertia(Mat F, const PetscInt expected[3])
{
  PetscInt       got[3];
  MatFactorError error;

  PetscFunctionBeginUser;
  PetscCall(MatFactorGetError(F, &error));
  Expect(!error, "no inertia: the factorization failed with error %d", (int)error);
  if (error) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(MatGetInertia(F, &got[0], &got[1], &got[2]));
  Expect(!memcmp(got, expected, sizeof got), "the inertia is (%d, %d, %d), not (%d, %d, %d)", (int)got[0], (int)got[1], (int)got[2],
         (int)expected[0], (int)expected[1], (int)expected[2]);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ExpectNoInertia(Mat F)
{
  PetscInt    negative;
  const char *message;

  PetscFunctionBeginUser;
  PetscCall(ErrorCatchBegin());
  (void)MatGetInertia(F, &negative, NULL, NULL);
  PetscCall(ErrorCatchEnd(&message));
  Expect(strstr(message, "Hermitian"), "asking for the inertia gives \"%s\"", message);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ExpectDeterminant(Mat F, Mat A, PetscReal tolerance)
{
  PetscScalar logarithm, phase;
  PetscInt    sign;
  double      exact;

  PetscFunctionBeginUser;
  PetscCall(DenseDeterminant(A, &exact, &phase));
  PetscCall(MatSalvoGetLogDeterminant(F, &logarithm, &sign));

  const PetscScalar ratio = (PetscReal)sign * PetscExpScalar(logarithm - (PetscReal)exact) / phase;

  Expect(PetscAbsScalar(ratio - 1) < tolerance, "the determinant is " SCALAR_FMT " times LAPACK's", SCALAR_PARTS(ratio));
  PetscFunctionReturn(PETSC_SUCCESS);
}
