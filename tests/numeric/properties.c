static const char help[] = "Compares Salvo with dense LAPACK on seeded random matrices. -seeds N runs more; -seed S runs one.\n";

#include <check.h>
#include <events.h>

typedef enum { RANDOM, ZERO_DIAGONAL, SCALED, SKEW, REDUCIBLE, DENSE_ROWS, TINY_DIAGONAL, SADDLE, DEFICIENT, DEFINITE, CANCELLING } Family;

typedef struct {
  Family        family;
  MatFactorType type;
  uint64_t      state;
  PetscInt      n;
  PetscScalar  *a;
  PetscInt     *shuffle;
} Sample;

static PetscInt RandomBelow(Sample *sample, PetscInt limit)
{
  return (PetscInt)(RandomUniform(&sample->state) * limit);
}

/* Sets an entry, and its mirror image where the family has one. Rows and columns are shuffled alike. */
static void Put(Sample *sample, PetscInt row, PetscInt column, PetscScalar value)
{
  const PetscInt i = sample->shuffle[row], j = sample->shuffle[column], n = sample->n;

  if (i == j && (sample->family == ZERO_DIAGONAL || sample->family == SKEW)) return;
  if (i == j && sample->family == TINY_DIAGONAL) value *= PetscPowRealInt(10, -RandomBelow(sample, SALVO_BY_PRECISION(18, 10)));
  if (sample->family == SADDLE && PetscMin(row, column) >= 2 * n / 3) return;
  if (sample->family == REDUCIBLE && (sample->type == MAT_FACTOR_LU ? row / 8 > column / 8 : row / 8 != column / 8)) return;
  if (i == j && sample->type == MAT_FACTOR_CHOLESKY) value = SalvoRealIf(HermitianUnderTest(), value);
  sample->a[i + j * n] = value;
  if (sample->type == MAT_FACTOR_CHOLESKY) sample->a[j + i * n] = Mirror(value);
  if (sample->family == SKEW) sample->a[j + i * n] = -Mirror(value);
}

/* Makes some rows and columns exact copies of others, and one of each empty. */
static void LowerRank(Sample *sample)
{
  const PetscInt n = sample->n;

  for (PetscInt copies = 1 + RandomBelow(sample, 4); copies; copies--) {
    const PetscInt    from = RandomBelow(sample, n), to = (from + 1 + RandomBelow(sample, n - 1)) % n;
    const PetscScalar factor = copies == 4 ? 0 : SALVO_COMPLEX && copies % 2 ? SalvoFromParts(0, 2) : -2;

    for (PetscInt k = 0; k < n; k++) sample->a[to + k * n] = factor * sample->a[from + k * n];
    for (PetscInt k = 0; k < n && sample->type == MAT_FACTOR_CHOLESKY; k++)
      sample->a[k + to * n] = Mirror(factor) * sample->a[k + from * n];
  }
}

/* Each diagonal entry outweighs the rest of its row. */
static void RaiseDiagonal(Sample *sample)
{
  const PetscInt n = sample->n;

  for (PetscInt i = 0; i < n; i++) {
    PetscReal sum = 0.1;

    for (PetscInt j = 0; j < n; j++) sum += PetscAbsScalar(sample->a[i + j * n]);
    sample->a[i + i * n] += sum;
  }
}

/* Pairs of rows get one pattern, which keeps them together, and a large block of rank one. A matching takes its pivots from that, and the
   second of them then cancels. */
static void PlantSingularPairs(Sample *sample)
{
  const PetscInt n = sample->n, *at = sample->shuffle;

  for (PetscInt k = 0; k < n * n; k++) {
    const PetscInt i = k % n, j = k / n;

    for (int e = 1; e < 4 && sample->a[at[i] + at[j] * n] != 0; e++) Put(sample, i ^ e % 2, j ^ e / 2, RandomEntry(&sample->state));
  }
  for (PetscInt i = 0; i < n; i += 2) {
    const PetscScalar phase = SalvoWithPhase(1, RandomEntry(&sample->state));

    Put(sample, i, i, 4);
    Put(sample, i + 1, i, 4 * phase);
    Put(sample, i, i + 1, 4 * Mirror(phase));
    Put(sample, i + 1, i + 1, 4 * phase * Mirror(phase));
  }
}

