/* PCSALVO: block Jacobi and additive Schwarz, with all of a rank's blocks in one batch. */
#include "pc.h"

/*MC
  PCSALVO - Block Jacobi and additive Schwarz with exact block solves, for AIJ, BAIJ and SBAIJ matrices

  Options Database Keys:
+ -pc_salvo_blocks <count> - blocks of consecutive rows, over all ranks; by default the matrix's variable or fixed block size decides
. -pc_salvo_overlap <levels> - of neighbours that are added to each block
. -pc_salvo_type <restrict,basic> - whether a block's answer counts in its overlap
- -pc_salvo_backend <auto,cuda,host> - where the factors live

.seealso: `PCSalvoSetBlocks()`, `PCSalvoGetFailures()`, `PCASM`, `PCVPBJACOBI`
M*/

/* Added to the kind of a solve: the column is not the first of its PCMatApply(). */
enum { CONTINUED = 2 * SALVO_TRANSPOSED };

static PetscErrorCode DropBlocks(PC_Salvo *salvo)
{
  PetscFunctionBegin;
  PetscCall(SalvoBlocksDestroy(&salvo->blocks));
  PetscCall(SalvoReachDestroy(&salvo->reach));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Analyse(PC pc, Mat A)
{
  PC_Salvo    *salvo = pc->data;
  SalvoOptions options = {.backend = salvo->backend};
  SalvoRowSets sets;
  SalvoMatrix  matrix;
  IS           reached;
  PetscBool    onlyOnDevice;

  PetscFunctionBegin;
  pc->setupcalled = PETSC_FALSE;
  salvo->converted = A != pc->pmat;
  PetscCall(DropBlocks(salvo));
  PetscCall(SalvoPCCreateSets(pc, &sets, &reached));
  PetscCall(SalvoMatOnDevice(A, &options.deviceOperands, &onlyOnDevice));
  PetscCall(reached ? SalvoReachCreate(A, options.deviceOperands, reached, &salvo->reach, &matrix)
                    : SalvoMatGetMatrix(A, PETSC_FALSE, &matrix));
  PetscCall(ISDestroy(&reached));

  const PetscErrorCode error = SalvoBlocksCreate(&options, &matrix, &sets, &salvo->blocks);

  PetscCall(SalvoMatrixDestroy(&matrix));
  PetscCall(error);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Sets this rank's failed reason. */
static PetscErrorCode Report(PC pc)
{
  PetscInt count, *numbers;

  PetscFunctionBegin;
  PetscCall(SalvoBlocksGetFailures(&((PC_Salvo *)pc->data)->blocks, &count, &numbers));

  const PetscInt first = count ? numbers[0] : 0;

  PetscCall(PetscFree(numbers));
  if (!count) PetscFunctionReturn(PETSC_SUCCESS);
  pc->failedreason = PC_FACTOR_NUMERIC_ZEROPIVOT;
  PetscCall(PetscInfo(pc, "Blocks that are singular or not finite: %" PetscInt_FMT ", from block %" PetscInt_FMT " on\n", count, first));
  PetscCheck(!pc->erroriffailure, PETSC_COMM_SELF, PETSC_ERR_MAT_LU_ZRPVT,
             "Block %" PetscInt_FMT " of this rank is singular or has NaN or Inf", first);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Factor(PC pc, Mat A)
{
  PC_Salvo         *salvo = pc->data;
  SalvoStoredValues values;

  PetscFunctionBegin;
  if (!pc->setupcalled || pc->flag != SAME_NONZERO_PATTERN || salvo->converted != (A != pc->pmat)) PetscCall(Analyse(pc, A));
  if (salvo->reach.values) PetscCall(SalvoReachFactor(A, &salvo->reach, &salvo->blocks));
  else {
    PetscCall(SalvoMatGetValues(A, salvo->blocks.engine.backend->onDevice, &values));

    const PetscErrorCode error = SalvoBlocksFactor(&salvo->blocks, values.operand);

    PetscCall(SalvoMatRestoreValues(&values));
    PetscCall(error);
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode PCSetUp_Salvo(PC pc)
{
  PetscErrorCode error;
  PetscBool      known;
  Mat            A;

  PetscFunctionBegin;
  PetscCall(PetscObjectBaseTypeCompareAny((PetscObject)pc->pmat, &known, MATSEQAIJ, MATSEQBAIJ, MATSEQSBAIJ, MATMPIAIJ, MATMPIBAIJ,
                                          MATMPISBAIJ, ""));
  PetscCheck(known, PetscObjectComm((PetscObject)pc), PETSC_ERR_SUP, "PCSALVO needs an AIJ, BAIJ or SBAIJ matrix, not %s",
             ((PetscObject)pc->pmat)->type_name);
  PetscCall(SalvoMatGetReadable(pc->pmat, PETSC_FALSE, &A));
  error = Factor(pc, A);
  PetscCall(MatDestroy(&A));
  PetscCall(error);
  pc->failedreason = PC_NOERROR;
  PetscCall(Report(pc));
  PetscCall(PCReduceFailedReason(pc));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A sparse block that is singular only to rounding fails in a solve. */
static PetscErrorCode ApplyBlocks(void *context, int kind, PetscInt columns, SalvoOperand b, SalvoOperand x)
{
  PC        pc = context;
  PC_Salvo *salvo = pc->data;

  PetscFunctionBegin;
  PetscCall(SalvoBlocksApply(&salvo->blocks, (kind & SALVO_TRANSPOSED) != 0, (kind & CONTINUED) != 0, columns, b, x));
  if (salvo->blocks.forest.solver) PetscCall(Report(pc));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static SalvoArrayUser UserOf(PC pc, int kind)
{
  return (SalvoArrayUser){ApplyBlocks, pc, kind, ((PC_Salvo *)pc->data)->blocks.engine.backend->onDevice};
}

static PetscErrorCode ApplyVec(PC pc, int kind, Vec b, Vec x)
{
  const SalvoReach *reach = &((PC_Salvo *)pc->data)->reach;

  PetscFunctionBegin;
  if (reach->values) {
    PetscCall(MatMult(reach->gather, b, reach->b));
    PetscCall(SalvoLendVecs(UserOf(pc, kind), reach->b, reach->x));
    PetscCall(MatMult(reach->add, reach->x, x));
  } else PetscCall(SalvoLendVecs(UserOf(pc, kind), b, x));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ApplyMat(PC pc, int kind, Mat B, Mat X)
{
  const PC_Salvo *salvo = pc->data;
  Vec             b, x;

  PetscFunctionBegin;
  if (!salvo->reach.values) PetscCall(SalvoLendMats(UserOf(pc, kind), B, X));
  for (PetscInt c = 0; salvo->reach.values && c < B->cmap->N; c++) {
    PetscCall(MatDenseGetColumnVecRead(B, c, &b));
    PetscCall(MatDenseGetColumnVecWrite(X, c, &x));
    PetscCall(ApplyVec(pc, c ? kind | CONTINUED : kind, b, x));
    PetscCall(MatDenseRestoreColumnVecWrite(X, c, &x));
    PetscCall(MatDenseRestoreColumnVecRead(B, c, &b));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode PCApply_Salvo(PC pc, Vec b, Vec x)
{
  return ApplyVec(pc, SALVO_WHOLE, b, x);
}

static PetscErrorCode PCApplyTranspose_Salvo(PC pc, Vec b, Vec x)
{
  return ApplyVec(pc, SALVO_WHOLE | SALVO_TRANSPOSED, b, x);
}

static PetscErrorCode PCMatApply_Salvo(PC pc, Mat B, Mat X)
{
  return ApplyMat(pc, SALVO_WHOLE, B, X);
}

static PetscErrorCode PCMatApplyTranspose_Salvo(PC pc, Mat B, Mat X)
{
  return ApplyMat(pc, SALVO_WHOLE | SALVO_TRANSPOSED, B, X);
}

static PetscErrorCode PCView_Salvo(PC pc, PetscViewer viewer)
{
  PC_Salvo          *salvo = pc->data;
  const SalvoBlocks *blocks = &salvo->blocks;
  PetscBool          ascii;
  PetscMPIInt        rank;
  PetscInt           count, *numbers;

  PetscFunctionBegin;
  PetscCall(PetscObjectTypeCompare((PetscObject)viewer, PETSCVIEWERASCII, &ascii));
  if (ascii)
    PetscCall(PetscViewerASCIIPrintf(viewer, "  %s, overlap %" PetscInt_FMT "\n", salvo->basic ? "basic" : "restricted", salvo->overlap));
  if (!ascii || !pc->setupcalled) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PCSalvoGetFailures(pc, &count, &numbers));
  PetscCallMPI(MPI_Comm_rank(PetscObjectComm((PetscObject)pc), &rank));
  PetscCall(PetscViewerASCIIPushSynchronized(viewer));
  PetscCall(PetscViewerASCIISynchronizedPrintf(viewer, "  [%d] %d %s blocks, %d rows, back end: %s\n", rank, (int)blocks->sets.count,
                                               blocks->forest.solver ? "sparse" : "dense", (int)blocks->sets.start[blocks->sets.count],
                                               blocks->engine.backend->name));
  if (count)
    PetscCall(PetscViewerASCIISynchronizedPrintf(viewer, "      failed: %" PetscInt_FMT ", from block %" PetscInt_FMT " on\n", count,
                                                 numbers[0]));
  PetscCall(PetscViewerFlush(viewer));
  PetscCall(PetscViewerASCIIPopSynchronized(viewer));
  PetscCall(PetscFree(numbers));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode PCSetFromOptions_Salvo(PC pc, PetscOptionItems PetscOptionsObject)
{
  static const char *const types[] = {"restrict", "basic"};
  PC_Salvo                *salvo = pc->data, before = *salvo;
  PetscInt                 type = salvo->basic, backend = salvo->backend;

  PetscFunctionBegin;
  PetscOptionsHeadBegin(PetscOptionsObject, "Salvo options");
  PetscCall(PetscOptionsBoundedInt("-pc_salvo_blocks", "Blocks over all ranks; 0 follows the matrix's block sizes", "PCSALVO",
                                   salvo->blockCount, &salvo->blockCount, NULL, 0));
  PetscCall(PetscOptionsBoundedInt("-pc_salvo_overlap", "Levels of neighbours added to each block", "PCSALVO", salvo->overlap,
                                   &salvo->overlap, NULL, 0));
  PetscCall(PetscOptionsEList("-pc_salvo_type", "Form of the Schwarz method", "PCSALVO", types, 2, types[type], &type, NULL));
  PetscCall(PetscOptionsEList("-pc_salvo_backend", "Where the factors live", "PCSALVO", SalvoBackendNames, 3, SalvoBackendNames[backend],
                              &backend, NULL));
  PetscOptionsHeadEnd();
  salvo->basic = type;
  salvo->backend = (SalvoBackendChoice)backend;
  if (salvo->blockCount != before.blockCount || salvo->overlap != before.overlap || salvo->basic != before.basic ||
      salvo->backend != before.backend)
    pc->setupcalled = PETSC_FALSE;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode DropGiven(PC_Salvo *salvo)
{
  PetscFunctionBegin;
  while (salvo->givenCount) PetscCall(ISDestroy(&salvo->given[--salvo->givenCount]));
  PetscCall(PetscFree(salvo->given));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode PCReset_Salvo(PC pc)
{
  PC_Salvo *salvo = pc->data;

  PetscFunctionBegin;
  PetscCall(DropBlocks(salvo));
  PetscCall(DropGiven(salvo));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode PCDestroy_Salvo(PC pc)
{
  PetscFunctionBegin;
  PetscCall(PCReset_Salvo(pc));
  PetscCall(PetscFree(pc->data));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@C
  PCSalvoSetBlocks - Gives this rank's blocks, which may overlap and may have rows of other ranks

  Collective

  Input Parameters:
+ pc     - a `PCSALVO`; any other type ignores the call
. count  - the number of blocks on this rank
- blocks - sequential index sets of global rows, in any order. The preconditioner keeps a reference to each until `PCReset()`.

.seealso: `PCSALVO`
@*/
PetscErrorCode PCSalvoSetBlocks(PC pc, PetscInt count, const IS blocks[])
{
  PC_Salvo *salvo = pc->data;

  PetscFunctionBegin;
  if (pc->ops->setup != PCSetUp_Salvo) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCheck(count >= 0, PETSC_COMM_SELF, PETSC_ERR_ARG_OUTOFRANGE, "There cannot be %" PetscInt_FMT " blocks", count);
  for (PetscInt k = 0; k < count; k++) PetscCall(PetscObjectReference((PetscObject)blocks[k]));
  PetscCall(DropGiven(salvo));
  PetscCall(PetscMalloc1(count + 1, &salvo->given));
  PetscCall(PetscArraycpy(salvo->given, blocks, count));
  salvo->givenCount = count;
  pc->setupcalled = PETSC_FALSE;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@C
  PCSalvoGetFailures - Lists this rank's blocks that are singular or have NaN or Inf

  Not Collective

  Output Parameters:
+ count   - how many are
- numbers - theirs on this rank, ascending; free them with `PetscFree()`

  Note:
  Such a block answers with NaN, and the others are not affected.

.seealso: `PCSALVO`, `PCGetFailedReason()`
@*/
PetscErrorCode PCSalvoGetFailures(PC pc, PetscInt *count, PetscInt *numbers[])
{
  PC_Salvo *salvo = pc->data;

  PetscFunctionBegin;
  PetscCheck(pc->ops->setup == PCSetUp_Salvo && pc->setupcalled, PETSC_COMM_SELF, PETSC_ERR_ORDER,
             "This needs a PCSALVO that has been set up");
  PetscCall(SalvoBlocksGetFailures(&salvo->blocks, count, numbers));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PCCreate_Salvo(PC pc)
{
  PC_Salvo *salvo;

  PetscFunctionBegin;
  PetscCall(PetscNew(&salvo));
  pc->data = salvo;
  pc->ops->setup = PCSetUp_Salvo;
  pc->ops->apply = PCApply_Salvo;
  pc->ops->applytranspose = PCApplyTranspose_Salvo;
  pc->ops->matapply = PCMatApply_Salvo;
  pc->ops->matapplytranspose = PCMatApplyTranspose_Salvo;
  pc->ops->view = PCView_Salvo;
  pc->ops->setfromoptions = PCSetFromOptions_Salvo;
  pc->ops->reset = PCReset_Salvo;
  pc->ops->destroy = PCDestroy_Salvo;
  PetscFunctionReturn(PETSC_SUCCESS);
}
