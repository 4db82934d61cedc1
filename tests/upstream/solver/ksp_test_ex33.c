/* PETSc's inertia, not linked with Salvo. MUMPS has none for complex scalars. */
#include <ksp/ksp/tests/ex33.c>

/*TEST

  test:
    requires: mumps !complex
    env: PETSCMPIEXEC=${SALVO_ROOT}/tests/upstream/compare.py SALVO_EVENT=SalvoFactor
    output_file: output/empty.out
    nsize: {{1 3}}
    args: -mat_mumps_icntl_13 1 -mat_mumps_icntl_24 1
    args: -sigma 2.0 -mat_type {{aij sbaij}} -pc_factor_mat_solver_type salvo -mat_salvo_backend {{host cuda}separate output}

TEST*/
