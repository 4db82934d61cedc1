static const char help[] =
    "Checks that the GPU and any number of threads find one order, on large and odd graphs too, and change nothing else.\n";

#include <omp.h>
#include <signal.h>
#include <check.h>
#include <events.h>
#include <graph.h>
#include <plan.h>

enum { ROWS = 300000 };

static PetscErrorCode Analyse(Mat A, const char *option, const char *value, Mat *F)
{
  PetscOptions options;
  char        *given;

  PetscFunctionBeginUser;
  PetscCall(PetscOptionsGetAll(NULL, &given));
  PetscCall(PetscOptionsCreate(&options));
  PetscCall(PetscOptionsInsertString(options, given));
  if (option) PetscCall(PetscOptionsSetValue(options, option, value));
  PetscCall(PetscOptionsPush(options));
  PetscCall(MatGetFactor(A, MATSOLVERSALVO, MAT_FACTOR_LU, F));
  PetscCall(FactorSymbolic(*F, A));
  PetscCall(PetscOptionsPop());
  PetscCall(PetscOptionsDestroy(&options));
  PetscCall(PetscFree(given));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The back end that is being tested, on one thread, against another setting on five. Consumes A. */
static PetscErrorCode ExpectOneOrder(Mat *A, const char *option, const char *value, double *fill)
{
  MatSalvoInfo info;
  MatInfo      matrix;
  Mat          F, G;
  int          onDevice;

  PetscFunctionBeginUser;
  omp_set_num_threads(1);
  PetscCall(EventsTake("SalvoOrderGPU", &onDevice));
  PetscCall(Analyse(*A, NULL, NULL, &F));
  PetscCall(MatSalvoGetInfo(F, &info));
  PetscCall(EventsExpect("SalvoOrderGPU", !strcmp(info.backend, "cuda"), info.backend));
  omp_set_num_threads(5);
  PetscCall(Analyse(*A, option, value, &G));

  const SalvoPlan *plan = PlanOf(F);
  SalvoIndex       misplaced = 0;

  for (SalvoIndex i = 0; i < plan->order.n; i++) misplaced += plan->order.row[plan->position[0][i]] != i;
  Expect(!misplaced, "%d rows have no place of their own", (int)misplaced);
  Expect(!memcmp(plan->order.row, PlanOf(G)->order.row, plan->order.n * sizeof(SalvoIndex)), "%s %s changes the order", option, value);
  PetscCall(MatGetInfo(*A, MAT_LOCAL, &matrix));
  if (fill) *fill = info.entries / matrix.nz_used;
  PetscCall(MatDestroy(&F));
  PetscCall(MatDestroy(&G));
  PetscCall(MatDestroy(A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Renumber(Mat *A)
{
  PetscInt n, *rows;
  IS       shuffle;
  Mat      shuffled;

  PetscFunctionBeginUser;
  PetscCall(MatGetSize(*A, &n, NULL));
  PetscCall(PetscMalloc1(n, &rows));
  for (PetscInt i = 0; i < n; i++) {
    const PetscInt j = (PetscInt)(Hash(i) % (i + 1));

    rows[i] = j < i ? rows[j] : i;
    rows[j] = i;
  }
  PetscCall(ISCreateGeneral(PETSC_COMM_SELF, n, rows, PETSC_OWN_POINTER, &shuffle));
  PetscCall(MatPermute(*A, shuffle, shuffle, &shuffled));
  PetscCall(ISDestroy(&shuffle));
  PetscCall(MatDestroy(A));
  *A = shuffled;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Meshes(void)
{
  const char *const names[] = {"poisson2d:150", "poisson3d:24", "solid3d:12", "tri:30000",   "tet:12000",
                               "stokes:70",     "thin3d:400",   "rmat:12",    "feeder:30000"};
  Mat               A;

  PetscFunctionBeginUser;
  PetscCall(PetscLogDefaultBegin());
  FOR_EACH(k, names) {
    for (int renumbered = 0; renumbered < 2; renumbered++) {
      Describe("%s%s", names[k], renumbered ? ", renumbered" : "");
      PetscCall(WorkloadCreate(names[k], &A));
      if (renumbered) PetscCall(Renumber(&A));
      PetscCall(ExpectOneOrder(&A, "-mat_salvo_backend", "host", NULL));
    }
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* These are cut by edges, and with the most links not at all. */
static PetscErrorCode Links(void)
{
  Mat A;

  PetscFunctionBeginUser;
  PetscCall(PetscLogDefaultBegin());
  for (PetscInt links = 600; links <= 60000; links *= 10) {
    Describe("%d links", (int)links);
    PetscCall(LinkedWorkloadCreate("poisson2d:150", links, &A));
    PetscCall(ExpectOneOrder(&A, "-mat_salvo_backend", "host", NULL));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A dense block is one run of twins, which needs no dissection. Without one entry, its twins are left for the dissection to find. */
static PetscErrorCode Clique(void)
{
  enum { SIZE = 600 };
  PetscScalar *a;
  Mat          A, F;
  int          onDevice;

  PetscFunctionBeginUser;
  PetscCall(PetscLogDefaultBegin());
  PetscCall(PetscMalloc1(SIZE * SIZE, &a));
  for (int e = 0; e < SIZE * SIZE; e++) a[e] = e % (SIZE + 1) ? -1 : 2 * SIZE;
  PetscCall(DenseToSparse(SIZE, a, &A));
  PetscCall(EventsTake("SalvoOrderGPU", &onDevice));
  PetscCall(FactorCreate(A, MAT_FACTOR_LU, &F));
  PetscCall(EventsExpect("SalvoOrderGPU", 0, "a dense block"));
  PetscCall(ExpectSolves(F, A));
  PetscCall(MatDestroy(&F));
  PetscCall(MatDestroy(&A));
  a[1] = 0;
  PetscCall(DenseToSparse(SIZE, a, &A));
  PetscCall(ExpectOneOrder(&A, "-mat_salvo_backend", "host", NULL));
  PetscCall(PetscFree(a));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The first limit refuses the graph itself, and the second the workspace of its first cut. */
static PetscErrorCode Limits(void)
{
  const char *const megabytes[] = {"1", "4"};
  Mat               A;

  PetscFunctionBeginUser;
  PetscCall(PetscLogDefaultBegin());
  FOR_EACH(k, megabytes) {
    Describe("%s MB", megabytes[k]);
    PetscCall(WorkloadCreate("poisson2d:150", &A));
    PetscCall(ExpectOneOrder(&A, "-mat_salvo_memory_limit", megabytes[k], NULL));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

typedef enum { PATH, STAR, TREE, PIECES, COMB, FORESTS } Forest;

/* The earlier row that row i is joined to, or itself. */
static PetscInt Parent(Forest forest, PetscInt i)
{
  const PetscInt parents[FORESTS] = {[PATH] = i - 1,
                                     [STAR] = 0,
                                     [TREE] = (PetscInt)(Hash(i) % i),
                                     [PIECES] = i < ROWS / 3 ? i : i - ROWS / 3,
                                     [COMB] = i % 500 ? i - 1 : i - 500};

  return parents[forest];
}

/* A forest can be factored without fill, and a dissection of a path adds one entry to a row of its factors. */
static PetscErrorCode Forests(void)
{
  PetscInt *ends;

  PetscFunctionBeginUser;
  PetscCall(PetscLogDefaultBegin());
  PetscCall(PetscCalloc1(2 * ROWS, &ends));
  for (Forest forest = 0; forest < FORESTS; forest++) {
    PetscScalar *values;
    Graph        graph;
    Mat          A;
    double       fill;

    Describe("forest %d", (int)forest);
    for (PetscInt i = 1; i < ROWS; i++) ends[2 * i + 1] = Parent(forest, ends[2 * i] = i);
    PetscCall(GraphFromEdges(ROWS, ROWS, ends, PETSC_TRUE, &graph));
    PetscCall(PetscMalloc1(graph.start[ROWS], &values));
    for (PetscInt e = 0; e < graph.start[ROWS]; e++) values[e] = 1;
    PetscCall(MatCreateSeqAIJWithArrays(PETSC_COMM_SELF, ROWS, ROWS, graph.start, graph.column, values, &A));
    PetscCall(ExpectOneOrder(&A, "-mat_salvo_backend", "host", &fill));
    Expect(fill <= 2, "the factors have %.2f times the matrix's entries", fill);
    PetscCall(PetscFree(values));
    PetscCall(PetscFree(graph.start));
    PetscCall(PetscFree(graph.column));
  }
  PetscCall(PetscFree(ends));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Copies of a block fill alike however many there are, and two small patterns do not take the GPU. */
static PetscErrorCode Repeats(void)
{
  enum { COPIES = 150 };
  const char *const names[] = {"poisson2d:23", "tri:600"};
  Mat               models[2] = {}, blocks[COPIES * COPIES] = {}, nest, A, F;
  double            expected = 0;

  PetscFunctionBeginUser;
  PetscCall(PetscLogDefaultBegin());
  FOR_EACH(k, names) PetscCall(WorkloadCreate(names[k], &models[k]));
  for (int k = 0; k < COPIES; k++) blocks[k * (COPIES + 1)] = models[k % 3 == 1];
  for (int copies = 3; copies <= COPIES; copies *= COPIES / 3) {
    Mat corner[9] = {blocks[0], [4] = blocks[COPIES + 1], [8] = blocks[0]};
    int onDevice;

    PetscCall(MatCreateNest(PETSC_COMM_SELF, copies, NULL, copies, NULL, copies == 3 ? corner : blocks, &nest));
    PetscCall(MatConvert(nest, MATAIJ, MAT_INITIAL_MATRIX, &A));
    PetscCall(EventsTake("SalvoOrderGPU", &onDevice));
    PetscCall(FactorCreate(A, MAT_FACTOR_LU, &F));
    PetscCall(EventsExpect("SalvoOrderGPU", 0, "repeated blocks"));
    if (copies == 3) expected = PlanOf(F)->nonzeros * COPIES / 3;
    else Expect(PlanOf(F)->nonzeros == expected, "%.0f entries, not %.0f", PlanOf(F)->nonzeros, expected);
    PetscCall(ExpectSolves(F, A));
    PetscCall(MatDestroy(&F));
    PetscCall(MatDestroy(&A));
    PetscCall(MatDestroy(&nest));
  }
  FOR_EACH(k, names) PetscCall(MatDestroy(&models[k]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static void Handle(int number, siginfo_t *info, void *context) {}

static PetscErrorCode Process(void)
{
  const char *const      orderings[] = {"dissection", "metis", "amd"};
  const struct sigaction users = {.sa_sigaction = Handle, .sa_flags = SA_SIGINFO};
  struct sigaction       before, after;
  Mat                    A, F;

  PetscFunctionBeginUser;
  PetscCall(WorkloadCreate("poisson2d:80", &A));
  FOR_EACH(k, orderings) {
    Describe("%s", orderings[k]);
    srand(7);

    const int next = rand();

    srand(7);
    sigaction(SIGTERM, &users, &before);
    PetscCall(Analyse(A, "-mat_salvo_ordering", orderings[k], &F));
    sigaction(SIGTERM, &before, &after);
    Expect(rand() == next, "rand() has moved on");
    Expect(after.sa_sigaction == Handle && after.sa_flags & SA_SIGINFO, "the handler of SIGTERM has changed");
    PetscCall(MatDestroy(&F));
  }
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  const Check checks[] = {{"process", Process}, {"meshes", Meshes},   {"clique", Clique}, {"limits", Limits},
                          {"forests", Forests}, {"repeats", Repeats}, {"links", Links}};

  return ChecksRun(argc, argv, help, checks, PETSC_STATIC_ARRAY_LENGTH(checks));
}

/*TEST

  test:
    timeoutfactor: 2
    args: -mat_salvo_backend {{host cuda}separate output}
    output_file: output/repeatable.out

TEST*/
