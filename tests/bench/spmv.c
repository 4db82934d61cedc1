static const char help[] = "Times MatMult and MatMultTranspose against cuSPARSE through PETSc.\n"
                           "  -cases poisson2d:256,rmat:20 (by default a table of eight, then the matrices of $SALVO_MATRICES)\n";

#include "collection.h"
#include "support/compare.h"

typedef struct {
  PetscBool transposed;
  Mat       A;
  Vec       x[2], y[2], expected[2]; /* by transposed */
} Product;

typedef struct {
  Card   card;
  Ratios ratios[3];
} Table;

static PetscErrorCode Multiply(void *context)
{
  const Product *p = context;

  return (p->transposed ? MatMultTranspose : MatMult)(p->A, p->x[p->transposed], p->y[p->transposed]);
}

static PetscErrorCode Time(Product *p, PetscBool transposed, double *microseconds)
{
  PetscFunctionBeginUser;
  p->transposed = transposed;
  PetscCall(VecSet(p->y[transposed], NAN));
  PetscCall(CompareTime(Multiply, p, microseconds));
  PetscCall(VectorsCompare("A product", p->y[transposed], p->expected[transposed], ROUNDING(1e-12)));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* times holds the best so far for MatMult, the default transpose and the explicit one. */
static PetscErrorCode TimePeer(Mat H, const char *algorithm, Product *p, double times[3])
{
  PetscFunctionBeginUser;
  PetscCall(PetscOptionsSetValue(NULL, "-mat_cusparse_spmv_alg", algorithm));
  PetscCall(CompareCreateMatrix(H, &p->A));
  for (int form = 0; form < 3; form++) {
    double microseconds;

    if (form == 2) PetscCall(MatSetOption(p->A, MAT_FORM_EXPLICIT_TRANSPOSE, PETSC_TRUE));
    PetscCall(Time(p, (PetscBool)(form > 0), &microseconds));
    times[form] = fmin(times[form], microseconds);
  }
  PetscCall(MatDestroy(&p->A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

typedef struct {
  double first, steady;
  double plan, values; /* the cost of building the plan and of taking up new values, in steady products */
} Costs;

/* Single calls on a new matrix, in microseconds: the first product, and the excess of others over one that has its plan. */
static PetscErrorCode TimeSingles(Product *p, PetscBool transposed, double *first, double *plan, double *values)
{
  double single[5];

  PetscFunctionBeginUser;
  p->transposed = transposed;
  for (int i = 0; i < 4; i++) PetscCall(CompareTimeOnce(Multiply, p, &single[i]));
  for (int i = 0; i < 2; i++) PetscCall(MatScale(p->A, -1));
  PetscCall(CompareTimeOnce(Multiply, p, &single[4]));
  *first = single[0];
  *plan = single[0] + single[1] + single[2] - 3 * single[3];
  *values = fmax(0, single[4] - single[3]);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode TimeSalvo(Mat H, Product *p, Costs costs[2])
{
  enum { ROUNDS = 3 };
  double first[2][ROUNDS], plan[2][ROUNDS], values[2][ROUNDS];

  PetscFunctionBeginUser;
  for (int round = 0; round < ROUNDS; round++) {
    PetscCall(MatDestroy(&p->A));
    PetscCall(CompareCreateMatrix(H, &p->A));
    for (int t = 0; t < 2; t++) PetscCall(TimeSingles(p, (PetscBool)t, &first[t][round], &plan[t][round], &values[t][round]));
  }
  for (int t = 0; t < 2; t++) {
    PetscCall(Time(p, (PetscBool)t, &costs[t].steady));
    costs[t].first = first[t][0];
    costs[t].plan = Median(ROUNDS, plan[t]) / costs[t].steady;
    costs[t].values = Median(ROUNDS, values[t]) / costs[t].steady;
  }
  PetscCall(MatDestroy(&p->A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Row(const char *name, void *context)
{
  Table   *table = context;
  double   peer[] = {INFINITY, INFINITY, INFINITY};
  PetscInt sizes[2];
  Costs    salvo[2];
  Product  p;
  MatInfo  info;
  Mat      H;

  PetscFunctionBeginUser;
  PetscCall(WorkloadCreateWithPhases(name, PETSC_FALSE, &H));
  PetscCall(MatGetSize(H, &sizes[0], &sizes[1]));
  PetscCall(MatGetInfo(H, MAT_LOCAL, &info));
  PetscCall(CompareUseSalvo(PETSC_FALSE));
  for (int t = 0; t < 2; t++) {
    PetscCall(VecCreateSeqCUDA(PETSC_COMM_SELF, sizes[!t], &p.x[t]));
    PetscCall(VecCreateSeqCUDA(PETSC_COMM_SELF, sizes[t], &p.y[t]));
    PetscCall(VecDuplicate(p.y[t], &p.expected[t]));
    PetscCall(RandomFillVec(p.x[t], t));
    PetscCall((t ? MatMultTranspose : MatMult)(H, p.x[t], p.expected[t]));
  }
  PetscCall(TimePeer(H, "csrmv_alg1", &p, peer));
  PetscCall(TimePeer(H, "csrmv_alg2", &p, peer));
  PetscCall(CompareUseSalvo(PETSC_TRUE));
  PetscCall(TimeSalvo(H, &p, salvo));

  printf("%-17.17s %8.0f %6.1f", name, info.nz_used,
         1e6 * sizeof(PetscScalar) * (info.nz_used + sizes[0] + sizes[1]) / table->card.bandwidth);
  for (int t = 0; t < 2; t++) {
    printf(" | %6.1f", peer[t]);
    if (t) printf(" %6.1f", peer[2]);
    printf(" %6.1f %5.2fx %6.0f %5.1f %4.1f", salvo[t].steady, RatiosAdd(&table->ratios[t], peer[t], salvo[t].steady), salvo[t].first,
           salvo[t].plan, salvo[t].values);
    PetscCall(VecDestroy(&p.x[t]));
    PetscCall(VecDestroy(&p.y[t]));
    PetscCall(VecDestroy(&p.expected[t]));
  }
  printf("\n");
  RatiosAdd(&table->ratios[2], peer[2], salvo[1].steady);
  PetscCall(MatDestroy(&H));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  const char *usual[] = {"poisson2d:256", "poisson2d:2048", "convdiff3d:160", "box3d:100",
                         "solid3d:56",    "tri:1000000",    "tet:250000",     "rmat:20"};
  char       *given[64];
  PetscInt    count = PETSC_STATIC_ARRAY_LENGTH(given);
  Table empty = {.ratios = {{.name = "MatMult"}, {.name = "MatMultTranspose"}, {.name = "The same, against an explicit transpose"}}}, table;
  PetscBool present;
  int       visited;

  PetscCall(CompareBegin(&argc, &argv, help, &empty.card, &present));
  if (!present) return PetscFinalize();
  PetscCall(PetscOptionsGetStringArray(NULL, NULL, "-cases", given, &count, NULL));
  printf("case, entries, floor | MatMult: cuSPARSE, Salvo, ratio, first call, plan and new values in products | transpose: default, "
         "explicit, ...\n");
  printf("The first row loads the kernels and is left out of the means.\n");
  table = empty;
  PetscCall(Row("poisson2d:200", &table));
  table = empty;
  for (size_t i = 0; i < (count ? (size_t)count : PETSC_STATIC_ARRAY_LENGTH(usual)); i++)
    PetscCall(Row(count ? given[i] : usual[i], &table));
  PetscCall(RatiosPrint(table.ratios, 3));
  table = empty;
  if (!count) PetscCall(CollectionVisit(Row, &table, &visited));
  PetscCall(RatiosPrint(table.ratios, 3));
  for (PetscInt i = 0; i < count; i++) PetscCall(PetscFree(given[i]));
  PetscCall(PetscFinalize());
  return 0;
}

/*TEST

  build:
    requires: cuda

TEST*/
