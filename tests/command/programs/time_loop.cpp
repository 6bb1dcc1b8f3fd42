// A program with a set-up, a time loop and a wind-down, and no regions. Usage: time_loop [HABIT]
//
// HABIT  of each step: serial, fenced, scratch, empty, hoard, neighbours, apart or graph
// A comment `at NAME` marks a line that tests look for.
#include <unistd.h>

#include <Kokkos_Core.hpp>
#include <Kokkos_Graph.hpp>
#include <chrono>
#include <cstdio>
#include <string>
#include <vector>

using Field = Kokkos::View<double*, Kokkos::Serial>;
const Kokkos::RangePolicy<Kokkos::Serial> once(0, 1);

namespace physics {
template <class Space, int Order>
struct Diffuse {
  void operator()(int) const { usleep(3000); }
};

__attribute__((noinline)) void advance(Field now, Field before) {
  Kokkos::parallel_for(once, Diffuse<Kokkos::Serial, 2>());  // at diffuse
  Kokkos::parallel_for(once, [=](int) { now(0) += usleep(1000); });  // at lambda
  Kokkos::deep_copy(before, now);  // at copy
  Kokkos::fence("step done");  // at fence
}
}  // namespace physics

void launch_tiny_kernels(Field field, bool are_apart) {
  for (int sweep = 0; sweep < 1000; sweep++) {
    Kokkos::parallel_for("scale", once, [=](int) { field(0) *= 2; });  // at scale
    if (are_apart) Kokkos::deep_copy(field, 1.0);
    Kokkos::parallel_for("shift", once, [=](int) { field(0) -= 1; });
    if (are_apart) Kokkos::deep_copy(field, 2.0);
  }
}

int main(int argc, char** argv) {
  const std::string habit = argc > 1 ? argv[1] : "none";
  Kokkos::ScopeGuard kokkos;
  Field now("now", 100), before("before", 100);  // at allocation
  std::vector<Field> hoard;
  Kokkos::Profiling::pushRegion("read input");  // at region
  Kokkos::parallel_for("mesh", once, [](int) { usleep(60000); });
  Kokkos::Profiling::popRegion();
  auto graph = Kokkos::Experimental::create_graph(Kokkos::Serial(), [](auto root) {
    root.then_parallel_for("first", 1, [](int) { usleep(500); }).then_parallel_for("second", 1, [](int) { usleep(500); });
  });

  if (habit == "fenced") Kokkos::fence();
  if (habit == "fenced") Kokkos::fence();

  const auto start = std::chrono::steady_clock::now();
  for (int step = 0; step < 50; step++) {
    physics::advance(now, before);
    if (habit == "serial") usleep(2000);
    if (habit == "fenced") {
      Kokkos::fence();  // at before output
      usleep(2000);
      Kokkos::fence();  // at after output
    }
    if (habit == "scratch") Field("scratch", 1 << 19);  // at scratch
    for (int view = 0; habit == "empty" && view < 100; view++) Field("nothing", 0);
    if (habit == "hoard") hoard.emplace_back("frame " + std::to_string(step), 1 << 13);  // at hoard
    if (habit == "neighbours" || habit == "apart") launch_tiny_kernels(now, habit == "apart");
    if (habit == "graph") graph.submit();
  }
  std::printf("%f\n", std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());

  Kokkos::parallel_for("write output", once, [](int) { usleep(30000); });
}
