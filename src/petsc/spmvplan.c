/* What a matrix keeps between products, and when that goes out of date. Products read PETSc's own values, so only the transposed copy
   has values to follow. */
#include <salvo/private/vecops.h>

#ifdef SALVO_HAVE_VEC_OPS
#include <petsc/private/matimpl.h>
#include <salvo/private/spmv.h>

#define PLAN_KEY "SalvoSpmvPlan"

enum { PRODUCTS_BEFORE_CODES = 2 };

/* The products of one matrix: A itself, or its transposed copy. */
typedef struct {
  SalvoCsr csr;
  void    *workspace, *codes; /* device; codes may stay NULL */
  int      products;          /* counts to PRODUCTS_BEFORE_CODES + 1 */
} Multiplier;

typedef struct {
  PetscObjectId     id; /* MatHeaderMerge() gives a matrix another one's data and id, but leaves what is composed with it */
  PetscObjectState  nonzeroState;
  Multiplier        direct, transposed;
  void             *copy;      /* device; holds transposed.csr and sources */
  const SalvoIndex *sources;   /* [entries] */
  PetscObjectState  copyState; /* A's when the copy took its values, or -1 */
} Plan;

static PetscLogEvent SALVO_SpMV, SALVO_SpMVPlan, SALVO_SpMVTranspose, SALVO_SpMVValues;

