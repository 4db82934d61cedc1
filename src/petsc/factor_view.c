/* What the factor Mat tells about itself. */
#include "factor.h"

static PetscErrorCode GetAnalysed(Mat F, const Mat_Salvo **salvo)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(F, MAT_CLASSID, 1);
  *salvo = SalvoFactorOf(F);
  PetscCheck(*salvo, PETSC_COMM_SELF, PETSC_ERR_ARG_WRONG, "The matrix is not a Salvo factor");
  PetscCheck((*salvo)->solver, PETSC_COMM_SELF, PETSC_ERR_ORDER, "The symbolic factorization must come first");
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@C
  MatSalvoGetInfo - Reports what a Salvo factor holds and what it took to get it right

  Not Collective

  Input Parameter:
. F - a factor from `MatGetFactor()` or `PCFactorGetMatrix()` with `MATSOLVERSALVO`, after its symbolic phase

  Output Parameter:
. info - the figures; its strings are constants

.seealso: `MatSalvoInfo`, `MATSOLVERSALVO`
@*/
PetscErrorCode MatSalvoGetInfo(Mat F, MatSalvoInfo *info)
{
  static const char *const orderings[] = {"auto", "metis", "amd", "dissection", "given"};
  const Mat_Salvo         *salvo;

  PetscFunctionBegin;
  PetscCall(GetAnalysed(F, &salvo));
  PetscAssertPointer(info, 2);

  const SalvoSolver *s = salvo->solver;

  *info = (MatSalvoInfo){
      .backend = s->engine.backend->name,
      .backendReason = s->backendReason,
      .ordering = orderings[s->options.ordering],
      .entries = s->plan.nonzeros,
      .flops = s->plan.flops,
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
  };
  PetscFunctionReturn(PETSC_SUCCESS);
}

static void AddFront(MatSalvoLevel *level, const SalvoFront *front, int sides)
{
  const double p = front->pivots, b = front->borderRows;

  level->fronts++;
  level->tile = front->tile;
  level->entries += p + sides * p * (b + (p - 1) / 2);
  level->flops += sides * p * (b * (b + p) + p * p / 3);
}

