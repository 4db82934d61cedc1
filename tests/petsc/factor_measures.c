static const char help[] = "Compares determinants and condition estimates with dense LAPACK's.\n";

#include <petscblaslapack.h>
#include <check.h>

typedef struct {
  PetscReal logarithm, condition;
  PetscInt  sign;
} Measures;

static PetscErrorCode MeasureDense(Mat A, Measures *exact)
{
  Mat          D;
  PetscScalar *a, *work;
  PetscInt     size;
  PetscReal    inverseNorm;

  PetscFunctionBeginUser;
  *exact = (Measures){.sign = 1};
  PetscCall(MatGetSize(A, &size, NULL));
  PetscCall(MatNorm(A, NORM_1, &exact->condition));
  PetscCall(MatConvert(A, MATSEQDENSE, MAT_INITIAL_MATRIX, &D));

  PetscBLASInt n = (PetscBLASInt)size, *swaps, status;

  PetscCall(PetscMalloc2(n, &swaps, n, &work));
  PetscCall(MatDenseGetArray(D, &a));
  LAPACKgetrf_(&n, &n, a, &n, swaps, &status);
  for (PetscBLASInt k = 0; k < n; k++) {
    exact->logarithm += log(fabs(a[k + k * n]));
    if ((a[k + k * n] < 0) != (swaps[k] != k + 1)) exact->sign *= -1;
  }
  LAPACKgetri_(&n, a, &n, swaps, work, &n, &status);
  PetscCheck(!status, PETSC_COMM_SELF, PETSC_ERR_LIB, "LAPACK returned %d", (int)status);
  PetscCall(MatDenseRestoreArray(D, &a));
  PetscCall(MatNorm(D, NORM_1, &inverseNorm));
  exact->condition *= inverseNorm;
  PetscCall(PetscFree2(swaps, work));
  PetscCall(MatDestroy(&D));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ExpectMeasures(Mat A, MatFactorType type)
{
  Mat      F;
  Measures exact, got;

  PetscFunctionBeginUser;
  PetscCall(MeasureDense(A, &exact));
  PetscCall(FactorCreate(A, type, &F));
  PetscCall(MatSalvoGetLogDeterminant(F, &got.logarithm, &got.sign));
  PetscCall(MatSalvoEstimateCondition(F, &got.condition));
  Expect(got.sign == exact.sign && fabs(got.logarithm - exact.logarithm) < 1e-8, "the determinant is %d exp(%.12g), not %d exp(%.12g)",
         (int)got.sign, got.logarithm, (int)exact.sign, exact.logarithm);
  Expect(got.condition <= exact.condition * (1 + 1e-6) && got.condition >= exact.condition / 3, "the estimate is %g for %g", got.condition,
         exact.condition);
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

    PetscCall(WorkloadCreate(names[k], &A));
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
    const double        density = seed % 3 ? 6.0 / (double)n : 1;
    uint64_t            state = Hash(seed);
    PetscScalar        *a;
    Mat                 A;

    Describe("seed %d, %s", (int)seed, MatFactorTypes[type]);
    PetscCall(PetscCalloc1(n * n, &a));
    for (PetscInt k = 0; k < n * n; k++) {
      const PetscInt i = k % n, j = k / n;

      if (type == MAT_FACTOR_CHOLESKY && i < j) a[k] = a[j + i * n];
      else if (i + j == n - 1 || RandomUniform(&state) < density) a[k] = RandomEntry(&state);
    }
    PetscCall(DenseToSparse(n, a, &A));
    PetscCall(ExpectMeasures(A, type));
    PetscCall(MatDestroy(&A));
    PetscCall(PetscFree(a));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Failures(void)
{
  Mat         A, F;
  Measures    got;
  const char *message;

  PetscFunctionBeginUser;
  PetscCall(DenseToSparse(3, (PetscScalar[]){1, -1, 0, -1, 2, -1, 0, -1, 1}, &A));
  for (int allowed = 0; allowed < 2; allowed++) {
    Describe("a singular matrix, with%s null pivots", allowed ? "" : "out");
    if (allowed) PetscCall(PetscOptionsSetValue(NULL, "-mat_salvo_null_pivots", NULL));
    PetscCall(FactorCreate(A, MAT_FACTOR_LU, &F));
    PetscCall(MatSalvoGetLogDeterminant(F, &got.logarithm, &got.sign));
    PetscCall(MatSalvoEstimateCondition(F, &got.condition));
    Expect(!got.sign && got.logarithm == -INFINITY && got.condition == INFINITY, "%d exp(%g), with condition %g", (int)got.sign,
           got.logarithm, got.condition);
    PetscCall(allowed ? ExpectSolves(F, A) : ExpectFailed(F));
    PetscCall(MatDestroy(&F));
  }
  PetscCall(PetscOptionsClearValue(NULL, "-mat_salvo_null_pivots"));
  PetscCall(MatShift(A, NAN));
  PetscCall(FactorCreate(A, MAT_FACTOR_LU, &F));
  for (int call = 0; call < 2; call++) {
    Describe("NaN, call %d", call);
    PetscCall(ErrorCatchBegin());
    (void)(call ? MatSalvoEstimateCondition(F, &got.condition) : MatSalvoGetLogDeterminant(F, NULL, NULL));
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
