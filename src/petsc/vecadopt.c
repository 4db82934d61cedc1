/* Keeps Salvo's operations on PETSc's CUDA vectors, which keep their type names. Duplicates copy the table, so only construction and
   binding to the CPU need a hand. */
#include <salvo.h>
#include <salvo/private/vecops.h>
#include <petsc/private/vecimpl.h>

#ifdef SALVO_HAVE_VEC_OPS
typedef struct {
  PetscErrorCode (*create)(Vec);
  struct _VecOps ops;
} Stock;

static Stock seq, mpi;

static Stock *StockOf(Vec v)
{
  return strcmp(v->hdr.type_name, VECSEQCUDA) ? &mpi : &seq;
}

static PetscErrorCode VecBindToCPU_Salvo(Vec v, PetscBool bind)
{
  const Stock *stock = StockOf(v);

  PetscFunctionBegin;
  /* PETSc resets all that Salvo replaced but these, which it leaves to the host even for CUDA vectors. */
  v->ops->mtdot = stock->ops.mtdot;
  v->ops->mtdot_local = stock->ops.mtdot_local;
  v->ops->maxpby = stock->ops.maxpby;
  PetscCall(stock->ops.bindtocpu(v, bind));
  v->ops->bindtocpu = VecBindToCPU_Salvo;
  if (!bind) SalvoVecOpsInstall(v);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Adopt(Vec v)
{
  PetscBool cuda, on;

  PetscFunctionBegin;
  PetscCall(PetscObjectTypeCompareAny((PetscObject)v, &cuda, VECSEQCUDA, VECMPICUDA, ""));
  if (!cuda || v->ops->bindtocpu == VecBindToCPU_Salvo) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(SalvoOverrideIsOn((PetscObject)v, "-salvo_vec", &on));
  if (!on) PetscFunctionReturn(PETSC_SUCCESS);
  StockOf(v)->ops = *v->ops;
  v->ops->bindtocpu = VecBindToCPU_Salvo;
  if (!v->boundtocpu) SalvoVecOpsInstall(v);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Create(const Stock *stock, Vec v)
{
  PetscFunctionBegin;
  PetscCall(stock->create(v));
  PetscCall(Adopt(v));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode VecCreate_SeqSalvo(Vec v)
{
  return Create(&seq, v);
}

static PetscErrorCode VecCreate_MPISalvo(Vec v)
{
  return Create(&mpi, v);
}
#endif

PetscErrorCode SalvoVecRegister(void)
{
  PetscFunctionBegin;
#ifdef SALVO_HAVE_VEC_OPS
  PetscCall(VecInitializePackage());
  PetscCall(PetscFunctionListFind(VecList, VECSEQCUDA, &seq.create));
  PetscCall(PetscFunctionListFind(VecList, VECMPICUDA, &mpi.create));
  PetscCall(VecRegister(VECSEQCUDA, VecCreate_SeqSalvo));
  PetscCall(VecRegister(VECMPICUDA, VecCreate_MPISalvo));
  PetscCall(SalvoVecOpsRegisterEvents());
  PetscCall(SalvoGramSchmidtRegister());
#endif
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  VecSalvoAdopt - Gives Salvo's kernels to a CUDA vector that PETSc made without its registered constructor

  Logically Collective

  Input Parameter:
. v - the vector

  Note:
  Such vectors come from `VecCreateSeqCUDAWithArray()` and its kin, from `VecGetSubVector()` and the columns of dense matrices, and from
  `VecSetType()` on a host vector. Later duplicates of `v` have the kernels too. The call does nothing to a vector of another type, or
  under `-salvo_vec false`.

.seealso: `VecSalvoBlockDot()`
@*/
PetscErrorCode VecSalvoAdopt(Vec v)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(v, VEC_CLASSID, 1);
  PetscCall(SalvoInitializePackage());
#ifdef SALVO_HAVE_VEC_OPS
  PetscCall(Adopt(v));
#endif
  PetscFunctionReturn(PETSC_SUCCESS);
}
