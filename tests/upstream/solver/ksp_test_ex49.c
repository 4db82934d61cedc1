/* PETSc's Cholesky factorizations, not linked with Salvo. MUMPS has none for a complex Hermitian matrix, so there the program's own
   check must do: it prints nothing if the solution is right. */
#include <ksp/ksp/tests/ex49.c>

/*TEST

  test:
    requires: mumps !complex
    env: PETSCMPIEXEC=${SALVO_ROOT}/tests/upstream/compare.py SALVO_EVENT=SalvoFactor
    output_file: output/empty.out
    nsize: {{1 4}}
    args: -mat_type {{aij sbaij}} -bs 1 -pc_type cholesky -herm -conv {{0 1}} -pc_factor_mat_solver_type salvo
    args: -mat_salvo_backend {{host cuda}separate output}

  test:
    suffix: hermitian
    requires: complex
    output_file: output/empty.out
    nsize: {{1 4}}
    args: -dll_append ${SALVO_LIB} -mat_type {{aij sbaij}} -bs 1 -ksp_type preonly -pc_type cholesky -herm -conv {{0 1}}
    args: -pc_factor_mat_solver_type salvo -mat_salvo_backend {{host cuda}separate output}

TEST*/
