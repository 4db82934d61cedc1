/* PETSc's Newton's method, not linked with Salvo. Single precision does not keep the digits that are compared. */
#include <snes/tests/ex5.c>

/*TEST

  test:
    requires: mumps double
    env: PETSCMPIEXEC=${SALVO_ROOT}/tests/upstream/compare.py SALVO_EVENT=SalvoFactor
    output_file: output/empty.out
    args: -pc_type lu -snes_monitor -pc_factor_mat_solver_type salvo -mat_salvo_backend {{host cuda}separate output}

TEST*/
