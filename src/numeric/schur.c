/* The Schur complement S = A22 - A21 inverse(A11) A12, where 2 is the caller's set and 1 the interior. A11 has a solver of its own, so it
   pivots and refines like any matrix, and S exists even where A is singular. Only columns of S cross to the host. */
#include "numeric.h"

enum { INTERIOR, SET };

/* What the passes hold in the interior's back end. */
typedef struct {
  SalvoProduct coupling[2]; /* by their rows: A12 and -A21 */
  struct {
    SalvoBuffer b, x, slab;
  } held;
} Work;

PetscErrorCode SalvoSchurForgetPattern(SalvoSchur *schur)
{
  PetscFunctionBegin;
  schur->split = PETSC_FALSE;
  PetscCall(PetscFree(schur->rest));
  for (int rows = 0; rows < 2; rows++) PetscCall(SalvoMatrixDestroy(&schur->coupling[rows]));
  PetscCall(SalvoMatrixDestroy(&schur->corner));
  PetscCall(SalvoSolverDestroy(&schur->interior));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* One of the four blocks. */
static PetscErrorCode Extract(const SalvoSchur *schur, const SalvoPattern *A, int rows, int columns, SalvoMatrix *block)
{
  const SalvoMatrix  whole = {.pattern = *A, .stored = A->start[A->n]};
  SalvoIndex         start[2][2] = {{0, A->n - schur->size}, {0, schur->size}};
  const SalvoRowSets parts[2] = {{1, start[INTERIOR], schur->rest, NULL}, {1, start[SET], schur->set, NULL}};

  return SalvoMatrixExtract(&whole, &parts[rows], &parts[columns], block);
}

static PetscErrorCode Split(SalvoSchur *schur, const SalvoPattern *A)
{
  PetscFunctionBegin;
  PetscCall(SalvoSchurForgetPattern(schur));
  PetscCall(PetscCalloc1(A->n, &schur->rest));

  SalvoIndex *const rest = schur->rest; /* first, a mark on each row of the set */

  for (SalvoIndex k = 0; k < schur->size; k++) rest[schur->set[k]] = -1;
  for (SalvoIndex i = 0, count = 0; i < A->n; i++) {
    if (rest[i] >= 0) rest[count++] = i;
  }
  for (int rows = 0; rows < 2; rows++) PetscCall(Extract(schur, A, rows, !rows, &schur->coupling[rows]));
  PetscCall(Extract(schur, A, SET, SET, &schur->corner));
  schur->split = PETSC_TRUE;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FactorInterior(SalvoSchur *schur, const SalvoOptions *options, const SalvoSolver *whole, SalvoScalar *values)
{
  SalvoPolicy policy = whole->policy;

  PetscFunctionBegin;
  if (!schur->interior) {
    SalvoMatrix matrix;

    PetscCall(Extract(schur, &whole->matrix.pattern, INTERIOR, INTERIOR, &matrix));
    matrix.symmetric = whole->matrix.symmetric;

    const PetscErrorCode error = SalvoSolverCreate(options, &matrix, NULL, values, &schur->interior);

    if (error) PetscCall(SalvoSolverDestroy(&schur->interior));
    PetscCall(error);
  }

  SalvoSolver *s = schur->interior;

  if (options->memoryLimit) s->engine.limit = PetscMax(options->memoryLimit - whole->engine.bytes, 1);
  policy.hermitian = whole->hermitian;
  policy.definite = PETSC_FALSE; /* the values are already shifted */
  PetscCall(SalvoSolverFactor(s, &policy, (SalvoOperand){.data = values}));
  if (s->failure || (policy.nullPivots && !s->base)) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(SalvoEngineBegin(&s->engine));
  PetscCall(SalvoSolverRequireScaled(s));
  PetscCall(SalvoEngineEnd(&s->engine));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The product is left unready if the block has no entries. */
static PetscErrorCode UploadCoupling(const SalvoSchur *schur, int rows, const SalvoScalar *values, SalvoProduct *product)
{
  const SalvoPattern *block = &schur->coupling[rows].pattern;
  const SalvoIndex    entries = block->start[block->n], columns = schur->coupling[!rows].pattern.n;
  SalvoScalar        *own;

  PetscFunctionBegin;
  if (!entries) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscMalloc1(entries, &own));
  for (SalvoIndex e = 0; e < entries; e++) own[e] = (rows == SET ? -1 : 1) * values[schur->coupling[rows].source[e]];

  const SalvoCsr csr = {block->n, columns, entries, block->start, block->column, own, false};

  PetscCall(SalvoProductUpload(&schur->interior->engine, &csr, product));
  PetscCall(PetscFree(own));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Takes A21 inverse(A11) A12 off some columns of S. identity holds the same columns of the identity. */
static PetscErrorCode SubtractPass(SalvoSolver *s, const Work *work, SalvoIndex columns, SalvoOperand identity, SalvoOperand S)
{
  SalvoEngine       *engine = &s->engine;
  const SalvoIndex   n = s->matrix.pattern.n, size = work->coupling[SET].csr.rows;
  const SalvoOperand b = SalvoResident(engine, work->held.b.data, n), x = SalvoResident(engine, work->held.x.data, n);
  const SalvoOperand slab = SalvoResident(engine, work->held.slab.data, size);

  const SalvoSpmvOperands select = {.x = slab.data, .y = b.data, .count = columns, .ldx = size, .ldy = n};
  const SalvoSpmvOperands subtract = {.x = x.data, .addend = slab.data, .y = slab.data, .count = columns, .ldx = n, .ldy = size};

  PetscFunctionBegin;
  PetscCall(SalvoEngineBegin(engine));
  PetscCall(SalvoTransfer(engine, slab, identity, size, columns));
  PetscCall(SalvoProductApply(engine, &work->coupling[INTERIOR], &select));
  PetscCall(SalvoEngineEnd(engine));
  PetscCall(SalvoSolverSolve(s, SALVO_WHOLE, columns, b, x));
  if (s->failure) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(SalvoEngineBegin(engine));
  PetscCall(SalvoTransfer(engine, slab, S, size, columns));
  PetscCall(SalvoProductApply(engine, &work->coupling[SET], &subtract));
  PetscCall(SalvoTransfer(engine, S, slab, size, columns));
  PetscCall(SalvoEngineEnd(engine));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Subtract(const SalvoSchur *schur, const SalvoScalar *values, SalvoOperand S)
{
  SalvoSolver     *s = schur->interior;
  const SalvoIndex size = schur->size, width = PetscMin(size, SALVO_SOLVE_COLUMNS);
  const size_t     rowBytes = width * sizeof(SalvoScalar);
  SalvoEngine     *engine = &s->engine;
  Work             work = {};
  SalvoScalar     *identity; /* [size + size x width] moving back by one row moves its ones down by one */

  PetscFunctionBegin;
  PetscCall(PetscCalloc1((size_t)size * (width + 1), &identity));
  for (SalvoOffset j = 0; j < width; j++) identity[size + j * (size + 1)] = 1;
  PetscCall(SalvoEngineBegin(engine));
  for (int rows = 0; rows < 2; rows++) PetscCall(UploadCoupling(schur, rows, values, &work.coupling[rows]));
  SalvoReserve(engine, &work.held.b, s->matrix.pattern.n * rowBytes);
  SalvoReserve(engine, &work.held.x, s->matrix.pattern.n * rowBytes);
  SalvoReserve(engine, &work.held.slab, size * rowBytes);
  PetscCall(SalvoEngineEnd(engine));
  for (SalvoIndex first = 0; !SalvoFailed(s) && work.coupling[INTERIOR].ready && work.coupling[SET].ready && first < size; first += width) {
    PetscCall(SubtractPass(s, &work, PetscMin(width, size - first), (SalvoOperand){.data = identity + size - first, .ld = size},
                           SalvoFromColumn(S, first)));
  }
  for (int rows = 0; rows < 2; rows++) SalvoReleaseAll(engine, &work.coupling[rows].held);
  SalvoReleaseAll(engine, &work.held);
  PetscCall(PetscFree(identity));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Rounding leaves the triangles slightly apart. */
static void Symmetrize(SalvoOperand S, SalvoIndex size, PetscBool hermitian)
{
  for (SalvoOffset j = 0; j < size; j++) {
    for (SalvoOffset i = 0; i < j; i++) S.data[i + j * S.ld] = SalvoConjIf(hermitian, S.data[j + i * S.ld]);
    S.data[j + j * S.ld] = SalvoRealIf(hermitian, S.data[j + j * S.ld]);
  }
}

static PetscErrorCode Form(SalvoSchur *schur, const SalvoOptions *options, SalvoSolver *whole, SalvoOperand S)
{
  const SalvoIndex   size = schur->size;
  const SalvoMatrix *corner = &schur->corner;
  SalvoScalar       *values;

  PetscFunctionBegin;
  if (!schur->split) PetscCall(Split(schur, &whole->matrix.pattern));
  PetscCall(SalvoEngineBegin(&whole->engine));
  PetscCall(SalvoSolverGetHostValues(whole, &values));
  PetscCall(SalvoEngineEnd(&whole->engine));
  SalvoFill(S, size, size, 0);
  for (SalvoIndex i = 0; i < size; i++) {
    for (SalvoIndex e = corner->pattern.start[i]; e < corner->pattern.start[i + 1]; e++)
      S.data[i + corner->pattern.column[e] * S.ld] = values[corner->source[e]];
  }
  if (size && size < whole->matrix.pattern.n) {
    PetscCall(FactorInterior(schur, options, whole, values));

    SalvoSolver *s = schur->interior;

    if (!s->failure) PetscCall(Subtract(schur, values, S));
    if (s->failure && s->failedRow >= 0) s->failedRow = schur->rest[s->failedRow];
  }
  /* A Hermitian matrix with a complex diagonal passes no symmetry on. */
  if (whole->matrix.symmetric && !(whole->hermitian && whole->complexDiagonal)) Symmetrize(S, size, whole->hermitian);
  PetscCall(PetscFree(values));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* For the values that whole has just factored. S is on the host, and is filled with Inf on a failure. */
PetscErrorCode SalvoSchurForm(SalvoSchur *schur, const SalvoOptions *options, SalvoSolver *whole, SalvoOperand S)
{
  const PetscBool haveValues = whole->failure != SALVO_OUT_OF_MEMORY && whole->failure != SALVO_NOT_FINITE;

  PetscFunctionBegin;
  if (schur->interior) schur->interior->failure = SALVO_OK;
  if (haveValues) PetscCall(Form(schur, options, whole, S));
  schur->formed = haveValues && !(schur->interior && schur->interior->failure);
  if (!schur->formed) SalvoFill(S, schur->size, schur->size, INFINITY);
  PetscFunctionReturn(PETSC_SUCCESS);
}
