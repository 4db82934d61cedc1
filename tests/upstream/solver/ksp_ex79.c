/* PETSc's many right-hand sides, not linked with Salvo. */
#include <ksp/ksp/tutorials/ex79.c>

/*TEST

  test:
    requires: mumps
    env: PETSCMPIEXEC=${SALVO_ROOT}/tests/upstream/compare.py SALVO_EVENT=SalvoFactor
    output_file: output/empty.out
    args: -ksp_type preonly -pc_type lu -transpose {{0 1}} -pc_factor_mat_solver_type salvo
    args: -mat_salvo_backend {{host cuda}separate output}

TEST*/
