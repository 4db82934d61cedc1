/* Chooses a piece's separator. */
#pragma once

#include "levels.h"
#include "multilevel.h"

/* Coarsening costs several times as much as the levels. It is tried where factoring the separator outweighs so many passes over the piece,
   unless the separator is narrow or below this share of one above it, or coarsening has lost to the levels so many times in a row, or
   once clearly. It is always tried where the best level is lopsided. */
#define PASS_COST   3.0f
#define NARROW      32.0f
#define SIGNIFICANT 0.12f
#define MAX_LOSSES  3
#define CLEAR_LOSS  1.2f

/* A level is settled if it is even and a cycle each way leaves this share of its cost. It is then taken as it is where it is narrow
   enough to be cheap, or where coarsening lost last time and it costs at most so many passes. */
#define PROBE_CYCLES 2
#define SETTLED      0.99f
#define EVEN         1.2f
#define COSTLY       300.0f
#define CHEAP        128.0f

/* A level that costs this many times as much as the other cut is not worth improving. */
#define HOPELESS 1.4f

#define MOST_CYCLES 20

/* After so many cuts in a row that leave this share on one side, a piece has no separators to speak of. */
#define MAX_LOPSIDED 8
#define LOPSIDED     0.9f

/* Minimum degree does better where long links make a cut cost this share of the piece, and its separator dwarf those above it. */
#define EXPANDING 0.24f
#define DWARFS    4

/* A vertex with this many times the mean degree would be in some separator anyway, and hides the graph's shape. It goes last. */
#define DENSE 20
#define HUB   3 /* times the mean degree */

CREW bool IsLopsided(const SalvoGraph *g, Cut cut)
{
  return (float)Most(cut.weight[0], cut.weight[1]) > LOPSIDED * (float)g->total;
}

/* A wider separator is worth more cycles. */
CREW int Cycles(float size)
{
  return Least(MOST_CYCLES, 1 + (int)(0.7f * sqrtf(size)));
}

CREW Cut Polish(Crew *crew, const SalvoGraph g, Room room, int cycles, SalvoIndex *part, Cut cut)
{
  const Effort effort = {0, cycles};
  Cut         *result = (Cut *)Take(&room, 3);

  Improve(crew, g, part, cut, room.next, effort, 0, result);
  cut = *result;
  Sync(crew);
  return cut;
}

/* Minimum degree does better on a network of hubs, which hold a tenth of the edges' ends, with a quarter of the vertices in its fringe.
   But it would eat along a deep and thin one from its ends, in one long chain of dependent steps, so that is cut first. */
CREW bool IsNetwork(Crew *crew, const SalvoGraph g)
{
  SalvoIndex atHubs = 0, fringe = 0;

  FOR (v, g.n) {
    const SalvoIndex degree = g.end[v] - g.begin[v];

    atHubs += degree > HUB * (g.edges / g.n + 1) ? degree : 0;
    fringe += degree <= 2;
  }
  IncreaseCommon(Tally(crew, 0), atHubs);
  IncreaseCommon(Tally(crew, 1), fringe);
  Sync(crew);
  return Total(crew, 0) > g.edges / 10 && Total(crew, 1) > g.n / 4;
}

/* At most twice as deep as a binary tree. */
CREW bool IsShallow(const SalvoGraph *g, SalvoIndex depth)
{
  return depth / 2 < 31 && g->n >> depth / 2;
}

/* At least as thin as a square grid. */
CREW bool IsThin(const SalvoGraph *g, Cut cut)
{
  return (SalvoOffset)cut.weight[SEPARATOR] * cut.weight[SEPARATOR] <= g->total;
}

CREW SalvoIndex *LeaveUncut(Cut *cut)
{
  cut->weight[0] = 0;
  return NULL;
}

CREW bool IsExpander(const SalvoGraph *g, const SalvoPiece *piece, Cut level, Cut coarse)
{
  return piece->linked && fminf(Cost(level), Cost(coarse)) > EXPANDING * (float)g->total &&
         coarse.weight[SEPARATOR] / DWARFS > piece->largest;
}

