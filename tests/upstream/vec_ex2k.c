/* PETSc's own benchmark of VecMDot and VecMAXPY, unmodified and not linked with Salvo. */
#include <vec/vec/tests/ex2k.c>

/*TEST

  build:
    requires: examples

  testset:
    requires: cuda
    env: PETSCMPIEXEC=${SALVO_ROOT}/tests/upstream/compare.py SALVO_EVENT=SalvoVec[DU][a-z]+ SALVO_TIMED=1
    output_file: output/empty.out
    args: -vec_type cuda -n 2 -m 2 -test_name {{VecMDot VecMAXPY}}

TEST*/
