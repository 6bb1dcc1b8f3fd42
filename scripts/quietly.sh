#!/usr/bin/env bash
# Runs a command behind one line of progress, and shows the command's output only if it fails.
# Usage: quietly.sh TITLE COMMAND...
set -uo pipefail

title=$1
shift
log=$(mktemp)
trap 'rm -f "$log"' EXIT

# Ninja starts its lines with [3/20], and the makefiles of CMake with [ 15%].
show_progress() {
  local line
  while IFS= read -r line; do
    if [[ $line =~ ^\[\ *([0-9]+/[0-9]+|[0-9]+%)\] ]]; then
      printf '\r%s ... %s\033[K' "$title" "${BASH_REMATCH[1]}"
    fi
  done
}

if [ -t 1 ]; then
  printf '%s ...' "$title"
  "$@" 2>&1 | tee "$log" | show_progress
  status=${PIPESTATUS[0]}
  printf '\r%s\033[K\n' "$title"
else
  echo "$title"
  "$@" >"$log" 2>&1
  status=$?
fi

if [ "$status" != 0 ]; then
  cat "$log" >&2
  echo "$title failed with exit status $status. Its output is above." >&2
fi
exit "$status"
