/* One step of a nested dissection: cuts a piece, puts the separator at the end of its range, and makes pieces of the sides. */
#pragma once

#include "leaf.h"
#include "levels.h"
#include "multilevel.h"

/* Coarsening costs several times as much as the levels. It is tried where factoring the separator outweighs a pass over the piece,
   unless the separator is narrow or below this share of one above it, or coarsening has lost to the levels so many times in a row, or
   once clearly. It is always tried where the best level is lopsided. */
#define PASS_COST   3.0f /* for each edge */
#define NARROW      32.0f
#define SIGNIFICANT 0.12f
#define MAX_LOSSES  3
#define CLEAR_LOSS  1.2f

/* A level that costs this many times as much as the other cut is not worth improving. */
#define HOPELESS 1.4f

/* After so many cuts in a row that leave this share on one side, a piece has no separators to speak of. */
#define MAX_LOPSIDED 8
#define LOPSIDED     0.9f

/* A vertex with this many times the mean degree would be in some separator anyway, and hides the graph's shape. It goes last. */
#define DENSE 20
#define HUB   3 /* times the mean degree */

CREW SalvoGraph PieceGraph(const SalvoDissection *d, const SalvoPiece *piece)
{
  const SalvoGraph store = d->stores[piece->store];
  const SalvoIndex k = piece->first;
  const SalvoGraph g = {piece->n,        piece->edges,   piece->total, store.begin + k, store.end + k, store.weight + k,
                        store.label + k, store.neighbor, NULL};

  return g;
}

CREW bool IsLopsided(const SalvoGraph *g, Cut cut)
{
  return (float)Most(cut.weight[0], cut.weight[1]) > LOPSIDED * (float)g->total;
}

/* A wider separator is worth more cycles. */
CREW int Cycles(float size)
{
  return Least(20, 1 + (int)(0.7f * sqrtf(size)));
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

/* Minimum degree does better on a network of hubs, which hold a third of the edges' ends, with a quarter of the vertices in its fringe. */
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
  return Total(crew, 0) > g.edges / 3 && Total(crew, 1) > g.n / 4;
}

