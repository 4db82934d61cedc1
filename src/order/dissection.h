/* What the files of the nested dissection share. */
#pragma once

#include <salvo/private/order.h>

/* A weighted graph: the whole, a subgraph or a contraction. All its arrays are one allocation. */
typedef struct {
  SalvoIndex  n, total; /* vertices, and their weight */
  SalvoIndex *start;    /* [n + 1] */
  SalvoIndex *neighbor; /* [start[n]] */
  SalvoIndex *weight;   /* [n] unknowns */
  SalvoIndex *label;    /* [n] in a subgraph, the vertex of the whole */
  SalvoIndex *strength; /* [start[n]] of a contracted graph: the edges that each stands for; otherwise NULL */
} SalvoPiece;

#define SALVO_SEPARATOR 2

/* No edge joins parts 0 and 1. */
typedef struct {
  uint8_t   *part; /* [n] */
  SalvoIndex weight[3];
} SalvoCut;

/* Arrays of one item for each vertex of a piece, which hold nothing between calls. */
typedef struct {
  SalvoIndex *queue, *level, *levelWeight;
  SalvoIndex *members, *heap, *place, *moves; /* the last has twice as many */
  int64_t    *key;
} SalvoCutWork;

/* The largest piece that SalvoOrderLeaf() takes, in unknowns or else in vertices. */
#define SALVO_LEAF_WEIGHT   64
#define SALVO_LEAF_VERTICES 8

/* Pieces are ordered on several threads, which may not call PETSc. So functions that allocate return false when memory is short. */
#define SalvoTry(...)                                                                                                                      \
  do {                                                                                                                                     \
    if (!(__VA_ARGS__)) return false;                                                                                                      \
  } while (0)

/* piece.c */
PETSC_INTERN void SalvoPieceFree(SalvoPiece *graph);
PETSC_INTERN bool SalvoPieceExtract(const SalvoPiece *graph, const uint8_t *part, SalvoIndex *number, SalvoPiece sides[2]);
PETSC_INTERN bool SalvoPieceContract(const SalvoPiece *graph, const SalvoIndex *next, const SalvoIndex *group, SalvoIndex groups,
                                     SalvoPiece *contracted);

/* cut.c */
PETSC_INTERN double    SalvoCutCost(const SalvoIndex weight[3]);
PETSC_INTERN PetscBool SalvoCutChallenge(const SalvoPiece *graph, const SalvoCutWork *work, SalvoCut *candidate, SalvoCut *cut);

/* separator.c */
PETSC_INTERN void SalvoCutByLevels(const SalvoPiece *graph, const SalvoCutWork *work, SalvoIndex root, int sweeps, SalvoCut *cut);
PETSC_INTERN bool SalvoCutByCoarsening(const SalvoPiece *graph, const SalvoCutWork *work, SalvoCut *cut);

/* leaf.c. slot has a zero for each vertex of whole, before and after. */
PETSC_INTERN void SalvoOrderLeaf(const SalvoPiece *whole, const SalvoIndex *vertices, SalvoIndex count, SalvoIndex *slot,
                                 SalvoIndex *sequence);

/* ordering.c */
PETSC_INTERN bool SalvoMinimumDegree(const SalvoPattern *graph, SalvoIndex *sequence);

/* dissection.c */
PETSC_INTERN PetscErrorCode SalvoDissect(const SalvoPattern *graph, const SalvoOrder *order, SalvoIndex *sequence);
