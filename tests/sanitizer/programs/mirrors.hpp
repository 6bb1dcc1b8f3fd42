// Stale mirrors, and what is new for DualViews. The rules on marks have their cases in dualview_bugs.hpp.
#pragma once

#include "case.hpp"

#include <Kokkos_DynRankView.hpp>

#include <thread>

BUG(mirror_is_not_filled) {
  Kokkos::View<int**> grid("grid", 20, 30);
  deep_copy(grid, 4);
  auto host = create_mirror_view(grid);  // also
  if (fixed) deep_copy(host, grid);
  print(host(3, 7));  // error: stale-mirror "grid"(3, 7)
}

BUG(mirror_is_old) {
  Ints heat("heat", N);
  auto host = Kokkos::create_mirror_view_and_copy(Kokkos::HostSpace(), heat);
  parallel_for("warm", N, KOKKOS_LAMBDA(int i) { heat(i) += 2; });  // also
  if (fixed) deep_copy(host, heat);
  int sum = 0;
  for (int i = 0; i < N; ++i) sum += host(i);  // error: stale-mirror create_mirror()
  print(sum);
}

BUG(edit_of_a_mirror_that_is_gone_was_not_uploaded) {
  Ints wall("wall", N);
  {
    auto host = create_mirror_view(wall);
    host(5) = 9;  // also
    if (fixed) deep_copy(wall, host);
  }
  int sum = 0;
  parallel_reduce("walls", N, KOKKOS_LAMBDA(int i, int& part) { part += wall(i); }, sum);  // error: stale-mirror (5)
  print(sum);
}

BUG(copy_goes_the_wrong_way) {
  Ints result = ramp("result");
  auto host = create_mirror_view(result);
  fixed ? deep_copy(host, result) : deep_copy(result, host);  // also
  print(host(8));  // error: stale-mirror swap the arguments
}

BUG(copy_goes_over_newer_data) {
  Ints state("state", N);
  auto host = create_mirror_view(state);
  parallel_for("step", N, KOKKOS_LAMBDA(int i) { state(i) = 3; });  // also
  if (fixed) deep_copy(host, state);
  host(0) = 1;
  deep_copy(state, host);  // also
  int sum = 0;
  parallel_reduce("use", N, KOKKOS_LAMBDA(int i, int& part) { part += state(i); }, sum);  // error: stale-mirror over newer
  print(sum);
}

BUG(mirror_of_a_subview_is_old) {
  Kokkos::View<int**> table("table", 50, 3);
  auto column = Kokkos::subview(table, Kokkos::ALL, 1);
  auto host = create_mirror_view(column);
  parallel_for("rows", 50, KOKKOS_LAMBDA(int i) { table(i, fixed ? 2 : 1) = 6; });  // also
  print(host(4));  // error: stale-mirror "table"
}

BUG(only_a_part_is_downloaded) {
  Ints field = ramp("field");
  auto host = create_mirror_view(field);
  const auto part = std::make_pair(0, fixed ? N : N / 2);
  deep_copy(Kokkos::subview(host, part), Kokkos::subview(field, part));
  print(host(1));
  print(host(N - 1));  // error: stale-mirror (999)
}

BUG(device_mirror_of_a_host_view_is_not_filled) {
  HostInts input("input", N);
  input(2) = 7;
  auto device = create_mirror_view(Kokkos::DefaultExecutionSpace(), input);
  if (fixed) deep_copy(device, input);
  int sum = 0;
  parallel_reduce("use", N, KOKKOS_LAMBDA(int i, int& part) { part += device(i); }, sum);  // error: stale-mirror (2)
  print(sum);
}

BUG(second_mirror_misses_the_edit_of_the_first) {
  Ints flags("flags", N);
  auto one = create_mirror_view(flags), other = create_mirror_view(flags);
  one(1) = 1;  // also
  deep_copy(flags, one);
  if (fixed) deep_copy(other, flags);
  print(other(1));  // error: stale-mirror
}

BUG(old_mirror_is_written_to_a_file) {
  Ints dump = ramp("dump");
  auto host = create_mirror_view(dump);
  if (fixed) deep_copy(host, dump);
  print(std::fwrite(host.data(), sizeof(int), N, std::tmpfile()));  // error: stale-mirror
}

