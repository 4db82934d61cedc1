/* The factor Mat, shared by the files that make it up. */
#pragma once

#include <salvo.h>
#include <petsc/private/matimpl.h>
#include <salvo/private/solver.h>

typedef struct {
  SalvoSolver     *solver; /* NULL before the symbolic phase */
  SalvoOptions     options;
  PetscBool        nullPivots;
  PetscBool        errorIfFailure; /* of the matrix last factored */
  PetscBool        factored;       /* the numeric phase has run */
  PetscObjectId    id;             /* of the matrix whose pattern is known to be the solver's */
  PetscObjectState nonzeroState;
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

/* operands.c */
PETSC_INTERN PetscErrorCode SalvoLendVecs(SalvoArrayUser user, Vec b, Vec x);
PETSC_INTERN PetscErrorCode SalvoLendMats(SalvoArrayUser user, Mat B, Mat X);

/* factor_input.c */
PETSC_INTERN PetscErrorCode SalvoMatGetMatrix(Mat A, PetscBool cholesky, SalvoMatrix *matrix);
PETSC_INTERN PetscErrorCode SalvoMatOnDevice(Mat A, PetscBool *isCuda, PetscBool *onlyThere);
PETSC_INTERN PetscErrorCode SalvoMatGetValues(Mat A, PetscBool deviceWelcome, SalvoStoredValues *values);
PETSC_INTERN PetscErrorCode SalvoMatRestoreValues(SalvoStoredValues *values);

/* factor.c */
PETSC_INTERN PetscErrorCode SalvoRegisterFactor(void);
PETSC_INTERN PetscErrorCode SalvoFactorReport(Mat F);
PETSC_INTERN Mat_Salvo     *SalvoFactorOf(Mat F);

/* factor_solve.c */
PETSC_INTERN void SalvoFactorSetSolves(Mat F);

/* factor_view.c */
PETSC_INTERN PetscErrorCode MatView_Salvo(Mat F, PetscViewer viewer);
PETSC_INTERN PetscErrorCode MatGetInfo_Salvo(Mat F, MatInfoType type, MatInfo *info);

/* factor_pc.c */
PETSC_INTERN PetscErrorCode SalvoRegisterFactorPCs(void);
