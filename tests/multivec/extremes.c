static const char help[] = "Compares CUDA vectors with host ones on NaN, Inf and zeros, and checks 2-norms whose squares do not fit.\n";

#include <salvo.h>
#include "events.h"
#include "support.h"

enum { LENGTH = 5000, RESULTS = 12 };

/* Runs every operation with one special entry, on the last rank, in otherwise random or zero vectors. */
static PetscErrorCode Run(VecType type, PetscScalar special, PetscBool zeros, PetscScalar results[RESULTS])
{
  const PetscScalar alpha[] = {2, 0};
  Vec               v[5];

  PetscFunctionBeginUser;
  for (int i = 0; i < 5; i++) {
    PetscCall(VecCreate(PETSC_COMM_WORLD, &v[i]));
    PetscCall(VecSetSizes(v[i], PETSC_DECIDE, LENGTH));
    PetscCall(VecSetType(v[i], type));
    if (!zeros) PetscCall(RandomFillVec(v[i], i));
  }
  PetscCall(VecSetValue(v[1], LENGTH - 7, special, INSERT_VALUES));
  PetscCall(VecAssemblyBegin(v[1]));
  PetscCall(VecAssemblyEnd(v[1]));
  PetscCall(VecMDot(v[2], 2, v, &results[0]));
  PetscCall(VecNorm(v[1], NORM_1_AND_2, &results[2]));
  PetscCall(VecSalvoBlockDot(2, v, 2, v + 1, &results[4]));
  PetscCall(VecMAXPY(v[2], 2, alpha, v));
  PetscCall(VecNorm(v[2], NORM_1, &results[8]));
  PetscCall(VecSalvoBlockAXPY(2, v + 3, 2, v, (PetscScalar[]){2, 0, -1, 3}));
  for (int j = 0; j < 2; j++) PetscCall(VecNorm(v[3 + j], NORM_1, &results[10 + j]));
  PetscCall(VecMAXPBY(v[1], 1, alpha, 0, v));
  PetscCall(VecNorm(v[1], NORM_INFINITY, &results[9]));
  for (int i = 0; i < 5; i++) PetscCall(VecDestroy(&v[i]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Compare(PetscScalar special, PetscBool zeros)
{
  PetscScalar host[RESULTS], device[RESULTS];

  PetscFunctionBeginUser;
  PetscCall(Run(VECSTANDARD, special, zeros, host));
  PetscCall(Run(VECCUDA, special, zeros, device));
  for (int i = 0; i < RESULTS; i++)
    PetscCheck(isfinite(host[i]) ? fabs(device[i] - host[i]) <= 1e-14 * LENGTH * !zeros
               : isnan(host[i])  ? isnan(device[i])
                                 : device[i] == host[i],
               PETSC_COMM_SELF, PETSC_ERR_PLIB, "With %g, result %d is %g, but %g on the host", special, i, device[i], host[i]);
  PetscCall(EventsExpect("SalvoVecDot", 2, "Special values"));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode TestNormRange(void)
{
  const int exponents[] = {-1000, -600, -520, -456, 0, 444, 510, 1000};
  PetscReal unit, norm;
  Vec       x;

  PetscFunctionBeginUser;
  PetscCall(VecCreateMPICUDA(PETSC_COMM_WORLD, PETSC_DECIDE, LENGTH, &x));
  PetscCall(RandomFillVec(x, 1));
  PetscCall(VecNorm(x, NORM_2, &unit));
  for (size_t i = 0; i < PETSC_STATIC_ARRAY_LENGTH(exponents); i++) {
    PetscCall(RandomFillVec(x, 1));
    PetscCall(VecScale(x, ldexp(1, exponents[i])));
    PetscCall(VecNorm(x, NORM_2, &norm));
    PetscCheck(fabs(ldexp(norm, -exponents[i]) / unit - 1) < 1e-14, PETSC_COMM_SELF, PETSC_ERR_PLIB, "Wrong norm at scale 2^%d",
               exponents[i]);
  }
  PetscCall(VecSetValue(x, LENGTH - 7, NAN, INSERT_VALUES));
  PetscCall(VecAssemblyBegin(x));
  PetscCall(VecAssemblyEnd(x));
  PetscCall(VecNorm(x, NORM_INFINITY, &norm));
  PetscCheck(isnan(norm), PETSC_COMM_SELF, PETSC_ERR_PLIB, "The infinity norm dropped a NaN");
  PetscCall(VecNorm(x, NORM_2, &norm));
  PetscCheck(isnan(norm), PETSC_COMM_SELF, PETSC_ERR_PLIB, "The 2-norm dropped a NaN among huge entries");
  PetscCall(VecDestroy(&x));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  PetscScalar specials[] = {0, INFINITY, -INFINITY, NAN, 0};

  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCall(PetscLogDefaultBegin());
  PetscCall(SalvoInitializePackage());
  /* The NaN that marks a sum as not yet delivered. */
  memset(&specials[4], 0xff, sizeof(specials[4]));
  for (int i = 0; i < 10; i++) PetscCall(Compare(specials[i / 2], (PetscBool)(i % 2)));
  PetscCall(TestNormRange());
  PetscCall(PetscFinalize());
  return 0;
}

/*TEST

  build:
    requires: cuda

  test:
    nsize: {{1 2}}
    output_file: output/empty.out

TEST*/
