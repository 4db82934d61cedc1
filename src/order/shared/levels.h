/* Cuts that come from searching a graph: a level of a breadth-first search, which costs little and is hard to beat where the graph is
   regular or thin, and the cut between components. */
#pragma once

#include "improve.h"

#define SWEEPS    3 /* breadth-first searches of each piece */
#define UNREACHED (-1)

/* Levels come one after another, so a search that goes much deeper than a square's would take the GPU too long. It is given up. */
#define DEPTH_BY_SIDE 8
#define LEAST_DEPTH   256

typedef struct {
  SalvoIndex reached, widest; /* vertices, in all and in one level */
  SalvoIndex last, end;       /* the last level, and its first vertex */
  SalvoIndex best;            /* the level that makes the cheapest cut */
  Cut        cut;
} Sweep;

/* From the vertices in the queue, which are at level 0. */
CREW void Search(Crew *crew, const SalvoGraph g, SalvoIndex *level, SalvoIndex *queue, SalvoIndex sources, Sweep *result)
{
  const SalvoIndex deepest = LEAST_DEPTH + DEPTH_BY_SIDE * (SalvoIndex)sqrtf((float)g.n);
  Sweep            sweep = {sources, 0, 0, 0, 0, {{0, 0, 0}}};
  SalvoIndex       first = 0, before = 0;
  float            least = INFINITY;
  Room             nearby = Nearby(crew);
  SalvoIndex      *seen = NULL; /* a bit for each vertex */

  Relocate(crew, &nearby, &seen, g.n / 32 + 1, 0);
  Relocate(crew, &nearby, &queue, g.n, sources);
  if (seen) {
    FOR (k, g.n / 32 + 1) seen[k] = 0;
    Sync(crew);
    FOR (k, sources) Mark(seen, queue[k]);
    Sync(crew);
  }
  for (;; sweep.last++) {
    const Lanes lanes = LanesFor(crew, &g, sweep.reached - first);
    SalvoIndex  weight = 0;

    FOR_LANES (k, first, sweep.reached) {
      const SalvoIndex v = queue[k];

      if (!lanes.lane) weight += g.weight[v];
      FOR_LANE_EDGES (e, g, v) {
        const SalvoIndex u = g.neighbor[e];

        if (seen ? !Mark(seen, u) : level[u] != UNREACHED || Replace(&level[u], UNREACHED, sweep.last + 1) != UNREACHED) continue;
        level[u] = sweep.last + 1;
        queue[sweep.reached + Increment(Tally(crew, 0))] = u;
      }
    }
    if (weight) IncreaseCommon(Tally(crew, 1), weight);
    Sync(crew);

    const SalvoIndex added = Total(crew, 0), size = Total(crew, 1);
    const Cut        cut = {{before, g.total - before - size, size}};

    if (!Rank(crew) && Cost(cut) < least) {
      least = Cost(sweep.cut = cut);
      sweep.best = sweep.last;
    }
    sweep.widest = Most(sweep.widest, added);
    if (!added || sweep.last == deepest) break;
    before += size;
    first = sweep.reached;
    sweep.reached += added;
  }
  FOR (k, sweep.reached - first) Raise(Tally(crew, 0), g.n - queue[first + k]);
  Sync(crew);
  sweep.end = g.n - Total(crew, 0);
  if (!Rank(crew)) *result = sweep;
}

/* Each search starts where the one before it ended: the second from one vertex, later ones from all of the last level, which gives
   flatter levels. widest is a guess at a level's size, and *depth gets the last level of the deepest. Returns false, and no cut, if the
   first does not reach every vertex. */
CREW_STEP bool CutByLevels(Crew *crew, const SalvoGraph g, Room room, SalvoIndex widest, SalvoIndex *part, Cut *cut, SalvoIndex *depth)
{
  SalvoIndex *level = Take(&room, g.n), *queue = Take(&room, g.n);
  Sweep      *result = (Sweep *)room.next, sweep = {g.n, widest, 0, 0, 0, {{0, 0, 0}}};

  *cut = sweep.cut;
  *depth = 0;
  for (int k = 0; k < SWEEPS; k++) {
    Crew narrow;

    FOR (v, g.n) {
      const bool source = k < 2 ? v == sweep.end : level[v] == sweep.last;

      level[v] = source ? 0 : UNREACHED;
      if (source) queue[Increment(Tally(crew, 0))] = v;
    }
    Sync(crew);

    const SalvoIndex sources = Total(crew, 0);

    if (Narrow(crew, (SalvoOffset)sweep.widest * g.edges / g.n / 2, &narrow)) Search(&narrow, g, level, queue, sources, result);
    Sync(crew);
    sweep = *result;
    *depth = Most(*depth, sweep.last);
    if (sweep.reached == g.n && Cost(sweep.cut) < Cost(*cut)) {
      *cut = sweep.cut;
      FOR (v, g.n) part[v] = level[v] == sweep.best ? SEPARATOR : level[v] > sweep.best;
    }
    if (sweep.reached == g.n && k < SWEEPS - 1) continue;
    Sync(crew);
    return k > 0;
  }
  return true;
}

/* A component of over half the weight gets side 0 to itself. Otherwise they are dealt out in the order of their first vertices. */
CREW_STEP void CutBetweenComponents(Crew *crew, const SalvoGraph g, Room room, SalvoIndex *part, Cut *cut)
{
  SalvoIndex *parent = Take(&room, g.n), *weight = Take(&room, g.n), second = 0;
  uint64_t   *before = (uint64_t *)room.next;

  FOR (v, g.n) {
    parent[v] = v;
    weight[v] = 0;
  }
  Sync(crew);
  FOR (v, g.n) {
    FOR_EDGES (e, g, v) {
      if (g.neighbor[e] < v) Join(parent, v, g.neighbor[e]);
    }
  }
  Sync(crew);
  FOR (v, g.n) IncreaseCommon(&weight[part[v] = FindRoot(parent, v)], g.weight[v]);
  Sync(crew);
  FOR (v, g.n) {
    if ((before[v] = weight[v]) > (uint64_t)g.total / 2) Raise(Tally(crew, 0), 1);
  }
  Sync(crew);

  const bool giant = Total(crew, 0);

  Scan(crew, before, g.n);
  FOR (v, g.n) {
    part[v] = giant ? weight[part[v]] <= g.total / 2 : 2 * before[part[v]] + weight[part[v]] > (uint64_t)g.total;
    second += part[v] * g.weight[v];
  }
  IncreaseCommon(Tally(crew, 0), second);
  Sync(crew);
  cut->weight[1] = Total(crew, 0);
  cut->weight[0] = g.total - cut->weight[1];
  cut->weight[SEPARATOR] = 0;
}
