/* The direct solver, above both back ends and below PETSc's objects. docs/accuracy.md describes its policy. */
#pragma once

#include <salvo/private/backend.h>
#include <salvo/private/symbolic.h>

typedef enum { SALVO_BACKEND_AUTO, SALVO_BACKEND_CUDA, SALVO_BACKEND_HOST } SalvoBackendChoice;

PETSC_INTERN const char *const SalvoBackendNames[];

#define SALVO_MOST_ENTRIES (INT32_MAX / 2)               /* rows plus entries of a matrix */
#define SALVO_FLOPS        (SALVO_PARTS * SALVO_PARTS)   /* real ones, for one on scalars */
#define SALVO_ZERO_PIVOT   (100 * PETSC_MACHINE_EPSILON) /* PCFactor's default */

typedef struct {
  SalvoBackendChoice backend;
  SalvoOrdering      ordering;
  PetscBool          deviceOperands; /* the matrix is a CUDA one, so its vectors will be */
  size_t             memoryLimit;    /* bytes, or 0 */
} SalvoOptions;

/* What the caller expects of the matrix, above all of a singular one. It may change from one factorization to the next. */
typedef struct {
  SalvoReal zeroPivot;  /* relative to the scaled matrix */
  PetscBool nullPivots; /* factor it, and solve consistent systems */
  PetscBool shifted;    /* also accept inconsistent systems */
  PetscBool definite;   /* shift a symmetric matrix until it is positive definite */
  PetscBool hermitian;  /* the lower entries that are not stored are the conjugates of the upper ones */
} SalvoPolicy;

/* The full pattern of A, and where its values are among those that the caller stores. */
typedef struct {
  SalvoPattern pattern; /* a symmetric one has both triangles and every diagonal entry */
  PetscBool    symmetric;
  SalvoIndex  *source; /* [entries] -1 for an added entry; NULL if the caller's values are in this order */
  SalvoIndex   stored; /* how many values the caller has */
  SalvoIndex  *kept;   /* [entries] from SalvoPatternFold(), once a solver has a symmetric matrix */
  SalvoIndex  *image;  /* [entries] or NULL: the source of each upper entry's mirror image, or -1; tells Hermitian from symmetric */
} SalvoMatrix;

/* Column-major, on the host or the GPU. */
typedef struct {
  SalvoScalar *data;
  SalvoOffset  ld;
  PetscBool    onDevice;
} SalvoOperand;

static inline void SalvoFill(SalvoOperand onHost, SalvoOffset rows, SalvoOffset columns, SalvoScalar value)
{
  for (SalvoOffset j = 0; j < columns; j++) {
    for (SalvoOffset i = 0; i < rows; i++) onHost.data[i + j * onHost.ld] = value;
  }
}

/* Flags, whose sum says what a solve applies. */
enum { SALVO_FORWARD = 1, SALVO_BACKWARD = 2, SALVO_WHOLE = SALVO_FORWARD | SALVO_BACKWARD, SALVO_TRANSPOSED = 4 };

typedef enum {
  SALVO_OK,
  SALVO_STRUCTURALLY_SINGULAR,
  SALVO_SINGULAR,
  SALVO_NOT_FINITE,
  SALVO_UNSTABLE,
  SALVO_OUT_OF_MEMORY,
  SALVO_UNSOLVED /* one right-hand side failed its check; the factors remain good */
} SalvoFailure;

static inline PetscBool SalvoIsSingular(SalvoFailure failure)
{
  return failure == SALVO_SINGULAR || failure == SALVO_STRUCTURALLY_SINGULAR;
}

/* How far pivoting has escalated for the current values. */
typedef enum { SALVO_EFFORT_PLAN, SALVO_EFFORT_MATCH, SALVO_EFFORT_SEARCH, SALVO_EFFORT_STRICT_SEARCH } SalvoEffort;

/* Workspace that is dead between calls. While it is small, all solvers in a back end use the same for each role. */
typedef enum { SALVO_PRIVATE, SALVO_ROLE_WORK, SALVO_ROLE_B, SALVO_ROLE_X, SALVO_ROLE_RESIDUAL, SALVO_ROLES } SalvoRole;

typedef struct {
  void     *data;  /* with a role, valid only from SalvoReserve() to the end of that call on the solver */
  size_t    bytes; /* 0 if data is the host's own array */
  SalvoRole role;
} SalvoBuffer;

/* A back end, and the memory held in it. */
typedef struct {
  const SalvoBackend *backend;
  SalvoStream         stream;
  size_t              bytes, peak, limit;
  size_t              wanted; /* the size of an allocation that failed, or 0; later ones are skipped until this is cleared */
  PetscInt64          launches;
} SalvoEngine;

/* A matrix in the back end, ready for products. */
typedef struct {
  SalvoCsr  csr;
  PetscBool ready;
  struct {
    SalvoBuffer start, column, values, workspace;
  } held;
} SalvoProduct;

/* Buffers that last as long as the matrix. */
typedef struct {
  SalvoBuffer row, column, diagonal, source, image, defects, base, values, scales, pivots;
  SalvoBuffer expansionSource, b, x, residual, probe, nullVectors, work;
} SalvoMatrixBuffers;

/* Buffers that last as long as a plan. */
typedef struct {
  SalvoBuffer fronts, children, strips, borders, maps, sources, places, tasks, steps, position[2], counters, arena;
} SalvoPlanBuffers;

