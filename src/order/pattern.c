/* Sparsity patterns and the graph of A + A^T. */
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

/* The entry's index, or -1. */
SalvoIndex SalvoPatternFind(const SalvoPattern *pattern, SalvoIndex row, SalvoIndex column)
{
  const SalvoIndex begin = pattern->start[row], end = pattern->start[row + 1];
  const SalvoIndex e = begin + SalvoLowerBound(pattern->column + begin, end - begin, column);

  return e < end && pattern->column[e] == column ? e : -1;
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

/* (*source)[e] is the entry of pattern that entry e of the transpose comes from. */
PetscErrorCode SalvoPatternTranspose(const SalvoPattern *pattern, SalvoPattern *transpose, SalvoIndex **source)
{
  const SalvoIndex n = pattern->n, entries = pattern->start[n];

  PetscFunctionBegin;
  transpose->n = n;
  PetscCall(PetscCalloc1(n + 1, &transpose->start));
  PetscCall(SalvoMallocDense(entries, &transpose->column));
  PetscCall(SalvoMallocDense(entries, source));
  for (SalvoIndex e = 0; e < entries; e++) transpose->start[pattern->column[e] + 1]++;
  SalvoCountsToStarts(n, transpose->start);
  for (SalvoIndex i = 0; i < n; i++) {
    for (SalvoIndex e = pattern->start[i]; e < pattern->start[i + 1]; e++) {
      const SalvoIndex to = transpose->start[pattern->column[e] + 1]++;

      transpose->column[to] = i;
      (*source)[to] = e;
    }
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode RemoveRepeatedEdges(SalvoPattern *graph)
{
  SalvoIndex *seenBy, kept = 0, e = 0;

  PetscFunctionBegin;
  PetscCall(PetscCalloc1(graph->n, &seenBy));
  for (SalvoIndex v = 0; v < graph->n; v++) {
    for (; e < graph->start[v + 1]; e++) {
      const SalvoIndex w = graph->column[e];

      if (seenBy[w] != v + 1) graph->column[kept++] = w;
      seenBy[w] = v + 1;
    }
    graph->start[v + 1] = kept;
  }
  PetscCall(PetscFree(seenBy));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Whether each entry has its mirror image, and order permutes rows and columns alike. An entry adds a hash of 64 bits to a sum, and
   its image takes that away. */
PetscBool SalvoStaysSymmetric(const SalvoPattern *A, const SalvoOrder *order)
{
  uint64_t sum = 0;

  if (memcmp(order->row, order->column, A->n * sizeof(*order->row))) return PETSC_FALSE;
#pragma omp parallel for num_threads(SalvoThreadsFor(A->start[A->n])) reduction(+ : sum)
  for (SalvoIndex i = 0; i < A->n; i++) {
    for (SalvoIndex e = A->start[i]; e < A->start[i + 1]; e++) {
      const SalvoIndex j = A->column[e];

      sum += ((j > i) - (j < i)) * SalvoScramble(SalvoScramble((uint64_t)PetscMin(i, j) << 32 | PetscMax(i, j)));
    }
  }
  return !sum;
}

static void ListRows(const SalvoPattern *A, const SalvoOrder *order, const SalvoIndex *columnNode, SalvoPattern *graph)
{
  for (int fill = 0; fill < 2; fill++) {
#pragma omp parallel for num_threads(SalvoThreadsFor(A->start[A->n]))
    for (SalvoIndex v = 0; v < order->nodes; v++) {
      SalvoIndex next = graph->start[v + 1];

      for (SalvoIndex k = order->start[v]; k < order->start[v + 1]; k++) {
        for (SalvoIndex e = A->start[order->row[k]], end = A->start[order->row[k] + 1]; e < end; e++) {
          const SalvoIndex w = columnNode[A->column[e]];

          if (w == v || w < 0) continue;
          if (fill) graph->column[next] = w;
          next++;
        }
      }
      graph->start[v + 1] = next;
    }
    if (!fill) SalvoCountsToStarts(graph->n, graph->start);
  }
}

static void ListRowsAndColumns(const SalvoPattern *A, const SalvoIndex *rowNode, const SalvoIndex *columnNode, SalvoPattern *graph)
{
  SalvoIndex *restrict start = graph->start, *restrict neighbor = graph->column;

  for (int fill = 0; fill < 2; fill++) {
    for (SalvoIndex i = 0; i < A->n; i++) {
      for (SalvoIndex e = A->start[i], end = A->start[i + 1], v = rowNode[i]; e < end; e++) {
        const SalvoIndex w = columnNode[A->column[e]];

        if (v == w) continue;
        if (fill) {
          neighbor[start[v + 1]] = w;
          neighbor[start[w + 1]] = v;
        }
        start[v + 1]++;
        start[w + 1]++;
      }
    }
    if (!fill) SalvoCountsToStarts(graph->n, start);
  }
}

/* The graph whose vertices are the nodes of order. Neighbours are not sorted. If the pattern and the order are both
   symmetric, the order may leave rows out. */
PetscErrorCode SalvoGraphCreate(const SalvoPattern *pattern, PetscBool symmetric, const SalvoOrder *order, SalvoPattern *graph)
{
  SalvoIndex *rowNode;

  PetscFunctionBegin;
  PetscCall(SalvoMallocDense((symmetric ? 1 : 2) * (size_t)pattern->n, &rowNode));
  if (order->n < pattern->n) memset(rowNode, -1, pattern->n * sizeof(*rowNode));

  SalvoIndex *columnNode = symmetric ? rowNode : rowNode + order->n;

  graph->n = order->nodes;
  PetscCall(SalvoMallocDense(graph->n + 1, &graph->start));
  graph->start[0] = 0;
#pragma omp parallel for num_threads(SalvoThreadsFor(order->n))
  for (SalvoIndex v = 0; v < order->nodes; v++) {
    for (SalvoIndex k = order->start[v]; k < order->start[v + 1]; k++) rowNode[order->row[k]] = columnNode[order->column[k]] = v;
    graph->start[v + 1] = 0;
  }
  PetscCall(SalvoMallocDense((symmetric ? 1 : 2) * (size_t)pattern->start[pattern->n] + 1, &graph->column));
  if (symmetric) ListRows(pattern, order, columnNode, graph);
  else ListRowsAndColumns(pattern, rowNode, columnNode, graph);
  PetscCall(PetscFree(rowNode));
  if (!symmetric || order->nodes < order->n) PetscCall(RemoveRepeatedEdges(graph));
  PetscFunctionReturn(PETSC_SUCCESS);
}
