/* The factor Mat's solves, for host and CUDA operands in any mix. */
#include <petsc/private/vecimpl.h>
#include "factor.h"

typedef struct {
  Mat         F;
  PetscLayout layouts[2]; /* of b and x */
} System;

static PetscErrorCode SolveArrays(void *context, int kind, PetscInt columns, SalvoOperand b, SalvoOperand x)
{
  const System    *system = context;
  const Mat_Salvo *salvo = system->F->data;

  if (salvo->ranks > 1) return SalvoGatherSolve(system->F, kind, columns, system->layouts, b, x);
  return SalvoSolverSolve(salvo->solver, kind, columns, b, x);
}

/* The GPU takes operands where they are. The host back end and MPI need them on the host. */
static SalvoArrayUser UserOf(System *system, int kind)
{
  const Mat_Salvo *salvo = system->F->data;

  return (SalvoArrayUser){SolveArrays, system, kind, salvo->ranks == 1 && salvo->solver->engine.backend->onDevice};
}

static PetscErrorCode SolveVec(Mat F, int kind, Vec b, Vec x)
{
  System system = {F, {b->map, x->map}};

  PetscFunctionBegin;
  PetscCall(SalvoFactorRequire(F, PETSC_TRUE));
  PetscCall(SalvoLendVecs(UserOf(&system, kind), b, x));
  if (SalvoFactorFailure(F)) PetscCall(VecFlag(x, 1));
  PetscCall(SalvoFactorReport(F));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SolveDense(Mat F, int kind, Mat B, Mat X)
{
  System system = {F, {B->rmap, X->rmap}};

  PetscFunctionBegin;
  PetscCall(SalvoFactorRequire(F, PETSC_TRUE));
  PetscCall(SalvoLendMats(UserOf(&system, kind), B, X));
  if (SalvoFactorFailure(F)) PetscCall(SalvoDenseSetInf(X));
  PetscCall(SalvoFactorReport(F));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A sparse B, or one that is X itself, is solved from a dense copy. */
static PetscErrorCode SolveMat(Mat F, int kind, Mat B, Mat X)
{
  PetscBool dense;
  Mat       copy = NULL;

  PetscFunctionBegin;
  PetscCall(PetscObjectBaseTypeCompareAny((PetscObject)X, &dense, MATSEQDENSE, MATMPIDENSE, ""));
  PetscCheck(dense, PETSC_COMM_SELF, PETSC_ERR_ARG_WRONG, "The solution matrix must be dense, not %s", ((PetscObject)X)->type_name);
  PetscCall(PetscObjectBaseTypeCompareAny((PetscObject)B, &dense, MATSEQDENSE, MATMPIDENSE, ""));
  if (B == X) PetscCall(MatDuplicate(B, MAT_COPY_VALUES, &copy));
  else if (!dense) PetscCall(MatConvert(B, MATDENSE, MAT_INITIAL_MATRIX, &copy));
  PetscCall(SolveDense(F, kind, copy ? copy : B, X));
  PetscCall(MatDestroy(&copy));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatSolve_Salvo(Mat F, Vec b, Vec x)
{
  return SolveVec(F, SALVO_WHOLE, b, x);
}

static PetscErrorCode MatSolveTranspose_Salvo(Mat F, Vec b, Vec x)
{
  return SolveVec(F, SALVO_WHOLE | SALVO_TRANSPOSED, b, x);
}

static PetscErrorCode MatForwardSolve_Salvo(Mat F, Vec b, Vec x)
{
  return SolveVec(F, SALVO_FORWARD, b, x);
}

static PetscErrorCode MatBackwardSolve_Salvo(Mat F, Vec b, Vec x)
{
  return SolveVec(F, SALVO_BACKWARD, b, x);
}

static PetscErrorCode MatMatSolve_Salvo(Mat F, Mat B, Mat X)
{
  return SolveMat(F, SALVO_WHOLE, B, X);
}

static PetscErrorCode MatMatSolveTranspose_Salvo(Mat F, Mat B, Mat X)
{
  return SolveMat(F, SALVO_WHOLE | SALVO_TRANSPOSED, B, X);
}

static PetscErrorCode MatMatTransposeSolve_Salvo(Mat F, Mat Bt, Mat X)
{
  Mat B;

  PetscFunctionBegin;
  PetscCheck(X->cmap->N == Bt->rmap->N, PetscObjectComm((PetscObject)F), PETSC_ERR_ARG_SIZ,
             "The solution matrix must have one column for each row of the right-hand sides");
  PetscCall(MatTranspose(Bt, MAT_INITIAL_MATRIX, &B));
  PetscCall(SolveMat(F, SALVO_WHOLE, B, X));
  PetscCall(MatDestroy(&B));
  PetscFunctionReturn(PETSC_SUCCESS);
}

void SalvoFactorSetSolves(Mat F)
{
  F->ops->solve = MatSolve_Salvo;
  F->ops->solvetranspose = MatSolveTranspose_Salvo;
  F->ops->matsolve = MatMatSolve_Salvo;
  F->ops->matsolvetranspose = MatMatSolveTranspose_Salvo;
  F->ops->mattransposesolve = MatMatTransposeSolve_Salvo;
  if (F->factortype != MAT_FACTOR_CHOLESKY) return;
  F->ops->forwardsolve = MatForwardSolve_Salvo;
  F->ops->backwardsolve = MatBackwardSolve_Salvo;
  F->ops->getinertia = MatGetInertia_Salvo;
}
