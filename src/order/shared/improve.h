/* Improves vertex separators. In a step, vertices leave a separator for one side, and their neighbours on the other side enter it; such
   moves never conflict. A cycle pushes the separator one way, through moves that lose too, and lets it slide back. Its changes then fall
   into patches that do not depend on each other, and those that lose are undone. */
#pragma once

#include "sets.h"

#define SEPARATOR 2

/* A cut costs its separator's weight, plus this much for being a front at all. Sides of 40 and 60 per cent then add a twentieth. */
#define FRONT_COST 8.0f
#define IMBALANCE  1.1f

/* A cycle's steps: with losses, onward without, and back. */
#define HOT_STEPS    2
#define ONWARD_STEPS 2
#define BACK_STEPS   2

/* In mean vertex weights: the loss that half of all hot moves may make, and that which a patch may. */
#define HEAT      0.8f
#define TOLERANCE 0.3f

/* A loss of under one unknown comes of the balance alone, and a move may ignore this much of it. */
#define FLAT 0.3f

/* The heat doubles after a cycle that touches fewer than this many times the separator's vertices. Among elements of high order, any
   move pulls in a whole element. */
#define STUCK 1.1f

#define PATIENCE 4 /* cycles without a gain */

/* From this mean degree, as among such elements, gains come slowly. The cycles and the patience are doubled. */
#define HIGH_DEGREE 35

/* No edge joins parts 0 and 1. */
typedef struct {
  SalvoIndex weight[3];
} Cut;

#define IMPROVE_ROOM 7 /* indices for each vertex */

typedef struct {
  SalvoGraph  g;
  Cut         cut;          /* at the cycle's start */
  SalvoIndex *part;         /* one that has entered the separator in this cycle has SEPARATOR plus the number of that step */
  SalvoIndex *list, *next;  /* the separator */
  SalvoIndex *touched;      /* the vertices that have been in it in this cycle */
  SalvoIndex *was;          /* by vertex: its part at the cycle's start, or -1 if it is untouched */
  SalvoIndex *patch, *gain; /* by touched vertex: its parent, and at a root the weight that each of the two sides gains */
  SalvoIndex  listed, touchedCount;
} Cycle;

CREW float Unevenness(SalvoIndex a, SalvoIndex b)
{
  const float gap = (float)(a - b);

  return 1 + IMBALANCE * gap * gap / (4 * ((float)a + 0.01f) * ((float)b + 0.01f));
}

/* Infinite if a side is empty, which stands for no cut. */
CREW float Cost(Cut cut)
{
  return cut.weight[0] && cut.weight[1] ? ((float)cut.weight[SEPARATOR] + FRONT_COST) * Unevenness(cut.weight[0], cut.weight[1]) : INFINITY;
}

/* What it costs that the sides gain these weights, in weight of separator. */
CREW float Loss(Cut cut, SalvoIndex first, SalvoIndex second)
{
  const float ratio =
      Unevenness(Most(cut.weight[0] + first, 0), Most(cut.weight[1] + second, 0)) / Unevenness(cut.weight[0], cut.weight[1]);

  return ((float)cut.weight[SEPARATOR] + FRONT_COST) * (ratio - 1) - (float)(first + second) * ratio;
}

/* About -log2 of a uniform number, by way of a float's bits. */
CREW float Exponential(uint32_t chance)
{
  return (float)(((127 + 24) << 23) - BitsOf((float)((chance >> 8) + 1))) * 0x1p-23f;
}

/* What it costs that side 0 grows by one against side 1. */
CREW float Slope(Cut cut)
{
  const float a = (float)cut.weight[0] + 0.01f, b = (float)cut.weight[1] + 0.01f, steepness = (a + b) / (4 * a * b);

  return ((float)cut.weight[SEPARATOR] + FRONT_COST) * 2 * IMBALANCE * (a - b) * steepness * steepness /
         Unevenness(cut.weight[0], cut.weight[1]);
}

/* Moves are judged by the parts at the step's start and the slope at the cycle's, so none sees another. */
CREW void Step(Crew *crew, Cycle *c, int number, int to, float slope, float heat, uint32_t seed)
{
  const SalvoGraph g = c->g;
  const Lanes      lanes = LanesFor(crew, &g, c->listed);
  const int        from = 1 - to, entering = SEPARATOR + number;
  SalvoIndex      *part = c->part, *next = c->next;

  FOR_LANES (k, 0, c->listed) {
    const SalvoIndex v = c->list[k], own = g.weight[v];
    SalvoIndex       pulled = 0;

    FOR_LANE_EDGES (e, g, v) {
      const SalvoIndex u = g.neighbor[e];

      pulled += g.weight[u] & -((part[u] == from) | (part[u] == entering));
    }
    pulled = LaneSum(lanes, pulled);
    if ((float)(pulled - own) + (to ? -slope : slope) * (float)(pulled + own) > FLAT + heat * Exponential(Chance(seed, v))) {
      if (!lanes.lane) next[Increment(Tally(crew, 0))] = v;
      continue;
    }
    if (!lanes.lane) Store(&part[v], to);
    FOR_LANE_EDGES (e, g, v) {
      const SalvoIndex u = g.neighbor[e];

      if (part[u] != from || Replace(&part[u], from, entering) != from) continue;
      next[Increment(Tally(crew, 0))] = u;
      if (c->was[u] >= 0) continue;
      c->was[u] = from;
      c->touched[c->touchedCount + Increment(Tally(crew, 1))] = c->patch[u] = u;
    }
  }
  Sync(crew);
  c->listed = Total(crew, 0);
  c->touchedCount += Total(crew, 1);
  c->next = c->list;
  c->list = next;
}

