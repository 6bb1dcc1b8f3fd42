"""`python -m harness NAME VERSION` builds a Kokkos program for a benchmark, and prints its path."""

import sys

from .programs import kokkos_program

print(kokkos_program(*sys.argv[1:]))
