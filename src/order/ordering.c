/* Elimination orders, and the fill-reducing orderings of their nodes. */
#include <metis.h>
#include <signal.h>
#include <suitesparse/amd.h>
#include "dissection.h"

PetscLogEvent SALVO_Graph, SALVO_Order, SALVO_OrderOnDevice;

const char *const SalvoOrderingNames[] = {"auto", "metis", "amd", "dissection", "given"};

/* The natural order, with no pairs. */
PetscErrorCode SalvoOrderCreate(SalvoIndex n, SalvoOrder *order)
{
  PetscFunctionBegin;
  *order = (SalvoOrder){.n = n, .nodes = n};
  PetscCall(SalvoMallocDense(3 * (size_t)n + 1, &order->start));
  order->row = order->start + n + 1;
  order->column = order->row + n;
#pragma omp parallel for num_threads(SalvoThreadsFor(n))
  for (SalvoIndex k = 0; k < n; k++) order->start[k] = order->row[k] = order->column[k] = k;
  order->start[n] = n;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SalvoOrderDestroy(SalvoOrder *order)
{
  PetscFunctionBegin;
  PetscCall(PetscFree(order->start));
  PetscCall(PetscFree(order->loose));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscBool SalvoOrderEqual(const SalvoOrder *a, const SalvoOrder *b)
{
  if (a->n != b->n || a->nodes != b->nodes) return PETSC_FALSE;
  for (SalvoIndex k = 0; k < a->n; k++) {
    if (a->row[k] != b->row[k] || a->column[k] != b->column[k] || (k < a->nodes && a->start[k] != b->start[k])) return PETSC_FALSE;
  }
  return PETSC_TRUE;
}

/* Node v of permuted is node sequence[v] of order. */
static PetscErrorCode Permute(const SalvoOrder *order, const SalvoIndex *sequence, SalvoOrder *permuted)
{
  PetscFunctionBegin;
  PetscCall(SalvoOrderCreate(order->n, permuted));
  permuted->nodes = order->nodes;
  /* Without pairs, the natural order's starts stand. */
  for (SalvoIndex v = 0; order->nodes < order->n && v < order->nodes; v++)
    permuted->start[v + 1] = permuted->start[v] + order->start[sequence[v] + 1] - order->start[sequence[v]];
#pragma omp parallel for num_threads(SalvoThreadsFor(order->n))
  for (SalvoIndex v = 0; v < order->nodes; v++) {
    for (SalvoIndex k = order->start[sequence[v]], position = permuted->start[v]; k < order->start[sequence[v] + 1]; k++, position++) {
      permuted->row[position] = order->row[k];
      permuted->column[position] = order->column[k];
    }
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CallMetis(const SalvoPattern *graph, const SalvoIndex *nodeStart, SalvoIndex *sequence)
{
  const SalvoIndex edges = graph->start[graph->n];
  idx_t            n = graph->n, options[METIS_NOPTIONS], *start, *neighbor, *weight, *permutation, *inverse;
  char             randomState[128], *usersRandomState;
  struct sigaction onAbort, onTerminate;
  int              status;

  PetscFunctionBegin;
  PetscCall(PetscMalloc5(n + 1, &start, edges, &neighbor, n, &weight, n, &permutation, n, &inverse));
  for (idx_t v = 0; v <= n; v++) start[v] = graph->start[v];
  for (idx_t v = 0; v < n; v++) weight[v] = nodeStart[v + 1] - nodeStart[v];
  for (idx_t e = 0; e < edges; e++) neighbor[e] = graph->column[e];
  METIS_SetDefaultOptions(options);
  options[METIS_OPTION_PFACTOR] = 400; /* vertices of 40 times the mean degree go last */
  /* METIS seeds and draws from the process's rand(), and puts two signals' handlers back without their flags. */
  (void)sigaction(SIGABRT, NULL, &onAbort);
  (void)sigaction(SIGTERM, NULL, &onTerminate);
  usersRandomState = initstate(1, randomState, sizeof(randomState));
  status = METIS_NodeND(&n, start, neighbor, weight, options, permutation, inverse);
  (void)setstate(usersRandomState);
  (void)sigaction(SIGABRT, &onAbort, NULL);
  (void)sigaction(SIGTERM, &onTerminate, NULL);
  PetscCheck(status == METIS_OK, PETSC_COMM_SELF, status == METIS_ERROR_MEMORY ? PETSC_ERR_MEM : PETSC_ERR_LIB, "METIS failed with %d",
             status);
  for (idx_t v = 0; v < n; v++) sequence[v] = (SalvoIndex)permutation[v];
  PetscCall(PetscFree5(start, neighbor, weight, permutation, inverse));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A graph is valid input, so only memory can fail. */
PetscErrorCode SalvoMinimumDegree(const SalvoPattern *graph, SalvoIndex *sequence)
{
  PetscFunctionBegin;
  PetscCheck(amd_order(graph->n, graph->start, graph->column, sequence, NULL, NULL) >= AMD_OK, PETSC_COMM_SELF, PETSC_ERR_MEM,
             "AMD ran out of memory");
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A pair takes the place of its later column. */
static PetscErrorCode FollowColumns(const SalvoOrder *order, const SalvoIndex *columns, SalvoIndex *sequence)
{
  SalvoIndex *nodeOf, *seen, count = 0;

  PetscFunctionBegin;
  PetscCall(PetscCalloc2(order->n, &nodeOf, order->nodes, &seen));
  for (SalvoIndex v = 0; v < order->nodes; v++) {
    for (SalvoIndex k = order->start[v]; k < order->start[v + 1]; k++) nodeOf[order->column[k]] = v;
  }
  for (SalvoIndex k = 0; k < order->n; k++) {
    const SalvoIndex v = nodeOf[columns[k]];

    if (++seen[v] == order->start[v + 1] - order->start[v]) sequence[count++] = v;
  }
  PetscCall(PetscFree2(nodeOf, seen));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Each half of a loose pair becomes a node, which has a shorter column and may sink lower in the tree. */
static void SplitLoosePairs(const SalvoOrder *order, const SalvoIndex *sequence, SalvoOrder *permuted)
{
  permuted->nodes = 0;
  for (SalvoIndex k = 0, position = 0; k < order->nodes; k++) {
    const SalvoIndex v = sequence[k];

    if (order->loose[v]) permuted->start[++permuted->nodes] = position + 1;
    permuted->start[++permuted->nodes] = position += order->start[v + 1] - order->start[v];
  }
}

static PetscErrorCode OrderGraph(const SalvoPattern *pattern, const SalvoMirrors *mirrors, const SalvoOrder *order, SalvoOrdering method,
                                 SalvoDeviceBudget *budget, SalvoIndex *sequence)
{
  SalvoPattern graph;
  SalvoRuns    runs = {};
  SalvoRepeats repeats;

  PetscFunctionBegin;
  PetscCall(PetscLogEventBegin(SALVO_Graph, 0, 0, 0, 0));
  if (mirrors->aligned && method == SALVO_ORDERING_DISSECTION) PetscCall(SalvoRunsFind(pattern, order, &runs));

  const SalvoIndex *nodeStart = runs.start ? runs.start : order->start;

  PetscCall(SalvoGraphCreate(pattern, mirrors->aligned ? NULL : &mirrors->transpose, runs.start ? &runs.heads : order, &graph));
  PetscCall(SalvoRepeatsRemove(&graph, nodeStart, &repeats));
  if (repeats.count) nodeStart = repeats.nodeStart;
  PetscCall(PetscLogEventEnd(SALVO_Graph, 0, 0, 0, 0));

  PetscCall(PetscLogEventBegin(SALVO_Order, 0, 0, 0, 0));
  if (!graph.start[graph.n]) {
    for (SalvoIndex v = 0; v < graph.n; v++) sequence[v] = v;
  } else if (method == SALVO_ORDERING_AMD) PetscCall(SalvoMinimumDegree(&graph, sequence));
  else if (method == SALVO_ORDERING_METIS) PetscCall(CallMetis(&graph, nodeStart, sequence));
  else PetscCall(SalvoDissect(&graph, nodeStart, budget, sequence));
  PetscCall(SalvoRepeatsRestore(&repeats, sequence));
  PetscCall(SalvoRunsExpand(&runs, sequence));
  PetscCall(PetscLogEventEnd(SALVO_Order, 0, 0, 0, 0));
  PetscCall(SalvoPatternDestroy(&graph));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* givenColumns is the permutation for SALVO_ORDERING_GIVEN. */
PetscErrorCode SalvoOrderReduceFill(const SalvoPattern *pattern, const SalvoMirrors *mirrors, const SalvoOrder *order, SalvoOrdering method,
                                    const SalvoIndex *givenColumns, SalvoDeviceBudget *budget, SalvoOrder *reordered)
{
  SalvoIndex *sequence;

  PetscFunctionBegin;
  PetscCall(SalvoMallocDense(order->nodes, &sequence));
  if (method == SALVO_ORDERING_GIVEN) PetscCall(FollowColumns(order, givenColumns, sequence));
  else PetscCall(OrderGraph(pattern, mirrors, order, method, budget, sequence));
  PetscCall(Permute(order, sequence, reordered));
  if (order->loose) SplitLoosePairs(order, sequence, reordered);
  PetscCall(PetscFree(sequence));
  PetscFunctionReturn(PETSC_SUCCESS);
}
