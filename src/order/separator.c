/* Two ways to find a vertex separator. A level of a breadth-first search costs little, and is hard to beat where the graph is regular or
   thin. Otherwise the graph is coarsened, cut, and the cut improved at each finer scale. */
#include <math.h>
#include "dissection.h"

#define COARSEST 40 /* vertices */
#define ROOTS    2  /* from which the coarsest graph is searched */

/* Below this share of the vertices, coarsening is cheap enough to be tried in several ways. */
#define TRIAL_SHARE 30
#define TRIALS      4

#define UNREACHED INT32_MAX

/* Extends a search whose queue holds count vertices, of which those from first on are at level 0. Returns the new count. */
static SalvoIndex Search(const SalvoPiece *graph, const SalvoCutWork *work, SalvoIndex first, SalvoIndex count)
{
  const SalvoIndex *start = graph->start, *neighbor = graph->neighbor;
  SalvoIndex *restrict queue = work->queue, *restrict level = work->level;

  for (SalvoIndex k = first; k < count; k++) level[queue[k]] = 0;
  for (SalvoIndex k = first; k < count; k++) {
    const SalvoIndex v = queue[k], next = level[v] + 1;

    for (SalvoIndex e = start[v], end = start[v + 1]; e < end; e++) {
      const SalvoIndex u = neighbor[e], known = level[u];

      queue[count] = u;
      count += known > next;
      level[u] = PetscMin(known, next);
    }
  }
  return count;
}

/* Deals the components out to the two sides. The first, of count vertices, has been searched. */
static void CutBetweenComponents(const SalvoPiece *graph, const SalvoCutWork *work, SalvoIndex count, SalvoCut *cut)
{
  cut->weight[0] = cut->weight[1] = cut->weight[SALVO_SEPARATOR] = 0;
  for (SalvoIndex dealt = 0, root = 0;; count = Search(graph, work, count, count + 1)) {
    const int side = cut->weight[1] < cut->weight[0];

    for (; dealt < count; dealt++) cut->weight[cut->part[work->queue[dealt]] = (uint8_t)side] += graph->weight[work->queue[dealt]];
    if (count == graph->n) return;
    while (work->level[root] != UNREACHED) root++;
    work->queue[count] = root;
  }
}

/* Replaces the cut if a level of the last search makes a better one. */
static void TakeBestLevel(const SalvoPiece *graph, const SalvoCutWork *work, SalvoCut *cut)
{
  const SalvoIndex n = graph->n, *restrict level = work->level, last = level[work->queue[n - 1]];
  SalvoIndex      *levelWeight = work->levelWeight, best = -1;
  uint8_t *restrict part = cut->part;
  double least = SalvoCutCost(cut->weight);

  memset(levelWeight, 0, (last + 1) * sizeof(*levelWeight));
  for (SalvoIndex v = 0; v < n; v++) levelWeight[level[v]] += graph->weight[v];
  for (SalvoIndex l = 0, before = 0; l < last; before += levelWeight[l++]) {
    const SalvoIndex weight[3] = {before, graph->total - before - levelWeight[l], levelWeight[l]};
    const double     cost = SalvoCutCost(weight);

    if (cost >= least) continue;
    least = cost;
    best = l;
    memcpy(cut->weight, weight, sizeof(weight));
  }
  for (SalvoIndex v = 0; best >= 0 && v < n; v++) part[v] = level[v] == best ? SALVO_SEPARATOR : level[v] > best;
}

/* Each search starts where the one before it ended: the second from one vertex, later ones from all of the last level, which gives
   flatter levels. */
void SalvoCutByLevels(const SalvoPiece *graph, const SalvoCutWork *work, SalvoIndex root, int sweeps, SalvoCut *cut)
{
  const SalvoIndex n = graph->n;
  SalvoIndex      *queue = work->queue, sources = 1;

  queue[0] = root;
  cut->weight[0] = cut->weight[1] = 0;
  for (int sweep = 0; sweep < sweeps; sweep++) {
    for (SalvoIndex v = 0; v < n; v++) work->level[v] = UNREACHED;
    const SalvoIndex reached = Search(graph, work, 0, sources);

    if (reached < n) {
      CutBetweenComponents(graph, work, reached, cut);
      return;
    }
    TakeBestLevel(graph, work, cut);
    for (sources = 1; sweep && sources < n && work->level[queue[n - 1 - sources]] == work->level[queue[n - 1]];) sources++;
    memmove(queue, queue + n - sources, sources * sizeof(*queue));
  }
}

