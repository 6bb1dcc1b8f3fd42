// Correct programs, each close to one that is not.
#pragma once

#include "dualview_case.hpp"

#include <sys/uio.h>
#include <unistd.h>

#include <csignal>
#include <fstream>
#include <thread>
#include <vector>

CASE(ok_mark_before_the_write) {
  Dual x("x", N);
  x.modify_host();
  fill_on_host(x.view_host(), 1);
  x.sync_device();
  x.modify_device();
  fill_on_device(x.view_device(), 2);
  print_both_sides(x);
}

CASE(ok_many_marks_and_idle_syncs) {
  Dual x("x", N);
  for (int step = 0; step < 5; ++step) {
    x.sync_device();
    update_device(x, step);
    print(sum_on_device(x.view_device()));
  }
  print_both_sides(x);
  print_both_sides(x);
}

CASE(ok_overwrite_the_stale_side) {
  Dual x("x", N);
  update_device(x, 1);
  fill_on_host(x.view_host(), 2);
  print(sum_on_host(x.view_host()));
  x.clear_sync_state();
  x.modify_host();
  fill_on_device(x.view_device(), 3);
  x.clear_sync_state();
  x.modify_device();
  print_both_sides(x);
}

CASE(ok_overwrite_the_stale_side_by_copy) {
  Dual x("x", N);
  HostView input("input", N);
  fill_on_host(input, 2);
  update_device(x, 1);
  Kokkos::deep_copy(x.view_host(), input);
  print(sum_of_copy(x.view_host()));
  x.clear_sync_state();
  x.modify_host();
  print_both_sides(x);
}

CASE(ok_clear_sync_state_and_read) {
  Dual x("x", N);
  x.resize(2 * N);
  update_device(x, 1);
  x.clear_sync_state();
  print(sum_on_host(x.view_host()));
}

CASE(ok_copy_by_hand) {
  Dual x("x", N);
  update_device(x, 1);
  Kokkos::deep_copy(x.view_host(), x.view_device());
  x.clear_sync_state();
  print_both_sides(x);
  fill_on_host(x.view_host(), 2);
  Kokkos::deep_copy(x.view_device(), x.view_host());
  update_device(x, 3);
  print_both_sides(x);
}

CASE(ok_copy_a_part_by_hand) {
  Dual x("x", N);
  update_device(x, 1);
  HostView half = Kokkos::subview(x.view_host(), SECOND_HALF);
  Kokkos::deep_copy(half, Kokkos::subview(x.view_device(), SECOND_HALF));
  print(sum_on_host(half) + sum_of_copy(half));
  update_device(x, 2);
  print_both_sides(x);
}

CASE(ok_fill_both_sides) {
  Dual x("x", N);
  Kokkos::deep_copy(x.view_host(), 1.0);
  Kokkos::deep_copy(x.view_device(), 1.0);
  update_device(x, 2);
  print_both_sides(x);
}

CASE(ok_subviews_share_their_flags) {
  Dual x("x", N);
  Dual first(x, FIRST_HALF), second(x, SECOND_HALF);
  update_device(second, 1);
  x.sync_host();
  update_host(first, 2);
  first.sync_device();
  update_device(second, 3);
  second.sync_host();
  print_both_sides(x);
}

CASE(ok_resize_on_either_side) {
  Dual x("x", N);
  update_device(x, 1);
  x.resize(2 * N);
  print_both_sides(x);
  update_host(x, 2);
  x.resize(3 * N);
  x.resize(N);
  print_both_sides(x);
  DeviceView kept = x.view_device();
  x.resize(2 * N);
  x.resize(2 * N);
  print_both_sides(x);
  print(sum_on_device(kept));
}

CASE(ok_realloc) {
  Dual x("x", N);
  update_device(x, 1);
  x.realloc(2 * N);
  print_both_sides(x);
  update_host(x, 2);
  x.sync_device();
  x.realloc(2 * N);
  update_host(x, 3);
  x.realloc(2 * N);
  print(sum_on_device(x.view_device()));
}

