/* The graph of A + A^T after an order's permutations. */
#include <salvo/private/order.h>

/* A's rows lead to the nodes of their columns, and its columns to those of their rows. */
typedef struct {
  const SalvoPattern *lines;
  const SalvoIndex   *lineAt; /* by position */
  SalvoIndex         *nodeOf; /* by what the lines hold; -1 if it is left out */
} Side;

/* Lists v's neighbours from next on, or without neighbor only counts them. Returns their end. seenBy has the last node to meet each one,
   and is NULL if none can be met twice. */
static inline SalvoIndex ListSide(Side side, const SalvoOrder *order, SalvoIndex v, SalvoIndex *seenBy, SalvoIndex *neighbor,
                                  SalvoIndex next)
{
  for (SalvoIndex k = order->start[v]; k < order->start[v + 1]; k++) {
    for (SalvoIndex e = side.lines->start[side.lineAt[k]], end = side.lines->start[side.lineAt[k] + 1]; e < end; e++) {
      const SalvoIndex w = side.nodeOf[side.lines->column[e]];

      if (w == v || w < 0 || (seenBy && seenBy[w] == v)) continue;
      if (seenBy) seenBy[w] = v;
      if (neighbor) neighbor[next] = w;
      next++;
    }
  }
  return next;
}

/* The same for one thread's share of the nodes. marks has a seenBy for each thread. */
static SalvoIndex ListChunk(const Side sides[2], const SalvoOrder *order, int chunk, int chunks, SalvoIndex *marks,
                            const SalvoPattern *graph, SalvoIndex next)
{
  const SalvoIndex n = order->nodes, end = SalvoChunkStart(n, chunk + 1, chunks);
  SalvoIndex *seenBy = marks ? memset(marks + (size_t)chunk * n, -1, n * sizeof(*marks)) : NULL, *neighbor = graph ? graph->column : NULL;

  for (SalvoIndex v = SalvoChunkStart(n, chunk, chunks); v < end; v++) {
    next = ListSide(sides[0], order, v, seenBy, neighbor, next);
    if (sides[1].lines) next = ListSide(sides[1], order, v, seenBy, neighbor, next);
    if (graph) graph->start[v + 1] = next;
  }
  return next;
}

/* The last chunk needs no counting, so a single thread makes one pass. */
static void ListNeighbours(const Side sides[2], const SalvoOrder *order, int threads, SalvoIndex *marks, const SalvoPattern *graph)
{
  SalvoIndex first[SALVO_MOST_THREADS] = {};

#pragma omp parallel for num_threads(threads)
  for (int t = 0; t < threads - 1; t++) first[t + 1] = ListChunk(sides, order, t, threads, marks, NULL, 0);
  for (int t = 1; t < threads; t++) first[t] += first[t - 1];
  graph->start[0] = 0;
#pragma omp parallel for num_threads(threads)
  for (int t = 0; t < threads; t++) ListChunk(sides, order, t, threads, marks, graph, first[t]);
}

/* Its vertices are the nodes of order. Neighbours are not sorted. transpose is NULL if the pattern and the order are both symmetric;
   such an order may leave rows out, provided that it has no pairs. */
PetscErrorCode SalvoGraphCreate(const SalvoPattern *pattern, const SalvoPattern *transpose, const SalvoOrder *order, SalvoPattern *graph)
{
  const int   threads = SalvoThreadsFor(pattern->start[pattern->n]);
  const bool  symmetric = !transpose;
  SalvoIndex *columnNode, *marks = NULL;

  PetscFunctionBegin;
  PetscCall(SalvoMallocDense((symmetric ? 1 : 2) * (size_t)pattern->n, &columnNode));
  if (order->n < pattern->n) memset(columnNode, -1, pattern->n * sizeof(*columnNode));
  if (!symmetric || order->nodes < order->n) PetscCall(SalvoMallocDense((size_t)threads * order->nodes, &marks));

  SalvoIndex *const rowNode = symmetric ? columnNode : columnNode + pattern->n;
  const Side        sides[2] = {{pattern, order->row, columnNode}, {transpose, order->column, rowNode}};

#pragma omp parallel for num_threads(SalvoThreadsFor(order->n))
  for (SalvoIndex v = 0; v < order->nodes; v++) {
    for (SalvoIndex k = order->start[v]; k < order->start[v + 1]; k++) rowNode[order->row[k]] = columnNode[order->column[k]] = v;
  }
  graph->n = order->nodes;
  PetscCall(SalvoMallocDense(graph->n + 1, &graph->start));
  PetscCall(SalvoMallocDense((symmetric ? 1 : 2) * (size_t)pattern->start[pattern->n] + 1, &graph->column));
  ListNeighbours(sides, order, threads, marks, graph);
  PetscCall(PetscFree(marks));
  PetscCall(PetscFree(columnNode));
  PetscFunctionReturn(PETSC_SUCCESS);
}
