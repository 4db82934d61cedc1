/* The check that all tests of the sparse product share. */
#pragma once

#include <salvo.h>
#include "events.h"
#include "support.h"

/* Runs all eight forms of the product with A, twice, on vectors of the given type, so that plans are built on the way. Each must agree
   with the host matrix H to rounding, row by row. If served, Salvo's kernel must have done them all, and with the same bits both times. */
PETSC_EXTERN PetscErrorCode ProductsCheck(const char *situation, Mat A, Mat H, VecType type, PetscBool served);
