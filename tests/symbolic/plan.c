static const char help[] = "Checks the plan's counts and its use of memory, and that threads do not change it.\n";

#include <omp.h>
#include <check.h>
#include <plan.h>

typedef struct {
  const char   *name;
  MatFactorType type;
} Case;

/* order is NULL for Salvo's own. */
static PetscErrorCode Analyse(Mat A, Case c, IS order, const char *solver, Mat *F)
{
  MatFactorInfo info;

  PetscFunctionBeginUser;
  Describe("%s, %s", c.name, MatFactorTypes[c.type]);
  PetscCall(MatFactorInfoInitialize(&info));
  info.fill = 5;
  PetscCall(MatGetFactor(A, solver, c.type, F));
  PetscCall(c.type == MAT_FACTOR_LU ? MatLUFactorSymbolic(*F, A, order, order, &info) : MatCholeskyFactorSymbolic(*F, A, order, &info));
  PetscFunctionReturn(PETSC_SUCCESS);
}

typedef struct {
  const char *name;
  const void *data;
  size_t      bytes;
} Table;

enum { TABLES = 10 };

#define TABLE(array, count) ((Table){#array, plan->array, (count) * sizeof(*plan->array)})

/* Those that the GPU gets a copy of. */
static void ListTables(const SalvoPlan *plan, Table tables[TABLES])
{
  const Table list[TABLES] = {TABLE(fronts, plan->frontCount),  TABLE(children, plan->childCount), TABLE(borders, plan->borderCount),
                              TABLE(maps, plan->mapCount),      TABLE(strips, plan->stripCount),   TABLE(sources, plan->entryCount),
                              TABLE(places, plan->entryCount),  TABLE(tasks, plan->taskCount),     TABLE(steps, plan->stepCount),
                              TABLE(position[0], plan->order.n)};

  memcpy(tables, list, sizeof(list));
}

