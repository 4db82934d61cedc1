/* The types that C files and kernels share. Of PETSc's headers, kernels see only its configuration. */
#pragma once

#include <salvo/private/scalar.h>
#include <stddef.h>

#ifdef __cplusplus
#define SALVO_EXTERN_C_BEGIN extern "C" {
#define SALVO_EXTERN_C_END   }
#else
#define SALVO_EXTERN_C_BEGIN
#define SALVO_EXTERN_C_END
#endif

typedef int32_t SalvoIndex;  /* rows, entries of A and fronts, whatever the width of PetscInt */
typedef int64_t SalvoOffset; /* positions in the factors */

typedef struct CUstream_st *SalvoStream; /* cudaStream_t */

SALVO_INLINE uint64_t SalvoScramble(uint64_t key)
{
  key = (key + 1) * 0x9e3779b97f4a7c15u;
  return (key ^ key >> 32) * 0xd6e8feb86659fd93u;
}
