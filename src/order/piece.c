/* Weighted graphs: their subgraphs and contractions. */
#include "dissection.h"

/* With room for one edge more, which lets a loop write an edge before it knows whether to keep it. */
static bool Allocate(SalvoIndex n, SalvoIndex edges, PetscBool contracted, SalvoPiece *graph)
{
  const size_t room = (size_t)edges + 1;

  *graph = (SalvoPiece){.n = n};
  SalvoTry(graph->start = malloc((3 * (size_t)n + 1 + (contracted ? 2 : 1) * room) * sizeof(SalvoIndex)));
  graph->start[0] = 0;
  graph->weight = graph->start + n + 1;
  graph->label = graph->weight + n;
  graph->neighbor = graph->label + n;
  if (contracted) graph->strength = graph->neighbor + room;
  return true;
}

void SalvoPieceFree(SalvoPiece *graph)
{
  free(graph->start);
  graph->start = NULL;
}

/* The subgraphs of parts 0 and 1. number is workspace for each vertex. */
bool SalvoPieceExtract(const SalvoPiece *graph, const uint8_t *part, SalvoIndex *number, SalvoPiece sides[2])
{
  const SalvoPiece g = *graph;
  SalvoIndex       vertices[3] = {0}, edges[3] = {0};

  for (SalvoIndex v = 0; v < g.n; v++) {
    number[v] = part[v] == SALVO_SEPARATOR ? -1 : vertices[part[v]]++;
    edges[part[v]] += g.start[v + 1] - g.start[v];
  }
  for (int p = 0; p < 2; p++) SalvoTry(Allocate(vertices[p], edges[p], PETSC_FALSE, &sides[p]));
  for (SalvoIndex v = 0; v < g.n; v++) {
    if (part[v] == SALVO_SEPARATOR) continue;
    SalvoPiece *side = &sides[part[v]];
    SalvoIndex  kept = side->start[number[v]];

    for (SalvoIndex e = g.start[v], end = g.start[v + 1]; e < end; e++) kept += (side->neighbor[kept] = number[g.neighbor[e]]) >= 0;
    side->start[number[v] + 1] = kept;
    side->total += side->weight[number[v]] = g.weight[v];
    side->label[number[v]] = g.label[v];
  }
  return true;
}

/* Makes one vertex of each group. Groups are numbered in the order of their first vertices, from which next leads through the others
   to -1. The labels of the result are those first vertices. */
bool SalvoPieceContract(const SalvoPiece *graph, const SalvoIndex *next, const SalvoIndex *group, SalvoIndex groups, SalvoPiece *contracted)
{
  const SalvoPiece g = *graph;
  SalvoPiece       c;
  SalvoIndex      *at, edges = 0; /* the latest edge to each group */

  SalvoTry(Allocate(groups, g.start[g.n], PETSC_TRUE, &c));
  if (!(at = malloc(groups * sizeof(*at)))) {
    SalvoPieceFree(&c);
    return false;
  }
  for (SalvoIndex k = 0; k < groups; k++) at[k] = -1;
  for (SalvoIndex first = 0, k = 0; first < g.n; first++) {
    const SalvoIndex begin = edges, spare = g.start[g.n];

    if (group[first] != k) continue;
    c.weight[k] = 0;
    c.label[k] = first;
    /* Edges inside the group fall on the spare one. */
    at[k] = spare;
    c.strength[spare] = 0;
    for (SalvoIndex v = first; v >= 0; v = next[v]) {
      c.weight[k] += g.weight[v];
      for (SalvoIndex e = g.start[v], end = g.start[v + 1]; e < end; e++) {
        const SalvoIndex other = group[g.neighbor[e]], isNew = at[other] < begin, to = isNew ? edges : at[other];

        c.neighbor[edges] = other;
        c.strength[edges] = 0;
        c.strength[at[other] = to] += g.strength ? g.strength[e] : 1;
        edges += isNew;
      }
    }
    at[k] = -1;
    c.start[++k] = edges;
  }
  c.total = g.total;
  *contracted = c;
  free(at);
  return true;
}