typedef struct {
  SalvoOptions options;
  SalvoPolicy  policy;
  SalvoMatrix  matrix;
  SalvoMatrix  transpose;    /* empty until null pivots need it; its sources are entries of A's pattern */
  SalvoIndex  *givenColumns; /* the user's ordering, or NULL */
  const char  *backendReason;

  SalvoOrder  grouping; /* rows to columns, and pairs: the nodes before they are ordered */
  SalvoIndex *base;     /* [n] exponents of the matching's scaling, or NULL */
  struct {
    uint64_t   hash;         /* of the values that a matching was made for, or 0 */
    SalvoIndex unmatchedRow; /* or -1 */
  } matched, refused;        /* the latter was incomplete, and not taken up */
  PetscBool    balanced;     /* before the matching that was taken up */
  SalvoPlan    plan;
  SalvoColumns columns; /* empty unless it replaces the plan's fronts */

  SalvoEngine        engine;
  SalvoMatrixBuffers held;
  SalvoPlanBuffers   planned;
  SalvoFactors       factors; /* a view of those buffers */
  PetscBool          matrixResident, planResident;
  PetscBool          expansionCurrent[2]; /* it has the values of A, or of A^T */
  SalvoProduct       product[2];          /* the private copy as it stands, and its expansion: see product.c */
  SalvoProduct       projector[2][2];     /* Q^H and -Q, where Q spans the null space of A or A^T: see null.c */
  SalvoBuffer        clocks;              /* empty unless levels are being timed */

  SalvoEffort  effort;
  SalvoStatus  status;
  PetscBool    keepTiny;                   /* pivots at the level of rounding are used, since taking them as null did not do */
  PetscBool    checked;                    /* solves must be checked */
  PetscBool    longSums;                   /* rounding alone may add up to more than the guarantee allows */
  PetscBool    lopsided;                   /* no scaling got each row of some solve right */
  PetscBool    hermitian, complexDiagonal; /* what the values of a symmetric matrix turned out to be; a real one is Hermitian */
  SalvoFailure failure;
  SalvoIndex   failedRow; /* or -1 */
  SalvoReal    shift;
  SalvoReal    tried;         /* factors up to this magnitude need no trial solve, under this plan and scaling */
  SalvoIndex   expectedNulls; /* null pivots that need no new matching, since the last factors had as many */
  PetscInt     analyses, delayed, refinementSteps;
} SalvoSolver;

typedef struct {
  SalvoIndex size, *set; /* [size] rows of A, in the complement's order */
  PetscBool  formed;     /* by the last factorization */

  /* What lasts as long as A's pattern. It is empty before it is needed. */
  PetscBool    split;               /* rest and the blocks are there */
  SalvoIndex  *rest;                /* [n - size] the other rows */
  SalvoMatrix  coupling[2], corner; /* A12, A21 and A22, whose sources are entries of A's pattern */
  SalvoSolver *interior;            /* of A11; its failedRow is A's */
} SalvoSchur;

PETSC_INTERN PetscLogEvent SALVO_Analyse, SALVO_Match, SALVO_Search, SALVO_Upload, SALVO_Factor, SALVO_Solve, SALVO_Check,
    SALVO_BatchFactor, SALVO_BatchSolve;

/* engine.c */
PETSC_INTERN PetscErrorCode SalvoEngineCreate(SalvoBackendChoice choice, SalvoEngine *engine);
PETSC_INTERN PetscErrorCode SalvoEngineBegin(SalvoEngine *engine);
PETSC_INTERN PetscErrorCode SalvoEngineEnd(SalvoEngine *engine);

/* analyse.c. The solver takes over matrix. given is the user's ordering or NULL; values are the stored ones on the host, or NULL. */
PETSC_INTERN PetscErrorCode SalvoSolverRegisterEvents(void);
PETSC_INTERN PetscErrorCode SalvoSolverCreate(const SalvoOptions *options, SalvoMatrix *matrix, const SalvoOrder *given,
                                              const SalvoScalar *values, SalvoSolver **solver);
PETSC_INTERN PetscErrorCode SalvoSolverDestroy(SalvoSolver **solver);
PETSC_INTERN PetscErrorCode SalvoMatrixDestroy(SalvoMatrix *matrix);

/* factor.c and solve.c. What goes wrong with the numbers or with memory ends up in solver->failure, not in the error code. */
PETSC_INTERN PetscErrorCode SalvoSolverFactor(SalvoSolver *solver, const SalvoPolicy *policy, SalvoOperand values);
PETSC_INTERN PetscErrorCode SalvoSolverSolve(SalvoSolver *solver, int kind, PetscInt columns, SalvoOperand b, SalvoOperand x);
PETSC_INTERN PetscErrorCode SalvoSolverInertia(SalvoSolver *solver, PetscInt inertia[3]);
PETSC_INTERN PetscErrorCode SalvoSolverCountSigns(SalvoSolver *solver, PetscInt signs[3]);
PETSC_INTERN PetscErrorCode SalvoSolverDescribeFailure(const SalvoSolver *solver, char *text, size_t size);

/* measures.c */
PETSC_INTERN PetscErrorCode SalvoSolverDeterminant(SalvoSolver *solver, SalvoScalar *logarithm, PetscInt *sign);
PETSC_INTERN PetscErrorCode SalvoSolverCondition(SalvoSolver *solver, SalvoReal *estimate);

/* schur.c */
PETSC_INTERN PetscErrorCode SalvoSchurForm(SalvoSchur *schur, const SalvoOptions *options, SalvoSolver *whole, SalvoOperand S);
PETSC_INTERN PetscErrorCode SalvoSchurForgetPattern(SalvoSchur *schur);

/* profile.c. seconds is [3 levels]: for each level, its share of a factorization, and of a solve's forward and backward sweep. */
PETSC_INTERN PetscErrorCode SalvoSolverTimeLevels(SalvoSolver *solver, PetscInt columns, double *seconds);
