#!/usr/bin/env bash
# Usage: build-petsc.sh PREFIX VARIANT [NVCC]
# Installs the PETSc pinned in petsc-requirements.txt under PREFIX, with CUDA if NVCC is given.
# VARIANT is empty, or any of complex, single, int64 and debug, joined by hyphens.
set -euo pipefail

conf=$(cd "$(dirname "$0")" && pwd)
prefix=$1
variant=$2
nvcc=${3:-}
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

# Without --as-needed, everything would depend on the GPU's driver, and not start on a machine that has none.
options=(
  "--prefix=$prefix" "LDFLAGS=-Wl,--as-needed" --with-x=0 --with-fortran-bindings=0 --with-cc=mpicc --with-cxx=mpicxx --with-fc=mpif90
  --with-blaslapack-lib=-lopenblas --with-scalapack-lib=-lscalapack-openmpi --with-mumps-include=/usr/include
)
speed=(--with-debugging=0 COPTFLAGS=-O2 CXXOPTFLAGS=-O2 CUDAOPTFLAGS=-O2)
metis=(--with-metis-lib=-lmetis --with-metis-include=/usr/include)
for word in ${variant//-/ }; do
  case $word in
    complex) options+=(--with-scalar-type=complex) ;;
    single) options+=(--with-precision=single) ;;
    int64) options+=(--with-64-bit-indices) && metis=() ;; # Debian's METIS has 32-bit indices
    debug) speed=(--with-debugging=1 COPTFLAGS=-g CXXOPTFLAGS=-g CUDAOPTFLAGS=-g) ;;
    *) echo "PETSC_VARIANT has \"$word\"; its words are complex, single, int64 and debug." >&2 && exit 1 ;;
  esac
done
case $variant in
  *complex*single* | *single*complex*) mumps=cmumps ;;
  *complex*) mumps=zmumps ;;
  *single*) mumps=smumps ;;
  *) mumps=dmumps ;;
esac
options+=("${speed[@]}" "${metis[@]}" "--with-mumps-lib=-l$mumps -lmumps_common -lpord")
if [[ -n $nvcc ]]; then
  options+=(--with-cuda "--with-cudac=$nvcc" "--with-cuda-arch=80,90")
fi

# The caller's make and PETSc settings are not meant for this build.
unset MAKEFLAGS MAKELEVEL MFLAGS PETSC_DIR PETSC_ARCH PETSC_OPTIONS
export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
rm -rf "$work" "$prefix" "$log"
mkdir -p "$work"
cd "$work"
echo "Building PETSc once, into $prefix (about 12 minutes on two cores)" >&2
step "download" python3 -m pip download --no-deps --no-binary petsc --require-hashes -r "$conf/petsc-requirements.txt"
tar -xzf petsc-*.tar.gz --strip-components=1
step "configure" python3 ./configure "${options[@]}"
step "compile" make "MAKE_NP=$(nproc)" all
step "install" make install
touch "$prefix/.complete"
cd /
rm -rf "$work"
