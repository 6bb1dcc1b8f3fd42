#include <Kokkos_Core.hpp>

#include <string>

#if defined(HAS_GPU) && (defined(KOKKOS_ENABLE_CUDA) || defined(KOKKOS_ENABLE_SYCL))
using Space = Kokkos::DefaultExecutionSpace;
#else
using Space = Kokkos::DefaultHostExecutionSpace;
#endif

void print_total(const int* total);

int main(int count, char** words) {
  const std::string first = words[1];
  Kokkos::ScopeGuard guard;
  Kokkos::View<int, Space> total("total");
  auto host = Kokkos::create_mirror_view(total);
  Kokkos::parallel_for("count", Kokkos::RangePolicy<Space>(0, 100), KOKKOS_LAMBDA(int) { Kokkos::atomic_inc(&total()); });
  if (first != "stale") Kokkos::deep_copy(host, total);
  print_total(host.data());
  // The test `clean` has an empty argument and one with a semicolon.
  return first.empty() && (count != 3 || words[2] != std::string("a;b"));
}
