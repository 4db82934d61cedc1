/* Nested dissection: a separator goes last, after the two sides, each ordered in the same way. */
#include <math.h>
#include <omp.h>
#include "dissection.h"

#define SWEEPS 3 /* breadth-first searches of each piece */

/* Coarsening costs several times as much as those. It is tried where factoring the separator outweighs a pass over the piece, unless
   the separator is below this share of one above it, or coarsening has lost to the levels so many times in a row, or once clearly.
   It is always tried where the best level is lopsided. */
#define PASS_COST   3.0 /* for each edge */
#define SIGNIFICANT 0.12
#define MAX_LOSSES  3
#define CLEAR_LOSS  1.1

/* A level that costs this many times as much as the other cut is not worth improving. */
#define HOPELESS 1.4

/* After so many cuts in a row that leave this share on one side, a piece has no separators to speak of. */
#define MAX_LOPSIDED 8
#define LOPSIDED     0.9

/* A vertex with this many times the mean degree would be in some separator anyway, and hides the graph's shape. It goes last. */
#define DENSE 20

/* A piece of this many vertices is worth another thread's while. Its order does not depend on who finds it. */
#define TASK_VERTICES 1000

#define NO_MEMORY "The nested dissection ran out of memory"

/* What all threads share. */
typedef struct {
  SalvoPiece  graph;
  SalvoIndex *slots[SALVO_MOST_THREADS]; /* each thread's, for SalvoOrderLeaf() */
  bool        failed;
} Whole;

/* What serves one piece, and those that its thread goes on with. */
typedef struct {
  Whole       *whole;
  SalvoCutWork work;
  uint8_t     *part, *candidate;
} Dissection;

/* What a piece learns from those that it was cut from. */
typedef struct {
  double largest; /* separator */
  int    losses;  /* of coarsening against the levels, in a row */
  int    lopsided;
} History;

static bool OrderWithoutCut(const SalvoPiece *graph, SalvoIndex *sequence)
{
  SalvoTry(SalvoMinimumDegree(&(SalvoPattern){graph->n, graph->start, graph->neighbor}, sequence));
  for (SalvoIndex k = 0; k < graph->n; k++) sequence[k] = graph->label[sequence[k]];
  return true;
}

static bool IsLopsided(const SalvoPiece *graph, const SalvoCut *cut)
{
  return PetscMax(cut->weight[0], cut->weight[1]) > LOPSIDED * graph->total;
}

static bool Cut(const Dissection *d, const SalvoPiece *graph, History *history, SalvoCut *cut)
{
  SalvoCut levels = {d->candidate, {0}};

  SalvoCutByLevels(graph, &d->work, 0, SWEEPS, &levels);

  const double size = levels.weight[0] ? levels.weight[SALVO_SEPARATOR] : graph->total;
  const bool   matters = size * size * size > PASS_COST * graph->start[graph->n] && size > SIGNIFICANT * history->largest;
  const bool   coarsen = (matters && history->losses < MAX_LOSSES) || (size > 0 && IsLopsided(graph, &levels));

  if (coarsen) SalvoTry(SalvoCutByCoarsening(graph, &d->work, cut));

  const double coarsened = SalvoCutCost(cut->weight);
  const bool   lost = SalvoCutCost(levels.weight) < HOPELESS * coarsened && SalvoCutChallenge(graph, &d->work, &levels, cut);

  if (coarsen) history->losses = !lost ? 0 : coarsened > CLEAR_LOSS * SalvoCutCost(cut->weight) ? MAX_LOSSES : history->losses + 1;
  if (cut->weight[0]) history->largest = PetscMax(history->largest, cut->weight[SALVO_SEPARATOR]);
  return true;
}

static bool OrderPiece(const Dissection *d, SalvoPiece *graph, History history, SalvoIndex *sequence);

/* The arrays are one allocation, which starts at work.key. */
static bool CreateDissection(Whole *whole, size_t n, Dissection *d)
{
  SalvoCutWork *w = &d->work;
  SalvoIndex  **arrays[] = {&w->queue, &w->level, &w->levelWeight, &w->members, &w->heap, &w->place, &w->moves};
  const size_t  count = PETSC_STATIC_ARRAY_LENGTH(arrays), room = n + 1;

  d->whole = whole;
  SalvoTry(w->key = malloc(room * (sizeof(*w->key) + (count + 1) * sizeof(SalvoIndex) + 2)));
  for (size_t k = 0; k < count; k++) *arrays[k] = (SalvoIndex *)(w->key + room) + k * room;
  d->part = (uint8_t *)(w->moves + 2 * room);
  d->candidate = d->part + room;
  return true;
}

static void Fail(Whole *whole)
{
#pragma omp atomic write
  whole->failed = true;
}

static void HandOff(Whole *whole, SalvoPiece graph, History history, SalvoIndex *sequence)
{
#pragma omp task firstprivate(whole, graph, history, sequence)
  {
    Dissection d;

    if (!CreateDissection(whole, graph.n, &d) || !OrderPiece(&d, &graph, history, sequence)) Fail(whole);
    SalvoPieceFree(&graph);
    free(d.work.key);
  }
}

