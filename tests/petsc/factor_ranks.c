static const char help[] = "Factors parallel and nested matrices, on 1 to 4 ranks of which some hold no rows.\n";

#include <events.h>
#include "support/ranks.h"

/* A refactorization moves values alone, and analyses nothing. */
static PetscErrorCode ExpectRefactors(Mat F, Mat A, Mat reference)
{
  MatSalvoInfo before, after;
  MatInfo      sizes;
  int          plans;

  PetscFunctionBeginUser;
  PetscCall(MatSalvoGetInfo(F, &before));
  PetscCall(MatScale(A, -2));
  PetscCall(MatScale(reference, -2));
  PetscCall(EventsTake("SalvoGatherPlan", &plans));
  Expect(!!plans == (ranks > 1), "%d plans for gathering", plans);
  PetscCall(FactorNumeric(F, A));
  PetscCall(EventsExpect("SalvoGatherPlan", 0, "a refactorization"));
  PetscCall(ExpectSolves(F, reference));
  PetscCall(MatSalvoGetInfo(F, &after));
  PetscCall(MatGetInfo(F, MAT_LOCAL, &sizes));
  Expect(after.analyses == before.analyses && after.entries > 0 && sizes.nz_used == after.entries, "%d analyses after %d, %g entries",
         (int)after.analyses, (int)before.analyses, after.entries);
  PetscCall(ExpectSameOnAll("the number of entries", after.entries));
  PetscCall(ExpectSameOnAll("the memory", sizes.memory));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ExpectFormat(const char *name, MatType format, PetscInt bs, MatFactorType type, int empty)
{
  Mat A, reference, F;

  PetscFunctionBeginUser;
  Describe("%s as %s with blocks of %d, %s, on %d ranks, with %d empty", name, format, (int)bs, MatFactorTypes[type], ranks, empty);
  bs = FormatBlockSize(format, bs);
  PetscCall(CreateParallel(name, format, bs, empty, empty, &A));
  PetscCall(CreateParallel(name, MATMPIAIJ, bs, empty, empty, &reference));
  PetscCall(EventsTake("SalvoGatherPlan", &(int){0}));
  PetscCall(FactorCreate(A, type, &F));
  PetscCall(ExpectRefactors(F, A, reference));
  PetscCall(MatDestroy(&F));
  PetscCall(MatDestroy(&reference));
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Formats(void)
{
  PetscFunctionBeginUser;
  PetscCall(ExpectFormat("convdiff2d:18", MATMPIAIJ, 1, MAT_FACTOR_LU, ranks));
  PetscCall(ExpectFormat("convdiff2d:170", MATMPIAIJ, 1, MAT_FACTOR_LU, 0)); /* threads share out its values */
  PetscCall(ExpectFormat("convdiff2d:18", MATMPIBAIJ, 3, MAT_FACTOR_LU, 0));
  PetscCall(ExpectFormat("stokes:9", MATMPIAIJ, 1, MAT_FACTOR_CHOLESKY, 0));
  PetscCall(ExpectFormat("solid3d:4", MATMPIBAIJ, 3, MAT_FACTOR_CHOLESKY, 1));
  PetscCall(ExpectFormat("solid3d:4", MATMPISBAIJ, 3, MAT_FACTOR_CHOLESKY, ranks - 1));
  PetscCall(ExpectFormat("stokes:9", MATMPISBAIJ, 2, MAT_FACTOR_LU, ranks));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CudaFormats(void)
{
  Mat A, F;
  Vec x, b;

  PetscFunctionBeginUser;
  FOR_EACH_FACTOR_TYPE(type) PetscCall(ExpectFormat("stokes:9", MATMPIAIJCUSPARSE, 1, type, ranks));
  PetscCall(CreateParallel("convdiff2d:18", MATMPIAIJCUSPARSE, 1, ranks, ranks, &A));
  PetscCall(FactorCreate(A, MAT_FACTOR_LU, &F));
  PetscCall(MatCreateVecs(A, &x, &b));
  PetscCall(VecSet(x, 1));
  PetscCall(MatMult(A, x, b));
  PetscCall(VecSet(x, 0));
  PetscCall(MatSolve(F, b, x));
  PetscCall(VecShift(x, -1));

  PetscReal error;

  PetscCall(VecNorm(x, NORM_2, &error));
  Expect(error < SALVO_BY_PRECISION(1e-10, 1e-3), "with CUDA vectors the error is %g", (double)error);
  PetscCall(VecDestroy(&x));
  PetscCall(VecDestroy(&b));
  PetscCall(MatDestroy(&F));
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ExpectNestedVectors(Mat F, Mat nest)
{
  Vec       x, b, r;
  PetscReal residual;

  PetscFunctionBeginUser;
  PetscCall(MatNestSetVecType(nest, VECNEST));
  PetscCall(MatCreateVecs(nest, &x, &b));
  PetscCall(VecDuplicate(b, &r));
  PetscCall(VecSetRandom(b, NULL));
  PetscCall(MatSolve(F, b, x));
  PetscCall(MatMult(nest, x, r));
  PetscCall(VecAXPY(r, -1, b));
  PetscCall(VecNorm(r, NORM_2, &residual));
  Expect(residual < SALVO_BY_PRECISION(1e-11, 1e-3), "with nested vectors the residual is %g", residual);
  PetscCall(VecDestroy(&x));
  PetscCall(VecDestroy(&b));
  PetscCall(VecDestroy(&r));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* [K G^T; G 0], with a block that is missing and one that is an implicit transpose. */
static PetscErrorCode Nests(void)
{
  PetscFunctionBeginUser;
  FOR_EACH_FACTOR_TYPE(type) {
    Mat blocks[4] = {}, nest, reference, F;

    Describe("a nest, %s, on %d ranks", MatFactorTypes[type], ranks);
    PetscCall(CreateParallel("poisson2d:10", MATMPIAIJ, 1, 1, 1, &blocks[0]));
    PetscCall(CreateParallel("convdiff2d:10", MATMPIAIJ, 1, 1, 1, &blocks[2]));
    PetscCall(MatDuplicate(blocks[2], MAT_COPY_VALUES, &reference));
    PetscCall((HermitianUnderTest() && SALVO_COMPLEX ? MatCreateHermitianTranspose : MatCreateTranspose)(reference, &blocks[1]));
    PetscCall(MatDestroy(&reference));
    PetscCall(MatCreateNest(comm, 2, NULL, 2, NULL, blocks, &nest));
    PetscCall(MatComputeOperator(nest, MATAIJ, &reference));
    PetscCall(FactorCreate(nest, type, &F));
    if (type == MAT_FACTOR_CHOLESKY) PetscCall(HermitianUnderTest() ? ExpectInertia(F, (PetscInt[]){100, 0, 100}) : ExpectNoInertia(F));
    PetscCall(ExpectRefactors(F, nest, reference));
    PetscCall(ExpectNestedVectors(F, nest));
    FOR_EACH(k, blocks) PetscCall(MatDestroy(&blocks[k]));
    PetscCall(MatDestroy(&F));
    PetscCall(MatDestroy(&reference));
    PetscCall(MatDestroy(&nest));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Only the rank with the last row sees that the pattern has changed. */
static PetscErrorCode Patterns(void)
{
  Mat A, F;

  PetscFunctionBeginUser;
  Describe("a new entry, on %d ranks", ranks);
  PetscCall(CreateParallel("convdiff2d:10", MATMPIAIJ, 1, 0, 0, &A));
  PetscCall(FactorCreate(A, MAT_FACTOR_LU, &F));
  PetscCall(MatSetOption(A, MAT_NEW_NONZERO_LOCATION_ERR, PETSC_FALSE));
  PetscCall(MatSetOption(A, MAT_NEW_NONZERO_ALLOCATION_ERR, PETSC_FALSE));
  PetscCall(MatSetValue(A, 99, 0, 0.5, INSERT_VALUES));
  PetscCall(MatAssemblyBegin(A, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(A, MAT_FINAL_ASSEMBLY));
  PetscCall(FactorNumeric(F, A));
  PetscCall(ExpectSolves(F, A));
  PetscCall(MatDestroy(&F));
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The matrix's columns are dealt out otherwise than its rows, and so is x otherwise than b. */
static PetscErrorCode Layouts(void)
{
  Mat      A, F;
  Vec      x, b;
  Accuracy accuracy;

  PetscFunctionBeginUser;
  Describe("on %d ranks", ranks);
  PetscCall(CreateParallel("convdiff2d:10", MATMPIAIJ, 1, 0, 1, &A));
  PetscCall(FactorCreate(A, MAT_FACTOR_LU, &F));
  PetscCall(MatCreateVecs(A, &x, &b));
  PetscCall(RandomFillVec(b, 0));
  PetscCall(MatSolve(F, b, x));
  PetscCall(AccuracyMeasure(A, PETSC_FALSE, x, b, &accuracy));
  ExpectAccurate("MatSolve", accuracy);
  PetscCall(VecDestroy(&x));
  PetscCall(VecDestroy(&b));
  PetscCall(MatDestroy(&F));
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* More columns than a pass takes, solved in place and given as rows; and the two halves of a solve. */
static PetscErrorCode Solves(void)
{
  Mat      A, F, X, B, Bt;
  Vec      x, y, b;
  Accuracy accuracy;

  PetscFunctionBeginUser;
  Describe("on %d ranks", ranks);
  PetscCall(CreateParallel("poisson2d:12", MATMPIAIJ, 1, 1, 1, &A));
  PetscCall(FactorCreate(A, MAT_FACTOR_CHOLESKY, &F));
  PetscCall(SystemCreate(A, PETSC_FALSE, 35, &X, &B));
  PetscCall(MatCopy(B, X, SAME_NONZERO_PATTERN));
  PetscCall(MatMatSolve(F, X, X));
  PetscCall(AccuracyMeasureColumns(A, PETSC_FALSE, X, B, &accuracy));
  ExpectAccurate("the solve for 35 columns", accuracy);
  PetscCall(MatTranspose(B, MAT_INITIAL_MATRIX, &Bt));
  PetscCall(MatZeroEntries(X));
  PetscCall(MatMatTransposeSolve(F, Bt, X));
  PetscCall(MatDestroy(&Bt));
  PetscCall(AccuracyMeasureColumns(A, PETSC_FALSE, X, B, &accuracy));
  ExpectAccurate("the solve for 35 rows", accuracy);
  PetscCall(MatCreateVecs(A, &x, &b));
  PetscCall(VecDuplicate(x, &y));
  PetscCall(MatGetColumnVector(B, b, 0));
  PetscCall(MatForwardSolve(F, b, y));
  PetscCall(MatBackwardSolve(F, y, x));
  PetscCall(AccuracyMeasure(A, PETSC_FALSE, x, b, &accuracy));
  ExpectAccurate("the two halves", accuracy);
  PetscCall(VecDestroy(&x));
  PetscCall(VecDestroy(&y));
  PetscCall(VecDestroy(&b));
  PetscCall(MatDestroy(&X));
  PetscCall(MatDestroy(&B));
  PetscCall(MatDestroy(&F));
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The tridiagonal matrix (-1, 2, -1) of size n has determinant n + 1, and for odd n the condition number (n + 1)^2 / 2. */
static PetscErrorCode Measures(void)
{
  Mat         whole, A, F;
  PetscScalar logarithm;
  PetscReal   condition;
  PetscInt    sign;

  PetscFunctionBeginUser;
  Describe("on %d ranks", ranks);
  PetscCall(DenseToSparse(3, (PetscScalar[]){2, -1, 0, -1, 2, -1, 0, -1, 2}, &whole));
  PetscCall(Distribute(whole, MATMPIAIJ, 1, 0, 0, &A));
  PetscCall(FactorCreate(A, MAT_FACTOR_LU, &F));
  PetscCall(MatSalvoGetLogDeterminant(F, &logarithm, &sign));
  PetscCall(MatSalvoEstimateCondition(F, &condition));
  Expect(PetscAbsScalar((PetscReal)sign * PetscExpScalar(logarithm) - 4) + fabs(condition - 8) < ROUNDING(1e-13),
         "%d exp(" SCALAR_FMT "), with condition %g", (int)sign, SCALAR_PARTS(logarithm), condition);
  PetscCall(MatDestroy(&F));
  PetscCall(MatDestroy(&A));
  PetscCall(MatDestroy(&whole));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Each rank names three rows, and the first gets the whole complement. */
static PetscErrorCode Schur(void)
{
  Mat       whole, A, F, S, exact;
  IS        own, all;
  PetscInt  size;
  PetscReal difference;

  PetscFunctionBeginUser;
  Describe("on %d ranks", ranks);
  PetscCall(WorkloadUnderTest("convdiff2d:10", &whole));
  PetscCall(Distribute(whole, MATMPIAIJ, 1, 0, 0, &A));
  PetscCall(ISCreateStride(comm, 3, 90 - 20 * rank, 1, &own));
  PetscCall(MatGetFactor(A, MATSOLVERSALVO, MAT_FACTOR_LU, &F));
  PetscCall(MatFactorSetSchurIS(F, own));
  PetscCall(FactorSymbolic(F, A));
  PetscCall(FactorNumeric(F, A));
  PetscCall(ExpectSolves(F, A));
  PetscCall(MatFactorGetSchurComplement(F, &S, NULL));
  PetscCall(MatGetSize(S, &size, NULL));
  Expect(size == (rank ? 0 : 3 * ranks), "rank %d has a complement of %d rows", rank, (int)size);
  PetscCall(ISAllGather(own, &all));
  if (!rank) {
    PetscCall(DenseSchurComplement(whole, all, &exact));
    PetscCall(MatAXPY(exact, -1, S, SAME_NONZERO_PATTERN));
    PetscCall(MatNorm(exact, NORM_FROBENIUS, &difference));
    Expect(difference < ROUNDING(1e-12), "the complement is off by %g", difference);
    PetscCall(MatDestroy(&exact));
  }
  PetscCall(ISDestroy(&all));
  PetscCall(ISDestroy(&own));
  PetscCall(MatDestroy(&F));
  PetscCall(MatDestroy(&A));
  PetscCall(MatDestroy(&whole));
  PetscFunctionReturn(PETSC_SUCCESS);
}

DEFINE_CHECK(Formats)
DEFINE_CHECK(CudaFormats)
DEFINE_CHECK(Nests)
DEFINE_CHECK(Patterns)
DEFINE_CHECK(Layouts)
DEFINE_CHECK(Solves)
DEFINE_CHECK(Measures)
DEFINE_CHECK(Schur)

int main(int argc, char **argv)
{
  const Check checks[] = {
      {"formats", CheckFormats},         {"nests", CheckNests},       {"patterns", CheckPatterns}, {"layouts", CheckLayouts},
      {"solves", CheckSolves},           {"measures", CheckMeasures}, {"schur", CheckSchur},

      {"cuda_formats", CheckCudaFormats}};

  return ChecksRun(argc, argv, help, checks, PETSC_STATIC_ARRAY_LENGTH(checks));
}

/*TEST

  test:
    nsize: 4
    args: -mat_salvo_backend {{host cuda}separate output} -only formats,nests,patterns,layouts,solves,measures,schur
    output_file: output/factor_ranks.out

  test:
    suffix: cuda_types
    requires: cuda
    nsize: 2
    args: -mat_salvo_backend cuda -only cuda_formats

TEST*/