BUG(host_kernel_reads_an_old_mirror) {
  Ints load = ramp("load");
  auto host = create_mirror_view(load);
  if (fixed) deep_copy(host, load);
  int sum = 0;
  parallel_reduce("weigh", HostRange(0, N), [=](int i, int& part) { part += host(i); }, sum);  // error: stale-mirror "weigh"
  print(sum);
}

BUG(mirror_of_a_dynamic_rank_is_not_filled) {
  Kokkos::DynRankView<int> any("any", 4, 5);
  deep_copy(any, 2);
  auto host = create_mirror_view(any);
  if (fixed) deep_copy(host, any);
  print(host(1, 2));  // error: stale-mirror
}

OK(snapshot_is_meant_to_be_old) {
  Ints level = ramp("level");
  auto before = Kokkos::create_mirror(level);
  deep_copy(before, level);
  set_ramp(level, 50);
  print(before(3));
}

OK(old_mirror_is_read_where_it_is_the_same) {
  Ints level = ramp("level");
  auto host = Kokkos::create_mirror_view_and_copy(Kokkos::HostSpace(), level);
  set_ramp(level, 1);
  set_ramp(Kokkos::subview(level, std::make_pair(10, 20)), 0);
  print(host(9) + host(20));
}

OK(each_side_keeps_to_its_bytes_of_a_word) {
  Kokkos::View<char*> marks("marks", 8);
  auto host = create_mirror_view(marks);
  host(0) = 1;
  parallel_for("mark", 1, KOKKOS_LAMBDA(int) { marks(1) = 2; });
  print(host(0) + host(2));
}

OK(upload_covers_a_dead_rest) {
  Ints list = ramp("list");
  auto host = create_mirror_view(list);
  for (int i = 0; i < 10; ++i) host(i) = -i;
  deep_copy(list, host);
  print_sum(Kokkos::subview(list, std::make_pair(0, 10)));
}

OK(both_are_resized_and_then_copied) {
  Ints list = ramp("list");
  auto host = create_mirror_view(list);
  Kokkos::resize(list, 2 * N);
  Kokkos::resize(host, 2 * N);
  deep_copy(host, list);
  print(host(7));
}

OK(threads_use_views_of_their_own) {
  std::vector<std::thread> threads;
  std::vector<int> sums(4);
  for (int& sum : sums) {
    threads.emplace_back([&sum, view = ramp("own")] {
      auto host = create_mirror_view(Kokkos::WithoutInitializing, view);
      for (int step = 0; step < 20; ++step) {
        deep_copy(host, view);
        for (int i = 0; i < N; ++i) sum += host(i)++;
        deep_copy(view, host);
        set_ramp(view, step);
      }
    });
  }
  for (std::thread& thread : threads) thread.join();
  for (int sum : sums) print(sum);
}

BUG(cleared_side_is_read) {
  Dual rain("rain", N);
  set_ramp(rain.view_device(), 1);
  rain.modify_device();
  if (fixed) rain.sync_host();
  rain.clear_sync_state();  // also
  print(rain.view_host()(3));  // warning: stale-read clear_sync_state()
}

BUG(write_after_a_resize_is_not_marked) {
  Dual tags("tags", 1);
  tags.resize(N);
  if (fixed) tags.sync_host();
  tags.view_host()(3) = 7;  // also
  if (fixed) tags.modify_host();
  tags.sync_host();  // also
  print(tags.view_host()(3));  // error: unmarked-write a sync overwrote it
}

BUG(one_of_many_dual_views_inside_a_view_is_not_synced) {
  constexpr int many = 7000;
  Kokkos::View<Dual*, Kokkos::HostSpace> all("all", many);
  for (int i = 0; i < many; ++i) all(i) = Dual("inner", 2);
  Dual& last = all(many - 1);
  set_ramp(last.view_device(), 1);
  last.modify_device();
  if (fixed) last.sync_host();
  print(last.view_host()(1));  // error: stale-read "inner"(1)
  for (int i = 0; i < many; ++i) all(i) = Dual();
}

// Kokkos aborts from 4.7 on, where this is an error.
BUG(both_sides_are_marked) {
  Dual tide("tide", N);
  tide.modify_device();  // also
  if (fixed) tide.sync_host();
  tide.modify_host();  // warning: discarded-update Kokkos aborts
}
