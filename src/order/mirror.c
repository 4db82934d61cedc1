/* Pairs each entry of A with its mirror image, so that one pass over a row serves its column too. */
#include <salvo/private/order.h>

/* For these rows: stores the mirror images, or with lower, the kept entries. lower[i] is the number of entries left of the diagonal through
   row i. Returns how many more entries the rows have right of the diagonal than left of it, and sets *missing if one of the latter has
   no image. */
static SalvoOffset PairRows(const SalvoPattern *A, SalvoIndex begin, SalvoIndex end, const SalvoIndex *lower, SalvoIndex *next,
                            SalvoIndex *to, bool *missing)
{
  const SalvoIndex *start = A->start, *column = A->column;
  SalvoOffset       excess = 0;

  for (SalvoIndex i = begin; i < end; i++) {
    const SalvoIndex stop = start[i + 1];
    SalvoIndex       e = start[i];

    for (; e < stop && column[e] < i; e++, excess--) {
      const SalvoIndex j = column[e], image = j >= begin ? next[j]++ : SalvoPatternFind(A, j, i);

      if (lower) to[e] = image - lower[j];
      else if (image >= 0 && image < start[j + 1] && column[image] == i) to[to[e] = image] = e;
      else {
        *missing = true;
        return 0;
      }
    }
    for (SalvoIndex upper = e; lower && upper < stop; upper++) to[upper] = upper - lower[i];
    next[i] = e + (e < stop && column[e] == i);
    if (!lower && next[i] > e) to[e] = e;
    excess += stop - next[i];
  }
  return excess;
}

static void CountLower(const SalvoPattern *A, int threads, SalvoIndex *lower)
{
#pragma omp parallel for num_threads(threads)
  for (SalvoIndex i = 0; i < A->n; i++) lower[i] = SalvoLowerBound(A->column + A->start[i], A->start[i + 1] - A->start[i], i);
  for (SalvoIndex i = 1; i < A->n; i++) lower[i] += lower[i - 1];
}

static PetscErrorCode PairEntries(const SalvoPattern *A, PetscBool fold, SalvoIndex **to, bool *allPaired)
{
  const int   threads = SalvoThreadsFor(A->start[A->n]);
  SalvoIndex *next, *lower = NULL;
  SalvoOffset excess = 0;
  bool        missing = false;

  PetscFunctionBegin;
  PetscCall(SalvoMallocDense(A->start[A->n], to));
  PetscCall(SalvoMallocDense(A->n, &next));
  if (fold) PetscCall(SalvoMallocDense(A->n, &lower));
  if (lower) CountLower(A, threads, lower);
#pragma omp parallel for num_threads(threads) reduction(+ : excess) reduction(|| : missing)
  for (int t = 0; t < threads; t++)
    excess += PairRows(A, SalvoChunkStart(A->n, t, threads), SalvoChunkStart(A->n, t + 1, threads), lower, next, *to, &missing);
  *allPaired = !missing && !excess;
  PetscCall(PetscFree(next));
  PetscCall(PetscFree(lower));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* For each entry of a symmetric pattern: its number in the upper triangle, or its mirror image's. */
PetscErrorCode SalvoPatternFold(const SalvoPattern *pattern, SalvoIndex **kept)
{
  bool symmetric;

  PetscFunctionBegin;
  PetscCall(PairEntries(pattern, PETSC_TRUE, kept, &symmetric));
  PetscCheck(symmetric, PETSC_COMM_SELF, PETSC_ERR_PLIB, "A symmetric matrix needs a symmetric pattern");
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* They hold for any order that takes the same pivots. */
PetscErrorCode SalvoMirrorsCreate(const SalvoPattern *pattern, PetscBool symmetric, const SalvoOrder *order, SalvoMirrors *mirrors)
{
  PetscBool alike;

  PetscFunctionBegin;
  *mirrors = (SalvoMirrors){.aligned = symmetric};
  PetscCall(PetscArraycmp(order->row, order->column, order->n, &alike));
  PetscCheck(alike || !symmetric, PETSC_COMM_SELF, PETSC_ERR_PLIB, "A symmetric matrix needs a symmetric order");
  if (alike && !symmetric) PetscCall(PairEntries(pattern, PETSC_FALSE, &mirrors->source, &mirrors->aligned));
  if (mirrors->aligned) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscFree(mirrors->source));
  PetscCall(SalvoPatternTranspose(pattern, &mirrors->transpose, &mirrors->source));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SalvoMirrorsDestroy(SalvoMirrors *mirrors)
{
  PetscFunctionBegin;
  PetscCall(SalvoPatternDestroy(&mirrors->transpose));
  PetscCall(PetscFree(mirrors->source));
  PetscFunctionReturn(PETSC_SUCCESS);
}
