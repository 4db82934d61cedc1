/* Turns a workload's name into its matrix. */
#include "graph.h"

typedef enum { GRID, WAVE, BOX, BAND, FEEDER, MESH, RMAT, STOKES } Shape;

typedef struct {
  const char *name;
  Shape       shape;
  int         dimension, block;
  double      variation; /* the width of the range of edge weights, around 1 */
  double      wind;      /* makes the operator unsymmetric */
  double      shift;     /* added to the diagonal */
  int         width;     /* of a grid's cross-section, or of half a band; 0 for the size */
} Generator;

static const Generator generators[] = {
    {"poisson2d", GRID, 2, 1, 1, 0, 0, 0},    {"poisson3d", GRID, 3, 1, 1, 0, 0, 0},   {"convdiff2d", GRID, 2, 1, 1, 0.3, 0, 0},
    {"convdiff3d", GRID, 3, 1, 1, 0.3, 0, 0}, {"laplace2d", GRID, 2, 1, 0, 0, 0, 0},   {"laplace3d", GRID, 3, 1, 0, 0, 0, 0},
    {"shifted3d", GRID, 3, 1, 0, 0, -0.5, 0}, {"box3d", BOX, 3, 1, 1, 0, 0, 0},        {"solid3d", BOX, 3, 3, 1, 0, 0, 0},
    {"tri", MESH, 2, 1, 1, 0, 1e-3, 0},       {"tet", MESH, 3, 1, 1, 0, 1e-3, 0},      {"rmat", RMAT, 0, 1, 1, 0, 1, 0},
    {"stokes", STOKES, 2, 1, 1, 0, 0, 0},     {"stokes3d", STOKES, 3, 1, 1, 0, 0, 0},  {"thin2d", GRID, 2, 1, 1, 0, 0, 16},
    {"thin3d", GRID, 3, 1, 1, 0, 0, 8},       {"tridiagonal", BAND, 1, 1, 1, 0, 0, 1}, {"banded", BAND, 1, 1, 1, 0, 0, 20},
    {"dense", BAND, 1, 1, 1, 0, 0, 0},        {"helmholtz2d", WAVE, 2, 1, 1, 0, 0, 0}, {"helmholtz3d", WAVE, 3, 1, 1, 0, 0, 0},
    {"feeder", FEEDER, 1, 1, 1, 0, 0.1, 0},
};

/* Of the Helmholtz operators: ten points to a wavelength, and the imaginary part of its square as a share of the real one. */
#define WAVE_NUMBER (2 * M_PI / 10)
#define DAMPING     0.05

static double Weight(const Generator *generator, PetscInt i, PetscInt j)
{
  uint64_t state = (uint64_t)PetscMin(i, j) << 32 | (uint64_t)PetscMax(i, j);

  return (1 + generator->variation * (RandomUniform(&state) - 0.5)) * (i > j ? 1 + generator->wind : 1 - generator->wind);
}

