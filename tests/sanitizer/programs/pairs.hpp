// A host view and a device view that are made as a pair by hand, so that Kokkos does not know them as mirrors.
#pragma once

#include "case.hpp"

BUG(counter_is_not_downloaded_to_its_handmade_mirror) {
  Ints counts("step:counts", 2);
  HostInts host("step:counts_mirror", 2);
  parallel_for("count", N, KOKKOS_LAMBDA(int i) { Kokkos::atomic_inc(&counts(i % 2)); });
  if (fixed) deep_copy(host, counts);
  print(host(1));  // error: stale-mirror which was never copied to it
}

BUG(download_replaces_what_was_never_uploaded) {
  Ints state("state", 2);
  HostInts host("state_mirror", 2);
  print_sum(state);
  host(0) = 500;  // also
  if (fixed) deep_copy(state, host);
  parallel_for("count", N, KOKKOS_LAMBDA(int) { Kokkos::atomic_inc(&state(1)); });
  deep_copy(host, state);
  print(host(0));  // error: stale-mirror replaced a value that never went there
}

BUG(table_is_built_on_the_host_and_never_uploaded) {
  Ints table;
  {
    HostInts built("entries", N);  // also
    for (int i = 0; i < N; ++i) built(i) = i;
    table = Ints("graph.entries", N);
    if (fixed) deep_copy(table, built);
  }
  long sum = 0;
  parallel_reduce("sum", N, KOKKOS_LAMBDA(int i, long& part) { part += table(i); }, sum);  // error: stale-mirror "entries"
  print(sum);
}

OK(reference_is_summed_beside_the_result) {
  Ints result("sum_device", N);
  HostInts reference("sum_host", N);
  parallel_for("add", N, KOKKOS_LAMBDA(int i) { result(i) += 2; });
  for (int i = 0; i < N; ++i) reference(i) += 2;
  print(reference(3));
  print_sum(result);
}

OK(input_is_kept_in_a_mirror_of_its_own) {
  Ints view("view", N);
  auto input = Kokkos::create_mirror(view);
  input(3) = 7;
  deep_copy(view, input);
  set_ramp(view, 10);
  print(input(3));
}

OK(handmade_mirror_resets_its_view_and_holds_a_flag) {
  Ints counts("counts", 2), again("again", 1);
  HostInts start("counts_mirror", 2), host("again_mirror", 1);
  start(0) = 5;
  for (int step = 0; step < 3; ++step) {
    deep_copy(counts, start);
    parallel_for("count", N, KOKKOS_LAMBDA(int i) { Kokkos::atomic_inc(&counts(i % 2)); });
    for (host(0) = 1; host(0); deep_copy(host, again)) print_sum(counts);
  }
}

inline void count_down(Ints view, bool is_apart) {
  auto host = is_apart ? Kokkos::create_mirror(view) : create_mirror_view(view);
  deep_copy(host, view);
  host(0) -= 1;  // warning: stale-mirror if they are scratch
  print(host(0));
}

BUG(each_call_edits_a_mirror_of_its_own) {
  Ints view = ramp("view");
  for (int call = 0; call < 2; ++call) count_down(view, fixed);
}
