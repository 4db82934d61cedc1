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

/* A matrix with its vectors. Index 0 is as long as a column and 1 as a row; a random vector is the x of one direction and the addend of
   the other. They serve all forms, since making a CUDA vector costs more than a product. */
typedef struct {
  Mat A;
  Vec random[2], y[2];
} Side;

static PetscErrorCode SideCreate(Mat A, VecType type, PetscBool absolute, Side *side)
{
  PetscInt sizes[2];

  PetscFunctionBeginUser;
  side->A = A;
  PetscCall(MatGetLocalSize(A, &sizes[0], &sizes[1]));
  for (int i = 0; i < 4; i++) {
    Vec *v = i < 2 ? &side->random[i] : &side->y[i - 2];

    PetscCall(VecCreate(PetscObjectComm((PetscObject)A), v));
    PetscCall(VecSetSizes(*v, sizes[i % 2], PETSC_DETERMINE));
    PetscCall(VecSetType(*v, type));
    PetscCall(VecSetPinnedMemoryMin(*v, PETSC_INT_MAX));
    PetscCall(RandomFillVec(*v, i));
    if (absolute) PetscCall(VecAbs(*v));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SideDestroy(Side *side)
{
  PetscFunctionBeginUser;
  for (int i = 0; i < 2; i++) {
    PetscCall(VecDestroy(&side->random[i]));
    PetscCall(VecDestroy(&side->y[i]));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Returns this rank's entries of the result. An output that is only written starts as NaN. */
static PetscErrorCode Apply(const Form *form, const Side *side, PetscInt *length, PetscScalar **result)
{
  const Vec          x = side->random[!form->transposed], addend = side->random[form->transposed], y = side->y[form->transposed];
  const PetscScalar *entries;

  PetscFunctionBeginUser;
  PetscCall(form->inPlace ? VecCopy(addend, y) : VecSet(y, NAN));
  if (form->multiply) PetscCall(form->multiply(side->A, x, y));
  else PetscCall(form->multiplyAdd(side->A, x, form->inPlace ? y : addend, y));
  PetscCall(VecGetLocalSize(y, length));
  PetscCall(PetscMalloc1(*length, result));
  PetscCall(VecGetArrayRead(y, &entries));
  PetscCall(PetscArraycpy(*result, entries, *length));
  PetscCall(VecRestoreArrayRead(y, &entries));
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
    for (PetscInt k = 0; k < info.nz_used; k++) values[k] = PetscAbsScalar(values[k]);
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
  Side         tested, host, bound;
  int          earlier;

  PetscFunctionBeginUser;
  PetscCall(EventsTake("SalvoSpMV", &earlier));
  PetscCall(PetscObjectBaseTypeCompare((PetscObject)A, MATMPIAIJ, &parallel));
  PetscCall(CreateAbsolute(H, &absolute));
  PetscCall(SideCreate(A, type, PETSC_FALSE, &tested));
  PetscCall(SideCreate(H, VECSTANDARD, PETSC_FALSE, &host));
  PetscCall(SideCreate(absolute, VECSTANDARD, PETSC_TRUE, &bound));
  for (int f = 0; f < FORMS; f++) PetscCall(Apply(&forms[f], &tested, &n, &first[f]));
  for (int f = 0; f < FORMS; f++) {
    /* PETSc's scatter adds the other ranks' shares of a transposed product atomically. */
    const bool repeats = served && !(parallel && forms[f].transposed);

    PetscCall(Apply(&forms[f], &tested, &n, &again));
    PetscCall(Apply(&forms[f], &host, &n, &expected));
    PetscCall(Apply(&forms[f], &bound, &n, &magnitude));
    for (PetscInt i = 0; i < n; i++) {
      /* Some matrices of the collection underflow in single precision. */
      const PetscReal tolerance = 64 * PETSC_MACHINE_EPSILON * PetscRealPart(magnitude[i]) + SALVO_SINGLE * SALVO_REAL_MIN;

      PetscCheck(PetscAbsScalar(first[f][i] - expected[i]) <= tolerance && PetscAbsScalar(again[i] - expected[i]) <= tolerance &&
                     (!repeats || again[i] == first[f][i]),
                 PETSC_COMM_SELF, PETSC_ERR_PLIB,
                 "%s: %s gave " SCALAR_FMT " and then " SCALAR_FMT " in row %" PetscInt_FMT ", not " SCALAR_FMT, situation, forms[f].name,
                 SCALAR_PARTS(first[f][i]), SCALAR_PARTS(again[i]), i, SCALAR_PARTS(expected[i]));
    }
    PetscCall(PetscFree(first[f]));
    PetscCall(PetscFree(again));
    PetscCall(PetscFree(expected));
    PetscCall(PetscFree(magnitude));
  }
  PetscCall(SideDestroy(&tested));
  PetscCall(SideDestroy(&host));
  PetscCall(SideDestroy(&bound));
  PetscCall(MatDestroy(&absolute));
  PetscCall(EventsExpect("SalvoSpMV", served * 2 * FORMS * (1 + parallel), situation));
  PetscFunctionReturn(PETSC_SUCCESS);
}
