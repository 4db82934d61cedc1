/* The null vectors behind null pivots. They prove a matrix singular, and let refinement converge on one. */
#include "numeric.h"
#include "numeric/shared/entrywise.h"

#define MAX_VECTOR_ENTRIES (1 << 27) /* of all the null vectors held at once */

/* The null vectors of matrices that are singular by design are small whole numbers times a constant. */
#define WHOLE_BITS     SALVO_BY_PRECISION(16, 7)
#define MAX_MULTIPLIER 15
#define NEGLIGIBLE     SALVO_BY_PRECISION(1e-9, 1e-3)

typedef struct {
  SalvoIndex   n, count;
  SalvoScalar *z; /* [n x count] on the host */
} NullVectors;

/* Those of A, or if transposed of A^T, for the first null pivots: the backward sweep of each one's unit vector. */
static PetscErrorCode GetNullVectors(SalvoSolver *s, PetscBool transposed, NullVectors *v)
{
  const SalvoIndex  n = s->matrix.pattern.n, *index = transposed ? s->plan.order.column : s->plan.order.row;
  const SalvoIndex  count = PetscMin(PetscMin(s->status.nulls, SALVO_SOLVE_COLUMNS), PetscMax(MAX_VECTOR_ENTRIES / n, 1));
  const SalvoOffset size = (SalvoOffset)n * count;
  SalvoScalar      *pivots;

  PetscFunctionBegin;
  *v = (NullVectors){n, count, NULL};
  PetscCall(PetscCalloc1(size, &v->z));
  PetscCall(SalvoSolverGetPivots(s, &pivots));
  for (SalvoIndex k = 0, found = 0; k < n && found < count; k++) {
    if (pivots[k] == 0) v->z[index[k] + (SalvoOffset)n * found++] = 1;
  }
  PetscCall(PetscFree(pivots));
  SalvoReserve(&s->engine, &s->held.nullVectors, 2 * size * sizeof(*v->z));
  if (s->engine.wanted) PetscFunctionReturn(PETSC_SUCCESS);

  const SalvoOperand units = SalvoResident(&s->engine, s->held.nullVectors.data, n), swept = SalvoFromColumn(units, count);

  PetscCall(SalvoUpload(&s->engine, &s->held.nullVectors, v->z, size * sizeof(*v->z)));
  PetscCall(SalvoSolverSweep(s, SALVO_BACKWARD | (transposed ? SALVO_TRANSPOSED : 0), PETSC_FALSE, count, units, swept));
  PetscCall(SalvoDownload(&s->engine, v->z, swept.data, size * sizeof(*v->z)));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static SalvoIndex LargestAt(const SalvoScalar *z, SalvoIndex n)
{
  SalvoIndex at = 0;

  for (SalvoIndex i = 1; i < n; i++) at = SalvoAbs(z[i]) > SalvoAbs(z[at]) ? i : at;
  return at;
}

static SalvoReal Snap(SalvoReal z)
{
  int             exponent;
  const SalvoReal fraction = frexp(z, &exponent);

  return fabs(z) < NEGLIGIBLE ? 0 : ldexp(round(ldexp(fraction, WHOLE_BITS)), exponent - WHOLE_BITS);
}

/* Adds a x to *sum, and returns what rounding took from the product and from the result. */
static SalvoScalar AddProductExactly(SalvoScalar *sum, SalvoScalar a, SalvoReal x)
{
  const SalvoScalar term = a * x;

  return SalvoAddExactly(sum, term) + SalvoFromParts(fma(SalvoRe(a), x, -SalvoRe(term)), fma(SalvoIm(a), x, -SalvoIm(term)));
}

/* Whether the snapped factor z is annihilated, in twice the working precision. source is that of a transposed pattern, or NULL.
   The test starts at row *witness and stops there at one that fails, which most likely fails for the next factor too. */
static PetscBool Annihilates(const SalvoPattern *A, const SalvoScalar *values, const SalvoIndex *source, const SalvoScalar *z,
                             SalvoScalar factor, SalvoIndex *witness)
{
  for (SalvoIndex k = 0; k < A->n; k++, *witness = (*witness + 1) % A->n) {
    const SalvoIndex i = *witness;
    SalvoScalar      sum = 0, lost = 0;
    SalvoReal        magnitude = 0;

    for (SalvoIndex e = A->start[i]; e < A->start[i + 1]; e++) {
      const SalvoScalar a = values[source ? source[e] : e], near = factor * z[A->column[e]];
      const SalvoScalar x = SalvoFromParts(Snap(SalvoRe(near)), Snap(SalvoIm(near)));

      lost += AddProductExactly(&sum, a, SalvoRe(x));
      if (SALVO_COMPLEX) lost += AddProductExactly(&sum, SalvoFromParts(-SalvoIm(a), SalvoRe(a)), SalvoIm(x));
      magnitude += SalvoAbs(a * x);
    }
    if (!(SalvoAbs(sum + lost) <= (A->start[i + 1] - A->start[i]) * SALVO_EPSILON * SALVO_EPSILON * magnitude)) return PETSC_FALSE;
  }
  return PETSC_TRUE;
}

static PetscBool AnyIsExact(const SalvoPattern *A, const SalvoScalar *values, const SalvoIndex *source, const NullVectors *v)
{
  for (const SalvoScalar *z = v->z; z < v->z + (SalvoOffset)v->n * v->count; z += v->n) {
    SalvoIndex        witness = LargestAt(z, v->n);
    const SalvoScalar largest = z[witness];

    for (int multiplier = 1; multiplier <= MAX_MULTIPLIER; multiplier += 2) {
      if (Annihilates(A, values, source, z, multiplier / largest, &witness)) return PETSC_TRUE;
    }
  }
  return PETSC_FALSE;
}

static SalvoScalar Dot(const SalvoScalar *x, const SalvoScalar *y, SalvoIndex n)
{
  SalvoScalar sum = 0;

  for (SalvoIndex i = 0; i < n; i++) sum += SalvoConj(x[i]) * y[i];
  return sum;
}

static void Orthonormalize(NullVectors *v)
{
  for (SalvoScalar *z = v->z; z < v->z + (SalvoOffset)v->n * v->count; z += v->n) {
    for (int pass = 0; pass < 2; pass++) {
      for (const SalvoScalar *q = v->z; q < z; q += v->n) {
        const SalvoScalar overlap = Dot(q, z, v->n);

        for (SalvoIndex i = 0; i < v->n; i++) z[i] -= overlap * q[i];
      }

      const SalvoReal size = pass ? sqrt(SalvoRe(Dot(z, z, v->n))) : SalvoAbs(z[LargestAt(z, v->n)]);

      for (SalvoIndex i = 0; size > 0 && i < v->n; i++) z[i] /= size;
    }
  }
}

/* Uploads factor times the rows x columns matrix whose entry (i, j) is z[i * down + j * across], or its conjugate. */
static PetscErrorCode UploadDense(SalvoEngine *engine, SalvoIndex rows, SalvoIndex columns, const SalvoScalar *z, SalvoOffset down,
                                  SalvoOffset across, SalvoReal factor, bool conjugate, SalvoProduct *product)
{
  const size_t size = (size_t)rows * columns;
  SalvoIndex  *start, *column, count = 0;
  SalvoScalar *values;

  PetscFunctionBegin;
  PetscCall(PetscCalloc3(rows + 1, &start, size, &column, size, &values));
  for (SalvoIndex i = 0; i < rows; start[++i] = count) {
    for (SalvoIndex j = 0; j < columns; j++) {
      if (z[i * down + j * across] == 0) continue;
      column[count] = j;
      values[count++] = factor * SalvoConjIf(conjugate, z[i * down + j * across]);
    }
  }

  const SalvoCsr csr = {.rows = rows, .cols = columns, .entries = count, .offsets = start, .columns = column, .values = values};

  PetscCall(SalvoProductUpload(engine, &csr, product));
  PetscCall(PetscFree3(start, column, values));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* For the null vectors of A or A^T. */
static SalvoProduct *ProjectorFor(SalvoSolver *s, PetscBool transposed)
{
  return s->projector[transposed && !SalvoIsOwnTranspose(s)];
}

/* The vectors are spent. */
static PetscErrorCode SetProjector(SalvoSolver *s, NullVectors *v, SalvoProduct projector[2])
{
  PetscFunctionBegin;
  Orthonormalize(v);
  PetscCall(UploadDense(&s->engine, v->n, v->count, v->z, 1, v->n, -1, false, &projector[1]));
  PetscCall(UploadDense(&s->engine, v->count, v->n, v->z, v->n, 1, 1, true, &projector[0]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Looks for an exact null vector of A or its transpose near the computed ones. *row is then a row that depends on the others,
   and otherwise -1. */
PetscErrorCode SalvoSolverProveSingular(SalvoSolver *s, const SalvoScalar *values, SalvoIndex *row)
{
  const SalvoPattern *A = &s->matrix.pattern;
  SalvoMatrix        *T = &s->transpose;
  NullVectors         right, left = {};
  PetscBool           singular;

  PetscFunctionBegin;
  PetscCall(GetNullVectors(s, PETSC_FALSE, &right));
  singular = AnyIsExact(A, values, NULL, &right);
  if (!SalvoIsOwnTranspose(s)) {
    PetscCall(GetNullVectors(s, PETSC_TRUE, &left));
    if (!T->pattern.start) PetscCall(SalvoPatternTranspose(A, &T->pattern, &T->source));
    singular = singular || AnyIsExact(&T->pattern, values, T->source, &left);
  }
  *row = singular ? LargestAt(left.z ? left.z : right.z, A->n) : -1;
  /* The trial solve that follows would need these same vectors. */
  if (!singular) PetscCall(SetProjector(s, left.z ? &left : &right, ProjectorFor(s, PETSC_TRUE)));
  PetscCall(PetscFree(right.z));
  PetscCall(PetscFree(left.z));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Removes from the residuals r what lies outside the range of A, or of A^T: along the conjugates of the other's null vectors. No b is
   consistent to the last bit, and a solve piles that remainder onto the rows of the null pivots; refining with the rest leaves it spread
   over all rows, as a least-squares solution does.
   If they are solutions instead, removes what lies in the null space. r and work are n x columns, and resident. */
PetscErrorCode SalvoSolverProject(SalvoSolver *s, PetscBool transpose, PetscBool solutions, PetscInt columns, SalvoOperand r,
                                  SalvoScalar *work)
{
  const SalvoIndex        n = s->matrix.pattern.n;
  SalvoProduct           *projector = ProjectorFor(s, transpose == solutions);
  const SalvoSpmvOperands overlaps = {.x = r.data, .y = work, .count = (SalvoIndex)columns, .ldx = r.ld, .ldy = n, .conjugate = !solutions};
  const SalvoSpmvOperands remainder = {
      .x = work, .addend = r.data, .y = r.data, .count = (SalvoIndex)columns, .ldx = n, .ldy = r.ld, .conjugate = !solutions};

  PetscFunctionBegin;
  if (!s->status.nulls) PetscFunctionReturn(PETSC_SUCCESS);
  if (!projector[0].ready) {
    NullVectors v;

    PetscCall(GetNullVectors(s, transpose == solutions, &v));
    PetscCall(SetProjector(s, &v, projector));
    PetscCall(PetscFree(v.z));
  }
  PetscCall(SalvoProductApply(&s->engine, &projector[0], &overlaps));
  PetscCall(SalvoProductApply(&s->engine, &projector[1], &remainder));
  PetscFunctionReturn(PETSC_SUCCESS);
}
