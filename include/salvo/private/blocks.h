/* Many independent systems as one batch: dense ones, sparse ones, and the blocks of a matrix, which become either. */
#pragma once

#include <salvo/private/solver.h>

typedef struct {
  SalvoIndex    count, *start; /* [count + 1] each matrix's first row */
  SalvoOffset   entries;
  SalvoDenseSet sets[SALVO_DENSE_MOST / 4]; /* by class; only the first setCount are used */
  int           setCount;
  double        flops;
  struct {
    SalvoBuffer items, step, failures;
  } held;
} SalvoDenseBatch;

/* batch.c. Values are resident. Failures are listed by number, in an array that the caller frees. */
PETSC_INTERN PetscErrorCode SalvoDenseBatchCreate(SalvoEngine *engine, SalvoIndex count, const SalvoIndex *start, SalvoDenseBatch *batch);
PETSC_INTERN PetscErrorCode SalvoDenseBatchDestroy(SalvoEngine *engine, SalvoDenseBatch *batch);
PETSC_INTERN PetscErrorCode SalvoDenseBatchFactor(SalvoEngine *engine, SalvoDenseBatch *batch, SalvoScalar *values);
PETSC_INTERN PetscErrorCode SalvoDenseBatchSolve(SalvoEngine *engine, const SalvoDenseBatch *batch, PetscBool transpose, PetscInt columns,
                                                 SalvoOperand b, SalvoOperand x);
PETSC_INTERN PetscErrorCode SalvoDenseBatchGetFailures(SalvoEngine *engine, const SalvoDenseBatch *batch, PetscInt *count,
                                                       PetscInt **numbers);

/* Consecutive blocks of a block-diagonal matrix. One solver serves them all, unless it fails: then each half has one of its own. */
typedef struct SalvoForest {
  SalvoSolver        *solver;
  const SalvoIndex   *start; /* [count + 1] rows, in the whole matrix */
  SalvoIndex          count;
  struct SalvoForest *halves; /* [2] or NULL */
} SalvoForest;

/* forest.c. Failures are appended to numbers, which counts from the block at origin. */
PETSC_INTERN PetscErrorCode SalvoForestDestroy(SalvoForest *forest);
PETSC_INTERN PetscErrorCode SalvoForestFactor(SalvoForest *forest, SalvoOperand values);
PETSC_INTERN PetscErrorCode SalvoForestSolve(SalvoForest *forest, PetscBool transpose, PetscBool continued, PetscInt columns,
                                             SalvoOperand b, SalvoOperand x);
PETSC_INTERN void SalvoForestListFailures(const SalvoForest *forest, const SalvoIndex *origin, PetscInt *count, PetscInt *numbers);

/* Sets of a matrix's rows, which may overlap and need not cover it. */
typedef struct {
  SalvoIndex  count, *start; /* [count + 1] */
  SalvoIndex *row;           /* ascending in each set */
  bool       *kept;          /* whether the set's answer for that row counts; NULL if all do */
} SalvoRowSets;

typedef struct {
  SalvoRowSets    sets;
  SalvoIndex      n, stored; /* of the matrix */
  PetscBool       inPlace;   /* the sets are its rows in order, so nothing is gathered */
  SalvoEngine     engine;
  SalvoDenseBatch dense;
  SalvoForest     forest;      /* has no solver if the blocks are dense */
  SalvoProduct    moves[2][2]; /* gathers and scatters, of all rows and of the kept ones */
  struct {
    SalvoBuffer source, stored, values, grown, b, x, gathered, solved;
  } held;
} SalvoBlocks;

/* blocks.c. The blocks take over sets. values are as for the solver. A block that fails gives NaN. */
PETSC_INTERN PetscErrorCode SalvoBlocksCreate(const SalvoOptions *options, const SalvoMatrix *matrix, SalvoRowSets *sets,
                                              SalvoBlocks *blocks);
PETSC_INTERN PetscErrorCode SalvoBlocksDestroy(SalvoBlocks *blocks);
PETSC_INTERN PetscErrorCode SalvoBlocksFactor(SalvoBlocks *blocks, SalvoOperand values);
PETSC_INTERN PetscErrorCode SalvoBlocksApply(SalvoBlocks *blocks, PetscBool transpose, PetscBool continued, PetscInt columns,
                                             SalvoOperand b, SalvoOperand x);
PETSC_INTERN PetscErrorCode SalvoBlocksGetFailures(SalvoBlocks *blocks, PetscInt *count, PetscInt **numbers);
