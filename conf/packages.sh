#!/usr/bin/env bash
# Usage: packages.sh PACKAGE...
# Installs the missing Debian packages as root; otherwise prints the line that installs them.
set -euo pipefail

# Other distributions name their packages differently; there the compiler says what is missing.
command -v dpkg-query >/dev/null || exit 0

missing=()
for package in "$@"; do
  [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
done
((${#missing[@]})) || exit 0

if ((EUID != 0)); then
  echo "Salvo needs system packages. Run this line, then run make again:" >&2
  echo "  sudo apt-get update && sudo apt-get install -y --no-install-recommends ${missing[*]}" >&2
  exit 1
fi
echo "Installing ${missing[*]}" >&2
apt-get update -qq >&2
DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" >&2 </dev/null