CASE(ok_default_constructed_and_empty) {
  Dual late, empty("empty", 0);
  empty.modify_host();
  empty.sync_device();
  std::vector<std::string> neighbours(100, std::string(40, 'n'));
  empty.modify_device();
  print(sum_of_copy(empty.view_host()));
  late.resize(N);
  update_device(late, 1);
  print_both_sides(late);
}

CASE(ok_without_initializing) {
  Dual x(Kokkos::view_alloc(Kokkos::WithoutInitializing, "x"), N);
  update_device(x, 1);
  print_both_sides(x);
}

CASE(ok_repeated_labels) {
  Dual up("x", N), down("x", N);
  for (int step = 1; step <= 10; ++step) {
    update_host(up, step);
    update_device(down, step);
    print(sum_of_copy(up.view_host()) + sum_on_device(down.view_device()));
    up.sync_device();
    down.sync_host();
  }
}

CASE(ok_freed_while_stale_and_addresses_reused) {
  for (int step = 0; step < 20; ++step) {
    {
      Dual x("x", 2000);
      print(sum_of_copy(x.view_host()));
      step % 2 ? update_host(x, 1) : update_device(x, 1);
    }
    HostView plain("x_mirror", 2000);
    print(sum_of_copy(plain));
  }
}

CASE(ok_a_mirror_that_is_not_the_host_side) {
  HostView host("host", N);
  DeviceView device("x", N);
  HostView snapshot = Kokkos::create_mirror(device);
  Dual x(device, host);
  update_device(x, 1);
  print(sum_of_copy(snapshot));
  x.sync_host();
  Kokkos::deep_copy(snapshot, device);
  update_device(x, 2);
  print(sum_of_copy(snapshot));
}

CASE(ok_a_plain_view_with_the_same_label_is_resized) {
  Dual x("x", N);
  DeviceView plain("x", N);
  Kokkos::resize(plain, 2 * N);
  HostView mirror = Kokkos::create_mirror_view(plain);
  Kokkos::deep_copy(mirror, plain);
  update_device(x, 1);
  print(sum_of_copy(mirror));
}

CASE(ok_a_copy_of_a_side_is_resized) {
  Dual x("x", N);
  DeviceView plain = x.view_device();
  Kokkos::resize(plain, 2 * N);
  print(sum_of_copy(Kokkos::create_mirror_view(plain)));
}

CASE(ok_sides_outlive_their_dual_view) {
  Dual x("x", N);
  update_device(x, 1);
  x.clear_sync_state();
  DeviceView device = x.view_device();
  HostView host = x.view_host();
  x = Dual();
  print(sum_on_host(host) + sum_of_copy(host));
  Dual again(device, host);
  update_host(again, 2);
  print_both_sides(again);
}

CASE(ok_synced_through_an_empty_subview_at_the_end) {
  Dual x("x", N);
  Dual ghosts(x, std::make_pair(N, N));
  ghosts.modify_device();
  x.sync_host();
  x.modify_device();
  ghosts.sync_host();
  print(sum_of_copy(x.view_host()));
  update_host(x, 1);
  print_both_sides(x);
}

CASE(ok_slices_of_a_pool) {
  DeviceView device("pool", N);
  HostView host = Kokkos::create_mirror_view(device);
  Dual a(Kokkos::subview(device, FIRST_HALF), Kokkos::subview(host, FIRST_HALF));
  Dual b(Kokkos::subview(device, SECOND_HALF), Kokkos::subview(host, SECOND_HALF));
  update_device(a, 1);
  print(sum_of_copy(b.view_host()));
  update_host(b, 2);
  print(sum_of_copy(b.view_host()));
  print_both_sides(a);
  print_both_sides(b);
}

CASE(ok_one_host_buffer_for_two_views) {
  HostView staging("staging", N);
  Dual a(DeviceView("a", N), staging), b(DeviceView("b", N), staging);
  for (int step = 0; step < 3; ++step) {
    update_host(a, step);
    a.sync_device();
    update_host(b, -step);
    print(sum_on_device(a.view_device()));
    b.sync_device();
  }
}

