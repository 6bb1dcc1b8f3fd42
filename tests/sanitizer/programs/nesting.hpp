// Nested loops that only a part of a team reaches, and the variables of vector lanes.
#pragma once

#include "teams.hpp"

#include <Kokkos_NestedSort.hpp>
#include <Kokkos_Random.hpp>

using Kokkos::TeamVectorRange;

BUG(only_the_first_thread_reaches_a_team_loop) {
  Ints mark("mark", THREADS);
  parallel_for("mark", Teams(1, THREADS), KOKKOS_LAMBDA(const Team& team) {
    if (fixed || team.team_rank() == 0)
      parallel_for(TeamThreadRange(team, THREADS), [&](int j) { mark(j) = 1; });  // error: divergent-barrier thread 1 of team 0 did not reach
  });
  expect_sum(mark, THREADS);
}

BUG(vector_loop_is_inside_a_single) {
  Ints mark("mark", LANES);
  parallel_for("mark", Teams(1, 1, LANES), KOKKOS_LAMBDA(const Team& team) {
    const auto all = [&] { parallel_for(ThreadVectorRange(team, LANES), [&](int j) { mark(j) = 1; }); };  // error: divergent-barrier inside a single(PerThread)
    fixed ? all() : single(PerThread(team), all);
  });
  expect_sum(mark, LANES);
}

BUG(loop_over_threads_and_lanes_has_no_barrier_at_its_end) {
  Ints value("value", THREADS), mirrored("mirrored", THREADS);
  parallel_for("mirror", Teams(1, THREADS / LANES, LANES), KOKKOS_LAMBDA(const Team& team) {
    parallel_for(TeamVectorRange(team, int(THREADS)), [&](int j) { value(j) = late(j + 1, j < WARP); });  // error: missing-barrier
    if (fixed) team.team_barrier();
    parallel_for(TeamVectorRange(team, int(THREADS)), [&](int j) { mirrored(j) = value(THREADS - 1 - j); });  // also
  });
  expect_sum(mirrored, THREADS_SUM);
}

BUG(each_lane_stores_its_own_part_of_a_sum) {
  Ints total("total", 1);
  parallel_for("sum", Teams(1, 1, LANES), KOKKOS_LAMBDA(const Team& team) {
    int sum = 0;
    if (fixed)
      parallel_reduce(ThreadVectorRange(team, THREADS), [&](int j, int& part) { part += j + 1; }, sum);
    else
      parallel_for(ThreadVectorRange(team, THREADS), [&](int j) { sum += j + 1; });  // error: private-variable lane 1
    total(0) = sum;  // also
  });
  expect_sum(total, THREADS_SUM);
}

BUG(single_takes_a_flag_that_another_lane_has_set) {
  Ints value = ramp("value"), answer("answer", 1);
  parallel_for("search", Teams(1, 1, LANES), KOKKOS_LAMBDA(const Team& team) {
    int found = 0;
    if (fixed)
      parallel_reduce(ThreadVectorRange(team, N), [&](int j, int& part) { part += value(j) == 4; }, found);
    else
      parallel_for(ThreadVectorRange(team, N), [&](int j) { if (value(j) == 4) found = 1; });  // error: private-variable single(PerThread)
    single(PerThread(team), [&] { answer(0) = found; });  // also
  });
  expect_sum(answer, 1);
}

BUG(single_sets_a_variable_that_all_threads_read) {
  Ints value = ramp("value"), copy("copy", THREADS);
  parallel_for("spread", Teams(1, THREADS), KOKKOS_LAMBDA(const Team& team) {
    int chosen = 0;
    single(PerTeam(team), [&] { chosen = value(4); });  // error: private-variable broadcasts it
    if (fixed) team.team_broadcast(chosen, 0);
    parallel_for(TeamThreadRange(team, THREADS), [&](int j) { copy(j) = chosen; });  // also
  });
  expect_sum(copy, 5 * THREADS);
}

BUG(lanes_share_a_local_array) {
  Ints value = ramp("value"), mirrored("mirrored", LANES);
  parallel_for("mirror", Teams(1, 1, LANES), KOKKOS_LAMBDA(const Team& team) {
    int local[LANES] = {};
    parallel_for(ThreadVectorRange(team, LANES), [&](int j) { local[j] = value(j); });  // error: private-variable lacks the value
    parallel_for(ThreadVectorRange(team, LANES), [&](int j) { mirrored(j) = local[fixed ? j : LANES - 1 - j]; });  // also
  });
  expect_sum(mirrored, LANES * (LANES + 1) / 2);
}

KOKKOS_INLINE_FUNCTION int sum_over(const Team& team) {
  int sum = 0;
  parallel_reduce(TeamThreadRange(team, THREADS), [](int j, int& part) { part += j + 1; }, sum);
  return sum;
}

