/* Nested dissection: a separator goes last, after the two sides, each ordered in the same way. */
#include <math.h>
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

typedef struct {
  SalvoPiece   whole;
  SalvoCutWork work;
  SalvoIndex  *slot;
  uint8_t     *part, *candidate;
} Dissection;

/* What a piece learns from those that it was cut from. */
typedef struct {
  double largest; /* separator */
  int    losses;  /* of coarsening against the levels, in a row */
  int    lopsided;
} History;

static PetscErrorCode OrderWithoutCut(const SalvoPiece *graph, SalvoIndex *sequence)
{
  PetscFunctionBegin;
  PetscCall(SalvoMinimumDegree(&(SalvoPattern){graph->n, graph->start, graph->neighbor}, sequence));
  for (SalvoIndex k = 0; k < graph->n; k++) sequence[k] = graph->label[sequence[k]];
  PetscFunctionReturn(PETSC_SUCCESS);
}

static bool IsLopsided(const SalvoPiece *graph, const SalvoCut *cut)
{
  return PetscMax(cut->weight[0], cut->weight[1]) > LOPSIDED * graph->total;
}

static PetscErrorCode Cut(const Dissection *d, const SalvoPiece *graph, History *history, SalvoCut *cut)
{
  SalvoCut levels = {d->candidate, {0}};

  PetscFunctionBegin;
  SalvoCutByLevels(graph, &d->work, 0, SWEEPS, &levels);

  const double size = levels.weight[0] ? levels.weight[SALVO_SEPARATOR] : graph->total;
  const bool   matters = size * size * size > PASS_COST * graph->start[graph->n] && size > SIGNIFICANT * history->largest;
  const bool   coarsen = (matters && history->losses < MAX_LOSSES) || (size > 0 && IsLopsided(graph, &levels));

  if (coarsen) PetscCall(SalvoCutByCoarsening(graph, &d->work, cut));

  const double coarsened = SalvoCutCost(cut->weight);
  const bool   lost = SalvoCutCost(levels.weight) < HOPELESS * coarsened && SalvoCutChallenge(graph, &d->work, &levels, cut);

  if (coarsen) history->losses = !lost ? 0 : coarsened > CLEAR_LOSS * SalvoCutCost(cut->weight) ? MAX_LOSSES : history->losses + 1;
  if (cut->weight[0]) history->largest = PetscMax(history->largest, cut->weight[SALVO_SEPARATOR]);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode OrderPiece(const Dissection *d, SalvoPiece *graph, History history, SalvoIndex *sequence);

/* Orders the sides of d->part, and then its separator. Frees the graph, unless it is the whole. */
static PetscErrorCode OrderParts(const Dissection *d, SalvoPiece *graph, History history, SalvoIndex *sequence)
{
  SalvoPiece sides[2];

  PetscFunctionBegin;
  PetscCall(SalvoPieceExtract(graph, d->part, d->work.level, sides));
  for (SalvoIndex v = 0, k = sides[0].n + sides[1].n; v < graph->n; v++) {
    if (d->part[v] == SALVO_SEPARATOR) sequence[k++] = graph->label[v];
  }
  if (graph != &d->whole) PetscCall(SalvoPieceFree(graph));
  PetscCall(OrderPiece(d, &sides[0], history, sequence));
  PetscCall(OrderPiece(d, &sides[1], history, sequence + sides[0].n));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Frees the graph. */
static PetscErrorCode OrderPiece(const Dissection *d, SalvoPiece *graph, History history, SalvoIndex *sequence)
{
  SalvoCut cut = {d->part, {0}};

  PetscFunctionBegin;
  if (graph->total <= SALVO_LEAF_WEIGHT || graph->n <= SALVO_LEAF_VERTICES)
    SalvoOrderLeaf(&d->whole, graph->label, graph->n, d->slot, sequence);
  else {
    PetscCall(Cut(d, graph, &history, &cut));
    if (cut.weight[SALVO_SEPARATOR]) history.lopsided = IsLopsided(graph, &cut) ? history.lopsided + 1 : 0;
    if (cut.weight[0] && history.lopsided <= MAX_LOPSIDED) PetscCall(OrderParts(d, graph, history, sequence));
    else PetscCall(OrderWithoutCut(graph, sequence));
  }
  PetscCall(SalvoPieceFree(graph));
  PetscFunctionReturn(PETSC_SUCCESS);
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

static PetscErrorCode OrderWhole(Dissection *d, SalvoIndex *sequence)
{
  const SalvoPiece *g = &d->whole;
  const size_t      n = g->n;
  const double      dense = DENSE * PetscMax(1.0, (double)g->start[n] / g->n);
  SalvoCutWork     *w = &d->work;

  PetscFunctionBegin;
  PetscCall(PetscMalloc5(n + 1, &w->queue, n, &w->level, n, &w->levelWeight, n, &d->part, n, &d->candidate));
  PetscCall(PetscMalloc5(n, &w->members, n, &w->heap, n, &w->place, 2 * n, &w->moves, n, &w->key));
  PetscCall(PetscCalloc1(n, &d->slot));
  for (SalvoIndex v = 0; v < g->n; v++) d->part[v] = g->start[v + 1] - g->start[v] > dense ? SALVO_SEPARATOR : 0;
  PetscCall(OrderParts(d, &d->whole, (History){0}, sequence));
  PetscCall(PetscFree5(w->queue, w->level, w->levelWeight, d->part, d->candidate));
  PetscCall(PetscFree5(w->members, w->heap, w->place, w->moves, w->key));
  PetscCall(PetscFree(d->slot));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The graph's vertices are the nodes of order. */
PetscErrorCode SalvoDissect(const SalvoPattern *graph, const SalvoOrder *order, SalvoIndex *sequence)
{
  SalvoPiece  nodes = {graph->n, order->n, graph->start, graph->column, NULL, NULL, NULL};
  Dissection  d;
  SalvoIndex *next, *group, *first, groups = 0;

  PetscFunctionBegin;
  PetscCall(PetscMalloc5(nodes.n, &nodes.weight, nodes.n, &nodes.label, nodes.n, &next, nodes.n, &group, nodes.n, &first));
  for (SalvoIndex v = 0; v < nodes.n; v++) {
    nodes.weight[v] = order->start[v + 1] - order->start[v];
    nodes.label[v] = v;
  }
  PetscCall(GroupTwins(&nodes, next, group, &groups));
  d.whole = nodes;
  if (groups < nodes.n) PetscCall(SalvoPieceContract(&nodes, next, group, groups, &d.whole));
  for (SalvoIndex k = 0; k < groups; k++) {
    first[k] = d.whole.label[k];
    d.whole.label[k] = k;
  }
  PetscCall(OrderWhole(&d, group));
  for (SalvoIndex k = 0; k < groups; k++) {
    for (SalvoIndex v = first[group[k]]; v >= 0; v = next[v]) *sequence++ = v;
  }
  if (groups < nodes.n) PetscCall(SalvoPieceFree(&d.whole));
  PetscCall(PetscFree5(nodes.weight, nodes.label, next, group, first));
  PetscFunctionReturn(PETSC_SUCCESS);
}
