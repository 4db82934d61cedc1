/* The state of a factor, which is the same on all its ranks. */
#include "factor.h"

static void FillInfo(const SalvoSolver *s, MatSalvoInfo *info)
{
  *info = (MatSalvoInfo){
      .backend = s->engine.backend->name,
      .backendReason = s->backendReason,
      .ordering = SalvoOrderingNames[s->options.ordering],
      .entries = s->plan.nonzeros,
      .flops = SALVO_FLOPS * s->plan.flops,
      .bytes = (PetscLogDouble)s->engine.bytes,
      .peakBytes = (PetscLogDouble)s->engine.peak,
      .growth = PetscMax(1, PetscSqr(s->status.magnitude)),
      .fronts = s->columns.start ? 0 : s->plan.frontCount,
      .analyses = s->analyses,
      .matched = s->base != NULL,
      .checked = s->checked,
      .delayedPivots = s->delayed,
      .nullPivots = s->status.nulls,
      .refinementSteps = s->refinementSteps,
      .kernelLaunches = s->engine.launches,
      .hermitian = s->hermitian,
  };
}

static void FillSizes(const SalvoSolver *s, MatInfo *sizes)
{
  const SalvoIndex n = s->matrix.pattern.n, entries = s->matrix.pattern.start[n];

  sizes->nz_used = s->plan.nonzeros;
  sizes->nz_allocated = (PetscLogDouble)s->plan.factorSize;
  sizes->nz_unneeded = sizes->nz_allocated - sizes->nz_used;
  sizes->memory = (PetscLogDouble)PetscMax(s->engine.bytes, s->plan.arenaSize * sizeof(SalvoScalar));
  if (entries) sizes->fill_ratio_needed = s->plan.nonzeros / (s->matrix.symmetric ? (entries + n) / 2 : entries);
}

/* The solver whose failure, if any, is the factor's. */
static const SalvoSolver *Accountable(const Mat_Salvo *salvo)
{
  return salvo->schur.interior && salvo->schur.interior->failure ? salvo->schur.interior : salvo->solver;
}

SalvoFailure SalvoFactorFailure(Mat F)
{
  const Mat_Salvo *salvo = F->data;

  return salvo->solver ? Accountable(salvo)->failure : salvo->told.failure;
}

PetscErrorCode SalvoFactorSummarize(Mat F, SalvoSummary *summary)
{
  const Mat_Salvo   *salvo = F->data;
  const SalvoSolver *s = salvo->solver, *interior = salvo->schur.interior, *failed = Accountable(salvo);

  PetscFunctionBegin;
  *summary = (SalvoSummary){.sizes = {.block_size = 1, .fill_ratio_given = 1, .fill_ratio_needed = 1}};
  if (salvo->rank && salvo->told.analysed) *summary = salvo->told;
  if (!s) PetscFunctionReturn(PETSC_SUCCESS);
  summary->analysed = PETSC_TRUE;
  FillInfo(s, &summary->info);
  FillSizes(s, &summary->sizes);
  summary->schurFormed = salvo->schur.formed;
  if (interior) {
    summary->sizes.memory += (PetscLogDouble)interior->engine.bytes;
    summary->info.bytes += (PetscLogDouble)interior->engine.bytes;
    summary->info.peakBytes += (PetscLogDouble)interior->engine.peak;
    summary->info.kernelLaunches += interior->engine.launches;
  }
  summary->failure = failed->failure;
  summary->failedRow = failed->failedRow;
  if (failed->failure) PetscCall(SalvoSolverDescribeFailure(failed, summary->cause, sizeof(summary->cause)));
  if (failed == interior) PetscCall(PetscStrlcat(summary->cause, " (outside the Schur set)", sizeof(summary->cause)));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Fails unless F is a Salvo factor that has been through its symbolic phase, or its numeric one too. */
PetscErrorCode SalvoFactorRequire(Mat F, PetscBool numeric)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(F, MAT_CLASSID, 1);

  const Mat_Salvo *salvo = SalvoFactorOf(F);

  PetscCheck(salvo, PETSC_COMM_SELF, PETSC_ERR_ARG_WRONG, "The matrix is not a Salvo factor");
  PetscCheck(salvo->factored || !numeric, PETSC_COMM_SELF, PETSC_ERR_ORDER, "The numeric factorization must come first");
  PetscCheck(salvo->solver || salvo->told.analysed, PETSC_COMM_SELF, PETSC_ERR_ORDER, "The symbolic factorization must come first");
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Turns the solver's failure into PETSc's factor error. Of those, PCLU retries only a numeric zero pivot by itself. */
PetscErrorCode SalvoFactorReport(Mat F)
{
  const Mat_Salvo   *salvo = F->data;
  const SalvoFailure failure = SalvoFactorFailure(F);
  SalvoSummary       summary;

  PetscFunctionBegin;
  if (!failure) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(SalvoFactorSummarize(F, &summary));
  F->factorerrortype = failure == SALVO_OUT_OF_MEMORY           ? MAT_FACTOR_OUTMEMORY
                       : failure == SALVO_STRUCTURALLY_SINGULAR ? MAT_FACTOR_STRUCT_ZEROPIVOT
                                                                : MAT_FACTOR_NUMERIC_ZEROPIVOT;
  F->factorerror_zeropivot_row = summary.failedRow;
  F->factorerror_zeropivot_value = 0;
  PetscCall(PetscInfo(F, "Salvo failed: %s\n", summary.cause));
  PetscCheck(!salvo->errorIfFailure, PetscObjectComm((PetscObject)F),
             failure == SALVO_OUT_OF_MEMORY   ? PETSC_ERR_MEM
             : F->factortype == MAT_FACTOR_LU ? PETSC_ERR_MAT_LU_ZRPVT
                                              : PETSC_ERR_MAT_CH_ZRPVT,
             "Salvo failed: %s", summary.cause);
  PetscFunctionReturn(PETSC_SUCCESS);
}
