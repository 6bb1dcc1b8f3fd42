// Launches many short kernels and waits only at the end, so that any cost per kernel shows.
// Usage: short_kernels ELEMENTS STEPS. Each step is two kernels.
#include <Kokkos_Core.hpp>
#include <cstdio>
#include <cstdlib>

using Field = Kokkos::View<double*>;

void advance(Field position, Field velocity, int steps) {
  const int n = position.extent(0);
  for (int step = 0; step < steps; ++step) {
    Kokkos::parallel_for("kick", n, KOKKOS_LAMBDA(int i) { velocity(i) += 1 - 0.5 * position(i); });
    Kokkos::parallel_for("drift", n, KOKKOS_LAMBDA(int i) { position(i) += 0.25 * velocity(i); });
  }
  Kokkos::fence();
}

int main(int argc, char** argv) {
  Kokkos::ScopeGuard kokkos(argc, argv);
  if (argc != 3) return 2;
  const int elements = std::atoi(argv[1]), steps = std::atoi(argv[2]), warm_up_steps = 100;
  Field position("position", elements), velocity("velocity", elements);
  advance(position, velocity, warm_up_steps);
  Kokkos::Timer timer;
  advance(position, velocity, steps);
  std::fprintf(stderr, "%.4f us per kernel\n", 0.5e6 * timer.seconds() / steps);
}
