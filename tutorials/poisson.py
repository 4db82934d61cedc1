"""Solves Poisson's equation from Python, on any number of ranks. SALVO_LIB names the library, as `make -s env` sets it."""

import os
import sys

import numpy
import petsc4py

# PETSc loads plugins as it starts, so this must come before PETSc is imported.
petsc4py.init([*sys.argv, "-dll_append", os.environ["SALVO_LIB"]])

from petsc4py import PETSc  # noqa: E402

n = PETSc.Options().getInt("n", 60)
A = PETSc.Mat().createAIJ(n * n, nnz=5)
rows = numpy.arange(*A.getOwnershipRange(), dtype=PETSc.IntType)[:, None]
columns = numpy.hstack([rows - n, rows - 1, rows, rows + 1, rows + n])
# PETSc skips negative columns, which here stand for the neighbours outside the grid.
columns[(columns >= n * n) | ((columns // n != rows // n) & (columns % n != rows % n))] = -1
A.setValuesRCV(rows, columns, numpy.where(columns == rows, 4.0, -1.0).astype(PETSc.ScalarType))
A.assemble()

ksp = PETSc.KSP().create()
ksp.setOperators(A)
ksp.setType("preonly")
ksp.getPC().setType("cholesky")
ksp.getPC().setFactorSolverType("salvo")
ksp.setFromOptions()

x, b = A.createVecs()
b.setRandom()
ksp.solve(b, x)
residual = (b - A @ x).norm() / b.norm()
small = residual < 1.25 * n * n * numpy.finfo(PETSc.RealType).eps  # the condition number grows as n * n

factor = ksp.getPC().getFactorMatrix()
PETSc.Sys.Print(f"the factor is of type {factor.getType()}, with inertia {factor.getInertia()}")
PETSc.Sys.Print(f"the relative residual is {'small' if small else residual}")
sys.exit(0 if small else 1)

"""
/*TEST

  test:
    requires: petsc4py
    nsize: 2
    output_file: output/poisson.out

TEST*/
"""
