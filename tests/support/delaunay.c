/* Delaunay meshes of random points in the unit square or cube, by Bowyer and Watson's insertion. Random points are far enough from
   degenerate that plain floating point decides every test. */
#include "graph.h"

enum { MAX_CAVITY = 4096, NONE = -1 };

typedef struct {
  double   x[3];
  uint32_t curve; /* position along the Z-order curve */
} Point;

typedef struct {
  int    vertex[4];
  int    neighbour[4]; /* across from each vertex */
  int    removedBy;    /* the point whose cavity took it, or NONE while it is in the mesh */
  double centre[3];    /* of its circumsphere, relative to vertex 0 */
} Cell;

typedef struct {
  uint64_t ridge; /* its vertices other than the new point */
  int      cell, side;
} OpenFace;

typedef struct {
  int      dimension;
  Point   *points; /* the mesh's, then the corners of a simplex around them */
  Cell    *cells;
  int      cellCount, capacity;
  int      unused; /* head of the list of removed cells, linked through neighbour[0] */
  int      newest;
  int      cavity[MAX_CAVITY];
  OpenFace open[MAX_CAVITY];
  int      openCount;
} Mesh;

static double Dot(const double a[3], const double b[3])
{
  return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}

/* Negative if the point is inside the cell's circumsphere. */
static double Power(const Mesh *mesh, int cell, int point)
{
  const Cell   *c = &mesh->cells[cell];
  const double *p = mesh->points[point].x, *origin = mesh->points[c->vertex[0]].x;
  const double  offset[3] = {p[0] - origin[0], p[1] - origin[1], p[2] - origin[2]};

  return Dot(offset, offset) - 2 * Dot(offset, c->centre);
}

/* Solves 2 e_k . centre = |e_k|^2 for the edges e_k from vertex 0, by Cramer's rule. A triangle's third edge is the plane's normal. */
static void SetCentre(const Mesh *mesh, Cell *cell)
{
  double edge[3][3] = {[2] = {0, 0, 1}}, normal[3][3], length[3] = {};

  for (int k = 0; k < mesh->dimension; k++) {
    for (int i = 0; i < 3; i++) edge[k][i] = mesh->points[cell->vertex[k + 1]].x[i] - mesh->points[cell->vertex[0]].x[i];
    length[k] = Dot(edge[k], edge[k]);
  }
  for (int k = 0; k < 3; k++) {
    const double *a = edge[(k + 1) % 3], *b = edge[(k + 2) % 3];

    normal[0][k] = a[1] * b[2] - a[2] * b[1];
    normal[1][k] = a[2] * b[0] - a[0] * b[2];
    normal[2][k] = a[0] * b[1] - a[1] * b[0];
  }
  const double scale = 0.5 / (edge[0][0] * normal[0][0] + edge[0][1] * normal[1][0] + edge[0][2] * normal[2][0]);

  for (int i = 0; i < 3; i++) cell->centre[i] = scale * Dot(length, normal[i]);
}

/* The power falls with each step towards the point, so a greedy walk reaches a cell whose circumsphere holds it. */
static int Locate(const Mesh *mesh, int point)
{
  int    best = mesh->newest, cell = NONE;
  double least = Power(mesh, best, point);

  while (least >= 0 && best != cell) {
    cell = best;
    for (int side = 0; side <= mesh->dimension; side++) {
      const int    other = mesh->cells[cell].neighbour[side];
      const double power = other == NONE ? least : Power(mesh, other, point);

      if (power < least) best = other;
      least = PetscMin(least, power);
    }
  }
  return best;
}

/* Joins a new cell's face to the other new cell that shares it, or leaves it open until that one comes. */
static void Join(Mesh *mesh, int cell, int side, int apex)
{
  uint64_t low = UINT32_MAX, high = 0;

  for (int k = 0; k <= mesh->dimension; k++) {
    if (k == side || k == apex) continue;
    low = PetscMin(low, (uint64_t)mesh->cells[cell].vertex[k]);
    high = PetscMax(high, (uint64_t)mesh->cells[cell].vertex[k]);
  }
  for (int k = mesh->openCount - 1; k >= 0; k--) {
    const OpenFace face = mesh->open[k];

    if (face.ridge != (low << 32 | high)) continue;
    mesh->cells[cell].neighbour[side] = face.cell;
    mesh->cells[face.cell].neighbour[face.side] = cell;
    mesh->open[k] = mesh->open[--mesh->openCount];
    return;
  }
  mesh->open[mesh->openCount++] = (OpenFace){low << 32 | high, cell, side};
}

