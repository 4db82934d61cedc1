/* Improves a vertex separator by local moves. A pass pushes it one way: a vertex leaves it for one side, and its neighbours on the other
   side enter. The best move is taken even if it loses, and the pass then goes back to the best cut that it saw. */
#include <math.h>
#include "dissection.h"

/* A cut costs its separator's weight, plus this much for being a front at all. Sides of 40 and 60 per cent then add a twentieth. */
#define FRONT_COST 8.0
#define IMBALANCE  1.1

/* Passes end once neither way brings the cost below this share. */
#define PROGRESS   0.995
#define MAX_PASSES 12

/* A pass ends after so many fruitless moves for each vertex of the separator, within these bounds; or when the cost has grown
   by this factor. */
#define PATIENCE       3
#define LEAST_PATIENCE 16
#define MOST_PATIENCE  1000
#define MOST_LOSS      1.25

/* A key is a move's gain times this, plus the time it last changed: among equal moves, those beside the last one come first. */
#define GAIN ((int64_t)1 << 32)

typedef struct {
  SalvoPiece   graph;
  SalvoCutWork work;
  SalvoCut     cut;
  int          to;
  SalvoIndex   members, queued, moves;
  uint32_t     time;
} Pass;

/* Infinite if a side is empty, which stands for no cut. */
double SalvoCutCost(const SalvoIndex weight[3])
{
  const double sum = (double)weight[0] + weight[1], product = 4.0 * weight[0] * weight[1];

  return product > 0 ? (weight[SALVO_SEPARATOR] + FRONT_COST) * (1 + IMBALANCE * (sum * sum / product - 1)) : INFINITY;
}

static void Raise(Pass *p, SalvoIndex v, SalvoIndex k)
{
  const SalvoCutWork *w = &p->work;

  for (; k > 0 && w->key[w->heap[(k - 1) / 2]] < w->key[v]; k = (k - 1) / 2) w->place[w->heap[k] = w->heap[(k - 1) / 2]] = k;
  w->place[w->heap[k] = v] = k;
}

static SalvoIndex TakeBest(Pass *p)
{
  const SalvoCutWork *w = &p->work;
  const SalvoIndex    best = w->heap[0], last = w->heap[--p->queued];
  SalvoIndex          k = 0;

  for (SalvoIndex child = 1; child < p->queued; k = child, child = 2 * k + 1) {
    child += child + 1 < p->queued && w->key[w->heap[child + 1]] > w->key[w->heap[child]];
    w->place[w->heap[k] = w->heap[child]] = k;
  }
  Raise(p, last, k);
  return best;
}

/* Queues a vertex of the separator. One that has just entered it makes its neighbours' moves cheaper. */
static inline void Enqueue(Pass *p, SalvoIndex v, bool entered)
{
  const SalvoPiece *g = &p->graph;
  const int         from = 1 - p->to;
  int64_t          *key = p->work.key, gain = g->weight[v];

  for (SalvoIndex e = g->start[v], end = g->start[v + 1]; e < end; e++) {
    const SalvoIndex u = g->neighbor[e];

    gain -= g->weight[u] & -(p->cut.part[u] == from);
    if (!entered || p->cut.part[u] != SALVO_SEPARATOR) continue;
    key[u] = (key[u] & -GAIN) + g->weight[v] * GAIN + ++p->time;
    Raise(p, u, p->work.place[u]);
  }
  key[v] = gain * GAIN + ++p->time;
  Raise(p, v, p->queued++);
}

static void Move(Pass *p, SalvoIndex v, int to)
{
  p->cut.weight[p->cut.part[v]] -= p->graph.weight[v];
  p->cut.weight[to] += p->graph.weight[v];
  p->cut.part[v] = (uint8_t)to;
}

/* Takes back the moves after the first kept, and lists the separator anew. */
static void Rewind(Pass *p, SalvoIndex kept)
{
  SalvoIndex *members = p->work.members, count = 0;

  while (p->moves > kept) {
    const SalvoIndex v = p->work.moves[--p->moves];

    Move(p, v, p->cut.part[v] == SALVO_SEPARATOR ? 1 - p->to : SALVO_SEPARATOR);
  }
  for (SalvoIndex k = 0; k < p->members; k++) count += p->cut.part[members[count] = members[k]] == SALVO_SEPARATOR;
  for (SalvoIndex k = 0; k < kept; k++) {
    if (p->cut.part[p->work.moves[k]] == SALVO_SEPARATOR) members[count++] = p->work.moves[k];
  }
  p->members = count;
}

static bool Push(Pass *p)
{
  const SalvoPiece *g = &p->graph;
  const SalvoIndex  patience = PetscClipInterval(PATIENCE * p->members, LEAST_PATIENCE, MOST_PATIENCE);
  SalvoIndex        kept = 0;
  const double      before = SalvoCutCost(p->cut.weight);
  double            best = before;

  p->queued = p->moves = p->time = 0;
  for (SalvoIndex k = 0; k < p->members; k++) Enqueue(p, p->work.members[k], false);
  for (SalvoIndex fruitless = 0; p->queued && fruitless < patience; fruitless++) {
    const SalvoIndex v = p->work.moves[p->moves++] = TakeBest(p);

    Move(p, v, p->to);
    for (SalvoIndex e = g->start[v]; e < g->start[v + 1]; e++) {
      const SalvoIndex u = g->neighbor[e];

      if (p->cut.part[u] != 1 - p->to) continue;
      Move(p, p->work.moves[p->moves++] = u, SALVO_SEPARATOR);
      Enqueue(p, u, true);
    }

    const double cost = SalvoCutCost(p->cut.weight);

    if (cost > MOST_LOSS * best) break;
    if (cost >= best) continue;
    best = cost;
    kept = p->moves;
    fruitless = -1;
  }
  Rewind(p, kept);
  return best < PROGRESS * before;
}

static void Improve(const SalvoPiece *graph, const SalvoCutWork *work, SalvoCut *cut)
{
  Pass p = {*graph, *work, *cut, .to = cut->weight[1] < cut->weight[0]};

  for (SalvoIndex v = 0; v < graph->n; v++) {
    if (cut->part[v] == SALVO_SEPARATOR) work->members[p.members++] = v;
  }
  for (int pass = 0, failures = 0; pass < MAX_PASSES && failures < 2; pass++, p.to = 1 - p.to) failures = Push(&p) ? 0 : failures + 1;
  *cut = p.cut;
}

/* Improves the candidate, and takes it if it is then the better cut. */
PetscBool SalvoCutChallenge(const SalvoPiece *graph, const SalvoCutWork *work, SalvoCut *candidate, SalvoCut *cut)
{
  if (candidate->weight[0]) Improve(graph, work, candidate);
  if (SalvoCutCost(candidate->weight) >= SalvoCutCost(cut->weight)) return PETSC_FALSE;
  memcpy(cut->part, candidate->part, graph->n);
  memcpy(cut->weight, candidate->weight, sizeof(cut->weight));
  return PETSC_TRUE;
}
