static const char help[] = "Solves the matrices of $SALVO_MATRICES. -part K takes every fourth, from the Kth on; -matrix NAME takes one.\n";

#include <check.h>

enum { PARTS = 4 };

typedef struct {
  char name[64], field[16], symmetry[16], superlu[16];
  int  rows, columns;
} Entry;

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

static PetscErrorCode ExpectEntry(const Entry *entry)
{
  const PetscBool isComplex = (PetscBool)!strcmp(entry->field, "complex");
  const char     *message;
  Mat             A = NULL, F = NULL;

  PetscFunctionBeginUser;
  Describe("%s", entry->name);
  if (isComplex || entry->rows != entry->columns) {
    PetscCall(ErrorCatchBegin());
    if (!WorkloadCreate(entry->name, &A)) (void)FactorCreate(A, MAT_FACTOR_LU, &F);
    PetscCall(ErrorCatchEnd(&message));
    Expect(strstr(message, isComplex ? "complex" : "square"), "the refusal was \"%s\"", message);
    PetscCall(MatDestroy(&F));
  } else {
    PetscCall(WorkloadCreate(entry->name, &A));
    FOR_EACH_FACTOR_TYPE(type) {
      if (type == MAT_FACTOR_CHOLESKY && strcmp(entry->symmetry, "symmetric")) continue;
      Describe("%s, %s", entry->name, MatFactorTypes[type]);
      PetscCall(strcmp(entry->superlu, "singular") ? ExpectFactors(A, type) : ExpectSingularHandled(A, type));
    }
  }
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Collection(void)
{
  char     path[PETSC_MAX_PATH_LEN], line[1024], only[64] = "";
  PetscInt part = -1;
  FILE    *index;
  Entry    entry;

  PetscFunctionBeginUser;
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-part", &part, NULL));
  PetscCall(PetscOptionsGetString(NULL, NULL, "-matrix", only, sizeof only, NULL));
  PetscCall(PetscStrreplace(PETSC_COMM_SELF, "${SALVO_MATRICES}/INDEX.tsv", path, sizeof path));
  PetscCall(PetscFOpen(PETSC_COMM_SELF, path, "r", &index));
  for (int k = -1; fgets(line, sizeof line, index); k++) {
    if (k < 0 || (part >= 0 && k % PARTS != part)) continue;
    const int fields = sscanf(line, "%63s %d %d %*d %15s %15s %*s %*d %*d %*d %15s", entry.name, &entry.rows, &entry.columns, entry.field,
                              entry.symmetry, entry.superlu);

    PetscCheck(fields == 6, PETSC_COMM_SELF, PETSC_ERR_FILE_UNEXPECTED, "%s, line %d: too few fields", path, k + 2);
    if (!only[0] || !strcmp(only, entry.name)) PetscCall(ExpectEntry(&entry));
  }
  PetscCall(PetscFClose(PETSC_COMM_SELF, index));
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
