#!/usr/bin/env bash
# Usage: launch.sh -n RANKS PROGRAM [ARGUMENT...]
# Stands in for mpiexec in the tests: one rank starts sooner without it, and a sanitizer must wrap each rank.
ranks=$2
shift 2
read -ra sanitizer <<<"${SALVO_SANITIZER:-}"
launcher=()
((ranks == 1)) || read -ra launcher <<<"$SALVO_MPIEXEC -n $ranks"

# Open MPI's processes that start side by side would make and remove the same folder.
TMPDIR=$(mktemp -d) || exit 1
export TMPDIR
trap 'rm -rf "$TMPDIR"' EXIT

# Bash repeats this line after a crash, and PETSc's harness takes the name MPIEXEC_TIMEOUT in the output for a timeout.
seconds=$MPIEXEC_TIMEOUT
timeout -k 5 "$seconds" "${launcher[@]}" "${sanitizer[@]}" "$@"
status=$?
((status != 124)) || echo "Stopped after $seconds s" >&2
# PETSc's harness reruns a test that ends with a GPU error code, which would hide an intermittent fault.
((status == 0))
