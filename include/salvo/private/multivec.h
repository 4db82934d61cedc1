/* Operations on many device vectors in one pass. Vectors are separate arrays of n entries at any alignment. */
#pragma once

#include <salvo/private/types.h>

/* The most vectors that one launch takes; their addresses and coefficients travel as its arguments. */
enum {
  SALVO_MULTIVEC_MAX = 128,                     /* against one vector */
  SALVO_MULTIVEC_MAX_BLOCK = 64 / SALVO_WORDS,  /* against several, and on either side of a Gram matrix */
  SALVO_MULTIVEC_MAX_OUTPUTS = 32 / SALVO_WORDS /* of an update */
};

typedef enum {
  SALVO_REDUCE_DOT,     /* sum of x[i] y[i] */
  SALVO_REDUCE_SQUARES, /* sum of |scale x[i]|^2 */
  SALVO_REDUCE_ABS,     /* sum of |x[i]| */
  SALVO_REDUCE_MAX      /* greatest |x[i]|, or NaN */
} SalvoReduction;

/* Which side of a dot product is conjugated. Swapping the sides changes the sign. */
typedef enum { SALVO_CONJUGATE_Y = -1, SALVO_CONJUGATE_NONE, SALVO_CONJUGATE_X } SalvoConjugation;

/* Result i + j * nx reduces x[i] against y[j]. Kinds other than the dot take one x and ny = 1, read no y, and give a real number. */
typedef struct {
  SalvoReduction            kind;
  SalvoOffset               n;
  int                       nx, ny;
  const SalvoScalar *const *x, *const *y;
  SalvoReal        scale;
  SalvoConjugation conjugation;
} SalvoDots;

/* y[j] = beta y[j] + sum of c[i + j * ldc] x[i]. With beta = 0, y is not read. */
typedef struct {
  SalvoOffset               n;
  int                       nx, ny;
  const SalvoScalar *const *x;
  SalvoScalar *const       *y;
  const SalvoScalar        *c; /* on the host */
  SalvoOffset               ldc;
  SalvoScalar beta          SALVO_SCALAR_ALIGNED;
} SalvoUpdate;

#ifndef __CUDACC__
#include <salvo/private/sys.h>

/* These take any counts and lengths. The two that return sums wait for them. */
PETSC_INTERN PetscErrorCode SalvoMultivecReduce(const SalvoDots *dots, SalvoScalar results[], SalvoStream stream);
PETSC_INTERN PetscErrorCode SalvoMultivecUpdate(const SalvoUpdate *update, SalvoStream stream);
PETSC_INTERN PetscErrorCode SalvoMultivecPointwise(SalvoOffset n, const SalvoScalar *x, const SalvoScalar *y, SalvoScalar *product,
                                                   SalvoStream stream);

/* A step of classical Gram-Schmidt with one wait: h[i] = basis[i]^H v, then v -= sum of h[i] basis[i], then *squares = v^H v.
   n is positive, and count is from 1 to SALVO_MULTIVEC_MAX. */
PETSC_INTERN PetscErrorCode SalvoMultivecProject(SalvoOffset n, int count, const SalvoScalar *const basis[], SalvoScalar *v,
                                                 SalvoScalar h[], SalvoReal *squares, SalvoStream stream);
#endif
