/* Vector registers as the host's kernels see them. The file of each instruction set defines what is only declared here, and these:
     KERNEL  how a function is declared
     LANES   scalars in a register
     HEIGHT  registers to a column of a product's block
     WIDTH   columns of that block, as many as leave registers for the operands and a mask */
#pragma once

#define TILE SALVO_WIDE_TILE

/* For a function whose loops unroll once its caller's constants are known. */
#define UNROLLED KERNEL __attribute__((always_inline))

/* Arrays on the stack start a cache line. */
#define ALIGNED alignas(64)

/* A complex number fills a register by itself. */
#if SALVO_COMPLEX
typedef SalvoScalar Lanes;
#define LANE(v, l) (v)
#else
typedef SalvoScalar Lanes __attribute__((vector_size(LANES * sizeof(SalvoScalar)), aligned(sizeof(SalvoScalar))));
#define LANE(v, l) (v)[l]
#endif

typedef unsigned Mask; /* a bit for each lane */

#define LINE      (64 / (int)sizeof(SalvoScalar)) /* scalars in a cache line */
#define ALL_LANES ((1u << LANES) - 1)

/* count may be negative, or more than there are. */
KERNEL Mask LanesBelow(SalvoIndex count)
{
  return (1u << PetscClipInterval(count, 0, LANES)) - 1;
}

KERNEL Lanes Load(const SalvoScalar *from)
{
  return *(const Lanes *)from;
}

KERNEL void Store(SalvoScalar *to, Lanes v)
{
  *(Lanes *)to = v;
}

KERNEL SalvoScalar *AlignUp(SalvoScalar *at)
{
  return at + (-(uintptr_t)at / sizeof(SalvoScalar)) % LANES;
}

/* The run may lie outside any array. */
KERNEL void PrefetchRun(const SalvoScalar *from, SalvoOffset count)
{
  for (SalvoOffset i = 0; i < count + LINE - 1; i += LINE) __builtin_prefetch(from + i);
}

/* Lanes outside the mask come out zero, and touch no memory. */
KERNEL Lanes LoadSome(const SalvoScalar *from, Mask mask);
KERNEL void  StoreSome(SalvoScalar *to, Mask mask, Lanes v);
KERNEL Lanes LoadSpread(const SalvoScalar *from, Mask mask); /* consecutive scalars, one for each lane of the mask */
KERNEL Mask  NotNegative(const SalvoIndex *from, Mask mask);
KERNEL Lanes Keep(Lanes v, Mask mask);

KERNEL Lanes       SubtractProduct(Lanes from, Lanes a, SalvoScalar b);
KERNEL Lanes       Larger(Lanes largest, Lanes v); /* as SalvoLarger(), in each lane; roughly, for complex numbers */
KERNEL SalvoReal   Largest(Lanes v);
KERNEL SalvoScalar Sum(Lanes v);
