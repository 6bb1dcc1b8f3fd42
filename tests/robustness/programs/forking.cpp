// Forks two workers after Kokkos has started. OpenMP does not survive a fork, so the kernels are serial.
#include <sys/wait.h>
#include <unistd.h>

#include <Kokkos_Core.hpp>
#include <cstdio>

int main(int argc, char** argv) {
  Kokkos::ScopeGuard kokkos(argc, argv);
  const Kokkos::RangePolicy<Kokkos::Serial> range(0, 100);
  Kokkos::View<double*, Kokkos::Serial> values("values", 100);
  Kokkos::parallel_for("parent's", range, [=](int i) { values(i) = i; });
  std::puts("buffered");
  for (int worker = 0; worker < 2; ++worker) {
    if (fork() == 0) {
      for (int step = 0; step < 5; ++step) Kokkos::parallel_for("worker's", range, [=](int i) { values(i) += 1; });
      _exit(0);
    }
    wait(nullptr);
  }
}