/* Returns the parts, and adds to the piece's history. */
CREW SalvoIndex *CutPiece(Crew *crew, const SalvoGraph g, Room *room, SalvoPiece *piece, Cut *cut)
{
  SalvoIndex *part = Take(room, g.n), *coarsePart = Take(room, g.n), depth;
  Cut         coarse = {{0, 0, 0}};

  /* The components of a network count as networks. The sides of one that was cut have to look like it. */
  if (piece->largest ? piece->network : !piece->network) piece->network = IsNetwork(crew, g);
  if (!CutByLevels(crew, g, *room, piece->latest, part, cut, &depth)) {
    CutBetweenComponents(crew, g, *room, part, cut);
    if (cut->weight[1]) return part;
  }
  if (piece->network && IsShallow(&g, depth)) return LeaveUncut(cut);

  const float level = Cost(*cut), size = (float)(level < INFINITY ? cut->weight[SEPARATOR] : piece->latest);
  const float passes = size * size * size / (float)g.edges; /* what factoring the separator costs */
  const bool  matters = passes > PASS_COST && size > fmaxf(NARROW, SIGNIFICANT * (float)piece->largest);

  if (level < INFINITY) *cut = Polish(crew, g, *room, matters ? PROBE_CYCLES : PATIENCE, part, *cut);

  const bool settled = ((piece->losses && passes < COSTLY) || size < CHEAP) && Cost(*cut) > SETTLED * level &&
                       Unevenness(cut->weight[0], cut->weight[1]) < EVEN;
  const bool coarsen = (matters && !settled && piece->losses < MAX_LOSSES) || Cost(*cut) == INFINITY || IsLopsided(&g, *cut);

  if (coarsen) coarse = CutByCoarsening(crew, g, *room, Cycles(size), coarsePart, &piece->linked);
  if (coarsen && IsExpander(&g, piece, *cut, coarse)) return LeaveUncut(cut);
  if (matters && !settled && Cost(*cut) < HOPELESS * Cost(coarse)) *cut = Polish(crew, g, *room, Cycles(size), part, *cut);

  const bool lost = Cost(*cut) <= Cost(coarse);

  if (coarsen) piece->losses = !lost ? 0 : Cost(coarse) > CLEAR_LOSS * Cost(*cut) ? MAX_LOSSES : piece->losses + 1;
  if (!lost) *cut = coarse;
  if (piece->network && !IsThin(&g, *cut)) return LeaveUncut(cut);
  piece->largest = Most(piece->largest, piece->latest = cut->weight[SEPARATOR]);
  piece->lopsided = IsLopsided(&g, *cut) ? piece->lopsided + 1 : 0;
  return lost ? part : coarsePart;
}

/* Twins have the same neighbours, counting themselves. They are told by a hash, whose collision would cost only a little fill. All but
   the first of them give up their weight, and go into the separator with the dense vertices. */
CREW SalvoIndex *CutWhole(Crew *crew, const SalvoDissection *d, Room *room)
{
  const SalvoGraph g = d->whole;
  const float      dense = DENSE * fmaxf(1, (float)g.edges / (float)g.n);
  SalvoIndex      *part = Take(room, g.n);
  uint64_t        *hash = (uint64_t *)room->next;

  FOR (v, g.n) {
    uint64_t sum = SalvoScramble(v);

    FOR_EDGES (e, g, v) sum += SalvoScramble(g.neighbor[e]);
    hash[v] = sum;
  }
  Sync(crew);
  FOR (v, g.n) {
    SalvoIndex first = v;

    FOR_EDGES (e, g, v) first = hash[g.neighbor[e]] == hash[v] ? Least(first, g.neighbor[e]) : first;
    part[v] = first;
  }
  Sync(crew);
  FOR (v, g.n) {
    if ((d->twin[v] = part[part[v]] == part[v] ? part[v] : v) == v) continue;
    Increase(&g.weight[part[v]], g.weight[v]);
    g.weight[v] = 0;
  }
  Sync(crew);
  FOR (v, g.n) part[v] = !g.weight[v] || (float)(g.end[v] - g.begin[v]) > dense ? SEPARATOR : 0;
  Sync(crew);
  return part;
}