BUG(every_thread_contributes_the_sum_of_its_team) {
  int total = 0;
  parallel_reduce("total", Teams(2, THREADS), KOKKOS_LAMBDA(const Team& team, int& part) {
    const int sum = sum_over(team);
    if (!fixed || team.team_rank() == 0) part += sum;  // error: missing-single 64 times
  }, total);
  expect(total, 2 * THREADS_SUM);
}

BUG(every_thread_adds_the_sum_of_its_team_atomically) {
  Ints total("total", 1);
  parallel_for("total", Teams(2, THREADS), KOKKOS_LAMBDA(const Team& team) {
    const int sum = sum_over(team);
    if (!fixed || team.team_rank() == 0) atomic_add(&total(0), sum);  // error: missing-single which every thread has
  });
  expect_sum(total, 2 * THREADS_SUM);
}

OK(every_thread_offers_the_sum_of_its_team_as_the_largest) {
  int largest = 0;
  parallel_reduce("largest", Teams(2, THREADS), KOKKOS_LAMBDA(const Team& team, int& part) {
    part = Kokkos::max(part, sum_over(team));
  }, Kokkos::Max<int>(largest));
  expect(largest, THREADS_SUM);
}

OK(nested_reduction_over_two_dimensions_joins_the_lanes) {
  Ints total("total", 1);
  parallel_for("count", Teams(1, 4, LANES), KOKKOS_LAMBDA(const Team& team) {
    int count = 0;
    parallel_reduce(Kokkos::TeamVectorMDRange<Kokkos::Rank<2>, Team>(team, 9, 11), [](int, int, int& part) { ++part; }, count);
    total(0) = count;
  });
  expect_sum(total, 9 * 11);
}

OK(last_store_of_each_team_is_one_value_in_scratch) {
  parallel_for("store", teams_with_a_tile(3), KOKKOS_LAMBDA(const Team& team) { Scratch(team.team_scratch(0), 1)(0) = 7; });
  print(0);
}

OK(each_lane_adds_its_own_sum_atomically) {
  Ints total("total", 1);
  parallel_for("sum", Teams(2, 1, LANES), KOKKOS_LAMBDA(const Team& team) {
    int sum = 0;
    parallel_for(ThreadVectorRange(team, THREADS), [&](int j) { sum += j + 1; });
    atomic_add(&total(0), sum);
  });
  expect_sum(total, 2 * THREADS_SUM);
}

OK(lanes_go_into_a_vector_loop_together) {
  Ints row("row", 4 * LANES), total("total", 4);
  parallel_for("scale", Teams(2, 2, LANES), KOKKOS_LAMBDA(const Team& team) {
    const int own = 2 * team.league_rank() + team.team_rank();
    int index = 0;
    total(own) = 1;
    total(own) *= 2;
    parallel_for(ThreadVectorRange(team, LANES), [&](int j) { row(index = own * LANES + j) = 3 * (j + 1); });
    const int pivot = row(own * LANES);
    parallel_for(ThreadVectorRange(team, LANES), [&](int j) { atomic_add(&total(own), row(own * LANES + j) /= pivot); });
    index = own;
    single(PerThread(team), [&] { total(index) -= 2; });
  });
  expect_sum(total, 4 * LANES * (LANES + 1) / 2);
}

OK(lanes_scan_sort_and_draw_numbers) {
  constexpr int LENGTH = 21;
  Ints keys("keys", LENGTH), offsets("offsets", LENGTH), next("next", 1), slots("slots", 4);
  Kokkos::Random_XorShift64_Pool<> pool(1);
  parallel_for("order", Teams(1, 1, LANES), KOKKOS_LAMBDA(const Team& team) {
    auto generator = pool.get_state();
    parallel_for(ThreadVectorRange(team, LENGTH), [&](int j) { keys(j) = LENGTH - j + generator.urand(1); });
    pool.free_state(generator);
    Kokkos::Experimental::sort_thread(team, keys);
    parallel_scan(ThreadVectorRange(team, LENGTH), [&](int j, int& before, bool is_final) {
      if (is_final) offsets(j) = before;
      before += keys(j);
    });
  });
  parallel_for("claim", Teams(2, 2, LANES), KOKKOS_LAMBDA(const Team& team) {
    int slot = 0;
    single(PerThread(team), [&](int& own) { own = Kokkos::atomic_fetch_add(&next(0), 1); }, slot);
    slots(slot) = slot + 1;
  });
  expect_sum(offsets, (LENGTH - 1) * LENGTH * (LENGTH + 1) / 6);
  expect_sum(slots, 10);
}

BUG(scan_counts_atomically_in_every_pass) {
  Ints calls("calls", 1);
  parallel_scan("count", N, KOKKOS_LAMBDA(int, int& before, bool is_final) {
    if (is_final || !fixed) atomic_add(&calls(0), 1);  // error: race final, is true
    ++before;
  });
  expect_sum(calls, N);
}
