/* Sparse products in the back end. They are set up on first use, since a well-behaved matrix never needs one. */
#include "numeric.h"

/* The arrays of product->csr are resident. */
static PetscErrorCode Prepare(SalvoEngine *engine, SalvoProduct *product)
{
  PetscFunctionBegin;
  SalvoReserve(engine, &product->held.workspace, engine->backend->productWorkspace(&product->csr, SALVO_SOLVE_COLUMNS));
  product->ready = !engine->wanted;
  if (product->ready) SalvoLaunch(engine, partition, &product->csr, SALVO_SOLVE_COLUMNS, product->held.workspace.data);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Without values, leaves room for them. */
PetscErrorCode SalvoProductUpload(SalvoEngine *engine, const SalvoCsr *A, SalvoProduct *product)
{
  PetscFunctionBegin;
  PetscCall(SalvoUpload(engine, &product->held.start, A->offsets, (A->rows + 1) * sizeof(SalvoIndex)));
  PetscCall(SalvoUpload(engine, &product->held.column, A->columns, A->entries * sizeof(SalvoIndex)));
  SalvoReserve(engine, &product->held.values, A->entries * sizeof(SalvoScalar));
  if (A->values) PetscCall(SalvoUpload(engine, &product->held.values, A->values, A->entries * sizeof(SalvoScalar)));
  product->csr = *A;
  product->csr.offsets = product->held.start.data;
  product->csr.columns = product->held.column.data;
  product->csr.values = product->held.values.data;
  PetscCall(Prepare(engine, product));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SalvoProductApply(SalvoEngine *engine, const SalvoProduct *product, const SalvoSpmvOperands *operands)
{
  PetscFunctionBegin;
  if (engine->wanted) PetscFunctionReturn(PETSC_SUCCESS);
  SalvoLaunch(engine, multiply, &product->csr, product->held.workspace.data, NULL, operands);
  PetscCall(SalvoEngineLogFlops(engine, (operands->magnitude ? 4.0 : 2.0) * product->csr.entries * operands->count));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static SalvoCsr CsrOf(const SalvoPattern *A)
{
  return (SalvoCsr){.rows = A->n, .cols = A->n, .entries = A->start[A->n], .offsets = A->start, .columns = A->column};
}

static PetscErrorCode SetUpPlain(SalvoSolver *s, SalvoProduct *product)
{
  const SalvoPattern *A = &s->matrix.pattern;

  PetscFunctionBegin;
  PetscCall(SalvoMirror(&s->engine, &product->held.start, A->start, (A->n + 1) * sizeof(SalvoIndex)));
  product->csr = CsrOf(A);
  product->csr.offsets = product->held.start.data;
  product->csr.columns = s->held.column.data;
  product->csr.values = s->held.values.data;
  PetscCall(Prepare(&s->engine, product));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A matrix that is gathered from the private copy: the whole of a symmetric one, or else the transpose. */
static PetscErrorCode SetUpExpansion(SalvoSolver *s, SalvoProduct *product)
{
  SalvoPattern transpose = {};
  SalvoIndex  *source = NULL;

  PetscFunctionBegin;
  if (!s->matrix.symmetric) PetscCall(SalvoPatternTranspose(&s->matrix.pattern, &transpose, &source));

  const SalvoCsr csr = CsrOf(s->matrix.symmetric ? &s->matrix.pattern : &transpose);

  PetscCall(
      SalvoUpload(&s->engine, &s->held.expansionSource, s->matrix.symmetric ? s->matrix.kept : source, csr.entries * sizeof(SalvoIndex)));
  PetscCall(SalvoProductUpload(&s->engine, &csr, product));
  PetscCall(SalvoPatternDestroy(&transpose));
  PetscCall(PetscFree(source));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* For the transpose of a Hermitian matrix, the private copy's rows serve as its columns. */
static PetscErrorCode FillExpansion(SalvoSolver *s, PetscBool transpose, const SalvoProduct *product)
{
  const SalvoGather    gather = {product->csr.entries, s->held.expansionSource.data, s->held.values.data, product->held.values.data};
  const SalvoExpansion expansion = {gather, transpose ? s->held.row.data : s->held.column.data, product->csr.columns};

  PetscFunctionBegin;
  if (SALVO_COMPLEX && s->hermitian) SalvoLaunch(&s->engine, expand, &expansion);
  else SalvoLaunch(&s->engine, gather, &gather);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The private copy of A, or its transpose. */
PetscErrorCode SalvoSolverGetProduct(SalvoSolver *s, PetscBool transpose, const SalvoProduct **product)
{
  const PetscBool expanded = transpose || s->matrix.symmetric;
  SalvoProduct   *p = &s->product[expanded];

  PetscFunctionBegin;
  *product = p;
  if (!p->ready) PetscCall(expanded ? SetUpExpansion(s, p) : SetUpPlain(s, p));
  if (expanded && p->ready && !s->expansionCurrent[transpose]) {
    PetscCall(FillExpansion(s, transpose, p));
    s->expansionCurrent[transpose] = PETSC_TRUE;
    s->expansionCurrent[!transpose] = SalvoIsOwnTranspose(s);
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}