CASE(ok_unmanaged_host_side) {
  std::vector<double> data(N);
  Dual x(DeviceView("x", N), HostView(data.data(), N));
  update_device(x, 1);
  print_both_sides(x);
  update_host(x, 2);
  print_both_sides(x);
}

CASE(ok_deep_copy_of_dual_views) {
  Dual x("x", N), y("y", N);
  update_host(x, 1);
  Kokkos::deep_copy(y, x);
  print_both_sides(y);
  x.sync_device();
  update_device(x, 2);
  Kokkos::deep_copy(y, x);
  std::swap(x, y);
  print_both_sides(x);
  print_both_sides(y);
}

CASE(ok_const_view) {
  Dual x("x", N);
  DualOf<const double*> constant = x;
  update_device(x, 1);
  constant.sync<DeviceSpace>();
  x.sync<Kokkos::HostSpace>();
  constant.sync<Kokkos::HostSpace>();
  print_both_sides(x);
}

CASE(ok_asynchronous_syncs) {
  Dual x("x", N);
  DeviceSpace::execution_space stream;
  update_host(x, 1);
  x.sync_device(stream);
  x.modify_device();
  fill_on_device(x.view_device(), 2);
  x.sync_host(stream);
  stream.fence();
  update_device(x, 3);
  print_both_sides(x);
}

struct Counted {
  volatile int uses = 1;
  KOKKOS_FUNCTION ~Counted() { uses = uses - 1; }
};

CASE(ok_destructors_run_on_the_stale_side) {
  DualOf<Counted*> x("x", N), y(Kokkos::view_alloc("y"), N);
  x.modify_device();
  y.modify_host();
}

CASE(ok_views_on_other_threads) {
  std::vector<Dual> views;
  for (int index = 0; index < 4; ++index) update_device(views.emplace_back("x", N), index);
  for (Dual& view : views) view.sync_host();
  std::vector<std::thread> threads;
  for (Dual& view : views) {
    threads.emplace_back([&view] {
      for (int step = 0; step < 50; ++step) update_host(view, step);
    });
  }
  for (std::thread& thread : threads) thread.join();
  for (Dual& view : views) print_both_sides(view);
}

CASE(ok_stale_side_is_zeroed_again_and_accumulated) {
  Dual x("x", N);
  HostView host = x.view_host();
  update_device(x, 1);
  for (int i = 0; i < N; ++i) *static_cast<volatile double*>(&host(i)) = 0;
  for (int i = 0; i < N; i += 100) host(i) += 1;
  x.clear_sync_state();
  x.modify_host();
  print_both_sides(x);
}

CASE(ok_each_side_keeps_to_its_half) {
  Dual x("x", N);
  for (int step = 0; step < 3; ++step) {
    fill_on_device(Kokkos::subview(x.view_device(), FIRST_HALF), step);
    fill_on_host(Kokkos::subview(x.view_host(), SECOND_HALF), step);
    print(sum_on_host(Kokkos::subview(x.view_host(), SECOND_HALF)));
    print(sum_on_device(Kokkos::subview(x.view_device(), FIRST_HALF)));
  }
}

CASE(ok_send_buffer) {
  Dual x("x", N);
  fill_on_host(x.view_host(), 5);
  print(write(fileno(std::tmpfile()), x.view_host().data(), 8 * N));
  update_last_on_device(x);
  print_both_sides(x);
}

