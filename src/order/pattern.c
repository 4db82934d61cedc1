/* Sparsity patterns. */
#include <salvo/private/order.h>

PetscErrorCode SalvoPatternDestroy(SalvoPattern *pattern)
{
  PetscFunctionBegin;
  PetscCall(PetscFree(pattern->start));
  PetscCall(PetscFree(pattern->column));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The number of entries below value. */
SalvoIndex SalvoLowerBound(const SalvoIndex *ascending, SalvoIndex count, SalvoIndex value)
{
  SalvoIndex low = 0;

  while (count > 0) {
    const SalvoIndex half = count / 2;

    if (ascending[low + half] < value) low += count - half;
    count = half;
  }
  return low;
}

/* The entry's index, or -1. It is no further from either end of its row than its column is, which leaves a full row nothing to search. */
SalvoIndex SalvoPatternFind(const SalvoPattern *pattern, SalvoIndex row, SalvoIndex column)
{
  const SalvoIndex begin = pattern->start[row], end = pattern->start[row + 1];

  if (begin == end || column < pattern->column[begin] || column > pattern->column[end - 1]) return -1;

  const SalvoIndex low = PetscMax(begin, end - 1 - (pattern->column[end - 1] - column));
  const SalvoIndex high = PetscMin(end - 1, begin + (column - pattern->column[begin]));
  const SalvoIndex e = low + SalvoLowerBound(pattern->column + low, high - low, column);

  return pattern->column[e] == column ? e : -1;
}

/* The middle step of a counting sort. On entry start[k + 1] is the size of bucket k; on return it is where that bucket begins.
   Filling bucket k through start[k + 1]++ then leaves the usual offsets. Returns the total. */
SalvoIndex SalvoCountsToStarts(SalvoIndex n, SalvoIndex *start)
{
  SalvoIndex sum = 0;

  for (SalvoIndex k = 1; k <= n; k++) {
    const SalvoIndex count = start[k];

    start[k] = sum;
    sum += count;
  }
  return sum;
}

/* Lists the columns from first to end - 1 through T->start[j + 1]++, or only counts them there. */
static void ListColumns(const SalvoPattern *A, SalvoIndex first, SalvoIndex end, const SalvoPattern *T, SalvoIndex *source)
{
  const SalvoIndex *column = A->column;
  SalvoIndex *restrict const next = T->start + 1, *restrict const rows = T->column;

  for (SalvoIndex i = 0, n = A->n; i < n; i++) {
    const SalvoIndex stop = A->start[i + 1];

    for (SalvoIndex e = SalvoSkipToColumn(column, A->start[i], stop, first); e < stop && column[e] < end; e++) {
      const SalvoIndex to = next[column[e]]++;

      if (!rows) continue;
      rows[to] = i;
      source[to] = e;
    }
  }
}

/* (*source)[e] is the entry of pattern that entry e of the transpose comes from. Each thread makes a range of rows. */
PetscErrorCode SalvoPatternTranspose(const SalvoPattern *pattern, SalvoPattern *transpose, SalvoIndex **source)
{
  const SalvoIndex n = pattern->n, entries = pattern->start[n];
  const int        threads = SalvoThreadsFor(entries);

  PetscFunctionBegin;
  *transpose = (SalvoPattern){.n = n};
  PetscCall(PetscCalloc1(n + 1, &transpose->start));
  for (int fill = 0; fill < 2; fill++) {
    if (fill) {
      SalvoCountsToStarts(n, transpose->start);
      PetscCall(SalvoMallocDense(entries, &transpose->column));
      PetscCall(SalvoMallocDense(entries, source));
    }
#pragma omp parallel for num_threads(threads)
    for (int t = 0; t < threads; t++)
      ListColumns(pattern, SalvoChunkStart(n, t, threads), SalvoChunkStart(n, t + 1, threads), transpose, fill ? *source : NULL);
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}
