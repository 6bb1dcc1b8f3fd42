#!/usr/bin/env bash
# Builds the programs of demo/ and runs them under the tools.
# Usage: demo.sh KOKKOS_PREFIX FAKE_KOKKOS_PREFIX
set -euo pipefail

kokkoscope=target/release/kokkoscope
work=target/demo
export OMP_PROC_BIND=${OMP_PROC_BIND:-false}

options=(--log-level=ERROR -G Ninja -S demo -DCMAKE_BUILD_TYPE=Release)

# From nothing, since the Kokkos may be another than last time.
rm -rf "$work"
"$kokkoscope" cmake --kokkos "$2" -B "$work/fake" "${options[@]}"
cmake --build "$work/fake" --target histogram missing_sync
cmake -DKokkos_ROOT="$1" -B "$work/host" "${options[@]}"
cmake --build "$work/host" --target poisson

# A program in which the sanitizer has found an error exits with 66.
printf '\n== A race and a missing fence, caught without a GPU ==\n\n'
"$work/fake/histogram" || [ $? = 66 ]

printf '\n== A missing sync ==\n\n'
"$work/fake/missing_sync" || [ $? = 66 ]

printf '\n== A conjugate gradient solver ==\n\n'
"$kokkoscope" run --output "$work/poisson" -- "$work/host/poisson"
