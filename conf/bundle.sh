#!/usr/bin/env bash
# Usage: bundle.sh TARBALL CACHE PROGRAM...
# Run by "make bundle", which sets PETSC_DIR, PETSC_ARCH, SALVO_BUILD, FEATURES and MPIEXEC.
set -euo pipefail

tarball=$1
cache=$2
shift 2
petsc=$PETSC_DIR/$PETSC_ARCH
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT

# A PETSc from conda has Open MPI in its own folder, in a version that the node's cannot stand in for.
mpi=()
if [[ $MPIEXEC == "$PETSC_DIR"/* ]]; then
  [[ -x $PETSC_DIR/bin/prterun ]] || { echo "A bundle can carry no MPI but Open MPI 5, and this PETSc has its own other one." >&2 && exit 1; }
  mpi=("$PETSC_DIR"/bin/{mpiexec,prterun})
fi

# The node's own copies of these are used, unless they came with PETSc: they belong to its C library, its driver or its MPI launcher.
node_provides='^lib(c|m|dl|rt|util|pthread|z|udev|hwloc|event_.*|open-(rte|pal)|mpi.*|(open)?blas|lapack'
node_provides+='|cu(da|dart|blas|blasLt|sparse|solver|rand|fft)|nv.*|salvo)[.]'
mapfile -t libraries < <(cd "$SALVO_BUILD" && ldd libsalvo.so "$@" "${mpi[@]}" | provided=$node_provides awk '
  $3 ~ /^\// && ($1 !~ ENVIRON["provided"] || index($3, ENVIRON["PETSC_DIR"] "/") == 1) && !seen[$1]++ { print $3 }' | sort)

# A library may be asked for by several names, of which ldd lists one. They must remain one file, or it would be loaded twice.
pack_library() {
  local file name
  file=$(realpath "$1")
  install -s "$file" "$2"
  for name in "$1" $(find -L "$petsc/lib" -maxdepth 1 -samefile "$file"); do
    [[ -e $2/${name##*/} ]] || ln -s "${file##*/}" "$2/${name##*/}"
  done
}

pack_petsc() {
  local root=$stage/petsc/salvo-bundle/petsc harness=$PETSC_DIR/share/petsc/examples/config library
  [[ -d $harness ]] || harness=$PETSC_DIR/config
  install -D -t "$root/include" "$petsc"/include/{petscconf,petscpkg_version}.h
  install -D -t "$root/lib/petsc/conf" "$petsc/lib/petsc/conf/petscvariables"
  install -D -t "$root/lib/petsc/bin" "$PETSC_DIR/lib/petsc/bin/petscdiff"
  install -D -t "$root/share/petsc/examples/config" "$harness"/{gmakegen.py,gmakegentest.py,testparse.py,example_template.py,petsc_harness.sh}
  if [[ " $FEATURES " == *" examples "* ]]; then
    install -D -m 644 -t "$root/share/petsc/datafiles/matrices" "$PETSC_DIR"/share/petsc/datafiles/matrices/*-float{32,64}
    install -D -m 644 -t "$root/share/petsc/datafiles/meshes" "$PETSC_DIR/share/petsc/datafiles/meshes/mesh-3d-box-innersphere.msh"
  fi
  for library in "${libraries[@]}"; do pack_library "$library" "$root/lib"; done
  if ((${#mpi[@]})); then
    install -D -s -t "$root/bin" "${mpi[@]}"
    install -D -t "$root/etc" "$PETSC_DIR"/etc/{openmpi,pmix,prte}-mca-params.conf
    cp -r "$PETSC_DIR"/share/{openmpi,pmix,prte} "$root/share"
    cp -r "$PETSC_DIR/lib/pmix" "$root/lib"
  fi
  # Without its two closing blocks, this archive can have another appended to it.
  tar -C "$stage/petsc" -b 1 --owner=0 --group=0 -c salvo-bundle | head -c -1024 | xz -6
}

# PETSc is most of the size and seldom changes, so it is compressed once.
packed=$cache/bundle-$(stat -L -c '%n %s %Y' "${libraries[@]}" | cat - "$0" | sha256sum | cut -c 1-16).xz
if [[ ! -f $packed ]]; then
  echo "Compressing PETSc for this and later bundles"
  mkdir -p "$cache"
  pack_petsc >"$packed.$$"
  mv "$packed.$$" "$packed"
fi

root=$stage/salvo-bundle
for program in libsalvo.so "$@"; do install -D -s "$SALVO_BUILD/$program" "$root/build/$program"; done
install -D -m 644 -t "$root/conf" conf/run.mk
printf 'FEATURES := %s\nMPIEXEC := %s\n' "$FEATURES" "${MPIEXEC/#"$PETSC_DIR"/\$(CURDIR)/petsc}" >"$root/conf/config.mk"
cp conf/bundled.mk "$root/makefile"
cp -r include tests tutorials "$root"
tar -C "$stage" --owner=0 --group=0 -c salvo-bundle | xz -2 | cat "$packed" - >"$tarball"
echo "$tarball: $(du -h "$tarball" | cut -f 1)"
