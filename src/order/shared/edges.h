/* Cuts that are judged by the edges between their sides, for graphs with long links. Contracting such a graph ties most vertices to both
   sides, so a separator of its coarse scales tells nothing of the finest. In these cuts weight[SEPARATOR] is the edges' strength. */
#pragma once

#include "improve.h"

/* The share of its edges that half of all moves may lose in the first step. It falls to 0. */
#define EDGE_HEAT 0.1f

CREW Cut Scatter(Crew *crew, const SalvoGraph g, int trial, SalvoIndex *part)
{
  SalvoIndex second = 0;

  FOR (v, g.n) second += g.weight[v] * (part[v] = (SalvoIndex)(Chance(Chance(trial, g.n), v) & 1));
  IncreaseCommon(Tally(crew, 0), second);
  Sync(crew);

  const Cut cut = {{g.total - Total(crew, 0), Total(crew, 0), 0}};

  return cut;
}

/* Vertices move to one side, so none spoils another's gain. Only half of them may, or together they would upset the balance. Returns the
   new weights, and the strength that crossed before. */
CREW Cut Shift(Crew *crew, const SalvoGraph g, Cut cut, int to, float heat, uint32_t seed, const SalvoIndex *part, SalvoIndex *next)
{
  const Lanes lanes = LanesFor(crew, &g, g.n);
  const float slope = 2 * (to ? -Slope(cut) : Slope(cut));
  SalvoIndex  crossing = 0, moved = 0;

  FOR_LANES (v, 0, g.n) {
    SalvoIndex across = 0, all = 0;

    if (part[v] != to) {
      FOR_LANE_EDGES (e, g, v) {
        const SalvoIndex strength = g.strength ? g.strength[e] : 1;

        all += strength;
        across += part[g.neighbor[e]] == to ? strength : 0;
      }
    }
    across = LaneSum(lanes, across);
    all = LaneSum(lanes, all);
    if (lanes.lane) continue;

    const uint32_t chance = Chance(seed, v);
    const float    loss = (float)(all - across - across) + slope * (float)g.weight[v];
    const bool     moves = across && !(chance & 128) && loss <= heat * (float)all * Exponential(chance);

    next[v] = moves ? to : part[v];
    crossing += across;
    moved += moves ? g.weight[v] : 0;
  }
  IncreaseCommon(Tally(crew, 0), crossing);
  IncreaseCommon(Tally(crew, 1), moved);
  Sync(crew);

  const SalvoIndex gain = to ? -Total(crew, 1) : Total(crew, 1);
  const Cut        shifted = {{cut.weight[0] + gain, cut.weight[1] - gain, Total(crew, 0)}};

  return shifted;
}

/* room has an index for each vertex. */
CREW_STEP void ImproveEdges(Crew *crew, const SalvoGraph g, SalvoIndex *part, Cut cut, SalvoIndex *room, int cycles, uint32_t seed,
                            Cut *result)
{
  Sync(crew);
  for (int step = 0; step <= 2 * cycles; step++) {
    const int   to = step % 2, left = cycles - 1 - step / 2;
    const float heat = EDGE_HEAT * (float)left / (float)cycles;
    const Cut   shifted = Shift(crew, g, cut, to, heat, seed = Chance(seed, to), to ? room : part, to ? part : room);

    /* The last step only measures. */
    if (left >= 0) cut = shifted;
    else cut.weight[SEPARATOR] = shifted.weight[SEPARATOR];
  }
  if (!Rank(crew)) *result = cut;
}

/* The heavier side's ends of the edges make a separator. */
CREW Cut Cover(Crew *crew, const SalvoGraph g, SalvoIndex *part, Cut cut)
{
  const int  from = cut.weight[1] > cut.weight[0];
  SalvoIndex weight = 0;

  FOR (v, g.n) {
    bool borders = false;

    FOR_EDGES (e, g, v) borders |= part[g.neighbor[e]] == 1 - from;
    if (!borders || part[v] != from) continue;
    Store(&part[v], SEPARATOR);
    weight += g.weight[v];
  }
  IncreaseCommon(Tally(crew, 0), weight);
  Sync(crew);

  const SalvoIndex size = Total(crew, 0);
  const Cut        covered = {{cut.weight[0] - (from ? 0 : size), cut.weight[1] - (from ? size : 0), size}};

  return covered;
}
