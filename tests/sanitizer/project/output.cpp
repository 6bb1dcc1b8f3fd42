// This library does not link Kokkos.
#include <cstdio>

void print_total(const int* total) { std::printf("total %d\n", *total); }
