/* Submatrices, whose values are gathered from their matrix's. */
#include "numeric.h"

/* Returns the number of entries, and lists them in part if that has room. place has a zero for each column of A. */
static SalvoOffset ListEntries(const SalvoMatrix *A, const SalvoRowSets *rows, const SalvoRowSets *columns, SalvoIndex *place,
                               SalvoMatrix *part)
{
  SalvoOffset count = 0;

  for (SalvoIndex k = 0; k < rows->count; k++) {
    for (SalvoIndex j = columns->start[k]; j < columns->start[k + 1]; j++) place[columns->row[j]] = j + 1;
    for (SalvoIndex i = rows->start[k]; i < rows->start[k + 1]; part->pattern.start[++i] = (SalvoIndex)count) {
      for (SalvoIndex e = A->pattern.start[rows->row[i]]; e < A->pattern.start[rows->row[i] + 1]; e++) {
        const SalvoIndex j = place[A->pattern.column[e]] - 1;

        if (j >= 0 && part->source) {
          part->pattern.column[count] = j;
          part->source[count] = A->source ? A->source[e] : e;
        }
        count += j >= 0;
      }
    }
    for (SalvoIndex j = columns->start[k]; j < columns->start[k + 1]; j++) place[columns->row[j]] = 0;
  }
  return count;
}

/* A block-diagonal matrix, whose block k is where set k of the rows crosses set k of the columns. It need not be square, and its columns
   ascend if those of the sets do. */
PetscErrorCode SalvoMatrixExtract(const SalvoMatrix *A, const SalvoRowSets *rows, const SalvoRowSets *columns, SalvoMatrix *part)
{
  SalvoIndex *place;

  PetscFunctionBegin;
  *part = (SalvoMatrix){.pattern.n = rows->start[rows->count], .stored = A->stored};
  PetscCall(PetscCalloc1(A->pattern.n, &place));
  PetscCall(PetscCalloc1(part->pattern.n + 1, &part->pattern.start));

  const SalvoOffset entries = ListEntries(A, rows, columns, place, part);

  PetscCheck(entries + part->pattern.n < SALVO_MOST_ENTRIES, PETSC_COMM_SELF, PETSC_ERR_SUP,
             "The blocks have %" PetscInt64_FMT " entries; Salvo's limit for rows plus entries is %d", (PetscInt64)entries,
             SALVO_MOST_ENTRIES);
  PetscCall(SalvoMallocDense(entries + 1, &part->pattern.column));
  PetscCall(SalvoMallocDense(entries + 1, &part->source));
  ListEntries(A, rows, columns, place, part);
  PetscCall(PetscFree(place));
  PetscFunctionReturn(PETSC_SUCCESS);
}
