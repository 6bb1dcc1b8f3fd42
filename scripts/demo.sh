#!/usr/bin/env bash
# Builds the programs of demo/ and runs them under the tools.
# Usage: demo.sh KOKKOS_PREFIX FAKE_KOKKOS_PREFIX
set -euo pipefail

kokkoscope=target/release/kokkoscope
work=target/demo
export OMP_PROC_BIND=${OMP_PROC_BIND:-false}

build() {
  cmake --log-level=ERROR -G Ninja -S demo -B "$work/build-$1" -DKokkos_ROOT="$2" -DCMAKE_BUILD_TYPE=Release
  cmake --build "$work/build-$1" --target "$1"
}

# From nothing, since the Kokkos may be another than last time.
rm -rf "$work"
build missing_sync "$2"
build poisson "$1"

printf '\n== An ordinary GPU program that lacks a sync, caught without a GPU ==\n\n'
# A program in which the sanitizer has found an error exits with 66.
"$work/build-missing_sync/missing_sync" || [ $? = 66 ]

printf '\n== A conjugate gradient solver ==\n\n'
"$kokkoscope" run --output "$work/poisson" -- "$work/build-poisson/poisson"
