/* One step of a nested dissection: cuts a piece, puts the separator at the end of its range, and makes pieces of the sides. */
#pragma once

#include "cut.h"
#include "leaf.h"

CREW SalvoGraph PieceGraph(const SalvoDissection *d, const SalvoPiece *piece)
{
  const SalvoGraph store = d->stores[piece->store];
  const SalvoIndex k = piece->first;
  const SalvoGraph g = {piece->n,        piece->edges,   piece->total, store.begin + k, store.end + k, store.weight + k,
                        store.label + k, store.neighbor, NULL};

  return g;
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
