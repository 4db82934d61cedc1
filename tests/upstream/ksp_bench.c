/* PETSc's own benchmark of MatMult after COO assembly, unmodified and not linked with Salvo. */
#include <ksp/ksp/tutorials/bench_kspsolve.c>

/*TEST

  build:
    requires: examples

  testset:
    requires: cuda
    env: PETSCMPIEXEC=${SALVO_ROOT}/tests/upstream/compare.py SALVO_EVENT=SalvoSpMV
    output_file: output/empty.out
    nsize: {{1 3}}
    args: -mat_type aijcusparse -matmult -its 10 -n 8 -print_timing false

TEST*/
