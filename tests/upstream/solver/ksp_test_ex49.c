/* PETSc's Cholesky factorizations, not linked with Salvo. */
#include <ksp/ksp/tests/ex49.c>

/*TEST

  test:
    requires: mumps
    env: PETSCMPIEXEC=${SALVO_ROOT}/tests/upstream/compare.py SALVO_EVENT=SalvoFactor
    output_file: output/empty.out
    nsize: {{1 4}}
    args: -mat_type {{aij sbaij}} -bs 1 -pc_type cholesky -herm -conv {{0 1}} -pc_factor_mat_solver_type salvo
    args: -mat_salvo_backend {{host cuda}separate output}

TEST*/
