#!/usr/bin/env bash
# Builds the programs of demo/ and runs them under the tools.
# Usage: demo.sh KOKKOS_PREFIX FAKE_KOKKOS_PREFIX
set -euo pipefail

kokkoscope=target/release/kokkoscope
work=target/demo
export OMP_PROC_BIND=${OMP_PROC_BIND:-false}

build() {
  cmake --log-level=ERROR -G Ninja -S demo -B "$work/$1" -DKokkos_ROOT="$2" -DCMAKE_BUILD_TYPE=Release
  cmake --build "$work/$1" --target "${@:3}"
}

# From nothing, since the Kokkos may be another than last time.
rm -rf "$work"
build fake "$2" histogram missing_sync
build host "$1" poisson

# A program in which the sanitizer has found an error exits with 66.
printf '\n== A race and a missing fence, caught without a GPU ==\n\n'
"$work/fake/histogram" || [ $? = 66 ]

printf '\n== A missing sync ==\n\n'
"$work/fake/missing_sync" || [ $? = 66 ]

printf '\n== A conjugate gradient solver ==\n\n'
"$kokkoscope" run --output "$work/poisson" -- "$work/host/poisson"
