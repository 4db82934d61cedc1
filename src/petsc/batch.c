/* The public calls for batches of dense matrices. */
#include <salvo.h>
#include <salvo/private/blocks.h>

struct _n_SalvoBatch {
  SalvoEngine     engine;
  SalvoDenseBatch dense;
  PetscBool       factored;
};

/*@C
  SalvoBatchCreate - Prepares for the LU factorization of many small dense matrices

  Not Collective

  Input Parameters:
+ where - `PETSC_MEMTYPE_CUDA` or `PETSC_MEMTYPE_HOST`: where the matrices and vectors will be
. count - how many matrices there are
. size  - their number of rows, at most 512
- sizes - or each one's, on the host; `NULL` if they are equal

  Output Parameter:
. batch - the batch

.seealso: `SalvoBatchLUFactor()`, `SalvoBatchLUSolve()`, `SalvoBatchDestroy()`
@*/
PetscErrorCode SalvoBatchCreate(PetscMemType where, PetscInt count, PetscInt size, const PetscInt sizes[], SalvoBatch *batch)
{
  PetscInt64  rows = 0;
  SalvoIndex *start;
  SalvoEngine engine;

  PetscFunctionBegin;
  *batch = NULL;
  PetscCall(SalvoInitializePackage());
  PetscCheck(count >= 0 && count < INT32_MAX, PETSC_COMM_SELF, PETSC_ERR_ARG_OUTOFRANGE, "A batch cannot have %" PetscInt_FMT " matrices",
             count);
  for (PetscInt k = 0; k < count; k++) {
    const PetscInt n = sizes ? sizes[k] : size;

    PetscCheck(n >= 0 && n <= SALVO_DENSE_MOST, PETSC_COMM_SELF, PETSC_ERR_ARG_OUTOFRANGE,
               "Matrix %" PetscInt_FMT " has %" PetscInt_FMT " rows; a batch takes 0 to %d", k, n, SALVO_DENSE_MOST);
    PetscCheck((rows += n) < INT32_MAX, PETSC_COMM_SELF, PETSC_ERR_SUP, "The matrices of a batch must have under 2^31 rows in all");
  }
  PetscCall(SalvoEngineCreate(PetscMemTypeHost(where) ? SALVO_BACKEND_HOST : SALVO_BACKEND_CUDA, &engine));
  PetscCall(PetscNew(batch));
  (*batch)->engine = engine;
  PetscCall(PetscCalloc1(count + 1, &start));
  for (PetscInt k = 0; k < count; k++) start[k + 1] = start[k] + (SalvoIndex)(sizes ? sizes[k] : size);
  PetscCall(SalvoEngineBegin(&(*batch)->engine));
  PetscCall(SalvoDenseBatchCreate(&(*batch)->engine, (SalvoIndex)count, start, &(*batch)->dense));
  PetscCall(SalvoEngineEnd(&(*batch)->engine));
  PetscCall(PetscFree(start));
  if ((*batch)->engine.wanted) PetscCall(SalvoBatchDestroy(batch));
  PetscCheck(*batch, PETSC_COMM_SELF, PETSC_ERR_MEM, "There is no memory for the batch's pivots");
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@C
  SalvoBatchDestroy - Frees a batch

.seealso: `SalvoBatchCreate()`
@*/
PetscErrorCode SalvoBatchDestroy(SalvoBatch *batch)
{
  PetscFunctionBegin;
  if (*batch) PetscCall(SalvoDenseBatchDestroy(&(*batch)->engine, &(*batch)->dense));
  PetscCall(PetscFree(*batch));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@C
  SalvoBatchLUFactor - Factors each matrix in place, with row pivoting

  Input Parameters:
+ batch  - the batch
- values - the matrices one after another, each by columns

  Note:
  The factors are in Salvo's own layout, and must stay where they are for `SalvoBatchLUSolve()`. On the GPU this call only queues work on
  PETSc's current stream.

.seealso: `SalvoBatchGetFailures()`
@*/
PetscErrorCode SalvoBatchLUFactor(SalvoBatch batch, PetscScalar values[])
{
  PetscFunctionBegin;
  PetscCall(SalvoEngineBegin(&batch->engine));
  PetscCall(SalvoDenseBatchFactor(&batch->engine, &batch->dense, values));
  PetscCall(SalvoEngineEnd(&batch->engine));
  batch->factored = PETSC_TRUE;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckFactored(SalvoBatch batch)
{
  PetscFunctionBegin;
  PetscCheck(batch->factored, PETSC_COMM_SELF, PETSC_ERR_ORDER, "SalvoBatchLUFactor() must come first");
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@C
  SalvoBatchLUSolve - Solves with each matrix, or with its transpose

  Input Parameters:
+ batch     - the factored batch
. transpose - whether to solve with the transposes
. columns   - the number of right-hand sides
- b         - column after column, each with the rows of all matrices in turn

  Output Parameter:
. x - the solutions, in the same layout; it may be `b`. A matrix that failed gives NaN.

.seealso: `SalvoBatchLUFactor()`
@*/
PetscErrorCode SalvoBatchLUSolve(SalvoBatch batch, PetscBool transpose, PetscInt columns, const PetscScalar b[], PetscScalar x[])
{
  const SalvoOperand in = {(PetscScalar *)b, batch->dense.start[batch->dense.count], batch->engine.backend->onDevice};

  PetscFunctionBegin;
  PetscCall(CheckFactored(batch));
  PetscCall(SalvoEngineBegin(&batch->engine));
  PetscCall(SalvoDenseBatchSolve(&batch->engine, &batch->dense, transpose, columns, in, (SalvoOperand){x, in.ld, in.onDevice}));
  PetscCall(SalvoEngineEnd(&batch->engine));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@C
  SalvoBatchGetFailures - Waits for the factorization, and lists the matrices that had a zero pivot, NaN or Inf

  Output Parameters:
+ count   - how many did
- numbers - theirs, ascending; free them with `PetscFree()`

.seealso: `SalvoBatchLUFactor()`
@*/
PetscErrorCode SalvoBatchGetFailures(SalvoBatch batch, PetscInt *count, PetscInt *numbers[])
{
  PetscFunctionBegin;
  PetscCall(CheckFactored(batch));
  PetscCall(SalvoDenseBatchGetFailures(&batch->engine, &batch->dense, count, numbers));
  PetscFunctionReturn(PETSC_SUCCESS);
}
