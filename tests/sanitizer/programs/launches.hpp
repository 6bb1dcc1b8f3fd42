// Launches that CUDA refuses. Each throws, and `main` prints what it says.
#pragma once

#include "case.hpp"

inline Teams with_scratch(int threads, int bytes) { return Teams(1, threads).set_scratch_size(0, Kokkos::PerTeam(bytes)); }

BUG(too_much_fast_scratch) {
  print(Teams::scratch_size_max(0));
  parallel_for("stage", with_scratch(512, fixed ? 40936 : 46000), KOKKOS_LAMBDA(const Team&) {});  // error: launch-limit 40936
}

BUG(fast_scratch_fits_only_a_small_team) {
  parallel_for("stage", with_scratch(32, fixed ? 40936 : 45000), KOKKOS_LAMBDA(const Team&) {});  // warning: launch-limit 40936
}

BUG(too_many_threads_and_lanes) {
  print(Teams(1, fixed ? 32 : 64, 32).team_size());  // error: launch-limit above 1024
}

BUG(team_is_above_its_launch_bounds) {
  using Bounded = Kokkos::TeamPolicy<Kokkos::LaunchBounds<64>>;
  parallel_for("bounded", Bounded(1, fixed ? 64 : 128), KOKKOS_LAMBDA(const Team&) {});  // error: launch-limit may have 64
}

BUG(tile_is_too_large) {
  const int side = fixed ? 32 : 64;
  const Kokkos::MDRangePolicy<Kokkos::Rank<2>> tiles({0, 0}, {100, 100}, {side, side});
  parallel_for("tiles", tiles, KOKKOS_LAMBDA(int, int) {});  // error: launch-limit 4096
}

struct Histogram {
  using value_type = int[];
  int value_count = 3;

  KOKKOS_FUNCTION void operator()(const Team& team, value_type bins) const { bins[team.team_rank() % 3] += 1; }
};

BUG(array_is_reduced_with_lanes) {
  int bins[3];
  parallel_reduce("bins", Teams(2, 32, fixed ? 1 : 4), Histogram(), bins);  // error: launch-limit vector length
  print(bins[0]);
}

BUG(array_is_reduced_over_an_odd_team) {
  int bins[3];
  parallel_reduce("bins", Teams(2, fixed ? 64 : 48), Histogram(), bins);  // error: launch-limit power of two
  print(bins[0]);
}

OK(kokkos_chooses_the_tile_and_the_team) {
  int count = 0, bins[3];
  const Kokkos::MDRangePolicy<Kokkos::Rank<2>> all({0, 0}, {3000, 4});
  parallel_reduce("count", all, KOKKOS_LAMBDA(int, int, int& part) { ++part; }, count);
  parallel_reduce("bins", Teams(2, Kokkos::AUTO), Histogram(), bins);
  print(count + bins[0]);
}
