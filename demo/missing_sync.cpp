// Heat spreads along a rod, and the probe in its middle never warms up: a sync is missing.
// On a CPU build the bug would hide, because a DualView has one copy there. A GPU, or a fake one, shows it.

#include <Kokkos_Core.hpp>
#include <Kokkos_DualView.hpp>

#include <cstdio>

using Field = Kokkos::DualView<double*>;

constexpr int CELLS = 4096;
constexpr int PROBE = CELLS / 2;

void heat_next_to_probe(Field& temperature) {
  temperature.view_host()(PROBE + 3) = 1000;
  temperature.modify_host();
}

void diffuse(Field& temperature, Field::t_dev before) {
  Kokkos::Profiling::pushRegion("diffuse");
  temperature.sync_device();
  auto after = temperature.view_device();
  Kokkos::deep_copy(before, after);
  Kokkos::parallel_for(
      "stencil", Kokkos::RangePolicy<>(1, CELLS - 1),
      KOKKOS_LAMBDA(int i) { after(i) = (before(i - 1) + 2 * before(i) + before(i + 1)) / 4; });
  temperature.modify_device();
  Kokkos::Profiling::popRegion();
}

void print_probe(Field& temperature, int step) {
  Kokkos::Profiling::pushRegion("output");
  // The bug: temperature.sync_host() belongs here.
  std::printf("step %d: the probe reads %.1f\n", step, temperature.view_host()(PROBE));
  Kokkos::Profiling::popRegion();
}

int main(int argc, char** argv) {
  Kokkos::ScopeGuard kokkos(argc, argv);
  Field temperature("temperature", CELLS);
  Field::t_dev scratch("scratch", CELLS);
  heat_next_to_probe(temperature);
  for (int step = 1; step <= 30; ++step) {
    diffuse(temperature, scratch);
    if (step % 10 == 0) print_probe(temperature, step);
  }
}
