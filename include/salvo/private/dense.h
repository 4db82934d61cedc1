/* Batches of small dense matrices, factored with row pivoting. */
#pragma once

#include <salvo/private/types.h>

#define SALVO_DENSE_MOST 512 /* rows of a matrix, which each have a thread */

typedef struct {
  SalvoOffset entry; /* where the matrix starts among the values, by columns */
  SalvoIndex  row;   /* and among the rows of all */
  SalvoIndex  size;
} SalvoDenseItem;

/* Matrices that one kernel serves. Their rows are never moved: the row that is pivot k holds row k of L and of U, with the reciprocal of
   the pivot between them. That is NaN for a pivot that cannot be used. */
typedef struct {
  SalvoIndex            count, size; /* the largest */
  const SalvoDenseItem *items;       /* NULL if all have that size and follow each other */
  SalvoScalar          *values;
  int16_t              *step;     /* by row: at which it was the pivot */
  SalvoIndex           *failures; /* their number, then the first row of each matrix that failed, in any order, perhaps repeated */
  bool                  follows;  /* another set of its batch */
} SalvoDenseSet;

/* b and x may be the same. */
typedef struct {
  SalvoDenseSet      set;
  bool               transpose;
  SalvoIndex         columns; /* at most 65535 */
  const SalvoScalar *b;
  SalvoScalar       *x;
  SalvoOffset        ldb, ldx;
} SalvoDenseSolve;

/* A factored set, whose failures need room for one more from each row, and the matrices as they were. */
typedef struct {
  SalvoDenseSet      set;
  const SalvoIndex  *source; /* of each of the set's values in from, or -1 for a zero */
  const SalvoScalar *from;
  SalvoReal          noise; /* a pivot fails its matrix if it is under this share of what was subtracted from it */
  bool              *grown; /* set if partial pivoting has let some matrix grow */
} SalvoDenseWatch;

/* Past the end, an empty one. */
SALVO_INLINE SalvoDenseItem SalvoDenseItemOf(const SalvoDenseSet *set, SalvoOffset k)
{
  const SalvoDenseItem regular = {k * set->size * set->size, (SalvoIndex)(k * set->size), k < set->count ? set->size : 0};

  return set->items && k < set->count ? set->items[k] : regular;
}

/* The size that a matrix is padded to: that of a kernel which holds its rows in registers, or a number of warps. */
SALVO_INLINE SalvoIndex SalvoDenseClass(SalvoIndex size)
{
  const SalvoIndex grain = size <= 16 ? 4 : size <= 32 ? 8 : 32;

  return (size + grain - 1) / grain * grain;
}

/* Its reciprocal is a normal number too. */
SALVO_INLINE bool SalvoIsUsablePivot(SalvoScalar pivot)
{
  return SalvoRoughAbs(pivot) >= SALVO_REAL_MIN && SalvoRoughAbs(pivot) <= 1 / SALVO_REAL_MIN;
}

/* A complex number over itself does not round to 1, and equal rows must cancel. */
SALVO_INLINE bool SalvoCancels(SalvoScalar entry, SalvoScalar pivot)
{
  return SALVO_COMPLEX && entry == pivot;
}