/* The host runs tasks in turn, and would not notice two blocks of one stage that overlap. */
static PetscErrorCode ExpectDisjointBlocks(const SalvoPlan *plan)
{
  SalvoIndex *busyThrough, clashes = 0;

  PetscFunctionBeginUser;
  PetscCall(PetscCalloc1(plan->arenaSize, &busyThrough)); /* by entry of the arena: 1 + a stage */
  for (SalvoIndex k = 0; k < plan->frontCount; k++) {
    const SalvoFront *front = &plan->fronts[plan->sequence[k]];
    const SalvoStrip  last = plan->strips[front->strip + front->strips - 1];
    const SalvoOffset rows = front->borderRows, size = plan->symmetric ? rows * (rows + 1) / 2 : rows * rows;

    for (SalvoOffset e = plan->strips[front->strip].offset; e < SalvoStripOffset(last, front->pivots, SalvoPlanSides(plan)); e++) {
      clashes += busyThrough[e] > front->stage;
      busyThrough[e] = plan->stageCount;
    }
    for (SalvoOffset e = front->block; e < front->block + size; e++) {
      clashes += busyThrough[e] > front->stage || e >= plan->arenaSize - plan->entryCount;
      busyThrough[e] = 1 + plan->fronts[front->parent].stage;
    }
  }
  Expect(!clashes, "%d entries of the arena have two uses at once", (int)clashes);
  PetscCall(PetscFree(busyThrough));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Memory(void)
{
  const Case cases[] = {{"poisson2d:317", MAT_FACTOR_CHOLESKY},
                        {"convdiff2d:345", MAT_FACTOR_LU},
                        {"tri:100000", MAT_FACTOR_CHOLESKY},
                        {"stokes:183", MAT_FACTOR_CHOLESKY},
                        {"poisson3d:47", MAT_FACTOR_CHOLESKY}};

  PetscFunctionBeginUser;
  FOR_EACH(k, cases) {
    Table        tables[TABLES];
    MatSalvoInfo info;
    MatInfo      matrix;
    Mat          A, F;

    PetscCall(WorkloadCreate(cases[k].name, &A));
    PetscCall(MatGetInfo(A, MAT_LOCAL, &matrix));
    PetscCall(Analyse(A, cases[k], NULL, MATSOLVERSALVO, &F));
    PetscCall(ExpectDisjointBlocks(PlanOf(F)));
    PetscCall(FactorNumeric(F, A));
    PetscCall(MatSalvoGetInfo(F, &info));
    ListTables(PlanOf(F), tables);
    for (int t = 0; t < TABLES && !strcmp(info.backend, "host"); t++) info.peakBytes += (double)tables[t].bytes;

    const double ratio = (info.peakBytes - (sizeof(PetscScalar) + 4) * matrix.nz_used) / (sizeof(PetscScalar) * info.entries);

    /* The tables of indices do not shrink with the scalars. */
    Expect(ratio <= (strstr(cases[k].name, "3d") ? SALVO_BY_PRECISION(1.6, 1.8) : SALVO_BY_PRECISION(2.5, 3.2)),
           "beside the matrix, the peak is %.2f times the factors", ratio);
    PetscCall(ExpectSolves(F, A));
    PetscCall(MatDestroy(&F));
    PetscCall(MatDestroy(&A));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ExpectSameForThreads(Mat A, Case c, IS order, Mat *F)
{
  const int threads[] = {2, 7, 16}, before = omp_get_max_threads();
  Table     alone[TABLES], tables[TABLES];
  Mat       G;

  PetscFunctionBeginUser;
  omp_set_num_threads(1);
  PetscCall(Analyse(A, c, order, MATSOLVERSALVO, F));
  ListTables(PlanOf(*F), alone);
  FOR_EACH(k, threads) {
    omp_set_num_threads(threads[k]);
    PetscCall(Analyse(A, c, order, MATSOLVERSALVO, &G));
    ListTables(PlanOf(G), tables);
    FOR_EACH(t, tables) {
      Expect(tables[t].bytes == alone[t].bytes && (!alone[t].bytes || !memcmp(tables[t].data, alone[t].data, alone[t].bytes)),
             "%d threads change the %s", threads[k], tables[t].name);
    }
    Expect(PlanOf(G)->flops == PlanOf(*F)->flops, "%d threads change the flops", threads[k]);
    PetscCall(MatDestroy(&G));
  }
  omp_set_num_threads(before);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* With pairs, unsymmetric permutations, identical rows, large families, and fronts that threads share. */
static PetscErrorCode Threads(void)
{
  const Case cases[] = {{"convdiff2d:120", MAT_FACTOR_LU},  {"stokes:70", MAT_FACTOR_CHOLESKY}, {"stokes:70", MAT_FACTOR_LU},
                        {"solid3d:9", MAT_FACTOR_CHOLESKY}, {"rmat:13", MAT_FACTOR_LU},         {"dense:700", MAT_FACTOR_LU},
                        {"dense:500", MAT_FACTOR_CHOLESKY}};
  Mat        A, F;

  PetscFunctionBeginUser;
  FOR_EACH(k, cases) {
    PetscCall(WorkloadCreate(cases[k].name, &A));
    PetscCall(ExpectSameForThreads(A, cases[k], NULL, &F));
    PetscCall(MatDestroy(&F));
    PetscCall(MatDestroy(&A));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* PETSc's orderings give trees that are chains, or whose subtrees are scattered. */
static PetscErrorCode Counts(void)
{
  const Case        cases[] = {{"convdiff2d:110", MAT_FACTOR_LU}, {"tri:9000", MAT_FACTOR_CHOLESKY}, {"solid3d:8", MAT_FACTOR_LU}};
  const char *const orderings[] = {MATORDERINGNATURAL, MATORDERINGND, MATORDERINGQMD, MATORDERING1WD};
  MatInfo           petsc;
  Mat               A, F, G;
  IS                rows, columns;

  PetscFunctionBeginUser;
  FOR_EACH(k, cases) {
    PetscCall(WorkloadCreate(cases[k].name, &A));
    FOR_EACH(o, orderings) {
      PetscCall(MatGetOrdering(A, orderings[o], &rows, &columns));
      PetscCall(ExpectSameForThreads(A, cases[k], rows, &F));
      PetscCall(Analyse(A, cases[k], rows, MATSOLVERPETSC, &G));
      PetscCall(MatGetInfo(G, MAT_LOCAL, &petsc));
      Expect(PlanOf(F)->nonzeros == petsc.nz_used, "%s: %.0f entries, not %.0f", orderings[o], PlanOf(F)->nonzeros, petsc.nz_used);
      Expect(o || PlanOf(F)->factorSize < 2 * petsc.nz_used, "a band is stored with more zeros than entries");
      PetscCall(MatDestroy(&F));
      PetscCall(MatDestroy(&G));
      PetscCall(ISDestroy(&rows));
      PetscCall(ISDestroy(&columns));
    }
    PetscCall(MatDestroy(&A));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  const Check checks[] = {{"memory", Memory}, {"threads", Threads}, {"counts", Counts}};

  return ChecksRun(argc, argv, help, checks, PETSC_STATIC_ARRAY_LENGTH(checks));
}

/*TEST

  test:
    timeoutfactor: 2
    args: -mat_salvo_backend {{host cuda}separate output} -only memory
    output_file: output/plan_memory.out

  test:
    args: -mat_salvo_backend host -only threads,counts
    suffix: threads

TEST*/
