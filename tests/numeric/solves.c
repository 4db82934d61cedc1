static const char help[] = "Factors and solves well-behaved matrices of many shapes.\n";

#include <check.h>

static PetscErrorCode Workloads(void)
{
  const char *const unsymmetric[] = {"convdiff2d:2", "convdiff2d:7", "convdiff2d:90", "convdiff3d:22"};
  const char *const symmetric[] = {"poisson2d:60", "poisson3d:18", "box3d:9", "solid3d:8", "tri:3000", "tet:3000"};
  Mat               A;

  PetscFunctionBeginUser;
  FOR_EACH(k, unsymmetric) {
    Describe("%s", unsymmetric[k]);
    PetscCall(WorkloadUnderTest(unsymmetric[k], &A));
    PetscCall(ExpectFactors(A, MAT_FACTOR_LU));
    PetscCall(MatDestroy(&A));
  }
  FOR_EACH(k, symmetric) {
    Mat          F;
    MatSalvoInfo info[MAT_FACTOR_CHOLESKY + 1] = {};

    PetscCall(WorkloadUnderTest(symmetric[k], &A));
    FOR_EACH_FACTOR_TYPE(type) {
      Describe("%s, %s", symmetric[k], MatFactorTypes[type]);
      PetscCall(FactorCreate(A, type, &F));
      PetscCall(ExpectSolves(F, A));
      PetscCall(MatSalvoGetInfo(F, &info[type]));
      Expect(info[type].analyses == 1 && !info[type].matched && !info[type].delayedPivots, "a dominant diagonal made pivoting escalate");
      PetscCall(MatDestroy(&F));
    }
    Expect(info[MAT_FACTOR_CHOLESKY].flops < 0.6 * info[MAT_FACTOR_LU].flops, "Cholesky does not halve the flops");
    Expect(info[MAT_FACTOR_CHOLESKY].entries < 0.6 * info[MAT_FACTOR_LU].entries, "Cholesky does not halve the entries");
    PetscCall(MatDestroy(&A));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A matrix with a dominant diagonal, made of diagonal blocks that are banded, and of `arrow` full rows and columns at the start. */
static PetscErrorCode CreateShape(PetscInt n, PetscInt block, PetscInt band, PetscInt arrow, PetscBool symmetric, Mat *A)
{
  PetscScalar *a;
  uint64_t     state = 0;

  PetscFunctionBeginUser;
  PetscCall(PetscCalloc1(n * n, &a));
  for (PetscInt j = 0; j < n; j++) {
    a[j + j * n] += 1;
    for (PetscInt i = j + 1; i < n; i++) {
      if (j >= arrow && (i / block != j / block || i - j > band)) continue;
      a[i + j * n] = RandomEntry(&state);
      a[j + i * n] = symmetric ? Mirror(a[i + j * n]) : RandomEntry(&state);
      a[i + i * n] += 1;
      a[j + j * n] += 1;
    }
  }
  PetscCall(DenseToSparse(n, a, A));
  PetscCall(PetscFree(a));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ExpectShape(PetscInt n, PetscInt block, PetscInt band, PetscInt arrow)
{
  Mat A;

  PetscFunctionBeginUser;
  FOR_EACH_FACTOR_TYPE(type) {
    Describe("n %d, blocks of %d, band %d, arrow %d, %s", (int)n, (int)block, (int)band, (int)arrow, MatFactorTypes[type]);
    PetscCall(CreateShape(n, block, band, arrow, (PetscBool)(type == MAT_FACTOR_CHOLESKY), &A));
    PetscCall(ExpectFactors(A, type));
    PetscCall(MatDestroy(&A));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* One front, on both sides of every size that a tile may have; the empty and the 1 x 1 matrix too. */
static PetscErrorCode DenseBlocks(void)
{
  const PetscInt sizes[] = {0, 1, 2, 3, 7, 8, 9, 15, 16, 17, 31, 32, 33, 63, 64, 65, 127, 128, 129, 257, 530};

  PetscFunctionBeginUser;
  FOR_EACH(k, sizes) PetscCall(ExpectShape(sizes[k], sizes[k], sizes[k], 0));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Shapes(void)
{
  PetscFunctionBeginUser;
  PetscCall(ExpectShape(700, 1, 0, 0));       /* diagonal */
  PetscCall(ExpectShape(900, 900, 1, 0));     /* a chain */
  PetscCall(ExpectShape(800, 800, 37, 0));    /* banded */
  PetscCall(ExpectShape(600, 13, 13, 0));     /* a forest */
  PetscCall(ExpectShape(900, 1, 0, 1));       /* one front with very many children */
  PetscCall(ExpectShape(700, 45, 45, 70));    /* borders wider than the pivots */
  PetscCall(ExpectShape(950, 450, 450, 150)); /* fronts with borders, whose entries are too many to be listed at once */
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Every count of right-hand sides, with padded leading dimensions whose padding must stay as it was. */
static PetscErrorCode ExpectColumns(Mat F, Mat A, PetscInt columns, PetscBool transposed)
{
  Mat          X, B, exact;
  PetscInt     n, touched = 0;
  PetscScalar *x, *b;
  Accuracy     accuracy;

  PetscFunctionBeginUser;
  PetscCall(MatGetSize(A, &n, NULL));
  const PetscInt ldx = n + columns % 3, ldb = n + columns % 5;

  PetscCall(PetscMalloc2(ldx * columns, &x, ldb * columns, &b));
  for (PetscInt k = 0; k < ldx * columns; k++) x[k] = NAN;
  for (PetscInt k = 0; k < ldb * columns; k++) b[k] = NAN;
  PetscCall(SystemCreate(A, transposed, columns, &X, &exact));
  PetscCall(MatDestroy(&X));
  PetscCall(MatCreateSeqDense(PETSC_COMM_SELF, n, columns, x, &X));
  PetscCall(MatCreateSeqDense(PETSC_COMM_SELF, n, columns, b, &B));
  PetscCall(MatDenseSetLDA(X, ldx));
  PetscCall(MatDenseSetLDA(B, ldb));
  PetscCall(MatCopy(exact, B, SAME_NONZERO_PATTERN));
  PetscCall((transposed ? MatMatSolveTranspose : MatMatSolve)(F, B, X));
  PetscCall(AccuracyMeasureColumns(A, transposed, X, exact, &accuracy));
  ExpectAccurate(transposed ? "MatMatSolveTranspose" : "MatMatSolve", accuracy);
  for (PetscInt k = 0; k < ldx * columns; k++) touched += k % ldx >= n && !PetscIsNanScalar(x[k]);
  Expect(!touched, "%d entries of the padding were written", (int)touched);
  PetscCall(MatDestroy(&X));
  PetscCall(MatDestroy(&B));
  PetscCall(MatDestroy(&exact));
  PetscCall(PetscFree2(x, b));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Columns(void)
{
  const char *const names[][2] = {{"convdiff3d:9", "poisson3d:9"}, {"stokes:12", "stokes:12"}};
  Mat               A, F;

  PetscFunctionBeginUser;
  FOR_EACH(k, names) {
    FOR_EACH_FACTOR_TYPE(type) {
      PetscCall(WorkloadUnderTest(names[k][type == MAT_FACTOR_CHOLESKY], &A));
      PetscCall(FactorCreate(A, type, &F));
      for (PetscInt columns = 1; columns <= 70; columns++) {
        Describe("%s, %s, %d columns", names[k][type == MAT_FACTOR_CHOLESKY], MatFactorTypes[type], (int)columns);
        PetscCall(ExpectColumns(F, A, columns, (PetscBool)((columns + k) % 2)));
      }
      PetscCall(MatDestroy(&F));
      PetscCall(MatDestroy(&A));
    }
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Long enough that host operands cross to the GPU in many pieces, and while other columns are being solved. */
static PetscErrorCode LongColumns(void)
{
  const PetscInt counts[] = {1, 17, 30, 50};
  Mat            A, F;

  PetscFunctionBeginUser;
  PetscCall(WorkloadCreateWithPhases("thin2d:9000", PETSC_FALSE, &A));
  PetscCall(FactorCreate(A, MAT_FACTOR_LU, &F));
  FOR_EACH(k, counts) {
    Describe("%d columns", (int)counts[k]);
    PetscCall(ExpectColumns(F, A, counts[k], PETSC_FALSE));
  }
  PetscCall(ExpectBackend(F));
  PetscCall(MatDestroy(&F));
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The solution is all ones. A residual would suffer from the same rounding as it does. */
static PetscErrorCode ExpectOnes(Mat A, Vec b)
{
  Mat       F;
  Vec       x;
  PetscReal error;

  PetscFunctionBeginUser;
  PetscCall(VecDuplicate(b, &x));
  FOR_EACH_FACTOR_TYPE(type) {
    Describe("%s", MatFactorTypes[type]);
    PetscCall(FactorCreate(A, type, &F));
    PetscCall(MatSolve(F, b, x));
    PetscCall(VecShift(x, -1));
    PetscCall(VecNorm(x, NORM_INFINITY, &error));
    Expect(error < ROUNDING(1e-14), "the solution is off by %.1e", (double)error);
    PetscCall(MatDestroy(&F));
  }
  PetscCall(VecDestroy(&x));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* One row and column join all the others. With equal terms in them, rounding errors add up rather than cancel. */
static PetscErrorCode LongRow(void)
{
  const PetscInt n = 200000;
  PetscInt      *lengths;
  Mat            A;
  Vec            b;

  PetscFunctionBeginUser;
  PetscCall(PetscMalloc1(n, &lengths));
  for (PetscInt i = 0; i < n; i++) lengths[i] = i ? 2 : n;
  PetscCall(MatCreateSeqAIJ(PETSC_COMM_SELF, n, n, 0, lengths, &A));
  PetscCall(PetscFree(lengths));
  for (PetscInt i = 0; i < n; i++) {
    PetscCall(MatSetValue(A, 0, i, i ? -0.1 : 0.3 * n, INSERT_VALUES));
    if (i) PetscCall(MatSetValues(A, 1, &i, 2, (PetscInt[]){0, i}, (PetscScalar[]){-0.1, 0.7}, INSERT_VALUES));
  }
  PetscCall(MatAssemblyBegin(A, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(A, MAT_FINAL_ASSEMBLY));
  PetscCall(MatCreateVecs(A, NULL, &b));
  PetscCall(VecSet(b, 0.6));
  PetscCall(VecSetValue(b, 0, 0.2 * n + 0.1, INSERT_VALUES));
  PetscCall(ExpectOnes(A, b));
  PetscCall(VecDestroy(&b));
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The same inside one front, whose two halves are joined by equal entries and otherwise diagonal. It needs no check. */
static PetscErrorCode LongRowsInFront(void)
{
  const PetscInt half = 750, n = 2 * half;
  PetscScalar   *a;
  MatSalvoInfo   info;
  Mat            A, F;
  Vec            b;

  PetscFunctionBeginUser;
  PetscCall(PetscMalloc1(n * n, &a));
  for (PetscInt k = 0; k < n * n; k++)
    a[k] = k % n == k / n ? 0.3 * half : k % n / half == k / n / half ? SALVO_BY_PRECISION(1e-100, 1e-15) : -0.1;
  PetscCall(DenseToSparse(n, a, &A));
  PetscCall(PetscFree(a));
  PetscCall(MatCreateVecs(A, NULL, &b));
  PetscCall(VecSet(b, 0.2 * half));
  PetscCall(ExpectOnes(A, b));
  PetscCall(FactorCreate(A, MAT_FACTOR_LU, &F));
  PetscCall(MatSalvoGetInfo(F, &info));
  Expect(!info.checked, "solves are checked");
  PetscCall(MatDestroy(&F));
  PetscCall(VecDestroy(&b));
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Left to choose, Salvo eliminates a very sparse matrix entry by entry, until its values call for pivoting. */
static PetscErrorCode WithoutFronts(void)
{
  const PetscReal factors[] = {1, -1, 0};

  PetscFunctionBeginUser;
  FOR_EACH_FACTOR_TYPE(type) {
    Mat          A, F;
    MatSalvoInfo info;

    PetscCall(WorkloadCreateWithPhases("tridiagonal:300", PETSC_TRUE, &A));
    PetscCall(FactorCreate(A, type, &F));
    FOR_EACH(k, factors) {
      Describe("%s, times %g", MatFactorTypes[type], factors[k]);
      if (factors[k] != 0) PetscCall(MatScale(A, factors[k]));
      else PetscCall(MatShift(A, 2));
      PetscCall(FactorNumeric(F, A));
      PetscCall(ExpectSolves(F, A));
      PetscCall(MatSalvoGetInfo(F, &info));
      Expect(!info.fronts == (factors[k] != 0), "%d fronts", (int)info.fronts);
    }
    PetscCall(MatDestroy(&F));
    PetscCall(MatDestroy(&A));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The two halves make a solve. For a positive definite A they are L^-1 and L^-H, so |forward(b)|^2 = b . x. */
static PetscErrorCode Halves(void)
{
  const char *const names[] = {"poisson2d:30", "solid3d:6", "stokes:10", "tridiagonal:200"};

  PetscFunctionBeginUser;
  FOR_EACH(k, names) {
    Mat         A, F;
    Vec         b, y, x;
    PetscScalar energy, square;
    Accuracy    accuracy;

    Describe("%s", names[k]);
    PetscCall(WorkloadUnderTest(names[k], &A));
    PetscCall(FactorCreate(A, MAT_FACTOR_CHOLESKY, &F));
    PetscCall(MatCreateVecs(A, &x, &b));
    PetscCall(VecDuplicate(x, &y));
    PetscCall(RandomFillVec(b, k));
    PetscCall(MatForwardSolve(F, b, y));
    PetscCall(MatBackwardSolve(F, y, x));
    PetscCall(AccuracyMeasure(A, PETSC_FALSE, x, b, &accuracy));
    const PetscBool definite = (PetscBool)!strstr(names[k], "stokes");

    /* The halves are not refined, so an indefinite factor's growth shows in them. */
    Expect(accuracy.backwardError < (definite ? ROUNDING(1e-14) : SALVO_BY_PRECISION(1e-11, 1e-3)),
           "the halves leave a backward error of %.1e", (double)accuracy.backwardError);
    PetscCall(VecDot(b, x, &energy));
    PetscCall(VecDot(y, y, &square));
    Expect(!definite || !HermitianUnderTest() || PetscAbsScalar(square - energy) < ROUNDING(1e-12) * PetscRealPart(energy),
           "the forward half gives " SCALAR_FMT ", not " SCALAR_FMT, SCALAR_PARTS(square), SCALAR_PARTS(energy));
    PetscCall(VecDestroy(&b));
    PetscCall(VecDestroy(&y));
    PetscCall(VecDestroy(&x));
    PetscCall(MatDestroy(&F));
    PetscCall(MatDestroy(&A));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* I - c ones(n) is well conditioned, but its small entries grow to about 1 where the pivots change sign. */
static PetscErrorCode SignChange(void)
{
  PetscFunctionBeginUser;
  for (PetscInt n = 40; n < 200; n += 13) {
    const PetscScalar c = (PetscReal)(1.3 + n % 7 * 0.4) / n;
    PetscScalar      *a;
    Accuracy          accuracy;
    Mat               A, F;
    Vec               b, x;

    PetscCall(PetscMalloc1(n * n, &a));
    for (PetscInt k = 0; k < n * n; k++) a[k] = (k % n == k / n) - c;
    PetscCall(DenseToSparse(n, a, &A));
    PetscCall(PetscFree(a));
    PetscCall(MatCreateVecs(A, &x, &b));
    PetscCall(VecSet(b, 0.7));
    for (int variant = 0; variant < 3; variant++) {
      const MatFactorType type = variant == 1 ? MAT_FACTOR_CHOLESKY : MAT_FACTOR_LU;

      Describe("%d rows, variant %d", (int)n, variant);
      /* Negating the row of the one negative pivot leaves them all positive. */
      if (variant == 2) {
        PetscCall(VecSet(x, 1));
        PetscCall(VecSetValue(x, (PetscInt)(1 / PetscRealPart(c)), -1, INSERT_VALUES));
        PetscCall(VecAssemblyBegin(x));
        PetscCall(VecAssemblyEnd(x));
        PetscCall(MatDiagonalScale(A, x, NULL));
        PetscCall(VecPointwiseMult(b, b, x));
      }
      PetscCall(FactorCreate(A, type, &F));
      PetscCall(MatSolve(F, b, x));
      PetscCall(AccuracyMeasure(A, PETSC_FALSE, x, b, &accuracy));
      ExpectAccurate("the solve", accuracy);
      PetscCall(MatDestroy(&F));
    }
    PetscCall(VecDestroy(&b));
    PetscCall(VecDestroy(&x));
    PetscCall(MatDestroy(&A));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  const Check checks[] = {
      {"workloads", Workloads},    {"dense_blocks", DenseBlocks},    {"shapes", Shapes},    {"columns", Columns},
      {"halves", Halves},          {"long_columns", LongColumns},    {"long_row", LongRow}, {"full_front", LongRowsInFront},
      {"sign_change", SignChange}, {"without_fronts", WithoutFronts}};

  return ChecksRun(argc, argv, help, checks, PETSC_STATIC_ARRAY_LENGTH(checks));
}

/*TEST

  test:
    timeoutfactor: 2
    args: -mat_salvo_backend {{host cuda}separate output} -only workloads,dense_blocks,shapes,columns,halves,long_columns,long_row,full_front
    output_file: output/solves.out

  test:
    suffix: auto
    args: -only dense_blocks,shapes,halves,long_row,without_fronts

  test:
    suffix: signs
    args: -mat_salvo_backend {{auto host cuda}separate output} -only sign_change
    output_file: output/solves_signs.out

  testset:
    timeoutfactor: 2
    args: -mat_salvo_backend host -only workloads,dense_blocks,shapes,columns,halves,long_columns,long_row,full_front
    output_file: output/solves.out
    test:
      suffix: avx2
      env: GLIBC_TUNABLES=glibc.cpu.hwcaps=-AVX512F
    test:
      suffix: portable
      env: GLIBC_TUNABLES=glibc.cpu.hwcaps=-AVX512F,-AVX2

TEST*/
