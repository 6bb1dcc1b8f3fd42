// Each case has one planted bug, in the view "x". A line that reads stale data ends in STALE.
#pragma once

#include "dualview_case.hpp"

#include <cstring>
#include <vector>

CASE(bug_copy_from_stale_host) {
  Dual x("x", N);
  update_device(x, 1);
  print(sum_of_copy(x.view_host()));
}

CASE(bug_copy_from_stale_device) {
  Dual x("x", N);
  update_host(x, 1);
  DeviceView copy("copy", N);
  Kokkos::deep_copy(copy, x.view_device());  // STALE
  print(sum_on_device(copy));
}

CASE(bug_copy_from_stale_subview) {
  Dual x("x", N);
  update_device(x, 1);
  print(sum_of_copy(Kokkos::subview(x.view_host(), SECOND_HALF)));
}

CASE(bug_copy_of_one_element) {
  Dual x("x", 4);
  update_host(x, 1);
  double element = 0;
  Kokkos::deep_copy(element, Kokkos::subview(x.view_device(), 2));  // STALE
  print(element);
}

CASE(bug_sync_in_the_wrong_direction) {
  Dual x("x", N);
  update_device(x, 1);
  x.sync_device();
  print(sum_of_copy(x.view_host()));
}

CASE(bug_sync_of_another_with_the_same_label) {
  Dual x("x", N), other("x", N);
  update_device(x, 1);
  update_device(other, 2);
  other.sync_host();
  print(sum_of_copy(other.view_host()));
  print(sum_of_copy(x.view_host()));
}

CASE(bug_marked_through_a_subview) {
  Dual x("x", N);
  Dual half(x, SECOND_HALF);
  update_device(half, 1);
  print(sum_of_copy(x.view_host()));
}

CASE(bug_no_sync_after_resize) {
  Dual x("x", N);
  update_host(x, 1);
  x.sync_device();
  x.resize(2 * N);
  print(sum_of_copy(x.view_host()));
}

CASE(bug_no_sync_after_resize_with_the_old_sides_kept) {
  Dual x("x", N);
  update_host(x, 1);
  x.sync_device();
  Dual old = x;
  x.resize(2 * N);
  print(sum_of_copy(x.view_host()));
  x.modify_device();
}

CASE(bug_no_sync_after_resize_on_host) {
  Dual x("x", N);
  update_host(x, 1);
  x.resize(2 * N);
  DeviceView copy("copy", 2 * N);
  Kokkos::deep_copy(copy, x.view_device());  // STALE
  print(sum_on_device(copy));
}

CASE(bug_no_sync_after_realloc) {
  Dual x("x", 8);
  x.realloc(N);
  update_device(x, 1);
  print(sum_of_copy(x.view_host()));
}

CASE(bug_in_wrapped_views) {
  HostView host("staging", N);
  DeviceView device("x", N);
  Dual x(device, host);
  update_host(x, 1);
  x.sync_device();
  update_device(x, 2);
  print(sum_of_copy(host));
}

CASE(bug_in_a_wrapped_mirror) {
  DeviceView device("x", N);
  Dual x(device, Kokkos::create_mirror_view(device));
  update_device(x, 2);
  print(sum_of_copy(x.view_host()));
}

CASE(bug_both_sides_modified) {
  Dual x("x", N);
  update_device(x, 1);
  update_host(x, 2);
  print_both_sides(x);
}

CASE(bug_ping_pong) {
  Dual x("x", N);
  for (int step = 0; step < 10; ++step) {
    update_host(x, step);
    {
      Region region("upload");
      x.sync_device();
    }
    update_device(x, -step - 1);
    Region region("download");
    x.sync_host();
  }
}

CASE(bug_host_read) {
  Dual x("x", N);
  for (int step = 0; step < 3; ++step) {
    update_device(x, step + 1);
    Region region("output");
    print(x.view_host()(MIDDLE));  // STALE
    x.sync_host();
  }
}

CASE(bug_host_read_after_resize) {
  Dual x("x", N);
  update_host(x, 1);
  x.sync_device();
  HostView kept = x.view_host();
  x.resize(2 * N);
  print(kept(MIDDLE));
  print(x.view_host()(MIDDLE));  // STALE
}

