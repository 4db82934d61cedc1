/* Lends the local arrays of a right-hand side and a solution to a solver. */
#include "factor.h"

PetscErrorCode SalvoLendVecs(SalvoArrayUser user, Vec b, Vec x)
{
  const PetscScalar *in;
  PetscScalar       *out;
  PetscMemType       inType = PETSC_MEMTYPE_HOST, outType = PETSC_MEMTYPE_HOST;
  PetscInt           n;

  PetscFunctionBegin;
  PetscCall(VecGetLocalSize(b, &n));
  PetscCall(user.anywhere ? VecGetArrayReadAndMemType(b, &in, &inType) : VecGetArrayRead(b, &in));
  PetscCall(user.anywhere ? VecGetArrayWriteAndMemType(x, &out, &outType) : VecGetArrayWrite(x, &out));

  const PetscErrorCode error = user.solve(user.context, user.kind, 1, (SalvoOperand){(PetscScalar *)in, n, PetscMemTypeDevice(inType)},
                                          (SalvoOperand){out, n, PetscMemTypeDevice(outType)});

  PetscCall(user.anywhere ? VecRestoreArrayReadAndMemType(b, &in) : VecRestoreArrayRead(b, &in));
  PetscCall(user.anywhere ? VecRestoreArrayWriteAndMemType(x, &out) : VecRestoreArrayWrite(x, &out));
  PetscCall(error);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SalvoLendMats(SalvoArrayUser user, Mat B, Mat X)
{
  const PetscScalar *in;
  PetscScalar       *out;
  PetscMemType       inType = PETSC_MEMTYPE_HOST, outType = PETSC_MEMTYPE_HOST;
  PetscInt           ldb, ldx;

  PetscFunctionBegin;
  PetscCall(MatDenseGetLDA(B, &ldb));
  PetscCall(MatDenseGetLDA(X, &ldx));
  PetscCall(user.anywhere ? MatDenseGetArrayReadAndMemType(B, &in, &inType) : MatDenseGetArrayRead(B, &in));
  PetscCall(user.anywhere ? MatDenseGetArrayAndMemType(X, &out, &outType) : MatDenseGetArray(X, &out));

  const PetscErrorCode error =
      user.solve(user.context, user.kind, B->cmap->N, (SalvoOperand){(PetscScalar *)in, ldb, PetscMemTypeDevice(inType)},
                 (SalvoOperand){out, ldx, PetscMemTypeDevice(outType)});

  PetscCall(user.anywhere ? MatDenseRestoreArrayReadAndMemType(B, &in) : MatDenseRestoreArrayRead(B, &in));
  PetscCall(user.anywhere ? MatDenseRestoreArrayAndMemType(X, &out) : MatDenseRestoreArray(X, &out));
  PetscCall(error);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Marks a failed solve. PETSc can do this to a dense matrix only from 3.26 on. */
PetscErrorCode SalvoDenseSetInf(Mat X)
{
  PetscScalar *x;
  PetscInt     ld;

  PetscFunctionBegin;
  PetscCall(MatDenseGetLDA(X, &ld));
  PetscCall(MatDenseGetArrayWrite(X, &x));
  SalvoFill((SalvoOperand){.data = x, .ld = ld}, X->rmap->n, X->cmap->N, INFINITY);
  PetscCall(MatDenseRestoreArrayWrite(X, &x));
  PetscFunctionReturn(PETSC_SUCCESS);
}
