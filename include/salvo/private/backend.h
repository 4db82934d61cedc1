/* The dense work that a back end does for the solver, on plain structs whose pointers are in the back end's memory.
   An operation queues its work on the stream and returns 0 or a cudaError_t. It decides nothing. */
#pragma once

#include <salvo/private/dense.h>
#include <salvo/private/layout.h>
#include <salvo/private/spmv.h>

SALVO_EXTERN_C_BEGIN

/* The scaled matrix has entries up to about 1. Magnitudes in the factors up to SALVO_QUIET, and pivots down to SALVO_QUIET_PIVOT,
   are not even recorded, so that a well-behaved matrix causes no atomics. */
#define SALVO_QUIET       4.0
#define SALVO_QUIET_PIVOT SALVO_BY_PRECISION(1e-5, 1e-2)

#define SALVO_SOLVE_COLUMNS 32 /* the most right-hand sides in one pass */
#define SALVO_SEARCH_PANEL  32 /* pivots that the search takes between two updates of a front */
#define SALVO_SEARCH_SLICE  32 /* columns of a front that one block assembles or updates */

/* Zeroed before a factorization and read back after it. */
typedef struct {
  SalvoReal  magnitude;    /* the largest entry of the factors, each of which carries the root of D; infinite if they are unusable */
  SalvoReal  smallness;    /* the largest reciprocal of a pivot */
  SalvoIndex nulls;        /* pivots taken as zero */
  SalvoIndex notFinite;    /* 1 + a row of A with NaN or Inf */
  bool       negative;     /* a pivot is, or is not real */
  bool       halfPlane[2]; /* a pivot or a diagonal entry of A has a real part that is not negative; one has a negative one */
  bool       largeInverse; /* an inverted triangle has an entry over SALVO_QUIET */
} SalvoStatus;

/* Optional timing on the GPU, in nanoseconds: the complement of the time that work began, then when each level's ended. Zeroed. */
typedef unsigned long long SalvoClock;

/* The private copy of A and its scaled form. Of a symmetric matrix, the upper triangle. */
typedef struct {
  SalvoIndex          n, entries;
  bool                symmetric, hermitian;
  const SalvoIndex   *row, *column; /* [entries] */
  const SalvoIndex   *position;     /* [n] of the rows */
  const SalvoIndex   *diagonal;     /* [n] if symmetric: each row's diagonal entry */
  const SalvoIndex   *base;         /* [n] exponents of a matching's column scaling, or NULL */
  SalvoIndex         *exponent;     /* [n] zeroed workspace */
  SalvoScalar        *values;       /* [entries] */
  const SalvoIndex   *sources;      /* [entries] in the plan's order */
  SalvoScalar        *scaled;       /* [entries] in the same */
  const SalvoColumns *columns;      /* or NULL. With them, scaled is the arena, and the entries go to their places in it. */
  SalvoReal          *scale[2];     /* [n] powers of two, for rows and for columns */
  SalvoStatus        *status;
} SalvoValues;

/* to[e] = from[source[e]], or 0 where that index is negative. */
typedef struct {
  SalvoIndex         entries;
  const SalvoIndex  *source;
  const SalvoScalar *from;
  SalvoScalar       *to;
} SalvoGather;

/* How far a complex matrix's imaginary parts are from those of each kind, and the largest share of one in a diagonal entry. */
enum { SALVO_OFF_SYMMETRIC, SALVO_OFF_HERMITIAN, SALVO_OFF_REAL, SALVO_DEFECTS };

/* Gathers the upper triangle of a complex matrix, and in the same pass compares it with the lower one. */
typedef struct {
  SalvoGather       gather;
  const SalvoIndex *row, *column; /* [entries] */
  const SalvoIndex *image;        /* [entries] each entry's mirror image in from, or -1; NULL if none is stored */
  bool              hermitian;    /* the images that are not stored are conjugates */
  SalvoReal        *defects;      /* [SALVO_DEFECTS] zeroed */
} SalvoComparison;

/* Gathers the whole of a Hermitian matrix from one triangle. An entry that lands in another column than it came from is conjugated. */
typedef struct {
  SalvoGather       gather;
  const SalvoIndex *fromColumn, *toColumn; /* of each entry of from, and of to */
} SalvoExpansion;

