/* Fuses GMRES's classical Gram-Schmidt step and the norm after it, so that an iteration waits for the device once instead of twice.
   The hook is set only while a solve runs: at other times PETSc would report an unknown orthogonalization. */
#include <salvo/private/vecops.h>

#ifdef SALVO_HAVE_VEC_OPS
#include <petsc/private/kspimpl.h>
#include <petsc/private/vecimpl.h>

typedef struct {
  PetscErrorCode (*create)(KSP);
  PetscErrorCode (*solve)(KSP);
} Stock;

static Stock gmres, fgmres;

static PetscErrorCode KSPOrthogonalization_Salvo(KSP ksp, Vec basis[], PetscInt count, Vec x, PetscScalar h[])
{
  const Vec v = x ? x : basis[count];

  PetscFunctionBegin;
  if (!SalvoVecOpsInstalled(v) || !v->map->n || count > SALVO_MULTIVEC_MAX || ksp->cgstype != KSP_ORTHOGONALIZATION_CGS_REFINE_NEVER) {
    PetscCall(KSPOrthogonalizationClassicalGramSchmidt(ksp, basis, count, x, h));
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  PetscCall(PetscLogEventBegin(KSP_Orthogonalization, ksp, 0, 0, 0));
  PetscCall(SalvoVecProject(v, count, basis, h));
  PetscCall(PetscLogEventEnd(KSP_Orthogonalization, ksp, 0, 0, 0));
  for (PetscInt i = 0; i < count; i++) KSPCheckDot(ksp, h[i]);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* On several ranks the products must pass through MPI before the update, which leaves no wait to save. */
static PetscErrorCode Solve(const Stock *stock, KSP ksp)
{
  PetscMPIInt    size;
  PetscErrorCode status;

  PetscFunctionBegin;
  PetscCallMPI(MPI_Comm_size(PetscObjectComm((PetscObject)ksp), &size));
  if (size == 1 && ksp->orthog == KSPOrthogonalizationClassicalGramSchmidt)
    PetscCall(KSPOrthogonalizationSet(ksp, KSPOrthogonalization_Salvo));
  status = stock->solve(ksp);
  if (ksp->orthog == KSPOrthogonalization_Salvo) ksp->orthog = KSPOrthogonalizationClassicalGramSchmidt;
  PetscCall(status);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Create(Stock *stock, PetscErrorCode (*solve)(KSP), KSP ksp)
{
  PetscFunctionBegin;
  PetscCall(stock->create(ksp));
  stock->solve = ksp->ops->solve;
  ksp->ops->solve = solve;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode KSPSolve_GMRESSalvo(KSP ksp)
{
  return Solve(&gmres, ksp);
}

static PetscErrorCode KSPSolve_FGMRESSalvo(KSP ksp)
{
  return Solve(&fgmres, ksp);
}

static PetscErrorCode KSPCreate_GMRESSalvo(KSP ksp)
{
  return Create(&gmres, KSPSolve_GMRESSalvo, ksp);
}

static PetscErrorCode KSPCreate_FGMRESSalvo(KSP ksp)
{
  return Create(&fgmres, KSPSolve_FGMRESSalvo, ksp);
}

PetscErrorCode SalvoGramSchmidtRegister(void)
{
  PetscFunctionBegin;
  PetscCall(KSPInitializePackage());
  PetscCall(PetscFunctionListFind(KSPList, KSPGMRES, &gmres.create));
  PetscCall(PetscFunctionListFind(KSPList, KSPFGMRES, &fgmres.create));
  PetscCall(KSPRegister(KSPGMRES, KSPCreate_GMRESSalvo));
  PetscCall(KSPRegister(KSPFGMRES, KSPCreate_FGMRESSalvo));
  PetscFunctionReturn(PETSC_SUCCESS);
}
#endif
