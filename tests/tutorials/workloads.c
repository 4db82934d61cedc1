static const char help[] = "Checks the generators that the other tests and the benchmarks rely on.\n";

#include <support.h>

int main(int argc, char **argv)
{
  char    *names[32];
  PetscInt count = PETSC_STATIC_ARRAY_LENGTH(names);

  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCall(PetscOptionsGetStringArray(NULL, NULL, "-cases", names, &count, NULL));
  for (PetscInt k = 0; k < count; k++) {
    Mat       A, transpose;
    MatInfo   info;
    PetscInt  n;
    PetscBool symmetric;

    PetscCall(WorkloadCreate(names[k], &A));
    PetscCall(MatGetSize(A, &n, NULL));
    PetscCall(MatGetInfo(A, MAT_LOCAL, &info));
    PetscCall(MatTranspose(A, MAT_INITIAL_MATRIX, &transpose));
    PetscCall(MatEqual(A, transpose, &symmetric));
    PetscCall(PetscPrintf(PETSC_COMM_SELF, "%s: %" PetscInt_FMT " rows of about %d entries, %s\n", names[k], n,
                          (int)(info.nz_used / n + 0.5), symmetric ? "symmetric" : "unsymmetric"));
    PetscCall(MatDestroy(&transpose));
    PetscCall(MatDestroy(&A));
    PetscCall(PetscFree(names[k]));
  }
  PetscCall(PetscFinalize());
  return 0;
}

/*TEST

  test:
    args: -cases poisson2d:40,convdiff3d:20,box3d:10,solid3d:6,tri:5000,tet:5000,stokes:20,stokes3d:6,rmat:12,thin2d:100,thin3d:50,tridiagonal:100,banded:1000,dense:30

  test:
    suffix: helmholtz
    requires: complex
    args: -cases helmholtz2d:40,helmholtz3d:20

  test:
    suffix: refused
    requires: !complex
    args: -cases helmholtz2d:40
    filter: Error: grep -o "helmholtz2d is complex"

TEST*/
