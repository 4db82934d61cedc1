#include "products.h"

typedef struct {
  const char *name;
  PetscBool   transposed;
  PetscErrorCode (*multiply)(Mat, Vec, Vec);
  PetscErrorCode (*multiplyAdd)(Mat, Vec, Vec, Vec);
  PetscBool inPlace;
} Form;

static const Form forms[] = {
    {"MatMult", PETSC_FALSE, MatMult, NULL, PETSC_FALSE},
    {"MatMultAdd", PETSC_FALSE, NULL, MatMultAdd, PETSC_FALSE},
    {"MatMultAdd in place", PETSC_FALSE, NULL, MatMultAdd, PETSC_TRUE},
    {"MatMultTranspose", PETSC_TRUE, MatMultTranspose, NULL, PETSC_FALSE},
    {"MatMultTransposeAdd", PETSC_TRUE, NULL, MatMultTransposeAdd, PETSC_FALSE},
    {"MatMultTransposeAdd in place", PETSC_TRUE, NULL, MatMultTransposeAdd, PETSC_TRUE},
    {"MatMultHermitianTranspose", PETSC_TRUE, MatMultHermitianTranspose, NULL, PETSC_FALSE},
    {"MatMultHermitianTransposeAdd", PETSC_TRUE, NULL, MatMultHermitianTransposeAdd, PETSC_FALSE},
};
enum { FORMS = PETSC_STATIC_ARRAY_LENGTH(forms) };

