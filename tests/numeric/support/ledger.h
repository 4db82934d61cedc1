/* Stands between the program and the CUDA runtime's allocator, to count what this process holds and to refuse it more. */
#pragma once

#include <stddef.h>

/* Bytes from cudaMalloc() that have not been freed; 0 in a build without CUDA. */
size_t LedgerDeviceBytes(void);

/* Bytes from malloc() that have not been freed. */
size_t LedgerHostBytes(void);

/* Grants this many more allocations, or with a negative count, all. Returns how many were refused since the last call. */
long LedgerGrant(long count);
