/* The launchers behind multivec.h. */
#pragma once

#include <salvo/private/multivec.h>

typedef struct {
  int multiprocessors, cacheBytes;
} SalvoCard;

/* A reduction leaves each result in parts, one from each block: part p of result j is at[p * count + j]. The number of parts follows
   from the sizes and the card, and their order is fixed, so the bits repeat. No real number has all its bits set, so the host can poll. */
typedef struct {
  SalvoScalar *at;
  int          count, parts;
} SalvoParts;

SALVO_EXTERN_C_BEGIN

SALVO_INLINE SalvoScalar SalvoCombine(SalvoReduction kind, SalvoScalar a, SalvoScalar b)
{
  if (kind != SALVO_REDUCE_MAX) return a + b;
  return SalvoRe(a) > SalvoRe(b) || SalvoRe(a) != SalvoRe(a) ? a : b;
}

/* The launchers return a cudaError_t. Those that leave parts need a positive n. Under either conjugation, the kernels conjugate x. */
int SalvoDotsCountParts(const SalvoDots *dots, SalvoCard card);
int SalvoDotsLaunch(const SalvoDots *dots, SalvoCard card, SalvoParts out, SalvoStream stream);
int SalvoGramCountParts(const SalvoDots *dots, SalvoCard card);
int SalvoGramLaunch(const SalvoDots *dots, SalvoParts out, SalvoStream stream);
int SalvoCollapseLaunch(SalvoReduction kind, SalvoParts in, SalvoScalar *out, SalvoStream stream);
int SalvoUpdateLaunch(const SalvoUpdate *update, SalvoCard card, SalvoStream stream);
int SalvoMixLaunch(const SalvoUpdate *update, SalvoCard card, SalvoStream stream);
int SalvoPointwiseLaunch(SalvoOffset n, const SalvoScalar *x, const SalvoScalar *y, SalvoScalar *product, SalvoStream stream);

/* y[0] -= sum of h[i] x[i], where the conjugate of h comes in parts from an earlier kernel. Copies h to coefficients and leaves
   |y[0]|^2 in squares. */
int SalvoProjectCountParts(SalvoOffset n, SalvoCard card);
int SalvoProjectLaunch(const SalvoUpdate *update, SalvoParts h, SalvoScalar *coefficients, SalvoParts squares, SalvoStream stream);

SALVO_EXTERN_C_END
