/* PETSc's heat equation, unmodified and not linked with Salvo. */
#include <ts/tutorials/ex13.c>
