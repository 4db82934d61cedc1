/* The kernels that measure the card's read bandwidth. Both return a cudaError_t. */
#pragma once

#include <salvo/private/types.h>

SALVO_EXTERN_C_BEGIN
int StreamFill(double *x, size_t count);
int StreamRead(double *x, size_t count);
SALVO_EXTERN_C_END
