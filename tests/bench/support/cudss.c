/* cuDSS, called directly. The library is opened at run time from $CUDSS_DIR, so the benchmark also runs without it. */
#include <dlfcn.h>
#include <salvo/private/sys.h>
#include "peer.h"

#if defined(SALVO_HAVE_CUDA) && __has_include(<cudss.h>)
#include <cudss.h>
#include <cudascalar.h>
#endif

#if defined(CUDSS_VERSION_MAJOR) && CUDSS_VERSION_MAJOR == 1

/* clang-format off */
#define FOR_EACH_FUNCTION(X) \
  X(cudssCreate) X(cudssDestroy) X(cudssSetThreadingLayer) X(cudssConfigCreate) X(cudssConfigDestroy) X(cudssConfigSet) \
  X(cudssDataCreate) X(cudssDataDestroy) X(cudssDataGet) X(cudssMatrixCreateCsr) X(cudssMatrixCreateDn) X(cudssMatrixDestroy) \
  X(cudssExecute) X(cudssMatrixCreateBatchCsr) X(cudssMatrixCreateBatchDn)
/* clang-format on */

#define DECLARE(name) typeof(name) *name;
#define LOAD(name)    complete = complete && (library.name = dlsym(opened, #name));

static struct {
  FOR_EACH_FUNCTION(DECLARE)
  cudssHandle_t handle; /* one for the process, so that no case pays for starting the library */
} library;

#define Call(name, ...)                                                                                                                    \
  do {                                                                                                                                     \
    const cudssStatus_t code_ = library.name(__VA_ARGS__);                                                                                 \
    /* Refinement that misses its tolerance still leaves a solution, which the benchmark judges. */                                        \
    PetscCheck(code_ == CUDSS_STATUS_SUCCESS || code_ == CUDSS_STATUS_IR_FAILED, PETSC_COMM_SELF, PETSC_ERR_LIB, #name " returned %d",     \
               (int)code_);                                                                                                                \
  } while (0)

typedef struct {
  cudssConfig_t config;
  cudssData_t   data;
  cudssMatrix_t A, B[SOLVE_MODES], X[SOLVE_MODES];
  void         *start, *column, *value, *b[SOLVE_MODES], *x; /* on the device */
  PetscBool     symmetric, hermitian, transposed;
  int32_t       blocks, *sizes; /* [3 blocks] rows, entries and ones, for a batch of any patterns */
  void         *pointers;       /* on the device, for the same */
} Solver;

