/* What the solver's files share. */
#pragma once

#include <salvo/private/blocks.h>

/* Calls a back end's operation with the engine's stream as its last argument. */
#define SalvoCallBackend(engine, operation, ...)                                                                                           \
  do {                                                                                                                                     \
    const int error_ = (engine)->backend->operation(__VA_ARGS__, (engine)->stream);                                                        \
    PetscCheck(!error_, PETSC_COMM_SELF, PETSC_ERR_GPU, "%s back end, " #operation ": %s", (engine)->backend->name,                        \
               (engine)->backend->describe(error_));                                                                                       \
  } while (0)

/* The same, for an operation that launches kernels on the GPU. */
#define SalvoLaunch(engine, operation, ...)                                                                                                \
  do {                                                                                                                                     \
    SalvoCallBackend(engine, operation, __VA_ARGS__);                                                                                      \
    (engine)->launches += (engine)->backend->onDevice;                                                                                     \
  } while (0)

/* How good a solution is, in the worst of its columns. */
typedef struct {
  SalvoReal backward;                  /* |r| / ||A||x| + |b||, which bounds the normwise backward error */
  SalvoReal scaled;                    /* the same with the rows scaled */
  SalvoReal componentwise;             /* the largest such ratio in one row */
  SalvoReal relative;                  /* |r| / |b| */
  SalvoReal drift;                     /* how much the last step changed the size of x, where the relative residual is not small */
  SalvoReal size[SALVO_SOLVE_COLUMNS]; /* ||A||x| + |b|| of each column */
  SalvoReal scaledDrift;               /* the same with the rows scaled */
  SalvoReal scaledSize[SALVO_SOLVE_COLUMNS];
  PetscInt  steps; /* of refinement */
} SalvoQuality;

/* Why a scaling is in doubt. */
typedef enum {
  SALVO_DOUBT_PIVOTS,   /* they are small or unstable */
  SALVO_DOUBT_NULLS,    /* there are new null pivots, which is no reason for a first matching if the diagonal is strong */
  SALVO_DOUBT_SINGULAR, /* a result is about to say that the matrix is singular */
  SALVO_DOUBT_ROWS      /* a solve got some rows wrong, as any may whose x has zeros */
} SalvoDoubt;

typedef enum {
  SALVO_VERDICT_BAD,
  SALVO_VERDICT_PASSABLE, /* meets the guarantee, but stricter pivoting may do better */
  SALVO_VERDICT_GOOD
} SalvoVerdict;

/* buffers.c. After a failed allocation engine->wanted is set and the buffer is empty. */
PETSC_INTERN void SalvoReserve(SalvoEngine *engine, SalvoBuffer *buffer, size_t bytes);
PETSC_INTERN void SalvoRelease(SalvoEngine *engine, SalvoBuffer *buffers, size_t count);

/* engine.c */
PETSC_INTERN PetscErrorCode      SalvoFindDevice(SalvoBackendChoice choice, const char **noDevice);
PETSC_INTERN const SalvoBackend *SalvoBackendFor(PetscBool onDevice);
PETSC_INTERN SalvoOperand        SalvoReachable(SalvoEngine *engine, SalvoOperand operand, SalvoBuffer *buffer, SalvoOffset rows,
                                                PetscInt columns);
PETSC_INTERN PetscErrorCode      SalvoEngineLogFlops(const SalvoEngine *engine, PetscLogDouble flops);
PETSC_INTERN PetscErrorCode      SalvoUpload(SalvoEngine *engine, SalvoBuffer *buffer, const void *from, size_t bytes);
PETSC_INTERN PetscErrorCode      SalvoMirror(SalvoEngine *engine, SalvoBuffer *buffer, void *from, size_t bytes);
PETSC_INTERN PetscErrorCode      SalvoDownload(SalvoEngine *engine, void *to, const void *from, size_t bytes);
PETSC_INTERN PetscErrorCode      SalvoTransfer(SalvoEngine *engine, SalvoOperand to, SalvoOperand from, SalvoOffset rows, PetscInt columns);

/* For a struct that holds buffers and nothing else. */
#define SalvoReleaseAll(engine, buffers) SalvoRelease(engine, (SalvoBuffer *)(buffers), sizeof(*(buffers)) / (sizeof(SalvoBuffer)))

static inline SalvoOperand SalvoResident(const SalvoEngine *engine, void *data, SalvoOffset ld)
{
  return (SalvoOperand){data, ld, engine->backend->onDevice};
}

static inline SalvoOptions SalvoSameBackend(const SalvoEngine *engine)
{
  return (SalvoOptions){.backend = engine->backend->onDevice ? SALVO_BACKEND_CUDA : SALVO_BACKEND_HOST};
}

static inline SalvoOperand SalvoFromColumn(SalvoOperand operand, PetscInt column)
{
  return (SalvoOperand){operand.data + column * operand.ld, operand.ld, operand.onDevice};
}

/* analyse.c */
PETSC_INTERN PetscErrorCode SalvoSolverMatch(SalvoSolver *solver, const SalvoScalar *values, PetscBool balance, SalvoIndex *unmatchedRow,
                                             PetscBool *changed);
PETSC_INTERN PetscErrorCode SalvoSolverReplan(SalvoSolver *solver, const SalvoOrder *order);

