/* PETSc's own test of products of matrices, unmodified and not linked with Salvo.
   On several ranks the host is given the algorithm that CUDA matrices take. On either, it ignores operands replaced before a reuse. */
#include <mat/tests/ex250.c>

/*TEST

  build:
    requires: examples

  testset:
    requires: cuda
    env: PETSCMPIEXEC=${SALVO_ROOT}/tests/upstream/compare.py
    output_file: output/empty.out
    args: -mat_type aijcusparse
    test:
      suffix: one_rank
    test:
      suffix: ranks
      nsize: {{3 4}separate output}
      args: -matmatmult_via backend -matptap_via backend -mattransposematmult_via backend

TEST*/
