static const char help[] = "Checks that the pivots chosen for saddle points need no search.\n";

#include <check.h>

static PetscErrorCode Saddles(void)
{
  const char *const names[] = {"stokes:20", "stokes:50", "stokes:90", "stokes3d:9"};

  PetscFunctionBeginUser;
  FOR_EACH(k, names) {
    MatSalvoInfo info;
    Mat          A, F;

    Describe("%s", names[k]);
    PetscCall(WorkloadUnderTest(names[k], &A));
    PetscCall(FactorCreate(A, MAT_FACTOR_CHOLESKY, &F));
    PetscCall(ExpectSolves(F, A));
    PetscCall(MatSalvoGetInfo(F, &info));
    Expect(info.matched && info.analyses == 1, "matched: %d, analyses: %d", (int)info.matched, (int)info.analyses);
    PetscCall(MatDestroy(&F));
    PetscCall(MatDestroy(&A));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  const Check checks[] = {{"saddles", Saddles}};

  return ChecksRun(argc, argv, help, checks, PETSC_STATIC_ARRAY_LENGTH(checks));
}

/*TEST

  test:
    args: -mat_salvo_backend {{host cuda}separate output} -mat_salvo_ordering dissection
    output_file: output/pairing.out

TEST*/
