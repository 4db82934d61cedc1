#!/usr/bin/env bash
# Usage: require-gcc.sh COMPILER [FLAG...]
# Fails unless the C compiler, or the one behind an MPI wrapper, is GCC 16 or later.
set -euo pipefail

version=$(echo __GNUC__ | "$@" -E -P -x c - 2>/dev/null) || version=
if [[ ! $version =~ ^[0-9]+$ ]] || ((version < 16)); then
  echo "Salvo needs GCC 16 or later, and $1 runs: $("$@" --version 2>&1 | head -n 1)" >&2
  echo "Put that gcc first on PATH, or name it to the MPI wrapper with OMPI_CC or MPICH_CC." >&2
  exit 1
fi
