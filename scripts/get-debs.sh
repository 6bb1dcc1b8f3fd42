#!/usr/bin/env bash
# Unpacks Debian packages into a folder, without root and without what they depend on.
# Usage: get-debs.sh FOLDER SUITE ARCHITECTURE PACKAGE...
set -euo pipefail

folder=$1 suite=$2 architecture=$3
shift 3
mirror=${DEBIAN_MIRROR:-http://deb.debian.org/debian}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

curl -fsSL "$mirror/dists/$suite/main/binary-$architecture/Packages.xz" | xz -d |
  grep -E '^(Package|Filename|SHA256): ' | cut -d' ' -f2 | paste - - - >"$work/index"
mkdir -p "$folder"
for package; do
  if ! read -r _ file sha256 < <(awk -v name="$package" '$1 == name' "$work/index" | tail -n 1); then
    echo "get-debs.sh: Debian $suite has no $package for $architecture" >&2
    exit 1
  fi
  curl -fsSL -o "$work/package.deb" "$mirror/$file"
  sha256sum --check --quiet <<<"$sha256 $work/package.deb"
  ar p "$work/package.deb" data.tar.xz | tar -xJ -C "$folder"
done
