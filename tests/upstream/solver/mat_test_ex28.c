/* PETSc's matrices of one pattern, not linked with Salvo. */
#include <mat/tests/ex28.c>

/*TEST

  testset:
    requires: mumps
    env: PETSCMPIEXEC=${SALVO_ROOT}/tests/upstream/compare.py SALVO_EVENT=SalvoFactor
    output_file: output/empty.out
    test:
      suffix: plain
      args: -mat_solver_type salvo -mat_factor_type {{lu cholesky}} -mat_salvo_backend {{host cuda}separate output}
    test:
      suffix: cuda_types
      requires: cuda
      args: -mat_solver_type salvo -mat_type aijcusparse -mat_factor_type {{lu cholesky}} -mat_salvo_backend cuda

TEST*/