static PetscErrorCode CloseLibrary(void)
{
  PetscFunctionBeginUser;
  Call(cudssDestroy, library.handle);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Find(const char **absence)
{
  const char *folder = getenv("CUDSS_DIR");
  char        path[PETSC_MAX_PATH_LEN];
  void       *opened;
  bool        complete = true;

  PetscFunctionBeginUser;
  *absence = !DeviceIsPresent() ? "there is no GPU" : !folder ? "CUDSS_DIR is not set" : NULL;
  if (*absence || library.handle) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscSNPrintf(path, sizeof path, "%s/lib/libcudss.so.1", folder));
  opened = dlopen(path, RTLD_NOW);
  complete = opened != NULL;
  FOR_EACH_FUNCTION(LOAD)
  if (!complete) {
    *absence = dlerror();
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  PetscCall(PetscSNPrintf(path, sizeof path, "%s/lib/libcudss_mtlayer_gomp.so.1", folder));
  Call(cudssCreate, &library.handle);
  Call(cudssSetThreadingLayer, library.handle, path);
  PetscCall(PetscRegisterFinalize(CloseLibrary));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Upload(const void *host, size_t bytes, void **device)
{
  PetscFunctionBeginUser;
  SalvoCallCUDA(cudaMalloc(device, bytes));
  SalvoCallCUDA(cudaMemcpy(*device, host, bytes, cudaMemcpyHostToDevice));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A symmetric matrix goes as its upper triangle, and indices as 32 bits: the forms that cuDSS is fastest with. */
static PetscErrorCode UploadMatrix(Solver *solver, const Problem *problem)
{
  const cudssMatrixType_t types[] = {[KIND_LU] = CUDSS_MTYPE_GENERAL,
                                     [KIND_CHOLESKY] = SALVO_COMPLEX ? CUDSS_MTYPE_HPD : CUDSS_MTYPE_SPD,
                                     [KIND_LDLT] = CUDSS_MTYPE_SYMMETRIC};
  const PetscInt         *rows, *columns;
  PetscScalar            *values, *value;
  PetscInt                n;
  int32_t                *start, *column, count = 0;

  PetscFunctionBeginUser;
  PetscCall(MatGetSize(problem->A, &n, NULL));
  PetscCall(MatSeqAIJGetCSRAndMemType(problem->A, &rows, &columns, &values, NULL));
  PetscCall(PetscMalloc3(n + 1, &start, rows[n], &column, rows[n], &value));
  start[0] = 0;
  for (PetscInt i = 0; i < n; i++) {
    for (PetscInt k = rows[i]; k < rows[i + 1]; k++) {
      if (solver->symmetric && columns[k] < i) continue;
      column[count] = (int32_t)(columns[k] % (n / solver->blocks));
      value[count++] = values[k];
    }
    start[i + 1] = count;
  }
  PetscCall(Upload(start, (n + 1) * sizeof *start, &solver->start));
  PetscCall(Upload(column, count * sizeof *column, &solver->column));
  PetscCall(Upload(value, count * sizeof *value, &solver->value));
  PetscCall(PetscFree3(start, column, value));
  Call(cudssMatrixCreateCsr, &solver->A, n / solver->blocks, n / solver->blocks, count / solver->blocks, solver->start, NULL,
       solver->column, solver->value, CUDA_R_32I, CUDA_R_32I, CUDA_SCALAR_TYPE, types[problem->kind],
       solver->symmetric ? CUDSS_MVIEW_UPPER : CUDSS_MVIEW_FULL, CUDSS_BASE_ZERO);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Replaces the matrix and the plain operands by batches that point into their arrays. */
static PetscErrorCode ListBlocks(Solver *solver, const Problem *problem, int32_t rows)
{
  const int32_t count = solver->blocks;
  const void  **list;
  MatInfo       info;

  PetscFunctionBeginUser;
  PetscCall(MatGetInfo(problem->A, MAT_LOCAL, &info));
  PetscCall(PetscMalloc1(3 * count, &solver->sizes));
  PetscCall(PetscMalloc1(5 * count, &list));

  int32_t *n = solver->sizes, *entries = n + count, *one = entries + count;

  for (int32_t k = 0; k < count; k++) {
    n[k] = rows;
    entries[k] = (int32_t)(info.nz_used / count);
    one[k] = 1;
    list[k] = solver->start;
    list[count + k] = (int32_t *)solver->column + k * entries[k];
    list[2 * count + k] = (PetscScalar *)solver->value + k * entries[k];
    list[3 * count + k] = (PetscScalar *)solver->b[SOLVE_PLAIN] + k * rows;
    list[4 * count + k] = (PetscScalar *)solver->x + k * rows;
  }
  PetscCall(Upload(list, 5 * count * sizeof(*list), &solver->pointers));
  PetscCall(PetscFree(list));
  list = solver->pointers;
  Call(cudssMatrixDestroy, solver->A);
  Call(cudssMatrixCreateBatchCsr, &solver->A, count, n, n, entries, list, NULL, list + count, list + 2 * count, CUDA_R_32I, CUDA_R_32I,
       CUDA_SCALAR_TYPE, CUDSS_MTYPE_GENERAL, CUDSS_MVIEW_FULL, CUDSS_BASE_ZERO);
  for (int k = 0; k < 2; k++) {
    cudssMatrix_t *operand = k ? &solver->X[SOLVE_PLAIN] : &solver->B[SOLVE_PLAIN];

    Call(cudssMatrixDestroy, *operand);
    Call(cudssMatrixCreateBatchDn, operand, count, n, one, n, list + (3 + k) * count, CUDA_R_32I, CUDA_SCALAR_TYPE, CUDSS_LAYOUT_COL_MAJOR);
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Create(const char *name, const Problem *problem, void **created)
{
  Solver  *solver;
  PetscInt n, columns;

  PetscFunctionBeginUser;
  PetscCall(PetscNew(&solver));
  *created = solver;
  solver->symmetric = (PetscBool)(problem->kind != KIND_LU);
  solver->hermitian = (PetscBool)(SALVO_COMPLEX && problem->kind == KIND_CHOLESKY);
  solver->blocks = !strcmp(name, peerCudssUniform.name) || !strcmp(name, peerCudssBatch.name) ? (int32_t)problem->blocks : 1;
  PetscCall(UploadMatrix(solver, problem));
  PetscCall(MatGetSize(problem->B[SOLVE_MANY], &n, &columns));

  const PetscInt rows = n / solver->blocks;

  SalvoCallCUDA(cudaMalloc(&solver->x, sizeof(PetscScalar) * n * columns));
  for (SolveMode mode = 0; mode < SOLVE_MODES; mode++) {
    const PetscScalar *b;

    PetscCall(MatGetSize(problem->B[mode], NULL, &columns));
    PetscCall(MatDenseGetArrayRead(problem->B[mode], &b));
    PetscCall(Upload(b, sizeof *b * n * columns, &solver->b[mode]));
    PetscCall(MatDenseRestoreArrayRead(problem->B[mode], &b));
    Call(cudssMatrixCreateDn, &solver->B[mode], rows, columns, rows, solver->b[mode], CUDA_SCALAR_TYPE, CUDSS_LAYOUT_COL_MAJOR);
    Call(cudssMatrixCreateDn, &solver->X[mode], rows, columns, rows, solver->x, CUDA_SCALAR_TYPE, CUDSS_LAYOUT_COL_MAJOR);
  }
  Call(cudssConfigCreate, &solver->config);
  Call(cudssDataCreate, library.handle, &solver->data);
  if (!strcmp(name, peerCudssUniform.name)) Call(cudssConfigSet, solver->config, CUDSS_CONFIG_UBATCH_SIZE, &solver->blocks, sizeof(int));
  if (!strcmp(name, peerCudssBatch.name)) PetscCall(ListBlocks(solver, problem, (int32_t)rows));
  if (!strcmp(name, peerCudssRefined.name)) {
    const cudssMatchingAlg_t matching = CUDSS_MATCHING_ALG_MAX_DIAG_PRODUCT;
    const int                steps = 2;

    Call(cudssConfigSet, solver->config, CUDSS_CONFIG_MATCHING_ALG, &matching, sizeof matching);
    Call(cudssConfigSet, solver->config, CUDSS_CONFIG_IR_N_STEPS, &steps, sizeof steps);
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Execute(const Solver *solver, cudssPhase_t phase, SolveMode mode)
{
  PetscFunctionBeginUser;
  Call(cudssExecute, library.handle, (int)phase, solver->config, solver->data, solver->A, solver->X[mode], solver->B[mode]);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Analyse(void *solver)
{
  return Execute(solver, CUDSS_PHASE_ANALYSIS, SOLVE_PLAIN);
}

static PetscErrorCode Factor(void *solver)
{
  return Execute(solver, CUDSS_PHASE_FACTORIZATION, SOLVE_PLAIN);
}

static PetscErrorCode Solve(void *context, SolveMode mode)
{
  Solver         *solver = context;
  const PetscBool transposed = (PetscBool)(mode == SOLVE_TRANSPOSED && (!solver->symmetric || solver->hermitian));

  PetscFunctionBeginUser;
  if (transposed != solver->transposed) {
    const cudssSolveMode_t setting = transposed ? CUDSS_SOLVE_MODE_TRANSPOSE : CUDSS_SOLVE_MODE_NORMAL;

    Call(cudssConfigSet, solver->config, CUDSS_CONFIG_SOLVE_MODE, &setting, sizeof setting);
    solver->transposed = transposed;
  }
  PetscCall(Execute(solver, CUDSS_PHASE_SOLVE, mode));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Fetch(void *context, SolveMode mode, Mat X)
{
  PetscScalar *x;
  PetscInt     rows, columns;

  PetscFunctionBeginUser;
  PetscCall(MatGetSize(X, &rows, &columns));
  PetscCall(MatDenseGetArrayWrite(X, &x));
  SalvoCallCUDA(cudaMemcpy(x, ((Solver *)context)->x, sizeof *x * rows * columns, cudaMemcpyDeviceToHost));
  PetscCall(MatDenseRestoreArrayWrite(X, &x));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Report(void *context, PeerReport *report)
{
  const Solver *solver = context;
  int64_t       entries, bytes[16]; /* bytes[1] is the peak on the device */
  size_t        written;

  PetscFunctionBeginUser;
  *report = (PeerReport){"cuda", NAN, NAN, NAN};
  if (!library.cudssDataGet(library.handle, solver->data, CUDSS_DATA_LU_NNZ, &entries, sizeof entries, &written))
    report->entries = (double)entries;
  if (!library.cudssDataGet(library.handle, solver->data, CUDSS_DATA_MEMORY_ESTIMATES, bytes, sizeof bytes, &written))
    report->peakBytes = (double)bytes[1];
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Destroy(void *context)
{
  Solver *solver = context;

  PetscFunctionBeginUser;
  if (solver->data) Call(cudssDataDestroy, library.handle, solver->data);
  if (solver->config) Call(cudssConfigDestroy, solver->config);
  if (solver->A) Call(cudssMatrixDestroy, solver->A);
  for (SolveMode mode = 0; mode < SOLVE_MODES; mode++) {
    if (solver->B[mode]) Call(cudssMatrixDestroy, solver->B[mode]);
    if (solver->X[mode]) Call(cudssMatrixDestroy, solver->X[mode]);
    SalvoCallCUDA(cudaFree(solver->b[mode]));
  }
  SalvoCallCUDA(cudaFree(solver->x));
  SalvoCallCUDA(cudaFree(solver->start));
  SalvoCallCUDA(cudaFree(solver->column));
  SalvoCallCUDA(cudaFree(solver->value));
  SalvoCallCUDA(cudaFree(solver->pointers));
  PetscCall(PetscFree(solver->sizes));
  PetscCall(PetscFree(solver));
  PetscFunctionReturn(PETSC_SUCCESS);
}

#define OPERATIONS Find, Create, Analyse, Factor, Solve, Fetch, Report, Destroy
#else
static PetscErrorCode Find(const char **absence)
{
  *absence = "the benchmark was compiled without nvcc or without the header of cuDSS 1";
  return PETSC_SUCCESS;
}

#define OPERATIONS .find = Find
#endif

const Peer peerCudss = {"cudss", OPERATIONS}, peerCudssRefined = {"cudss+", OPERATIONS};
const Peer peerCudssUniform = {"cudss-uniform", OPERATIONS}, peerCudssBatch = {"cudss-batch", OPERATIONS};
