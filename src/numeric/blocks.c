/* The blocks of a matrix: extracts them, has them factored as a dense or a sparse batch, and gathers and scatters their vectors. */
#include "numeric.h"

/* Blocks are dense if that takes at most so many entries for each row, or for each of their own entries. */
#define DENSE_BY_ROW   64
#define DENSE_BY_ENTRY 4

/* Dense blocks with host operands repay the transfers from this many entries on, if their rows have this many. */
#define DEVICE_ENTRIES 1e6
#define DEVICE_WIDTH   8

static PetscErrorCode CheckMemory(const SalvoEngine *engine)
{
  PetscFunctionBegin;
  PetscCheck(!engine->wanted, PETSC_COMM_SELF, PETSC_ERR_MEM, "The blocks need %zu bytes more than the %s back end has", engine->wanted,
             engine->backend->name);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateDense(const SalvoOptions *options, const SalvoMatrix *diagonal, double entries, SalvoBlocks *blocks)
{
  const SalvoPattern *A = &diagonal->pattern;
  const SalvoIndex   *start = blocks->sets.start;
  const PetscBool     worthIt = options->deviceOperands || entries >= PetscMax(DEVICE_ENTRIES, DEVICE_WIDTH * (double)A->n);
  SalvoIndex         *source;

  PetscFunctionBegin;
  PetscCall(SalvoEngineCreate(options->backend == SALVO_BACKEND_AUTO && !worthIt ? SALVO_BACKEND_HOST : options->backend, &blocks->engine));
  PetscCall(SalvoEngineBegin(&blocks->engine));
  PetscCall(SalvoDenseBatchCreate(&blocks->engine, blocks->sets.count, start, &blocks->dense));
  PetscCall(SalvoMallocDense(blocks->dense.entries, &source));
  for (SalvoOffset e = 0; e < blocks->dense.entries; e++) source[e] = -1;
  for (SalvoIndex k = 0, corner = 0; k < blocks->sets.count; k++) {
    const SalvoIndex first = start[k], size = start[k + 1] - first;

    for (SalvoIndex i = 0; i < size; i++) {
      for (SalvoIndex e = A->start[first + i]; e < A->start[first + i + 1]; e++)
        source[corner + i + (A->column[e] - first) * size] = diagonal->source[e];
    }
    corner += size * size;
  }
  PetscCall(SalvoUpload(&blocks->engine, &blocks->held.source, source, blocks->dense.entries * sizeof(*source)));
  SalvoReserve(&blocks->engine, &blocks->held.values, blocks->dense.entries * sizeof(SalvoScalar));
  SalvoReserve(&blocks->engine, &blocks->held.grown, sizeof(bool));
  SalvoReserve(&blocks->engine, &blocks->dense.held.failures, (1 + (size_t)blocks->sets.count + A->n) * sizeof(SalvoIndex));
  PetscCall(PetscFree(source));
  PetscCall(SalvoEngineEnd(&blocks->engine));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateForest(const SalvoOptions *options, SalvoMatrix *diagonal, SalvoBlocks *blocks)
{
  PetscFunctionBegin;
  blocks->forest = (SalvoForest){.start = blocks->sets.start, .count = blocks->sets.count};
  PetscCall(SalvoSolverCreate(options, diagonal, NULL, NULL, &blocks->forest.solver));
  blocks->engine.backend = blocks->forest.solver->engine.backend;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SalvoBlocksCreate(const SalvoOptions *options, const SalvoMatrix *matrix, SalvoRowSets *sets, SalvoBlocks *blocks)
{
  const SalvoIndex *start = sets->start, rows = start[sets->count];
  SalvoMatrix       diagonal;
  SalvoIndex        largest = 0;
  double            squares = 0;

  PetscFunctionBegin;
  *blocks = (SalvoBlocks){.sets = *sets, .n = matrix->pattern.n, .stored = matrix->stored, .inPlace = rows == matrix->pattern.n};
  *sets = (SalvoRowSets){};
  for (SalvoIndex i = 0; i < rows; i++)
    blocks->inPlace = blocks->inPlace && blocks->sets.row[i] == i && (!blocks->sets.kept || blocks->sets.kept[i]);
  for (SalvoIndex k = 0; k < blocks->sets.count; k++) {
    largest = PetscMax(largest, start[k + 1] - start[k]);
    squares += PetscSqr((double)(start[k + 1] - start[k]));
  }
  PetscCall(SalvoMatrixExtract(matrix, &blocks->sets, &blocks->sets, &diagonal));
  if (largest <= SALVO_DENSE_MOST && squares < INT32_MAX &&
      squares <= PetscMax(DENSE_BY_ROW * (double)rows, DENSE_BY_ENTRY * (double)diagonal.pattern.start[rows])) {
    PetscCall(CreateDense(options, &diagonal, squares, blocks));
  } else PetscCall(CreateForest(options, &diagonal, blocks));
  PetscCall(SalvoMatrixDestroy(&diagonal));
  PetscCall(CheckMemory(&blocks->engine));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SalvoBlocksDestroy(SalvoBlocks *blocks)
{
  PetscFunctionBegin;
  PetscCall(SalvoForestDestroy(&blocks->forest));
  PetscCall(SalvoDenseBatchDestroy(&blocks->engine, &blocks->dense));
  for (int k = 0; k < 4; k++) SalvoReleaseAll(&blocks->engine, &blocks->moves[k / 2][k % 2].held);
  SalvoReleaseAll(&blocks->engine, &blocks->held);
  PetscCall(PetscFree(blocks->sets.start));
  PetscCall(PetscFree(blocks->sets.row));
  PetscCall(PetscFree(blocks->sets.kept));
  *blocks = (SalvoBlocks){};
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FactorDense(SalvoBlocks *blocks, SalvoOperand values, bool *grown)
{
  SalvoEngine *engine = &blocks->engine;

  PetscFunctionBegin;
  PetscCall(SalvoEngineBegin(engine));

  const SalvoOperand from = SalvoReachable(engine, values, &blocks->held.stored, blocks->stored, 1);
  const SalvoGather  gather = {
      .entries = (SalvoIndex)blocks->dense.entries, .source = blocks->held.source.data, .from = from.data, .to = blocks->held.values.data};

  PetscCall(CheckMemory(engine));
  if (from.data != values.data) PetscCall(SalvoTransfer(engine, from, values, blocks->stored, 1));
  SalvoCallBackend(engine, zero, blocks->held.grown.data, sizeof(*grown));
  SalvoLaunch(engine, gather, &gather);
  PetscCall(SalvoDenseBatchFactor(engine, &blocks->dense, gather.to));
  for (int k = 0; k < blocks->dense.setCount; k++) {
    const SalvoDenseWatch watch = {blocks->dense.sets[k], gather.source, gather.from, SALVO_ZERO_PIVOT, blocks->held.grown.data};

    SalvoLaunch(engine, denseWatch, &watch);
  }
  PetscCall(SalvoDownload(engine, grown, blocks->held.grown.data, sizeof(*grown)));
  PetscCall(SalvoEngineEnd(engine));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Hands the blocks to the direct solver for good, in the same back end. */
static PetscErrorCode GiveUpDense(SalvoBlocks *blocks)
{
  const SalvoIndex  *start = blocks->sets.start, rows = start[blocks->sets.count];
  const SalvoOptions options = SalvoSameBackend(&blocks->engine);
  SalvoMatrix        diagonal = {.pattern.n = rows, .stored = blocks->stored};
  SalvoIndex        *source, entries = 0;

  PetscFunctionBegin;
  PetscCall(PetscInfo(NULL, "Salvo's dense blocks grew under partial pivoting; the direct solver takes them\n"));
  PetscCall(PetscCalloc1(blocks->dense.entries, &source));
  PetscCall(SalvoDownload(&blocks->engine, source, blocks->held.source.data, blocks->dense.entries * sizeof(*source)));
  for (SalvoOffset e = 0; e < blocks->dense.entries; e++) entries += source[e] >= 0;
  PetscCall(PetscCalloc1(rows + 1, &diagonal.pattern.start));
  PetscCall(PetscMalloc1(entries, &diagonal.pattern.column));
  PetscCall(PetscMalloc1(entries, &diagonal.source));
  for (SalvoIndex k = 0, corner = 0, e = 0; k < blocks->sets.count; k++) {
    const SalvoIndex first = start[k], size = start[k + 1] - first;

    for (SalvoIndex i = 0; i < size; diagonal.pattern.start[first + ++i] = e) {
      for (SalvoIndex j = 0; j < size; j++) {
        if (source[corner + i + j * size] < 0) continue;
        diagonal.source[e] = source[corner + i + j * size];
        diagonal.pattern.column[e++] = first + j;
      }
    }
    corner += size * size;
  }
  PetscCall(PetscFree(source));
  PetscCall(CreateForest(&options, &diagonal, blocks));
  PetscCall(SalvoDenseBatchDestroy(&blocks->engine, &blocks->dense));
  SalvoReleaseAll(&blocks->engine, &blocks->held);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SalvoBlocksFactor(SalvoBlocks *blocks, SalvoOperand values)
{
  bool grown = false;

  PetscFunctionBegin;
  if (!blocks->forest.solver) PetscCall(FactorDense(blocks, values, &grown));
  if (grown) PetscCall(GiveUpDense(blocks));
  if (blocks->forest.solver) PetscCall(SalvoForestFactor(&blocks->forest, values));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A matrix of ones, with an entry for each of the sets' rows, or each that is kept. */
static PetscErrorCode CreateMove(SalvoBlocks *blocks, PetscBool scatter, const bool *kept, SalvoProduct *move)
{
  const SalvoIndex rows = blocks->sets.start[blocks->sets.count], *row = blocks->sets.row, height = scatter ? blocks->n : rows;
  SalvoIndex      *start, *column;
  SalvoScalar     *ones;

  PetscFunctionBegin;
  PetscCall(PetscCalloc3(height + 1, &start, rows, &column, rows, &ones));
  for (SalvoIndex i = 0; i < rows; i++) start[(scatter ? row[i] : i) + 1] += !kept || kept[i];

  const SalvoCsr csr = {
      .rows = height, .cols = rows + blocks->n - height, .entries = SalvoCountsToStarts(height, start), start, column, ones};

  for (SalvoIndex i = 0; i < rows; i++) {
    if (!kept || kept[i]) column[start[(scatter ? row[i] : i) + 1]++] = scatter ? i : row[i];
    ones[i] = 1;
  }
  PetscCall(SalvoProductUpload(&blocks->engine, &csr, move));
  PetscCall(PetscFree3(start, column, ones));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* As a product, a scatter adds in a fixed order. */
static PetscErrorCode Move(SalvoBlocks *blocks, PetscBool scatter, PetscBool onlyKept, PetscInt columns, SalvoOperand from, SalvoOperand to)
{
  const bool   *kept = onlyKept ? blocks->sets.kept : NULL;
  SalvoProduct *move = &blocks->moves[scatter][kept != NULL];

  PetscFunctionBegin;
  if (blocks->inPlace) PetscFunctionReturn(PETSC_SUCCESS);
  if (!move->ready) PetscCall(CreateMove(blocks, scatter, kept, move));
  PetscCall(CheckMemory(&blocks->engine));
  PetscCall(
      SalvoProductApply(&blocks->engine, move,
                        &(SalvoSpmvOperands){.x = from.data, .y = to.data, .count = (SalvoIndex)columns, .ldx = from.ld, .ldy = to.ld}));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Where the sets' rows of an operand are. */
static SalvoOperand Expanded(SalvoBlocks *blocks, SalvoOperand operand, SalvoBuffer *buffer, PetscInt columns)
{
  const SalvoOffset rows = blocks->sets.start[blocks->sets.count];

  if (blocks->inPlace) return operand;
  SalvoReserve(&blocks->engine, buffer, rows * columns * sizeof(SalvoScalar));
  return SalvoResident(&blocks->engine, buffer->data, rows);
}

static PetscErrorCode ApplyPass(SalvoBlocks *blocks, PetscBool transpose, PetscBool continued, PetscInt columns, SalvoOperand b,
                                SalvoOperand x)
{
  SalvoEngine       *engine = &blocks->engine;
  const SalvoOperand in = SalvoReachable(engine, b, &blocks->held.b, blocks->n, columns),
                     out = SalvoReachable(engine, x, &blocks->held.x, blocks->n, columns);
  const SalvoOperand gathered = Expanded(blocks, in, &blocks->held.gathered, columns),
                     solved = Expanded(blocks, out, &blocks->held.solved, columns);

  PetscFunctionBegin;
  PetscCall(CheckMemory(engine));
  if (in.data != b.data) PetscCall(SalvoTransfer(engine, in, b, blocks->n, columns));
  PetscCall(Move(blocks, PETSC_FALSE, transpose, columns, in, gathered));
  if (blocks->forest.solver) {
    PetscCall(SalvoEngineEnd(engine));
    PetscCall(SalvoForestSolve(&blocks->forest, transpose, continued, columns, gathered, solved));
    PetscCall(SalvoEngineBegin(engine));
  } else PetscCall(SalvoDenseBatchSolve(engine, &blocks->dense, transpose, columns, gathered, solved));
  PetscCall(Move(blocks, PETSC_TRUE, !transpose, columns, solved, out));
  if (out.data != x.data) PetscCall(SalvoTransfer(engine, x, out, blocks->n, columns));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The sum of the blocks' answers, over the rows that they keep. b and x must not overlap. continued is as for a forest. */
PetscErrorCode SalvoBlocksApply(SalvoBlocks *blocks, PetscBool transpose, PetscBool continued, PetscInt columns, SalvoOperand b,
                                SalvoOperand x)
{
  PetscFunctionBegin;
  PetscCall(SalvoEngineBegin(&blocks->engine));
  for (PetscInt first = 0; blocks->n && first < columns; first += SALVO_SOLVE_COLUMNS) {
    PetscCall(ApplyPass(blocks, transpose, continued || first > 0, PetscMin(columns - first, SALVO_SOLVE_COLUMNS),
                        SalvoFromColumn(b, first), SalvoFromColumn(x, first)));
  }
  PetscCall(SalvoEngineEnd(&blocks->engine));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SalvoBlocksGetFailures(SalvoBlocks *blocks, PetscInt *count, PetscInt **numbers)
{
  PetscFunctionBegin;
  *count = 0;
  if (blocks->forest.solver) {
    SalvoForestListFailures(&blocks->forest, blocks->sets.start, count, NULL);
    PetscCall(PetscMalloc1(*count, numbers));
    SalvoForestListFailures(&blocks->forest, blocks->sets.start, &(PetscInt){0}, *numbers);
  } else PetscCall(SalvoDenseBatchGetFailures(&blocks->engine, &blocks->dense, count, numbers));
  PetscFunctionReturn(PETSC_SUCCESS);
}
