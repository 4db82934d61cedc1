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

#define PATIENCE 4 /* cycles without a gain */

/* No edge joins parts 0 and 1. */
typedef struct {
  SalvoIndex weight[3];
} Cut;

/* Several cuts of one graph. Vertex v of cut t is item v << shift | t. */
typedef struct {
  int         shift;
  SalvoIndex *part; /* by item. Within a cycle, one that has entered the separator has SEPARATOR plus the number of that step. */
  Cut        *cut;
} Trials;

#define IMPROVE_ROOM 7 /* indices for each item */

typedef struct {
  SalvoGraph  g;
  Trials      trials;
  Cut        *before;       /* the cuts at the cycle's start */
  SalvoIndex *list, *next;  /* the items of the separators */
  SalvoIndex *touched;      /* the items that have been in them in this cycle */
  SalvoIndex *was;          /* by item: its part at the cycle's start, or -1 if it is untouched */
  SalvoIndex *patch, *gain; /* by touched item: its parent, and at a root the weight that each of the two sides gains */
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

/* Moves are judged by the parts at the step's start and the weights at the cycle's, so none sees another. */
CREW void Step(Crew *crew, Cycle *c, int number, int to, float heat, uint32_t seed)
{
  const SalvoGraph g = c->g;
  const Lanes      lanes = LanesFor(crew, &g, c->listed);
  const int        shift = c->trials.shift, from = 1 - to, entering = SEPARATOR + number;
  SalvoIndex      *part = c->trials.part, *next = c->next;

  FOR_LANES(k, 0, c->listed)
  {
    const SalvoIndex item = c->list[k], v = item >> shift, trial = item - (v << shift), own = g.weight[v];
    const Cut        cut = c->trials.cut[trial];
    SalvoIndex       pulled = 0;

    FOR_LANE_EDGES(e, g, v)
    {
      const SalvoIndex u = g.neighbor[e], at = part[u << shift | trial];

      pulled += g.weight[u] & -((at == from) | (at == entering));
    }
    pulled = LaneSum(lanes, pulled);
    if (Loss(cut, to ? -pulled : own, to ? own : -pulled) > FLAT + heat * Exponential(Chance(seed, item))) {
      if (!lanes.lane) next[Increment(Tally(crew, 0))] = item;
      continue;
    }
    part[item] = to;
    FOR_LANE_EDGES(e, g, v)
    {
      const SalvoIndex other = g.neighbor[e] << shift | trial;

      if (part[other] != from || Replace(&part[other], from, entering) != from) continue;
      next[Increment(Tally(crew, 0))] = other;
      if (c->was[other] >= 0) continue;
      c->was[other] = from;
      c->touched[c->touchedCount + Increment(Tally(crew, 1))] = c->patch[other] = other;
    }
  }
  Sync(crew);
  c->listed = Total(crew, 0);
  c->touchedCount += Total(crew, 1);
  c->next = c->list;
  c->list = next;
}

/* Two items are in one patch if undoing one alone would let the sides meet. */
CREW void FindPatches(Crew *crew, const Cycle *c)
{
  const Lanes       lanes = LanesFor(crew, &c->g, c->touchedCount);
  const int         shift = c->trials.shift;
  const SalvoIndex *part = c->trials.part;

  FOR_LANES(k, 0, c->touchedCount)
  {
    const SalvoIndex item = c->touched[k], v = item >> shift, now = part[item];

    c->gain[2 * item] = c->gain[2 * item + 1] = 0;
    if (now >= SEPARATOR || now == c->was[item]) continue;
    FOR_LANE_EDGES(e, c->g, v)
    {
      const SalvoIndex other = c->g.neighbor[e] << shift | (item - (v << shift));

      if (c->was[other] == 1 - now) Join(c->patch, item, other);
    }
  }
  Sync(crew);
  FOR(k, c->touchedCount)
  {
    const SalvoIndex item = c->touched[k], was = c->was[item], now = Least(part[item], SEPARATOR), weight = c->g.weight[item >> shift];

    if (now == was) continue;

    SalvoIndex *gain = &c->gain[2 * FindRoot(c->patch, item)];

    if (now != SEPARATOR) Increase(&gain[now], weight);
    if (was != SEPARATOR) Increase(&gain[was], -weight);
  }
  Sync(crew);
}

/* Undoes the patches that lose, and tells whether any gained. */
CREW bool Judge(Crew *crew, Cycle *c, float tolerance)
{
  FOR(k, c->touchedCount)
  {
    const SalvoIndex item = c->touched[k], trial = item & ((1 << c->trials.shift) - 1), root = FindRoot(c->patch, item);
    const SalvoIndex first = c->gain[2 * root], second = c->gain[2 * root + 1];
    const float      loss = Loss(c->before[trial], first, second);
    const SalvoIndex part = loss > tolerance ? c->was[item] : Least(c->trials.part[item], SEPARATOR);

    c->trials.part[item] = part;
    c->was[item] = -1;
    if (part == SEPARATOR) c->list[Increment(Tally(crew, 0))] = item;
    if (item != root || loss > tolerance || !(first | second)) continue;
    IncreaseCommon(&c->trials.cut[trial].weight[0], first);
    IncreaseCommon(&c->trials.cut[trial].weight[1], second);
    IncreaseCommon(&c->trials.cut[trial].weight[SEPARATOR], -first - second);
    if (loss < -tolerance) *Tally(crew, 1) = 1;
  }
  Sync(crew);
  c->listed = Total(crew, 0);
  return Total(crew, 1);
}

/* The first cycles are short and cold, for cuts that are far from their best. */
CREW void RunCycles(Crew *crew, Cycle c, int rough, int cycles)
{
  const float      unit = (float)c.g.total / (float)c.g.n;
  const SalvoIndex items = c.g.n << c.trials.shift;
  SalvoIndex      *part = c.trials.part, *nearby = Nearby(crew, 3 * (SalvoOffset)items);

  if (nearby) {
    Copy(crew, c.trials.part = nearby, part, items);
    Copy(crew, nearby + items, c.was, items);
    c.was = nearby + items;
    c.patch = c.was + items;
    Sync(crew);
  }
  for (int cycle = 0, fruitless = 0; cycle < rough + cycles && fruitless < PATIENCE; cycle++) {
    const int hot = cycle < rough ? 0 : HOT_STEPS, onward = hot ? hot + ONWARD_STEPS : 1, steps = hot ? onward + BACK_STEPS : 1;

    FOR(trial, 1 << c.trials.shift) c.before[trial] = c.trials.cut[trial];
    c.touchedCount = c.listed;
    FOR(k, c.listed)
    {
      const SalvoIndex item = c.list[k];

      c.was[c.touched[k] = c.patch[item] = item] = SEPARATOR;
    }
    for (int k = 0; k < steps; k++) Step(crew, &c, k + 1, (cycle + (k >= onward)) % 2, k < hot ? HEAT * unit : 0, Chance(cycle, c.g.n + k));
    FindPatches(crew, &c);
    fruitless = Judge(crew, &c, TOLERANCE * unit) || !hot ? 0 : fruitless + 1;
  }
  Copy(crew, part, c.trials.part, items);
}

CREW_STEP void Improve(Crew *crew, const SalvoGraph g, const Trials trials, Room room, int rough, int cycles)
{
  const SalvoIndex items = g.n << trials.shift;
  SalvoIndex      *list = room.next, *was = list + 3 * items;
  Cycle            c = {
                 g, trials, (Cut *)(list + IMPROVE_ROOM * (SalvoOffset)items), list, list + items, list + 2 * items, was, was + items, was + 2 * items,
                 0, 0};
  Crew narrow;

  FOR(item, items)
  {
    was[item] = -1;
    if (trials.part[item] == SEPARATOR) list[Increment(Tally(crew, 0))] = item;
  }
  Sync(crew);
  c.listed = Total(crew, 0);
  if (Narrow(crew, (SalvoOffset)c.listed * g.edges / g.n, &narrow)) RunCycles(&narrow, c, rough, cycles);
  Sync(crew);
}
