#!/usr/bin/env bash
# Copies a build to bin, lib, include and share in PREFIX. The result can be moved anywhere.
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
    # The name that the Makefiles of the C++ tools gave it.
    ln -sf "lib$name.so" "$prefix/lib/${name/kokkos_/}.so"
  fi
done
ln -sf libkp_kokkos_sampler.so "$prefix/lib/kp_kokkos_sampler.so"
install -m 644 -t "$prefix/lib" "$built/libkokkoscope.a"

version=$(sed -n 's/^version = "\(.*\)"$/\1/p' "$root/Cargo.toml")
fill_in() { sed "s/@VERSION@/$version/" "$root/packaging/$1" | install -D -m 644 /dev/stdin "$2"; }
for file in KokkoscopeConfig{,Version}.cmake; do
  fill_in "$file" "$prefix/lib/cmake/Kokkoscope/$file"
done
fill_in modulefile "$prefix/share/modulefiles/kokkoscope/$version"
install -D -m 644 -t "$prefix/include/kokkoscope" "$root"/include/kokkoscope/*
install -D -m 644 -t "$prefix/share/doc/kokkoscope" "$root"/LICENSE-* "$root"/docs/*
