/* PETSc's own test of VecMDot and VecMTDot against VecDot, unmodified and not linked with Salvo.
   The host's GEMV path fails on an empty rank, so the run to compare with leaves it out. */
#include <vec/vec/tests/ex43.c>

/*TEST

  build:
    requires: examples

  testset:
    requires: cuda
    env: PETSCMPIEXEC=${SALVO_ROOT}/tests/upstream/compare.py SALVO_EVENT=SalvoVecDot
    output_file: output/empty.out
    args: -vec_type cuda
    test:
      suffix: random
      args: -random_type curand
    test:
      suffix: empty_rank
      nsize: 2
      args: -test_repeated_mdot -mdot_empty_rank -mdot_size 100000 -vec_mdot_use_gemv 0

TEST*/
