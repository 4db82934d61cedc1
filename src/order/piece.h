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
  int t[6]; // DEV
} SalvoPiece;

typedef struct {
  SalvoGraph  whole, stores[2];
  SalvoIndex *twin;     /* [n] the first vertex with the same neighbours, which takes the weight of them all */
  SalvoIndex *sequence; /* [n] the result. The other twins come at its end. */
} SalvoDissection;

/* A piece is split by a number of consecutive thread blocks. */
typedef struct {
  SalvoPiece  piece;
  SalvoIndex  firstBlock, blocks;
  SalvoOffset room; /* where its workspace starts */
} SalvoSplitJob;

#define SALVO_SIDES 3 /* pieces that a job leaves, some of them empty */
#define SALVO_SPLIT_THREADS 1024 /* of a block, at most; a multiprocessor holds that many in all */
#define SALVO_BOARD_BYTES   512  /* for each block that shares a piece, zeroed */

/* The indices of workspace that splitting a piece takes, an even number. */
SALVO_INLINE SalvoOffset SalvoPieceRoom(const SalvoPiece *piece)
{
  return piece->kind == SALVO_PIECE_WHOLE ? 6 * (SalvoOffset)piece->n + 16 : 20 * (SalvoOffset)piece->n + 6 * (SalvoOffset)piece->edges + 64;
}

SALVO_EXTERN_C_BEGIN
/* cuda/split.cu. Block k works on job jobOf[k], and the jobs leave their sides in turn. Both return a cudaError_t. */
int SalvoCudaSplitPieces(const SalvoDissection *d, const SalvoSplitJob *jobs, const SalvoIndex *jobOf, SalvoIndex blocks, int threads,
                         SalvoIndex *room, void *boards, SalvoPiece *sides, SalvoStream stream);
int SalvoCudaOrderLeaves(const SalvoDissection *d, const SalvoPiece *leaves, SalvoIndex count, SalvoStream stream);
SALVO_EXTERN_C_END
// DEV
#if defined(TUNE) && !defined(__CUDACC__)
#include <stdlib.h>
#define KNOB(name, value) ({ static __typeof__(value) k_; static int s_; if (!s_) { k_ = getenv(#name) ? atof(getenv(#name)) : value; s_ = 1; } k_; })
#else
#define KNOB(name, value) value
#endif
#define TRACE_BEGIN double t0_ = MPI_Wtime()
#define TRACE(f, ...) if (getenv("TRACE")) printf(f ":%.1f ", __VA_ARGS__, 1e3 * (MPI_Wtime() - t0_))
#if defined(TUNE) && !defined(__CUDACC__)
#include <stdio.h>
#define DBG(n, ...) if (n >= KNOB(DBGN,1000000000)) printf(__VA_ARGS__)
#else
#define DBG(...)
#endif
#ifdef __CUDACC__
#define STAMP(piece, k) { unsigned t_; asm volatile("mov.u32 %0, %globaltimer_lo;" : "=r"(t_) :: "memory"); (piece).t[k] = t_; }
#else
#define STAMP(piece, k)
#endif
