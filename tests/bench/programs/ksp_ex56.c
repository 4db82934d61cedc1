/* PETSc's elasticity on a cube, unmodified and not linked with Salvo. */
#include <ksp/ksp/tutorials/ex56.c>
