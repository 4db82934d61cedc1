static const char help[] = "Compares CUDA vectors with host ones on NaN, Inf and zeros, and checks 2-norms whose squares do not fit.\n";

#include <salvo.h>
#include "events.h"
#include "support.h"

enum { LENGTH = 5000, RESULTS = 12 };

/* Runs every operation with one special entry, on the last rank, in otherwise random or zero vectors. */
static PetscErrorCode Run(VecType type, PetscScalar special, PetscBool zeros, PetscScalar results[RESULTS])
{
  const PetscScalar alpha[] = {2, 0};
  PetscReal         norms[6];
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
  PetscCall(VecNorm(v[1], NORM_1_AND_2, &norms[0]));
  PetscCall(VecSalvoBlockDot(2, v, 2, v + 1, &results[2]));
  PetscCall(VecMAXPY(v[2], 2, alpha, v));
  PetscCall(VecNorm(v[2], NORM_1, &norms[2]));
  PetscCall(VecSalvoBlockAXPY(2, v + 3, 2, v, (PetscScalar[]){2, 0, -1, 3}));
  for (int j = 0; j < 2; j++) PetscCall(VecNorm(v[3 + j], NORM_1, &norms[3 + j]));
  PetscCall(VecMAXPBY(v[1], 1, alpha, 0, v));
  PetscCall(VecNorm(v[1], NORM_INFINITY, &norms[5]));
  for (int i = 0; i < 6; i++) results[6 + i] = norms[i];
  for (int i = 0; i < 5; i++) PetscCall(VecDestroy(&v[i]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Complex products may turn an infinity into a NaN, and so may the block calls in single precision. */
static bool Agree(PetscScalar device, PetscScalar host, int result, PetscReal tolerance)
{
  const bool block = (result >= 2 && result < 6) || result == 9 || result == 10;

  if (!PetscIsInfOrNanScalar(host)) return PetscAbsScalar(device - host) <= tolerance;
  if (SALVO_COMPLEX || (SALVO_SINGLE && block)) return PetscIsInfOrNanScalar(device);
  return SalvoIsNan(host) ? SalvoIsNan(device) : device == host;
}

static PetscErrorCode Compare(PetscScalar special, PetscBool zeros)
{
  PetscScalar host[RESULTS], device[RESULTS];

  PetscFunctionBeginUser;
  PetscCall(Run(VECSTANDARD, special, zeros, host));
  PetscCall(Run(VECCUDA, special, zeros, device));
  for (int i = 0; i < RESULTS; i++)
    PetscCheck(Agree(device[i], host[i], i, ROUNDING(1e-14) * LENGTH * !zeros), PETSC_COMM_SELF, PETSC_ERR_PLIB,
               "With " SCALAR_FMT ", result %d is " SCALAR_FMT ", but " SCALAR_FMT " on the host", SCALAR_PARTS(special), i,
               SCALAR_PARTS(device[i]), SCALAR_PARTS(host[i]));
  PetscCall(EventsExpect("SalvoVecDot", 2, "Special values"));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode TestNormRange(void)
{
  const int  inDouble[] = {-1000, -600, -520, -456, 0, 444, 510, 1000}, inSingle[] = {-120, -86, -68, -51, 0, 39, 62, 120};
  const int *exponents = SALVO_SINGLE ? inSingle : inDouble;
  PetscReal  unit, norm;
  Vec        x;

  PetscFunctionBeginUser;
  PetscCall(VecCreateMPICUDA(PETSC_COMM_WORLD, PETSC_DECIDE, LENGTH, &x));
  PetscCall(RandomFillVec(x, 1));
  PetscCall(VecNorm(x, NORM_2, &unit));
  for (size_t i = 0; i < PETSC_STATIC_ARRAY_LENGTH(inDouble); i++) {
    PetscCall(RandomFillVec(x, 1));
    PetscCall(VecScale(x, ldexp(1, exponents[i])));
    PetscCall(VecNorm(x, NORM_2, &norm));
    PetscCheck(fabs(ldexp(norm, -exponents[i]) / unit - 1) < ROUNDING(1e-14), PETSC_COMM_SELF, PETSC_ERR_PLIB, "Wrong norm at scale 2^%d",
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
  PetscReal specials[] = {0, INFINITY, -INFINITY, NAN, 0};

  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCall(PetscLogDefaultBegin());
  PetscCall(SalvoInitializePackage());
  /* The NaN that marks a sum as not yet delivered. */
  memset(&specials[4], 0xff, sizeof(specials[4]));
  for (int i = 0; i < 10 * SALVO_PARTS; i++) {
    const PetscReal special = specials[i / 2 % 5];

    PetscCall(Compare(i < 10 ? special : SalvoFromParts(0, special), (PetscBool)(i % 2)));
  }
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
