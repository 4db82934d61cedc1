/* Finds a separator of a connected graph by contracting it several times, growing cuts in the smallest graph, and improving them at
   each finer scale. Many cuts are tried while that is cheap, and only the best go on. */
#pragma once

#include "coarsen.h"
#include "edges.h"

#define GROWING_CYCLES 6

/* A graph has long links if its contraction has this many times its mean degree, and more than a mesh in three dimensions. Its sides need
   only the former. Cuts by edges then take so many cycles at the first scale and at each other. */
#define DEGREE_GROWTH     1.5f
#define MESH_DEGREE       15.0f
#define FIRST_EDGE_CYCLES 24
#define OTHER_EDGE_CYCLES 4

/* So many cuts are tried. Together they have at most this share of the piece's vertices, or all of a small piece's. */
#define MOST_TRIALS 16
#define TRIAL_SHARE 4
#define SMALL_PIECE 4096

/* Cuts of one scale. */
typedef struct {
  int         count;
  SalvoIndex *part; /* [count][vertices] */
  Cut        *cut;  /* [count] */
} Trials;

CREW int TrialCount(SalvoIndex vertices, SalvoIndex pieceVertices)
{
  return Most(1, Least(MOST_TRIALS, Most(pieceVertices / TRIAL_SHARE, Least(pieceVertices, SMALL_PIECE)) / vertices));
}

/* A cut starts as one vertex of separator, from which side 0 grows. */
CREW Cut Sow(Crew *crew, const SalvoGraph g, int trial, SalvoIndex *part)
{
  const SalvoIndex root = (SalvoIndex)(Chance(trial, g.n) % (uint32_t)g.n);
  const Cut        cut = {{0, g.total - g.weight[root], g.weight[root]}};

  FOR (v, g.n) part[v] = v == root ? SEPARATOR : 1;
  return cut;
}

/* Takes over the coarse cut that has this place among them, by cost. */
CREW Cut Project(Crew *crew, const Scale *scale, const Trials coarse, int place, SalvoIndex *part)
{
  FOR (trial, coarse.count) {
    const float cost = Cost(coarse.cut[trial]);
    int         better = 0;

    for (int k = 0; k < coarse.count; k++) better += k < trial ? Cost(coarse.cut[k]) <= cost : Cost(coarse.cut[k]) < cost;
    if (better == place) Raise(Tally(crew, 0), trial);
  }
  Sync(crew);

  const SalvoIndex trial = Total(crew, 0), *group = scale->group, *from = coarse.part + trial * scale->graph.n;

  FOR (v, scale->finer->graph.n) part[v] = from[group[v]];
  return coarse.cut[trial];
}

/* Makes and improves the cuts of a scale, each with a crew of its own. coarser is NULL for the first. */
CREW void Try(Crew *crew, const SalvoGraph g, const Trials trials, const Scale *coarser, const Trials coarse, SalvoIndex *room,
              Effort effort, bool byEdges)
{
  Crew      own;
  const int crews = Share(crew, trials.count, g.n, &own);

  for (int trial = own.number; trial < trials.count; trial += crews) {
    SalvoIndex *part = trials.part + trial * g.n, *ownRoom = room + IMPROVE_ROOM * (SalvoOffset)own.number * g.n;
    const Cut   cut = coarser   ? Project(&own, coarser, coarse, trial, part)
                      : byEdges ? Scatter(&own, g, trial, part)
                                : Sow(&own, g, trial, part);

    if (byEdges)
      ImproveEdges(&own, g, part, cut, ownRoom, coarser ? OTHER_EDGE_CYCLES : FIRST_EDGE_CYCLES, Chance(trial, g.n), &trials.cut[trial]);
    else Improve(&own, g, part, cut, ownRoom, effort, Chance(trial, g.n), &trials.cut[trial]);
  }
  Sync(crew);
}

CREW bool HasLongLinks(const SalvoGraph g, const SalvoGraph contraction, bool inherited)
{
  return (float)contraction.edges > fmaxf(inherited ? 0 : MESH_DEGREE, DEGREE_GROWTH * (float)g.edges / (float)g.n) * (float)contraction.n;
}

/* cycles is the effort at the finest scale. *linked is as in SalvoPiece. */
CREW_STEP Cut CutByCoarsening(Crew *crew, const SalvoGraph g, Room room, int cycles, SalvoIndex *part, SalvoIndex *linked)
{
  SalvoIndex  *scratch = Take(&room, IMPROVE_ROOM * (SalvoOffset)g.n), *otherPart = Take(&room, g.n);
  Trials       trials = {0, part, (Cut *)Take(&room, 3 * MOST_TRIALS)}, coarse = {0, otherPart, (Cut *)Take(&room, 3 * MOST_TRIALS)};
  Scale       *finest = (Scale *)Take(&room, sizeof(Scale) / sizeof(SalvoIndex));
  const Scale *scale = finest, *coarser = NULL;
  int          depth = 0;

  if (!Rank(crew)) finest->graph = g;
  Sync(crew);
  for (const Scale *next; (next = Coarsen(crew, scale, scratch, &room)); depth++) scale = next;

  const bool byEdges = HasLongLinks(g, scale->graph, *linked);

  *linked = byEdges;
  /* The two sets of cuts take turns, and the last turn is part's. */
  if (depth % 2) trials.part = otherPart, coarse.part = part;
  for (; depth >= 0; depth--, coarser = scale, scale = scale->finer) {
    const Effort effort = {coarser ? 1 : GROWING_CYCLES, coarser && depth ? cycles / 2 : cycles};
    const Trials spent = coarse;

    trials.count = TrialCount(scale->graph.n, g.n);
    Try(crew, scale->graph, trials, coarser, coarse, scratch, effort, byEdges);
    coarse = trials;
    trials = spent;
  }
  if (byEdges) {
    const Effort effort = {1, cycles};

    Improve(crew, g, part, Cover(crew, g, part, coarse.cut[0]), scratch, effort, 0, coarse.cut);
  }

  const Cut cut = coarse.cut[0];

  Sync(crew);
  return cut;
}
