static const char help[] = "Checks Salvo's nested dissection against METIS's, and on graphs that have no good separators.\n";

#include <omp.h>
#include <check.h>
#include <plan.h>

enum { ROWS = 600 };

static PetscErrorCode Analyse(Mat A, const char *ordering, MatSalvoInfo *info)
{
  Mat F;

  PetscFunctionBeginUser;
  PetscCall(PetscOptionsSetValue(NULL, "-mat_salvo_ordering", ordering));
  PetscCall(MatGetFactor(A, MATSOLVERSALVO, MAT_FACTOR_LU, &F));
  PetscCall(FactorSymbolic(F, A));
  PetscCall(MatSalvoGetInfo(F, info));
  PetscCall(MatDestroy(&F));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Salvo's order takes at most that many times the flops of METIS's. */
static PetscErrorCode ExpectFlops(Mat A, double most, MatSalvoInfo *own)
{
  MatSalvoInfo metis;

  PetscFunctionBeginUser;
  PetscCall(Analyse(A, "metis", &metis));
  PetscCall(Analyse(A, "dissection", own));
  Expect(!strcmp(own->ordering, "dissection") && !strcmp(metis.ordering, "metis"), "ordered by %s and %s", own->ordering, metis.ordering);
  Expect(own->flops <= most * metis.flops, "%.3g flops, against METIS's %.3g", own->flops, metis.flops);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Fill(void)
{
  const char *const names[] = {"poisson2d:90", "poisson3d:20", "box3d:16", "solid3d:10",  "tri:20000",       "tet:6000",
                               "stokes:50",    "thin3d:100",   "rmat:11",  "banded:3000", "tridiagonal:5000"};

  PetscFunctionBeginUser;
  FOR_EACH(k, names) {
    MatSalvoInfo own, again;
    Mat          A;

    Describe("%s", names[k]);
    PetscCall(WorkloadCreate(names[k], &A));
    omp_set_num_threads(1);
    PetscCall(ExpectFlops(A, 1.2, &own));
    omp_set_num_threads(5);
    PetscCall(Analyse(A, "dissection", &again));
    Expect(own.flops == again.flops && own.fronts == again.fronts, "the analysis differs with more threads");
    PetscCall(MatSetOption(A, MAT_NEW_NONZERO_ALLOCATION_ERR, PETSC_FALSE));
    PetscCall(MatShift(A, 1e4)); /* rmat has no diagonal */
    PetscCall(ExpectFactors(A, MAT_FACTOR_LU));
    PetscCall(MatDestroy(&A));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Hexahedra of order 3: a good separator lies on their faces, and one inside them is three times as thick. */
static PetscErrorCode HighOrder(void)
{
  enum { ELEMENTS = 10, SIDE = 3 * ELEMENTS + 1, NODES = 64 };
  PetscScalar  ones[NODES * NODES];
  PetscInt     nodes[NODES];
  MatSalvoInfo own;
  Mat          A;

  PetscFunctionBeginUser;
  PetscCall(MatCreateSeqAIJ(PETSC_COMM_SELF, SIDE * SIDE * SIDE, SIDE * SIDE * SIDE, 7 * 7 * 7, NULL, &A));
  FOR_EACH(k, ones) ones[k] = 1;
  for (int e = 0; e < ELEMENTS * ELEMENTS * ELEMENTS; e++) {
    const int corner = 3 * (e % ELEMENTS + SIDE * (e / ELEMENTS % ELEMENTS + SIDE * (e / ELEMENTS / ELEMENTS)));

    for (int k = 0; k < NODES; k++) nodes[k] = corner + k % 4 + SIDE * (k / 4 % 4 + SIDE * (k / 16));
    PetscCall(MatSetValues(A, NODES, nodes, NODES, nodes, ones, ADD_VALUES));
  }
  PetscCall(MatAssemblyBegin(A, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(A, MAT_FINAL_ASSEMBLY));
  PetscCall(ExpectFlops(A, 1.3, &own));
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Contracting these graphs hides their separators. The last has none, and minimum degree beats METIS on it. */
static PetscErrorCode LongLinks(void)
{
  const struct {
    const char *name;
    PetscInt    links;
    double      most;
  } cases[] = {{"poisson2d:200", 400, 1.35}, {"tri:30000", 1000, 1.35}, {"box3d:24", 1000, 1.35}, {"tridiagonal:6000", 12000, 1}};

  PetscFunctionBeginUser;
  FOR_EACH(k, cases) {
    MatSalvoInfo own;
    Mat          A;

    Describe("%s", cases[k].name);
    PetscCall(LinkedWorkloadCreate(cases[k].name, cases[k].links, &A));
    PetscCall(ExpectFlops(A, cases[k].most, &own));
    PetscCall(ExpectFactors(A, MAT_FACTOR_CHOLESKY));
    PetscCall(MatDestroy(&A));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Minimum degree needs no fill on a feeder, but takes it in one chain, of which a GPU runs a link at a time. */
static PetscErrorCode LongNetworks(void)
{
  const PetscInt links[] = {0, 10};

  PetscFunctionBeginUser;
  FOR_EACH(k, links) {
    MatSalvoInfo own;
    Mat          A, F;

    Describe("%d links", (int)links[k]);
    PetscCall(LinkedWorkloadCreate("feeder:40000", links[k], &A));
    PetscCall(ExpectFlops(A, 1.35, &own));
    PetscCall(FactorCreate(A, MAT_FACTOR_LU, &F));
    Expect(PlanOf(F)->chain <= 30, "a chain of %d diagonal tiles", (int)PlanOf(F)->chain);
    PetscCall(ExpectSolves(F, A));
    PetscCall(MatDestroy(&F));
    PetscCall(MatDestroy(&A));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

typedef enum { ONE_EDGE, STAR, TREE, CLIQUE, NEAR_CLIQUE, THRESHOLD, CLIQUES, ISLANDS, EXPANDER, BIPARTITE, SHAPES } Shape;

/* For i > j. */
static bool Joins(Shape shape, PetscInt i, PetscInt j)
{
  const bool joins[SHAPES] = {[ONE_EDGE] = i == 1,
                              [STAR] = j == 0,
                              [TREE] = j == (i - 1) / 3,
                              [CLIQUE] = true,
                              [NEAR_CLIQUE] = i != (j ^ 1),
                              [THRESHOLD] = i + j >= ROWS,
                              [CLIQUES] = i / 100 == j / 100 || (i % 100 == 0 && j == i - 1),
                              [ISLANDS] = i % 7 == j % 7 && i - j <= 14,
                              [EXPANDER] = Hash((uint64_t)i * ROWS + j) % 30 == 0,
                              [BIPARTITE] = j < 200 && i >= 200};

  return joins[shape];
}

static PetscErrorCode Awkward(void)
{
  PetscScalar *a;

  PetscFunctionBeginUser;
  PetscCall(PetscMalloc1(ROWS * ROWS, &a));
  for (Shape shape = 0; shape < SHAPES; shape++) {
    MatSalvoInfo own, amd;
    Mat          A;

    Describe("shape %d", (int)shape);
    for (PetscInt i = 0; i < ROWS; i++) {
      for (PetscInt j = 0; j <= i; j++) a[i + j * ROWS] = a[j + i * ROWS] = i == j ? 2 * ROWS : -Joins(shape, i, j);
    }
    PetscCall(DenseToSparse(ROWS, a, &A));
    PetscCall(Analyse(A, "amd", &amd));
    PetscCall(Analyse(A, "dissection", &own));
    Expect(own.entries <= 2 * amd.entries, "%.0f entries, against minimum degree's %.0f", own.entries, amd.entries);
    FOR_EACH_FACTOR_TYPE(type) PetscCall(ExpectFactors(A, type));
    PetscCall(MatDestroy(&A));
  }
  PetscCall(PetscFree(a));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  const Check checks[] = {
      {"fill", Fill}, {"awkward", Awkward}, {"high_order", HighOrder}, {"long_links", LongLinks}, {"long_networks", LongNetworks}};

  return ChecksRun(argc, argv, help, checks, PETSC_STATIC_ARRAY_LENGTH(checks));
}

/*TEST

  test:
    args: -mat_salvo_backend host

TEST*/
