#!/usr/bin/env bash
# Usage: missing-packages.sh COMPILER [FLAG...]
# Prints the Debian packages that Salvo needs beside a user's own PETSc, leaving out those that came from elsewhere.
set -euo pipefail

command -v python3 >/dev/null || echo python3
for pair in metis.h:libmetis-dev suitesparse/amd.h:libsuitesparse-dev zlib.h:zlib1g-dev; do
  echo "#include <${pair%:*}>" | "$@" -E -x c - &>/dev/null || echo "${pair#*:}"
done