/* Adds amount to a matrix's diagonal. */
typedef struct {
  SalvoIndex        n;
  const SalvoIndex *diagonal; /* [n] in values */
  SalvoScalar      *values;
  SalvoReal         amount;
} SalvoShift;

typedef struct {
  SalvoIndex          n;
  bool                symmetric, hermitian; /* a real symmetric matrix is both; see SalvoIsHermitian() */
  const SalvoFront   *fronts;
  const SalvoChild   *children;
  const SalvoStrip   *strips;
  const SalvoIndex   *borders, *maps;
  const SalvoPlace   *places;
  const SalvoIndex   *position[2]; /* row, column -> position */
  const SalvoReal    *scale[2];
  const SalvoScalar  *scaled;
  const SalvoColumns *columns; /* or NULL; if given, the arena has this layout and a stage is the whole factorization */
  SalvoScalar        *arena;
  SalvoScalar        *blocks; /* where the contribution blocks' offsets count from: the arena, unless the plan is detached */
  SalvoScalar        *pivots; /* [n] D, with 0 for a null pivot. The sides carry its root, so only a Hermitian one's signs are applied. */
} SalvoFactors;

/* Of factors that are known to have one side; a constant in a real build. */
SALVO_INLINE bool SalvoIsHermitian(const SalvoFactors *f)
{
  return !SALVO_COMPLEX || f->hermitian;
}

typedef struct {
  SalvoFactors     factors;
  const SalvoTask *tasks;
  SalvoIndex       count, tile;
  SalvoReal        nullPivot;  /* a pivot this small is taken as zero, and replaced by 1 */
  SalvoReal        nullColumn; /* which is valid only if the rest of its row and column is this small */
  SalvoStatus     *status;
  SalvoIndex      *progress;  /* [2 strips] zeroed; by strip and side: finished columns */
  SalvoIndex      *assembled; /* [fronts] zeroed; finished tiles of the children's blocks */
  SalvoClock      *clocks;    /* [1 + levels] or NULL */
} SalvoFactorStage;

typedef struct {
  SalvoFactors       factors;
  const SalvoStep   *steps;
  const SalvoStage  *stages; /* [SALVO_SWEEP_STAGES] on the host */
  SalvoIndex         frontCount, forwardSteps, slots;
  bool               forward, backward; /* a sweep on its own takes and gives vectors in A's numbering too */
  bool               transpose, accumulate;
  SalvoIndex         columns;
  const SalvoScalar *b;
  SalvoScalar       *x;
  SalvoOffset        ldb, ldx;
  SalvoScalar       *work;
  SalvoClock        *clocks; /* [1 + 2 levels] or NULL; each level forward, then backward */
} SalvoSweeps;

/* The sweeps apply L and its plain transpose. For a Hermitian matrix, vectors are conjugated on the way in, between the sweeps, or on the
   way out. */
SALVO_INLINE bool SalvoConjugatesInput(const SalvoSweeps *s)
{
  return SALVO_COMPLEX && s->factors.hermitian && s->forward == s->transpose;
}

SALVO_INLINE bool SalvoConjugatesBetween(const SalvoSweeps *s)
{
  return SALVO_COMPLEX && s->factors.hermitian && s->forward && s->backward;
}

SALVO_INLINE bool SalvoConjugatesOutput(const SalvoSweeps *s)
{
  return SALVO_COMPLEX && s->factors.hermitian && s->backward != s->transpose;
}

/* Largest magnitudes over one column of a residual; d is |A||x| + |b|. NaN counts as infinite. */
enum { SALVO_NORM_R, SALVO_NORM_D, SALVO_NORM_B, SALVO_NORM_SCALED_R, SALVO_NORM_SCALED_D, SALVO_NORM_R_OVER_D, SALVO_NORMS };

typedef struct {
  SalvoIndex         n, columns;
  const SalvoScalar *b;
  SalvoOffset        ldb;
  const SalvoReal   *scale;     /* [n] of the rows */
  const SalvoReal   *magnitude; /* [n x columns] |A||x| */
  SalvoScalar       *r;         /* [n x columns] A x on entry, b - A x on return */
  SalvoReal         *norms;     /* [SALVO_NORMS x columns] zeroed */
} SalvoResidual;

/* A front of the pivot search: dense and square, with its own pivots, those its children delayed, and its border, in that order.
   Rows and columns are never moved; marks says which are gone. */
