/* Salvo, MUMPS and PETSc's own factorizations, through PETSc's public calls. */
#include <check.h>
#include "peer.h"

typedef struct {
  Mat       A, F;
  Mat       B, X; /* for SOLVE_MANY */
  Vec       b[SOLVE_MODES], x;
  PetscBool onDevice;      /* the operands */
  PetscBool crossing;      /* and the factors are not */
  PetscBool denseOnDevice; /* B and X too, which PETSc's own LU refuses */
} Solver;

static PetscErrorCode FindSalvo(const char **absence)
{
  *absence = NULL;
  return SalvoInitializePackage();
}

static PetscErrorCode FindMumps(const char **absence)
{
  *absence = PetscDefined(HAVE_MUMPS) ? NULL : "PETSc was built without it";
  return PETSC_SUCCESS;
}

static PetscErrorCode FindPetsc(const char **absence)
{
  *absence = NULL;
  return PETSC_SUCCESS;
}

static PetscErrorCode CreateOperands(Solver *solver, const Problem *problem)
{
  const PetscBool onDevice = solver->onDevice;
  PetscReal       norm;

  PetscFunctionBeginUser;
  PetscCall(MatConvert(problem->A, onDevice ? MATSEQAIJCUSPARSE : MATSEQAIJ, MAT_INITIAL_MATRIX, &solver->A));
  PetscCall(MatConvert(problem->B[SOLVE_MANY], solver->denseOnDevice ? MATSEQDENSECUDA : MATSEQDENSE, MAT_INITIAL_MATRIX, &solver->B));
  PetscCall(MatDuplicate(solver->B, MAT_DO_NOT_COPY_VALUES, &solver->X));
  PetscCall(MatCreateVecs(solver->A, &solver->x, NULL));
  for (SolveMode mode = 0; mode < SOLVE_MODES; mode++) {
    PetscCall(VecDuplicate(solver->x, &solver->b[mode]));
    PetscCall(MatGetColumnVector(problem->B[mode], solver->b[mode], 0));
    /* Using an operand moves it to the device now, outside the timed calls. */
    PetscCall(MatMult(solver->A, solver->b[mode], solver->x));
  }
  PetscCall(VecNorm(solver->x, NORM_2, &norm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Create(const char *name, const Problem *problem, void **created)
{
  const PetscBool isSalvo = (PetscBool)(name == peerSalvo.name || name == peerSalvoHost.name);
  Solver         *solver;
  PetscBool       hostOperands = (PetscBool)(name != peerSalvo.name && name != peerPetscCuda.name);

  PetscFunctionBeginUser;
  PetscCall(PetscNew(&solver));
  *created = solver;
  if (!hostOperands) PetscCall(PetscOptionsGetBool(NULL, NULL, "-host_operands", &hostOperands, NULL));
  solver->onDevice = (PetscBool)(!hostOperands && PetscDefined(HAVE_CUDA) && DeviceIsPresent());
  solver->denseOnDevice = (PetscBool)(solver->onDevice && isSalvo);
  PetscCall(CreateOperands(solver, problem));
  if (problem->kind != KIND_LU)
    PetscCall(MatSetOption(solver->A, SALVO_COMPLEX && problem->kind == KIND_CHOLESKY ? MAT_HERMITIAN : MAT_SYMMETRIC, PETSC_TRUE));
  /* The peers are told that a matrix is positive definite. Salvo has to find out. MAT_SPD would also say that it is symmetric. */
  if (problem->kind == KIND_CHOLESKY && !isSalvo && !SALVO_COMPLEX) PetscCall(MatSetOption(solver->A, MAT_SPD, PETSC_TRUE));
  PetscCall(MatGetFactor(solver->A,
                         isSalvo                      ? MATSOLVERSALVO
                         : name == peerPetscCuda.name ? MATSOLVERPETSC
                                                      : name,
                         problem->kind == KIND_LU ? MAT_FACTOR_LU : MAT_FACTOR_CHOLESKY, &solver->F));
  solver->crossing = (PetscBool)(solver->onDevice && !isSalvo);
  PetscCheck(solver->F, PETSC_COMM_SELF, PETSC_ERR_SUP, "%s has no such factorization", name);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckFactor(const Solver *solver)
{
  MatFactorError error;

  PetscFunctionBeginUser;
  PetscCall(MatFactorGetError(solver->F, &error));
  PetscCheck(error == MAT_FACTOR_NOERROR, PETSC_COMM_SELF, PETSC_ERR_NOT_CONVERGED, "factor error %d", (int)error);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Leaves the only valid copy of each operand on the GPU, as an application's own kernels would, so that the host back end pays for its
   transfers in every call. Any may be NULL. */
static PetscErrorCode ClaimForDevice(const Solver *solver, Mat sparse, Mat dense, Vec vector)
{
  PetscFunctionBeginUser;
#if PetscDefined(HAVE_CUDA)
  PetscScalar *values;

  if (!solver->crossing) PetscFunctionReturn(PETSC_SUCCESS);
  if (sparse) PetscCall(MatSeqAIJCUSPARSEGetArray(sparse, &values));
  if (sparse) PetscCall(MatSeqAIJCUSPARSERestoreArray(sparse, &values));
  if (dense && solver->denseOnDevice) PetscCall(MatDenseCUDAGetArray(dense, &values));
  if (dense && solver->denseOnDevice) PetscCall(MatDenseCUDARestoreArray(dense, &values));
  if (vector) PetscCall(VecCUDAGetArray(vector, &values));
  if (vector) PetscCall(VecCUDARestoreArray(vector, &values));
#endif
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Analyse(void *context)
{
  Solver      *solver = context;
  MatSalvoInfo info;

  PetscFunctionBeginUser;
  PetscCall(FactorSymbolic(solver->F, solver->A));
  PetscCall(CheckFactor(solver));
  if (!solver->onDevice || solver->crossing) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(MatSalvoGetInfo(solver->F, &info));
  PetscCall(PetscStrcmp(info.backend, "host", &solver->crossing));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Factor(void *context)
{
  Solver *solver = context;

  PetscFunctionBeginUser;
  PetscCall(ClaimForDevice(solver, solver->A, NULL, NULL));
  PetscCall(FactorNumeric(solver->F, solver->A));
  PetscCall(CheckFactor(solver));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Solve(void *context, SolveMode mode)
{
  Solver *solver = context;

  PetscFunctionBeginUser;
  if (mode == SOLVE_MANY) {
    PetscCall(ClaimForDevice(solver, NULL, solver->B, NULL));
    PetscCall(MatMatSolve(solver->F, solver->B, solver->X));
    PetscCall(ClaimForDevice(solver, NULL, solver->X, NULL));
  } else {
    PetscCall(ClaimForDevice(solver, NULL, NULL, solver->b[mode]));
    PetscCall((mode == SOLVE_PLAIN ? MatSolve : MatSolveTranspose)(solver->F, solver->b[mode], solver->x));
    PetscCall(ClaimForDevice(solver, NULL, NULL, solver->x));
  }
  PetscCall(CheckFactor(solver));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Fetch(void *context, SolveMode mode, Mat X)
{
  Solver            *solver = context;
  const PetscScalar *from;
  PetscScalar       *to;
  PetscInt           rows, columns;

  PetscFunctionBeginUser;
  PetscCall(MatGetSize(X, &rows, &columns));
  PetscCall(mode == SOLVE_MANY ? MatDenseGetArrayRead(solver->X, &from) : VecGetArrayRead(solver->x, &from));
  PetscCall(MatDenseGetArrayWrite(X, &to));
  PetscCall(PetscArraycpy(to, from, (size_t)rows * columns));
  PetscCall(MatDenseRestoreArrayWrite(X, &to));
  PetscCall(mode == SOLVE_MANY ? MatDenseRestoreArrayRead(solver->X, &from) : VecRestoreArrayRead(solver->x, &from));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ReportSalvo(void *context, PeerReport *report)
{
  MatSalvoInfo info;

  PetscFunctionBeginUser;
  PetscCall(MatSalvoGetInfo(((Solver *)context)->F, &info));
  *report = (PeerReport){info.backend, info.entries, info.flops, info.peakBytes};
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ReportHost(void *context, PeerReport *report)
{
  *report = (PeerReport){"host", NAN, NAN, NAN};
  return PETSC_SUCCESS;
}

static PetscErrorCode Destroy(void *context)
{
  Solver *solver = context;

  PetscFunctionBeginUser;
  for (SolveMode mode = 0; mode < SOLVE_MODES; mode++) PetscCall(VecDestroy(&solver->b[mode]));
  PetscCall(VecDestroy(&solver->x));
  PetscCall(MatDestroy(&solver->X));
  PetscCall(MatDestroy(&solver->B));
  PetscCall(MatDestroy(&solver->F));
  PetscCall(MatDestroy(&solver->A));
  PetscCall(PetscFree(solver));
  PetscFunctionReturn(PETSC_SUCCESS);
}

const Peer peerSalvo = {MATSOLVERSALVO, FindSalvo, Create, Analyse, Factor, Solve, Fetch, ReportSalvo, Destroy};
const Peer peerSalvoHost = {"salvo-host", FindSalvo, Create, Analyse, Factor, Solve, Fetch, ReportSalvo, Destroy};
const Peer peerMumps = {MATSOLVERMUMPS, FindMumps, Create, Analyse, Factor, Solve, Fetch, ReportHost, Destroy};
const Peer peerPetsc = {MATSOLVERPETSC, FindPetsc, Create, Analyse, Factor, Solve, Fetch, ReportHost, Destroy};
const Peer peerPetscCuda = {"petsc-cuda", FindPetsc, Create, Analyse, Factor, Solve, Fetch, ReportHost, Destroy};
