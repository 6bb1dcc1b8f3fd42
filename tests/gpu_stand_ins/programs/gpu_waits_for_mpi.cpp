// Two ranks give the stand-in for CUPTI work in a loop. Rank 1 dawdles in each step, so rank 0 waits for it.
#include <dlfcn.h>
#include <mpi.h>
#include <unistd.h>

#include <Kokkos_Core.hpp>
#include <cstdint>
#include <cstdlib>

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  Kokkos::initialize(Kokkos::InitializationSettings().set_num_threads(1).set_disable_warnings(true));
  using Work = void (*)(const char*, uint32_t, uint32_t, uint64_t, int);
  const auto work = reinterpret_cast<Work>(dlsym(dlopen(std::getenv("KOKKOSCOPE_CUPTI"), RTLD_NOW), "fake_work"));
  for (int step = 0; step < 30; step++) {
    Kokkos::parallel_for("step", Kokkos::RangePolicy<Kokkos::Serial>(0, 1), [=](int) { work("_Z1av", 7, 0, 100000, 1); });
    if (rank == 1) usleep(20000);
    MPI_Barrier(MPI_COMM_WORLD);  // at barrier
  }
  Kokkos::finalize();
  MPI_Finalize();
}
