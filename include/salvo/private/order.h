/* Matching, scaling and fill-reducing orderings, on plain arrays. */
#pragma once

#include <salvo/private/sys.h>

/* A square pattern by rows, with ascending columns. A graph is a symmetric pattern without its diagonal. */
typedef struct {
  SalvoIndex  n;
  SalvoIndex *start;  /* [n + 1] */
  SalvoIndex *column; /* [start[n]] */
} SalvoPattern;

/* An elimination order. A node is one pivot, or the two of a 2x2 pivot, which nothing may separate. */
typedef struct {
  SalvoIndex  n, nodes;
  SalvoIndex *start;        /* [nodes + 1] each node's first position */
  SalvoIndex *row, *column; /* [n] position -> row and column of A */
  bool       *loose;        /* [nodes] or NULL: a pair whose first pivot need only come before its second, once the nodes are ordered */
} SalvoOrder;

/* How the columns of A are read along with its rows, under some order. */
typedef struct {
  bool         aligned;   /* the pattern is symmetric, and the order permutes rows and columns alike */
  SalvoPattern transpose; /* unless aligned */
  SalvoIndex  *source;    /* [entries] for LU: where each entry of the transpose is in A */
} SalvoMirrors;

/* A transversal of largest product. Entry (i, j) times 2^(rowExponent[i] + columnExponent[j]) is at most about 1,
   and about 1 on the transversal. */
typedef struct {
  SalvoIndex  n;
  SalvoIndex *column;                       /* [n] row -> its column, or -1 */
  SalvoIndex *rowExponent, *columnExponent; /* [n] */
  SalvoIndex  unmatchedRow;                 /* the first row without a column, or -1 */
} SalvoMatching;

typedef enum {
  SALVO_ORDERING_AUTO,
  SALVO_ORDERING_METIS,
  SALVO_ORDERING_AMD,
  SALVO_ORDERING_DISSECTION,
  SALVO_ORDERING_GIVEN /* last, since no option names it */
} SalvoOrdering;

PETSC_INTERN const char *const SalvoOrderingNames[];

/* What a nested dissection may use of the GPU. With too little, the host finds the same order. */
typedef struct {
  size_t allowed, peak; /* bytes */
} SalvoDeviceBudget;

PETSC_INTERN PetscLogEvent SALVO_Graph, SALVO_Order, SALVO_OrderOnDevice;

/* pattern.c */
PETSC_INTERN PetscErrorCode SalvoPatternDestroy(SalvoPattern *pattern);
PETSC_INTERN PetscErrorCode SalvoPatternTranspose(const SalvoPattern *pattern, SalvoPattern *transpose, SalvoIndex **source);
PETSC_INTERN SalvoIndex     SalvoPatternFind(const SalvoPattern *pattern, SalvoIndex row, SalvoIndex column);
PETSC_INTERN SalvoIndex     SalvoLowerBound(const SalvoIndex *ascending, SalvoIndex count, SalvoIndex value);
PETSC_INTERN SalvoIndex     SalvoCountsToStarts(SalvoIndex n, SalvoIndex *start);

/* Of a row's entries from e to stop - 1, the first whose column is at least first, or stop. Most rows lie wholly on one side. */
static inline SalvoIndex SalvoSkipToColumn(const SalvoIndex *column, SalvoIndex e, SalvoIndex stop, SalvoIndex first)
{
  if (e == stop || column[stop - 1] < first) return stop;
  return column[e] < first ? e + SalvoLowerBound(column + e, stop - e, first) : e;
}

/* Twins have the same columns, their own among them. */
static inline bool SalvoRowsAreTwins(const SalvoPattern *A, SalvoIndex i, SalvoIndex j)
{
  const SalvoIndex  length = A->start[i + 1] - A->start[i];
  const SalvoIndex *a = A->column + A->start[i], *b = A->column + A->start[j];

  return length && length == A->start[j + 1] - A->start[j] && *a == *b && !memcmp(a, b, length * sizeof(*a)) &&
         SalvoPatternFind(A, j, j) >= 0;
}

/* mirror.c */
PETSC_INTERN PetscErrorCode SalvoPatternFold(const SalvoPattern *pattern, SalvoIndex **kept);
PETSC_INTERN PetscErrorCode SalvoMirrorsCreate(const SalvoPattern *pattern, PetscBool symmetric, const SalvoOrder *order,
                                               SalvoMirrors *mirrors);
PETSC_INTERN PetscErrorCode SalvoMirrorsDestroy(SalvoMirrors *mirrors);

/* graph.c */
PETSC_INTERN PetscErrorCode SalvoGraphCreate(const SalvoPattern *pattern, const SalvoPattern *transpose, const SalvoOrder *order,
                                             SalvoPattern *graph);

/* balance.c */
PETSC_INTERN PetscErrorCode SalvoUnitsAreFarApart(const SalvoPattern *pattern, const SalvoScalar *values, PetscBool *apart);
PETSC_INTERN PetscErrorCode SalvoBalanceColumns(const SalvoPattern *pattern, const double *cost, double *exponent);

/* matching.c */
PETSC_INTERN PetscErrorCode SalvoMatchingCreate(const SalvoPattern *pattern, const SalvoScalar *values, PetscBool balance,
                                                SalvoMatching *matching);
PETSC_INTERN PetscErrorCode SalvoMatchingDestroy(SalvoMatching *matching);

/* pairing.c */
PETSC_INTERN PetscBool      SalvoDiagonalIsWeak(const SalvoPattern *pattern, const SalvoScalar *stored, const SalvoIndex *source,
                                                const SalvoOrder *order);
PETSC_INTERN PetscErrorCode SalvoOrderFromMatching(const SalvoMatching *matching, SalvoOrder *order);
PETSC_INTERN PetscErrorCode SalvoOrderFromSymmetricMatching(const SalvoPattern *pattern, const SalvoScalar *values, SalvoMatching *matching,
                                                            SalvoOrder *order);

/* ordering.c */
PETSC_INTERN PetscErrorCode SalvoOrderCreate(SalvoIndex n, SalvoOrder *order);
PETSC_INTERN PetscErrorCode SalvoOrderDestroy(SalvoOrder *order);
PETSC_INTERN PetscBool      SalvoOrderEqual(const SalvoOrder *a, const SalvoOrder *b);
PETSC_INTERN PetscErrorCode SalvoOrderReduceFill(const SalvoPattern *pattern, const SalvoMirrors *mirrors, const SalvoOrder *order,
                                                 SalvoOrdering method, const SalvoIndex *givenColumns, SalvoDeviceBudget *budget,
                                                 SalvoOrder *reordered);
