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

/* Expands blocks, which are stored by columns. */
static PetscErrorCode Expand(PetscInt blockRows, PetscInt bs, const PetscInt *start, const PetscInt *column, SalvoMatrix *matrix)
{
  SalvoPattern *pattern = &matrix->pattern;

  PetscFunctionBegin;
  pattern->n = (SalvoIndex)(blockRows * bs);
  PetscCall(SalvoMallocDense(pattern->n + 1, &pattern->start));
  PetscCall(SalvoMallocDense(matrix->stored + 1, &pattern->column));
  if (bs > 1) PetscCall(SalvoMallocDense(matrix->stored + 1, &matrix->source));
  pattern->start[pattern->n] = matrix->stored;
#pragma omp parallel for num_threads(SalvoThreadsFor(matrix->stored))
  for (PetscInt row = 0; row < blockRows; row++) {
    SalvoIndex e = (SalvoIndex)(start[row] * bs * bs);

    for (PetscInt r = 0; r < bs; r++) {
      pattern->start[row * bs + r] = e;
      for (PetscInt block = start[row]; bs == 1 && block < start[row + 1]; block++) pattern->column[block] = (SalvoIndex)column[block];
      for (PetscInt block = start[row]; bs > 1 && block < start[row + 1]; block++) {
        for (PetscInt c = 0; c < bs; c++, e++) {
          pattern->column[e] = (SalvoIndex)(column[block] * bs + c);
          matrix->source[e] = (SalvoIndex)((block * bs + c) * bs + r);
        }
      }
    }
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Lists rows first to end - 1 of the full matrix through full->start[i + 1]++, or only counts them there. right[i] is where the entries
   of the given row i that are right of the diagonal begin. */
static void MirrorRows(const SalvoMatrix *given, const SalvoIndex *right, SalvoIndex first, SalvoIndex end, SalvoMatrix *full)
{
  const SalvoIndex *start = given->pattern.start, *column = given->pattern.column, *source = given->source;
  SalvoIndex       *next = full->pattern.start + 1, *to = full->pattern.column, *toSource = full->source;

  for (SalvoIndex i = 0; i < end; i++) {
    const SalvoIndex stop = start[i + 1];
    SalvoIndex       e = right[i];

    if (i < first) e = SalvoSkipToColumn(column, e, stop, first);
    else {
      for (SalvoIndex k = e - 1, at = next[i]; to && k < stop; k++, at++) {
        to[at] = k < e ? i : column[k];
        toSource[at] = k < start[i] || column[k] < i ? -1 : source ? source[k] : k;
      }
      next[i] += 1 + stop - e;
    }
    for (; e < stop && column[e] < end; e++) {
      const SalvoIndex at = next[column[e]]++;

      if (!to) continue;
      to[at] = i;
      toSource[at] = source ? source[e] : e;
    }
  }
}

static PetscErrorCode ListImages(const SalvoMatrix *given, SalvoMatrix *full)
{
  const SalvoPattern *A = &full->pattern;

  PetscFunctionBegin;
  PetscCall(SalvoMallocDense(A->start[A->n], &full->image));
#pragma omp parallel for num_threads(SalvoThreadsFor(A->start[A->n]))
  for (SalvoIndex i = 0; i < A->n; i++) {
    for (SalvoIndex e = A->start[i]; e < A->start[i + 1]; e++) {
      const SalvoIndex image = A->column[e] > i ? SalvoPatternFind(&given->pattern, A->column[e], i) : -1;

      full->image[e] = image >= 0 && given->source ? given->source[image] : image;
    }
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The given upper triangle and its image, with a complete diagonal. Each thread makes a range of rows. */
static PetscErrorCode MirrorUpperTriangle(const SalvoMatrix *given, PetscBool withImages, SalvoMatrix *matrix)
{
  const SalvoIndex n = given->pattern.n, *start = given->pattern.start, *column = given->pattern.column;
  const int        threads = SalvoThreadsFor(start[n]);
  SalvoIndex      *right;

  PetscFunctionBegin;
  matrix->pattern.n = n;
  PetscCall(PetscCalloc1(n + 1, &matrix->pattern.start));
  PetscCall(SalvoMallocDense(n, &right));
#pragma omp parallel for num_threads(threads)
  for (SalvoIndex i = 0; i < n; i++) right[i] = start[i] + SalvoLowerBound(column + start[i], start[i + 1] - start[i], i + 1);
  for (int fill = 0; fill < 2; fill++) {
#pragma omp parallel for num_threads(threads)
    for (int t = 0; t < threads; t++) MirrorRows(given, right, SalvoChunkStart(n, t, threads), SalvoChunkStart(n, t + 1, threads), matrix);
    if (fill) break;

    const SalvoIndex entries = SalvoCountsToStarts(n, matrix->pattern.start);

    PetscCall(SalvoMallocDense(entries, &matrix->pattern.column));
    PetscCall(SalvoMallocDense(entries, &matrix->source));
  }
  PetscCall(PetscFree(right));
  if (withImages) PetscCall(ListImages(given, matrix));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SalvoCheckSize(MPI_Comm comm, PetscInt rows, PetscInt64 entries, PetscBool oneTriangle)
{
  const PetscInt64 limit = SALVO_MOST_ENTRIES;

  PetscFunctionBegin;
  PetscCheck((oneTriangle ? 2 : 1) * entries + rows < limit, comm, PETSC_ERR_SUP,
             "The matrix has %" PetscInt64_FMT " entries; Salvo's limit for rows plus entries is %" PetscInt64_FMT, entries, limit);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A reference to A, or its AIJ form if it is nested, or if its lower triangle is needed and is the conjugate of what it stores. */
PetscErrorCode SalvoMatGetReadable(Mat A, PetscBool cholesky, Mat *readable)
{
  PetscBool nested, upper;

  PetscFunctionBegin;
  PetscCall(PetscObjectTypeCompare((PetscObject)A, MATNEST, &nested));
  PetscCall(PetscObjectBaseTypeCompareAny((PetscObject)A, &upper, MATSEQSBAIJ, MATMPISBAIJ, ""));
  if (nested || (SALVO_COMPLEX && upper && !cholesky && A->hermitian == PETSC_BOOL3_TRUE))
    PetscCall(MatConvert(A, MATAIJ, MAT_INITIAL_MATRIX, readable));
  else PetscCall(PetscObjectReference((PetscObject)(*readable = A)));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Cholesky factors the upper triangle, as PETSc's own does. The lower one only tells which kind a complex matrix is. */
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
  const PetscInt64 stored = (PetscInt64)start[blockRows] * bs * bs;

  PetscCall(SalvoCheckSize(PETSC_COMM_SELF, A->rmap->n, stored, format == FORMAT_SBAIJ));
  *matrix = (SalvoMatrix){.symmetric = cholesky, .stored = (SalvoIndex)stored};
  if (cholesky || format == FORMAT_SBAIJ) {
    const bool  copied = bs > 1 || sizeof(PetscInt) != sizeof(SalvoIndex);
    SalvoMatrix given = {.pattern = {(SalvoIndex)blockRows, (SalvoIndex *)start, (SalvoIndex *)column}, .stored = matrix->stored};

    if (copied) PetscCall(Expand(blockRows, bs, start, column, &given));
    PetscCall(MirrorUpperTriangle(&given, SALVO_COMPLEX && format != FORMAT_SBAIJ, matrix));
    if (copied) PetscCall(SalvoMatrixDestroy(&given));
  } else PetscCall(Expand(blockRows, bs, start, column, matrix));
  PetscCall(MatRestoreRowIJ(A, 0, PETSC_FALSE, format != FORMAT_AIJ, &blockRows, &start, &column, &done));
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
  *values = (SalvoStoredValues){};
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
