/* PETSc's test matrices, not linked with Salvo. */
#include <ksp/ksp/tests/ex17.c>

/*TEST

  test:
    requires: mumps
    env: PETSCMPIEXEC=${SALVO_ROOT}/tests/upstream/compare.py SALVO_EVENT=SalvoFactor SALVO_ROUNDING=${SALVO_EPSILON_RATIO}e-12
    output_file: output/empty.out
    nsize: {{1 3}}
    args: -n 6 -p 1 -norandom -pc_type lu -pc_factor_mat_solver_type salvo -mat_salvo_backend {{host cuda}separate output}

TEST*/
