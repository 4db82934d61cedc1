static const char help[] = "Builds an orthonormal basis a block at a time, as block Krylov methods and eigensolvers do.\n"
                           "  -n 10000 -vec_type cuda\n";

#include <salvo.h>

enum { BASIS = 12, BLOCK = 4 };

/* W -= V (V^H W): two passes over the vectors and one reduction. */
static PetscErrorCode Project(PetscInt nv, Vec V[], PetscInt nw, Vec W[])
{
  PetscScalar C[BASIS * BLOCK];

  PetscFunctionBeginUser;
  PetscCall(VecSalvoBlockDot(nv, V, nw, W, C));
  for (PetscInt i = 0; i < nv * nw; i++) C[i] = -C[i];
  PetscCall(VecSalvoBlockAXPY(nw, W, nv, V, C));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  PetscInt n = 10000;
  Vec      model, *V;

  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCall(SalvoInitializePackage());
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-n", &n, NULL));
  PetscCall(VecCreateFromOptions(PETSC_COMM_WORLD, NULL, 1, PETSC_DECIDE, n, &model));
  PetscCall(VecDuplicateVecs(model, BASIS, &V));

  PetscRandom random;
  PetscCall(PetscRandomCreate(PETSC_COMM_WORLD, &random));
  for (PetscInt first = 0; first < BASIS; first += BLOCK) {
    Vec *W = V + first;

    for (PetscInt j = 0; j < BLOCK; j++) PetscCall(VecSetRandom(W[j], random));
    /* The second pass removes what rounding left of the first. */
    for (int pass = 0; pass < 2; pass++) PetscCall(Project(first, V, BLOCK, W));
    for (PetscInt j = 0; j < BLOCK; j++) {
      PetscCall(Project(j, W, 1, &W[j]));
      PetscCall(VecNormalize(W[j], NULL));
    }
  }

  PetscScalar G[BASIS * BASIS];
  PetscReal   error = 0, tolerance = 4000 * PETSC_MACHINE_EPSILON;
  PetscCall(VecSalvoBlockDot(BASIS, V, BASIS, V, G));
  for (PetscInt i = 0; i < BASIS * BASIS; i++) error += PetscAbsScalar(G[i] - (i / BASIS == i % BASIS));
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "The %d vectors are %s\n", BASIS, error < tolerance ? "orthonormal" : "not orthonormal"));

  PetscCall(PetscRandomDestroy(&random));
  PetscCall(VecDestroyVecs(BASIS, &V));
  PetscCall(VecDestroy(&model));
  PetscCall(PetscFinalize());
  return error < tolerance ? 0 : 1;
}

/*TEST

  testset:
    output_file: output/orthonormalize.out

    test:
      suffix: host

    test:
      suffix: cuda
      requires: cuda
      nsize: 2
      args: -vec_type cuda

TEST*/
