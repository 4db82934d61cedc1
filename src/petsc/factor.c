/* The factor Mat: its creation, options, and symbolic and numeric phases. */
#include "factor.h"

/*MC
  MATSOLVERSALVO - LU and Cholesky (LLT or LDLT) factorizations on the GPU, for AIJ, BAIJ, SBAIJ and nested matrices

  Options Database Keys:
+ -mat_salvo_backend <auto,cuda,host> - where the factors live
. -mat_salvo_ordering <auto,metis,amd,dissection> - the fill-reducing ordering, unless `-pc_factor_mat_ordering_type` names one of PETSc's
. -mat_salvo_null_pivots - factor a singular matrix, and solve consistent systems with it
- -mat_salvo_memory_limit <megabytes> - the most that one factor may hold in its back end

  Note:
  A parallel matrix is gathered to the first rank of its communicator, and factored on that rank's GPU.

.seealso: `PCFactorSetMatSolverType()`, `MatSalvoGetInfo()`
M*/

PetscLogEvent SALVO_Gather, SALVO_GatherPlan;

/* The arguments of a symbolic or a numeric phase. */
typedef struct {
  Mat         whole; /* the matrix in one piece */
  IS          rows, columns;
  SalvoPolicy policy;
} Phase;

static PetscErrorCode SetFromOptions(Mat F)
{
  Mat_Salvo *salvo = F->data;
  PetscInt   backend = SALVO_BACKEND_AUTO, ordering = SALVO_ORDERING_AUTO;
  PetscReal  megabytes = 0;

  PetscFunctionBegin;
  PetscOptionsBegin(PetscObjectComm((PetscObject)F), ((PetscObject)F)->prefix, "Salvo options", "Mat");
  PetscCall(PetscOptionsEList("-mat_salvo_backend", "Where the factors live", "MATSOLVERSALVO", SalvoBackendNames, 3,
                              SalvoBackendNames[backend], &backend, NULL));
  PetscCall(PetscOptionsEList("-mat_salvo_ordering", "Fill-reducing ordering", "MATSOLVERSALVO", SalvoOrderingNames, SALVO_ORDERING_GIVEN,
                              SalvoOrderingNames[ordering], &ordering, NULL));
  PetscCall(PetscOptionsBool("-mat_salvo_null_pivots", "Factor a singular matrix, and solve consistent systems", "MATSOLVERSALVO",
                             salvo->nullPivots, &salvo->nullPivots, NULL));
  PetscCall(PetscOptionsRangeReal("-mat_salvo_memory_limit", "Megabytes that one factor may hold; 0 is no limit", "MATSOLVERSALVO",
                                  megabytes, &megabytes, NULL, 0, 1e12));
  PetscOptionsEnd();
  salvo->options = (SalvoOptions){.backend = (SalvoBackendChoice)backend, .ordering = (SalvoOrdering)ordering};
  salvo->options.memoryLimit = (size_t)PetscCeilReal(megabytes * 1e6);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ReadPermutation(IS is, SalvoIndex n, SalvoIndex *permutation)
{
  const PetscInt *indices;
  PetscInt        size;
  PetscBool       valid;

  PetscFunctionBegin;
  PetscCall(ISGetLocalSize(is, &size));
  PetscCall(ISGetInfo(is, IS_PERMUTATION, IS_LOCAL, PETSC_TRUE, &valid));
  PetscCheck(size == n && valid, PETSC_COMM_SELF, PETSC_ERR_ARG_WRONG, "The ordering is not a permutation of the matrix's %d rows", (int)n);
  PetscCall(ISGetIndices(is, &indices));
  for (SalvoIndex k = 0; k < n; k++) permutation[k] = (SalvoIndex)indices[k];
  PetscCall(ISRestoreIndices(is, &indices));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* An ordering of a block matrix may number its blocks. */
static PetscErrorCode ReadOrdering(Mat A, IS is, SalvoIndex *permutation)
{
  const SalvoIndex n = (SalvoIndex)A->rmap->n, bs = (SalvoIndex)A->rmap->bs;
  PetscInt         size;

  PetscFunctionBegin;
  PetscCall(ISGetLocalSize(is, &size));
  PetscCall(ReadPermutation(is, size * bs == n ? n / bs : n, permutation));
  for (SalvoIndex k = n - 1; size < n && k >= 0; k--) permutation[k] = permutation[k / bs] * bs + k % bs;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscBool HasDiagonal(const SalvoMatrix *matrix)
{
  for (SalvoIndex i = 0; i < matrix->pattern.n; i++) {
    const SalvoIndex e = SalvoPatternFind(&matrix->pattern, i, i);

    if (e < 0 || (matrix->source && matrix->source[e] < 0)) return PETSC_FALSE;
  }
  return PETSC_TRUE;
}

/* Values that live on the GPU alone stay there, unless the pattern already shows that a matching will need them. */
static PetscErrorCode Analyse(Mat F, Mat A, SalvoMatrix *matrix, const SalvoOrder *given)
{
  Mat_Salvo        *salvo = F->data;
  SalvoStoredValues values = {};
  PetscBool         onlyOnDevice;
  PetscErrorCode    error;

  PetscFunctionBegin;
  PetscCall(SalvoSolverDestroy(&salvo->solver));
  PetscCall(SalvoSchurForgetPattern(&salvo->schur));
  PetscCall(SalvoMatOnDevice(A, &salvo->options.deviceOperands, &onlyOnDevice));
  if (!onlyOnDevice || !HasDiagonal(matrix)) PetscCall(SalvoMatGetValues(A, PETSC_FALSE, &values));
  error = SalvoSolverCreate(&salvo->options, matrix, given, values.operand.data, &salvo->solver);
  if (error) PetscCall(SalvoSolverDestroy(&salvo->solver));
  PetscCall(error);
  if (values.A) PetscCall(SalvoMatRestoreValues(&values));
  PetscCall(PetscObjectGetId((PetscObject)A, &salvo->id));
  PetscCall(MatGetNonzeroState(A, &salvo->nonzeroState));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SameMatrixShape(const SalvoMatrix *a, const SalvoMatrix *b, PetscBool *same)
{
  const SalvoIndex n = a->pattern.n;

  PetscFunctionBegin;
  *same = a->stored == b->stored && !a->source == !b->source && !a->image == !b->image;
  if (*same) PetscCall(PetscArraycmp(a->pattern.start, b->pattern.start, n + 1, same));
  if (*same) PetscCall(PetscArraycmp(a->pattern.column, b->pattern.column, a->pattern.start[n], same));
  if (*same && a->source) PetscCall(PetscArraycmp(a->source, b->source, a->pattern.start[n], same));
  if (*same && a->image) PetscCall(PetscArraycmp(a->image, b->image, a->pattern.start[n], same));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The numeric phase may be handed another matrix than the symbolic one was. If its pattern differs, it is analysed afresh. */
static PetscErrorCode FollowPattern(Mat F, Mat A)
{
  Mat_Salvo       *salvo = F->data;
  PetscObjectId    id;
  PetscObjectState state;
  SalvoMatrix      matrix;
  PetscBool        same;

  PetscFunctionBegin;
  PetscCall(PetscObjectGetId((PetscObject)A, &id));
  PetscCall(MatGetNonzeroState(A, &state));
  if (id == salvo->id && state == salvo->nonzeroState) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(SalvoMatGetMatrix(A, F->factortype == MAT_FACTOR_CHOLESKY, &matrix));
  PetscCall(SameMatrixShape(&matrix, &salvo->solver->matrix, &same));
  if (!same) PetscCall(Analyse(F, A, &matrix, NULL));
  PetscCall(SalvoMatrixDestroy(&matrix));
  salvo->id = id;
  salvo->nonzeroState = state;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Symbolic(Mat F, void *context)
{
  const Phase *phase = context;
  const IS     rows = phase->rows, columns = phase->columns;
  SalvoMatrix  matrix;
  SalvoOrder   given = {};

  PetscFunctionBegin;
  PetscCall(SalvoMatGetMatrix(phase->whole, F->factortype == MAT_FACTOR_CHOLESKY, &matrix));
  if (rows || columns) {
    PetscCall(SalvoOrderCreate(matrix.pattern.n, &given));
    PetscCall(ReadOrdering(phase->whole, rows ? rows : columns, given.row));
    PetscCall(ReadOrdering(phase->whole, columns ? columns : rows, given.column));
  }
  PetscCall(Analyse(F, phase->whole, &matrix, rows || columns ? &given : NULL));
  PetscCall(SalvoOrderDestroy(&given));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Numeric(Mat F, void *context)
{
  Mat_Salvo        *salvo = F->data;
  const Phase      *phase = context;
  SalvoStoredValues values;

  PetscFunctionBegin;
  PetscCall(FollowPattern(F, phase->whole));
  PetscCall(SalvoMatGetValues(phase->whole, salvo->solver->engine.backend->onDevice, &values));
  PetscCall(SalvoSolverFactor(salvo->solver, &phase->policy, values.operand));
  PetscCall(SalvoMatRestoreValues(&values));
  if (F->schur) PetscCall(SalvoFactorFormSchur(F));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Makes one sequential matrix of A, and has the first rank do the phase's job on it. */
static PetscErrorCode RunPhase(Mat F, Mat A, SalvoJob *job, Phase *phase)
{
  Mat_Salvo     *salvo = F->data;
  Mat            plain;
  PetscErrorCode error = PETSC_SUCCESS;

  PetscFunctionBegin;
  salvo->factored = PETSC_FALSE;
  PetscCall(MatFactorClearError(F));
  PetscCall(SalvoMatGetReadable(A, F->factortype == MAT_FACTOR_CHOLESKY, &plain));
  phase->whole = plain;
  if (salvo->ranks > 1) error = SalvoGatherMatrix(F, phase->whole, &phase->whole);
  if (!error) error = SalvoRunOnFirst(F, job, phase, 0);
  PetscCall(MatDestroy(&plain));
  PetscCall(error);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatFactorNumeric_Salvo(Mat F, Mat A, const MatFactorInfo *info)
{
  Mat_Salvo      *salvo = F->data;
  const PetscBool shifted = (MatFactorShiftType)info->shifttype != MAT_SHIFT_NONE;
  SalvoPolicy     policy = {
      .zeroPivot = info->zeropivot > 0 ? info->zeropivot : SALVO_ZERO_PIVOT,
      .nullPivots = shifted || salvo->nullPivots || A->nullsp || A->transnullsp,
      .shifted = shifted,
      .definite = (MatFactorShiftType)info->shifttype == MAT_SHIFT_POSITIVE_DEFINITE,
      .hermitian = A->hermitian == PETSC_BOOL3_TRUE,
  };
  SalvoSummary summary;

  PetscFunctionBegin;
  PetscCall(SalvoFactorRequire(F, PETSC_FALSE));
  if (F->schur) PetscCall(SalvoFactorResetSchur(F, A));
  PetscCall(RunPhase(F, A, Numeric, &(Phase){.policy = policy}));
  salvo->factored = PETSC_TRUE;
  salvo->errorIfFailure = A->erroriffailure || F->erroriffailure;
  /* Whoever has the Schur complement that they asked for hears of a singular matrix only if they solve with it. */
  if (F->schur) PetscCall(SalvoFactorSummarize(F, &summary));
  if (!F->schur || !summary.schurFormed) PetscCall(SalvoFactorReport(F));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* PETSc orders each rank's diagonal block alone, which is of no use for the gathered matrix. */
static PetscErrorCode MatLUFactorSymbolic_Salvo(Mat F, Mat A, IS rows, IS columns, const MatFactorInfo *info)
{
  Phase phase = {};

  PetscFunctionBegin;
  if (F->canuseordering) phase = (Phase){.rows = rows, .columns = columns};
  PetscCall(SetFromOptions(F));
  PetscCall(RunPhase(F, A, Symbolic, &phase));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatCholeskyFactorSymbolic_Salvo(Mat F, Mat A, IS permutation, const MatFactorInfo *info)
{
  PetscFunctionBegin;
  PetscCall(MatLUFactorSymbolic_Salvo(F, A, permutation, permutation, info));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatDestroy_Salvo(Mat F)
{
  Mat_Salvo *salvo = F->data;

  PetscFunctionBegin;
  PetscCall(SalvoSolverDestroy(&salvo->solver));
  PetscCall(SalvoGatheringDestroy(&salvo->gathering));
  PetscCall(SalvoFactorDropSchur(F));
  PetscCall(PetscFree(F->data));
  PetscCall(PetscObjectComposeFunction((PetscObject)F, "MatFactorSetSchurIS_C", NULL));
  PetscCall(PetscObjectComposeFunction((PetscObject)F, "MatFactorGetSolverType_C", NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* NULL unless F is one of Salvo's factors. */
Mat_Salvo *SalvoFactorOf(Mat F)
{
  return F && F->ops->destroy == MatDestroy_Salvo ? F->data : NULL;
}

static PetscErrorCode MatFactorGetSolverType_Salvo(Mat F, MatSolverType *type)
{
  PetscFunctionBegin;
  *type = MATSOLVERSALVO;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* PCFactor makes and discards a factor while it reads its options, so this must stay cheap. */
static PetscErrorCode MatGetFactor_Salvo(Mat A, MatFactorType type, Mat *factor)
{
  MPI_Comm   comm = PetscObjectComm((PetscObject)A);
  PetscBool  nested;
  Mat_Salvo *salvo;
  Mat        F;

  PetscFunctionBegin;
  PetscCheck(A->rmap->N == A->cmap->N, comm, PETSC_ERR_ARG_SIZ,
             "Salvo factors square matrices, and this one is %" PetscInt_FMT " x %" PetscInt_FMT, A->rmap->N, A->cmap->N);
  PetscCall(MatCreate(comm, &F));
  PetscCall(MatSetSizes(F, A->rmap->n, A->cmap->n, A->rmap->N, A->cmap->N));
  PetscCall(PetscObjectChangeTypeName((PetscObject)F, MATSOLVERSALVO));
  PetscCall(MatSetUp(F));
  PetscCall(PetscNew(&salvo));
  F->data = salvo;
  F->factortype = type;
  F->assembled = F->preallocated = PETSC_TRUE;
  PetscCallMPI(MPI_Comm_rank(comm, &salvo->rank));
  PetscCallMPI(MPI_Comm_size(comm, &salvo->ranks));
  PetscCall(PetscObjectTypeCompare((PetscObject)A, MATNEST, &nested));
  F->canuseordering = salvo->ranks == 1 && !nested;
  PetscCall(PetscStrallocpy(MATORDERINGEXTERNAL, (char **)&F->preferredordering[type]));
  PetscCall(PetscFree(F->solvertype));
  PetscCall(PetscStrallocpy(MATSOLVERSALVO, &F->solvertype));
  PetscCall(MatSetVecType(F, A->defaultvectype));
  PetscCall(PetscObjectComposeFunction((PetscObject)F, "MatFactorGetSolverType_C", MatFactorGetSolverType_Salvo));
  PetscCall(PetscObjectComposeFunction((PetscObject)F, "MatFactorSetSchurIS_C", MatFactorSetSchurIS_Salvo));
  if (type == MAT_FACTOR_LU) {
    F->ops->lufactorsymbolic = MatLUFactorSymbolic_Salvo;
    F->ops->lufactornumeric = MatFactorNumeric_Salvo;
  } else {
    F->ops->choleskyfactorsymbolic = MatCholeskyFactorSymbolic_Salvo;
    F->ops->choleskyfactornumeric = MatFactorNumeric_Salvo;
  }
  F->ops->destroy = MatDestroy_Salvo;
  F->ops->view = MatView_Salvo;
  F->ops->getinfo = MatGetInfo_Salvo;
  SalvoFactorSetSolves(F);
  *factor = F;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Base names only: they also match aijcusparse, and leave PETSc's default solvers as they are. */
PetscErrorCode SalvoRegisterFactor(void)
{
  static const MatType types[] = {MATSEQAIJ, MATSEQBAIJ, MATSEQSBAIJ, MATMPIAIJ, MATMPIBAIJ, MATMPISBAIJ, MATNEST};

  PetscFunctionBegin;
  /* MatSolverTypeRegister() reads the list before it initializes the package, and would then lose every other solver. */
  PetscCall(MatInitializePackage());
  PetscCall(SalvoSolverRegisterEvents());
  PetscCall(PetscLogEventRegister("SalvoGather", SALVO_CLASSID, &SALVO_Gather));
  PetscCall(PetscLogEventRegister("SalvoGatherPlan", SALVO_CLASSID, &SALVO_GatherPlan));
  for (size_t k = 0; k < PETSC_STATIC_ARRAY_LENGTH(types); k++) {
    PetscCall(MatSolverTypeRegister(MATSOLVERSALVO, types[k], MAT_FACTOR_LU, MatGetFactor_Salvo));
    PetscCall(MatSolverTypeRegister(MATSOLVERSALVO, types[k], MAT_FACTOR_CHOLESKY, MatGetFactor_Salvo));
  }
  PetscCall(SalvoRegisterFactorPCs());
  PetscFunctionReturn(PETSC_SUCCESS);
}
