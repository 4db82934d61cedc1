static const char help[] = "Solves the matrices of $SALVO_MATRICES. -part K takes every fourth, from the Kth on; -matrix NAME takes one.\n";

#include <check.h>
#include <collection.h>

enum { PARTS = 4 };

/* With a right-hand side in its range and with one outside, a singular matrix must be solved or refused, and nothing between. */
static PetscErrorCode ExpectSingularHandled(Mat A, MatFactorType type)
{
  Mat       F;
  Vec       x, b;
  PetscBool solved;

  PetscFunctionBeginUser;
  PetscCall(FactorCreate(A, type, &F));
  PetscCall(MatCreateVecs(A, &x, &b));
  PetscCall(RandomFillVec(x, 0));
  PetscCall(MatMult(A, x, b));
  PetscCall(ExpectHonest(F, A, b, &solved));
  PetscCall(ExpectHonest(F, A, x, &solved));
  PetscCall(VecDestroy(&x));
  PetscCall(VecDestroy(&b));
  PetscCall(MatDestroy(&F));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A matrix that is singular to single precision may be refused. If it is solved, only the backward error is sure to be small. */
static PetscErrorCode ExpectRefusedOrStable(Mat A, MatFactorType type)
{
  Mat            F, X, B;
  MatFactorError error;
  Accuracy       accuracy;

  PetscFunctionBeginUser;
  for (int transposed = 0; transposed < 2; transposed++) {
    PetscCall(FactorCreate(A, type, &F));
    PetscCall(SystemCreate(A, transposed, 3, &X, &B));
    PetscCall((transposed ? MatMatSolveTranspose : MatMatSolve)(F, B, X));
    PetscCall(MatFactorGetError(F, &error));
    PetscCall(AccuracyMeasureColumns(A, transposed, X, B, &accuracy));
    Expect(error ? isinf(accuracy.backwardError) : accuracy.backwardError <= ROUNDING(1e-14), "error %d, with backward error %.1e",
           (int)error, (double)accuracy.backwardError);
    PetscCall(MatDestroy(&X));
    PetscCall(MatDestroy(&B));
    PetscCall(MatDestroy(&F));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ExpectEntry(const CollectionEntry *entry)
{
  const bool  isComplex = !strcmp(entry->field, "complex"), unreadable = isComplex && !SALVO_COMPLEX;
  const bool  mirrored = !strcmp(entry->symmetry, "symmetric") || !strcmp(entry->symmetry, "hermitian");
  const char *message;
  Mat         A = NULL, F = NULL;

  PetscFunctionBeginUser;
  Describe("%s", entry->name);
  if (unreadable || entry->rows != entry->columns) {
    PetscCall(ErrorCatchBegin());
    if (!WorkloadCreate(entry->name, &A)) (void)FactorCreate(A, MAT_FACTOR_LU, &F);
    PetscCall(ErrorCatchEnd(&message));
    Expect(strstr(message, unreadable ? "complex" : "square"), "the refusal was \"%s\"", message);
    PetscCall(MatDestroy(&F));
  } else {
    PetscCall(WorkloadCreate(entry->name, &A));
    FOR_EACH_FACTOR_TYPE(type) {
      if (type == MAT_FACTOR_CHOLESKY && !mirrored) continue;
      Describe("%s, %s", entry->name, MatFactorTypes[type]);
      if (!strcmp(entry->superlu, "singular")) PetscCall(ExpectSingularHandled(A, type));
      else if (SALVO_SINGLE && entry->condition * SALVO_EPSILON > 1) PetscCall(ExpectRefusedOrStable(A, type));
      else PetscCall(ExpectFactors(A, type));
    }
  }
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Collection(void)
{
  char             only[64] = "";
  PetscInt         part = -1;
  CollectionEntry *entries;
  int              count;

  PetscFunctionBeginUser;
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-part", &part, NULL));
  PetscCall(PetscOptionsGetString(NULL, NULL, "-matrix", only, sizeof only, NULL));
  PetscCall(CollectionRead(&count, &entries));
  PetscCheck(count, PETSC_COMM_SELF, PETSC_ERR_FILE_OPEN, "SALVO_MATRICES has no INDEX.tsv, or an empty one");
  for (int k = 0; k < count; k++) {
    if (part >= 0 && k % PARTS != part) continue;
    if (!only[0] || !strcmp(only, entries[k].name)) PetscCall(ExpectEntry(&entries[k]));
  }
  PetscCall(PetscFree(entries));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  const Check checks[] = {{"collection", Collection}};

  return ChecksRun(argc, argv, help, checks, PETSC_STATIC_ARRAY_LENGTH(checks));
}

/*TEST

  test:
    requires: matrices
    timeoutfactor: 3
    args: -mat_salvo_backend {{host cuda}separate output} -part {{0 1 2 3}separate output}
    output_file: output/collection.out

TEST*/