static PetscErrorCode SampleCreate(Family family, MatFactorType type, PetscInt seed, Sample *sample)
{
  PetscFunctionBeginUser;
  *sample = (Sample){.family = family, .type = type, .state = Hash(16 * (uint64_t)seed + family)};
  const PetscInt n = sample->n = 2 * (2 + RandomBelow(sample, seed % 3 ? 25 : 110)), perRow = 1 + RandomBelow(sample, 5);

  PetscCall(PetscCalloc2(n * n, &sample->a, n, &sample->shuffle));
  for (PetscInt i = 0; i < n; i++) {
    const PetscInt j = RandomBelow(sample, i + 1);

    sample->shuffle[i] = sample->shuffle[j];
    sample->shuffle[j] = i;
  }
  for (PetscInt i = 0; i < n; i++) {
    for (PetscInt k = 0; k < perRow; k++) {
      const PetscInt j = RandomBelow(sample, n);

      Put(sample, i, j, RandomEntry(&sample->state));
    }
    if (family != RANDOM || seed % 2) Put(sample, i, i, RandomEntry(&sample->state));
    /* A perfect matching off the diagonal, so that the pattern itself is not singular. */
    Put(sample, i, family == REDUCIBLE ? i ^ 1 : n - 1 - i, RandomEntry(&sample->state));
    for (PetscInt k = 0; k < 2 && family == DENSE_ROWS; k++) {
      Put(sample, k, i, RandomEntry(&sample->state));
      Put(sample, i, n - 1 - k, RandomEntry(&sample->state));
    }
  }
  if (family == DEFICIENT) LowerRank(sample);
  if (family == DEFINITE) RaiseDiagonal(sample);
  if (family == CANCELLING) PlantSingularPairs(sample);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ExpectLapackInertia(const Sample *sample, Mat F)
{
  PetscInt inertia[3] = {};

  PetscFunctionBeginUser;
  if (sample->type != MAT_FACTOR_CHOLESKY) PetscFunctionReturn(PETSC_SUCCESS);
  if (HermitianUnderTest()) PetscCall(DenseInertia(sample->n, sample->a, inertia));
  PetscCall(HermitianUnderTest() ? ExpectInertia(F, inertia) : ExpectNoInertia(F));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Powers of two scale without rounding, and so keep a symmetric matrix symmetric. In double precision they reach 1e15. */
static PetscErrorCode FillScale(Sample *sample, Vec scale)
{
  const int    reach = SALVO_BY_PRECISION(50, 20);
  PetscScalar *values;

  PetscFunctionBeginUser;
  PetscCall(VecGetArrayWrite(scale, &values));
  for (PetscInt i = 0; i < sample->n; i++)
    values[i] = sample->family == SCALED ? ldexp(1, (int)RandomBelow(sample, 2 * reach + 1) - reach) : 1;
  PetscCall(VecRestoreArrayWrite(scale, &values));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Salvo solves diag(rows) M diag(columns). Undoing the scaling must give LAPACK's solution for M, as nearly as M's condition allows. */
static PetscErrorCode ExpectLikeLapack(Sample *sample, PetscReal condition)
{
  Mat       A, F;
  Vec       scale[2], b, x, reference;
  PetscReal size, difference;

  PetscFunctionBeginUser;
  PetscCall(DenseToSparse(sample->n, sample->a, &A));
  PetscCall(MatCreateVecs(A, &scale[0], &scale[1]));
  PetscCall(MatCreateVecs(A, &x, &b));
  PetscCall(VecDuplicate(x, &reference));
  for (int side = 0; side < 2; side++) PetscCall(FillScale(sample, scale[side]));
  if (sample->type == MAT_FACTOR_CHOLESKY) PetscCall(VecCopy(scale[0], scale[1]));
  PetscCall(MatDiagonalScale(A, scale[0], scale[1]));
  PetscCall(FactorCreate(A, sample->type, &F));
  PetscCall(ExpectLapackInertia(sample, F));

  PetscCall(RandomFillVec(b, sample->state));
  PetscCall(DenseSolve(sample->n, sample->a, b, reference));
  PetscCall(VecPointwiseMult(b, b, scale[0]));
  PetscCall(MatSolve(F, b, x));
  PetscCall(VecPointwiseMult(x, x, scale[1]));
  PetscCall(VecAXPY(x, -1, reference));
  PetscCall(VecNorm(x, NORM_2, &difference));
  PetscCall(VecNorm(reference, NORM_2, &size));
  Expect(difference <= SALVO_BY_PRECISION(1e-13, 5e-6) * condition * size, "x is %.1e from LAPACK's, at condition %.1e",
         (double)(difference / size), (double)condition);
  PetscCall(ExpectSolves(F, A));
  /* LAPACK's pivots are no oracle for a badly scaled matrix. */
  if (sample->family != SCALED) PetscCall(ExpectDeterminant(F, A, SALVO_BY_PRECISION(1e-13, 2e-6) * (condition + 10 * sample->n)));
  for (int side = 0; side < 2; side++) PetscCall(VecDestroy(&scale[side]));
  PetscCall(VecDestroy(&b));
  PetscCall(VecDestroy(&x));
  PetscCall(VecDestroy(&reference));
  PetscCall(MatDestroy(&F));
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* An inconsistent system is always refused. On request the null pivots are counted, and a consistent system is solved. */
static PetscErrorCode ExpectDeficient(const Sample *sample, PetscInt nullity)
{
  Mat          A, F;
  Vec          b;
  PetscBool    solved;
  MatSalvoInfo info;

  PetscFunctionBeginUser;
  PetscCall(DenseToSparse(sample->n, sample->a, &A));
  PetscCall(MatCreateVecs(A, NULL, &b));
  PetscCall(RandomFillVec(b, sample->state));
  for (int request = 0; request < 2; request++) {
    if (request) PetscCall(PetscOptionsSetValue(NULL, "-mat_salvo_null_pivots", NULL));
    PetscCall(FactorCreate(A, sample->type, &F));
    PetscCall(PetscOptionsClearValue(NULL, "-mat_salvo_null_pivots"));
    if (request) {
      PetscCall(MatSalvoGetInfo(F, &info));
      Expect(info.nullPivots == nullity, "%d null pivots, not %d", (int)info.nullPivots, (int)nullity);
      PetscCall(ExpectLapackInertia(sample, F));
      PetscCall(ExpectSolves(F, A));
    }
    PetscCall(ExpectHonest(F, A, b, &solved));
    PetscCall(MatDestroy(&F));
  }
  PetscCall(VecDestroy(&b));
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ExpectFamily(Family family)
{
  PetscInt  first = 0, count = 24, used = 0;
  PetscBool single;
  int       searches[MAT_FACTOR_CHOLESKY + 1] = {}, more;

  PetscFunctionBeginUser;
  PetscCall(PetscLogDefaultBegin());
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-seeds", &count, NULL));
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-seed", &first, &single));
  for (PetscInt seed = first; seed < first + (single ? 1 : count); seed++) {
    FOR_EACH_FACTOR_TYPE(type) {
      Sample     sample;
      PetscReal *sigma;
      PetscInt   rank = 0;

      if (family == SKEW && type == MAT_FACTOR_CHOLESKY) continue;
      PetscCall(SampleCreate(family, type, seed, &sample));
      Describe("seed %d, n %d, %s", (int)seed, (int)sample.n, MatFactorTypes[type]);
      PetscCall(PetscMalloc1(sample.n, &sigma));
      PetscCall(DenseSingularValues(sample.n, sample.a, sigma));
      while (rank < sample.n && sigma[rank] > SALVO_BY_PRECISION(1e-9, 1e-4) * sigma[0]) rank++;
      /* A sample whose rank LAPACK cannot tell has no right answer to compare with. */
      if (rank == sample.n) PetscCall(ExpectLikeLapack(&sample, sigma[0] / sigma[rank - 1]));
      else if (family == DEFICIENT && sigma[rank] < ROUNDING(1e-15) * sigma[0]) PetscCall(ExpectDeficient(&sample, sample.n - rank));
      else used--;
      used++;
      PetscCall(EventsTake("SalvoSearch", &more));
      searches[type] += more;
      PetscCall(PetscFree(sigma));
      PetscCall(PetscFree2(sample.a, sample.shuffle));
    }
  }
  Expect(single || used >= 3 * count / 4, "only %d samples were usable", (int)used);
  FOR_EACH_FACTOR_TYPE(type) Expect(single || family != CANCELLING || searches[type], "%s never searched for pivots", MatFactorTypes[type]);
  PetscFunctionReturn(PETSC_SUCCESS);
}

#define FAMILY(function, family)                                                                                                           \
  static PetscErrorCode function(void)                                                                                                     \
  {                                                                                                                                        \
    return ExpectFamily(family);                                                                                                           \
  }
FAMILY(Random, RANDOM)
FAMILY(ZeroDiagonal, ZERO_DIAGONAL)
FAMILY(Scaled, SCALED)
FAMILY(Skew, SKEW)
FAMILY(Reducible, REDUCIBLE)
FAMILY(DenseRows, DENSE_ROWS)
FAMILY(TinyDiagonal, TINY_DIAGONAL)
FAMILY(Saddle, SADDLE)
FAMILY(Deficient, DEFICIENT)
FAMILY(Definite, DEFINITE)
FAMILY(Cancelling, CANCELLING)

int main(int argc, char **argv)
{
  const Check checks[] = {
      {"random", Random},        {"zero_diagonal", ZeroDiagonal}, {"scaled", Scaled}, {"skew", Skew},           {"reducible", Reducible},
      {"dense_rows", DenseRows}, {"tiny_diagonal", TinyDiagonal}, {"saddle", Saddle}, {"deficient", Deficient}, {"definite", Definite},
      {"cancelling", Cancelling}};

  return ChecksRun(argc, argv, help, checks, PETSC_STATIC_ARRAY_LENGTH(checks));
}

/*TEST

  test:
    timeoutfactor: 3
    args: -mat_salvo_backend {{auto host cuda}separate output}
    output_file: output/properties.out

  test:
    suffix: dissection
    timeoutfactor: 3
    args: -mat_salvo_backend host -mat_salvo_ordering dissection
    output_file: output/properties.out

  testset:
    args: -mat_salvo_backend {{host cuda}separate output} -only deficient
    output_file: output/properties_deficient.out
    test:
      suffix: hidden_null
      args: -seed 687
    test:
      suffix: long_solution
      args: -seed 2103

  test:
    suffix: scaled_null
    requires: single
    args: -mat_salvo_backend {{host cuda}separate output} -only scaled -seed 380
    output_file: output/properties_scaled.out

  testset:
    timeoutfactor: 3
    args: -mat_salvo_backend host
    output_file: output/properties.out
    test:
      suffix: avx2
      env: GLIBC_TUNABLES=glibc.cpu.hwcaps=-AVX512F
    test:
      suffix: portable
      env: GLIBC_TUNABLES=glibc.cpu.hwcaps=-AVX512F,-AVX2

TEST*/
