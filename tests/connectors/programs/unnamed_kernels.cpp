// Launches kernels without labels, and prints what each should be called.
#include <Kokkos_Core.hpp>
#include <cstdio>

#include "oracle.hpp"

struct Axpy {
  void operator()(int) const {}
};

namespace sim {
template <class Space, std::size_t width>
struct Stencil {
  struct Edge {};
  void operator()(Edge, int) const {}
};
}  // namespace sim

template <class... Types>
void expect() {
  std::string name;
  ((name += "/" + demangled(typeid(Types))), ...);
  std::fprintf(stderr, "expect %s\n", name.c_str() + 1);
}

template <class... Views>
void smooth(const Views&...) {
  auto body = [](int, int&, bool) {};
  expect<decltype(body)>();
  Kokkos::parallel_scan(4, body);
}

int main(int argc, char** argv) {
  Kokkos::ScopeGuard kokkos(argc, argv);
  using Stencil = sim::Stencil<Kokkos::OpenMP, 5>;
  const Kokkos::RangePolicy<Stencil::Edge> edges(0, 4);

  expect<Axpy>();
  Kokkos::parallel_for(4, Axpy{});
  expect<Stencil, Stencil::Edge>();
  Kokkos::parallel_for(edges, Stencil{});
  smooth(Kokkos::View<double*>{}, 1);
}
