/* Patterns of grids, of bands, of edge lists and of power-law graphs. */
#include "graph.h"

PetscErrorCode GraphFromEdges(PetscInt n, PetscCount edges, const PetscInt ends[], PetscBool undirected, Graph *graph)
{
  const PetscCount step = undirected ? 1 : 2;
  PetscInt        *next, total, kept = 0;

  PetscFunctionBeginUser;
  PetscCall(PetscIntCast(undirected ? 2 * edges + n : edges, &total));
  graph->n = n;
  PetscCall(PetscCalloc1(n + 1, &graph->start));
  PetscCall(PetscMalloc1(total, &graph->column));
  PetscCall(PetscMalloc1(n, &next));
  for (PetscCount k = 0; k < 2 * edges; k += step) graph->start[ends[k] + 1]++;
  for (PetscInt i = 0; i < n; i++) {
    graph->start[i + 1] += graph->start[i] + undirected;
    next[i] = graph->start[i];
    if (undirected) graph->column[next[i]++] = i;
  }
  for (PetscCount k = 0; k < 2 * edges; k += step) graph->column[next[ends[k]]++] = ends[k ^ 1];
  for (PetscInt i = 0; i < n; i++) {
    PetscInt *row = graph->column + graph->start[i], length = next[i] - graph->start[i];

    PetscCall(PetscSortRemoveDupsInt(&length, row));
    PetscCall(PetscArraymove(graph->column + kept, row, length));
    graph->start[i] = kept;
    kept += length;
  }
  graph->start[n] = kept;
  PetscCall(PetscFree(next));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode GraphFromGrid(int dimension, PetscInt side, PetscInt length, PetscBool box, PetscInt block, Graph *graph)
{
  const PetscInt height = dimension == 3 ? side : length, depth = dimension == 3 ? length : 1;
  PetscInt       capacity, count = 0;

  PetscFunctionBeginUser;
  PetscCheck((double)side * height * depth * block * block * (box ? 27 : 2 * dimension + 1) < (double)PETSC_INT_MAX, PETSC_COMM_SELF,
             PETSC_ERR_ARG_OUTOFRANGE, "A grid of side %" PetscInt_FMT " has too many entries for PetscInt", length);
  graph->n = side * height * depth * block;
  capacity = graph->n * block * (box ? 27 : 2 * dimension + 1);
  PetscCall(PetscCalloc1(graph->n + 1, &graph->start));
  PetscCall(PetscMalloc1(capacity, &graph->column));
  for (PetscInt row = 0; row < graph->n; row++) {
    const PetscInt node = row / block, x = node % side, y = node / side % height, z = node / side / height;

    for (PetscInt k = PetscMax(z - 1, 0); k < PetscMin(z + 2, depth); k++)
      for (PetscInt j = PetscMax(y - 1, 0); j < PetscMin(y + 2, height); j++)
        for (PetscInt i = PetscMax(x - 1, 0); i < PetscMin(x + 2, side); i++) {
          if (!box && (i != x) + (j != y) + (k != z) > 1) continue;
          for (PetscInt c = 0; c < block; c++) graph->column[count++] = ((k * height + j) * side + i) * block + c;
        }
    graph->start[row + 1] = count;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode GraphFromBand(PetscInt n, PetscInt halfWidth, Graph *graph)
{
  PetscInt capacity, count = 0;

  PetscFunctionBeginUser;
  PetscCall(PetscIntCast((PetscInt64)n * PetscMin(2 * (PetscInt64)halfWidth + 1, n), &capacity));
  graph->n = n;
  PetscCall(PetscCalloc1(n + 1, &graph->start));
  PetscCall(PetscMalloc1(capacity, &graph->column));
  for (PetscInt i = 0; i < n; graph->start[++i] = count)
    for (PetscInt j = PetscMax(i - halfWidth, 0); j < PetscMin(i + halfWidth + 1, n); j++) graph->column[count++] = j;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Each 20 vertices are five of the line and 15 loads on the first of those. */
PetscErrorCode GraphFromFeeder(PetscInt n, Graph *graph)
{
  PetscInt *ends;

  PetscFunctionBeginUser;
  PetscCall(PetscCalloc1(2 * (size_t)n, &ends));
  for (PetscInt i = 1; i < n; i++) {
    const PetscInt place = i % 20;

    ends[2 * i] = i;
    ends[2 * i + 1] = place == 0 ? i - 16 : place < 5 ? i - 1 : i - place;
  }
  PetscCall(GraphFromEdges(n, n, ends, PETSC_TRUE, graph));
  PetscCall(PetscFree(ends));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Graph500's parameters: 16 edges a vertex, quadrants taken 57, 19, 19 and 5 times in 100, and vertices renamed at random. */
PetscErrorCode GraphFromRMAT(PetscInt scale, Graph *graph)
{
  PetscInt *ends, *name;
  uint64_t  state = 0;

  PetscFunctionBeginUser;
  PetscCheck(scale <= 26, PETSC_COMM_SELF, PETSC_ERR_ARG_OUTOFRANGE, "rmat takes the logarithm of the vertex count, at most 26");
  const PetscInt   n = (PetscInt)1 << scale;
  const PetscCount edges = 16 * (PetscCount)n;

  PetscCall(PetscMalloc2(2 * edges, &ends, n, &name));
  for (PetscInt i = 0; i < n; i++) {
    const PetscInt j = (PetscInt)(RandomUniform(&state) * (i + 1));

    name[i] = i == j ? i : name[j];
    name[j] = i;
  }
  for (PetscCount k = 0; k < edges; k++) {
    PetscInt from = 0, to = 0;
    uint64_t bits = 0;

    for (PetscInt level = 0; level < scale; level++, bits >>= 16) {
      if (level % 4 == 0) bits = Hash(Hash(++state));
      const int percent = (int)((bits & 0xffff) * 100 >> 16);

      from = 2 * from + (percent >= 76);
      to = 2 * to + ((percent >= 57) ^ (percent >= 76) ^ (percent >= 95));
    }
    ends[2 * k] = name[from];
    ends[2 * k + 1] = name[to];
  }
  PetscCall(GraphFromEdges(n, edges, ends, PETSC_FALSE, graph));
  PetscCall(PetscFree2(ends, name));
  PetscFunctionReturn(PETSC_SUCCESS);
}
