/* The public operations on two sets of vectors. They work in any build, through PETSc's own calls where Salvo's kernels do not apply. */
#include <salvo.h>
#include <salvo/private/vecops.h>
#include <petsc/private/vecimpl.h>

/* Checks both sets against the first vector of y. */
static PetscErrorCode CheckSets(PetscInt nx, const Vec x[], PetscInt ny, const Vec y[])
{
  PetscFunctionBegin;
  PetscCheck(nx >= 0 && ny >= 0, PETSC_COMM_SELF, PETSC_ERR_ARG_OUTOFRANGE, "A number of vectors is negative");
  for (PetscInt i = 0; nx && ny && i < ny + nx; i++) {
    const Vec v = i < ny ? y[i] : x[i - ny];

    PetscValidHeaderSpecific(v, VEC_CLASSID, 2);
    PetscValidType(v, 2);
    PetscCheckSameComm(v, 2, y[0], 4);
    VecCheckSameSize(v, 2, y[0], 4);
    VecCheckAssembled(v);
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Comparing all pairs would take a good part of a short update's time, so a vector is looked for only if the low bits of its id
   have been seen. */
static PetscErrorCode CheckDistinct(PetscInt nx, const Vec x[], PetscInt ny, const Vec y[])
{
  bool seen[1024] = {false};

  PetscFunctionBegin;
  for (PetscInt j = -nx; j < ny; j++) {
    bool *mark = &seen[(j < 0 ? x[nx + j] : y[j])->hdr.id % sizeof(seen)];

    for (PetscInt i = -nx; j >= 0 && *mark && i < j; i++)
      PetscCheck(y[j] != (i < 0 ? x[nx + i] : y[i]), PETSC_COMM_SELF, PETSC_ERR_ARG_WRONG,
                 "y[%" PetscInt_FMT "] is also in x or earlier in y", j);
    *mark = true;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  VecSalvoBlockDot - Computes all inner products of two sets of vectors, G = X^H Y

  Collective

  Input Parameters:
+ nx - the number of vectors in `x`
. x  - the first set
. ny - the number of vectors in `y`
- y  - the second set, which may share vectors with `x`

  Output Parameter:
. G - `nx` by `ny`, by columns: `G[i + j * nx]` is the product of the conjugate of `x[i]` and `y[j]`, as from `VecDot(y[j], x[i])`

  Note:
  If Salvo's kernels serve `y[0]`, they run, with one reduction, and the other vectors may be of any type. Otherwise this is a
  `VecMDot()` for each `y[j]`.

.seealso: `VecSalvoBlockAXPY()`, `VecMDot()`
@*/
PetscErrorCode VecSalvoBlockDot(PetscInt nx, const Vec x[], PetscInt ny, const Vec y[], PetscScalar G[])
{
  PetscFunctionBegin;
  PetscCall(CheckSets(nx, x, ny, y));
  if (!nx || !ny) PetscFunctionReturn(PETSC_SUCCESS);
  PetscAssertPointer(G, 5);
#ifdef SALVO_HAVE_VEC_OPS
  if (SalvoVecOpsInstalled(y[0])) {
    PetscCall(SalvoVecDots(SALVO_CONJUGATE_X, nx, x, ny, y, G));
    PetscCallMPI(MPIU_Allreduce(MPI_IN_PLACE, G, nx * ny, MPIU_SCALAR, MPIU_SUM, PetscObjectComm((PetscObject)y[0])));
    PetscFunctionReturn(PETSC_SUCCESS);
  }
#endif
  for (PetscInt j = 0; j < ny; j++) PetscCall(VecMDot(y[j], nx, x, G + j * nx));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  VecSalvoBlockAXPY - Computes Y += X C for two sets of vectors

  Logically Collective

  Input Parameters:
+ ny - the number of vectors in `y`
. y  - the vectors to update, all different and none of them in `x`
. nx - the number of vectors in `x`
. x  - the vectors to add
- C  - `nx` by `ny`, by columns: `y[j]` gains `C[i + j * nx]` times `x[i]`

  Note:
  If Salvo's kernels serve `y[0]`, they run, and the other vectors may be of any type. Otherwise this is a `VecMAXPY()` for each `y[j]`.

.seealso: `VecSalvoBlockDot()`, `VecMAXPY()`
@*/
PetscErrorCode VecSalvoBlockAXPY(PetscInt ny, Vec y[], PetscInt nx, Vec x[], const PetscScalar C[])
{
  PetscFunctionBegin;
  PetscCall(CheckSets(nx, x, ny, y));
  if (!nx || !ny) PetscFunctionReturn(PETSC_SUCCESS);
  PetscAssertPointer(C, 5);
  PetscCall(CheckDistinct(nx, x, ny, y));
#ifdef SALVO_HAVE_VEC_OPS
  if (SalvoVecOpsInstalled(y[0])) {
    PetscCall(SalvoVecUpdate(ny, y, 1, nx, x, C));
    PetscFunctionReturn(PETSC_SUCCESS);
  }
#endif
  for (PetscInt j = 0; j < ny; j++) PetscCall(VecMAXPY(y[j], nx, C + j * nx, x));
  PetscFunctionReturn(PETSC_SUCCESS);
}
