static const char help[] = "Checks that what cannot be factored or solved is reported, and that the next factorization works.\n";

#include <check.h>

static PetscErrorCode ExpectError(Mat F, MatFactorError first, MatFactorError second)
{
  MatFactorError error;

  PetscFunctionBeginUser;
  PetscCall(MatFactorGetError(F, &error));
  Expect(error == first || error == second, "the factor error is %d", (int)error);
  PetscCall(ExpectFailed(F));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Row `dependent` is zero, or a multiple of row `source`; either may be the one that is reported. */
static PetscErrorCode ExpectSingular(PetscInt n, const PetscScalar a[], PetscInt dependent, PetscInt source)
{
  Mat       A, F;
  PetscReal pivot;
  PetscInt  row;

  PetscFunctionBeginUser;
  PetscCall(DenseToSparse(n, a, &A));
  FOR_EACH_FACTOR_TYPE(type) {
    PetscCall(FactorCreate(A, type, &F));
    PetscCall(ExpectError(F, MAT_FACTOR_STRUCT_ZEROPIVOT, MAT_FACTOR_NUMERIC_ZEROPIVOT));
    PetscCall(MatFactorGetErrorZeroPivot(F, &pivot, &row));
    Expect(row == dependent || row == source, "%s blames row %d", MatFactorTypes[type], (int)row);
    PetscCall(MatDestroy(&F));
  }
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Singular(void)
{
  PetscFunctionBeginUser;
  Describe("1 x 1 with no entry");
  PetscCall(ExpectSingular(1, (PetscScalar[]){0}, 0, 0));
  Describe("an empty row");
  PetscCall(ExpectSingular(3, (PetscScalar[]){2, 0, 1, 0, 0, 0, 1, 0, 2}, 1, 1));
  Describe("two rows with one column between them");
  PetscCall(ExpectSingular(4, (PetscScalar[]){3, 0, 0, 0, 0, 1, 1, 2, 0, 1, 0, 0, 0, 2, 0, 0}, 2, 3));
  Describe("one row twice another");
  PetscCall(ExpectSingular(4, (PetscScalar[]){4, 1, 0, 2, 1, 1, 0, 2, 0, 0, 5, 0, 2, 2, 0, 4}, 3, 1));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A bad matrix comes first, then between two good ones. No caller clears the error. */
static PetscErrorCode Recovery(void)
{
  const char *const names[] = {"poisson3d:8", "stokes:10"};
  const PetscReal   poisons[] = {NAN, INFINITY, -INFINITY, 0};
  const PetscInt    row = 77;

  PetscFunctionBeginUser;
  FOR_EACH(k, names) {
    FOR_EACH_FACTOR_TYPE(type) {
      Mat A, bad, F = NULL;

      PetscCall(WorkloadUnderTest(names[k], &A));
      FOR_EACH(p, poisons) {
        Describe("%s, %s, a row of %g", names[k], MatFactorTypes[type], poisons[p]);
        PetscCall(MatDuplicate(A, MAT_COPY_VALUES, &bad));
        PetscCall(MatZeroRowsColumns(bad, 1, &row, 0, NULL, NULL));
        PetscCall(MatSetValue(bad, row, row, poisons[p], INSERT_VALUES));
        PetscCall(MatAssemblyBegin(bad, MAT_FINAL_ASSEMBLY));
        PetscCall(MatAssemblyEnd(bad, MAT_FINAL_ASSEMBLY));
        PetscCall(F ? FactorNumeric(F, bad) : FactorCreate(bad, type, &F));
        PetscCall(ExpectFailed(F));
        PetscCall(FactorNumeric(F, A));
        PetscCall(ExpectSolves(F, A));
        PetscCall(MatDestroy(&bad));
      }
      PetscCall(MatDestroy(&F));
      PetscCall(MatDestroy(&A));
    }
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A NaN on the right must come out, and must leave nothing behind in the factor's work space. */
static PetscErrorCode BadRightHandSide(void)
{
  const char *const names[] = {"poisson2d:15", "stokes:10"};

  PetscFunctionBeginUser;
  FOR_EACH(k, names) {
    Mat       A, F;
    Vec       x, b;
    PetscReal norm;

    Describe("%s", names[k]);
    PetscCall(WorkloadUnderTest(names[k], &A));
    PetscCall(FactorCreate(A, MAT_FACTOR_LU, &F));
    PetscCall(MatCreateVecs(A, &x, &b));
    PetscCall(VecSet(x, 1));
    PetscCall(MatSolve(F, b, x));
    PetscCall(VecNorm(x, NORM_1, &norm));
    Expect(norm == 0, "a zero right-hand side gave |x| = %g", (double)norm);
    PetscCall(VecSetValue(b, 5, NAN, INSERT_VALUES));
    PetscCall(VecAssemblyBegin(b));
    PetscCall(VecAssemblyEnd(b));
    PetscCall(MatSolve(F, b, x));
    PetscCall(VecNorm(x, NORM_1, &norm));
    Expect(PetscIsInfOrNanReal(norm), "NaN on the right gave |x| = %g", (double)norm);
    PetscCall(MatFactorClearError(F));
    PetscCall(ExpectSolves(F, A));
    PetscCall(VecDestroy(&x));
    PetscCall(VecDestroy(&b));
    PetscCall(MatDestroy(&F));
    PetscCall(MatDestroy(&A));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Partial pivoting doubles the last column of Wilkinson's matrix at each step, although the matrix is well conditioned. */
static PetscErrorCode Growth(void)
{
  const PetscInt sizes[] = {30, 60, 200};

  PetscFunctionBeginUser;
  FOR_EACH(k, sizes) {
    const PetscInt n = sizes[k];
    PetscScalar   *a;
    Mat            A, F;
    Vec            b;
    PetscBool      solved;

    Describe("n %d", (int)n);
    PetscCall(PetscMalloc1(n * n, &a));
    for (PetscInt e = 0; e < n * n; e++) a[e] = e % n == e / n || e / n == n - 1 ? 1 : -(e % n > e / n);
    PetscCall(DenseToSparse(n, a, &A));
    PetscCall(FactorCreate(A, MAT_FACTOR_LU, &F));
    PetscCall(MatCreateVecs(A, NULL, &b));
    PetscCall(RandomFillVec(b, k));
    PetscCall(ExpectHonest(F, A, b, &solved));
    PetscCall(VecDestroy(&b));
    PetscCall(MatDestroy(&F));
    PetscCall(MatDestroy(&A));
    PetscCall(PetscFree(a));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The matrix is exactly singular, but no small whole numbers prove it. Its range holds the first right-hand side, and misses the others by
   more and more. Rounding may make it regular, so those are held to the guarantee for any b, or must fail. */
static PetscErrorCode NearlyConsistent(void)
{
  const PetscScalar p = 1 + SALVO_BY_PRECISION(0x1p-20, 0x1p-11);
  const PetscReal   offsets[] = {0, 1e-12, 1e-9, 1e-7, 1e-4, 1e-1};
  Mat               A, F;
  Vec               x, b;
  MatFactorError    error;
  Accuracy          accuracy;

  PetscFunctionBeginUser;
  PetscCall(DenseToSparse(2, (PetscScalar[]){1, p, p, p * p}, &A));
  PetscCall(MatCreateVecs(A, &x, &b));
  FOR_EACH_FACTOR_TYPE(type) {
    FOR_EACH(k, offsets) {
      Describe("%s, off by %g", MatFactorTypes[type], (double)offsets[k]);
      PetscCall(VecSetValues(b, 2, (PetscInt[]){0, 1}, (PetscScalar[]){1, p + offsets[k]}, INSERT_VALUES));
      PetscCall(FactorCreate(A, type, &F));
      PetscCall(MatSolve(F, b, x));
      PetscCall(MatFactorGetError(F, &error));
      PetscCall(AccuracyMeasure(A, PETSC_FALSE, x, b, &accuracy));
      if (!k) ExpectAccurate("the consistent system", accuracy);
      Expect(error || (accuracy.backwardError <= SALVO_SCALED(1e-14) && accuracy.residual <= SALVO_BY_PRECISION(1e-6, 2e-3)),
             "success with a backward error of %.1e and a residual of %.1e", (double)accuracy.backwardError, (double)accuracy.residual);
      PetscCall(MatDestroy(&F));
    }
  }
  PetscCall(VecDestroy(&x));
  PetscCall(VecDestroy(&b));
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The limits pass from far too small, through the plan's and the pivot search's needs, to ample. */
static PetscErrorCode MemoryLimit(void)
{
  const char *const names[] = {"poisson3d:16", "stokes3d:9"}, *const limits[] = {"1", "2", "4", "8", "16", "1000"};

  PetscFunctionBeginUser;
  FOR_EACH(k, names) {
    Mat A, F;

    PetscCall(WorkloadUnderTest(names[k], &A));
    FOR_EACH(l, limits) {
      MatFactorError error;
      MatSalvoInfo   info;

      Describe("%s within %s MB", names[k], limits[l]);
      PetscCall(PetscOptionsSetValue(NULL, "-mat_salvo_memory_limit", limits[l]));
      PetscCall(FactorCreate(A, MAT_FACTOR_LU, &F));
      PetscCall(PetscOptionsClearValue(NULL, "-mat_salvo_memory_limit"));
      PetscCall(MatFactorGetError(F, &error));
      PetscCall(MatSalvoGetInfo(F, &info));
      Expect(info.peakBytes <= atof(limits[l]) * 1e6, "held %.0f bytes", info.peakBytes);
      if (l + 1 == PETSC_STATIC_ARRAY_LENGTH(limits)) PetscCall(ExpectSolves(F, A));
      else if (error || !l) PetscCall(ExpectError(F, MAT_FACTOR_OUTMEMORY, MAT_FACTOR_OUTMEMORY));
      PetscCall(MatDestroy(&F));
    }
    PetscCall(MatDestroy(&A));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A matrix that is not square is the caller's mistake; a singular one is an error only for a caller who asks for that. */
static PetscErrorCode Raised(void)
{
  const char *message;

  PetscFunctionBeginUser;
  for (PetscInt columns = 3; columns <= 4; columns++) {
    Mat A, F = NULL;

    Describe("3 x %d, all zero", (int)columns);
    PetscCall(MatCreateSeqAIJ(PETSC_COMM_SELF, 3, columns, 1, NULL, &A));
    PetscCall(MatAssemblyBegin(A, MAT_FINAL_ASSEMBLY));
    PetscCall(MatAssemblyEnd(A, MAT_FINAL_ASSEMBLY));
    PetscCall(MatSetErrorIfFailure(A, (PetscBool)(columns == 3)));
    PetscCall(ErrorCatchBegin());
    const PetscErrorCode status = FactorCreate(A, MAT_FACTOR_LU, &F);

    PetscCall(ErrorCatchEnd(&message));
    Expect(columns == 3 ? status == PETSC_ERR_MAT_LU_ZRPVT : status && strstr(message, "square"), "error %d, \"%s\"", (int)status, message);
    PetscCall(MatDestroy(&F));
    PetscCall(MatDestroy(&A));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  const Check checks[] = {
      {"singular", Singular},        {"recovery", Recovery}, {"bad_right_hand_side", BadRightHandSide}, {"growth", Growth},
      {"memory_limit", MemoryLimit}, {"raised", Raised},     {"nearly_consistent", NearlyConsistent}};

  return ChecksRun(argc, argv, help, checks, PETSC_STATIC_ARRAY_LENGTH(checks));
}

/*TEST

  test:
    args: -mat_salvo_backend {{auto host cuda}separate output}
    output_file: output/failures.out

TEST*/