/* The weighted Laplacian of the graph, which is consumed. A row shorter than fullRow borders on Dirichlet nodes. */
static PetscErrorCode CreateLaplacian(const Generator *generator, Graph *graph, PetscInt fullRow, Mat *A)
{
  PetscScalar *values;
  Mat          view;

  PetscFunctionBeginUser;
  PetscCall(PetscMalloc1(graph->start[graph->n], &values));
  for (PetscInt i = 0; i < graph->n; i++) {
    PetscScalar sum = generator->shift + PetscMax(fullRow - (graph->start[i + 1] - graph->start[i]), 0), *diagonal = NULL;

    for (PetscInt k = graph->start[i]; k < graph->start[i + 1]; k++) {
      if (graph->column[k] == i) diagonal = &values[k];
      else sum -= values[k] = -Weight(generator, i, graph->column[k]);
    }
    if (diagonal) *diagonal = sum;
  }
  PetscCall(MatCreateSeqAIJWithArrays(PETSC_COMM_SELF, graph->n, graph->n, graph->start, graph->column, values, &view));
  PetscCall(MatDuplicate(view, MAT_COPY_VALUES, A));
  PetscCall(MatDestroy(&view));
  PetscCall(PetscFree(values));
  PetscCall(PetscFree(graph->start));
  PetscCall(PetscFree(graph->column));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode RenumberByRCM(Mat *A)
{
  IS  rows, columns;
  Mat renumbered;

  PetscFunctionBeginUser;
  PetscCall(MatGetOrdering(*A, MATORDERINGRCM, &rows, &columns));
  PetscCall(MatPermute(*A, rows, columns, &renumbered));
  PetscCall(MatDestroy(A));
  *A = renumbered;
  PetscCall(ISDestroy(&rows));
  PetscCall(ISDestroy(&columns));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The velocity on the face after a cell along an axis, or -1 at a wall. The components come first, one after another. */
static PetscInt Velocity(int dimension, PetscInt side, int axis, const PetscInt cell[3])
{
  PetscInt index = axis;

  for (int d = dimension - 1; d >= 0; d--) {
    const PetscInt extent = side - (d == axis);

    if (cell[d] < 0 || cell[d] >= extent) return -1;
    index = index * extent + cell[d];
  }
  return index;
}

static PetscErrorCode CreateStokes(const Generator *generator, PetscInt side, Mat *A)
{
  const int      dimension = generator->dimension;
  const PetscInt stride[3] = {1, side, side * side}, cells = side * stride[dimension - 1];
  const PetscInt velocities = dimension * (cells - cells / side), n = velocities + cells - 1;

  PetscFunctionBeginUser;
  PetscCall(MatCreateSeqAIJ(PETSC_COMM_SELF, n, n, 2 * dimension + 3, NULL, A));
  for (PetscInt c = 0; c < cells; c++)
    for (int axis = 0; axis < dimension; axis++) {
      const PetscInt cell[3] = {c % side, c / side % side, c / stride[2]}, row = Velocity(dimension, side, axis, cell);
      PetscScalar    diagonal = 0;

      if (row < 0) continue;
      for (int k = 0; k < 2 * dimension; k++) {
        PetscInt next[3] = {cell[0], cell[1], cell[2]};

        next[k / 2] += k % 2 ? 1 : -1;
        const PetscInt    column = Velocity(dimension, side, axis, next);
        const PetscScalar weight = column < 0 ? 1 : Weight(generator, row, column);

        diagonal += weight;
        PetscCall(MatSetValue(*A, row, column, -weight, INSERT_VALUES));
      }
      PetscCall(MatSetValue(*A, row, row, diagonal, INSERT_VALUES));
      for (int after = 0; after < 2; after++) {
        const PetscInt pressure = velocities + c + after * stride[axis];

        if (pressure == n) continue;
        PetscCall(MatSetValue(*A, row, pressure, after ? 1 : -1, INSERT_VALUES));
        PetscCall(MatSetValue(*A, pressure, row, after ? 1 : -1, INSERT_VALUES));
      }
    }
  PetscCall(MatAssemblyBegin(*A, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(*A, MAT_FINAL_ASSEMBLY));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Generate(const Generator *generator, PetscInt size, Mat *A)
{
  const PetscBool box = (PetscBool)(generator->shape == BOX);
  const PetscInt  width = generator->width ? generator->width : size;
  Graph           graph;

  PetscFunctionBeginUser;
  PetscCheck(SALVO_COMPLEX || generator->shape != WAVE, PETSC_COMM_SELF, PETSC_ERR_SUP, "%s is complex, and this PETSc has real scalars",
             generator->name);
  switch (generator->shape) {
  case GRID:
  case WAVE:
  case BOX:
    PetscCall(GraphFromGrid(generator->dimension, width, size, box, generator->block, &graph));
    PetscCall(CreateLaplacian(generator, &graph, generator->block * (box ? 27 : 2 * generator->dimension + 1), A));
    if (generator->shape == WAVE) PetscCall(MatShift(*A, -WAVE_NUMBER * WAVE_NUMBER * SalvoFromParts(1, DAMPING)));
    break;
  case BAND:
    PetscCall(GraphFromBand(size, width, &graph));
    PetscCall(CreateLaplacian(generator, &graph, 2 * width + 1, A));
    break;
  case FEEDER:
    PetscCall(GraphFromFeeder(size, &graph));
    PetscCall(CreateLaplacian(generator, &graph, 0, A));
    break;
  case MESH:
    PetscCall(GraphFromDelaunay(generator->dimension, size, &graph));
    PetscCall(CreateLaplacian(generator, &graph, 0, A));
    PetscCall(RenumberByRCM(A));
    break;
  case RMAT:
    PetscCall(GraphFromRMAT(size, &graph));
    PetscCall(CreateLaplacian(generator, &graph, 0, A));
    break;
  case STOKES:
    PetscCall(CreateStokes(generator, size, A));
    break;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode WorkloadCreate(const char *name, Mat *A)
{
  const char *folder = getenv("SALVO_MATRICES");
  char        path[PETSC_MAX_PATH_LEN];
  PetscBool   collected;

  PetscFunctionBeginUser;
  for (size_t g = 0; g < PETSC_STATIC_ARRAY_LENGTH(generators); g++) {
    const size_t length = strlen(generators[g].name);
    PetscInt     size;

    if (strncmp(name, generators[g].name, length) || name[length] != ':') continue;
    PetscCall(PetscOptionsStringToInt(name + length + 1, &size));
    PetscCheck(size > 0, PETSC_COMM_SELF, PETSC_ERR_ARG_OUTOFRANGE, "%s: the size must be positive", name);
    PetscCall(Generate(&generators[g], size, A));
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  PetscCall(PetscSNPrintf(path, sizeof path, "%s/%s.mtx.gz", folder ? folder : "../shared/matrices", name));
  PetscCall(PetscTestFile(path, 'r', &collected));
  PetscCall(MatrixRead(collected ? path : name, A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Within half a radian, so that a positive diagonal keeps a positive real part. */
static double Phase(PetscInt row)
{
  uint64_t state = Hash((uint64_t)row);

  return RandomUniform(&state) - 0.5;
}

PetscErrorCode WorkloadCreateWithPhases(const char *name, PetscBool hermitian, Mat *A)
{
  const PetscInt *start, *column;
  PetscScalar    *values;
  PetscInt        n;
  bool            real = true;

  PetscFunctionBeginUser;
  PetscCall(WorkloadCreate(name, A));
  if (!SALVO_COMPLEX) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(MatGetSize(*A, &n, NULL));
  PetscCall(MatSeqAIJGetCSRAndMemType(*A, &start, &column, NULL, NULL));
  PetscCall(MatSeqAIJGetArray(*A, &values));
  for (PetscInt k = 0; k < start[n]; k++) real = real && SalvoIm(values[k]) == 0;
  for (PetscInt i = 0; real && i < n; i++)
    for (PetscInt k = start[i]; k < start[i + 1]; k++) {
      const double angle = Phase(i) + (hermitian ? -1 : 1) * Phase(column[k]), entry = SalvoRe(values[k]);

      values[k] = SalvoFromParts(entry * cos(angle), entry * sin(angle));
    }
  PetscCall(MatSeqAIJRestoreArray(*A, &values));
  /* A file's symmetry may have been noted, of which one kind is now lost. */
  if (real) PetscCall(MatSetOption(*A, hermitian ? MAT_SYMMETRIC : MAT_HERMITIAN, PETSC_FALSE));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode LinkedWorkloadCreate(const char *name, PetscInt links, Mat *A)
{
  PetscInt n;
  Mat      L;

  PetscFunctionBeginUser;
  PetscCall(WorkloadCreate(name, A));
  PetscCall(MatGetSize(*A, &n, NULL));
  PetscCall(MatCreateSeqAIJ(PETSC_COMM_SELF, n, n, 32, NULL, &L));
  for (PetscInt k = 0; k < links; k++) {
    const PetscInt ends[2] = {(PetscInt)(Hash(2 * k) % n), (PetscInt)(Hash(2 * k + 1) % n)};

    PetscCall(MatSetValues(L, 2, ends, 2, ends, (const PetscScalar[]){1, -1, -1, 1}, ADD_VALUES));
  }
  PetscCall(MatAssemblyBegin(L, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(L, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAXPY(*A, 1, L, DIFFERENT_NONZERO_PATTERN));
  PetscCall(MatDestroy(&L));
  PetscFunctionReturn(PETSC_SUCCESS);
}