CASE(ok_files_are_read_into_the_host_side) {
  Dual x("x", N);
  char* const data = reinterpret_cast<char*>(x.view_host().data());
  const iovec halves[] = {{data, 4 * N}, {data + 4 * N, 4 * N}};
  std::ofstream("data").write(std::string(8 * N, '?').data(), 8 * N);
  for (int way = 0; way < 5; ++way) {
    if (way > 0) fill_on_device(x.view_device(), way), x.modify_device();
    FILE* file = std::fopen("data", "rb");
    if (way <= 1) print(std::fread(data, 8, N, file));
    if (way == 2) print(read(fileno(file), data, 8 * N));
    if (way == 3) print(preadv(fileno(file), halves, 2, 0));
    if (way == 4) print(std::ifstream("data").read(data, 8 * N).gcount());
    x.clear_sync_state();
    x.modify_host();
    x.sync_device();
    print(sum_on_device(x.view_device()));
    print(std::ofstream("copy").write(data, 8 * N).flush().tellp());
  }
}

CASE(ok_a_thread_blocks_all_signals) {
  Dual x("x", N);
  std::thread([&x] {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, nullptr);
    update_host(x, 1);
  }).join();
  print_both_sides(x);
}

CASE(ok_a_handler_with_a_full_mask_saves_the_view) {
  Dual x("x", N);
  static double* data = x.view_host().data();
  struct sigaction action = {};
  sigfillset(&action.sa_mask);
  action.sa_handler = [](int) { data[MIDDLE] = 1; };
  sigaction(SIGUSR1, &action, nullptr);
  std::raise(SIGUSR1);
  x.modify_host();
  print_both_sides(x);
}

CASE(ok_a_crash_handler_is_installed_late) {
  Dual x("x", N);
  std::signal(SIGSEGV, [](int) { _exit(9); });
  update_host(x, 1);
  print_both_sides(x);
}

#ifdef KOKKOS_ENABLE_CUDA
template <class Space>
void use_one_memory() {
  Kokkos::DualView<double*, Space> x("x", N);
  auto device = x.view_device();
  for (int step = 0; step < 10; ++step) {
    Kokkos::parallel_for("fill", N, KOKKOS_LAMBDA(int i) { device(i) += 1; });
    Kokkos::fence();
    x.modify_device();
    x.sync_host();
    print(x.view_host()(MIDDLE)++);
    x.modify_host();
    x.sync_device();
  }
}

CASE(ok_managed_memory) { use_one_memory<Kokkos::CudaUVMSpace>(); }
CASE(ok_pinned_memory) { use_one_memory<Kokkos::Device<Kokkos::Cuda, Kokkos::CudaHostPinnedSpace>>(); }
#elif defined(KOKKOSCOPE_FAKE_GPU)
CASE(ok_execution_spaces_name_the_sides) {
  using Host = Kokkos::DefaultHostExecutionSpace;
  Kokkos::DualView<double*> x("x", N);
  fill_on_device(x.view<Kokkos::DefaultExecutionSpace>(), 1);
  x.modify<Kokkos::DefaultExecutionSpace>();
  x.sync<Host>();
  if (x.view<Host>()(0)++ != 1) Kokkos::abort("the sync to the host did nothing");
  x.modify<Host>();
  x.sync<Kokkos::DefaultExecutionSpace>();
  if (sum_on_device(x.view_device()) != sum_on_host(x.view_host())) Kokkos::abort("the sync did nothing");
}
#elif KOKKOS_VERSION >= 40500
CASE(ok_one_loop_uses_both_sides) {
  Dual x("x", N);
  for (int i = 0; i < N; ++i) x.view_device()(i) = x.view_host()(i) = i;
  print_both_sides(x);
}

CASE(ok_execution_spaces_name_the_sides) {
  Kokkos::DualView<double*, Kokkos::Device<Kokkos::Serial, DeviceSpace>> x("x", N);
  x.view<Kokkos::Serial>()(MIDDLE) = 1;
  x.modify<Kokkos::Serial>();
  x.sync<Kokkos::OpenMP>();
  if (x.view<Kokkos::OpenMP>()(MIDDLE) != 1) Kokkos::abort("the sync did nothing");
}

CASE(ok_sequential_host_init) {
  DualOf<Counted*> x(Kokkos::view_alloc("x", Kokkos::SequentialHostInit), N);
  x.modify_host();
  x.sync_device();
  x.modify_device();
}
#endif