/* Returns the parts, and adds to the piece's history. */
CREW SalvoIndex *CutPiece(Crew *crew, const SalvoGraph g, Room *room, SalvoPiece *piece, Cut *cut)
{
  SalvoIndex *part = Take(room, g.n), *coarsePart = Take(room, g.n);
  Cut         coarse = {{0, 0, 0}};

  if (!piece->largest && IsNetwork(crew, g)) return part;
  if (!CutByLevels(crew, g, *room, piece->latest, part, cut)) {
    CutBetweenComponents(crew, g, *room, part, cut);
    if (cut->weight[1]) return part;
  }

  const bool  found = Cost(*cut) < INFINITY;
  const float size = (float)(found ? cut->weight[SEPARATOR] : piece->latest);
  const bool  matters = size * size * size > PASS_COST * (float)g.edges && size > fmaxf(NARROW, SIGNIFICANT * (float)piece->largest);
  const bool  coarsen = (matters && piece->losses < MAX_LOSSES) || !found || IsLopsided(&g, *cut);

  if (coarsen) coarse = CutByCoarsening(crew, g, *room, Cycles(size), coarsePart);
  if (Cost(*cut) < HOPELESS * Cost(coarse)) *cut = Polish(crew, g, *room, matters ? Cycles(size) : PATIENCE, part, *cut);

  const bool lost = Cost(*cut) <= Cost(coarse);

  if (coarsen) piece->losses = !lost ? 0 : Cost(coarse) > CLEAR_LOSS * Cost(*cut) ? MAX_LOSSES : piece->losses + 1;
  if (!lost) *cut = coarse;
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

/* One count for each side, in the halves of a word. */
CREW uint64_t ForSide(SalvoIndex side, SalvoIndex count)
{
  return side == SEPARATOR ? 0 : (uint64_t)count << 32 * side;
}

CREW SalvoIndex OfSide(SalvoIndex side, uint64_t counts)
{
  return (SalvoIndex)(counts >> 32 * side);
}

/* Vertices keep their order. Tallies 0 and 1 get the sides' edges, and 2 and 3 their weights. */
CREW void CopySides(Crew *crew, const SalvoGraph g, const SalvoGraph to, const SalvoPiece sides[2], const SalvoIndex *part,
                    const uint64_t *number, const uint64_t *offset, SalvoIndex *separator)
{
  SalvoIndex edges = 0, weight = 0, secondEdges = 0, secondWeight = 0;

  FOR (v, g.n) {
    const SalvoIndex side = part[v], label = g.label ? g.label[v] : v;

    if (side == SEPARATOR) {
      separator[v - OfSide(0, number[v]) - OfSide(1, number[v])] = label;
      continue;
    }

    const SalvoIndex k = (side ? sides[1].first : sides[0].first) + OfSide(side, number[v]);
    const SalvoIndex begin = (side ? sides[1].firstEdge : sides[0].firstEdge) + OfSide(side, offset[v]);
    SalvoIndex       end = begin;

    FOR_EDGES (e, g, v) {
      const SalvoIndex u = g.neighbor[e];

      to.neighbor[end] = OfSide(side, number[u]);
      end += part[u] == side;
    }
    to.begin[k] = begin;
    to.end[k] = end;
    to.label[k] = label;
    edges += end - begin;
    weight += to.weight[k] = g.weight[v];
    secondEdges += side * (end - begin);
    secondWeight += side * g.weight[v];
  }
  IncreaseCommon(Tally(crew, 0), edges - secondEdges);
  IncreaseCommon(Tally(crew, 1), secondEdges);
  IncreaseCommon(Tally(crew, 2), weight - secondWeight);
  IncreaseCommon(Tally(crew, 3), secondWeight);
  Sync(crew);
}

CREW void Divide(Crew *crew, const SalvoDissection *d, const SalvoGraph g, Room room, const SalvoIndex *part, SalvoPiece sides[2])
{
  uint64_t *number = (uint64_t *)Take(&room, 2 * (SalvoOffset)g.n), *offset = (uint64_t *)room.next;

  FOR (v, g.n) {
    number[v] = ForSide(part[v], 1);
    offset[v] = ForSide(part[v], g.end[v] - g.begin[v]);
  }

  const uint64_t vertices = Scan(crew, number, g.n);

  sides[1].firstEdge += OfSide(0, Scan(crew, offset, g.n));
  sides[1].first += OfSide(0, vertices);
  CopySides(crew, g, d->stores[1 - sides[0].store], sides, part, number, offset, d->sequence + sides[1].first + OfSide(1, vertices));
  for (int k = 0; k < 2; k++) {
    SalvoPiece *side = &sides[k];

    side->store = 1 - side->store;
    side->n = OfSide(k, vertices);
    side->edges = Total(crew, k);
    side->total = Total(crew, 2 + k);
    side->kind = !side->n                                                 ? SALVO_PIECE_EMPTY
                 : side->total <= LEAF_WEIGHT || side->n <= LEAF_VERTICES ? SALVO_PIECE_LEAF
                                                                          : SALVO_PIECE_OPEN;
  }
}

CREW_STEP void SplitOnce(Crew *crew, const SalvoDissection *d, SalvoPiece piece, SalvoIndex *workspace, SalvoPiece sides[2])
{
  const bool        whole = piece.kind == SALVO_PIECE_WHOLE;
  const SalvoGraph  g = whole ? d->whole : PieceGraph(d, &piece);
  Room              room = {workspace, workspace + SalvoPieceRoom(&piece)};
  Cut               cut = {{0, 0, 0}};
  const SalvoIndex *part = whole ? CutWhole(crew, d, &room) : CutPiece(crew, g, &room, &piece, &cut);

  sides[0] = sides[1] = piece;
  if (whole || (Cost(cut) < INFINITY && piece.lopsided <= MAX_LOPSIDED)) Divide(crew, d, g, room, part, sides);
  else {
    FOR (v, g.n) d->sequence[piece.first + v] = g.label[v];
    sides[0].kind = SALVO_PIECE_UNCUT;
    sides[1].kind = SALVO_PIECE_EMPTY;
  }
}

/* Sweeping away crumbs is too little for a launch, so what they leave is cut at once. */
CREW void Split(Crew *crew, const SalvoDissection *d, SalvoPiece piece, SalvoIndex *workspace, SalvoPiece sides[SALVO_SIDES])
{
  SplitOnce(crew, d, piece, workspace, sides);
  sides[2] = sides[1];
  if (sides[0].kind == SALVO_PIECE_OPEN && sides[0].n + sides[1].n == piece.n && sides[1].n && sides[0].total > 2 * sides[1].total)
    SplitOnce(crew, d, sides[0], workspace, sides);
  else sides[1].kind = SALVO_PIECE_EMPTY;
}

CREW void OrderLeafPiece(const SalvoDissection *d, const SalvoPiece *piece, Leaf *leaf)
{
  OrderLeaf(&d->whole, d->stores[piece->store].label + piece->first, piece->n, leaf, d->sequence + piece->first);
}
