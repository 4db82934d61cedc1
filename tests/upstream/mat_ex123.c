/* PETSc's own test of COO assembly, unmodified and not linked with Salvo. */
#include <mat/tests/ex123.c>

/*TEST

  build:
    requires: examples

  testset:
    requires: cuda
    env: PETSCMPIEXEC=${SALVO_ROOT}/tests/upstream/compare.py SALVO_EVENT=SalvoSpMV
    output_file: output/empty.out
    args: -mat_type {{seqaijcusparse mpiaijcusparse}separate output} -localapi {{0 1}separate output} -neg {{0 1}}

TEST*/
