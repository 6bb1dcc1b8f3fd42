// MPI and the GPU use one buffer. The cases follow the patterns of CuSan's tests, on a rank that sends to itself.
#pragma once

#include "order.hpp"

#include <mpi.h>

// An MPI that is not GPU-aware needs buffers that the host can reach.
#ifdef PINNED_BUFFERS
using Buffer = Pinned;
#else
using Buffer = Ints;
#endif

#define SELF 0, 0, MPI_COMM_SELF

inline Buffer filled(const std::string& label, int value) {
  Buffer buffer(label, N);
  deep_copy(buffer, value);
  return buffer;
}

inline void send(const Buffer& out, int count = N) { MPI_Send(out.data(), count, MPI_INT, SELF); }

inline void receive(const Buffer& in) { MPI_Recv(in.data(), N, MPI_INT, SELF, MPI_STATUS_IGNORE); }

inline MPI_Request start_receive(const Buffer& in, int count = N) {
  MPI_Request request;
  MPI_Irecv(in.data(), count, MPI_INT, SELF, &request);
  return request;
}

inline void finish(MPI_Request& request) { MPI_Wait(&request, MPI_STATUS_IGNORE); }

BUG(buffer_is_sent_while_it_is_packed) {
  Buffer out("out", N), in("in", N);
  MPI_Request request = start_receive(in);
  parallel_for("pack", N, KOKKOS_LAMBDA(int i) { out(i) = late(i + 1); });  // also
  if (fixed) Kokkos::fence();
  MPI_Send(out.data(), N, MPI_INT, SELF);  // error: missing-fence
  finish(request);
  expect_sum(in, RAMP_SUM);
}

BUG(next_message_arrives_while_the_last_is_unpacked) {
  Buffer out = filled("out", 2), in = filled("in", 1);
  Ints ghost("ghost", N);
  parallel_for("unpack", N, KOKKOS_LAMBDA(int i) { ghost(i) = in(late(i)); });  // also
  if (fixed) Kokkos::fence();
  MPI_Sendrecv(out.data(), N, MPI_INT, 0, 0, in.data(), N, MPI_INT, SELF, MPI_STATUS_IGNORE);  // error: missing-fence
  expect_sum(ghost, N);
}

BUG(collective_follows_the_fence_of_another_instance) {
  const auto gpus = two_instances();
  Buffer local("local", N), global("global", N);
  parallel_for("tally", Range(gpus[0], 0, N), KOKKOS_LAMBDA(int i) { local(i) = late(3); });  // also
  gpus[fixed ? 0 : 1].fence();
  MPI_Allreduce(local.data(), global.data(), N, MPI_INT, MPI_SUM, MPI_COMM_SELF);  // error: missing-fence
  expect_sum(global, 3 * N);
}

BUG(persistent_send_starts_while_a_copy_fills_its_buffer) {
  Ints field = ramp("field");
  Buffer out("out", N), in("in", N);
  MPI_Request requests[2] = {start_receive(in)};
  MPI_Send_init(out.data(), N, MPI_INT, SELF, &requests[1]);
  keep_busy(Gpu());
  deep_copy(Gpu(), out, field);  // also
  if (fixed) Gpu().fence();
  MPI_Start(&requests[1]);  // error: missing-fence
  MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
  MPI_Request_free(&requests[1]);
  expect_sum(in, RAMP_SUM);
}

// In the next faulty forms the other side acts late, as a slow rank would.
BUG(buffer_is_packed_again_before_its_send_ends) {
  Buffer out = filled("out", 1), in("in", N);
  MPI_Request request;
  MPI_Isend(out.data(), N, MPI_INT, SELF, &request);  // also
  if (fixed) receive(in), finish(request);
  parallel_for("pack", N, KOKKOS_LAMBDA(int i) { out(i) = 2; });  // error: missing-fence
  Kokkos::fence();
  if (!fixed) receive(in), finish(request);
  expect_sum(in, N);
}

BUG(one_test_is_taken_for_a_wait) {
  Buffer out = filled("out", 4), in("in", N);
  Ints ghost("ghost", N);
  MPI_Request request;
  int arrived = 0;
  MPI_Irecv(in.data(), N, MPI_INT, SELF, &request);  // also
  if (fixed) send(out);
  do MPI_Test(&request, &arrived, MPI_STATUS_IGNORE);
  while (fixed && !arrived);
  parallel_for("unpack", N, KOKKOS_LAMBDA(int i) { ghost(i) = in(i); });  // error: missing-fence
  Kokkos::fence();
  if (!fixed) send(out), finish(request);
  expect_sum(ghost, 4 * N);
}

