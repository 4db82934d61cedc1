/* The factor Mat, shared by the files that make it up. */
#pragma once

#include <salvo.h>
#include <petsc/private/matimpl.h>
#include <salvo/private/solver.h>

/* What every rank knows of the solver. */
typedef struct {
  PetscBool    analysed, schurFormed;
  SalvoFailure failure;
  SalvoIndex   failedRow;
  char         cause[256];
  MatSalvoInfo info;
  MatInfo      sizes;
} SalvoSummary;

typedef struct {
  char backend[16], reason[96], ordering[16];
} SalvoNames;

typedef struct SalvoGathering SalvoGathering;

typedef struct {
  SalvoSolver     *solver; /* NULL before the symbolic phase, and on all ranks but the first */
  SalvoOptions     options;
  PetscBool        nullPivots;
  PetscBool        errorIfFailure; /* of the matrix last factored */
  PetscBool        factored;       /* the numeric phase has run */
  PetscObjectId    id;             /* of the matrix whose pattern is known to be the solver's */
  PetscObjectState nonzeroState;
  SalvoSchur       schur; /* in use if the Mat has a Schur complement */

  PetscMPIInt     rank, ranks;
  SalvoGathering *gathering; /* NULL on one rank */
  SalvoSummary    told;      /* by the first rank, after its last job */
  SalvoNames      names;     /* the strings of that summary */
} Mat_Salvo;

/* The values that a matrix stores, while they are lent out. */
typedef struct {
  Mat          A;
  SalvoOperand operand;
} SalvoStoredValues;

/* What solves on arrays. One that takes them anywhere gets them where they are; otherwise PETSc brings them to the host. */
typedef struct {
  PetscErrorCode (*solve)(void *context, int kind, PetscInt columns, SalvoOperand b, SalvoOperand x);
  void     *context;
  int       kind;
  PetscBool anywhere;
} SalvoArrayUser;

/* compatible.c */
PETSC_INTERN PetscErrorCode SalvoCheckPetsc(void);

/* operands.c */
PETSC_INTERN PetscErrorCode SalvoLendVecs(SalvoArrayUser user, Vec b, Vec x);
PETSC_INTERN PetscErrorCode SalvoLendMats(SalvoArrayUser user, Mat B, Mat X);
PETSC_INTERN PetscErrorCode SalvoDenseSetInf(Mat X);

typedef PetscErrorCode SalvoJob(Mat F, void *context);

PETSC_INTERN PetscLogEvent SALVO_Gather, SALVO_GatherPlan;

/* factor_ranks.c */
PETSC_INTERN PetscErrorCode SalvoRunOnFirst(Mat F, SalvoJob *job, void *context, int resultBytes);
PETSC_INTERN PetscErrorCode SalvoRunOnEach(Mat F, SalvoJob *job, void *context);

/* factor_gather.c */
PETSC_INTERN PetscErrorCode SalvoGatherMatrix(Mat F, Mat A, Mat *whole);
PETSC_INTERN PetscErrorCode SalvoGatherSolve(Mat F, int kind, PetscInt columns, const PetscLayout layouts[2], SalvoOperand b,
                                             SalvoOperand x);
PETSC_INTERN PetscErrorCode SalvoGatheringDestroy(SalvoGathering **gathering);

/* factor_input.c */
PETSC_INTERN PetscErrorCode SalvoCheckSize(MPI_Comm comm, PetscInt rows, PetscInt64 entries, PetscBool oneTriangle);
PETSC_INTERN PetscErrorCode SalvoMatGetReadable(Mat A, PetscBool cholesky, Mat *readable);
PETSC_INTERN PetscErrorCode SalvoMatGetMatrix(Mat A, PetscBool cholesky, SalvoMatrix *matrix);
PETSC_INTERN PetscErrorCode SalvoMatOnDevice(Mat A, PetscBool *isCuda, PetscBool *onlyThere);
PETSC_INTERN PetscErrorCode SalvoMatGetValues(Mat A, PetscBool deviceWelcome, SalvoStoredValues *values);
PETSC_INTERN PetscErrorCode SalvoMatRestoreValues(SalvoStoredValues *values);

/* factor.c */
PETSC_INTERN PetscErrorCode SalvoRegisterFactor(void);
PETSC_INTERN Mat_Salvo     *SalvoFactorOf(Mat F);

/* factor_solve.c */
PETSC_INTERN void SalvoFactorSetSolves(Mat F);

/* factor_measures.c */
PETSC_INTERN PetscErrorCode MatGetInertia_Salvo(Mat F, PetscInt *negative, PetscInt *zero, PetscInt *positive);

/* factor_schur.c */
PETSC_INTERN PetscErrorCode MatFactorSetSchurIS_Salvo(Mat F, IS is);
PETSC_INTERN PetscErrorCode SalvoFactorResetSchur(Mat F, Mat A);
PETSC_INTERN PetscErrorCode SalvoFactorFormSchur(Mat F);
PETSC_INTERN PetscErrorCode SalvoFactorDropSchur(Mat F);

/* factor_status.c */
PETSC_INTERN SalvoFailure   SalvoFactorFailure(Mat F);
PETSC_INTERN PetscErrorCode SalvoFactorSummarize(Mat F, SalvoSummary *summary);
PETSC_INTERN PetscErrorCode SalvoFactorRequire(Mat F, PetscBool numeric);
PETSC_INTERN PetscErrorCode SalvoFactorReport(Mat F);

/* factor_view.c */
PETSC_INTERN PetscErrorCode MatView_Salvo(Mat F, PetscViewer viewer);
PETSC_INTERN PetscErrorCode MatGetInfo_Salvo(Mat F, MatInfoType type, MatInfo *info);

/* factor_pc.c */
PETSC_INTERN PetscErrorCode SalvoRegisterFactorPCs(void);
