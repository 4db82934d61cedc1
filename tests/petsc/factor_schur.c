static const char help[] = "Compares Schur complements with those of dense LAPACK.\n";

#include <check.h>

/* Rows that are neither in order nor next to each other, for a step that is prime to n. */
static PetscErrorCode CreateSet(PetscInt n, PetscInt size, PetscInt step, IS *set)
{
  PetscInt *rows;

  PetscFunctionBeginUser;
  PetscCall(PetscMalloc1(size, &rows));
  for (PetscInt k = 0; k < size; k++) rows[k] = k * step % n;
  PetscCall(ISCreateGeneral(PETSC_COMM_SELF, size, rows, PETSC_OWN_POINTER, set));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FactorWithSet(Mat A, MatFactorType type, IS set, Mat *F)
{
  PetscFunctionBeginUser;
  PetscCall(MatGetFactor(A, MATSOLVERSALVO, type, F));
  PetscCall(MatFactorSetSchurIS(*F, set));
  PetscCall(FactorSymbolic(*F, A));
  PetscCall(FactorNumeric(*F, A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ExpectComplement(Mat F, Mat A, IS set)
{
  Mat                  exact, S;
  MatFactorSchurStatus status;
  MatFactorError       error;
  PetscReal            norm, difference;

  PetscFunctionBeginUser;
  PetscCall(MatFactorGetError(F, &error));
  PetscCall(DenseSchurComplement(A, set, &exact));
  PetscCall(MatFactorCreateSchurComplement(F, &S, &status));
  PetscCall(MatConvert(S, MATSEQDENSE, MAT_INPLACE_MATRIX, &S));
  PetscCall(MatNorm(exact, NORM_FROBENIUS, &norm));
  PetscCall(MatAXPY(exact, -1, S, SAME_NONZERO_PATTERN));
  PetscCall(MatNorm(exact, NORM_FROBENIUS, &difference));
  Expect(!error && status == MAT_FACTOR_SCHUR_UNFACTORED && difference <= SALVO_BY_PRECISION(1e-11, 1e-3) * norm,
         "error %d, status %d, off by %g in %g", (int)error, (int)status, difference, norm);
  PetscCall(ExpectBackend(F));
  PetscCall(MatDestroy(&exact));
  PetscCall(MatDestroy(&S));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* PETSc's solve leaves the complement factored or inverted, which the next factorization must undo. */
static PetscErrorCode ExpectComplementSolves(Mat F, PetscBool invert)
{
  Mat      S;
  Vec      x, b;
  Accuracy accuracy;

  PetscFunctionBeginUser;
  PetscCall(MatFactorCreateSchurComplement(F, &S, NULL));
  PetscCall(MatCreateVecs(S, &x, &b));
  PetscCall(RandomFillVec(b, 0));
  if (invert) PetscCall(MatFactorInvertSchurComplement(F));
  PetscCall(MatFactorSolveSchurComplement(F, b, x));
  PetscCall(AccuracyMeasure(S, PETSC_FALSE, x, b, &accuracy));
  Expect(accuracy.residual < SALVO_BY_PRECISION(1e-10, 1e-3), "the complement's solve has relative residual %g", accuracy.residual);
  PetscCall(VecDestroy(&x));
  PetscCall(VecDestroy(&b));
  PetscCall(MatDestroy(&S));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ExpectCase(const char *name, MatFactorType type, PetscInt size, MatType dense)
{
  Mat      A, F, S;
  IS       set;
  PetscInt n;

  PetscFunctionBeginUser;
  Describe("%s, %s, a set of %d as %s", name, MatFactorTypes[type], (int)size, dense);
  PetscCall(WorkloadUnderTest(name, &A));
  PetscCall(MatGetSize(A, &n, NULL));
  PetscCall(CreateSet(n, size, 37, &set));
  PetscCall(MatGetFactor(A, MATSOLVERSALVO, type, &F));
  PetscCall(MatFactorSetSchurIS(F, set));
  PetscCall(MatFactorGetSchurComplement(F, &S, NULL));
  PetscCall(MatSetType(S, dense));
  PetscCall(MatFactorRestoreSchurComplement(F, &S, MAT_FACTOR_SCHUR_UNFACTORED));
  PetscCall(FactorSymbolic(F, A));
  for (int round = 0; round < 3; round++) {
    PetscCall(FactorNumeric(F, A));
    PetscCall(ExpectComplement(F, A, set));
    PetscCall(ExpectSolves(F, A));
    /* PETSc inverts a CUDA matrix only from its Cholesky factor. */
    if (size) PetscCall(ExpectComplementSolves(F, round == 1 && !strcmp(dense, MATSEQDENSE)));
    PetscCall(MatShift(A, 0.01));
  }
  PetscCall(ISDestroy(&set));
  PetscCall(MatDestroy(&F));
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Sets(void)
{
  const PetscInt sizes[] = {0, 1, 32, 75, 216};

  PetscFunctionBeginUser;
  FOR_EACH(k, sizes) {
    PetscCall(ExpectCase("convdiff3d:6", MAT_FACTOR_LU, sizes[k], MATSEQDENSE));
    PetscCall(ExpectCase("poisson3d:6", MAT_FACTOR_CHOLESKY, sizes[k], MATSEQDENSE));
  }
  FOR_EACH_FACTOR_TYPE(type) PetscCall(ExpectCase("shifted3d:9", type, 40, MATSEQDENSE));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Interiors that need a matching, 2x2 pivots and delays. */
static PetscErrorCode Random(void)
{
  PetscFunctionBeginUser;
  for (uint64_t seed = 0; seed < 12; seed++) {
    const MatFactorType type = seed % 2 ? MAT_FACTOR_LU : MAT_FACTOR_CHOLESKY;
    const PetscInt      n = 20 + 12 * (PetscInt)seed;
    Mat                 A, F;
    IS                  set;

    Describe("seed %d, %s", (int)seed, MatFactorTypes[type]);
    PetscCall(RandomMatrixCreate(n, 15.0 / (double)n, type, seed, &A));
    PetscCall(CreateSet(n, n / 4, 37, &set));
    PetscCall(FactorWithSet(A, type, set, &F));
    PetscCall(ExpectComplement(F, A, set));
    PetscCall(ISDestroy(&set));
    PetscCall(MatDestroy(&F));
    PetscCall(MatDestroy(&A));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A complex shift of a Hermitian matrix leaves a complement whose triangles do not mirror each other. */
static PetscErrorCode Shifted(void)
{
  Mat A, F;
  IS  set;

  PetscFunctionBeginUser;
  PetscCall(WorkloadUnderTest("poisson2d:10", &A));
  PetscCall(MatShift(A, SalvoFromParts(0, 1e-3)));
  PetscCall(CreateSet(100, 25, 7, &set));
  PetscCall(FactorWithSet(A, MAT_FACTOR_CHOLESKY, set, &F));
  PetscCall(ExpectComplement(F, A, set));
  PetscCall(ISDestroy(&set));
  PetscCall(MatDestroy(&F));
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CudaComplement(void)
{
  return ExpectCase("convdiff3d:6", MAT_FACTOR_LU, 75, MATSEQDENSECUDA);
}

/* A floating subdomain has a complement, and no solves. With a singular interior there is none. */
static PetscErrorCode Singular(void)
{
  Mat       A, F, S;
  IS        set;
  PetscInt  row;
  PetscReal pivot, norm;
  Vec       b;
  PetscBool solved;

  PetscFunctionBeginUser;
  FOR_EACH_FACTOR_TYPE(type) {
    Describe("a singular matrix, %s", MatFactorTypes[type]);
    PetscCall(DenseToSparse(3, (PetscScalar[]){1, -1, 0, -1, 2, -1, 0, -1, 1}, &A));
    PetscCall(CreateSet(3, 2, 2, &set));
    PetscCall(FactorWithSet(A, type, set, &F));
    PetscCall(ExpectComplement(F, A, set));
    PetscCall(MatCreateVecs(A, NULL, &b));
    PetscCall(VecSet(b, 1));
    PetscCall(ExpectHonest(F, A, b, &solved));
    Expect(!solved, "an inconsistent system was solved");
    PetscCall(MatDestroy(&A));

    Describe("a singular interior, %s", MatFactorTypes[type]);
    PetscCall(DenseToSparse(3, (PetscScalar[]){1, 1, 0, 1, 0, 1, 0, 1, 1}, &A));
    PetscCall(FactorNumeric(F, A));
    PetscCall(ExpectFailed(F));
    PetscCall(MatFactorGetErrorZeroPivot(F, &pivot, &row));
    PetscCall(MatFactorGetSchurComplement(F, &S, NULL));
    PetscCall(MatNorm(S, NORM_1, &norm));
    Expect(row == 1 && norm == INFINITY, "row %d failed, and the complement has norm %g", (int)row, norm);
    PetscCall(MatShift(A, 3));
    PetscCall(FactorNumeric(F, A));
    PetscCall(ExpectComplement(F, A, set));
    PetscCall(VecDestroy(&b));
    PetscCall(ISDestroy(&set));
    PetscCall(MatDestroy(&F));
    PetscCall(MatDestroy(&A));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A set may be given after a factorization, and replaced. A bad one is refused. */
static PetscErrorCode Replaced(void)
{
  const PetscInt bad[][2] = {{3, 3}, {0, 100}, {-1, 0}};
  Mat            A, F;
  IS             set, wrong;
  const char    *message;

  PetscFunctionBeginUser;
  PetscCall(WorkloadUnderTest("convdiff2d:10", &A));
  PetscCall(FactorCreate(A, MAT_FACTOR_LU, &F));
  FOR_EACH(k, bad) {
    Describe("set %zu", k);
    PetscCall(ISCreateGeneral(PETSC_COMM_SELF, 2, bad[k], PETSC_USE_POINTER, &wrong));
    PetscCall(ErrorCatchBegin());
    (void)MatFactorSetSchurIS(F, wrong);
    PetscCall(ErrorCatchEnd(&message));
    Expect(strstr(message, "is repeated, or outside"), "the error is \"%s\"", message);
    PetscCall(CreateSet(100, 5 + 20 * (PetscInt)k, 7, &set));
    PetscCall(MatFactorSetSchurIS(F, set));
    PetscCall(FactorNumeric(F, A));
    PetscCall(ExpectComplement(F, A, set));
    PetscCall(ISDestroy(&wrong));
    PetscCall(ISDestroy(&set));
  }
  PetscCall(MatDestroy(&F));
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The limit rises until it suffices, so that each allocation on the way is the one to fail. */
static PetscErrorCode MemoryLimits(void)
{
  Mat            A, F;
  IS             set;
  MatFactorError error = MAT_FACTOR_OUTMEMORY;
  MatSalvoInfo   info;
  char           text[32];
  int            refusals = 0;

  PetscFunctionBeginUser;
  PetscCall(WorkloadUnderTest("convdiff2d:12", &A));
  PetscCall(CreateSet(144, 40, 7, &set));
  for (double megabytes = 0.01; error && megabytes < 100; megabytes *= 1.15) {
    Describe("a limit of %g MB", megabytes);
    PetscCall(PetscSNPrintf(text, sizeof text, "%g", megabytes));
    PetscCall(PetscOptionsSetValue(NULL, "-mat_salvo_memory_limit", text));
    PetscCall(FactorWithSet(A, MAT_FACTOR_LU, set, &F));
    PetscCall(MatFactorGetError(F, &error));
    PetscCall(MatSalvoGetInfo(F, &info));
    Expect((!error || error == MAT_FACTOR_OUTMEMORY) && info.bytes <= 1.001e6 * megabytes, "error %d with %g bytes", (int)error,
           info.bytes);
    PetscCall(error ? ExpectFailed(F) : ExpectComplement(F, A, set));
    refusals += !!error;
    PetscCall(MatDestroy(&F));
  }
  Expect(refusals && !error, "%d refusals, and then error %d", refusals, (int)error);
  PetscCall(PetscOptionsClearValue(NULL, "-mat_salvo_memory_limit"));
  PetscCall(ISDestroy(&set));
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  const Check checks[] = {{"sets", Sets},
                          {"random", Random},
                          {"shifted", Shifted},
                          {"singular", Singular},
                          {"replaced", Replaced},
                          {"memory_limits", MemoryLimits},
                          {"cuda_complement", CudaComplement}};

  return ChecksRun(argc, argv, help, checks, PETSC_STATIC_ARRAY_LENGTH(checks));
}

/*TEST

  test:
    args: -mat_salvo_backend {{host cuda}separate output} -only sets,random,shifted,singular,replaced,memory_limits
    output_file: output/factor_schur.out

  test:
    suffix: cuda_types
    requires: cuda
    args: -mat_salvo_backend cuda -only cuda_complement

TEST*/
