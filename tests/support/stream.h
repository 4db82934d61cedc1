/* The kernels that measure the card's read bandwidth. Both return a cudaError_t. */
#pragma once

#include <salvo/private/types.h>

SALVO_EXTERN_C_BEGIN
int StreamFill(void *x, size_t bytes);
int StreamRead(void *x, size_t bytes);
SALVO_EXTERN_C_END
