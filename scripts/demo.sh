#!/usr/bin/env bash
# Builds the programs of demo/ and runs them under the tools.
# Usage: demo.sh KOKKOS_PREFIX
set -euo pipefail

kokkoscope=target/release/kokkoscope
work=target/demo
export OMP_PROC_BIND=${OMP_PROC_BIND:-false}

# From nothing, since the Kokkos may be another than last time.
rm -rf "$work"
cmake --log-level=ERROR -G Ninja -S demo -B "$work/build" -DKokkos_ROOT="$1" -DCMAKE_BUILD_TYPE=RelWithDebInfo
cmake --build "$work/build"

if [ -x "$work/build/missing_sync" ]; then
  printf '\n== A DualView that lacks a sync, caught without a GPU ==\n\n'
  KOKKOSCOPE_DUALVIEW_GUARD=1 "$kokkoscope" run --tool dualview-checker --output "$work/missing_sync" \
    -- "$work/build/missing_sync"
else
  printf '\nThe DualView demo needs a CPU build of Kokkos 4.3 to 4.7; leave Kokkos_ROOT unset to see it.\n'
fi

printf '\n== A conjugate gradient solver ==\n\n'
"$kokkoscope" run --output "$work/poisson" -- "$work/build/poisson"
