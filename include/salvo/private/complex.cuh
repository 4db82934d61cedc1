// Complex numbers for kernels. Unlike the standard library's they are trivial, so they can live in shared memory and in unions, and a
// product is four multiplications and no test for infinities.
#pragma once

#include <cuda_runtime.h>
#include <type_traits>

namespace salvo
{

#define SALVO_OPERATOR friend __host__ __device__ inline

template <typename Real>
struct alignas(2 * sizeof(Real)) Complex {
  Real re, im;

  Complex() = default;
  __host__ __device__ constexpr Complex(Real real, Real imaginary = 0) : re(real), im(imaginary) {}

  SALVO_OPERATOR bool    operator==(Complex a, Complex b) { return a.re == b.re && a.im == b.im; }
  SALVO_OPERATOR bool    operator!=(Complex a, Complex b) { return !(a == b); }
  SALVO_OPERATOR Complex operator-(Complex a) { return {-a.re, -a.im}; }
  SALVO_OPERATOR Complex operator+(Complex a, Complex b) { return {a.re + b.re, a.im + b.im}; }
  SALVO_OPERATOR Complex operator-(Complex a, Complex b) { return {a.re - b.re, a.im - b.im}; }
  SALVO_OPERATOR Complex operator*(Complex a, Complex b) { return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re}; }
  SALVO_OPERATOR Complex operator*(Complex a, Real b) { return {a.re * b, a.im * b}; }
  SALVO_OPERATOR Complex operator*(Real a, Complex b) { return b * a; }
  SALVO_OPERATOR Complex operator/(Complex a, Real b) { return {a.re / b, a.im / b}; }

  // The divisor is scaled first, so that its square stays in range.
  SALVO_OPERATOR Complex operator/(Complex a, Complex b)
  {
    const Real    size = fmax(fabs(b.re), fabs(b.im));
    const Complex unit = Complex(b.re, -b.im) / size;

    return a * unit / ((unit.re * unit.re + unit.im * unit.im) * size);
  }

  SALVO_OPERATOR Complex fma(Complex a, Complex b, Complex c)
  {
    return {::fma(a.re, b.re, ::fma(-a.im, b.im, c.re)), ::fma(a.re, b.im, ::fma(a.im, b.re, c.im))};
  }

  SALVO_OPERATOR Complex &operator+=(Complex &a, Complex b) { return a = a + b; }
  SALVO_OPERATOR Complex &operator-=(Complex &a, Complex b) { return a = a - b; }
  SALVO_OPERATOR Complex &operator*=(Complex &a, Complex b) { return a = a * b; }
  SALVO_OPERATOR Complex &operator/=(Complex &a, Complex b) { return a = a / b; }

  // CUDA's own operations, as it extends them to its half-precision types.
  using Vector = std::conditional_t<sizeof(Real) == 8, double2, float2>;

  static __device__ Complex Of(Vector v) { return {v.x, v.y}; }

  friend __device__ Complex __ldg(const Complex *from) { return Of(::__ldg(reinterpret_cast<const Vector *>(from))); }
  friend __device__ Complex __ldcg(const Complex *from) { return Of(::__ldcg(reinterpret_cast<const Vector *>(from))); }
  friend __device__ Complex __ldcs(const Complex *from) { return Of(::__ldcs(reinterpret_cast<const Vector *>(from))); }

  friend __device__ Complex __shfl_sync(unsigned lanes, Complex z, int from, int width = 32)
  {
    return {::__shfl_sync(lanes, z.re, from, width), ::__shfl_sync(lanes, z.im, from, width)};
  }
  friend __device__ Complex __shfl_xor_sync(unsigned lanes, Complex z, int bits)
  {
    return {::__shfl_xor_sync(lanes, z.re, bits), ::__shfl_xor_sync(lanes, z.im, bits)};
  }
  friend __device__ Complex __shfl_down_sync(unsigned lanes, Complex z, int distance)
  {
    return {::__shfl_down_sync(lanes, z.re, distance), ::__shfl_down_sync(lanes, z.im, distance)};
  }
};

#undef SALVO_OPERATOR

} // namespace salvo
