static const char help[] = "Solves a 3D convection-diffusion problem, or the matrix in a file, with Salvo.\n\
  -f FILE         a Matrix Market file, plain or gzip, or a PETSc binary file\n\
  -n SIDE         without a file, the number of grid points along each side\n\
  -mat_type TYPE  aijcusparse keeps the matrix and the vectors on the GPU\n\n";

#include <petscksp.h>
#include <salvo.h>
#include "support/tutorial.h"

/* -div grad u + wind . grad u on the unit cube, by upwind differences, times h^2. */
static PetscErrorCode CreateConvectionDiffusion(PetscInt side, Mat *A)
{
  const PetscInt  stride[3] = {1, side, side * side};
  const PetscReal wind[3] = {20, 10, 5}, h = 1.0 / (side + 1);
  PetscInt        n;

  PetscFunctionBeginUser;
  PetscCheck(side > 0 && side <= 600, PETSC_COMM_SELF, PETSC_ERR_ARG_OUTOFRANGE, "-n must be between 1 and 600");
  n = side * side * side;
  PetscCall(MatCreateSeqAIJ(PETSC_COMM_SELF, n, n, 7, NULL, A));
  for (PetscInt row = 0; row < n; row++)
    for (int axis = 0; axis < 3; axis++) {
      const PetscInt    position = row / stride[axis] % side;
      const PetscInt    columns[3] = {position > 0 ? row - stride[axis] : -1, row, position < side - 1 ? row + stride[axis] : -1};
      const PetscScalar values[3] = {-1 - h * wind[axis], 2 + h * wind[axis], -1};

      PetscCall(MatSetValues(*A, 1, &row, 3, columns, values, ADD_VALUES));
    }
  PetscCall(MatAssemblyBegin(*A, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(*A, MAT_FINAL_ASSEMBLY));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateMatrix(Mat *A)
{
  char      path[PETSC_MAX_PATH_LEN] = "", type[64] = MATSEQAIJ;
  PetscInt  side = 40, rows, columns;
  PetscBool fromFile;
  MatInfo   info;

  PetscFunctionBeginUser;
  PetscCheck(PetscGlobalSize == 1, PETSC_COMM_WORLD, PETSC_ERR_WRONG_MPI_SIZE, "This tutorial runs on one rank");
  PetscCall(PetscOptionsGetString(NULL, NULL, "-f", path, sizeof path, &fromFile));
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-n", &side, NULL));
  PetscCall(PetscOptionsGetString(NULL, NULL, "-mat_type", type, sizeof type, NULL));
  PetscCall(fromFile ? MatrixRead(path, A) : CreateConvectionDiffusion(side, A));
  PetscCall(MatGetSize(*A, &rows, &columns));
  PetscCheck(rows == columns, PETSC_COMM_SELF, PETSC_ERR_ARG_SIZ, "%s: the matrix is %" PetscInt_FMT " by %" PetscInt_FMT ", not square",
             path, rows, columns);
  PetscCall(MatGetInfo(*A, MAT_LOCAL, &info));
  PetscCall(PetscPrintf(PETSC_COMM_SELF, "%s: %" PetscInt_FMT " unknowns, %.0f entries\n", fromFile ? path : "3D convection-diffusion",
                        rows, info.nz_used));
  PetscCall(MatConvert(*A, type, MAT_INPLACE_MATRIX, A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The same as -ksp_type preonly -pc_type lu -pc_factor_mat_solver_type salvo, and the command line may change any of it. */
static PetscErrorCode CreateSolver(Mat A, KSP *ksp)
{
  PC   pc;
  char type[64] = PCLU;

  PetscFunctionBeginUser;
  PetscCall(KSPCreate(PETSC_COMM_SELF, ksp));
  PetscCall(KSPSetOperators(*ksp, A, A));
  PetscCall(KSPSetType(*ksp, KSPPREONLY));
  PetscCall(KSPGetPC(*ksp, &pc));
  /* A change of the PC's type would forget the solver, so the type is settled first. */
  PetscCall(PetscOptionsGetString(NULL, NULL, "-pc_type", type, sizeof type, NULL));
  PetscCall(PCSetType(pc, type));
  PetscCall(PCFactorSetMatSolverType(pc, MATSOLVERSALVO));
  PetscCall(KSPSetFromOptions(*ksp));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode PrintFactor(KSP ksp)
{
  const char *const phases[][2] = {{"analyse", "SalvoAnalyse"}, {"factor", "SalvoFactor"}};
  PC                pc;
  Mat               F;
  MatSolverType     solver;
  MatSalvoInfo      info;
  PetscBool         isSalvo;

  PetscFunctionBeginUser;
  PetscCall(KSPGetPC(ksp, &pc));
  PetscCall(PCFactorGetMatSolverType(pc, &solver));
  PetscCall(PetscStrcmp(solver, MATSOLVERSALVO, &isSalvo));
  if (!isSalvo) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PCFactorGetMatrix(pc, &F));
  PetscCall(MatSalvoGetInfo(F, &info));
  PetscCall(PetscPrintf(PETSC_COMM_SELF, "back end %s (%s)\n", info.backend, info.backendReason));
  PetscCall(PetscPrintf(PETSC_COMM_SELF, "factors %.2e entries, %.2e flops, %.1f MB\n", info.entries, info.flops, info.peakBytes / 1e6));
  for (size_t k = 0; k < PETSC_STATIC_ARRAY_LENGTH(phases); k++) {
    PetscLogEvent      event;
    PetscEventPerfInfo spent;

    PetscCall(PetscLogEventGetId(phases[k][1], &event));
    PetscCall(PetscLogEventGetPerfInfo(0, event, &spent));
    PetscCall(PetscPrintf(PETSC_COMM_SELF, "%s %.3f ms\n", phases[k][0], 1e3 * spent.time));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode PrintOutcome(KSP ksp, PetscLogDouble seconds, Accuracy accuracy, PetscBool *solved)
{
  KSPConvergedReason reason;
  PCFailedReason     cause;
  PC                 pc;
  PetscBool          direct;

  PetscFunctionBeginUser;
  PetscCall(KSPGetConvergedReason(ksp, &reason));
  PetscCall(KSPGetPC(ksp, &pc));
  PetscCall(PCGetFailedReason(pc, &cause));
  PetscCall(PetscObjectTypeCompare((PetscObject)ksp, KSPPREONLY, &direct));
  *solved = PETSC_FALSE;
  if (reason <= 0) {
    PetscCall(PetscPrintf(PETSC_COMM_SELF, "the solve failed: %s, %s (-ksp_view says more)\n", KSPConvergedReasons[reason],
                          PCFailedReasons[cause]));
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  PetscCall(PetscPrintf(PETSC_COMM_SELF, "solve %.3f ms\nbackward error %.2e\nrelative residual %.2e\n", 1e3 * seconds,
                        (double)accuracy.backwardError, (double)accuracy.residual));
  /* KSPPREONLY never looks at a residual, and Cholesky reads the upper triangle alone. */
  *solved = (PetscBool)(!direct || accuracy.backwardError < PETSC_SQRT_MACHINE_EPSILON);
  if (!*solved)
    PetscCall(PetscPrintf(PETSC_COMM_SELF, "the solve failed: x is wrong (preonly needs an exact PC, and cholesky a symmetric matrix)\n"));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Solves for a random x and prints how it went. */
static PetscErrorCode Solve(KSP ksp, Mat A, PetscBool *solved)
{
  Vec            x, b;
  PetscReal      norm;
  PetscLogDouble start, end;
  Accuracy       accuracy;

  PetscFunctionBeginUser;
  PetscCall(MatCreateVecs(A, &x, &b));
  PetscCall(VecSetRandom(x, NULL));
  PetscCall(MatMult(A, x, b));
  PetscCall(VecZeroEntries(x));
  PetscCall(KSPSetUp(ksp));
  PetscCall(PrintFactor(ksp));

  PetscCall(PetscTime(&start));
  PetscCall(KSPSolve(ksp, b, x));
  PetscCall(VecNorm(x, NORM_1, &norm)); /* waits for the GPU */
  PetscCall(PetscTime(&end));
  PetscCall(AccuracyMeasure(A, PETSC_FALSE, x, b, &accuracy));
  PetscCall(PrintOutcome(ksp, end - start, accuracy, solved));
  PetscCall(VecDestroy(&x));
  PetscCall(VecDestroy(&b));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A bad file is the user's to mend, so it gets the message without a traceback. */
static PetscErrorCode PrintMessage(MPI_Comm comm, int line, const char *function, const char *file, PetscErrorCode code,
                                   PetscErrorType type, const char *message, void *context)
{
  if (type == PETSC_ERROR_INITIAL) fprintf(stderr, "%s\n", message);
  return code;
}

int main(int argc, char **argv)
{
  Mat            A = NULL;
  KSP            ksp = NULL;
  PetscBool      solved = PETSC_FALSE;
  PetscErrorCode status;

  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCall(SalvoInitializePackage());
  PetscCall(PetscLogDefaultBegin());

  PetscCall(PetscPushErrorHandler(PrintMessage, NULL));
  status = CreateMatrix(&A);
  PetscCall(PetscPopErrorHandler());
  if (!status) {
    PetscCall(CreateSolver(A, &ksp));
    PetscCall(Solve(ksp, A, &solved));
  }
  PetscCall(KSPDestroy(&ksp));
  PetscCall(MatDestroy(&A));
  PetscCall(PetscFinalize());
  return solved ? 0 : 1;
}

/*TEST

  testset:
    args: -n 14
    filter: awk -f ${SALVO_ROOT}/tests/petsc/plugin.awk
    test:
      suffix: host
      args: -mat_salvo_backend host
    test:
      suffix: cuda
      requires: cuda
      args: -mat_salvo_backend cuda -mat_type aijcusparse

  test:
    suffix: files
    command: ${SALVO_ROOT}/tests/tutorials/files.sh
    filter: awk -f ${SALVO_ROOT}/tests/petsc/plugin.awk

TEST*/
