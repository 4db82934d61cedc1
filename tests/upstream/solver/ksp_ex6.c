/* PETSc's refactorizations, not linked with Salvo. */
#include <ksp/ksp/tutorials/ex6.c>

/*TEST

  test:
    requires: mumps
    env: PETSCMPIEXEC=${SALVO_ROOT}/tests/upstream/compare.py SALVO_EVENT=SalvoFactor
    output_file: output/empty.out
    nsize: {{1 3}}
    args: -num_numfac 2 -pc_type lu -pc_factor_mat_solver_type salvo -mat_salvo_backend {{host cuda}separate output}

TEST*/
