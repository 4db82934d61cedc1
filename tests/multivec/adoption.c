static const char help[] = "Checks which vectors Salvo's kernels serve, by every way of making one.\n";

#include <petscdmda.h>
#include <salvo.h>
#include "events.h"

enum { LENGTH = 100 };

static PetscBool on = PETSC_TRUE;

static PetscErrorCode Check(const char *origin, Vec v, PetscBool served)
{
  PetscScalar results[2];
  PetscInt    size;
  Vec         w;

  PetscFunctionBeginUser;
  PetscCall(VecGetSize(v, &size));
  PetscCall(VecDuplicate(v, &w));
  PetscCall(VecSet(v, 1));
  PetscCall(VecSet(w, 2));
  PetscCall(VecMAXPBY(v, 1, &(PetscScalar){2}, -1, &w));
  PetscCall(VecMDot(v, 1, &w, &results[0]));
  PetscCall(VecMTDot(v, 1, &w, &results[1]));
  PetscCheck(results[0] == 6 * size && results[1] == 6 * size, PETSC_COMM_SELF, PETSC_ERR_PLIB, "%s: wrong products", origin);
  PetscCall(EventsExpect("SalvoVecUpdate", served && on, origin));
  PetscCall(EventsExpect("SalvoVecDot", 2 * (served && on), origin));
  PetscCall(VecDestroy(&w));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Consume(const char *origin, Vec *v)
{
  PetscBool named;

  PetscFunctionBeginUser;
  PetscCall(PetscObjectTypeCompareAny((PetscObject)*v, &named, VECSEQCUDA, VECMPICUDA, ""));
  PetscCheck(named, PETSC_COMM_SELF, PETSC_ERR_PLIB, "%s: the type's name changed", origin);
  PetscCall(Check(origin, *v, PETSC_TRUE));
  PetscCall(VecDestroy(v));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode TestDerived(void)
{
  Vec v, w, *many;
  Mat A;
  DM  dm;

  PetscFunctionBeginUser;
  PetscCall(VecCreate(PETSC_COMM_WORLD, &v));
  PetscCall(VecSetType(v, VECCUDA));
  PetscCall(VecSetSizes(v, LENGTH, PETSC_DETERMINE));
  PetscCall(VecDuplicate(v, &w));
  PetscCall(Consume("VecDuplicate", &w));
  PetscCall(VecDuplicateVecs(v, 2, &many));
  PetscCall(Check("VecDuplicateVecs", many[1], PETSC_TRUE));
  PetscCall(VecDestroyVecs(2, &many));
  for (int round = 0; round < 4; round++) {
    PetscCall(VecBindToCPU(v, (PetscBool)(round % 2 == 0)));
    PetscCall(Check("VecBindToCPU", v, (PetscBool)(round % 2)));
  }
  PetscCall(Consume("VecSetType", &v));

  PetscCall(DMDACreate1d(PETSC_COMM_WORLD, DM_BOUNDARY_NONE, LENGTH, 1, 1, NULL, &dm));
  PetscCall(DMSetVecType(dm, VECCUDA));
  PetscCall(DMSetMatType(dm, MATAIJCUSPARSE));
  PetscCall(DMSetUp(dm));
  PetscCall(DMCreateGlobalVector(dm, &v));
  PetscCall(Consume("DMCreateGlobalVector", &v));
  PetscCall(DMCreateLocalVector(dm, &v));
  PetscCall(Consume("DMCreateLocalVector", &v));
  PetscCall(DMCreateMatrix(dm, &A));
  PetscCall(MatCreateVecs(A, &v, NULL));
  PetscCall(Consume("MatCreateVecs", &v));
  PetscCall(MatDestroy(&A));
  PetscCall(DMDestroy(&dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode TestAdopted(void)
{
  PetscScalar *array;
  Vec          v, holder;

  PetscFunctionBeginUser;
  PetscCall(VecCreateFromOptions(PETSC_COMM_WORLD, NULL, 1, LENGTH, PETSC_DETERMINE, &holder));
  PetscCall(VecSalvoAdopt(holder));
  PetscCall(Check("A host vector", holder, PETSC_FALSE));
  PetscCall(VecSetType(holder, VECCUDA));
  PetscCall(VecSalvoAdopt(holder));

  PetscCall(VecCUDAGetArray(holder, &array));
  PetscCall(VecCreateMPICUDAWithArray(PETSC_COMM_WORLD, 1, LENGTH, PETSC_DETERMINE, array, &v));
  PetscCall(Check("A wrapped array", v, PETSC_FALSE));
  for (int round = 0; round < 2; round++) PetscCall(VecSalvoAdopt(v));
  PetscCall(Consume("An adopted array", &v));
  PetscCall(VecCUDARestoreArray(holder, &array));
  PetscCall(Consume("An adopted conversion", &holder));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCall(PetscLogDefaultBegin());
  PetscCall(SalvoInitializePackage());
  PetscCall(PetscOptionsGetBool(NULL, NULL, "-salvo_vec", &on, NULL));
  PetscCall(TestDerived());
  PetscCall(TestAdopted());
  PetscCall(PetscFinalize());
  return 0;
}

/*TEST

  build:
    requires: cuda

  testset:
    output_file: output/empty.out

    test:
      suffix: on
      nsize: {{1 2}}

    test:
      suffix: off
      args: -salvo_vec false

TEST*/
