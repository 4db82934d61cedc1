static const char help[] = "Checks that the block operations refuse bad arguments and accept empty sets.\n";

#include <salvo.h>

int main(int argc, char **argv)
{
  PetscScalar C[4] = {};
  Vec         x, y, longer;

  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCall(VecCreateSeq(PETSC_COMM_SELF, 5, &x));
  PetscCall(VecCreateSeq(PETSC_COMM_SELF, 6, &longer));
  PetscCall(VecDuplicate(x, &y));
  PetscCall(PetscPushErrorHandler(PetscReturnErrorHandler, NULL));
  const PetscErrorCode outcomes[][2] = {
      {VecSalvoBlockDot(0, NULL, 1, &y, NULL), PETSC_SUCCESS},
      {VecSalvoBlockAXPY(0, NULL, 1, &x, NULL), PETSC_SUCCESS},
      {VecSalvoBlockDot(-1, &x, 1, &y, C), PETSC_ERR_ARG_OUTOFRANGE},
      {VecSalvoBlockDot(2, (Vec[]){x, longer}, 1, &y, C), PETSC_ERR_ARG_INCOMP},
      {VecSalvoBlockAXPY(2, (Vec[]){y, x}, 1, &x, C), PETSC_ERR_ARG_WRONG},
      {VecSalvoBlockAXPY(2, (Vec[]){y, y}, 1, &x, C), PETSC_ERR_ARG_WRONG},
  };
  PetscCall(PetscPopErrorHandler());
  for (size_t i = 0; i < PETSC_STATIC_ARRAY_LENGTH(outcomes); i++)
    PetscCheck(outcomes[i][0] == outcomes[i][1], PETSC_COMM_SELF, PETSC_ERR_PLIB, "Call %zu returned %d", i, (int)outcomes[i][0]);
  PetscCall(VecDestroy(&x));
  PetscCall(VecDestroy(&y));
  PetscCall(VecDestroy(&longer));
  PetscCall(PetscFinalize());
  return 0;
}

/*TEST

  test:
    output_file: output/empty.out

TEST*/