/* Pairs each vertex with the free neighbour that it is most strongly tied to, for that one's weight. Some jitter keeps the groups
   from following the numbering. Returns the number of groups. */
static SalvoIndex Pair(const SalvoPiece *graph, uint64_t seed, SalvoIndex *next, SalvoIndex *group)
{
  const SalvoPiece g = *graph;
  const SalvoIndex heaviest = 2 + 2 * (g.total / COARSEST);
  SalvoIndex       groups = 0;

  for (SalvoIndex v = 0; v < g.n; v++) next[v] = group[v] = -1;
  for (SalvoIndex v = 0; v < g.n; v++) {
    float best = 0;

    if (group[v] >= 0) continue;
    for (SalvoIndex e = g.start[v], end = g.start[v + 1]; e < end; e++) {
      const SalvoIndex u = g.neighbor[e];
      const float      jitter = (float)(256 + (SalvoIndex)(SalvoScramble(seed + e) >> 56));
      const float      tie =
          group[u] < 0 && g.weight[u] + g.weight[v] <= heaviest ? jitter * (float)(g.strength ? g.strength[e] : 1) / (float)g.weight[u] : 0;

      next[v] = tie > best ? u : next[v];
      best = PetscMax(best, tie);
    }
    if (next[v] >= 0) group[next[v]] = groups;
    group[v] = groups++;
  }
  return groups;
}

/* Replaces the cut if it finds a better one. The first graph of at most trialSize vertices is coarsened several times. */
static bool Coarsen(const SalvoPiece *graph, const SalvoCutWork *work, SalvoIndex trialSize, uint64_t seed, SalvoCut *cut)
{
  const SalvoIndex n = graph->n;
  const int        trials = n <= trialSize ? TRIALS : 1;
  SalvoIndex      *group = malloc(n * (sizeof(*group) + 2));
  bool             fits = true;

  SalvoTry(group);

  SalvoCut candidate = {(uint8_t *)(group + n), {0}};
  uint8_t *coarsePart = candidate.part + n;

  for (int trial = 0; trial < trials && fits; trial++, seed = SalvoScramble(seed)) {
    const SalvoIndex groups = n > COARSEST ? Pair(graph, seed, work->queue, group) : n;
    SalvoCut         coarseCut = {coarsePart, {0}};
    SalvoPiece       coarse = {0};

    if (groups < 0.9 * n) {
      fits = SalvoPieceContract(graph, work->queue, group, groups, &coarse) &&
             Coarsen(&coarse, work, trials > 1 ? 0 : trialSize, seed + 1, &coarseCut);
      SalvoPieceFree(&coarse);
    }
    if (coarseCut.weight[0]) {
      for (SalvoIndex v = 0; v < n; v++) candidate.part[v] = coarsePart[group[v]];
      memcpy(candidate.weight, coarseCut.weight, sizeof(candidate.weight));
      SalvoCutChallenge(graph, work, &candidate, cut);
    }
    for (int k = 0; !coarseCut.weight[0] && k < ROOTS; k++) {
      SalvoCutByLevels(graph, work, (SalvoIndex)((SalvoScramble(seed + k) >> 32) % n), 1 + k, &candidate);
      SalvoCutChallenge(graph, work, &candidate, cut);
    }
  }
  free(group);
  return fits;
}

/* The graph is connected. */
bool SalvoCutByCoarsening(const SalvoPiece *graph, const SalvoCutWork *work, SalvoCut *cut)
{
  cut->weight[0] = cut->weight[1] = 0;
  return Coarsen(graph, work, graph->n / TRIAL_SHARE, 0, cut);
}
