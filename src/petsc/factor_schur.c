/* The factor Mat's Schur complement. PETSc gets, factors, inverts and solves with the dense matrix that is kept here. */
#include "factor.h"

static PetscErrorCode KeepSet(Mat F, void *is)
{
  SalvoSchur     *schur = &SalvoFactorOf(F)->schur;
  const PetscInt *rows;
  PetscInt        size, k = 0;
  PetscBT         seen;

  PetscFunctionBegin;
  PetscCall(ISGetLocalSize(is, &size));
  PetscCall(ISGetIndices(is, &rows));
  PetscCall(PetscBTCreate(F->rmap->N, &seen));
  while (k < size && rows[k] >= 0 && rows[k] < F->rmap->N && !PetscBTLookupSet(seen, rows[k])) k++;
  PetscCall(PetscBTDestroy(&seen));
  PetscCheck(k == size, PETSC_COMM_SELF, PETSC_ERR_ARG_OUTOFRANGE,
             "The Schur set's index %" PetscInt_FMT " is repeated, or outside the matrix's %" PetscInt_FMT " rows", rows[k], F->rmap->N);
  PetscCall(MatCreateSeqDense(PETSC_COMM_SELF, size, size, NULL, &F->schur));
  PetscCall(PetscMalloc1(size, &schur->set));
  for (k = 0; k < size; k++) schur->set[k] = (SalvoIndex)rows[k];
  schur->size = (SalvoIndex)size;
  PetscCall(ISRestoreIndices(is, &rows));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The set is all the ranks' indices in turn. The first rank holds the complement, and the others an empty matrix. */
PetscErrorCode MatFactorSetSchurIS_Salvo(Mat F, IS is)
{
  IS             all;
  PetscErrorCode error;

  PetscFunctionBegin;
  PetscCall(SalvoFactorDropSchur(F));
  PetscCall(ISAllGather(is, &all));
  error = SalvoRunOnFirst(F, KeepSet, all, 0);
  PetscCall(ISDestroy(&all));
  PetscCall(error);
  if (!F->schur) PetscCall(MatCreateSeqDense(PETSC_COMM_SELF, 0, 0, NULL, &F->schur));
  F->schur_status = MAT_FACTOR_SCHUR_UNFACTORED;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Before A is factored. PETSc may have factored the last complement in place, and chooses LLT or LDLT for the next by MAT_SPD. */
PetscErrorCode SalvoFactorResetSchur(Mat F, Mat A)
{
  PetscFunctionBegin;
  PetscCall(MatFactorRestoreSchurComplement(F, NULL, MAT_FACTOR_SCHUR_UNFACTORED));
  if (F->factortype == MAT_FACTOR_CHOLESKY) PetscCall(MatSetOption(F->schur, MAT_SPD, A->spd == PETSC_BOOL3_TRUE));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* On the first rank, after its factorization. The matrix may have been made a CUDA one, which PETSc then keeps up to date. */
PetscErrorCode SalvoFactorFormSchur(Mat F)
{
  Mat_Salvo   *salvo = F->data;
  SalvoOperand S = {};
  PetscInt     ld;

  PetscFunctionBegin;
  PetscCall(MatDenseGetLDA(F->schur, &ld));
  S.ld = ld;
  PetscCall(MatDenseGetArrayWrite(F->schur, &S.data));
  PetscCall(SalvoSchurForm(&salvo->schur, &salvo->options, salvo->solver, S));
  PetscCall(MatDenseRestoreArrayWrite(F->schur, &S.data));
  if (SALVO_COMPLEX && F->factortype == MAT_FACTOR_CHOLESKY) {
    if (!salvo->solver->hermitian) PetscCall(MatSetOption(F->schur, MAT_SPD, PETSC_FALSE));
    PetscCall(MatSetOption(F->schur, MAT_SYMMETRIC, !salvo->solver->hermitian));
    PetscCall(MatSetOption(F->schur, MAT_HERMITIAN, salvo->solver->hermitian));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SalvoFactorDropSchur(Mat F)
{
  SalvoSchur *schur = &SalvoFactorOf(F)->schur;

  PetscFunctionBegin;
  PetscCall(MatDestroy(&F->schur));
  PetscCall(SalvoSchurForgetPattern(schur));
  PetscCall(PetscFree(schur->set));
  *schur = (SalvoSchur){};
  PetscFunctionReturn(PETSC_SUCCESS);
}
