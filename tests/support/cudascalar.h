/* PETSc's scalar as CUDA's libraries name it. */
#pragma once

#include <cublas_v2.h>
#include <salvo/private/scalar.h>

#if SALVO_COMPLEX
typedef SALVO_BY_PRECISION(cuDoubleComplex, cuComplex) CudaScalar;
#define CUDA_SCALAR_TYPE  SALVO_BY_PRECISION(CUDA_C_64F, CUDA_C_32F)
#define CUDA_SCALAR(real) ((CudaScalar){real, 0})
#define CUBLAS(name)      SALVO_BY_PRECISION(cublasZ##name, cublasC##name)
#else
typedef SalvoReal CudaScalar;
#define CUDA_SCALAR_TYPE  SALVO_BY_PRECISION(CUDA_R_64F, CUDA_R_32F)
#define CUDA_SCALAR(real) (real)
#define CUBLAS(name)      SALVO_BY_PRECISION(cublasD##name, cublasS##name)
#endif
