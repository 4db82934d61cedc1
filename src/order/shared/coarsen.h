/* Contracts a connected graph to one of about half as many vertices. */
#pragma once

#include "crew.h"

/* Contraction ends at this many vertices, and a graph of too few shows no shape. */
#define COARSEST 100
#define FEWEST   12

#define PAIRING_ROUNDS 3

typedef struct Scale {
  SalvoGraph          graph;
  const struct Scale *finer;
  const SalvoIndex   *group; /* [finer's vertices] the vertex that each became */
} Scale;

/* What divides an edge's strength. Light vertices with few neighbours go first, or hubs would take all. */
CREW float Bulk(const SalvoGraph g, SalvoIndex v)
{
  return (float)g.weight[v] * (float)(g.end[v] - g.begin[v]);
}

/* Each vertex without a group picks the neighbour that it is most strongly tied to, or itself. Both ends of an edge value it alike.
   Some jitter keeps the groups from following the numbering. */
CREW void Pick(Crew *crew, const SalvoGraph g, const SalvoIndex *group, bool grouped, SalvoIndex *pick)
{
  const Lanes lanes = LanesFor(crew, &g, g.n);

  FOR_LANES (v, 0, g.n) {
    if (group[v] >= 0) continue;

    const uint32_t own = Chance(v, g.n);
    const float    bulk = Bulk(g, v);
    uint64_t       best = v;

    FOR_LANE_EDGES (e, g, v) {
      const SalvoIndex u = g.neighbor[e];

      if ((group[u] >= 0) != grouped) continue;

      const float    jitter = (float)(65536 + ((own * Chance(u, g.n) + u + v) >> 16));
      const uint64_t tie = (uint64_t)BitsOf(jitter * (float)(g.strength ? g.strength[e] : 1) / (bulk * Bulk(g, u))) << 32 | u;

      best = tie > best ? tie : best;
    }
    best = LaneMax(lanes, best);
    if (!lanes.lane) pick[v] = (SalvoIndex)best;
  }
  Sync(crew);
}

/* Vertices that pick each other make a pair, and light ones that are left over join one. Returns the number of groups. */
CREW SalvoIndex Group(Crew *crew, const SalvoGraph g, SalvoIndex *scratch, SalvoIndex *group)
{
  SalvoIndex *pick = scratch, *first = pick + g.n; /* of a vertex's pair, or -1 */
  uint64_t   *number = (uint64_t *)(first + g.n);

  FOR (v, g.n) first[v] = -1;
  for (int round = 0; round <= PAIRING_ROUNDS; round++) {
    FOR (v, round ? g.n : 0) {
      if (first[v] < 0 && pick[v] != v && pick[pick[v]] == v) first[v] = Least(v, pick[v]);
    }
    Sync(crew);
    Pick(crew, g, first, round == PAIRING_ROUNDS, pick);
  }
  FOR (v, g.n) {
    group[v] = first[v] >= 0 ? first[v] : pick[v] != v && g.weight[v] <= g.total / g.n ? first[pick[v]] : v;
    number[v] = group[v] == v;
  }

  const SalvoIndex groups = (SalvoIndex)Scan(crew, number, g.n);

  FOR (v, g.n) group[v] = (SalvoIndex)number[group[v]];
  Sync(crew);
  return groups;
}

/* Each group's edges are merged in a hash table as large as all its members' rows, and then moved to the table's front. */
CREW SalvoIndex Contract(Crew *crew, const SalvoGraph g, const SalvoIndex *group, uint64_t *offset, const SalvoGraph c)
{
  const Lanes lanes = LanesFor(crew, &g, g.n);
  SalvoIndex  edges = 0;

  FOR (k, c.n) c.weight[k] = c.end[k] = 0;
  FOR (e, g.edges) {
    c.neighbor[e] = -1;
    c.strength[e] = 0;
  }
  Sync(crew);
  FOR (v, g.n) {
    Increase(&c.weight[group[v]], g.weight[v]);
    Increase(&c.end[group[v]], g.end[v] - g.begin[v]);
  }
  Sync(crew);
  FOR (k, c.n) offset[k] = c.end[k] = Least(c.end[k], 2 * c.n);
  Scan(crew, offset, c.n);
  FOR_LANES (v, 0, g.n) {
    const SalvoIndex k = group[v], first = (SalvoIndex)offset[k], size = c.end[k];

    FOR_LANE_EDGES (e, g, v) {
      const SalvoIndex other = group[g.neighbor[e]];
      SalvoIndex       at = (SalvoIndex)((uint64_t)((uint32_t)other * 0x9e3779b1u) * (uint32_t)size >> 32), held;

      if (other == k) continue;
      while ((held = Replace(&c.neighbor[first + at], -1, other)) >= 0 && held != other) at = at + 1 < size ? at + 1 : 0;
      Increase(&c.strength[first + at], g.strength ? g.strength[e] : 1);
    }
  }
  Sync(crew);
  FOR (k, c.n) {
    const SalvoIndex first = c.begin[k] = (SalvoIndex)offset[k], end = first + c.end[k];
    SalvoIndex       kept = first;

    for (SalvoIndex e = first; e < end; e++) {
      c.strength[kept] = c.strength[e];
      kept += (c.neighbor[kept] = c.neighbor[e]) >= 0;
    }
    edges += (c.end[k] = kept) - first;
  }
  IncreaseCommon(Tally(crew, 0), edges);
  Sync(crew);
  return Total(crew, 0);
}

/* The next scale, or NULL where the graph would hardly shrink or fall in on itself, or there is no room. */
CREW_STEP const Scale *Coarsen(Crew *whole, const Scale *fine, SalvoIndex *scratch, Room *room)
{
  const SalvoGraph  g = fine->graph;
  const SalvoOffset header = sizeof(Scale) / sizeof(SalvoIndex);
  Crew              narrow, *crew = &narrow;

  if (g.n <= COARSEST || room->end - room->next < header + 4 * (SalvoOffset)g.n + 2 * (SalvoOffset)g.edges + 8) return NULL;

  Scale      *scale = (Scale *)Take(room, header);
  SalvoIndex *group = Take(room, g.n), *neighbor = Take(room, g.edges), *strength = Take(room, g.edges), *rows = room->next;

  if (Narrow(whole, g.edges, crew)) {
    const SalvoIndex n = Group(crew, g, scratch, group);
    Scale            made = {{n, 0, g.total, rows, rows + n, rows + 2 * n, NULL, neighbor, strength}, fine, group};

    made.graph.edges = Contract(crew, g, group, (uint64_t *)scratch, made.graph);
    if (!Rank(crew)) *scale = made;
  }
  Sync(whole);
  Take(room, 3 * (SalvoOffset)scale->graph.n);
  return scale->graph.n >= FEWEST && scale->graph.n < g.n - g.n / 10 ? scale : NULL;
}
