/* What the steps of SalvoPlanCreate() hand to one another. */
#pragma once

#include <salvo/private/symbolic.h>

/* A node of the order, in the elimination tree. */
typedef struct {
  SalvoIndex parent, child, sibling; /* or -1; the first child is the latest one */
  SalvoIndex pivots, entries;        /* of A: those that it assembles. Both grow as it absorbs other nodes. */
  SalvoIndex border;                 /* rows below it in its columns of the factor */
  union {
    struct {               /* until the borders are counted */
      SalvoIndex previous; /* the last of its earlier neighbours to be counted */
      SalvoIndex later;    /* in lists: its later neighbours */
      SalvoIndex top;      /* its number among the tops, or -1 */
    };
    struct {           /* afterwards */
      SalvoIndex into; /* the later node that absorbed it; for the head of a front, its draft */
      SalvoIndex end;  /* of its positions; until they are placed, counted from the end of that node's */
      float      zeros;
    };
  };
} SalvoNode;

/* Each thread takes a chunk of consecutive nodes. A node whose subtree reaches below its chunk is a top, and waits for all the others.
   Nested dissection leaves few of those. */
enum {
  SALVO_NODE_TOP = 1,
  SALVO_NODE_ROOT = 2,     /* the root of a subtree inside a chunk */
  SALVO_NODE_RESERVED = 4, /* only a top may be its parent */
  SALVO_NODE_HEIR = 8,     /* it joins its parent without zeros */
  SALVO_NODE_HEAD = 16     /* nothing absorbed it */
};

typedef struct {
  SalvoPlan          *plan;
  const SalvoPattern *pattern;
  const SalvoIndex   *kept; /* or NULL */
  const SalvoOrder   *order;
  SalvoMirrors        mirrors;
  int                 threads, chunks;

  SalvoNode  *nodes;
  SalvoIndex *link;  /* [nodes] towards the root of a subtree that is done */
  uint8_t    *flags; /* [nodes] */
  SalvoIndex *tops, topCount;
  SalvoIndex *lists;                             /* of nodes, each ended by -1 */
  SalvoIndex  listStart[SALVO_MOST_THREADS + 1]; /* by chunk */

  bool       *paired;     /* [n] by position: the second of a 2x2 pivot. NULL if there is none. */
  SalvoIndex *entryStart; /* [fronts + 1] */
  SalvoIndex *firstTile;  /* [fronts] in tileStart */
  SalvoIndex *tileStart;  /* in entries; each front has one more than its tiles */
} SalvoPlanner;

/* How freely a plan spends memory on speed: 1 for the smallest matrices, and falling to 0 where memory begins to matter. */
static inline double SalvoLavishness(SalvoIndex n)
{
  return PetscMax(1 - PetscSqr(n / 1e5), 0);
}

/* Most paths are short, and taking two links regardless saves mispredicted branches. */
static inline SalvoIndex SalvoFindRoot(SalvoIndex *link, SalvoIndex v)
{
  SalvoIndex root = link[link[v]];

  while (link[root] != root) root = link[root] = link[link[root]];
  return link[v] = root;
}

/* An order scatters the rows, so those after rows[k] are fetched ahead, in three dependent steps: the last is the tables' items for them. */
static inline __attribute__((always_inline)) void SalvoPrefetchRows(const SalvoPattern *A, const SalvoIndex *rows, SalvoIndex k,
                                                                    const SalvoIndex *byColumn, const SalvoIndex *byEntry)
{
  if (k + 24 >= A->n) return;

  const SalvoIndex *far = A->start + rows[k + 12], *near = A->start + rows[k + 5];

  __builtin_prefetch(A->start + rows[k + 24]);
  for (int end = 0; end < 2; end++) {
    __builtin_prefetch(A->column + far[end] - end);
    if (byEntry) __builtin_prefetch(byEntry + far[end] - end);
    if (near[0] < near[1]) __builtin_prefetch(byColumn + A->column[near[end] - end]);
  }
}

/* Siblings sort by border, then by number. */
typedef uint64_t SalvoSibling;

static inline SalvoSibling SalvoSiblingOf(SalvoIndex number, SalvoIndex border)
{
  return (uint64_t)border << 32 | (uint32_t)number;
}

static inline SalvoIndex SalvoSiblingNumber(SalvoSibling sibling)
{
  return (SalvoIndex)(sibling & INT32_MAX);
}

/* A strip ends one row early rather than split a 2x2 pivot. */
static inline SalvoIndex SalvoStripEnd(const SalvoPlanner *p, const SalvoFront *front, SalvoIndex first)
{
  const SalvoIndex end = first + front->tile;

  if (first >= front->pivots) return PetscMin(end, front->pivots + front->borderRows);
  return end >= front->pivots ? front->pivots : end - (p->paired && p->paired[front->first + end]);
}

/* The tiles of a front's factors, side 0 before side 1. */
static inline SalvoIndex SalvoTileNumber(const SalvoFront *front, SalvoIndex rowStrip, SalvoIndex columnStrip, int sides)
{
  return (columnStrip * front->strips + rowStrip) * sides;
}

PETSC_INTERN PetscErrorCode SalvoIndexCast(SalvoOffset count, SalvoIndex *index);
PETSC_INTERN void           SalvoSortSiblings(SalvoSibling *family, SalvoIndex size);
PETSC_INTERN double         SalvoAllowance(const SalvoPlan *plan);

/* The steps, in order. */
PETSC_INTERN PetscErrorCode SalvoPlanTree(SalvoPlanner *p);
PETSC_INTERN PetscErrorCode SalvoPlanCounts(SalvoPlanner *p);
PETSC_INTERN PetscErrorCode SalvoPlanMergers(SalvoPlanner *p);
PETSC_INTERN PetscErrorCode SalvoPlanFamilies(SalvoPlanner *p);
PETSC_INTERN PetscErrorCode SalvoPlanPositions(SalvoPlanner *p);
PETSC_INTERN PetscErrorCode SalvoPlanTables(SalvoPlanner *p);
PETSC_INTERN PetscErrorCode SalvoPlanAssembly(SalvoPlanner *p);
PETSC_INTERN PetscErrorCode SalvoPlanStrips(SalvoPlanner *p);
PETSC_INTERN PetscErrorCode SalvoPlanLevels(SalvoPlan *plan);
PETSC_INTERN PetscErrorCode SalvoPlanMemory(const SalvoPlanner *p);
PETSC_INTERN PetscErrorCode SalvoPlanTasks(const SalvoPlanner *p);
PETSC_INTERN PetscErrorCode SalvoPlanSteps(SalvoPlan *plan);
