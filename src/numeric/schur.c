/* The Schur complement S = A22 - A21 inverse(A11) A12, where 2 is the caller's set and 1 the interior. A11 has a solver of its own, so it
   pivots and refines like any matrix, and S exists even where A is singular. Only columns of S cross to the host. */
#include "numeric.h"

enum { INTERIOR, SET };

typedef struct {
  const SalvoPattern *A;
  SalvoScalar        *values;           /* [entries] */
  SalvoIndex          size[2], *row[2]; /* each part's rows of A */
} Split;

/* What the passes hold in the interior's back end. */
typedef struct {
  SalvoProduct coupling[2]; /* by their rows: A12 and -A21 */
  struct {
    SalvoBuffer b, x, slab;
  } held;
} Work;

static PetscErrorCode SplitCreate(const SalvoSchur *schur, SalvoSolver *whole, Split *split)
{
  const SalvoIndex n = whole->matrix.pattern.n;

  PetscFunctionBegin;
  *split = (Split){.A = &whole->matrix.pattern, .size[SET] = schur->size, .row[SET] = schur->set};
  PetscCall(SalvoEngineBegin(&whole->engine));
  PetscCall(SalvoSolverGetHostValues(whole, &split->values));
  PetscCall(SalvoEngineEnd(&whole->engine));
  PetscCall(PetscCalloc1(n, &split->row[INTERIOR]));

  SalvoIndex *const interior = split->row[INTERIOR]; /* first, a mark on each row of the set */

  for (SalvoIndex k = 0; k < schur->size; k++) interior[schur->set[k]] = -1;
  for (SalvoIndex i = 0; i < n; i++) {
    if (interior[i] >= 0) interior[split->size[INTERIOR]++] = i;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* One of the four blocks, whose source is in the split's values. */
static PetscErrorCode Extract(const Split *split, int rows, int columns, SalvoMatrix *block)
{
  const SalvoMatrix whole = {.pattern = *split->A, .stored = split->A->start[split->A->n]};
  SalvoIndex        start[2][2] = {{0, split->size[rows]}, {0, split->size[columns]}};

  return SalvoMatrixExtract(&whole, &(SalvoRowSets){1, start[0], split->row[rows], NULL},
                            &(SalvoRowSets){1, start[1], split->row[columns], NULL}, block);
}

static PetscErrorCode FactorInterior(SalvoSchur *schur, const SalvoOptions *options, const SalvoSolver *whole, const Split *split)
{
  SalvoPolicy policy = whole->policy;

  PetscFunctionBegin;
  if (!schur->interior) {
    SalvoMatrix matrix;

    PetscCall(Extract(split, INTERIOR, INTERIOR, &matrix));
    matrix.symmetric = whole->matrix.symmetric;

    const PetscErrorCode error = SalvoSolverCreate(options, &matrix, NULL, split->values, &schur->interior);

    if (error) PetscCall(SalvoSolverDestroy(&schur->interior));
    PetscCall(error);
  }

  SalvoSolver *s = schur->interior;

  if (options->memoryLimit) s->engine.limit = PetscMax(options->memoryLimit - whole->engine.bytes, 1);
  policy.hermitian = whole->hermitian;
  policy.definite = PETSC_FALSE; /* the values are already shifted */
  PetscCall(SalvoSolverFactor(s, &policy, (SalvoOperand){.data = split->values}));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The product is left unready if the block has no entries. */
static PetscErrorCode UploadCoupling(SalvoEngine *engine, const Split *split, int rows, SalvoProduct *product)
{
  SalvoMatrix  block;
  SalvoScalar *values;

  PetscFunctionBegin;
  PetscCall(Extract(split, rows, !rows, &block));

  const SalvoIndex entries = block.pattern.start[block.pattern.n];

  PetscCall(PetscMalloc1(entries, &values));
  for (SalvoIndex e = 0; e < entries; e++) values[e] = (rows == SET ? -1 : 1) * split->values[block.source[e]];

  const SalvoCsr csr = {split->size[rows], split->size[!rows], entries, block.pattern.start, block.pattern.column, values, false};

  if (entries) PetscCall(SalvoProductUpload(engine, &csr, product));
  PetscCall(PetscFree(values));
  PetscCall(SalvoMatrixDestroy(&block));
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

static PetscErrorCode Subtract(SalvoSolver *s, const Split *split, SalvoOperand S)
{
  const SalvoIndex size = split->size[SET], width = PetscMin(size, SALVO_SOLVE_COLUMNS);
  const size_t     rowBytes = width * sizeof(SalvoScalar);
  SalvoEngine     *engine = &s->engine;
  Work             work = {0};
  SalvoScalar     *identity; /* [size + size x width] moving back by one row moves its ones down by one */

  PetscFunctionBegin;
  PetscCall(PetscCalloc1((size_t)size * (width + 1), &identity));
  for (SalvoOffset j = 0; j < width; j++) identity[size + j * (size + 1)] = 1;
  PetscCall(SalvoEngineBegin(engine));
  for (int rows = 0; rows < 2; rows++) PetscCall(UploadCoupling(engine, split, rows, &work.coupling[rows]));
  SalvoReserve(engine, &work.held.b, split->size[INTERIOR] * rowBytes);
  SalvoReserve(engine, &work.held.x, split->size[INTERIOR] * rowBytes);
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

static PetscErrorCode Form(SalvoSchur *schur, const SalvoOptions *options, SalvoSolver *whole, SalvoOperand S)
{
  const SalvoIndex size = schur->size;
  Split            split;
  SalvoMatrix      corner;

  PetscFunctionBegin;
  PetscCall(SplitCreate(schur, whole, &split));
  PetscCall(Extract(&split, SET, SET, &corner));
  SalvoFill(S, size, size, 0);
  for (SalvoIndex i = 0; i < size; i++) {
    for (SalvoIndex e = corner.pattern.start[i]; e < corner.pattern.start[i + 1]; e++)
      S.data[i + corner.pattern.column[e] * S.ld] = split.values[corner.source[e]];
  }
  if (size && split.size[INTERIOR]) {
    PetscCall(FactorInterior(schur, options, whole, &split));

    SalvoSolver *s = schur->interior;

    if (!s->failure) PetscCall(Subtract(s, &split, S));
    if (s->failure && s->failedRow >= 0) s->failedRow = split.row[INTERIOR][s->failedRow];
  }
  for (SalvoOffset j = 0; whole->matrix.symmetric && j < size; j++) {
    for (SalvoOffset i = 0; i < j; i++) S.data[i + j * S.ld] = SalvoConjIf(whole->hermitian, S.data[j + i * S.ld]);
    S.data[j + j * S.ld] = SalvoRealIf(whole->hermitian && !whole->complexDiagonal, S.data[j + j * S.ld]);
  }
  PetscCall(SalvoMatrixDestroy(&corner));
  PetscCall(PetscFree(split.row[INTERIOR]));
  PetscCall(PetscFree(split.values));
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
