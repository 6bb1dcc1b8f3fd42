// Runs the DualView case that the first argument names. Without one, lists the cases.
#include "dualview_bugs.hpp"
#include "dualview_correct.hpp"
#ifdef KOKKOSCOPE_FAKE_DEVICE_HPP
#include "dualview_process.hpp"
#endif

int main(int argc, char** argv) {
  if (argc < 2) {
    for (const auto& entry : cases) std::puts(entry.first.c_str());
    return 0;
  }
  const auto run = cases.at(argv[1]);
  Kokkos::ScopeGuard kokkos(argc, argv);
  run();
}