CASE(bug_host_read_by_threads) {
  Dual x("x", N);
  update_device(x, 1);
  HostView host = x.view_host();
  double sum = 0;
  Kokkos::parallel_reduce(
      "norm", Kokkos::RangePolicy<Kokkos::DefaultHostExecutionSpace>(0, N),
      [=](int i, double& part) { part += host(i); }, sum);  // STALE
  print(sum);
}

CASE(bug_host_read_by_memcpy) {
  Dual x("x", N);
  update_device(x, 1);
  std::vector<double> buffer(N);
  volatile size_t bytes = N * sizeof(double);
  std::memcpy(buffer.data(), x.view_host().data(), bytes);  // STALE
  print(buffer[MIDDLE]);
}

CASE(bug_host_increment) {
  DualOf<int*> x("x", N);
  Kokkos::deep_copy(x.view_device(), 7);
  x.modify_device();
  Kokkos::atomic_add(&x.view_host()(MIDDLE), 1);  // STALE
}

CASE(bug_host_read_after_one_write) {
  Dual x("x", N);
  update_device(x, 1);
  *static_cast<volatile double*>(&x.view_host()(N / 4)) = 5;
  print(x.view_host()(MIDDLE));  // STALE
}

CASE(bug_kernel_read) {
  Dual x("x", N);
  update_host(x, 1);
  print(sum_on_device(x.view_device()));
}

CASE(bug_kernel_read_of_a_tiny_view) {
  Dual x("x", 3);
  update_host(x, 1);
  print(sum_on_device(x.view_device()));
}

CASE(bug_unmarked_first_write) {
  Dual x("x", N);
  fill_on_host(x.view_host(), 1);
  x.sync_device();
  update_last_on_device(x);
  print_both_sides(x);
}

CASE(bug_unmarked_write_to_a_tiny_view) {
  Dual x("x", 3);
  update_device(x, 1);
  x.sync_host();
  x.view_host()(0) = -1;
  x.modify_device();
  print_both_sides(x);
}

CASE(bug_unmarked_fill) {
  Dual x("x", N);
  Kokkos::deep_copy(x.view_host(), 5.0);
  update_last_on_device(x);
  print_both_sides(x);
}

CASE(bug_unmarked_kernel_write) {
  Dual x("x", N);
  update_host(x, 1);
  x.sync_device();
  fill_on_device(x.view_device(), 2);
  x.sync_host();
  x.view_host()(0) = 3;
  x.modify_host();
  print_both_sides(x);
}

CASE(bug_unmarked_write_lost_in_a_sync) {
  Dual x("x", N);
  update_device(x, 1);
  fill_on_host(x.view_host(), 2);
  print_both_sides(x);
}

CASE(bug_host_never_marked) {
  Dual x("x", N);
  fill_on_host(x.view_host(), 1);
  x.sync_device();
  print(sum_on_device(x.view_device()));
}

CASE(bug_one_element_never_marked) {
  Dual x("x", N);
  for (int step = 1; step <= 3; ++step) {
    x.view_host()(MIDDLE + 300) = step;
    print(sum_on_device(x.view_device()));
  }
}

CASE(bug_device_never_marked) {
  Dual x("x", N);
  fill_on_device(x.view_device(), 1);
  x.sync_host();
  print(sum_on_host(x.view_host()));
}

CASE(bug_half_of_an_update_is_lost) {
  Dual x("x", N);
  update_device(x, 1);
  x.clear_sync_state();
  fill_on_host(Kokkos::subview(x.view_host(), FIRST_HALF), 3);
  x.modify_host();
  x.sync_device();
  print(sum_on_device(x.view_device()));
}

CASE(bug_only_a_subview_is_synced) {
  Dual x("x", N);
  update_device(x, 1);
  Dual(x, FIRST_HALF).sync_host();
  x.sync_host();
  print(sum_on_host(x.view_host()));
}

CASE(bug_stale_side_is_written_to_a_file) {
  Dual x("x", N);
  update_device(x, 1);
  print(std::fwrite(x.view_host().data(), 8, N, std::tmpfile()));  // STALE
}

CASE(bug_redundant_upload) {
  Dual x("x", N);
  for (int step = 0; step < 4; ++step) {
    update_host(x, 1);
    x.sync_device();
  }
}

CASE(bug_redundant_download) {
  Dual x("x", N);
  update_device(x, 1);
  x.sync_host();
  x.modify_device();
  x.sync_host();
}