static PetscErrorCode CreateRandom(Mat A, PetscInt n, VecType type, uint64_t seed, PetscBool absolute, Vec *v)
{
  PetscFunctionBeginUser;
  PetscCall(VecCreate(PetscObjectComm((PetscObject)A), v));
  PetscCall(VecSetSizes(*v, n, PETSC_DETERMINE));
  PetscCall(VecSetType(*v, type));
  PetscCall(RandomFillVec(*v, seed));
  if (absolute) PetscCall(VecAbs(*v));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Returns this rank's entries of the result. An output that is only written starts as NaN. */
static PetscErrorCode Apply(const Form *form, Mat A, VecType type, PetscBool absolute, PetscInt *length, PetscScalar **result)
{
  const PetscScalar *entries;
  PetscInt           sizes[2];
  Vec                x, addend, y;

  PetscFunctionBeginUser;
  PetscCall(MatGetLocalSize(A, &sizes[0], &sizes[1]));
  *length = sizes[form->transposed];
  PetscCall(CreateRandom(A, sizes[!form->transposed], type, 1, absolute, &x));
  PetscCall(CreateRandom(A, *length, type, 2, absolute, &addend));
  PetscCall(CreateRandom(A, *length, type, 2, absolute, &y));
  if (!form->inPlace) PetscCall(VecSet(y, NAN));
  if (form->multiply) PetscCall(form->multiply(A, x, y));
  else PetscCall(form->multiplyAdd(A, x, form->inPlace ? y : addend, y));
  PetscCall(PetscMalloc1(*length, result));
  PetscCall(VecGetArrayRead(y, &entries));
  PetscCall(PetscArraycpy(*result, entries, *length));
  PetscCall(VecRestoreArrayRead(y, &entries));
  PetscCall(VecDestroy(&x));
  PetscCall(VecDestroy(&addend));
  PetscCall(VecDestroy(&y));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateAbsolute(Mat H, Mat *absolute)
{
  Mat       blocks[2] = {NULL, NULL};
  PetscBool parallel;

  PetscFunctionBeginUser;
  PetscCall(MatDuplicate(H, MAT_COPY_VALUES, absolute));
  PetscCall(PetscObjectTypeCompare((PetscObject)H, MATMPIAIJ, &parallel));
  if (parallel) PetscCall(MatMPIAIJGetSeqAIJ(*absolute, &blocks[0], &blocks[1], NULL));
  else blocks[0] = *absolute;
  for (int b = 0; b <= (int)parallel; b++) {
    PetscScalar *values;
    MatInfo      info;

    PetscCall(MatGetInfo(blocks[b], MAT_LOCAL, &info));
    PetscCall(MatSeqAIJGetArray(blocks[b], &values));
    for (PetscInt k = 0; k < info.nz_used; k++) values[k] = fabs(values[k]);
    PetscCall(MatSeqAIJRestoreArray(blocks[b], &values));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ProductsCheck(const char *situation, Mat A, Mat H, VecType type, PetscBool served)
{
  PetscScalar *first[FORMS], *again, *expected, *magnitude;
  PetscInt     n;
  PetscBool    parallel;
  Mat          absolute;
  int          earlier;

  PetscFunctionBeginUser;
  PetscCall(EventsTake("SalvoSpMV", &earlier));
  PetscCall(PetscObjectBaseTypeCompare((PetscObject)A, MATMPIAIJ, &parallel));
  PetscCall(CreateAbsolute(H, &absolute));
  for (int f = 0; f < FORMS; f++) PetscCall(Apply(&forms[f], A, type, PETSC_FALSE, &n, &first[f]));
  for (int f = 0; f < FORMS; f++) {
    /* PETSc's scatter adds the other ranks' shares of a transposed product atomically. */
    const bool repeats = served && !(parallel && forms[f].transposed);

    PetscCall(Apply(&forms[f], A, type, PETSC_FALSE, &n, &again));
    PetscCall(Apply(&forms[f], H, VECSTANDARD, PETSC_FALSE, &n, &expected));
    PetscCall(Apply(&forms[f], absolute, VECSTANDARD, PETSC_TRUE, &n, &magnitude));
    for (PetscInt i = 0; i < n; i++) {
      const PetscReal tolerance = 64 * PETSC_MACHINE_EPSILON * magnitude[i];

      PetscCheck(fabs(first[f][i] - expected[i]) <= tolerance && fabs(again[i] - expected[i]) <= tolerance &&
                     (!repeats || again[i] == first[f][i]),
                 PETSC_COMM_SELF, PETSC_ERR_PLIB, "%s: %s gave %.17g and then %.17g in row %" PetscInt_FMT ", not %.17g", situation,
                 forms[f].name, first[f][i], again[i], i, expected[i]);
    }
    PetscCall(PetscFree(first[f]));
    PetscCall(PetscFree(again));
    PetscCall(PetscFree(expected));
    PetscCall(PetscFree(magnitude));
  }
  PetscCall(MatDestroy(&absolute));
  PetscCall(EventsExpect("SalvoSpMV", served * 2 * FORMS * (1 + parallel), situation));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatrixDistribute(Mat whole, MatType type, Mat *A)
{
  PetscInt rows, columns, first, end;

  PetscFunctionBeginUser;
  PetscCall(MatGetSize(whole, &rows, &columns));
  PetscCall(MatCreate(PETSC_COMM_WORLD, A));
  PetscCall(MatSetSizes(*A, PETSC_DECIDE, PETSC_DECIDE, rows, columns));
  PetscCall(MatSetType(*A, type));
  PetscCall(MatSetUp(*A));
  PetscCall(MatGetOwnershipRange(*A, &first, &end));
  for (PetscInt i = first; i < end; i++) {
    const PetscInt    *indices;
    const PetscScalar *values;
    PetscInt           length;

    PetscCall(MatGetRow(whole, i, &length, &indices, &values));
    PetscCall(MatSetValues(*A, 1, &i, length, indices, values, INSERT_VALUES));
    PetscCall(MatRestoreRow(whole, i, &length, &indices, &values));
  }
  PetscCall(MatAssemblyBegin(*A, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(*A, MAT_FINAL_ASSEMBLY));
  PetscCall(MatSetOption(*A, MAT_NEW_NONZERO_ALLOCATION_ERR, PETSC_FALSE));
  PetscCall(MatSetOption(*A, MAT_NEW_NONZERO_LOCATION_ERR, PETSC_FALSE));
  PetscFunctionReturn(PETSC_SUCCESS);
}
