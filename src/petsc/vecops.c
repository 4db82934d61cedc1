/* The entries that Salvo puts in a CUDA vector's table of operations. One set serves sequential and parallel vectors. */
#include <salvo/private/vecops.h>

#ifdef SALVO_HAVE_VEC_OPS
#include <petsc/private/vecimpl.h>

static PetscLogEvent SALVO_VecDot, SALVO_VecNorm, SALVO_VecUpdate, SALVO_VecPointwise, SALVO_VecProject;

/* The sum of squares that the last projection left. It holds while the vector's state does, like PETSc's own cached norms. */
static struct {
  PetscObjectId    id;
  PetscObjectState state;
  PetscReal        squares;
} projected;

PetscErrorCode SalvoVecOpsRegisterEvents(void)
{
  PetscFunctionBegin;
  projected.id = 0;
  PetscCall(PetscLogEventRegister("SalvoVecDot", SALVO_CLASSID, &SALVO_VecDot));
  PetscCall(PetscLogEventRegister("SalvoVecNorm", SALVO_CLASSID, &SALVO_VecNorm));
  PetscCall(PetscLogEventRegister("SalvoVecUpdate", SALVO_CLASSID, &SALVO_VecUpdate));
  PetscCall(PetscLogEventRegister("SalvoVecPtwise", SALVO_CLASSID, &SALVO_VecPointwise));
  PetscCall(PetscLogEventRegister("SalvoVecProject", SALVO_CLASSID, &SALVO_VecProject));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SalvoVecDots(SalvoConjugation conjugation, PetscInt nx, const Vec x[], PetscInt ny, const Vec y[], PetscScalar results[])
{
  const PetscInt n = x[0]->map->n;
  SalvoOperands  left, right;
  SalvoStream    stream;

  PetscFunctionBegin;
  PetscCall(SalvoOperationBegin(SALVO_VecDot, &stream));
  PetscCall(SalvoOperandsGet(nx, x, PETSC_MEMORY_ACCESS_READ, stream, &left));
  PetscCall(SalvoOperandsGet(ny, y, PETSC_MEMORY_ACCESS_READ, stream, &right));
  const SalvoDots dots = {SALVO_REDUCE_DOT, n, (int)nx, (int)ny, SalvoInputs(&left), SalvoInputs(&right), 1, conjugation};
  PetscCall(SalvoMultivecReduce(&dots, results, stream));
  PetscCall(SalvoOperandsRestore(&right));
  PetscCall(SalvoOperandsRestore(&left));
  PetscCall(SalvoOperationEnd(SALVO_VecDot, stream, PetscMax(2.0 * n - 1, 0) * nx * ny));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SalvoVecUpdate(PetscInt ny, const Vec y[], PetscScalar beta, PetscInt nx, const Vec x[], const PetscScalar c[])
{
  const PetscInt n = y[0]->map->n;
  SalvoOperands  in, out;
  SalvoStream    stream;

  PetscFunctionBegin;
  PetscCall(SalvoOperationBegin(SALVO_VecUpdate, &stream));
  PetscCall(SalvoOperandsGet(nx, x, PETSC_MEMORY_ACCESS_READ, stream, &in));
  PetscCall(SalvoOperandsGet(ny, y, beta == 0 ? PETSC_MEMORY_ACCESS_WRITE : PETSC_MEMORY_ACCESS_READ_WRITE, stream, &out));
  const SalvoUpdate update = {n, (int)nx, (int)ny, SalvoInputs(&in), out.device, c, nx, beta};
  PetscCall(SalvoMultivecUpdate(&update, stream));
  PetscCall(SalvoOperandsRestore(&out));
  PetscCall(SalvoOperandsRestore(&in));
  PetscCall(SalvoOperationEnd(SALVO_VecUpdate, stream, (2.0 * nx + (beta != 0 && beta != 1)) * n * ny));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SalvoVecProject(Vec v, PetscInt count, const Vec basis[], PetscScalar h[])
{
  SalvoOperands in, out;
  SalvoStream   stream;

  PetscFunctionBegin;
  PetscCall(SalvoOperationBegin(SALVO_VecProject, &stream));
  PetscCall(SalvoOperandsGet(count, basis, PETSC_MEMORY_ACCESS_READ, stream, &in));
  PetscCall(SalvoOperandsGet(1, &v, PETSC_MEMORY_ACCESS_READ_WRITE, stream, &out));
  PetscCall(SalvoMultivecProject(v->map->n, (int)count, SalvoInputs(&in), out.device[0], h, &projected.squares, stream));
  PetscCall(SalvoOperandsRestore(&out));
  PetscCall(SalvoOperandsRestore(&in));
  projected.id = v->hdr.id;
  projected.state = v->hdr.state;
  PetscCall(SalvoOperationEnd(SALVO_VecProject, stream, (4.0 * count + 2) * v->map->n));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ReduceSelf(Vec x, SalvoReduction kind, PetscReal scale, PetscReal *result)
{
  SalvoOperands in;
  SalvoStream   stream;
  PetscScalar   reduced;

  PetscFunctionBegin;
  PetscCall(SalvoOperationBegin(SALVO_VecNorm, &stream));
  PetscCall(SalvoOperandsGet(1, &x, PETSC_MEMORY_ACCESS_READ, stream, &in));
  const SalvoDots dots = {kind, x->map->n, 1, 1, SalvoInputs(&in), SalvoInputs(&in), scale, SALVO_CONJUGATE_NONE};
  PetscCall(SalvoMultivecReduce(&dots, &reduced, stream));
  *result = PetscRealPart(reduced);
  PetscCall(SalvoOperandsRestore(&in));
  PetscCall(SalvoOperationEnd(SALVO_VecNorm, stream, (kind == SALVO_REDUCE_SQUARES ? 2.0 : kind == SALVO_REDUCE_ABS) * x->map->n));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A rank's sum of squares goes into one of three bins, so that one reduction serves the whole range. A sum beyond 2^SAFE_EXPONENT or
   its inverse may have overflowed or lost terms, and is taken again with the entries scaled by 2^SCALE_EXPONENT or its inverse. That scale
   leaves room for 2^40 entries of the greatest size, and keeps the square of the least. */
enum { SMALL, ORDINARY, LARGE, BINS };
enum { SAFE_EXPONENT = SALVO_BY_PRECISION(900, 90), SCALE_EXPONENT = SALVO_BY_PRECISION(600, 86) };

static PetscErrorCode BinSquares(Vec x, PetscReal bins[BINS])
{
  PetscReal squares = projected.squares;

  PetscFunctionBegin;
  if (x->hdr.id != projected.id || x->hdr.state != projected.state) PetscCall(ReduceSelf(x, SALVO_REDUCE_SQUARES, 1, &squares));
  if (squares > ldexp(1, SAFE_EXPONENT)) PetscCall(ReduceSelf(x, SALVO_REDUCE_SQUARES, ldexp(1, -SCALE_EXPONENT), &bins[LARGE]));
  else if (squares < ldexp(1, -SAFE_EXPONENT) && x->map->n)
    PetscCall(ReduceSelf(x, SALVO_REDUCE_SQUARES, ldexp(1, SCALE_EXPONENT), &bins[SMALL]));
  else bins[ORDINARY] = squares;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscReal RootOfBins(const PetscReal bins[BINS])
{
  const int       top = bins[LARGE] != 0 ? LARGE : bins[ORDINARY] != 0 ? ORDINARY : SMALL;
  const PetscReal lower = top == SMALL ? 0 : ldexp(bins[top - 1], -2 * SCALE_EXPONENT);

  return ldexp(sqrt(bins[top] + lower), (top - ORDINARY) * SCALE_EXPONENT);
}

static PetscErrorCode NormOver(MPI_Comm comm, Vec x, NormType type, PetscReal norm[])
{
  const bool one = type == NORM_1 || type == NORM_1_AND_2;
  PetscReal  sums[BINS + 1] = {};

  PetscFunctionBegin;
  if (type == NORM_INFINITY) {
    /* MPI's maximum may drop a NaN, so that travels as a flag. */
    PetscCall(ReduceSelf(x, SALVO_REDUCE_MAX, 1, &sums[0]));
    sums[1] = isnan(sums[0]) != 0;
    PetscCallMPI(MPIU_Allreduce(MPI_IN_PLACE, sums, 2, MPIU_REAL, MPIU_MAX, comm));
    *norm = sums[1] != 0 ? NAN : sums[0];
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  if (one) PetscCall(ReduceSelf(x, SALVO_REDUCE_ABS, 1, &sums[BINS]));
  if (type != NORM_1) PetscCall(BinSquares(x, sums));
  PetscCallMPI(MPIU_Allreduce(MPI_IN_PLACE, sums, BINS + 1, MPIU_REAL, MPIU_SUM, comm));
  if (one) norm[0] = sums[BINS];
  if (type != NORM_1) norm[one] = RootOfBins(sums);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode VecNorm_Salvo(Vec x, NormType type, PetscReal *norm)
{
  return NormOver(x->hdr.comm, x, type, norm);
}

static PetscErrorCode VecNormLocal_Salvo(Vec x, NormType type, PetscReal *norm)
{
  return NormOver(MPI_COMM_SELF, x, type, norm);
}

static PetscErrorCode DotsOverRanks(SalvoConjugation conjugation, Vec x, PetscInt count, const Vec y[], PetscScalar results[])
{
  PetscFunctionBegin;
  PetscCall(SalvoVecDots(conjugation, 1, &x, count, y, results));
  PetscCallMPI(MPIU_Allreduce(MPI_IN_PLACE, results, count, MPIU_SCALAR, MPIU_SUM, x->hdr.comm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode VecMDotLocal_Salvo(Vec x, PetscInt count, const Vec y[], PetscScalar results[])
{
  return SalvoVecDots(SALVO_CONJUGATE_Y, 1, &x, count, y, results);
}

static PetscErrorCode VecMDot_Salvo(Vec x, PetscInt count, const Vec y[], PetscScalar results[])
{
  return DotsOverRanks(SALVO_CONJUGATE_Y, x, count, y, results);
}

static PetscErrorCode VecDotLocal_Salvo(Vec x, Vec y, PetscScalar *result)
{
  return VecMDotLocal_Salvo(x, 1, &y, result);
}

static PetscErrorCode VecDot_Salvo(Vec x, Vec y, PetscScalar *result)
{
  return VecMDot_Salvo(x, 1, &y, result);
}

static PetscErrorCode VecMTDotLocal_Salvo(Vec x, PetscInt count, const Vec y[], PetscScalar results[])
{
  return SalvoVecDots(SALVO_CONJUGATE_NONE, 1, &x, count, y, results);
}

static PetscErrorCode VecMTDot_Salvo(Vec x, PetscInt count, const Vec y[], PetscScalar results[])
{
  return DotsOverRanks(SALVO_CONJUGATE_NONE, x, count, y, results);
}

static PetscErrorCode VecTDotLocal_Salvo(Vec x, Vec y, PetscScalar *result)
{
  return VecMTDotLocal_Salvo(x, 1, &y, result);
}

static PetscErrorCode VecTDot_Salvo(Vec x, Vec y, PetscScalar *result)
{
  return VecMTDot_Salvo(x, 1, &y, result);
}

static PetscErrorCode VecDotNorm2_Salvo(Vec s, Vec t, PetscScalar *dot, PetscScalar *squares)
{
  const Vec   both[] = {s, t};
  PetscScalar results[2];

  PetscFunctionBegin;
  PetscCall(DotsOverRanks(SALVO_CONJUGATE_X, t, 2, both, results));
  *dot = results[0];
  *squares = results[1];
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode VecMAXPBY_Salvo(Vec y, PetscInt count, const PetscScalar alpha[], PetscScalar beta, Vec x[])
{
  return SalvoVecUpdate(1, &y, beta, count, x, alpha);
}

static PetscErrorCode VecMAXPY_Salvo(Vec y, PetscInt count, const PetscScalar alpha[], Vec x[])
{
  return SalvoVecUpdate(1, &y, 1, count, x, alpha);
}

static PetscErrorCode VecAXPY_Salvo(Vec y, PetscScalar alpha, Vec x)
{
  return SalvoVecUpdate(1, &y, 1, 1, &x, &alpha);
}

static PetscErrorCode VecAYPX_Salvo(Vec y, PetscScalar beta, Vec x)
{
  return SalvoVecUpdate(1, &y, beta, 1, &x, &(PetscScalar){1});
}

static PetscErrorCode VecScale_Salvo(Vec y, PetscScalar beta)
{
  return SalvoVecUpdate(1, &y, beta, 0, NULL, NULL);
}

static PetscErrorCode VecPointwiseMult_Salvo(Vec w, Vec x, Vec y)
{
  const Vec     factors[] = {x, y};
  SalvoOperands in, out;
  SalvoStream   stream;

  PetscFunctionBegin;
  PetscCall(SalvoOperationBegin(SALVO_VecPointwise, &stream));
  PetscCall(SalvoOperandsGet(2, factors, PETSC_MEMORY_ACCESS_READ, stream, &in));
  PetscCall(SalvoOperandsGet(1, &w, PETSC_MEMORY_ACCESS_WRITE, stream, &out));
  PetscCall(SalvoMultivecPointwise(w->map->n, in.device[0], in.device[1], out.device[0], stream));
  PetscCall(SalvoOperandsRestore(&out));
  PetscCall(SalvoOperandsRestore(&in));
  PetscCall(SalvoOperationEnd(SALVO_VecPointwise, stream, w->map->n));
  PetscFunctionReturn(PETSC_SUCCESS);
}

void SalvoVecOpsInstall(Vec v)
{
  struct _VecOps *ops = v->ops;

  ops->dot = VecDot_Salvo;
  ops->dot_local = VecDotLocal_Salvo;
  ops->tdot = VecTDot_Salvo;
  ops->tdot_local = VecTDotLocal_Salvo;
  ops->mdot = VecMDot_Salvo;
  ops->mdot_local = VecMDotLocal_Salvo;
  ops->mtdot = VecMTDot_Salvo;
  ops->mtdot_local = VecMTDotLocal_Salvo;
  ops->norm = VecNorm_Salvo;
  ops->norm_local = VecNormLocal_Salvo;
  ops->dotnorm2 = VecDotNorm2_Salvo;
  ops->maxpy = VecMAXPY_Salvo;
  ops->maxpby = VecMAXPBY_Salvo;
  ops->axpy = VecAXPY_Salvo;
  ops->aypx = VecAYPX_Salvo;
  ops->scale = VecScale_Salvo;
  ops->pointwisemult = VecPointwiseMult_Salvo;
}

PetscBool SalvoVecOpsInstalled(Vec v)
{
  return (PetscBool)(v->ops->mdot == VecMDot_Salvo);
}
#endif
