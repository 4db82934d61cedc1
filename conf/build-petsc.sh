#!/usr/bin/env bash
# Usage: build-petsc.sh PREFIX [NVCC]
# Installs the PETSc pinned in petsc-requirements.txt under PREFIX, with CUDA if NVCC is given.
set -euo pipefail

conf=$(cd "$(dirname "$0")" && pwd)
prefix=$1
nvcc=${2:-}
work=$prefix.build
log=$prefix.log

mkdir -p "$(dirname "$prefix")"
exec 9>"$prefix.lock"
flock 9
[[ ! -e $prefix/.complete ]] || exit 0

# Runs one step with its output in the log, and a progress line every 30 seconds.
step() {
  local title=$1 start=$SECONDS
  shift
  echo "PETSc: $title" >&2
  "$@" >>"$log" 2>&1 &
  while kill -0 $! 2>/dev/null; do
    sleep 1
    (((SECONDS - start) % 30)) || echo "  $((SECONDS - start)) s: $(grep -a '[a-z]' "$log" | tail -n 1 | tr -s ' ' | cut -c 1-90)" >&2
  done
  wait $! || {
    tail -n 30 "$log" >&2
    echo "PETSc: $title failed; the whole log is $log" >&2
    exit 1
  }
}

options=(
  "--prefix=$prefix" --with-debugging=0 --with-x=0 --with-fortran-bindings=0 COPTFLAGS=-O2 CXXOPTFLAGS=-O2
  --with-cc=mpicc --with-cxx=mpicxx --with-fc=mpif90 --with-blaslapack-lib=-lopenblas
  --with-metis-lib=-lmetis --with-metis-include=/usr/include --with-scalapack-lib=-lscalapack-openmpi
  "--with-mumps-lib=-ldmumps -lmumps_common -lpord" --with-mumps-include=/usr/include
)
if [[ -n $nvcc ]]; then
  options+=(--with-cuda "--with-cudac=$nvcc" "--with-cuda-arch=80,90" CUDAOPTFLAGS=-O2)
fi

# The caller's make and PETSc settings are not meant for this build.
unset MAKEFLAGS MAKELEVEL MFLAGS PETSC_DIR PETSC_ARCH PETSC_OPTIONS
export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
rm -rf "$work" "$prefix" "$log"
mkdir -p "$work"
cd "$work"
echo "Building PETSc once, into $prefix (about 8 minutes on two cores)" >&2
step "download" python3 -m pip download --no-deps --no-binary petsc --require-hashes -r "$conf/petsc-requirements.txt"
tar -xzf petsc-*.tar.gz --strip-components=1
step "configure" python3 ./configure "${options[@]}"
step "compile" make "MAKE_NP=$(nproc)" all
step "install" make install
touch "$prefix/.complete"
cd /
rm -rf "$work"
