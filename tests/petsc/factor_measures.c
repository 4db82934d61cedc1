static const char help[] = "Compares determinants and condition estimates with dense LAPACK's.\n";

#include <check.h>

static PetscErrorCode DenseCondition(Mat A, PetscReal *condition)
{
  Mat       LU, inverse, identity;
  PetscReal inverseNorm;

  PetscFunctionBeginUser;
  PetscCall(MatNorm(A, NORM_1, condition));
  PetscCall(MatConvert(A, MATSEQDENSE, MAT_INITIAL_MATRIX, &LU));
  PetscCall(MatDuplicate(LU, MAT_DO_NOT_COPY_VALUES, &inverse));
  PetscCall(MatDuplicate(LU, MAT_DO_NOT_COPY_VALUES, &identity));
  PetscCall(MatShift(identity, 1));
  PetscCall(MatLUFactor(LU, NULL, NULL, NULL));
  PetscCall(MatMatSolve(LU, identity, inverse));
  PetscCall(MatNorm(inverse, NORM_1, &inverseNorm));
  *condition *= inverseNorm;
  PetscCall(MatDestroy(&identity));
  PetscCall(MatDestroy(&inverse));
  PetscCall(MatDestroy(&LU));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ExpectMeasures(Mat A, MatFactorType type)
{
  Mat       F;
  PetscReal exact, estimate;

  PetscFunctionBeginUser;
  PetscCall(DenseCondition(A, &exact));
  PetscCall(FactorCreate(A, type, &F));
  PetscCall(ExpectDeterminant(F, A, SALVO_BY_PRECISION(1e-8, 1e-2)));
  PetscCall(MatSalvoEstimateCondition(F, &estimate));
  Expect(estimate <= exact * (1 + SALVO_BY_PRECISION(1e-6, 1e-2)) && estimate >= exact / 3, "the estimate is %g for %g", estimate, exact);
  PetscCall(ExpectBackend(F));
  PetscCall(MatDestroy(&F));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Most of these determinants would overflow. */
static PetscErrorCode Workloads(void)
{
  const char *const names[] = {"convdiff3d:7", "poisson2d:20", "shifted3d:7", "stokes:9", "tridiagonal:301", "dense:150"};

  PetscFunctionBeginUser;
  FOR_EACH(k, names) {
    Mat A;

    PetscCall(WorkloadUnderTest(names[k], &A));
    PetscCall(MatScale(A, -1e3));
    FOR_EACH_FACTOR_TYPE(type) {
      Describe("%s, %s", names[k], MatFactorTypes[type]);
      if (k || type == MAT_FACTOR_LU) PetscCall(ExpectMeasures(A, type));
    }
    PetscCall(MatDestroy(&A));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Random matrices need a matching, pivoting inside tiles, and delays, each of which changes the sign. */
static PetscErrorCode Pivoting(void)
{
  PetscFunctionBeginUser;
  for (uint64_t seed = 0; seed < 40; seed++) {
    const MatFactorType type = seed % 4 ? MAT_FACTOR_LU : MAT_FACTOR_CHOLESKY;
    const PetscInt      n = 1 + 6 * (PetscInt)seed;
    Mat                 A;

    Describe("seed %d, %s", (int)seed, MatFactorTypes[type]);
    PetscCall(RandomMatrixCreate(n, seed % 3 ? 6.0 / (double)n : 1, type, seed, &A));
    PetscCall(ExpectMeasures(A, type));
    PetscCall(MatDestroy(&A));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Failures(void)
{
  Mat         A, F;
  PetscScalar logarithm;
  PetscReal   condition;
  PetscInt    sign;
  const char *message;

  PetscFunctionBeginUser;
  PetscCall(DenseToSparse(3, (PetscScalar[]){1, -1, 0, -1, 2, -1, 0, -1, 1}, &A));
  for (int allowed = 0; allowed < 2; allowed++) {
    Describe("a singular matrix, with%s null pivots", allowed ? "" : "out");
    if (allowed) PetscCall(PetscOptionsSetValue(NULL, "-mat_salvo_null_pivots", NULL));
    PetscCall(FactorCreate(A, MAT_FACTOR_LU, &F));
    PetscCall(MatSalvoGetLogDeterminant(F, &logarithm, &sign));
    PetscCall(MatSalvoEstimateCondition(F, &condition));
    Expect(!sign && logarithm == -INFINITY && condition == INFINITY, "%d exp(%g), with condition %g", (int)sign, PetscRealPart(logarithm),
           condition);
    PetscCall(allowed ? ExpectSolves(F, A) : ExpectFailed(F));
    PetscCall(MatDestroy(&F));
  }
  PetscCall(PetscOptionsClearValue(NULL, "-mat_salvo_null_pivots"));
  PetscCall(MatShift(A, NAN));
  PetscCall(FactorCreate(A, MAT_FACTOR_LU, &F));
  for (int call = 0; call < 2; call++) {
    Describe("NaN, call %d", call);
    PetscCall(ErrorCatchBegin());
    (void)(call ? MatSalvoEstimateCondition(F, &condition) : MatSalvoGetLogDeterminant(F, NULL, NULL));
    PetscCall(ErrorCatchEnd(&message));
    Expect(strstr(message, "has NaN or Inf"), "the error is \"%s\"", message);
  }
  PetscCall(MatDestroy(&F));
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  const Check checks[] = {{"workloads", Workloads}, {"pivoting", Pivoting}, {"failures", Failures}};

  return ChecksRun(argc, argv, help, checks, PETSC_STATIC_ARRAY_LENGTH(checks));
}

/*TEST

  test:
    args: -mat_salvo_backend {{host cuda}separate output}
    output_file: output/factor_measures.out

  test:
    suffix: auto
    requires: !gpu
    output_file: output/factor_measures.out

TEST*/