/* extract.c */
PETSC_INTERN PetscErrorCode SalvoMatrixExtract(const SalvoMatrix *A, const SalvoRowSets *rows, const SalvoRowSets *columns,
                                               SalvoMatrix *part);

/* choose.c */
PETSC_INTERN PetscErrorCode SalvoChooseOrdering(SalvoSolver *solver);
PETSC_INTERN PetscErrorCode SalvoChooseBackend(SalvoSolver *solver);

/* values.c */
PETSC_INTERN PetscErrorCode SalvoSolverMakeMatrixResident(SalvoSolver *solver);
PETSC_INTERN PetscErrorCode SalvoSolverLoad(SalvoSolver *solver, SalvoOperand values);
PETSC_INTERN PetscErrorCode SalvoSolverShift(SalvoSolver *solver, SalvoReal shift);
PETSC_INTERN PetscErrorCode SalvoSolverGetHostValues(SalvoSolver *solver, SalvoScalar **values);

/* resident.c */
PETSC_INTERN PetscErrorCode SalvoSolverScale(SalvoSolver *solver, PetscBool forSearch);
PETSC_INTERN SalvoScalar   *SalvoSolverReserveArena(SalvoSolver *solver, SalvoOffset room);
PETSC_INTERN PetscErrorCode SalvoSolverGetPivots(SalvoSolver *solver, SalvoScalar **pivots);
PETSC_INTERN PetscErrorCode SalvoSolverRunStages(SalvoSolver *solver, SalvoReal nullPivot, SalvoReal nullColumn);
PETSC_INTERN PetscErrorCode SalvoSolverSweep(SalvoSolver *solver, int kind, PetscBool accumulate, PetscInt columns, SalvoOperand b,
                                             SalvoOperand x);

/* search.c */
PETSC_INTERN PetscErrorCode SalvoSearchPivots(SalvoSolver *solver, SalvoReal threshold, SalvoReal nullPivot, SalvoOrder *order);

/* product.c */
PETSC_INTERN PetscErrorCode SalvoProductUpload(SalvoEngine *engine, const SalvoCsr *onHost, SalvoProduct *product);
PETSC_INTERN PetscErrorCode SalvoProductApply(SalvoEngine *engine, const SalvoProduct *product, const SalvoSpmvOperands *operands);
PETSC_INTERN PetscErrorCode SalvoSolverGetProduct(SalvoSolver *solver, PetscBool transpose, const SalvoProduct **product);

/* null.c */
PETSC_INTERN PetscErrorCode SalvoSolverProveSingular(SalvoSolver *solver, const SalvoScalar *values, SalvoIndex *row);
PETSC_INTERN PetscErrorCode SalvoSolverProject(SalvoSolver *solver, PetscBool transpose, PetscBool solutions, PetscInt columns,
                                               SalvoOperand r, SalvoScalar *work);

/* refine.c */
PETSC_INTERN PetscErrorCode SalvoSolverRefine(SalvoSolver *solver, PetscBool transpose, PetscInt columns, SalvoOperand b, SalvoOperand x,
                                              SalvoQuality *quality);
PETSC_INTERN PetscErrorCode SalvoSolverProbe(SalvoSolver *solver, SalvoQuality *quality);
PETSC_INTERN SalvoVerdict   SalvoJudge(const SalvoSolver *solver, const SalvoQuality *quality);

/* factor.c */
PETSC_INTERN PetscErrorCode SalvoSolverEscalate(SalvoSolver *solver);
PETSC_INTERN PetscErrorCode SalvoSolverKeepTiny(SalvoSolver *solver, PetscBool keep);
PETSC_INTERN PetscErrorCode SalvoSolverRescale(SalvoSolver *solver, SalvoDoubt doubt, PetscBool *changed);
PETSC_INTERN PetscErrorCode SalvoSolverRequireScaled(SalvoSolver *solver);
PETSC_INTERN PetscErrorCode SalvoSolverRequireStable(SalvoSolver *solver);

/* A system whose relative residual is this small counts as consistent. */
#define SALVO_CONSISTENT SALVO_BY_PRECISION(1e-6, 2e-3)

#define SALVO_HALF_THE_DIGITS SALVO_BY_PRECISION(1e8, 3e3) /* are lost to a pivot with this reciprocal */

static inline PetscBool SalvoHasTinyPivots(const SalvoSolver *solver)
{
  return solver->status.nulls || solver->status.smallness > SALVO_HALF_THE_DIGITS;
}

/* Pivots up to this size may be nothing but rounding. The bound keeps that apart from ordinary pivots in single precision. */
static inline SalvoReal SalvoNoise(const SalvoSolver *solver)
{
  return PetscMax(solver->policy.zeroPivot, PetscMin(solver->matrix.pattern.n * SALVO_EPSILON, 2e-4));
}

/* As a complex Hermitian matrix is not. */
static inline PetscBool SalvoIsOwnTranspose(const SalvoSolver *solver)
{
  return solver->matrix.symmetric && !(SALVO_COMPLEX && solver->hermitian);
}

/* Turns a failed allocation into the solver's failure, and tells whether it has one. */
static inline PetscBool SalvoFailed(SalvoSolver *solver)
{
  if (solver->engine.wanted) solver->failure = SALVO_OUT_OF_MEMORY;
  return solver->failure != SALVO_OK;
}
