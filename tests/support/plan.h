/* A look inside a factor. */
#pragma once

#include "petsc/factor.h"

static inline const SalvoPlan *PlanOf(Mat F)
{
  return &((Mat_Salvo *)F->data)->solver->plan;
}
