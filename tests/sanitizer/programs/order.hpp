// What the cases of fences, races, teams and messages share.
//
// The mark of a finding is on the later of its two accesses, in the order in which the fake GPU runs them.
#pragma once

#include "case.hpp"

using Gpu = Kokkos::DefaultExecutionSpace;
using Range = Kokkos::RangePolicy<Gpu>;
using Shared = Kokkos::View<int*, Kokkos::SharedSpace>;
using Pinned = Kokkos::View<int*, Kokkos::SharedHostPinnedSpace>;
using Kokkos::atomic_add, Kokkos::parallel_scan, Kokkos::PerTeam, Kokkos::single, Kokkos::TeamThreadRange;

constexpr int WARP = 32;
constexpr int RAMP_SUM = N * (N + 1) / 2;

// A real GPU waits here for some milliseconds, so that it takes the order that shows a bug. The fake GPU does not wait.
KOKKOS_INLINE_FUNCTION void stall([[maybe_unused]] bool when = true, [[maybe_unused]] int cycles = 20'000'000) {
#ifdef __CUDA_ARCH__
  if (when)
    for (const auto start = clock64(); clock64() - start < cycles;) __nanosleep(1000);
  asm volatile("" ::: "memory");
#endif
}

KOKKOS_INLINE_FUNCTION int late(int value, bool when = true) {
  stall(when);
  return value;
}

// Work that is queued on the instance after this call starts late.
inline void keep_busy(const Gpu& gpu) {
  parallel_for("busy", Range(gpu, 0, 1), KOKKOS_LAMBDA(int) { stall(); });
}

inline auto two_instances() { return Kokkos::Experimental::partition_space(Gpu(), 1, 1); }

// Each case states its right result, so that a run on a real GPU needs no reference.
[[gnu::noinline]] inline void expect(double value, double right) {
  print(value);
  if (value != right) std::printf("wrong: the right value is %.17g\n", right);
}

// The pointer lets views of all memory spaces share one kernel, which saves compile time.
inline int sum_on_gpu(const int* values, int count) {
  int sum = 0;
  parallel_reduce("sum", count, KOKKOS_LAMBDA(int i, int& part) { part += values[i]; }, sum);
  return sum;
}

template <class View>
void expect_sum(const View& view, int right) {
  Kokkos::fence();
  expect(sum_on_gpu(view.data(), view.size()), right);
}
