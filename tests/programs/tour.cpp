// Sends every kind of event that Kokkos 3.4 and later have, a known number of times.
// Usage: tour [EXIT_CODE | abort]. Either one ends it without finalizing.
#include <Kokkos_Core.hpp>
#include <Kokkos_Profiling_ProfileSection.hpp>
#include <cstdio>
#include <cstdlib>
#include <string>

double compute() {
  const int n = 1 << 17;
  Kokkos::View<double*> values("values", n), backup("backup", n);
  Kokkos::Profiling::ProfilingSection section("all steps");
  double total = 0;
  section.start();
  for (int step = 0; step < 5; ++step) {
    Kokkos::Profiling::pushRegion("step");
    Kokkos::View<double*> sums("sums", n / 2);
    Kokkos::parallel_for("fill", n, KOKKOS_LAMBDA(int i) { values(i) = i % 7 + step; });
    Kokkos::parallel_scan("prefix", n / 2, KOKKOS_LAMBDA(int i, double& sum, bool last) {
      sum += values(i);
      if (last) sums(i) = sum;
    });
    Kokkos::parallel_reduce("total", n / 2, KOKKOS_LAMBDA(int i, double& sum) { sum += sums(i); }, total);
    Kokkos::deep_copy(backup, values);
    Kokkos::fence();
    Kokkos::Profiling::popRegion();
  }
  section.stop();
  Kokkos::Profiling::markEvent("computed");
  return total;
}

void abort_in_a_kernel() {
  std::fflush(stdout);
  Kokkos::Profiling::pushRegion("doomed");
  Kokkos::parallel_for("culprit", Kokkos::RangePolicy<Kokkos::DefaultHostExecutionSpace>(0, 1),
                       [](int) { std::abort(); });
}

int main(int argc, char** argv) {
  Kokkos::initialize(argc, argv);
  std::printf("total %.0f\n", compute());
  if (argc > 1 && argv[1] == std::string("abort")) abort_in_a_kernel();
  if (argc > 1) std::exit(std::atoi(argv[1]));
  Kokkos::finalize();
}
