static const char help[] = "Checks the plan's use of memory.\n";

#include <check.h>
#include "petsc/factor.h"

typedef struct {
  const char   *name;
  MatFactorType type;
} Case;

static PetscErrorCode Analyse(Mat A, Case c, Mat *F, const SalvoPlan **plan)
{
  PetscFunctionBeginUser;
  Describe("%s, %s", c.name, MatFactorTypes[c.type]);
  PetscCall(MatGetFactor(A, MATSOLVERSALVO, c.type, F));
  PetscCall(FactorSymbolic(*F, A));
  *plan = &((Mat_Salvo *)(*F)->data)->solver->plan;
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
    const SalvoPlan *plan = NULL;
    Table            tables[TABLES];
    MatSalvoInfo     info;
    MatInfo          matrix;
    Mat              A, F;

    PetscCall(WorkloadCreate(cases[k].name, &A));
    PetscCall(MatGetInfo(A, MAT_LOCAL, &matrix));
    PetscCall(Analyse(A, cases[k], &F, &plan));
    PetscCall(ExpectDisjointBlocks(plan));
    PetscCall(FactorNumeric(F, A));
    PetscCall(MatSalvoGetInfo(F, &info));
    ListTables(plan, tables);
    for (int t = 0; t < TABLES && !strcmp(info.backend, "host"); t++) info.peakBytes += (double)tables[t].bytes;

    const double ratio = (info.peakBytes - 12 * matrix.nz_used) / (8 * info.entries);

    Expect(ratio <= (strstr(cases[k].name, "3d") ? 1.6 : 2.5), "beside the matrix, the peak is %.2f times the factors", ratio);
    PetscCall(ExpectSolves(F, A));
    PetscCall(MatDestroy(&F));
    PetscCall(MatDestroy(&A));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  const Check checks[] = {{"memory", Memory}};

  return ChecksRun(argc, argv, help, checks, PETSC_STATIC_ARRAY_LENGTH(checks));
}

/*TEST

  test:
    timeoutfactor: 2
    args: -mat_salvo_backend {{host cuda}separate output}
    output_file: output/plan.out

TEST*/
