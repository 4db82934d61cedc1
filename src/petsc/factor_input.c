/* Reads the pattern and the values of PETSc's AIJ, BAIJ and SBAIJ matrices. */
#include "factor.h"

typedef enum { FORMAT_AIJ, FORMAT_BAIJ, FORMAT_SBAIJ } Format;

/* On one rank, a parallel matrix is its diagonal block. */
static PetscErrorCode GetSequential(Mat A, Mat *sequential, Format *format)
{
  PetscBool baij, sbaij;

  PetscFunctionBegin;
  *format = FORMAT_AIJ;
  PetscCall(MatGetDiagonalBlock(A, sequential));
  PetscCall(PetscObjectBaseTypeCompare((PetscObject)*sequential, MATSEQBAIJ, &baij));
  PetscCall(PetscObjectBaseTypeCompare((PetscObject)*sequential, MATSEQSBAIJ, &sbaij));
  if (baij || sbaij) *format = sbaij ? FORMAT_SBAIJ : FORMAT_BAIJ;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Expands blocks, which are stored by columns. With upperOnly, keeps the upper triangle and completes its diagonal. */
static PetscErrorCode Expand(PetscInt blockRows, PetscInt bs, const PetscInt *start, const PetscInt *column, PetscBool upperOnly,
                             SalvoMatrix *matrix)
{
  SalvoPattern *pattern = &matrix->pattern;
  SalvoIndex    count = 0;

  PetscFunctionBegin;
  pattern->n = (SalvoIndex)(blockRows * bs);
  PetscCall(PetscCalloc1(pattern->n + 1, &pattern->start));
  PetscCall(PetscMalloc1(matrix->stored + pattern->n, &pattern->column));
  if (upperOnly || bs > 1) PetscCall(PetscMalloc1(matrix->stored + pattern->n, &matrix->source));
  for (SalvoIndex i = 0; i < pattern->n; i++) {
    if (upperOnly) {
      matrix->source[count] = -1;
      pattern->column[count++] = i;
    }
    for (PetscInt block = start[i / bs]; block < start[i / bs + 1]; block++) {
      for (PetscInt c = 0; c < bs; c++) {
        const SalvoIndex j = (SalvoIndex)(column[block] * bs + c);

        if (upperOnly && j < i) continue;
        if (!upperOnly || j > i) pattern->column[count++] = j;
        if (matrix->source) matrix->source[count - 1] = (SalvoIndex)((block * bs + c) * bs + i % bs);
      }
    }
    pattern->start[i + 1] = count;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MirrorUpperTriangle(SalvoMatrix *matrix)
{
  SalvoMatrix  upper = *matrix;
  SalvoPattern lower, *full = &matrix->pattern;
  SalvoIndex  *mirrored, count = 0;

  PetscFunctionBegin;
  PetscCall(SalvoPatternTranspose(&upper.pattern, &lower, &mirrored));
  PetscCall(PetscCalloc1(lower.n + 1, &full->start));
  PetscCall(PetscMalloc1(2 * lower.start[lower.n], &full->column));
  PetscCall(PetscMalloc1(2 * lower.start[lower.n], &matrix->source));
  for (SalvoIndex i = 0; i < lower.n; i++) {
    for (SalvoIndex e = lower.start[i]; e < lower.start[i + 1] - 1; e++, count++) {
      full->column[count] = lower.column[e];
      matrix->source[count] = upper.source[mirrored[e]];
    }
    for (SalvoIndex e = upper.pattern.start[i]; e < upper.pattern.start[i + 1]; e++, count++) {
      full->column[count] = upper.pattern.column[e];
      matrix->source[count] = upper.source[e];
    }
    full->start[i + 1] = count;
  }
  PetscCall(SalvoMatrixDestroy(&upper));
  PetscCall(SalvoPatternDestroy(&lower));
  PetscCall(PetscFree(mirrored));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Cholesky reads the upper triangle only, as PETSc's own does. */
PetscErrorCode SalvoMatGetMatrix(Mat A, PetscBool cholesky, SalvoMatrix *matrix)
{
  const PetscInt *start, *column;
  PetscInt        blockRows;
  PetscBool       done;
  Format          format;

  PetscFunctionBegin;
  PetscCall(GetSequential(A, &A, &format));
  PetscCall(MatGetRowIJ(A, 0, PETSC_FALSE, format != FORMAT_AIJ, &blockRows, &start, &column, &done));
  PetscCheck(done, PETSC_COMM_SELF, PETSC_ERR_SUP, "Salvo cannot read the pattern of a %s matrix", ((PetscObject)A)->type_name);

  const PetscInt   bs = format == FORMAT_AIJ ? 1 : A->rmap->bs;
  const PetscInt64 stored = (PetscInt64)start[blockRows] * bs * bs, limit = INT32_MAX / 2;
  const PetscBool  upperOnly = cholesky || format == FORMAT_SBAIJ;

  PetscCheck((format == FORMAT_SBAIJ ? 2 : 1) * stored + A->rmap->n < limit, PETSC_COMM_SELF, PETSC_ERR_SUP,
             "The matrix has %" PetscInt64_FMT " entries; Salvo's limit for rows plus entries is %" PetscInt64_FMT, stored, limit);
  *matrix = (SalvoMatrix){.symmetric = cholesky, .stored = (SalvoIndex)stored};
  PetscCall(Expand(blockRows, bs, start, column, upperOnly, matrix));
  PetscCall(MatRestoreRowIJ(A, 0, PETSC_FALSE, format != FORMAT_AIJ, &blockRows, &start, &column, &done));
  if (upperOnly) PetscCall(MirrorUpperTriangle(matrix));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SalvoMatOnDevice(Mat A, PetscBool *isCuda, PetscBool *onlyThere)
{
  Format format;

  PetscFunctionBegin;
  PetscCall(GetSequential(A, &A, &format));
  PetscCall(PetscObjectTypeCompare((PetscObject)A, MATSEQAIJCUSPARSE, isCuda));
#if PetscDefined(HAVE_CUDA)
  *isCuda = *isCuda && !A->boundtocpu;
  *onlyThere = *isCuda && A->offloadmask == PETSC_OFFLOAD_GPU;
#else
  *onlyThere = PETSC_FALSE;
#endif
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Device values are lent only if they are current there: PETSc would otherwise upload the pattern along with them. */
PetscErrorCode SalvoMatGetValues(Mat A, PetscBool deviceWelcome, SalvoStoredValues *values)
{
  SalvoScalar **data = &values->operand.data;
  Format        format;

  PetscFunctionBegin;
  *values = (SalvoStoredValues){0};
  PetscCall(GetSequential(A, &values->A, &format));
#if PetscDefined(HAVE_CUDA)
  PetscBool isCuda, onlyThere;

  PetscCall(SalvoMatOnDevice(A, &isCuda, &onlyThere));
  values->operand.onDevice = deviceWelcome && isCuda && PetscOffloadDevice(values->A->offloadmask);
  if (values->operand.onDevice) {
    PetscCall(MatSeqAIJCUSPARSEGetArrayRead(values->A, (const PetscScalar **)data));
    PetscFunctionReturn(PETSC_SUCCESS);
  }
#endif
  if (format == FORMAT_AIJ) PetscCall(MatSeqAIJGetArrayRead(values->A, (const PetscScalar **)data));
  else if (format == FORMAT_BAIJ) PetscCall(MatSeqBAIJGetArray(values->A, data));
  else PetscCall(MatSeqSBAIJGetArray(values->A, data));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SalvoMatRestoreValues(SalvoStoredValues *values)
{
  SalvoScalar    **data = &values->operand.data;
  PetscObjectState state;
  Format           format;

  PetscFunctionBegin;
#if PetscDefined(HAVE_CUDA)
  if (values->operand.onDevice) {
    PetscCall(MatSeqAIJCUSPARSERestoreArrayRead(values->A, (const PetscScalar **)data));
    PetscFunctionReturn(PETSC_SUCCESS);
  }
#endif
  /* The block formats have no read-only access, and a changed state would make the PC factor again. */
  PetscCall(GetSequential(values->A, &values->A, &format));
  PetscCall(PetscObjectStateGet((PetscObject)values->A, &state));
  if (format == FORMAT_AIJ) PetscCall(MatSeqAIJRestoreArrayRead(values->A, (const PetscScalar **)data));
  else if (format == FORMAT_BAIJ) PetscCall(MatSeqBAIJRestoreArray(values->A, data));
  else PetscCall(MatSeqSBAIJRestoreArray(values->A, data));
  PetscCall(PetscObjectStateSet((PetscObject)values->A, state));
  PetscFunctionReturn(PETSC_SUCCESS);
}