BUG(wait_for_all_leaves_out_a_receive) {
  Buffer out = filled("out", 1), left("left", N), right("right", N);
  Ints ghost("ghost", N);
  MPI_Request requests[2] = {start_receive(left)};
  MPI_Irecv(right.data(), N, MPI_INT, SELF, &requests[1]);  // also
  send(out);
  if (fixed) send(out);
  MPI_Waitall(fixed ? 2 : 1, requests, MPI_STATUSES_IGNORE);
  parallel_for("unpack", N, KOKKOS_LAMBDA(int i) { ghost(i) = left(i) + right(i); });  // error: missing-fence
  Kokkos::fence();
  if (!fixed) send(out), finish(requests[1]);
  expect_sum(ghost, 2 * N);
}

BUG(copy_reads_the_buffer_of_a_persistent_receive) {
  Buffer out = filled("out", 6), in("in", N);
  Ints ghost("ghost", N);
  MPI_Request request;
  MPI_Recv_init(in.data(), N, MPI_INT, SELF, &request);
  MPI_Start(&request);  // also
  if (fixed) send(out), finish(request);
  deep_copy(ghost, in);  // error: missing-fence
  if (!fixed) send(out), finish(request);
  MPI_Request_free(&request);
  expect_sum(ghost, 6 * N);
}

inline void add_from(int first, const Buffer& to, const Buffer& from) {
  parallel_for("add", Range(first, N), KOKKOS_LAMBDA(int i) { to(i) += from(late(i)); });
}

OK(kernels_read_a_buffer_while_it_is_sent) {
  Buffer out = filled("out", 1), in("in", N), sum("sum", N);
  MPI_Request request;
  add_from(0, sum, out);
  MPI_Isend(out.data(), N, MPI_INT, SELF, &request);
  add_from(0, sum, out);
  receive(in);
  finish(request);
  expect_sum(in, N);
  expect_sum(sum, 2 * N);
}

OK(interior_is_computed_while_the_halo_arrives) {
  constexpr int HALO = 15;
  Buffer out = filled("out", 1), field("field", N);
  MPI_Request request = start_receive(field, HALO);
  add_from(HALO, field, out);
  send(out, HALO);
  finish(request);
  expect_sum(field, N);
}

OK(kernels_use_buffers_of_idle_persistent_requests) {
  Buffer out = filled("out", 1), in = filled("in", 1);
  MPI_Request requests[2];
  MPI_Recv_init(in.data(), N, MPI_INT, SELF, &requests[0]);
  MPI_Send_init(out.data(), N, MPI_INT, SELF, &requests[1]);
  for (int step = 0; step < 3; ++step) {
    add_from(0, out, in);
    Gpu().fence();
    MPI_Startall(2, requests);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
  }
  for (MPI_Request& request : requests) MPI_Request_free(&request);
  expect_sum(in, 8 * N);
}

OK(each_buffer_is_unpacked_when_it_has_arrived) {
  Buffer out = filled("out", 1), sum("sum", N), in[2] = {Buffer("left", N), Buffer("right", N)};
  MPI_Request requests[2] = {start_receive(in[0]), start_receive(in[1])};
  for (int message = 0, which = 0; message < 2; ++message) {
    send(out);
    MPI_Waitany(2, requests, &which, MPI_STATUS_IGNORE);
    add_from(0, sum, in[which]);
  }
  expect_sum(sum, 2 * N);
}

OK(kernel_fills_the_buffer_of_a_receive_from_nobody) {
  Buffer halo("halo", N);
  MPI_Request request;
  MPI_Irecv(halo.data(), N, MPI_INT, MPI_PROC_NULL, 0, MPI_COMM_SELF, &request);
  parallel_for("boundary", N, KOKKOS_LAMBDA(int i) { halo(i) = 1; });
  finish(request);
  expect_sum(halo, N);
}

template <class Layout>
void send_first_rows() {
  Kokkos::View<int* [3], Layout, Buffer::memory_space> out("out", N), in("in", N);
  MPI_Request request;
  MPI_Irecv(in.data(), 3 * 100, MPI_INT, SELF, &request);
  parallel_for("pack", 100, KOKKOS_LAMBDA(int i) { out(i, 0) = out(i, 1) = out(i, 2) = 1; });  // also
  Kokkos::fence();
  MPI_Send(out.data(), 3 * 100, MPI_INT, SELF);  // error: layout LayoutRight
  finish(request);
  expect_sum(Buffer(in.data(), 3 * N), 3 * 100);
}

BUG(first_rows_of_a_buffer_are_sent) {
  fixed ? send_first_rows<Kokkos::LayoutRight>() : send_first_rows<Kokkos::LayoutLeft>();
}