/*@C
  MatSalvoTimeLevels - Repeats the last factorization, does one solve, and reports where their time on the GPU goes

  Not Collective

  Input Parameters:
+ F       - a Salvo factor on the cuda back end, after a numeric phase that succeeded
- columns - the solve's number of right-hand sides, from 1 to 32

  Output Parameters:
+ count  - the number of levels
- levels - from the leaves to the root; free it with `PetscFree()`

  Note:
  Levels overlap. Each is charged the time by which it outlasts those before it, so that the times add up.

.seealso: `MatSalvoLevel`, `MatSalvoGetInfo()`
@*/
PetscErrorCode MatSalvoTimeLevels(Mat F, PetscInt columns, PetscInt *count, MatSalvoLevel *levels[])
{
  const Mat_Salvo *salvo;
  double          *seconds;

  PetscFunctionBegin;
  PetscCall(GetAnalysed(F, &salvo));

  SalvoSolver     *s = salvo->solver;
  const SalvoPlan *plan = &s->plan;

  PetscCheck(s->engine.backend->onDevice, PETSC_COMM_SELF, PETSC_ERR_SUP, "Only the cuda back end times its levels");
  PetscCheck(salvo->factored && !s->failure, PETSC_COMM_SELF, PETSC_ERR_ORDER, "A successful numeric factorization must come first");
  PetscCheck(columns >= 1 && columns <= SALVO_SOLVE_COLUMNS, PETSC_COMM_SELF, PETSC_ERR_ARG_OUTOFRANGE, "columns must be from 1 to %d",
             SALVO_SOLVE_COLUMNS);
  PetscCall(PetscCalloc1(3 * plan->levels, &seconds));
  PetscCall(SalvoSolverTimeLevels(s, columns, seconds));
  *count = plan->levels;
  PetscCall(PetscCalloc1(*count, levels));
  for (PetscInt k = 0; k < *count; k++)
    (*levels)[k] = (MatSalvoLevel){.factor = seconds[3 * k], .forward = seconds[3 * k + 1], .backward = seconds[3 * k + 2]};
  for (SalvoIndex f = 0; f < plan->frontCount; f++) AddFront(*levels + plan->fronts[f].level, &plan->fronts[f], SalvoPlanSides(plan));
  PetscCall(PetscFree(seconds));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatGetInfo_Salvo(Mat F, MatInfoType type, MatInfo *info)
{
  const SalvoSolver *s = ((Mat_Salvo *)F->data)->solver;

  PetscFunctionBegin;
  *info = (MatInfo){.block_size = 1, .fill_ratio_given = 1, .fill_ratio_needed = 1};
  if (!s) PetscFunctionReturn(PETSC_SUCCESS);

  const SalvoIndex n = s->matrix.pattern.n, entries = s->matrix.pattern.start[n];

  info->nz_used = s->plan.nonzeros;
  info->nz_allocated = (PetscLogDouble)s->plan.factorSize;
  info->nz_unneeded = info->nz_allocated - info->nz_used;
  info->memory = (PetscLogDouble)PetscMax(s->engine.bytes, s->plan.arenaSize * sizeof(SalvoScalar));
  if (entries) info->fill_ratio_needed = s->plan.nonzeros / (s->matrix.symmetric ? (entries + n) / 2 : entries);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ViewNumeric(SalvoSolver *s, const MatSalvoInfo *info, PetscViewer viewer)
{
  char     cause[256];
  PetscInt signs[3];

  PetscFunctionBegin;
  PetscCall(PetscViewerASCIIPrintf(viewer, "  matching: %s, delayed pivots: %" PetscInt_FMT ", null pivots: %" PetscInt_FMT "\n",
                                   info->matched ? "yes" : "no", info->delayedPivots, info->nullPivots));
  if (s->failure) {
    PetscCall(SalvoSolverDescribeFailure(s, cause, sizeof(cause)));
    PetscCall(PetscViewerASCIIPrintf(viewer, "  failed: %s\n", cause));
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  if (s->matrix.symmetric) {
    PetscCall(SalvoSolverCountSigns(s, signs));
    PetscCall(PetscViewerASCIIPrintf(viewer, "  form: %s, negative pivots: %" PetscInt_FMT "\n", signs[0] ? "LDLT" : "LLT", signs[0]));
  }
  if (s->shift != 0) PetscCall(PetscViewerASCIIPrintf(viewer, "  diagonal shift: %g\n", s->shift));
  if (info->checked) {
    PetscCall(PetscViewerASCIIPrintf(viewer, "  solves: checked (growth %.2g), refinement steps: %" PetscInt_FMT "\n", info->growth,
                                     info->refinementSteps));
  } else PetscCall(PetscViewerASCIIPrintf(viewer, "  solves: unchecked (no growth), refinement steps: 0\n"));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatView_Salvo(Mat F, PetscViewer viewer)
{
  const Mat_Salvo *salvo = F->data;
  MatSalvoInfo     info;
  MatInfo          sizes;
  PetscBool        ascii;

  PetscFunctionBegin;
  PetscCall(PetscObjectTypeCompare((PetscObject)viewer, PETSCVIEWERASCII, &ascii));
  if (!ascii || !salvo->solver) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(MatSalvoGetInfo(F, &info));
  PetscCall(MatGetInfo(F, MAT_LOCAL, &sizes));
  PetscCall(PetscViewerASCIIPrintf(viewer, "Salvo:\n"));
  PetscCall(PetscViewerASCIIPrintf(viewer, "  back end: %s (%s)\n", info.backend, info.backendReason));
  PetscCall(PetscViewerASCIIPrintf(viewer, "  ordering: %s, fronts: %" PetscInt_FMT ", analyses: %" PetscInt_FMT "\n", info.ordering,
                                   info.fronts, info.analyses));
  PetscCall(
      PetscViewerASCIIPrintf(viewer, "  fill: %.3g (%.4g entries), flops: %.4g\n", sizes.fill_ratio_needed, info.entries, info.flops));
  PetscCall(PetscViewerASCIIPrintf(viewer, "  memory: %.4g MB (peak %.4g MB)\n", sizes.memory / 1e6,
                                   PetscMax(sizes.memory, info.peakBytes) / 1e6));
  if (salvo->factored) PetscCall(ViewNumeric(salvo->solver, &info, viewer));
  PetscFunctionReturn(PETSC_SUCCESS);
}