/* Makes the cell between the point and one face of the cavity's boundary. */
static void Cone(Mesh *mesh, int point, int removed, int apex)
{
  const int cell = mesh->unused == NONE ? mesh->cellCount++ : mesh->unused, outside = mesh->cells[removed].neighbour[apex];
  Cell     *c = &mesh->cells[cell];

  if (cell == mesh->unused) mesh->unused = c->neighbour[0];
  *c = mesh->cells[removed];
  c->vertex[apex] = point;
  c->removedBy = NONE;
  SetCentre(mesh, c);
  for (int side = 0; side <= mesh->dimension; side++) {
    if (outside != NONE && mesh->cells[outside].neighbour[side] == removed) mesh->cells[outside].neighbour[side] = cell;
    if (side != apex) Join(mesh, cell, side, apex);
  }
  mesh->newest = cell;
}

static PetscErrorCode Insert(Mesh *mesh, int point)
{
  int size = 1;

  PetscFunctionBeginUser;
  mesh->cavity[0] = Locate(mesh, point);
  mesh->cells[mesh->cavity[0]].removedBy = point;
  for (int k = 0; k < size; k++)
    for (int side = 0; side <= mesh->dimension; side++) {
      const int other = mesh->cells[mesh->cavity[k]].neighbour[side];

      if (other != NONE && mesh->cells[other].removedBy == point) continue;
      PetscCheck(PetscMax(size, mesh->openCount + 3) < MAX_CAVITY && mesh->cellCount < mesh->capacity, PETSC_COMM_SELF, PETSC_ERR_PLIB,
                 "The mesh outgrew its arrays");
      if (other == NONE || Power(mesh, other, point) >= 0) Cone(mesh, point, mesh->cavity[k], side);
      else mesh->cells[mesh->cavity[size++] = other].removedBy = point;
    }
  PetscCheck(!mesh->openCount, PETSC_COMM_SELF, PETSC_ERR_PLIB, "A cavity's boundary is not closed");
  for (int k = 0; k < size; k++) {
    mesh->cells[mesh->cavity[k]].neighbour[0] = mesh->unused;
    mesh->unused = mesh->cavity[k];
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static int CompareCurve(const void *a, const void *b)
{
  const uint32_t first = ((const Point *)a)->curve, second = ((const Point *)b)->curve;

  return (first > second) - (first < second);
}

/* Rounds of growing size keep the cavities small, and the curve's order within a round keeps the walks short. */
static void Scatter(Mesh *mesh, int n)
{
  uint64_t state = 0;

  for (Point *p = mesh->points; p < mesh->points + n; p++) {
    for (int i = 0; i < mesh->dimension; i++) p->x[i] = RandomUniform(&state);
    for (int bit = 9; bit >= 0; bit--)
      for (int i = 0; i < mesh->dimension; i++) p->curve = 2 * p->curve + ((uint32_t)(1024 * p->x[i]) >> bit & 1);
  }
  for (int end = n; end > 1; end /= 4) qsort(mesh->points + end / 4, (size_t)(end - end / 4), sizeof(Point), CompareCurve);
  mesh->cells[0].removedBy = NONE;
  for (int k = 0; k <= mesh->dimension; k++) {
    for (int i = 0; i < mesh->dimension; i++) mesh->points[n + k].x[i] = i == k ? 20 : -4;
    mesh->cells[0].vertex[k] = n + k;
    mesh->cells[0].neighbour[k] = NONE;
  }
  SetCentre(mesh, mesh->cells);
  mesh->cellCount = 1;
  mesh->unused = NONE;
}

PetscErrorCode GraphFromDelaunay(int dimension, PetscInt points, Graph *graph)
{
  Mesh      *mesh;
  PetscInt  *ends;
  PetscCount count = 0;

  PetscFunctionBeginUser;
  PetscCall(PetscNew(&mesh));
  mesh->dimension = dimension;
  /* Random points average 2 triangles or 6.8 tetrahedra each. */
  PetscCall(PetscCIntCast((PetscInt64)points * (dimension == 2 ? 2 : 7) + MAX_CAVITY, &mesh->capacity));
  PetscCall(PetscCalloc2(points + 4, &mesh->points, mesh->capacity, &mesh->cells));
  Scatter(mesh, (int)points);
  for (int point = 0; point < points; point++) PetscCall(Insert(mesh, point));

  PetscCall(PetscMalloc1((size_t)mesh->cellCount * dimension * (dimension + 1), &ends));
  for (const Cell *cell = mesh->cells; cell < mesh->cells + mesh->cellCount; cell++)
    for (int a = 0; a <= dimension && cell->removedBy == NONE; a++)
      for (int b = 0; b < a; b++) {
        if (cell->vertex[a] >= points || cell->vertex[b] >= points) continue;
        ends[count++] = cell->vertex[a];
        ends[count++] = cell->vertex[b];
      }
  PetscCall(GraphFromEdges(points, count / 2, ends, PETSC_TRUE, graph));
  PetscCall(PetscFree(ends));
  PetscCall(PetscFree2(mesh->points, mesh->cells));
  PetscCall(PetscFree(mesh));
  PetscFunctionReturn(PETSC_SUCCESS);
}
