// Two ranks pass DualViews through MPI in the way that the first argument names.
#include <mpi.h>

#include "dualview_case.hpp"

// Large enough for MPI to copy straight between the processes.
constexpr int LARGE = 1 << 18;

int main(int argc, char** argv) {
  Kokkos::ScopeGuard kokkos(argc, argv);
  // Before MPI starts, which installs signal handlers and loads libraries.
  Dual out("out", LARGE), in("in", LARGE);
  MPI_Init(&argc, &argv);
  const std::string name = argv[1];
  const MPI_Comm world = MPI_COMM_WORLD;
  int rank;
  MPI_Comm_rank(world, &rank);
  double *sent = out.view_host().data(), *received = in.view_host().data();
  MPI_Request requests[2];
  const auto start_exchange = [&] {
    MPI_Irecv(received, LARGE, MPI_DOUBLE, 1 - rank, 0, world, &requests[0]);
    MPI_Isend(sent, LARGE, MPI_DOUBLE, 1 - rank, 0, world, &requests[1]);  // STALE
  };

  update_device(out, rank + 1);
  update_device(in, -1);
  if (name != "stale_send") out.sync_host();
  if (name == "collectives") {
    MPI_Allreduce(sent, received, LARGE, MPI_DOUBLE, MPI_SUM, world);
    MPI_Bcast(received, LARGE, MPI_DOUBLE, 0, world);
    MPI_Alltoall(sent, LARGE / 2, MPI_DOUBLE, received, LARGE / 2, MPI_DOUBLE, world);
  } else if (name == "from_the_device") {
    double* const into = in.view_device().data();
    MPI_Sendrecv(out.view_device().data(), LARGE, MPI_DOUBLE, 1 - rank, 0, into, LARGE, MPI_DOUBLE, 1 - rank, 0, world,
                 MPI_STATUS_IGNORE);
    in.sync_host();
  } else if (name == "to_no_one") {
    MPI_Send(received, LARGE, MPI_DOUBLE, MPI_PROC_NULL, 0, world);
    in.sync_host();
  } else if (name == "persistent") {
    MPI_Recv_init(received, LARGE, MPI_DOUBLE, 1 - rank, 0, world, &requests[0]);
    MPI_Send_init(sent, LARGE, MPI_DOUBLE, 1 - rank, 0, world, &requests[1]);
    for (int round = 0; round < 2; ++round) {
      fill_on_device(in.view_device(), 9);
      MPI_Startall(2, requests);
      MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
      in.clear_sync_state(), in.modify_host(), in.sync_device();
    }
    for (MPI_Request& request : requests) MPI_Request_free(&request);
  } else if (name == "strided") {
    MPI_Datatype every_other;
    MPI_Type_vector(LARGE / 2, 1, 2, MPI_DOUBLE, &every_other);
    MPI_Type_commit(&every_other);
    for (int odd = 0; odd < 2; ++odd) {
      MPI_Sendrecv(sent + odd, 1, every_other, 1 - rank, 0, received + odd, 1, every_other, 1 - rank, 0, world,
                   MPI_STATUS_IGNORE);
    }
  } else {
    start_exchange();
    update_device(out, 7);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
  }
  in.clear_sync_state();
  if (name != "received_never_marked") in.modify_host();
  in.sync_device();
  double sum = sum_on_device(in.view_device());
  if (name == "stale_after_wait") sum += sum_on_host(out.view_host());
  if (rank == 0) print(sum);
  MPI_Finalize();
}
