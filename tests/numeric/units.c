static const char help[] = "Checks well-conditioned matrices whose rows and columns are in units far apart.\n";

#include <check.h>

#define N     24
#define SEEDS 30

/* Each row and column is scaled by 2 to at most plus or minus one of these powers. */
static const int reaches[] = {SALVO_BY_PRECISION(25, 8), SALVO_BY_PRECISION(150, 16), SALVO_BY_PRECISION(400, 28)};

/* A is diag(units[0]) plain diag(units[1]), exactly. */
typedef struct {
  Mat    plain, A;
  Vec    units[2];
  double logarithm; /* of the product of all units */
} Scaled;

static PetscErrorCode ScaledCreate(Mat plain, MatFactorType type, int reach, uint64_t seed, Scaled *scaled)
{
  PetscFunctionBeginUser;
  *scaled = (Scaled){.plain = plain};
  PetscCall(MatCreateVecs(plain, &scaled->units[1], &scaled->units[0]));
  for (int side = 0; side < 2; side++) {
    uint64_t     state = Hash(2 * seed + (side && type == MAT_FACTOR_LU));
    PetscScalar *units;

    PetscCall(VecGetArrayWrite(scaled->units[side], &units));
    for (PetscInt i = 0; i < N; i++) {
      const int exponent = (int)(RandomUniform(&state) * (2 * reach + 1)) - reach;

      units[i] = (PetscReal)ldexp(1, exponent);
      scaled->logarithm += M_LN2 * exponent;
    }
    PetscCall(VecRestoreArrayWrite(scaled->units[side], &units));
  }
  PetscCall(MatDuplicate(plain, MAT_COPY_VALUES, &scaled->A));
  PetscCall(MatDiagonalScale(scaled->A, scaled->units[0], scaled->units[1]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ScaledDestroy(Scaled *scaled)
{
  PetscFunctionBeginUser;
  PetscCall(MatDestroy(&scaled->A));
  for (int side = 0; side < 2; side++) PetscCall(VecDestroy(&scaled->units[side]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* If singular, the last row and column repeat the first. */
static PetscErrorCode PlainCreate(MatFactorType type, PetscBool singular, uint64_t seed, PetscScalar a[N * N], Mat *plain)
{
  PetscInt index[N];
  Mat      random;

  PetscFunctionBeginUser;
  for (PetscInt i = 0; i < N; i++) index[i] = i % (N - singular);
  PetscCall(RandomMatrixCreate(N - singular, 0.3, type, seed, &random));
  for (PetscInt k = 0; k < N * N; k++) PetscCall(MatGetValue(random, index[k % N], index[k / N], &a[k]));
  PetscCall(DenseToSparse(N, a, plain));
  if (type == MAT_FACTOR_CHOLESKY) PetscCall(MarkSymmetry(*plain));
  PetscCall(MatDestroy(&random));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Tries a new factor of each matrix, and for odd seeds one that had it in other units before. a holds the plain matrix. */
static PetscErrorCode ForEachFactor(PetscBool singular, PetscErrorCode (*expect)(Mat F, const Scaled *, const PetscScalar a[]))
{
  PetscFunctionBeginUser;
  for (uint64_t seed = 1; seed <= SEEDS; seed++) {
    FOR_EACH_FACTOR_TYPE(type) {
      FOR_EACH(k, reaches) {
        PetscScalar a[N * N];
        Mat         plain, F;
        Scaled      earlier, scaled;

        Describe("seed %d, %s, reach %d", (int)seed, MatFactorTypes[type], reaches[k]);
        PetscCall(PlainCreate(type, singular, seed, a, &plain));
        PetscCall(ScaledCreate(plain, type, reaches[k], seed + seed % 2 * SEEDS, &earlier));
        PetscCall(ScaledCreate(plain, type, reaches[k], seed, &scaled));
        PetscCall(FactorCreate(earlier.A, type, &F));
        if (seed % 2) PetscCall(FactorNumeric(F, scaled.A));
        PetscCall(ExpectBackend(F));
        PetscCall(expect(F, &scaled, a));
        PetscCall(MatDestroy(&F));
        PetscCall(ScaledDestroy(&earlier));
        PetscCall(ScaledDestroy(&scaled));
        PetscCall(MatDestroy(&plain));
      }
    }
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ExpectPlainInertia(Mat F, const PetscScalar a[])
{
  MatSalvoInfo info;
  PetscInt     inertia[3];

  PetscFunctionBeginUser;
  PetscCall(MatSalvoGetInfo(F, &info));
  if (!info.hermitian) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(DenseInertia(N, a, inertia));
  PetscCall(ExpectInertia(F, inertia));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ExpectMeasures(Mat F, const Scaled *scaled, const PetscScalar a[])
{
  PetscScalar logarithm, phase;
  PetscInt    sign;
  double      exact;

  PetscFunctionBeginUser;
  PetscCall(ExpectPlainInertia(F, a));
  PetscCall(DenseDeterminant(scaled->plain, &exact, &phase));
  PetscCall(MatSalvoGetLogDeterminant(F, &logarithm, &sign));

  const PetscScalar ratio = (PetscReal)sign * PetscExpScalar(logarithm - (PetscReal)(exact + scaled->logarithm)) / phase;

  Expect(PetscAbsScalar(ratio - 1) < SALVO_BY_PRECISION(1e-10, 1e-2), "the determinant is " SCALAR_FMT " times LAPACK's",
         SCALAR_PARTS(ratio));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Measures(void)
{
  return ForEachFactor(PETSC_FALSE, ExpectMeasures);
}

/* b is random in the plain matrix's units, and then in the user's, where the rounding of x leaves a residual far above b. Either way x is
   compared in the plain units, since a norm in the user's sees only a few rows. */
static PetscErrorCode ExpectPlainSolutions(Mat F, const Scaled *scaled, const PetscScalar a[])
{
  Vec b, x, expected;

  PetscFunctionBeginUser;
  PetscCall(MatCreateVecs(scaled->A, &x, &b));
  PetscCall(VecDuplicate(x, &expected));
  for (int users = 0; users < 2; users++) {
    PetscReal size, error;

    PetscCall(RandomFillVec(b, users));
    if (!users) PetscCall(VecPointwiseMult(b, b, scaled->units[0]));
    PetscCall(MatSolve(F, b, x));
    PetscCall(VecPointwiseMult(x, x, scaled->units[1]));
    PetscCall(VecPointwiseDivide(b, b, scaled->units[0]));
    PetscCall(DenseSolve(N, a, b, expected));
    PetscCall(VecNorm(expected, NORM_1, &size));
    PetscCall(VecAXPY(x, -1, expected));
    PetscCall(VecNorm(x, NORM_1, &error));
    Expect(error <= SALVO_BY_PRECISION(1e-8, 1e-2) * size, "x is off by %.1e for b in the %s units", (double)(error / size),
           users ? "user's" : "plain");
  }
  PetscCall(VecDestroy(&b));
  PetscCall(VecDestroy(&x));
  PetscCall(VecDestroy(&expected));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Solutions(void)
{
  return ForEachFactor(PETSC_FALSE, ExpectPlainSolutions);
}

static PetscErrorCode ExpectNullity(Mat F, const Scaled *scaled, const PetscScalar a[])
{
  MatSalvoInfo info;
  PetscReal    values[N];

  PetscFunctionBeginUser;
  PetscCall(DenseSingularValues(N, a, values));
  PetscCall(MatSalvoGetInfo(F, &info));
  Expect(info.nullPivots == (values[N - 1] < N * PETSC_MACHINE_EPSILON * values[0]), "%d null pivots", (int)info.nullPivots);
  PetscCall(ExpectPlainInertia(F, a));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode NullPivots(void)
{
  PetscFunctionBeginUser;
  PetscCall(PetscOptionsSetValue(NULL, "-mat_salvo_null_pivots", NULL));
  PetscCall(ForEachFactor(PETSC_FALSE, ExpectNullity));
  PetscCall(ForEachFactor(PETSC_TRUE, ExpectNullity));
  PetscCall(PetscOptionsClearValue(NULL, "-mat_salvo_null_pivots"));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* b is in the range of A. With no null pivots allowed, a solve may fail, but not pass with a wrong x. */
static PetscErrorCode ExpectStableOrFailed(Mat F, const Scaled *scaled, const PetscScalar a[])
{
  MatFactorError error;
  Accuracy       accuracy;
  Vec            b, x;

  PetscFunctionBeginUser;
  PetscCall(MatCreateVecs(scaled->A, &x, &b));
  PetscCall(RandomFillVec(x, 0));
  PetscCall(MatMult(scaled->A, x, b));
  PetscCall(MatSolve(F, b, x));
  PetscCall(MatFactorGetError(F, &error));
  PetscCall(AccuracyMeasure(scaled->A, PETSC_FALSE, x, b, &accuracy));
  Expect(error ? isinf(accuracy.backwardError) : accuracy.backwardError <= ROUNDING(1e-14), "error %d, with backward error %.1e",
         (int)error, (double)accuracy.backwardError);
  PetscCall(VecDestroy(&b));
  PetscCall(VecDestroy(&x));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Singular(void)
{
  return ForEachFactor(PETSC_TRUE, ExpectStableOrFailed);
}

static PetscErrorCode ExpectSchur(Mat F, Mat A, IS set)
{
  Mat       S, expected;
  PetscReal size, error;

  PetscFunctionBeginUser;
  PetscCall(DenseSchurComplement(A, set, &expected));
  PetscCall(MatNorm(expected, NORM_INFINITY, &size));
  PetscCall(MatFactorGetSchurComplement(F, &S, NULL));
  PetscCall(MatAXPY(expected, -1, S, SAME_NONZERO_PATTERN));
  PetscCall(MatFactorRestoreSchurComplement(F, &S, MAT_FACTOR_SCHUR_UNFACTORED));
  PetscCall(MatNorm(expected, NORM_INFINITY, &error));
  Expect(error <= ROUNDING(1e-11) * size, "the complement is off by %.1e", (double)(error / size));
  PetscCall(MatDestroy(&expected));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The scaling that a matching found for earlier values must not make a well-conditioned matrix look singular. */
static PetscErrorCode EarlierUnits(void)
{
  PetscFunctionBeginUser;
  for (uint64_t seed = 1; seed <= 8; seed++) {
    FOR_EACH_FACTOR_TYPE(type) {
      Mat    A, F;
      IS     set;
      Scaled earlier;

      Describe("seed %d, %s", (int)seed, MatFactorTypes[type]);
      PetscCall(RandomMatrixCreate(N, 0.3, type, seed, &A));
      PetscCall(ScaledCreate(A, type, SALVO_BY_PRECISION(60, 14), seed, &earlier));
      PetscCall(ISCreateStride(PETSC_COMM_SELF, 2, N / 2 - 1, 1, &set));
      PetscCall(MatGetFactor(A, MATSOLVERSALVO, type, &F));
      PetscCall(MatFactorSetSchurIS(F, set));
      PetscCall(FactorSymbolic(F, earlier.A));
      PetscCall(FactorNumeric(F, earlier.A));
      PetscCall(FactorNumeric(F, A));
      PetscCall(ExpectSchur(F, A, set));
      PetscCall(ExpectDeterminant(F, A, ROUNDING(1e-11)));
      PetscCall(ExpectSolves(F, A));
      PetscCall(ISDestroy(&set));
      PetscCall(MatDestroy(&F));
      PetscCall(ScaledDestroy(&earlier));
      PetscCall(MatDestroy(&A));
    }
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  const Check checks[] = {{"measures", Measures},
                          {"solutions", Solutions},
                          {"null_pivots", NullPivots},
                          {"singular", Singular},
                          {"earlier_units", EarlierUnits}};

  return ChecksRun(argc, argv, help, checks, PETSC_STATIC_ARRAY_LENGTH(checks));
}

/*TEST

  test:
    args: -mat_salvo_backend {{auto host cuda}separate output}
    output_file: output/units.out

TEST*/
