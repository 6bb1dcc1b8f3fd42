#!/usr/bin/env bash
# Builds the programs of demo/ and runs them under the tools.
# Usage: demo.sh KOKKOS_PREFIX FAKE_KOKKOS_PREFIX
set -euo pipefail

kokkoscope=target/release/kokkoscope
work=target/demo
export OMP_PROC_BIND=${OMP_PROC_BIND:-false}

options=(--log-level=ERROR -G Ninja -S demo -DCMAKE_BUILD_TYPE=Release)

# The last run may have used another Kokkos, so nothing of its build is kept.
rm -rf "$work"
scripts/quietly.sh "Configuring the demo for the fake GPU" "$kokkoscope" cmake --kokkos "$2" -B "$work/fake" "${options[@]}"
scripts/quietly.sh "Building two programs with bugs" cmake --build "$work/fake" --target histogram missing_sync
scripts/quietly.sh "Configuring the demo for the CPU" cmake -DKokkos_ROOT="$1" -B "$work/host" "${options[@]}"
scripts/quietly.sh "Building a solver" cmake --build "$work/host" --target poisson

# A program in which the sanitizer has found an error exits with 66.
printf '\n== A race and a missing fence, caught without a GPU ==\n\n'
"$work/fake/histogram" || [ $? = 66 ]

printf '\n== A missing sync ==\n\n'
"$work/fake/missing_sync" || [ $? = 66 ]

printf '\n== A conjugate gradient solver ==\n\n'
"$kokkoscope" run --output "$work/poisson" -- "$work/host/poisson"