/* Orders the sides of d->part, and then its separator. Frees the graph, unless it is the whole. */
static bool OrderParts(const Dissection *d, SalvoPiece *graph, History history, SalvoIndex *sequence)
{
  SalvoPiece sides[2] = {{0}, {0}};
  bool       fits = SalvoPieceExtract(graph, d->part, d->work.level, sides);

  for (SalvoIndex v = 0, k = sides[0].n + sides[1].n; fits && v < graph->n; v++) {
    if (d->part[v] == SALVO_SEPARATOR) sequence[k++] = graph->label[v];
  }
  if (graph != &d->whole->graph) SalvoPieceFree(graph);
  for (int side = 0; side < 2; sequence += sides[side++].n) {
    if (fits && !side && PetscMin(sides[0].n, sides[1].n) >= TASK_VERTICES && omp_get_num_threads() > 1)
      HandOff(d->whole, sides[0], history, sequence);
    else {
      fits = fits && OrderPiece(d, &sides[side], history, sequence);
      SalvoPieceFree(&sides[side]);
    }
  }
  return fits;
}

/* May free the graph. */
static bool OrderPiece(const Dissection *d, SalvoPiece *graph, History history, SalvoIndex *sequence)
{
  SalvoCut cut = {d->part, {0}};

  if (graph->total <= SALVO_LEAF_WEIGHT || graph->n <= SALVO_LEAF_VERTICES)
    SalvoOrderLeaf(&d->whole->graph, graph->label, graph->n, d->whole->slots[omp_get_thread_num()], sequence);
  else {
    SalvoTry(Cut(d, graph, &history, &cut));
    if (cut.weight[SALVO_SEPARATOR]) history.lopsided = IsLopsided(graph, &cut) ? history.lopsided + 1 : 0;
    if (cut.weight[0] && history.lopsided <= MAX_LOPSIDED) SalvoTry(OrderParts(d, graph, history, sequence));
    else SalvoTry(OrderWithoutCut(graph, sequence));
  }
  return true;
}

/* Twins have the same neighbours, counting themselves. They are told by a hash, whose collision would cost only a little fill. */
static PetscErrorCode GroupTwins(const SalvoPiece *graph, SalvoIndex *next, SalvoIndex *group, SalvoIndex *groups)
{
  uint64_t *hash;

  PetscFunctionBegin;
  PetscCall(PetscMalloc1(graph->n, &hash));
  for (SalvoIndex v = 0; v < graph->n; v++) {
    hash[v] = SalvoScramble(v);
    for (SalvoIndex e = graph->start[v]; e < graph->start[v + 1]; e++) hash[v] += SalvoScramble(graph->neighbor[e]);
    next[v] = group[v] = -1;
  }
  *groups = 0;
  for (SalvoIndex v = 0; v < graph->n; v++) {
    if (group[v] >= 0) continue;
    group[v] = (*groups)++;
    for (SalvoIndex e = graph->start[v], last = v; e < graph->start[v + 1]; e++) {
      const SalvoIndex u = graph->neighbor[e];

      if (hash[u] == hash[v] && group[u] < 0) group[last = next[last] = u] = group[v];
    }
  }
  PetscCall(PetscFree(hash));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static void OrderWhole(Whole *whole, SalvoIndex *sequence)
{
  SalvoPiece  *g = &whole->graph;
  const double dense = DENSE * PetscMax(1.0, (double)g->start[g->n] / g->n);
  const int    threads = g->n >= 4 * TASK_VERTICES ? SalvoThreads() : 1;
  Dissection   d;
  bool         fits = CreateDissection(whole, g->n, &d);

  for (int t = 0; t < threads; t++) fits = fits && (whole->slots[t] = calloc(g->n, sizeof(SalvoIndex)));
  for (SalvoIndex v = 0; fits && v < g->n; v++) d.part[v] = g->start[v + 1] - g->start[v] > dense ? SALVO_SEPARATOR : 0;
#pragma omp parallel num_threads(threads)
#pragma omp          single
  if (!fits || !OrderParts(&d, g, (History){0}, sequence)) Fail(whole);
  for (int t = 0; t < threads; t++) free(whole->slots[t]);
  free(d.work.key);
}

/* The graph's vertices are the nodes of order. */
PetscErrorCode SalvoDissect(const SalvoPattern *graph, const SalvoOrder *order, SalvoIndex *sequence)
{
  SalvoPiece  nodes = {graph->n, order->n, graph->start, graph->column, NULL, NULL, NULL};
  Whole       whole = {.failed = false};
  SalvoIndex *next, *group, *first, groups = 0;

  PetscFunctionBegin;
  PetscCall(PetscMalloc5(nodes.n, &nodes.weight, nodes.n, &nodes.label, nodes.n, &next, nodes.n, &group, nodes.n, &first));
  for (SalvoIndex v = 0; v < nodes.n; v++) {
    nodes.weight[v] = order->start[v + 1] - order->start[v];
    nodes.label[v] = v;
  }
  PetscCall(GroupTwins(&nodes, next, group, &groups));
  whole.graph = nodes;
  PetscCheck(groups == nodes.n || SalvoPieceContract(&nodes, next, group, groups, &whole.graph), PETSC_COMM_SELF, PETSC_ERR_MEM, NO_MEMORY);
  for (SalvoIndex k = 0; k < groups; k++) {
    first[k] = whole.graph.label[k];
    whole.graph.label[k] = k;
  }
  OrderWhole(&whole, group);
  if (groups < nodes.n) SalvoPieceFree(&whole.graph);
  PetscCheck(!whole.failed, PETSC_COMM_SELF, PETSC_ERR_MEM, NO_MEMORY);
  for (SalvoIndex k = 0; k < groups; k++) {
    for (SalvoIndex v = first[group[k]]; v >= 0; v = next[v]) *sequence++ = v;
  }
  PetscCall(PetscFree5(nodes.weight, nodes.label, next, group, first));
  PetscFunctionReturn(PETSC_SUCCESS);
}
