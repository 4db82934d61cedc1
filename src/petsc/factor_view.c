/* What the factor Mat tells about itself. */
#include "factor.h"

/*@C
  MatSalvoGetInfo - Reports what a Salvo factor holds and what it took to get it right

  Not Collective

  Input Parameter:
. F - a factor from `MatGetFactor()` or `PCFactorGetMatrix()` with `MATSOLVERSALVO`, after its symbolic phase

  Output Parameter:
. info - the figures, which are the same on every rank; its strings last as long as F

.seealso: `MatSalvoInfo`, `MATSOLVERSALVO`
@*/
PetscErrorCode MatSalvoGetInfo(Mat F, MatSalvoInfo *info)
{
  SalvoSummary summary;

  PetscFunctionBegin;
  PetscCall(SalvoFactorRequire(F, PETSC_FALSE));
  PetscAssertPointer(info, 2);
  PetscCall(SalvoFactorSummarize(F, &summary));
  *info = summary.info;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static void AddFront(MatSalvoLevel *level, const SalvoFront *front, int sides)
{
  const double p = front->pivots, b = front->borderRows;

  level->fronts++;
  level->tile = front->tile;
  level->entries += p + sides * p * (b + (p - 1) / 2);
  level->flops += SALVO_FLOPS * sides * p * (b * (b + p) + p * p / 3);
}

/*@C
  MatSalvoTimeLevels - Repeats the last factorization, does one solve, and reports where their time on the GPU goes

  Not Collective

  Input Parameters:
+ F       - a Salvo factor on one rank and the cuda back end, after a numeric phase that succeeded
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
  double *seconds;

  PetscFunctionBegin;
  PetscCall(SalvoFactorRequire(F, PETSC_FALSE));

  const Mat_Salvo *salvo = F->data;

  PetscCheck(salvo->ranks == 1, PETSC_COMM_SELF, PETSC_ERR_SUP, "Only a factor on one rank times its levels");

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
  SalvoSummary summary;

  PetscFunctionBegin;
  PetscCall(SalvoFactorSummarize(F, &summary));
  *info = summary.sizes;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ViewNumeric(SalvoSolver *s, const SalvoSummary *summary, PetscViewer viewer)
{
  const MatSalvoInfo *info = &summary->info;
  PetscInt            signs[3];

  PetscFunctionBegin;
  PetscCall(PetscViewerASCIIPrintf(viewer, "  matching: %s, delayed pivots: %" PetscInt_FMT ", null pivots: %" PetscInt_FMT "\n",
                                   info->matched ? "yes" : "no", info->delayedPivots, info->nullPivots));
  if (summary->failure) {
    PetscCall(PetscViewerASCIIPrintf(viewer, "  failed: %s\n", summary->cause));
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  if (s->hermitian) {
    const char *const forms[2][2] = {{"LLT", "LDLT"}, {"LLH", "LDLH"}};

    PetscCall(SalvoSolverCountSigns(s, signs));
    PetscCall(
        PetscViewerASCIIPrintf(viewer, "  form: %s, negative pivots: %" PetscInt_FMT "\n", forms[SALVO_COMPLEX][signs[0] > 0], signs[0]));
  } else if (s->matrix.symmetric) PetscCall(PetscViewerASCIIPrintf(viewer, "  form: LDLT, complex symmetric\n"));
  if (s->shift != 0) PetscCall(PetscViewerASCIIPrintf(viewer, "  diagonal shift: %g\n", (double)s->shift));
  if (info->checked) {
    PetscCall(PetscViewerASCIIPrintf(viewer, "  solves: checked (growth %.2g), refinement steps: %" PetscInt_FMT "\n", (double)info->growth,
                                     info->refinementSteps));
  } else PetscCall(PetscViewerASCIIPrintf(viewer, "  solves: unchecked (no growth), refinement steps: 0\n"));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatView_Salvo(Mat F, PetscViewer viewer)
{
  const Mat_Salvo *salvo = F->data;
  SalvoSummary     summary;
  PetscBool        ascii;

  PetscFunctionBegin;
  PetscCall(PetscObjectTypeCompare((PetscObject)viewer, PETSCVIEWERASCII, &ascii));
  if (!ascii || !salvo->solver) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(SalvoFactorSummarize(F, &summary));

  const MatSalvoInfo info = summary.info;
  const MatInfo      sizes = summary.sizes;

  PetscCall(PetscViewerASCIIPrintf(viewer, "Salvo:\n"));
  PetscCall(PetscViewerASCIIPrintf(viewer, "  back end: %s (%s)\n", info.backend, info.backendReason));
  if (salvo->ranks > 1) PetscCall(PetscViewerASCIIPrintf(viewer, "  gathered from %d ranks to the first\n", salvo->ranks));
  PetscCall(PetscViewerASCIIPrintf(viewer, "  ordering: %s, fronts: %" PetscInt_FMT ", analyses: %" PetscInt_FMT "\n", info.ordering,
                                   info.fronts, info.analyses));
  PetscCall(
      PetscViewerASCIIPrintf(viewer, "  fill: %.3g (%.4g entries), flops: %.4g\n", sizes.fill_ratio_needed, info.entries, info.flops));
  PetscCall(PetscViewerASCIIPrintf(viewer, "  memory: %.4g MB (peak %.4g MB)\n", sizes.memory / 1e6,
                                   PetscMax(sizes.memory, info.peakBytes) / 1e6));
  if (salvo->factored) PetscCall(ViewNumeric(salvo->solver, &summary, viewer));
  PetscFunctionReturn(PETSC_SUCCESS);
}
