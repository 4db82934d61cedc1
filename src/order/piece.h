/* What the host and the GPU both know of a nested dissection. */
#pragma once

#include <salvo/private/types.h>

/* A weighted graph: the whole, a piece or a contraction. The order of a vertex's neighbours decides nothing. */
typedef struct {
  SalvoIndex  n, edges, total; /* total is the weight of all vertices */
  SalvoIndex *begin, *end;     /* [n] each vertex's range in neighbor */
  SalvoIndex *weight;          /* [n] unknowns */
  SalvoIndex *label;           /* [n] of a piece: the vertex of the whole */
  SalvoIndex *neighbor;
  SalvoIndex *strength; /* of a contraction: the edges that each stands for; otherwise NULL */
} SalvoGraph;

typedef enum {
  SALVO_PIECE_EMPTY,
  SALVO_PIECE_WHOLE,
  SALVO_PIECE_OPEN,
  SALVO_PIECE_LEAF,
  SALVO_PIECE_UNCUT /* it has no separator to speak of, and its vertices stand in the sequence unordered */
} SalvoPieceKind;

/* A subgraph, which owns a range of the sequence and the same range of one store. Its sides take parts of that range in the other. */
typedef struct {
  SalvoPieceKind kind;
  SalvoIndex     store, first, firstEdge;
  SalvoIndex     n, edges, total;
  /* What it learns from the pieces that it was cut from. */
  SalvoIndex largest, latest; /* separator */
  SalvoIndex losses;          /* of coarsening against the levels, in a row */
  SalvoIndex lopsided;        /* cuts in a row */
  SalvoIndex network;         /* whether they were networks of hubs */
  SalvoIndex linked;          /* whether the last contraction showed long links */
} SalvoPiece;

typedef struct {
  SalvoGraph  whole, stores[2];
  SalvoIndex *twin;     /* [n] the first vertex with the same neighbours, which takes the weight of them all */
  SalvoIndex *sequence; /* [n] right behind twin: the result. The other twins come at its end. */
} SalvoDissection;

/* A piece is split by a number of consecutive thread blocks. */
typedef struct {
  SalvoPiece  piece;
  SalvoIndex  firstBlock, blocks;
  SalvoOffset room; /* where its workspace starts */
} SalvoSplitJob;

#define SALVO_SIDES         3    /* pieces that a job leaves, some of them empty */
#define SALVO_SPLIT_THREADS 1024 /* of a block, at most; a multiprocessor holds that many in all */
#define SALVO_BOARD_BYTES   512  /* for each block that shares a piece, zeroed */

/* The indices of workspace that splitting a piece takes, an even number. */
SALVO_INLINE SalvoOffset SalvoPieceRoom(const SalvoPiece *piece)
{
  return piece->kind == SALVO_PIECE_WHOLE ? 6 * (SalvoOffset)piece->n + 16
                                          : 18 * (SalvoOffset)piece->n + 7 * (SalvoOffset)piece->edges + 128;
}

SALVO_EXTERN_C_BEGIN
/* cuda/split.cu. Block k works on job jobOf[k], and the jobs leave their sides in turn. Both return a cudaError_t. */
int SalvoCudaSplitPieces(const SalvoDissection *d, const SalvoSplitJob *jobs, const SalvoIndex *jobOf, SalvoIndex blocks, int threads,
                         SalvoIndex *room, void *boards, SalvoPiece *sides, SalvoStream stream);
int SalvoCudaOrderLeaves(const SalvoDissection *d, const SalvoPiece *leaves, SalvoIndex count, SalvoStream stream);
SALVO_EXTERN_C_END
