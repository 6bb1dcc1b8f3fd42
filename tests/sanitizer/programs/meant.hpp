// Races that may be meant, and runs so long that their launches are sampled. Their results are right on any GPU.
#pragma once

#include "order.hpp"

BUG(iterations_stop_early_at_a_flag) {
  Ints value = ramp("value"), found("found", 1);
  parallel_for("search", N, KOKKOS_LAMBDA(int i) {
    if (!fixed && found(0)) return;  // also
    if (value(i) % 100 == 0) found(0) = 1;  // warning: race it looks like a flag
  });
  expect_sum(found, 1);
}

BUG(kernel_asks_to_be_repeated_with_more_room) {
  Ints need = ramp("need"), status("status", 2);
  auto on_host = create_mirror_view(status);
  do {
    const int room = on_host(1);
    deep_copy(Kokkos::subview(status, 0), 0);
    parallel_for("fill", N, KOKKOS_LAMBDA(int i) {
      if (need(i) <= room) return;
      status(0) = 1;
      fixed ? Kokkos::atomic_max(&status(1), need(i) + 1) : void(status(1) = need(i) + 1);  // warning: race repeat the kernel
    });
    deep_copy(on_host, status);
  } while (on_host(0));
  expect(on_host(1), N + 1);
}

BUG(host_makes_room_for_a_racing_maximum) {
  Ints need = ramp("need"), list("list", 1), most("most", 1);
  for (int wanted = 1; wanted;) {
    list = Ints("list", wanted);
    deep_copy(most, 0);
    parallel_for("fill", N, KOKKOS_LAMBDA(int i) {
      if (need(i) <= list.extent_int(0)) list(i) = i;
      else if (fixed) Kokkos::atomic_max(&most(0), need(i));
      else most(0) = Kokkos::max(most(0), need(i));  // warning: race ran the kernel again
    });
    deep_copy(wanted, Kokkos::subview(most, 0));
  }
  expect(list.size(), N);
}

BUG(racing_maximum_is_the_result_of_each_step) {
  Ints speed = ramp("speed"), most("most", 1);
  for (int step = 0; step < 3; ++step) {
    parallel_for("fastest", N, KOKKOS_LAMBDA(int i) {
      if (fixed) Kokkos::atomic_max(&most(0), speed(i));
      else most(0) = Kokkos::max(most(0), speed(i));  // error: race
    });
  }
}

BUG(idle_iterations_read_the_first_element) {
  Ints value = ramp("value"), old("old", 2 * N);
  parallel_for("double", 2 * N, KOKKOS_LAMBDA(int i) {
    if (fixed && i >= N) return;
    old(i) = value(i < N ? i : 0);  // warning: race placeholder
    if (i < N) value(i) = 2 * old(i);  // also
  });
  expect_sum(value, 2 * RAMP_SUM);
}

// Kernels of this size soon use up what is checked in full.
constexpr int LARGE = 1 << 19, LAST_STEP = 12;

BUG(fence_is_missing_only_after_the_last_of_many_steps) {
  Ints field("field", LARGE);
  Shared probe("probe", N);
  for (int step = 1; step <= LAST_STEP; ++step) {
    parallel_for("step", LARGE, KOKKOS_LAMBDA(int i) {
      field(i) += 1;
      if (i / N == 7) probe(i % N) = step;  // also
    });
    if (fixed || step < LAST_STEP) Kokkos::fence();
    if (step >= LAST_STEP - 1) expect(probe(N / 2), step);  // error: missing-fence
  }
}

// The word `fixed` turns the race on, in a launch that the default does not check for races.
OK(race_is_in_the_last_of_many_steps) {
  Ints field("field", LARGE);
  for (int step = 1; step <= LAST_STEP; ++step) {
    parallel_for("step", LARGE, KOKKOS_LAMBDA(int i) { field(step == LAST_STEP && fixed ? i / 2 : i) += 1; });
  }
}
