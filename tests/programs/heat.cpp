// A small solver. With the argument "careless" it makes the mistakes that the advice looks for.
// Usage: heat [careful|careless] [EXIT_CODE]
#include <Kokkos_Core.hpp>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <thread>

using Field = Kokkos::View<double*>;

void careful() {
  const int n = 1 << 20;
  Field now("temperature", n), next("next temperature", n);
  double total = 0;
  for (int step = 0; step < 20; ++step) {
    Kokkos::Profiling::pushRegion("step");
    Kokkos::parallel_for("diffuse", n - 2, KOKKOS_LAMBDA(int i) { next(i + 1) = (now(i) + now(i + 2)) / 2 + 1; });
    Kokkos::parallel_reduce("energy", n, KOKKOS_LAMBDA(int i, double& sum) { sum += now(i) = next(i); }, total);
    Kokkos::Profiling::popRegion();
  }
  std::printf("energy %.0f\n", total);
}

void careless() {
  Kokkos::Profiling::pushRegion("read input");
  std::this_thread::sleep_for(std::chrono::milliseconds(100));
  Kokkos::Profiling::popRegion();
  for (int step = 0; step < 200; ++step) {
    Kokkos::Profiling::pushRegion("step");
    Field scratch("scratch", 1 << 19);
    Kokkos::parallel_for(1 << 19, KOKKOS_LAMBDA(int i) { scratch(i) = 1.0 / (1.0 + 1.0 / (1.0 + i)); });
    Kokkos::Profiling::popRegion();
  }
}

int main(int argc, char** argv) {
  Kokkos::initialize(argc, argv);
  argc > 1 && std::string(argv[1]) == "careless" ? careless() : careful();
  Kokkos::finalize();
  return argc > 2 ? std::atoi(argv[2]) : 0;
}
