#!/usr/bin/env bash
# Fuzzes each parser of ours, starting from real input. Needs `cargo install cargo-fuzz`.
# Usage: fuzz.sh [SECONDS]
set -euo pipefail
cd "$(dirname "$0")/.."

corpus=target/fuzz/corpus
mkdir -p "$corpus"/{labels,dat,timeline}
grep -oP '^ +\("\K\w+' common/src/demangle/tests.rs | while read -r label; do
  printf %s "$label" >"$corpus/labels/$label"
done
cp tests/released/files/*.dat "$corpus/dat"
cp tests/released/files/*-0.json "$corpus/timeline"

# The parsers are safe Rust, so they need no sanitizer, and with that no nightly compiler.
for parser in labels dat timeline; do
  cargo fuzz run --fuzz-dir tests/fuzz --target-dir target/fuzz --sanitizer none --debug-assertions \
    "$parser" "$corpus/$parser" -- -max_total_time="${1:-600}" -timeout=2 -verbosity=0 -print_final_stats=1
done