PetscErrorCode SalvoSpmvRegisterEvents(void)
{
  PetscFunctionBegin;
  PetscCall(PetscLogEventRegister("SalvoSpMV", SALVO_CLASSID, &SALVO_SpMV));
  PetscCall(PetscLogEventRegister("SalvoSpMVPlan", SALVO_CLASSID, &SALVO_SpMVPlan));
  PetscCall(PetscLogEventRegister("SalvoSpMVTrans", SALVO_CLASSID, &SALVO_SpMVTranspose));
  PetscCall(PetscLogEventRegister("SalvoSpMVValues", SALVO_CLASSID, &SALVO_SpMVValues));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode PlanDestroy(PetscCtxRt context)
{
  Plan       *plan = *(Plan **)context;
  void       *blocks[] = {plan->direct.workspace, plan->direct.codes, plan->transposed.workspace, plan->transposed.codes, plan->copy};
  SalvoStream stream;

  PetscFunctionBegin;
  PetscCall(SalvoDeviceGetStream(&stream));
  for (size_t i = 0; i < PETSC_STATIC_ARRAY_LENGTH(blocks); i++)
    if (blocks[i]) SalvoCallCUDA(cudaFreeAsync(blocks[i], stream));
  PetscCall(PetscFree(plan));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SalvoSpmvForget(Mat A)
{
  return PetscObjectCompose((PetscObject)A, PLAN_KEY, NULL);
}

/* Brings A to the device and returns a plan for its present pattern. */
static PetscErrorCode PlanGet(Mat A, SalvoIndex entries, Plan **plan)
{
  const bool         upload = !PetscOffloadDevice(A->offloadmask);
  const PetscInt    *offsets, *columns;
  const PetscScalar *values;

  PetscFunctionBegin;
  PetscCall(MatSeqAIJCUSPARSEGetIJ(A, PETSC_FALSE, &offsets, &columns));
  PetscCall(MatSeqAIJCUSPARSEGetArrayRead(A, &values));
  const SalvoCsr csr = {(SalvoIndex)A->rmap->n,         (SalvoIndex)A->cmap->n,      entries,
                        (const SalvoIndex *)offsets,    (const SalvoIndex *)columns, values,
                        PetscDefined(USE_64BIT_INDICES)};
  PetscCall(MatSeqAIJCUSPARSERestoreArrayRead(A, &values));
  PetscCall(MatSeqAIJCUSPARSERestoreIJ(A, PETSC_FALSE, &offsets, &columns));

  PetscCall(PetscObjectContainerQuery((PetscObject)A, PLAN_KEY, plan));
  if (!*plan || (*plan)->id != A->hdr.id || (*plan)->nonzeroState != A->nonzerostate || (*plan)->direct.csr.columns != csr.columns) {
    PetscCall(PetscNew(plan));
    **plan = (Plan){.id = A->hdr.id, .nonzeroState = A->nonzerostate, .copyState = -1};
    PetscCall(PetscObjectContainerCompose((PetscObject)A, PLAN_KEY, *plan, PlanDestroy));
  }
  (*plan)->direct.csr = csr;
  if (upload) (*plan)->copyState = -1;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* For memory that a product can do without: sets *block to NULL if there is no room. */
static PetscErrorCode TryAllocate(size_t bytes, SalvoStream stream, void **block)
{
  const cudaError_t status = cudaMallocAsync(block, bytes, stream);

  PetscFunctionBegin;
  if (status == cudaErrorMemoryAllocation) {
    (void)cudaGetLastError();
    *block = NULL;
    PetscCall(PetscInfo(NULL, "No room for %zu bytes of a product's plan; multiplying in place\n", bytes));
  } else SalvoCallCUDA(status);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Codes are kept if they take under a quarter of the memory of a matrix of doubles, and serve most of its entries. */
static PetscErrorCode Encode(Multiplier *m, SalvoStream stream)
{
  const size_t bytes = SalvoSpmvCodeBytes(&m->csr), matrix = 12 * (size_t)m->csr.entries + 4 * (size_t)m->csr.rows;
  SalvoIndex   encoded;

  PetscFunctionBegin;
  if (4 * (bytes + SalvoSpmvWorkspaceBytes(&m->csr, 1)) < matrix) PetscCall(TryAllocate(bytes, stream, &m->codes));
  if (!m->codes) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscLogEventBegin(SALVO_SpMVPlan, 0, 0, 0, 0));
  SalvoCallCUDA(SalvoSpmvEncode(&m->csr, m->workspace, m->codes, &encoded, stream));
  PetscCall(PetscLogEventEnd(SALVO_SpMVPlan, 0, 0, 0, 0));
  if (encoded > m->csr.entries / 2) PetscFunctionReturn(PETSC_SUCCESS);
  SalvoCallCUDA(cudaFreeAsync(m->codes, stream));
  m->codes = NULL;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Multiply(Multiplier *m, const SalvoSpmvOperands *operands, SalvoStream stream)
{
  PetscFunctionBegin;
  if (!m->workspace) {
    SalvoCallCUDA(cudaMallocAsync(&m->workspace, SalvoSpmvWorkspaceBytes(&m->csr, 1), stream));
    SalvoCallCUDA(SalvoSpmvPartition(&m->csr, 1, m->workspace, stream));
  }
  if (m->products == PRODUCTS_BEFORE_CODES) PetscCall(Encode(m, stream));
  if (m->products <= PRODUCTS_BEFORE_CODES) m->products++;
  SalvoCallCUDA(SalvoSpmvMultiply(&m->csr, m->workspace, m->codes, operands, stream));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The copy is made at once, since a scatter's bits would not repeat. */
static PetscErrorCode MultiplyTransposed(Plan *plan, PetscObjectState state, const SalvoSpmvOperands *operands, SalvoStream stream)
{
  const SalvoCsr *A = &plan->direct.csr;
  size_t          bytes;

  PetscFunctionBegin;
  if (!plan->copy) {
    SalvoCallCUDA(SalvoSpmvTransposeBytes(A, &bytes));
    PetscCall(TryAllocate(bytes, stream, &plan->copy));
    if (!plan->copy) {
      SalvoCallCUDA(SalvoSpmvScatter(A, operands, stream));
      PetscFunctionReturn(PETSC_SUCCESS);
    }
    PetscCall(PetscLogEventBegin(SALVO_SpMVTranspose, 0, 0, 0, 0));
    SalvoCallCUDA(SalvoSpmvTransposePattern(A, plan->copy, bytes, &plan->transposed.csr, &plan->sources, stream));
    PetscCall(PetscLogEventEnd(SALVO_SpMVTranspose, 0, 0, 0, 0));
  }
  if (plan->copyState != state) {
    PetscCall(PetscLogEventBegin(SALVO_SpMVValues, 0, 0, 0, 0));
    SalvoCallCUDA(SalvoSpmvTransposeValues(A, plan->sources, &plan->transposed.csr, stream));
    PetscCall(PetscLogEventEnd(SALVO_SpMVValues, 0, 0, 0, 0));
    plan->copyState = state;
  }
  PetscCall(Multiply(&plan->transposed, operands, stream));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* PETSc cannot bring a matrix without entries to the device. */
static PetscErrorCode MultiplyByZero(PetscInt length, const SalvoSpmvOperands *operands, SalvoStream stream)
{
  const size_t bytes = length * sizeof(PetscScalar);

  PetscFunctionBegin;
  if (!bytes || operands->addend == operands->y) PetscFunctionReturn(PETSC_SUCCESS);
  if (operands->addend) SalvoCallCUDA(cudaMemcpyAsync(operands->y, operands->addend, bytes, cudaMemcpyDeviceToDevice, stream));
  else SalvoCallCUDA(cudaMemsetAsync(operands->y, 0, bytes, stream));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SalvoSpmvApply(Mat A, SalvoIndex entries, SalvoSpmvForm form, Vec x, Vec addend, Vec y)
{
  const Vec     inputs[] = {x, addend};
  const bool    apart = addend && addend != y, transpose = form != SALVO_SPMV_DIRECT;
  Plan         *plan = NULL;
  SalvoOperands in, out;
  SalvoStream   stream;

  PetscFunctionBegin;
  if (entries) PetscCall(PlanGet(A, entries, &plan));
  PetscCall(SalvoOperationBegin(SALVO_SpMV, &stream));
  PetscCall(SalvoOperandsGet(1 + apart, inputs, PETSC_MEMORY_ACCESS_READ, stream, &in));
  PetscCall(SalvoOperandsGet(1, &y, addend == y ? PETSC_MEMORY_ACCESS_READ_WRITE : PETSC_MEMORY_ACCESS_WRITE, stream, &out));
  const SalvoSpmvOperands operands = {.x = in.device[0],
                                      .addend = apart    ? in.device[1]
                                                : addend ? out.device[0]
                                                         : NULL,
                                      .y = out.device[0],
                                      .count = 1,
                                      .conjugate = form == SALVO_SPMV_HERMITIAN};
  if (!plan) PetscCall(MultiplyByZero(transpose ? A->cmap->n : A->rmap->n, &operands, stream));
  else if (transpose) PetscCall(MultiplyTransposed(plan, A->hdr.state, &operands, stream));
  else PetscCall(Multiply(&plan->direct, &operands, stream));
  PetscCall(SalvoOperandsRestore(&out));
  PetscCall(SalvoOperandsRestore(&in));
  PetscCall(SalvoOperationEnd(SALVO_SpMV, stream, 2.0 * entries));
  PetscFunctionReturn(PETSC_SUCCESS);
}
#endif
