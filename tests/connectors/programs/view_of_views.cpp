// Views of views, handled rightly or as its argument says: uncleared, or in-kernel. Kokkos hangs at both.
#include <Kokkos_Core.hpp>
#include <cstdio>
#include <string>
#include <thread>

using Inner = Kokkos::View<int*>;

void run(const std::string& fault) {
  Kokkos::View<Inner*, Kokkos::HostSpace> outer("ou]ter", 2);
  outer(0) = Inner("inner", 4);
  Kokkos::parallel_for("fill", 2, [&](int at) {
    if (fault == "in-kernel" && at == 1) outer(1) = Inner("late", 5);  // at in-kernel
    // Another thread of the program is not inside this kernel.
    if (at == 0) std::thread([] { Kokkos::Tools::allocateData(Kokkos::Tools::make_space_handle("Host"), "aside", "", 8); }).join();
  });
  double sum = 0;
  Kokkos::parallel_reduce("sum", 100, [](int at, double& sum) { sum += at; }, sum);
  if (fault != "uncleared") outer(0) = outer(1) = Inner();
}  // at uncleared

int main(int argc, char** argv) {
  Kokkos::ScopeGuard kokkos(argc, argv);
  run(argc > 1 ? argv[1] : "");
  std::puts("done");
}
