/* Nested dissection: a separator goes last, after the two sides, each ordered in the same way. The GPU and the host run the code of
   shared/, and find the same order. */
#include <math.h>
#include "dissection.h"

/* Up to this many vertices and edges, one host thread is done before the GPU is. */
#define HOST_WORK 20000

SalvoPiece SalvoWholePiece(const SalvoGraph *whole)
{
  return (SalvoPiece){
      .kind = SALVO_PIECE_WHOLE, .n = whole->n, .edges = whole->edges, .total = whole->total, .latest = (SalvoIndex)sqrt(whole->n)};
}

/* Lays the stores out in memory, unless that is NULL. Returns the indices that they take. */
size_t SalvoStoresPlace(SalvoDissection *d, SalvoIndex *memory)
{
  const size_t n = d->whole.n, size = 4 * n + d->whole.edges;

  for (int k = 0; memory && k < 2; k++, memory += size) {
    d->stores[k] =
        (SalvoGraph){.begin = memory, .end = memory + n, .weight = memory + 2 * n, .label = memory + 3 * n, .neighbor = memory + 4 * n};
  }
  return 2 * size;
}

/* By minimum degree. number has a zero for each vertex of the graph, before and after. */
static PetscErrorCode OrderUncut(const SalvoPattern *graph, SalvoIndex *vertices, SalvoIndex count, SalvoIndex *number)
{
  SalvoPattern piece = {.n = count};
  SalvoIndex  *sequence, edges = 0;

  PetscFunctionBegin;
  for (SalvoIndex k = 0; k < count; k++) {
    number[vertices[k]] = k + 1;
    edges += graph->start[vertices[k] + 1] - graph->start[vertices[k]];
  }
  PetscCall(PetscMalloc3(count + 1, &piece.start, edges + 1, &piece.column, count, &sequence));
  piece.start[0] = edges = 0;
  for (SalvoIndex k = 0; k < count; piece.start[++k] = edges) {
    for (SalvoIndex e = graph->start[vertices[k]]; e < graph->start[vertices[k] + 1]; e++)
      edges += (piece.column[edges] = number[graph->column[e]] - 1) >= 0;
  }
  PetscCall(SalvoMinimumDegree(&piece, sequence));
  for (SalvoIndex k = 0; k < count; k++) number[sequence[k] = vertices[sequence[k]]] = 0;
  PetscCall(PetscArraycpy(vertices, sequence, count));
  PetscCall(PetscFree3(piece.start, piece.column, sequence));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Puts each vertex's twins behind it. next has a zero for each vertex. */
static void AddTwins(const SalvoDissection *d, SalvoIndex *next, SalvoIndex *sequence)
{
  SalvoIndex twins = 0;

#pragma omp parallel for num_threads(SalvoThreadsFor(d->whole.n)) reduction(+ : twins)
  for (SalvoIndex k = 0; k < d->whole.n; k++) {
    twins += d->twin[k] != k;
    sequence[k] = d->sequence[k];
  }
  if (!twins) return;
  for (SalvoIndex v = d->whole.n - 1; v >= 0; v--) {
    if (d->twin[v] == v) continue;
    next[v] = next[d->twin[v]];
    next[d->twin[v]] = v;
  }
  for (SalvoIndex k = 0; k < d->whole.n; k++) {
    if (d->twin[d->sequence[k]] != d->sequence[k]) continue;
    for (SalvoIndex v = *sequence++ = d->sequence[k]; (v = next[v]);) *sequence++ = v;
  }
}

/* nodeStart has the first position of each vertex, which gives its weight. */
PetscErrorCode SalvoDissect(const SalvoPattern *graph, const SalvoIndex *nodeStart, SalvoDeviceBudget *budget, SalvoIndex *sequence)
{
  const SalvoIndex n = graph->n;
  SalvoDissection  d = {.whole = {n, graph->start[n], nodeStart[n], graph->start, graph->start + 1, .neighbor = graph->column}};
  SalvoUncut       uncut = {};
  PetscBool        done = PETSC_FALSE;

  PetscFunctionBegin;
  PetscCall(SalvoMallocDense(3 * (size_t)n, &d.twin));
  PetscCall(PetscMalloc1(n / 8, &uncut.pieces));
  d.sequence = d.twin + n;
  d.whole.weight = d.sequence + n;
#pragma omp parallel for num_threads(SalvoThreadsFor(n))
  for (SalvoIndex v = 0; v < n; v++) d.whole.weight[v] = nodeStart[v + 1] - nodeStart[v];
#ifdef SALVO_HAVE_CUDA
  const char *noDevice = "not needed";

  if (budget->allowed && n + d.whole.edges > HOST_WORK) PetscCall(SalvoDeviceCheck(&noDevice));
  if (!noDevice) PetscCall(SalvoDissectOnDevice(&d, budget, &uncut, &done));
#endif
  if (!done) PetscCall(SalvoDissectOnHost(&d, &uncut));

  SalvoIndex *zeros = d.whole.weight;

  PetscCall(PetscArrayzero(zeros, n));
  for (SalvoIndex k = 0; k < uncut.count; k++) PetscCall(OrderUncut(graph, d.sequence + uncut.pieces[k].first, uncut.pieces[k].n, zeros));
  AddTwins(&d, zeros, sequence);
  PetscCall(PetscFree(d.twin));
  PetscCall(PetscFree(uncut.pieces));
  PetscFunctionReturn(PETSC_SUCCESS);
}
