#!/usr/bin/env bash
# Copies a build to PREFIX/bin, PREFIX/lib and PREFIX/include. The result can be moved anywhere.
# Usage: install.sh BUILD_FOLDER PREFIX
set -euo pipefail

built=$1
prefix=${2/#\~\//$HOME/}
root=$(dirname "$0")/..

install -D -t "$prefix/bin" "$built"/{kokkoscope,kp_reader,kp_json_writer}
# Every connector of the workspace but the template, by the rule of cli/build.rs.
for manifest in "$root"/{.,connectors}/*/Cargo.toml; do
  name=$(sed -n 's/^name = "\(kp_.*\)"$/\1/p' "$manifest")
  if [[ -n $name && $manifest != */template/Cargo.toml ]] && grep -q '"cdylib"' "$manifest"; then
    install -D -t "$prefix/lib" "$built/lib$name.so"
  fi
done
install -D -m 644 -t "$prefix/include/kokkoscope" "$root"/include/kokkoscope/*
install -D -m 644 -t "$prefix/share/doc/kokkoscope" "$root"/LICENSE-* "$root"/docs/*
