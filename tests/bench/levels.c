static const char help[] = "Shows the GPU time of each level of the tree beside its floor.\n\
  -lu MATRIX,...        workloads or files for LU\n\
  -cholesky MATRIX,...  and for Cholesky\n\n";

#include <check.h>

enum { MAX_CASES = 64, COLUMNS = 32 };

static PetscErrorCode PrintTime(const Card *card, double seconds, double entries, double flops)
{
  return PetscPrintf(PETSC_COMM_SELF, "  %9.1f %8.1f", 1e6 * seconds,
                     1e6 * PetscMax(sizeof(PetscScalar) * entries / card->bandwidth, flops / card->flopRate));
}

/* A Cholesky factor is read in both sweeps. */
static PetscErrorCode PrintLevel(const Card *card, MatFactorType type, const char *name, const MatSalvoLevel *one,
                                 const MatSalvoLevel *many)
{
  const double read = type == MAT_FACTOR_LU ? one->entries : 2 * one->entries;

  PetscFunctionBeginUser;
  PetscCall(PetscPrintf(PETSC_COMM_SELF, "%-12s %8d %9.1f", name, (int)one->fronts, 1e-6 * sizeof(PetscScalar) * one->entries));
  PetscCall(PrintTime(card, one->factor, one->entries, one->flops));
  PetscCall(PrintTime(card, one->forward + one->backward, read, FLOPS_PER_TERM * read));
  PetscCall(PrintTime(card, many->forward + many->backward, read, FLOPS_PER_TERM * COLUMNS * read));
  PetscCall(PetscPrintf(PETSC_COMM_SELF, "\n"));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static void Accumulate(MatSalvoLevel *sum, const MatSalvoLevel *level)
{
  sum->fronts += level->fronts;
  sum->entries += level->entries;
  sum->flops += level->flops;
  sum->factor += level->factor;
  sum->forward += level->forward;
  sum->backward += level->backward;
}

static PetscErrorCode Profile(const Card *card, const char *matrix, MatFactorType type)
{
  MatSalvoLevel *levels[2] = {NULL, NULL}, kernels[2][2] = {};
  PetscInt       count;
  Mat            A, F;
  char           name[32];

  PetscFunctionBeginUser;
  PetscCall(WorkloadCreate(matrix, &A));
  PetscCall(FactorCreate(A, type, &F));
  /* The first turn of each warms up. */
  for (int turn = 0; turn < 4; turn++) {
    PetscCall(PetscFree(levels[turn / 2]));
    PetscCall(MatSalvoTimeLevels(F, turn / 2 ? COLUMNS : 1, &count, &levels[turn / 2]));
  }
  PetscCall(PetscPrintf(PETSC_COMM_SELF, "\n%s %s, microseconds\n%-12s %8s %9s  %9s %8s  %9s %8s  %9s %8s\n", MatFactorTypes[type], matrix,
                        "level, tile", "fronts", "MB", "factor", "floor", "solve", "floor", "32 sides", "floor"));
  for (PetscInt k = 0; k < count; k++) {
    PetscCall(PetscSNPrintf(name, sizeof name, "%d, %d", (int)k, (int)levels[0][k].tile));
    PetscCall(PrintLevel(card, type, name, &levels[0][k], &levels[1][k]));
    for (int many = 0; many < 2; many++) Accumulate(&kernels[levels[0][k].tile > 32][many], &levels[many][k]);
  }
  for (int wide = 0; wide < 2; wide++)
    PetscCall(PrintLevel(card, type, wide ? "all, 64" : "all, 32", &kernels[wide][0], &kernels[wide][1]));
  for (int many = 0; many < 2; many++) PetscCall(PetscFree(levels[many]));
  PetscCall(MatDestroy(&F));
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ProfileAll(void)
{
  Card      card;
  PetscBool named = PETSC_FALSE;

  PetscFunctionBeginUser;
  PetscCall(SalvoInitializePackage());
  PetscCall(PetscOptionsSetValue(NULL, "-mat_salvo_backend", "cuda"));
  PetscCall(CardMeasure(&card));
  FOR_EACH_FACTOR_TYPE(type) {
    char    *matrices[MAX_CASES];
    PetscInt count = MAX_CASES;

    PetscCall(PetscOptionsGetStringArray(NULL, NULL, type == MAT_FACTOR_LU ? "-lu" : "-cholesky", matrices, &count, NULL));
    named = (PetscBool)(named || count);
    for (PetscInt k = 0; k < count; k++) {
      PetscCall(Profile(&card, matrices[k], type));
      PetscCall(PetscFree(matrices[k]));
    }
  }
  if (!named) PetscCall(Profile(&card, "convdiff2d:316", MAT_FACTOR_LU));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCall(DeviceIsPresent() ? ProfileAll() : PetscPrintf(PETSC_COMM_SELF, "No GPU: there are no levels to time.\n"));
  PetscCall(PetscFinalize());
  return 0;
}
