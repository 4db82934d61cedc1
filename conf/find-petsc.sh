#!/usr/bin/env bash
# Usage: find-petsc.sh PINNED PETSC_DIR PETSC_ARCH
# Prints the folder that holds the chosen PETSc's include/petscconf.h. Prints nothing if PETSC_DIR names an unusable one.
set -euo pipefail

pinned=$1
dir=$2
arch=$3

# Prints why the PETSc configured in folder $1 cannot serve, or nothing if it can.
objection() {
  local conf=$1/include/petscconf.h header=$1/include/petscversion.h version
  [[ -f $header ]] || header=$1/../include/petscversion.h
  if [[ ! -f $conf || ! -f $header || ! -f $1/lib/petsc/conf/petscvariables ]]; then
    echo "holds no configured PETSc (one built in place needs PETSC_ARCH too)"
    return
  fi
  version=$(awk '$2 ~ /^PETSC_VERSION_(MAJOR|MINOR|SUBMINOR)$/ { printf "%s%s", dot, $3; dot = "." }' "$header")
  if [[ $version != 3.2[456].* ]]; then
    echo "is PETSc $version, and Salvo needs 3.24 to 3.26"
  elif ! grep -Eq 'define PETSC_USE_REAL_(DOUBLE|SINGLE) ' "$conf"; then
    echo "is not configured for single or double precision, which Salvo needs"
  elif ! grep -q 'define PETSC_USE_SHARED_LIBRARIES ' "$conf"; then
    echo "has no shared libraries, which a plugin needs"
  fi
}

if [[ -n $dir ]]; then
  # An installed PETSc has no use for a PETSC_ARCH left over from another one.
  [[ -f $dir/include/petscconf.h && ! -d $dir/$arch ]] && arch=
  root=$(realpath -ms "$dir/$arch")
  why=$(objection "$root")
  if [[ -z $why || $root == "$pinned" ]]; then
    echo "$root"
  else
    echo "$root $why. Point PETSC_DIR at another, or unset it and Salvo builds its own." >&2
  fi
  exit
fi

if root=$(pkg-config --variable=prefix PETSc 2>/dev/null); then
  why=$(objection "$root")
  if [[ -z $why ]]; then
    realpath -ms "$root"
    exit
  fi
  echo "pkg-config's $root $why. Using Salvo's own PETSc." >&2
fi
echo "$pinned"
