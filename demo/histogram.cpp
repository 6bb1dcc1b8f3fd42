// Counts particles by their speed. The program prints the right count on one core, and has two bugs that a GPU would show.

#include <Kokkos_Core.hpp>

#include <cstdio>

constexpr int PARTICLES = 10000;
constexpr int BINS = 50;

int main(int argc, char** argv) {
  Kokkos::ScopeGuard kokkos(argc, argv);
  Kokkos::View<double*> speed("speed", PARTICLES);
  Kokkos::View<int*, Kokkos::SharedSpace> count("count", BINS);
  Kokkos::parallel_for("launch", PARTICLES, KOKKOS_LAMBDA(int i) { speed(i) = i % BINS + 0.5; });

  // The first bug: this needs Kokkos::atomic_add.
  Kokkos::parallel_for("tally", PARTICLES, KOKKOS_LAMBDA(int i) { count(int(speed(i))) += 1; });

  // The second: a fence belongs here.
  std::printf("%d particles are in the first bin\n", count(0));
}
