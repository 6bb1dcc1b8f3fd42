#!/usr/bin/env bash
# Makes tarballs and a wheel in target/dist, which run on old clusters and need no Rust.
# Needs cargo-zigbuild and maturin, which `make dist` installs.
# Usage: dist.sh [ARCHITECTURE]    With one, it makes only that tarball.
set -euo pipefail
cd "$(dirname "$0")/.."

glibc=2.28
dist=target/dist
version=$(sed -n 's/^version = "\(.*\)"$/\1/p' Cargo.toml)

# Prints a folder of Rust programs that can build for this target.
rust_for() {
  local own=$PWD/.deps/rust-$1
  if [[ ! -d $own ]] && { [[ -d $(rustc --print target-libdir --target "$1") ]] || rustup target add "$1" >&2; }; then
    dirname "$(command -v cargo)"
    return
  fi
  # This branch serves a machine without rustup, or one where rustup cannot download.
  [[ -d $own ]] || micromamba create --yes --quiet --prefix "$own" --channel conda-forge rust "rust-std-$1" >&2
  echo "$own/bin"
}

tarball() {
  local target=$1-unknown-linux-gnu name=kokkoscope-$version-$1-linux rust newest
  rust=$(rust_for "$target")
  PATH=$rust:$PATH cargo zigbuild --release --locked --target "$target.$glibc" --target-dir "$dist/build-$1"
  rm -rf "${dist:?}/$name"
  scripts/install.sh "$dist/build-$1/$target/release" "$dist/$name"

  newest=$(readelf --wide --version-info "$dist/$name"/{bin/*,lib/*.so} | grep -o 'GLIBC_[0-9.]*[0-9]' | sort -V | tail -n 1)
  if ! printf '%s\n' "$newest" "GLIBC_$glibc" | sort -V -C; then
    echo "dist.sh: the build needs $newest, and $glibc is the limit" >&2
    exit 1
  fi
  tar -czf "$dist/$name.tar.gz" --owner=0 --group=0 -C $dist "$name"
  echo "$dist/$name.tar.gz needs $newest"
}

if (($#)); then
  tarball "$1"
  exit
fi
tarball x86_64
tarball aarch64
rm -f $dist/*.whl
maturin build --release --zig --compatibility "manylinux_${glibc/./_}" --target-dir $dist/wheel --out $dist
