// An MPI program on Kokkos. Usage: ranks [ORDER [FAULT [SECONDS]]]
//
// ORDER    of M (MPI_Init), m (MPI_Finalize), K (Kokkos::initialize) and k (Kokkos::finalize);
//          the default is MKkm. T is M with MPI_THREAD_SERIALIZED.
//          The work is done once both are running. In between may come
//          R and r (push and pop a region), L (a kernel on rank 0 alone), S (sleep 0.3 s),
//          W (a loop, which rank 1 reaches late) and B (receives of odd sizes).
// FAULT    of rank 1: none, abort (finalize Kokkos alone, then MPI_Abort), late (arrive 3 s late),
//          hang (in a kernel, for good), uneven (start with a region, where the others start with a kernel),
//          exit and sudden-abort (exit or MPI_Abort while Kokkos runs), finalize-exit
// SECONDS  that even ranks spend in "work" (default 0.05); odd ranks spend three times that
#include <mpi.h>
#include <sys/mman.h>
#include <unistd.h>

#include <Kokkos_Core.hpp>
#include <cstdio>
#include <cstdlib>
#include <string>

int rank = 0;

void empty_kernel(const char* label) {
  Kokkos::parallel_for(label, Kokkos::RangePolicy<Kokkos::Serial>(0, 1), [](int) {});
}

void work(const std::string& fault, double seconds) {
  int size = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  if (fault == "uneven" && rank != 1) empty_kernel("first");
  if (fault == "uneven" && rank == 1) Kokkos::Profiling::pushRegion("first"), Kokkos::Profiling::popRegion();

  // Takes any message, so it would take one of a tool's that was not kept apart.
  int received = -1;
  MPI_Request wildcard;
  MPI_Irecv(&received, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &wildcard);

  // Rank 0 has a collective before its first event and the others after theirs.
  if (rank == 0) MPI_Barrier(MPI_COMM_WORLD);
  {
    Kokkos::View<double*> field("field", rank == 2 ? 4 << 20 : 1 << 10);
    if (rank != 0) MPI_Barrier(MPI_COMM_WORLD);
    const int microseconds = 1e6 * seconds * (rank % 2 ? 3 : 1);
    Kokkos::Profiling::pushRegion("step");
    Kokkos::parallel_for("work", Kokkos::RangePolicy<Kokkos::Serial>(0, 1), [=](int) { usleep(microseconds); });
    Kokkos::Profiling::popRegion();
  }
  if (rank == size - 1) {
    Kokkos::Profiling::pushRegion("only on the last rank");
    usleep(20000);
    Kokkos::Profiling::popRegion();
  }
  if (rank == 1) {
    if (fault == "hang") Kokkos::parallel_for("stuck", 1, [](int) { while (true) sleep(1); });  // at stuck
    if (fault == "abort" || fault == "finalize-exit") Kokkos::finalize();
    while (fault == "abort" || fault == "sudden-abort") MPI_Abort(MPI_COMM_WORLD, 7), pause();  // MPICH's abort returns.
    if (fault == "exit" || fault == "finalize-exit") std::exit(7);
  }

  int sum = 0;
  MPI_Send(&rank, 1, MPI_INT, (rank + 1) % size, 0, MPI_COMM_WORLD);  // at send
  MPI_Wait(&wildcard, MPI_STATUS_IGNORE);
  MPI_Allreduce(&received, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  if (rank == 0) std::printf("sum of ranks: %d\n", sum);
  if (rank == 1 && fault == "late") sleep(3);
}

void time_loop() {
  if (rank == 1) usleep(200000);
  for (int step = 0; step < 50; step++) {
    Kokkos::parallel_for("advance", Kokkos::RangePolicy<Kokkos::Serial>(0, 1), [](int) { usleep(2000); });
    int sum = 0;
    MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  }
}

void odd_receives() {
  MPI_Datatype mib, three_gib;
  MPI_Type_contiguous(1 << 20, MPI_BYTE, &mib);
  MPI_Type_contiguous(3 << 10, mib, &three_gib);
  MPI_Type_commit(&three_gib);
  void* room = mmap(nullptr, 3ul << 30, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  char bytes[100] = {};
  MPI_Request request;
  MPI_Irecv(room, 1, three_gib, 0, 0, MPI_COMM_SELF, &request);
  MPI_Send(bytes, 1, MPI_BYTE, 0, 0, MPI_COMM_SELF);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  MPI_Type_free(&three_gib);
  MPI_Type_free(&mib);

  MPI_Recv(bytes, 100, MPI_BYTE, MPI_PROC_NULL, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE);
  MPI_Isend(bytes, 1, MPI_BYTE, 0, 0, MPI_COMM_SELF, &request);
  for (int source : {int(MPI_PROC_NULL), 0}) {
    MPI_Message message;
    MPI_Mprobe(source, 0, MPI_COMM_SELF, &message, MPI_STATUS_IGNORE);
    MPI_Mrecv(bytes + 1, 99, MPI_BYTE, &message, MPI_STATUS_IGNORE);
  }
  MPI_Wait(&request, MPI_STATUS_IGNORE);
}

int main(int argc, char** argv) {
  const std::string order = argc > 1 ? argv[1] : "MKkm", fault = argc > 2 ? argv[2] : "none";
  int running = 0;
  for (char step : order) {
    if (step == 'M') MPI_Init(nullptr, nullptr);
    if (int provided; step == 'T') MPI_Init_thread(nullptr, nullptr, MPI_THREAD_SERIALIZED, &provided);
    if (step == 'm') MPI_Finalize();
    if (step == 'K') Kokkos::initialize(Kokkos::InitializationSettings().set_num_threads(1).set_disable_warnings(true));
    if (step == 'k') Kokkos::finalize();
    if (step == 'R') Kokkos::Profiling::pushRegion("main");
    if (step == 'r') Kokkos::Profiling::popRegion();
    if (step == 'L' && rank == 0) empty_kernel("afterwards");
    if (step == 'W') time_loop();
    if (step == 'B') odd_receives();
    if (step == 'S') usleep(300000);
    if ((step == 'M' || step == 'T' || step == 'K') && ++running == 2) work(fault, argc > 3 ? std::stod(argv[3]) : 0.05);
  }
}
