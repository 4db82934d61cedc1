/* The plan as both back ends read it. docs/architecture.md has the picture.

   A front has pivots + border rows, cut into strips. A tile is where two strips cross. The factors have two sides, L and U^T, stored
   alike; a symmetric matrix has one. Each side of a strip is a column-major matrix that runs from the front's first column through the
   strip's diagonal tile, or through the last pivot for a strip of the border. In place of its triangle the diagonal tile holds that
   triangle's inverse, with the tile's pivoting folded in. */
#pragma once

#include <salvo/private/types.h>

#define SALVO_NARROW_TILE 32 /* one warp's tile */
#define SALVO_WIDE_TILE   64 /* four warps' tile */

typedef struct {
  SalvoOffset block;                      /* contribution block, in the arena */
  SalvoOffset map;                        /* in maps: for each child, each row's slot in that child, or -1 */
  SalvoIndex  first, pivots;              /* positions in the elimination order */
  SalvoIndex  border, borderRows;         /* in borders: the positions of the other rows, ascending */
  SalvoIndex  strip, pivotStrips, strips; /* in strips */
  SalvoIndex  child, children;            /* in children */
  SalvoIndex  parent;                     /* or -1 */
  SalvoIndex  childTiles;                 /* tiles of all the children's blocks */
  SalvoIndex  slot;                       /* in a solve's workspace: the border's rows */
  SalvoIndex  tile;                       /* SALVO_NARROW_TILE or SALVO_WIDE_TILE */
  SalvoIndex  stage;                      /* of the factorization; memory is reused between stages, never inside one */
  SalvoIndex  level;                      /* in the schedule; above its children's */
} SalvoFront;

typedef struct {
  SalvoOffset block;
  SalvoIndex  front, borderRows, slot; /* copies of the child's, to save kernels a dependent load */
} SalvoChild;

typedef struct {
  SalvoOffset offset;      /* of side 0 in the arena; side 1 follows it */
  SalvoIndex  first, rows; /* in the front */
} SalvoStrip;

/* Where an entry of A lies in its task's tile. */
typedef struct {
  uint8_t row, column;
} SalvoPlace;

/* One tile of the factorization, computed once and in full. On side 1 it is a tile of the transposed front. */
typedef struct {
  SalvoIndex front, side;
  SalvoIndex rowStrip, columnStrip; /* in strips */
  SalvoIndex entry, entries;        /* of A, in places and in the scaled values */
} SalvoTask;

/* Consecutive tasks, or steps, of one tile size: one launch. */
typedef struct {
  SalvoIndex first, count, tile;
} SalvoStage;

/* One strip in one sweep of a solve. */
typedef struct {
  SalvoIndex front, strip;
  SalvoIndex last; /* the front's last strip, to save kernels a dependent load */
} SalvoStep;

/* The stages of the forward sweep. Those of the backward one follow, in reverse. */
enum { SALVO_SWEEP_CROWDED, SALVO_SWEEP_NARROW, SALVO_SWEEP_WIDE, SALVO_SWEEP_STAGES = 6 };

/* The other layout, which only the host uses: the factors by columns, without fronts. Each entry is stored once for each side. */
typedef struct {
  SalvoIndex *start;   /* [n + 1] each column follows those that update it, and begins with its diagonal entry */
  SalvoIndex *rows;    /* [start[n]] positions, ascending in each column */
  SalvoIndex *targets; /* the entry that each pair of a column's other entries updates, by the pair's upper and then its lower one */
  SalvoIndex *places;  /* in the arena, of each entry of A or of its upper triangle */
} SalvoColumns;

/* Even, so that every column can be copied 16 bytes at a time. */
SALVO_INLINE SalvoIndex SalvoStripStride(SalvoStrip strip)
{
  return (strip.rows + 1) & ~1;
}

SALVO_INLINE SalvoIndex SalvoStripColumns(SalvoStrip strip, SalvoIndex pivots)
{
  return strip.first < pivots ? strip.first + strip.rows : pivots;
}

SALVO_INLINE SalvoOffset SalvoStripOffset(SalvoStrip strip, SalvoIndex pivots, int side)
{
  return strip.offset + (SalvoOffset)side * SalvoStripStride(strip) * SalvoStripColumns(strip, pivots);
}

/* Where row 0 of a column of a contribution block lies. A symmetric block is its packed lower triangle. */
SALVO_INLINE SalvoOffset SalvoBlockColumn(SalvoIndex rows, SalvoIndex column, bool symmetric)
{
  return (SalvoOffset)column * rows - (symmetric ? (SalvoOffset)column * (column + 1) / 2 : 0);
}

SALVO_INLINE SalvoIndex SalvoFrontPosition(const SalvoFront *front, const SalvoIndex *borders, SalvoIndex row)
{
  return row < front->pivots ? front->first + row : borders[front->border + row - front->pivots];
}
