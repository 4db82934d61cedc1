/* PCLU and PCCHOLESKY look for a factor error only when they set up. Salvo can also find one in a solve, and KSPPREONLY would then report
   convergence. So those two types get hooks that pass such an error on; with any other solver the hooks do nothing. */
#include <petsc/private/pcimpl.h>
#include "factor.h"

typedef struct {
  PetscErrorCode (*create)(PC);
  struct _PCOps ops;
} Stock;

static Stock stockLU, stockCholesky;

static PetscErrorCode PCSetUp_SalvoLU(PC pc);

static const struct _PCOps *StockOps(PC pc)
{
  return pc->ops->setup == PCSetUp_SalvoLU ? &stockLU.ops : &stockCholesky.ops;
}

/* *F is NULL unless the PC holds a Salvo factor that has been through its numeric phase. */
static PetscErrorCode GetFactor(PC pc, Mat *F)
{
  PetscFunctionBegin;
  *F = NULL;
  if (pc->setupcalled) PetscCall(PCFactorGetMatrix(pc, F));
  if (!SalvoFactorOf(*F) || !SalvoFactorOf(*F)->factored) *F = NULL;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode PassErrorOn(PC pc)
{
  Mat F;

  PetscFunctionBegin;
  PetscCall(GetFactor(pc, &F));
  if (F && F->factorerrortype) pc->failedreason = (PCFailedReason)F->factorerrortype;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Called at the start of each KSPSolve(): one unsolvable right-hand side says nothing about the next. */
static PetscErrorCode PCSetUpOnBlocks_Salvo(PC pc)
{
  Mat F;

  PetscFunctionBegin;
  PetscCall(GetFactor(pc, &F));
  if (F && SalvoFactorFailure(F) == SALVO_UNSOLVED) {
    PetscCall(MatFactorClearError(F));
    pc->failedreason = PC_NOERROR;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

#define DEFINE_APPLY(Name, operation, Operand)                                                                                             \
  static PetscErrorCode Name(PC pc, Operand b, Operand x)                                                                                  \
  {                                                                                                                                        \
    PetscFunctionBegin;                                                                                                                    \
    PetscCall(StockOps(pc)->operation(pc, b, x));                                                                                          \
    PetscCall(PassErrorOn(pc));                                                                                                            \
    PetscFunctionReturn(PETSC_SUCCESS);                                                                                                    \
  }

DEFINE_APPLY(PCApply_Salvo, apply, Vec)
DEFINE_APPLY(PCApplyTranspose_Salvo, applytranspose, Vec)
DEFINE_APPLY(PCMatApply_Salvo, matapply, Mat)
DEFINE_APPLY(PCMatApplyTranspose_Salvo, matapplytranspose, Mat)

/* New values get a new try, whatever went wrong with the last ones. */
static PetscErrorCode SetUp(PC pc, const Stock *stock)
{
  Mat F;

  PetscFunctionBegin;
  PetscCall(GetFactor(pc, &F));
  if (F) PetscCall(MatFactorClearError(F));
  PetscCall(stock->ops.setup(pc));
  PetscCall(PCFactorGetMatrix(pc, &F));
  if (!SalvoFactorOf(F)) PetscFunctionReturn(PETSC_SUCCESS);
  pc->ops->setuponblocks = PCSetUpOnBlocks_Salvo;
  pc->ops->apply = PCApply_Salvo;
  pc->ops->applytranspose = PCApplyTranspose_Salvo;
  pc->ops->matapply = PCMatApply_Salvo;
  pc->ops->matapplytranspose = PCMatApplyTranspose_Salvo;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode PCSetUp_SalvoLU(PC pc)
{
  return SetUp(pc, &stockLU);
}

static PetscErrorCode PCSetUp_SalvoCholesky(PC pc)
{
  return SetUp(pc, &stockCholesky);
}

static PetscErrorCode Create(PC pc, Stock *stock, PetscErrorCode (*setUp)(PC))
{
  PetscFunctionBegin;
  PetscCall(stock->create(pc));
  stock->ops = *pc->ops;
  pc->ops->setup = setUp;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode PCCreate_SalvoLU(PC pc)
{
  return Create(pc, &stockLU, PCSetUp_SalvoLU);
}

static PetscErrorCode PCCreate_SalvoCholesky(PC pc)
{
  return Create(pc, &stockCholesky, PCSetUp_SalvoCholesky);
}

PetscErrorCode SalvoRegisterFactorPCs(void)
{
  PetscFunctionBegin;
  PetscCall(PCInitializePackage());
  PetscCall(PetscFunctionListFind(PCList, PCLU, &stockLU.create));
  PetscCall(PetscFunctionListFind(PCList, PCCHOLESKY, &stockCholesky.create));
  PetscCall(PCRegister(PCLU, PCCreate_SalvoLU));
  PetscCall(PCRegister(PCCHOLESKY, PCCreate_SalvoCholesky));
  PetscFunctionReturn(PETSC_SUCCESS);
}