/* Two vertices are in one patch if undoing one alone would let the sides meet. */
CREW void FindPatches(Crew *crew, const Cycle *c)
{
  const Lanes lanes = LanesFor(crew, &c->g, c->touchedCount);

  FOR_LANES (k, 0, c->touchedCount) {
    const SalvoIndex v = c->touched[k], now = c->part[v];

    if (!lanes.lane) c->gain[2 * v] = c->gain[2 * v + 1] = 0;
    if (now >= SEPARATOR || now == c->was[v]) continue;
    FOR_LANE_EDGES (e, c->g, v) {
      if (c->was[c->g.neighbor[e]] == 1 - now) Join(c->patch, v, c->g.neighbor[e]);
    }
  }
  Sync(crew);
  FOR (k, c->touchedCount) {
    const SalvoIndex v = c->touched[k], was = c->was[v], now = Least(c->part[v], SEPARATOR);

    if (now == was) continue;

    SalvoIndex *gain = &c->gain[2 * FindRoot(c->patch, v)];

    if (now != SEPARATOR) Increase(&gain[now], c->g.weight[v]);
    if (was != SEPARATOR) Increase(&gain[was], -c->g.weight[v]);
  }
  Sync(crew);
}

/* Undoes the patches that lose, and tells whether any gained. */
CREW bool Judge(Crew *crew, Cycle *c, float tolerance)
{
  FOR (k, c->touchedCount) {
    const SalvoIndex v = c->touched[k], root = FindRoot(c->patch, v), first = c->gain[2 * root], second = c->gain[2 * root + 1];
    const float      loss = first | second ? Loss(c->cut, first, second) : 0;

    c->part[v] = loss > tolerance ? c->was[v] : Least(c->part[v], SEPARATOR);
    c->was[v] = -1;
    if (c->part[v] == SEPARATOR) c->list[Increment(Tally(crew, 2))] = v;
    if (v != root || loss > tolerance || !(first | second)) continue;
    IncreaseCommon(Tally(crew, 0), first);
    IncreaseCommon(Tally(crew, 1), second);
    IncreaseCommon(Tally(crew, 3), loss < -tolerance);
  }
  Sync(crew);
  for (int side = 0; side < 2; side++) c->cut.weight[side] += Total(crew, side);
  c->cut.weight[SEPARATOR] = c->g.total - c->cut.weight[0] - c->cut.weight[1];
  c->listed = Total(crew, 2);
  return Total(crew, 3);
}

/* The first cycles are short and cold, for cuts that are far from their best. */
typedef struct {
  int rough, cycles;
} Effort;

/* The arrays that are claimed most come first. */
CREW void MoveNearby(Crew *crew, Cycle *c)
{
  Room             nearby = Nearby(crew);
  const SalvoIndex n = c->g.n;

  Relocate(crew, &nearby, &c->part, n, n);
  Relocate(crew, &nearby, &c->patch, n, 0);
  Relocate(crew, &nearby, &c->was, n, n);
  Relocate(crew, &nearby, &c->gain, 2 * n, 0);
  Relocate(crew, &nearby, &c->list, n, c->listed);
  Relocate(crew, &nearby, &c->next, n, 0);
  Relocate(crew, &nearby, &c->touched, n, 0);
  Sync(crew);
}

CREW void RunCycles(Crew *crew, Cycle c, Effort effort, uint32_t seed, Cut *result)
{
  const float unit = (float)c.g.total / (float)c.g.n;
  const int   zeal = c.g.edges / c.g.n >= HIGH_DEGREE ? 2 : 1;
  SalvoIndex *part = c.part;
  float       heat = HEAT * unit;

  MoveNearby(crew, &c);
  for (int cycle = 0, fruitless = 0; cycle < effort.rough + zeal * effort.cycles && fruitless < zeal * PATIENCE; cycle++) {
    const int   hot = cycle < effort.rough ? 0 : HOT_STEPS, onward = hot ? hot + ONWARD_STEPS : 1, steps = hot ? onward + BACK_STEPS : 1;
    const float slope = Slope(c.cut);

    const SalvoIndex size = c.touchedCount = c.listed;

    FOR (k, c.listed) {
      const SalvoIndex v = c.list[k];

      c.was[c.touched[k] = c.patch[v] = v] = SEPARATOR;
    }
    for (int k = 0; k < steps; k++) Step(crew, &c, k + 1, (cycle + (k >= onward)) % 2, slope, k < hot ? heat : 0, seed = Chance(seed, k));
    FindPatches(crew, &c);
    if (hot && (float)c.touchedCount < STUCK * (float)size) heat *= 2;
    fruitless = Judge(crew, &c, TOLERANCE * unit) || !hot ? 0 : fruitless + 1;
  }
  FOR (v, c.part == part ? 0 : c.g.n) part[v] = c.part[v];
  if (!Rank(crew)) *result = c.cut;
}

/* Each thread has set the parts that FOR() gives it. */
CREW_STEP void Improve(Crew *crew, const SalvoGraph g, SalvoIndex *part, Cut cut, SalvoIndex *room, Effort effort, uint32_t seed,
                       Cut *result)
{
  const SalvoOffset n = g.n;
  Cycle             c = {g, cut, part, room, room + n, room + 2 * n, room + 3 * n, room + 4 * n, room + 5 * n, 0, 0};
  Crew              narrow;

  FOR (v, g.n) {
    c.was[v] = -1;
    if (part[v] == SEPARATOR) c.list[Increment(Tally(crew, 0))] = v;
  }
  Sync(crew);
  c.listed = Total(crew, 0);
  if (Narrow(crew, (SalvoOffset)c.listed * g.edges / g.n, &narrow)) RunCycles(&narrow, c, effort, seed, result);
  Sync(crew);
}
