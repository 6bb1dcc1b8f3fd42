// Kernels, regions, views, copies and sections from as many threads as argv[1] says.
#include <Kokkos_Core.hpp>
#include <cstdlib>
#include <thread>
#include <vector>

#ifdef WITH_DUAL_VIEWS
#include <Kokkos_DualView.hpp>
#include <kokkoscope/fake_device.hpp>
#endif

using Space = Kokkos::Serial;
using Range = Kokkos::RangePolicy<Space>;

// The second change misses a sync.
void use_a_dual_view() {
#ifdef WITH_DUAL_VIEWS
  Kokkos::DualView<double*, Kokkos::Device<Space, Kokkoscope::FakeDeviceSpace>> density("density", 100);
  density.modify_host();
  density.sync_device();
  density.modify_device();
  density.modify_host();
#endif
}

void work() {
  uint32_t section;
  Kokkos::Profiling::createProfileSection("work", &section);
  Kokkos::Profiling::startSection(section);
  Kokkos::View<double*, Space> x("x", 100), y("y", 100);
  for (int step = 0; step < 30; step++) {
    Kokkos::Profiling::pushRegion("step");
    Kokkos::parallel_for("fill", Range(0, 100), [=](int i) { x(i) = i; });
    Kokkos::parallel_for("scale", Range(0, 100), [=](int i) { x(i) *= 2; });
    Kokkos::deep_copy(y, x);
    double sum = 0;
    Kokkos::parallel_reduce("sum", Range(0, 100), [=](int i, double& part) { part += y(i); }, sum);
    if (sum != 9900) std::abort();
    Kokkos::Profiling::popRegion();
  }
  use_a_dual_view();
  Kokkos::Profiling::stopSection(section);
  Kokkos::Profiling::destroyProfileSection(section);
}

int main(int argc, char** argv) {
  Kokkos::ScopeGuard kokkos(argc, argv);
  std::vector<std::thread> others;
  for (int count = std::atoi(argv[1]); count > 1; count--) others.emplace_back(work);
  work();
  for (auto& thread : others) thread.join();
}
