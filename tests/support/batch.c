#include "batch.h"
#include "wide.h"

static PetscErrorCode CreateRandom(VecType type, PetscInt n, Vec *v)
{
  PetscFunctionBeginUser;
  PetscCall(VecCreate(PETSC_COMM_SELF, v));
  PetscCall(VecSetSizes(*v, n, n));
  PetscCall(VecSetType(*v, type));
  PetscCall(RandomFillVec(*v, (uint64_t)n));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode DenseBatchCreate(VecType type, PetscInt count, PetscInt kinds, const PetscInt sizes[], PetscInt columns, DenseBatch *d)
{
  PetscInt     entries = 0;
  PetscScalar *a;

  PetscFunctionBeginUser;
  *d = (DenseBatch){.count = count, .columns = columns};
  PetscCall(PetscMalloc1(count, &d->sizes));
  for (PetscInt k = 0; k < count; k++) {
    d->rows += d->sizes[k] = sizes[k % kinds];
    entries += d->sizes[k] * d->sizes[k];
  }
  PetscCall(CreateRandom(type, entries, &d->matrices));
  PetscCall(CreateRandom(type, d->rows * columns, &d->b));
  PetscCall(VecDuplicate(d->matrices, &d->factors));
  PetscCall(VecDuplicate(d->b, &d->x));
  PetscCall(VecGetArray(d->matrices, &a));
  for (PetscInt k = 0, corner = 0; k < count; corner += PetscSqr(d->sizes[k]), k++) {
    for (PetscInt i = 0; d->sizes[k] > 1 && i < d->sizes[k]; i++) a[corner + i * (d->sizes[k] + 1)] *= 1e-9;
  }
  PetscCall(VecRestoreArray(d->matrices, &a));
  PetscCall(SalvoBatchCreate(strstr(type, "cuda") ? PETSC_MEMTYPE_CUDA : PETSC_MEMTYPE_HOST, count, sizes[0], kinds > 1 ? d->sizes : NULL,
                             &d->batch));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode DenseBatchDestroy(DenseBatch *d)
{
  Vec *vectors[] = {&d->matrices, &d->factors, &d->b, &d->x};

  PetscFunctionBeginUser;
  for (int k = 0; k < 4; k++) PetscCall(VecDestroy(vectors[k]));
  PetscCall(SalvoBatchDestroy(&d->batch));
  PetscCall(PetscFree(d->sizes));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode DenseBatchFactor(void *context)
{
  DenseBatch  *d = context;
  PetscScalar *a;

  PetscFunctionBeginUser;
  PetscCall(VecGetArrayAndMemType(d->factors, &a, NULL));
  PetscCall(SalvoBatchLUFactor(d->batch, a));
  PetscCall(VecRestoreArrayAndMemType(d->factors, &a));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode DenseBatchSolve(DenseBatch *d, PetscBool transpose, PetscBool inPlace)
{
  const PetscScalar *b;
  PetscScalar       *x;

  PetscFunctionBeginUser;
  if (inPlace) PetscCall(VecCopy(d->b, d->x));
  PetscCall(VecGetArrayReadAndMemType(d->b, &b, NULL));
  PetscCall(VecGetArrayAndMemType(d->x, &x, NULL));
  PetscCall(SalvoBatchLUSolve(d->batch, transpose, d->columns, inPlace ? x : b, x));
  PetscCall(VecRestoreArrayAndMemType(d->x, &x));
  PetscCall(VecRestoreArrayReadAndMemType(d->b, &b));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscReal BackwardError(PetscInt n, const PetscScalar *a, PetscBool transpose, const PetscScalar *b, const PetscScalar *x)
{
  long double residual = 0, size = 0, largest = 0, norm = 0;

  for (PetscInt i = 0; i < n; i++) {
    Wide        r = b[i];
    long double rowSum = 0;

    for (PetscInt j = 0; j < n; j++) {
      const Wide entry = a[transpose ? j + i * n : i + j * n];

      r -= entry * x[j];
      rowSum += WideAbs(entry);
    }
    if (SalvoIsNan(x[i])) return NAN;
    residual = PetscMax(residual, WideAbs(r));
    norm = PetscMax(norm, rowSum);
    size = PetscMax(size, SalvoAbs(b[i]));
    largest = PetscMax(largest, SalvoAbs(x[i]));
  }
  return n ? (PetscReal)(residual / (norm * largest + size)) : 0;
}

PetscErrorCode DenseBatchMeasure(const DenseBatch *d, PetscBool transpose, PetscReal errors[])
{
  const PetscScalar *a, *b, *x;

  PetscFunctionBeginUser;
  PetscCall(VecGetArrayRead(d->matrices, &a));
  PetscCall(VecGetArrayRead(d->b, &b));
  PetscCall(VecGetArrayRead(d->x, &x));
  for (PetscInt k = 0, corner = 0, row = 0; k < d->count; corner += PetscSqr(d->sizes[k]), row += d->sizes[k++]) {
    errors[k] = 0;
    for (PetscInt c = 0; c < d->columns && !isnan(errors[k]); c++) {
      const PetscReal error = BackwardError(d->sizes[k], a + corner, transpose, b + c * d->rows + row, x + c * d->rows + row);

      errors[k] = error < errors[k] ? errors[k] : error;
    }
  }
  PetscCall(VecRestoreArrayRead(d->x, &x));
  PetscCall(VecRestoreArrayRead(d->b, &b));
  PetscCall(VecRestoreArrayRead(d->matrices, &a));
  PetscFunctionReturn(PETSC_SUCCESS);
}
