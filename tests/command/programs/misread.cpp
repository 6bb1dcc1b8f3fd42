// Loops whose profiles are easy to misread. Usage: misread CASE, under an MPI launcher.
// Kernels sleep, so that a busy machine changes little. A comment `at NAME` marks a line that tests look for.
#include <mpi.h>
#include <unistd.h>

#include <Kokkos_Core.hpp>
#include <chrono>
#include <cstring>
#include <string>
#include <vector>

#define SEPARATE __attribute__((noinline))

using Field = Kokkos::View<double*, Kokkos::Serial>;
using Once = Kokkos::RangePolicy<Kokkos::Serial>;
int rank = 0;

// The wrappers are in this file, so that no ending gives them away. An `asm` keeps their calls from being jumps.
SEPARATE void launch(const std::string& label, double ms) {
  Kokkos::parallel_for(label, Once(0, 1), [=](int) { usleep(1000 * ms); });  // at launch
}
SEPARATE void enter(const std::string& label) { Kokkos::Profiling::pushRegion(label); asm(""); }
SEPARATE void leave() { Kokkos::Profiling::popRegion(); asm(""); }
SEPARATE void synchronize(Field to, Field from) { Kokkos::deep_copy(to, from); asm(""); }  // at copy
SEPARATE double sum_of_ranks(double own) {
  MPI_Allreduce(MPI_IN_PLACE, &own, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);  // at allreduce
  return own;
}

SEPARATE void compute(double ms) {
  const auto end = std::chrono::steady_clock::now() + std::chrono::duration<double, std::milli>(ms);
  while (std::chrono::steady_clock::now() < end) {}
}

void wrappers(int outputs) {
  Field state("state", 1 << 20), mirror("mirror", 1 << 20);
  synchronize(mirror, state);
  for (int step = 0; step < 60; step++) {
    enter("hydro");  // at hydro
    launch("flux", 0.2);  // at flux
    leave();
    for (int output = 0; output < outputs; output++) {
      launch("gather", 0.1);
      synchronize(mirror, state);  // at often
    }
    launch("gravity", 0.2);  // at gravity
    enter("check");
    synchronize(mirror, state);  // at seldom
    leave();
  }
}

void solver() {
  for (int step = 0; step < 20; step++) {
    Field residual("residual", 1 << 17);
    launch("assemble", 1);
    for (int iteration = 0; iteration < 12; iteration++) launch("apply", 0.2), launch("norm", 0.1);
    launch("finish", 0.2);
  }
}

void two_loops() {
  for (int step = 0; step < 40; step++) launch("settle", 5);
  for (int step = 0; step < 30; step++) {
    Field work("work", 1 << 17);  // at work
    launch("advance", 2);
  }
}

void temporary(bool is_kept) {
  const auto make = [] { return Field(Kokkos::view_alloc("big", Kokkos::WithoutInitializing), 5 << 20); };
  const Field kept = make();
  std::memset(kept.data(), 1, kept.size() * sizeof(double));
  for (int step = 0; step < 8; step++) {
    Field big = is_kept ? kept : make();
    Kokkos::parallel_for("write", Once(0, big.size()), [=](int i) { big(i) = i; });
  }
}

void lost_pop() {
  for (int step = 0; step < 600; step++) {
    enter("step");
    enter("mixing");  // at mixing
    launch("mix", 0.5);
    leave();
  }
}

void host_work() {
  std::vector<std::vector<char>> hoard;
  for (int step = 0; step < 25; step++) {
    launch("a", 0.5);  // at before computing
    compute(5);
    launch("b", 0.5);  // at before sleeping
    usleep(5000);
    launch("c", 0.5);  // at before growing
    hoard.emplace_back(6 << 20, 1);
  }
}

void uneven(const std::string& how) {
  for (int step = 0; step < 16; step++) {
    if (how == "phases") {
      launch("fluid", rank ? 2 : 20);
      MPI_Barrier(MPI_COMM_WORLD);  // at after fluid
      launch("particles", rank ? 20 : 2);
      MPI_Barrier(MPI_COMM_WORLD);  // at after particles
    } else if (how == "turns") {
      launch("push", step % 2 == rank ? 30 : 3);
      MPI_Barrier(MPI_COMM_WORLD);
    } else if (how == "helper") {
      launch("flux", 5);
      sum_of_ranks(1);
      launch("chemistry", rank ? 60 : 3);
      sum_of_ranks(2);  // at second sum
    } else {
      Kokkos::parallel_for("spin", Once(0, 1), [](int) { compute(10); });
      MPI_Barrier(MPI_COMM_WORLD);
    }
  }
}

void numbered() {
  for (int step = 0; step < 30; step++) {
    launch("force", 1);
    Field scratch("scratch " + std::to_string(step), 1 << 17);
  }
}

void two_lines() {
  for (int step = 0; step < 200; step++) {
    launch("sort", 0.1);
    if (step % 25 == 12) launch("sort", 40);  // at full sort
    launch("move", 0.1);
  }
}

void serial_part() {
  for (int step = 0; step < 16; step++) {
    launch("flux", 2);
    if (rank == 0) usleep(20000);
    MPI_Barrier(MPI_COMM_WORLD);
  }
}

template <class Model>
struct Apply {
  void operator()(int) const { usleep(1000); }
};
template <class Model>
SEPARATE void apply() { Kokkos::parallel_for(Once(0, 1), Apply<Model>()); asm(""); }
struct Springs {
  SEPARATE void run() { apply<Springs>(); asm(""); }  // at springs
};

void own_callbacks() {
  Kokkos::Tools::Experimental::set_allocate_data_callback([](Kokkos_Profiling_SpaceHandle, const char*, const void*, uint64_t) {});
  solver();
}

int main(int argc, char** argv) {
  const std::string name = argv[1];
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  {
    Kokkos::ScopeGuard kokkos;
    if (name == "wrappers" || name == "no_output") wrappers(name == "wrappers" ? 3 : 0);
    else if (name == "solver") solver();
    else if (name == "two_loops") two_loops();
    else if (name == "temporary" || name == "kept") temporary(name == "kept");
    else if (name == "lost_pop") lost_pop();
    else if (name == "host_work") host_work();
    else if (name == "functor") Springs().run();
    else if (name == "numbered") numbered();
    else if (name == "two_lines") two_lines();
    else if (name == "serial_part") serial_part();
    else if (name == "own_callbacks") own_callbacks();
    else uneven(name);
  }
  MPI_Finalize();
}
