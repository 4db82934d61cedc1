/* PETSc's two systems in turn, not linked with Salvo. */
#include <ksp/ksp/tutorials/ex5.c>

/*TEST

  test:
    requires: mumps
    env: PETSCMPIEXEC=${SALVO_ROOT}/tests/upstream/compare.py SALVO_EVENT=SalvoFactor
    output_file: output/empty.out
    nsize: 2
    args: -pc_type lu -m 150 -test_scaledMat -pc_factor_mat_solver_type salvo -mat_salvo_backend {{host cuda}separate output}

TEST*/
