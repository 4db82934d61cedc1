static const char help[] = "Hundreds of live factors share their workspace, and do not disturb each other.\n\n";

#include "check.h"
#include "support/ledger.h"

enum { FACTORS = 200, COLUMNS = 32 };

/* Each counts the workspace as its own, so together they must hold less than their sum, by at least what the columns take. */
static PetscErrorCode Hundreds(void)
{
  Mat          A, X, B, F[FACTORS];
  MatSalvoInfo info;
  Accuracy     accuracy;
  PetscInt     n;

  PetscFunctionBeginUser;
  PetscCall(WorkloadUnderTest("convdiff2d:40", &A));
  PetscCall(MatGetSize(A, &n, NULL));
  PetscCall(SystemCreate(A, PETSC_FALSE, COLUMNS, &X, &B));
  FOR_EACH(k, F) {
    PetscCall(MatGetFactor(A, MATSOLVERSALVO, MAT_FACTOR_LU, &F[k]));
    PetscCall(FactorSymbolic(F[k], A));
  }
  PetscCall(MatSalvoGetInfo(F[0], &info));

  size_t (*const held)(void) = strcmp(info.backend, "cuda") ? LedgerHostBytes : LedgerDeviceBytes;
  const size_t before = held();

  FOR_EACH(k, F) PetscCall(FactorNumeric(F[k], A));
  FOR_EACH(k, F) {
    PetscCall(MatMatSolve(F[k], B, X));
    PetscCall(AccuracyMeasureColumns(A, PETSC_FALSE, X, B, &accuracy));
    ExpectAccurate("MatMatSolve", accuracy);
    PetscCall(ExpectBackend(F[k]));
  }
  PetscCall(MatSalvoGetInfo(F[0], &info));

  const double each = (double)(held() - before) / FACTORS;

  Expect(each > info.entries * sizeof(PetscScalar) && each < info.bytes - 0.9 * COLUMNS * n * sizeof(PetscScalar),
         "a factor counts %g bytes and adds %g", info.bytes, each);
  FOR_EACH(k, F) PetscCall(MatDestroy(&F[k]));
  PetscCall(MatDestroy(&A));
  PetscCall(MatDestroy(&X));
  PetscCall(MatDestroy(&B));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Larger ones move the workspace, and go before the smaller ones are used again. The saddle points refine. */
static PetscErrorCode Turns(void)
{
  static const char *const names[] = {"poisson2d:6", "stokes:8", "poisson3d:9", "stokes:30", "poisson2d:70"};
  Mat                      A[PETSC_STATIC_ARRAY_LENGTH(names)], F[PETSC_STATIC_ARRAY_LENGTH(names)];

  PetscFunctionBeginUser;
  FOR_EACH(k, names) {
    PetscCall(WorkloadUnderTest(names[k], &A[k]));
    PetscCall(FactorCreate(A[k], k % 2 ? MAT_FACTOR_LU : MAT_FACTOR_CHOLESKY, &F[k]));
    for (size_t j = 0; j <= k; j++) PetscCall(ExpectSolves(F[j], A[j]));
  }
  for (size_t k = PETSC_STATIC_ARRAY_LENGTH(names); k--;) {
    PetscCall(MatDestroy(&F[k]));
    PetscCall(MatDestroy(&A[k]));
    for (size_t j = 0; j < k; j++) PetscCall(FactorNumeric(F[j], A[j]));
    for (size_t j = 0; j < k; j++) PetscCall(ExpectSolves(F[j], A[j]));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  static const Check checks[] = {{"hundreds", Hundreds}, {"turns", Turns}};

  return ChecksRun(argc, argv, help, checks, PETSC_STATIC_ARRAY_LENGTH(checks));
}

/*TEST

  test:
    args: -mat_salvo_backend {{host cuda}separate output}
    output_file: output/sharing.out

TEST*/
