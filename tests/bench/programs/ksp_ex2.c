/* PETSc's Laplacian, unmodified and not linked with Salvo. */
#include <ksp/ksp/tutorials/ex2.c>
