/* Keeps Salvo's products on seqaijcusparse matrices, which keep their type name. Parallel matrices multiply through their two blocks.
   PETSc resets the table in its converter, which the constructor and the duplicate call directly, and on binding to the CPU. */
#include <salvo/private/vecops.h>

#ifdef SALVO_HAVE_VEC_OPS
#include <petsc/private/matimpl.h>

#define CONVERTER "MatConvert_seqaij_seqaijcusparse_C"

static struct {
  PetscErrorCode (*createHost)(Mat);
  PetscErrorCode (*create)(Mat);
  PetscErrorCode (*convert)(Mat, MatType, MatReuse, Mat *);
  struct _MatOps ops;
} stock;

static PetscErrorCode Apply(Mat A, SalvoSpmvForm form, Vec x, Vec addend, Vec y)
{
  PetscErrorCode (*const multiply[])(Mat, Vec, Vec) = {stock.ops.mult, stock.ops.multtranspose, stock.ops.multhermitiantranspose};
  PetscErrorCode (*const add[])(Mat, Vec, Vec, Vec) = {stock.ops.multadd, stock.ops.multtransposeadd, stock.ops.multhermitiantransposeadd};
  MatInfo info;

  PetscFunctionBegin;
  PetscUseTypeMethod(A, getinfo, MAT_LOCAL, &info);
  /* The kernels count in 32 bits, with a tile to spare. */
  if (PetscMax(info.nz_used, PetscMax(A->rmap->n, A->cmap->n)) < INT32_MAX - UINT16_MAX)
    PetscCall(SalvoSpmvApply(A, (SalvoIndex)info.nz_used, form, x, addend, y));
  else if (addend) PetscCall(add[form](A, x, addend, y));
  else PetscCall(multiply[form](A, x, y));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatMult_Salvo(Mat A, Vec x, Vec y)
{
  return Apply(A, SALVO_SPMV_DIRECT, x, NULL, y);
}

static PetscErrorCode MatMultAdd_Salvo(Mat A, Vec x, Vec addend, Vec y)
{
  return Apply(A, SALVO_SPMV_DIRECT, x, addend, y);
}

static PetscErrorCode MatMultTranspose_Salvo(Mat A, Vec x, Vec y)
{
  return Apply(A, SALVO_SPMV_TRANSPOSE, x, NULL, y);
}

static PetscErrorCode MatMultTransposeAdd_Salvo(Mat A, Vec x, Vec addend, Vec y)
{
  return Apply(A, SALVO_SPMV_TRANSPOSE, x, addend, y);
}

static PetscErrorCode MatMultHermitianTranspose_Salvo(Mat A, Vec x, Vec y)
{
  return Apply(A, SALVO_SPMV_HERMITIAN, x, NULL, y);
}

static PetscErrorCode MatMultHermitianTransposeAdd_Salvo(Mat A, Vec x, Vec addend, Vec y)
{
  return Apply(A, SALVO_SPMV_HERMITIAN, x, addend, y);
}

static PetscErrorCode Adopt(Mat A);
static void           Install(Mat A);

static PetscErrorCode MatBindToCPU_Salvo(Mat A, PetscBool bind)
{
  PetscFunctionBegin;
  PetscCall(stock.ops.bindtocpu(A, bind));
  PetscCall(SalvoSpmvForget(A));
  if (bind) PetscFunctionReturn(PETSC_SUCCESS);
  /* PETSc does not record what changes while a matrix is bound, and would go on with the device's old values. */
  if (A->offloadmask == PETSC_OFFLOAD_BOTH) A->offloadmask = PETSC_OFFLOAD_CPU;
  Install(A);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatDuplicate_Salvo(Mat A, MatDuplicateOption option, Mat *B)
{
  PetscFunctionBegin;
  PetscCall(stock.ops.duplicate(A, option, B));
  PetscCall(Adopt(*B));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatConvert_SeqAIJ_Salvo(Mat A, MatType type, MatReuse reuse, Mat *B)
{
  PetscFunctionBegin;
  PetscCall(stock.convert(A, type, reuse, B));
  PetscCall(Adopt(*B));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static void Install(Mat A)
{
  A->ops->mult = MatMult_Salvo;
  A->ops->multadd = MatMultAdd_Salvo;
  A->ops->multtranspose = MatMultTranspose_Salvo;
  A->ops->multtransposeadd = MatMultTransposeAdd_Salvo;
  A->ops->multhermitiantranspose = MatMultHermitianTranspose_Salvo;
  A->ops->multhermitiantransposeadd = MatMultHermitianTransposeAdd_Salvo;
  A->ops->bindtocpu = MatBindToCPU_Salvo;
  A->ops->duplicate = MatDuplicate_Salvo;
}

/* Takes a matrix that PETSc's converter has just left. */
static PetscErrorCode Adopt(Mat A)
{
  PetscBool on;

  PetscFunctionBegin;
  PetscCall(SalvoSpmvForget(A));
  PetscCall(SalvoOverrideIsOn((PetscObject)A, "-salvo_spmv", &on));
  if (!on || A->factortype != MAT_FACTOR_NONE) PetscFunctionReturn(PETSC_SUCCESS);
  stock.ops = *A->ops;
  Install(A);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatCreate_SeqAIJ_Salvo(Mat A)
{
  PetscFunctionBegin;
  PetscCall(SalvoSpmvForget(A));
  PetscCall(stock.createHost(A));
  PetscCall(PetscObjectComposeFunction((PetscObject)A, CONVERTER, MatConvert_SeqAIJ_Salvo));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatCreate_SeqAIJCUSPARSE_Salvo(Mat A)
{
  PetscFunctionBegin;
  PetscCall(stock.create(A));
  PetscCall(PetscObjectComposeFunction((PetscObject)A, CONVERTER, MatConvert_SeqAIJ_Salvo));
  PetscCall(Adopt(A));
  PetscFunctionReturn(PETSC_SUCCESS);
}
#endif

PetscErrorCode SalvoSpmvRegister(void)
{
  PetscFunctionBegin;
#ifdef SALVO_HAVE_VEC_OPS
  PetscCall(MatInitializePackage());
  PetscCall(PetscFunctionListFind(MatList, MATSEQAIJ, &stock.createHost));
  PetscCall(PetscFunctionListFind(MatList, MATSEQAIJCUSPARSE, &stock.create));
  PetscCall(PetscFunctionListFind(MatSeqAIJList, MATSEQAIJCUSPARSE, &stock.convert));
  PetscCall(MatRegister(MATSEQAIJ, MatCreate_SeqAIJ_Salvo));
  PetscCall(MatRegister(MATSEQAIJCUSPARSE, MatCreate_SeqAIJCUSPARSE_Salvo));
  PetscCall(MatSeqAIJRegister(MATSEQAIJCUSPARSE, MatConvert_SeqAIJ_Salvo));
  PetscCall(SalvoSpmvRegisterEvents());
#endif
  PetscFunctionReturn(PETSC_SUCCESS);
}
