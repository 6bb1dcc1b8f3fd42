#!/usr/bin/env bash
# Makes a tarball and a wheel in target/dist, which run on old clusters and need no Rust.
# Needs cargo-zigbuild and maturin, which `make dist` installs.
set -euo pipefail
cd "$(dirname "$0")/.."

glibc=2.28
target=$(uname -m)-unknown-linux-gnu
name=kokkoscope-$(sed -n 's/^version = "\(.*\)"$/\1/p' Cargo.toml)-$(uname -m)-linux
dist=target/dist

cargo zigbuild --release --locked --target "$target.$glibc" --target-dir $dist/build
rm -rf "${dist:?}/$name"
scripts/install.sh "$dist/build/$target/release" "$dist/$name"

newest=$(readelf --wide --version-info "$dist/$name"/{bin,lib}/* | grep -o 'GLIBC_[0-9.]*[0-9]' | sort -V | tail -n 1)
if ! printf '%s\n' "$newest" "GLIBC_$glibc" | sort -V -C; then
  echo "dist.sh: the build needs $newest, and $glibc is the limit" >&2
  exit 1
fi
tar -czf "$dist/$name.tar.gz" --owner=0 --group=0 -C $dist "$name"
echo "$dist/$name.tar.gz needs $newest"

rm -f $dist/*.whl
maturin build --release --zig --compatibility "manylinux_${glibc/./_}" --target-dir $dist/wheel --out $dist
