static const char help[] = "Compares products with PETSc's on the host, for matrices whose entries fall into rows in every way.\n";

#include "collection.h"
#include "support/products.h"

/* Rows are filled with this probability, to a length between the two bounds, around the diagonal or over all columns. */
typedef struct {
  const char *name;
  PetscInt    rows, columns;
  double      filled;
  PetscInt    shortest, longest;
  PetscBool   banded;
} Shape;

static const Shape shapes[] = {
    {"no rows or columns", 0, 0, 0, 0, 0, PETSC_FALSE},
    {"no rows", 0, 9, 0, 0, 0, PETSC_FALSE},
    {"no columns", 9, 0, 0, 0, 0, PETSC_FALSE},
    {"no entries", 50, 40, 0, 0, 0, PETSC_FALSE},
    {"one entry", 1, 1, 1, 1, 1, PETSC_FALSE},
    {"one row", 1, 300000, 1, 300000, 300000, PETSC_FALSE},
    {"one column", 20000, 1, 1, 1, 1, PETSC_FALSE},
    {"mostly empty rows", 60000, 5000, 0.002, 1, 6, PETSC_FALSE},
    {"long rows among empty ones", 20000, 9000, 0.0005, 1000, 9000, PETSC_FALSE},
    {"rows near the length that is cut", 500, 4000, 1, 94, 99, PETSC_FALSE},
    {"columns far apart", 3000, 200000, 0.9, 1, 12, PETSC_FALSE},
    {"a few patterns", 6000, 6100, 0.9, 5, 8, PETSC_TRUE},
    {"too many patterns", 3000, 3100, 1, 1, 18, PETSC_TRUE},
    {"patterns that are cut", 300, 600, 1, 200, 200, PETSC_TRUE},
    {"long patterns", 400, 600, 1, 96, 96, PETSC_TRUE},
};

static PetscErrorCode ShapeCreate(const Shape *shape, uint64_t state, Mat *A)
{
  PetscInt *lengths;

  PetscFunctionBeginUser;
  PetscCall(PetscMalloc1(shape->rows, &lengths));
  for (PetscInt i = 0; i < shape->rows; i++) {
    const double skewed = pow(RandomUniform(&state), 3);

    lengths[i] = RandomUniform(&state) < shape->filled ? shape->shortest + (PetscInt)(skewed * (shape->longest - shape->shortest + 1)) : 0;
  }
  PetscCall(MatCreateSeqAIJ(PETSC_COMM_SELF, shape->rows, shape->columns, 0, lengths, A));
  for (PetscInt i = 0; i < shape->rows; i++)
    for (PetscInt k = 0; k < lengths[i]; k++) {
      const PetscInt width = shape->columns / lengths[i];
      const PetscInt column = shape->banded ? i + k : k * width + (PetscInt)(RandomUniform(&state) * width);

      PetscCall(MatSetValue(*A, i, column, RandomScalar(&state), INSERT_VALUES));
    }
  PetscCall(MatAssemblyBegin(*A, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(*A, MAT_FINAL_ASSEMBLY));
  PetscCall(PetscFree(lengths));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Consume(const char *name, Mat *whole)
{
  char type[64] = VECCUDA;
  Mat  H, A;

  PetscFunctionBeginUser;
  PetscCall(PetscOptionsGetString(NULL, NULL, "-operands", type, sizeof(type), NULL));
  PetscCall(MatrixDistribute(*whole, MATAIJ, &H));
  PetscCall(MatConvert(H, MATAIJCUSPARSE, MAT_INITIAL_MATRIX, &A));
  PetscCall(ProductsCheck(name, A, H, type, PETSC_TRUE));
  PetscCall(MatDestroy(&A));
  PetscCall(MatDestroy(&H));
  PetscCall(MatDestroy(whole));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode TestWorkload(const char *name, void *context)
{
  Mat whole;

  PetscFunctionBeginUser;
  PetscCall(WorkloadCreateWithPhases(name, PETSC_FALSE, &whole));
  PetscCall(Consume(name, &whole));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode TestGenerated(void)
{
  const char *workloads[] = {"convdiff2d:90", "convdiff3d:18", "box3d:12", "solid3d:7", "tet:3000", "stokes:30", "rmat:12"};
  PetscInt    seeds = 0;
  Mat         whole;

  PetscFunctionBeginUser;
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-seeds", &seeds, NULL));
  for (size_t i = 0; i < PETSC_STATIC_ARRAY_LENGTH(workloads); i++) PetscCall(TestWorkload(workloads[i], NULL));
  for (size_t i = 0; i < PETSC_STATIC_ARRAY_LENGTH(shapes); i++) {
    PetscCall(ShapeCreate(&shapes[i], Hash(i), &whole));
    PetscCall(Consume(shapes[i].name, &whole));
  }
  for (PetscInt seed = 0; seed < seeds; seed++) {
    uint64_t       state = Hash(Hash(seed));
    const PetscInt longest = (PetscInt)pow(4000, RandomUniform(&state)),
                   rows = 1 + (PetscInt)(RandomUniform(&state) * 100000 / (longest + 4));
    const Shape    shape = {"a random shape", rows, rows + longest, RandomUniform(&state), 0, longest, (PetscBool)(seed % 2)};

    PetscCall(ShapeCreate(&shape, state, &whole));
    PetscCall(Consume(shape.name, &whole));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  PetscBool collection = PETSC_FALSE;
  int       visited = 0;

  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCall(PetscLogDefaultBegin());
  PetscCall(SalvoInitializePackage());
  PetscCall(PetscOptionsGetBool(NULL, NULL, "-collection", &collection, NULL));
  PetscCall(collection ? CollectionVisit(TestWorkload, NULL, &visited) : TestGenerated());
  PetscCheck(!collection || visited, PETSC_COMM_SELF, PETSC_ERR_PLIB, "The collection is empty");
  PetscCall(PetscFinalize());
  return 0;
}

/*TEST

  build:
    requires: cuda

  testset:
    output_file: output/empty.out

    test:
      suffix: seeded
      args: -seeds 24

    test:
      suffix: parallel
      nsize: 3

    test:
      suffix: host_vectors
      nsize: {{1 2}}
      args: -operands standard

    test:
      suffix: stream
      args: -root_device_context_stream_type nonblocking

    test:
      suffix: collection
      requires: matrices
      args: -collection

TEST*/