typedef struct {
  SalvoOffset matrix; /* in the level's pool; followed by two panels of rows x (width + 1) */
  SalvoOffset marks;  /* [3 rows] for rows, then columns: 1 + the step that took it, or 0; then each step's SalvoPivotKind */
  SalvoOffset maps;   /* [children][2][rows] each row, then each column, in that child, or -1 */
  SalvoIndex  rows, summed, planned, width;
  SalvoIndex  child, children; /* among the fronts of the level below */
  SalvoIndex  entry, entries;  /* of A, not yet added */
  SalvoIndex  taken;           /* the pivots it really has */
  SalvoIndex  panel;           /* the last of them, whose update is due */
  SalvoIndex  cursor, misses;  /* the next column to try, and how many in a row have failed */
} SalvoSearchFront;

typedef enum {
  SALVO_PIVOT_SINGLE,
  SALVO_PIVOT_PAIR, /* the first of a 2x2 pivot */
  SALVO_PIVOT_NULL
} SalvoPivotKind;

typedef struct {
  SalvoIndex front, column;
} SalvoSearchSlice;

/* Where an entry of A lies in its planned front. */
typedef struct {
  SalvoIndex row, column;
} SalvoSearchEntry;

typedef struct {
  SalvoFactors            factors;
  SalvoSearchFront       *fronts;
  const SalvoSearchFront *below;
  const SalvoSearchSlice *slices;
  const SalvoSearchEntry *entries; /* in the order of the scaled values */
  SalvoIndex              frontCount, sliceCount;
  SalvoScalar            *pool;
  const SalvoScalar      *poolBelow;
  SalvoIndex             *marks; /* zeroed */
  const SalvoIndex       *maps;
  SalvoReal               threshold, nullPivot;
} SalvoSearchLevel;

typedef enum { SALVO_COPY_IN, SALVO_COPY_OUT, SALVO_COPY_WITHIN } SalvoCopyKind;

/* Copies that touch the host have finished with it on return. */
typedef struct {
  void         *to;
  const void   *from;
  size_t        bytes, count; /* count runs of that many bytes */
  size_t        toPitch, fromPitch;
  SalvoCopyKind kind;
} SalvoCopy;

typedef struct {
  const char *name;
  bool        onDevice;
  const char *(*describe)(int error);
  void *(*allocate)(size_t bytes); /* NULL when memory is short */
  void (*release)(void *memory);
  size_t (*available)(void);
  int (*copy)(const SalvoCopy *, SalvoStream);
  int (*join)(SalvoStream *side,
              SalvoStream); /* gives a second stream, and makes each wait for the other's work so far; NULL on the host */
  int (*zero)(void *memory, size_t bytes, SalvoStream);

  int (*gather)(const SalvoGather *, SalvoStream);
  int (*compare)(const SalvoComparison *, SalvoStream);
  int (*expand)(const SalvoExpansion *, SalvoStream);
  int (*shift)(const SalvoShift *, SalvoStream);
  int (*scale)(const SalvoValues *, SalvoStream);
  int (*factor)(const SalvoFactorStage *, SalvoStream);
  SalvoOffset (*solveWorkspace)(const SalvoSweeps *); /* entries */
  int (*solve)(const SalvoSweeps *, SalvoStream);

  size_t (*productWorkspace)(const SalvoCsr *, SalvoIndex maxCount); /* bytes */
  int (*partition)(const SalvoCsr *, SalvoIndex maxCount, void *workspace, SalvoStream);
  int (*multiply)(const SalvoCsr *, void *workspace, const void *codes, const SalvoSpmvOperands *, SalvoStream);
  int (*residual)(const SalvoResidual *, SalvoStream);

  int (*searchAssemble)(const SalvoSearchLevel *, SalvoStream);
  int (*searchPanel)(const SalvoSearchLevel *, SalvoStream);
  int (*searchUpdate)(const SalvoSearchLevel *, SalvoStream);

  int (*denseFactor)(const SalvoDenseSet *, SalvoStream);
  int (*denseWatch)(const SalvoDenseWatch *, SalvoStream);
  int (*denseSolve)(const SalvoDenseSolve *, SalvoStream);
} SalvoBackend;

extern const SalvoBackend SalvoHostBackend, SalvoCudaBackend;

SALVO_EXTERN_C_END
