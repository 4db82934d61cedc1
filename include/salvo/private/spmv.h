/* The merge-based sparse product, on plain device arrays. Each launcher returns a cudaError_t and allocates nothing. */
#pragma once

#include <salvo/private/types.h>

SALVO_EXTERN_C_BEGIN

typedef struct {
  SalvoIndex         rows, cols, entries;
  const SalvoIndex  *offsets; /* [rows + 1], from 0 */
  const SalvoIndex  *columns; /* [entries], in any order within a row */
  const SalvoScalar *values;  /* [entries] */
  bool               wide;    /* the two index arrays have 64-bit elements, whose low halves are read */
} SalvoCsr;

/* y = A x + addend and magnitude = |A||x|, for count column-major vectors. */
typedef struct {
  const SalvoScalar *x;
  const SalvoScalar *addend; /* NULL, y itself, or apart from y */
  SalvoScalar       *y;
  SalvoReal         *magnitude; /* or NULL */
  SalvoIndex         count;     /* at most 65535 */
  SalvoOffset        ldx, ldy;  /* ldy serves addend and magnitude too */
  bool               conjugate; /* takes the conjugates of A's values */
} SalvoSpmvOperands;

/* Cuts the merge path into tiles. The workspace then serves one product at a time, of up to maxCount vectors, while the pattern stands. */
size_t SalvoSpmvWorkspaceBytes(const SalvoCsr *A, SalvoIndex maxCount);
int    SalvoSpmvPartition(const SalvoCsr *A, SalvoIndex maxCount, void *workspace, SalvoStream stream);

/* Optional: stores each tile's columns in their smallest form. Results keep their bits. Waits, and says how many entries
   have a code. Products that use the codes need A->values 16-byte aligned. */
size_t SalvoSpmvCodeBytes(const SalvoCsr *A);
int    SalvoSpmvEncode(const SalvoCsr *A, void *workspace, void *codes, SalvoIndex *encoded, SalvoStream stream);

/* codes is NULL to read A's own columns, as a product with a magnitude or several vectors always does. */
int SalvoSpmvMultiply(const SalvoCsr *A, void *workspace, const void *codes, const SalvoSpmvOperands *operands, SalvoStream stream);

/* Lays the pattern of A's transpose out in storage and describes it in *T. Entry k of T is entry (*sources)[k] of A. */
int SalvoSpmvTransposeBytes(const SalvoCsr *A, size_t *bytes);
int SalvoSpmvTransposePattern(const SalvoCsr *A, void *storage, size_t bytes, SalvoCsr *T, const SalvoIndex **sources, SalvoStream stream);
int SalvoSpmvTransposeValues(const SalvoCsr *A, const SalvoIndex *sources, const SalvoCsr *T, SalvoStream stream);

/* y = A^T x + addend for one vector, without storage. It adds atomically, so its last bits vary. */
int SalvoSpmvScatter(const SalvoCsr *A, const SalvoSpmvOperands *operands, SalvoStream stream);

SALVO_EXTERN_C_END
