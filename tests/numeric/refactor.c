static const char help[] = "Checks sequences of factorizations with one pattern.\n";

#include <check.h>

static const char *const wellBehaved[] = {[MAT_FACTOR_LU] = "convdiff3d:10", [MAT_FACTOR_CHOLESKY] = "poisson3d:10"};

/* New values, in the same Mat and then in another one, cost no analysis and no memory. */
static PetscErrorCode NewValues(void)
{
  PetscFunctionBeginUser;
  FOR_EACH_FACTOR_TYPE(type) {
    Mat          A, other, F;
    MatSalvoInfo first, last;

    Describe("%s", wellBehaved[type]);
    PetscCall(WorkloadUnderTest(wellBehaved[type], &A));
    PetscCall(FactorCreate(A, type, &F));
    PetscCall(ExpectSolves(F, A));
    PetscCall(MatSalvoGetInfo(F, &first));
    PetscCall(MatShift(A, 2));
    PetscCall(FactorNumeric(F, A));
    PetscCall(ExpectSolves(F, A));
    PetscCall(MatDuplicate(A, MAT_COPY_VALUES, &other));
    PetscCall(MatDestroy(&A));
    PetscCall(MatScale(other, SALVO_BY_PRECISION(1e-40, 1e-20)));
    PetscCall(FactorNumeric(F, other));
    PetscCall(ExpectSolves(F, other));
    PetscCall(MatSalvoGetInfo(F, &last));
    Expect(last.analyses == 1, "%d analyses", (int)last.analyses);
    Expect(last.bytes == first.bytes, "the memory went from %.0f to %.0f bytes", first.bytes, last.bytes);
    PetscCall(MatDestroy(&other));
    PetscCall(MatDestroy(&F));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The symbolic call may come before there are values, and again for a new pattern. */
static PetscErrorCode NewPattern(void)
{
  const char *const names[] = {"stokes:3", "tri:20", "stokes:3"}; /* all have 20 rows */

  PetscFunctionBeginUser;
  FOR_EACH_FACTOR_TYPE(type) {
    Mat A, zero, F = NULL;

    FOR_EACH(k, names) {
      Describe("%s, %s", names[k], MatFactorTypes[type]);
      PetscCall(WorkloadUnderTest(names[k], &A));
      PetscCall(MatDuplicate(A, MAT_DO_NOT_COPY_VALUES, &zero));
      if (!F) PetscCall(MatGetFactor(zero, MATSOLVERSALVO, type, &F));
      PetscCall(FactorSymbolic(F, zero));
      PetscCall(FactorNumeric(F, A));
      PetscCall(ExpectSolves(F, A));
      PetscCall(MatDestroy(&zero));
      PetscCall(MatDestroy(&A));
    }
    PetscCall(MatDestroy(&F));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A lagged Jacobian: the factor keeps solving the matrix that it was given, even where it refines. */
static PetscErrorCode OldFactor(void)
{
  const char *const names[] = {"poisson2d:20", "stokes:16", "shifted3d:12"};

  PetscFunctionBeginUser;
  FOR_EACH(k, names) {
    FOR_EACH_FACTOR_TYPE(type) {
      Mat A, old, F;

      Describe("%s, %s", names[k], MatFactorTypes[type]);
      PetscCall(WorkloadUnderTest(names[k], &A));
      PetscCall(MatDuplicate(A, MAT_COPY_VALUES, &old));
      PetscCall(FactorCreate(A, type, &F));
      PetscCall(MatScale(A, 3));
      PetscCall(ExpectSolves(F, old));
      PetscCall(MatDestroy(&A));
      PetscCall(ExpectSolves(F, old));
      PetscCall(MatDestroy(&old));
      PetscCall(MatDestroy(&F));
    }
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Refactors `name` with each of `steps` diagonals; diagonal(step, row, original) gives an entry. */
static PetscErrorCode ExpectDrift(const char *name, MatFactorType type, int steps, PetscScalar (*diagonal)(int, PetscInt, PetscScalar))
{
  Mat                A, F = NULL;
  Vec                original;
  PetscInt           n;
  const PetscScalar *values;

  PetscFunctionBeginUser;
  PetscCall(WorkloadUnderTest(name, &A));
  PetscCall(MatGetSize(A, &n, NULL));
  PetscCall(MatCreateVecs(A, &original, NULL));
  PetscCall(MatGetDiagonal(A, original));
  PetscCall(MatSetOption(A, MAT_NEW_NONZERO_ALLOCATION_ERR, PETSC_FALSE));
  PetscCall(VecGetArrayRead(original, &values));
  for (int step = 0; step < steps; step++) {
    Describe("%s, %s, step %d", name, MatFactorTypes[type], step);
    for (PetscInt i = 0; i < n; i++) PetscCall(MatSetValue(A, i, i, diagonal(step, i, values[i]), INSERT_VALUES));
    PetscCall(MatAssemblyBegin(A, MAT_FINAL_ASSEMBLY));
    PetscCall(MatAssemblyEnd(A, MAT_FINAL_ASSEMBLY));
    PetscCall(F ? FactorNumeric(F, A) : FactorCreate(A, type, &F));
    PetscCall(ExpectSolves(F, A));
  }
  PetscCall(VecRestoreArrayRead(original, &values));
  PetscCall(VecDestroy(&original));
  PetscCall(MatDestroy(&F));
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscScalar ThroughZero(int step, PetscInt row, PetscScalar original)
{
  const PetscReal factors[] = {1, 0.5, 1e-2, 1e-8, 0, -1e-13, -0.3, -1, 1};

  return factors[step] * original;
}

static PetscErrorCode DiagonalThroughZero(void)
{
  PetscFunctionBeginUser;
  PetscCall(ExpectDrift("convdiff2d:24", MAT_FACTOR_LU, 9, ThroughZero));
  FOR_EACH_FACTOR_TYPE(type) PetscCall(ExpectDrift("tet:500", type, 9, ThroughZero));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* As the barrier parameter falls, a fifth of the variables reach their bounds, and the constraints' regularization fades. */
static PetscScalar Barrier(int step, PetscInt row, PetscScalar original)
{
  const PetscReal mu = PetscPowRealInt(SALVO_BY_PRECISION(100, 8), -step);

  if (original == 0) return -mu;
  return Hash((uint64_t)row) % 5 ? mu * original : original / mu;
}

static PetscErrorCode InteriorPoint(void)
{
  PetscFunctionBeginUser;
  FOR_EACH_FACTOR_TYPE(type) PetscCall(ExpectDrift("stokes:18", type, 7, Barrier));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Factors twice, and solves for several columns and for the first alone. */
static PetscErrorCode SolveAfresh(Mat A, MatFactorType type, Mat *X, Vec *x)
{
  Mat F, B;
  Vec b;

  PetscFunctionBeginUser;
  PetscCall(SystemCreate(A, PETSC_FALSE, 5, X, &B));
  PetscCall(MatCreateVecs(A, x, &b));
  PetscCall(MatGetColumnVector(B, b, 0));
  PetscCall(FactorCreate(A, type, &F));
  PetscCall(FactorNumeric(F, A));
  PetscCall(MatSolve(F, b, *x));
  PetscCall(MatMatSolve(F, B, *X));
  PetscCall(ExpectSolves(F, A));
  PetscCall(VecDestroy(&b));
  PetscCall(MatDestroy(&B));
  PetscCall(MatDestroy(&F));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SameBits(void)
{
  const char *const names[] = {"poisson3d:17", "tri:4000", "stokes3d:7", "shifted3d:13"};

  PetscFunctionBeginUser;
  FOR_EACH(k, names) {
    FOR_EACH_FACTOR_TYPE(type) {
      Mat       A, X[3];
      Vec       x[3];
      PetscBool sameVector, sameMatrix;

      Describe("%s, %s", names[k], MatFactorTypes[type]);
      PetscCall(WorkloadUnderTest(names[k], &A));
      FOR_EACH(run, X) {
        /* The user's own use of rand() must not reach the ordering. */
        srand((unsigned)run);
        PetscCall(SolveAfresh(A, type, &X[run], &x[run]));
        PetscCall(VecEqual(x[0], x[run], &sameVector));
        PetscCall(MatEqual(X[0], X[run], &sameMatrix));
        Expect(sameVector && sameMatrix, "run %zu gave other bits in %s", run, sameVector ? "MatMatSolve" : "MatSolve");
      }
      FOR_EACH(run, X) {
        PetscCall(MatDestroy(&X[run]));
        PetscCall(VecDestroy(&x[run]));
      }
      PetscCall(MatDestroy(&A));
    }
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  const Check checks[] = {{"new_values", NewValues},         {"new_pattern", NewPattern},
                          {"old_factor", OldFactor},         {"diagonal_through_zero", DiagonalThroughZero},
                          {"interior_point", InteriorPoint}, {"same_bits", SameBits}};

  return ChecksRun(argc, argv, help, checks, PETSC_STATIC_ARRAY_LENGTH(checks));
}

/*TEST

  test:
    timeoutfactor: 2
    args: -mat_salvo_backend {{auto host cuda}separate output}
    output_file: output/refactor.out

TEST*/
