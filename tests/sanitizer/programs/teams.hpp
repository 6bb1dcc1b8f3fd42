// The threads of a team, and the vector lanes of a thread.
#pragma once

#include "order.hpp"

using Kokkos::PerThread, Kokkos::ThreadVectorRange;

// A team has two warps, since the threads of one warp seldom drift apart.
constexpr int THREADS = 2 * WARP;
constexpr int THREADS_SUM = THREADS * (THREADS + 1) / 2;
constexpr int LANES = 8;

inline Teams teams_with_a_tile(int teams) {
  return Teams(teams, THREADS).set_scratch_size(0, PerTeam(Scratch::shmem_size(THREADS)));
}

BUG(second_loop_reads_what_another_thread_wrote_in_the_first) {
  Ints square("square", THREADS), step("step", THREADS);
  parallel_for("differences", Teams(1, THREADS), KOKKOS_LAMBDA(const Team& team) {
    parallel_for(TeamThreadRange(team, THREADS), [&](int j) { square(j) = late((j + 1) * (j + 1), j < WARP); });  // also
    if (fixed) team.team_barrier();
    parallel_for(TeamThreadRange(team, THREADS), [&](int j) {
      step(j) = square(j) - (j > 0 ? square(j - 1) : 0);  // error: missing-barrier
    });
  });
  expect_sum(step, THREADS * THREADS);
}

// The early read finds scratch that nothing has written, but the cause is the barrier.
BUG(tree_of_sums_starts_before_its_leaves_are_stored) {
  Ints pulled("pulled", 2);
  parallel_for("pull", teams_with_a_tile(2), KOKKOS_LAMBDA(const Team& team) {
    Scratch tile(team.team_scratch(0), THREADS);
    const int me = team.team_rank();
    tile(me) = late(me + 1, me >= WARP);  // error: missing-barrier
    if (fixed) team.team_barrier();
    for (int half = THREADS / 2; half > 0; half /= 2) {
      if (me < half) tile(me) += tile(me + half);  // also
      team.team_barrier();
    }
    if (me == 0) pulled(team.league_rank()) = tile(0);
  });
  expect_sum(pulled, 2 * THREADS_SUM);
}

BUG(tile_is_refilled_while_a_thread_reads_it) {
  Ints sum("sum", THREADS);
  parallel_for("tiles", teams_with_a_tile(1), KOKKOS_LAMBDA(const Team& team) {
    Scratch tile(team.team_scratch(0), THREADS);
    const int me = team.team_rank();
    for (int round = 1; round <= 2; ++round) {
      tile(me) = round;  // error: missing-barrier
      team.team_barrier();
      sum(me) += tile(late(THREADS - 1, me < WARP));  // also
      if (fixed) team.team_barrier();
    }
  });
  expect_sum(sum, 3 * THREADS);
}

BUG(single_is_taken_for_a_barrier) {
  Ints scaled("scaled", THREADS);
  parallel_for("scale", teams_with_a_tile(1), KOKKOS_LAMBDA(const Team& team) {
    Scratch pivot(team.team_scratch(0), 1);
    single(PerTeam(team), [&] { pivot(0) = late(13); });  // also
    if (fixed) team.team_barrier();
    scaled(team.team_rank()) = pivot(0);  // error: missing-barrier
  });
  expect_sum(scaled, 13 * THREADS);
}

BUG(every_thread_adds_the_sum_of_its_team) {
  Ints energy("energy", 2);
  parallel_for("energy", Teams(2, THREADS), KOKKOS_LAMBDA(const Team& team) {
    int sum = 0;
    parallel_reduce(TeamThreadRange(team, 100), [](int, int& part) { ++part; }, sum);
    stall(team.team_rank() >= WARP);
    if (fixed) single(PerTeam(team), [&] { energy(team.league_rank()) += sum; });
    else energy(team.league_rank()) += sum;  // error: missing-single
  });
  expect_sum(energy, 2 * 100);
}

BUG(threads_fill_a_histogram_in_scratch) {
  Ints counts("counts", THREADS);
  parallel_for("bin", teams_with_a_tile(1), KOKKOS_LAMBDA(const Team& team) {
    Scratch bins(team.team_scratch(0), THREADS);
    bins(team.team_rank()) = 0;
    team.team_barrier();
    parallel_for(TeamThreadRange(team, 200), [&](int j) {
      if (fixed) atomic_add(&bins(j % 5), 1);
      else bins(j % 5) += 1;  // error: race
    });
    team.team_barrier();
    counts(team.team_rank()) = bins(team.team_rank());
  });
  expect_sum(counts, 200);
}

BUG(lanes_add_to_one_element) {
  Ints row("row", 4);
  parallel_for("rows", Teams(1, 4, LANES), KOKKOS_LAMBDA(const Team& team) {
    parallel_for(ThreadVectorRange(team, 20), [&](int k) {
      if (fixed) atomic_add(&row(team.team_rank()), k + 1);
      else row(team.team_rank()) += k + 1;  // error: race
    });
  });
  expect_sum(row, 4 * 210);
}

// On a GPU, the second warp passes the last barrier when the first reaches the one in the branch.
BUG(barrier_is_in_a_branch_of_some_threads) {
  Ints cell("cell", THREADS), mirrored("mirrored", THREADS);
  parallel_for("branch", Teams(1, THREADS), KOKKOS_LAMBDA(const Team& team) {
    const int me = team.team_rank();
    if (fixed || me < WARP) team.team_barrier();  // error: divergent-barrier
    cell(me) = late(me + 1, me < WARP);
    team.team_barrier();
    mirrored(me) = cell(THREADS - 1 - me);
  });
  expect_sum(mirrored, THREADS_SUM);
}

BUG(idle_threads_return_before_a_reduction) {
  Ints total("total", 1);
  parallel_for("leave", Teams(1, THREADS), KOKKOS_LAMBDA(const Team& team) {
    if (!fixed && team.team_rank() >= WARP) return;
    int sum = 0;
    parallel_reduce(TeamThreadRange(team, THREADS), [](int j, int& part) { part += j + 1; }, sum);  // error: divergent-barrier
    single(PerTeam(team), [&] { total(0) = sum; });
  });
  expect_sum(total, THREADS_SUM);
}

BUG(every_lane_repeats_an_atomic_update) {
  Ints total("total", 1);
  parallel_for("rows", Teams(2, 4, LANES), KOKKOS_LAMBDA(const Team& team) {
    parallel_for(TeamThreadRange(team, 10), [&](int) {
      int sum = 0;
      parallel_reduce(ThreadVectorRange(team, 20), [](int, int& part) { ++part; }, sum);
      if (fixed) single(PerThread(team), [&] { atomic_add(&total(0), sum); });
      else atomic_add(&total(0), sum);  // error: missing-single
    });
  });
  expect_sum(total, 2 * 10 * 20);
}

// Lanes that stay in step all store the same sum, which hides the next bug.
KOKKOS_INLINE_FUNCTION void stall_other_lanes() {
#ifdef __CUDA_ARCH__
  stall(threadIdx.x > 0);
#endif
}

BUG(every_lane_repeats_a_plain_update) {
  Ints row("row", 4);
  parallel_for("rows", Teams(1, 4, LANES), KOKKOS_LAMBDA(const Team& team) {
    int sum = 0;
    parallel_reduce(ThreadVectorRange(team, 20), [](int, int& part) { ++part; }, sum);
    stall_other_lanes();
    if (fixed) single(PerThread(team), [&] { row(team.team_rank()) += sum; });
    else row(team.team_rank()) += sum;  // warning: missing-single while its lanes stay in step
  });
  expect_sum(row, 4 * 20);
}

BUG(single_stores_a_local_that_each_thread_counted_in) {
  Ints pairs("pairs", 2);
  parallel_for("pairs", Teams(2, THREADS), KOKKOS_LAMBDA(const Team& team) {
    int count = 0;
    parallel_for(TeamThreadRange(team, 100), [&](int j) { count += j % 2 + 1; });  // error: private-variable
    if (fixed) team.team_reduce(Kokkos::Sum<int>(count));
    single(PerTeam(team), [&] { pairs(team.league_rank()) = count; });
  });
  expect_sum(pairs, 2 * 150);
}

BUG(reduction_takes_a_local_that_one_lane_set) {
  int rows = 0;
  parallel_reduce("search", Teams(3, 1, LANES), KOKKOS_LAMBDA(const Team& team, int& part) {
    int found = 0;
    if (fixed) {
      parallel_reduce(ThreadVectorRange(team, 20), [](int k, int& hits) { hits += k == 13; }, found);
    } else {
      parallel_for(ThreadVectorRange(team, 20), [&](int k) {
        if (k == 13) found = 1;  // error: private-variable
      });
    }
    part += found;
  }, rows);
  expect(rows, 3);
}

OK(each_thread_adds_its_own_local_atomically) {
  Ints pairs("pairs", 2);
  parallel_for("pairs", Teams(2, THREADS), KOKKOS_LAMBDA(const Team& team) {
    int count = 0;
    parallel_for(TeamThreadRange(team, 100), [&](int j) { count += j % 2 + 1; });
    atomic_add(&pairs(team.league_rank()), count);
  });
  expect_sum(pairs, 2 * 150);
}

// Two loops over one range give each index to the same thread.
OK(thread_reads_its_own_elements_without_a_barrier) {
  Ints cell("cell", 100);
  parallel_for("twice", Teams(1, THREADS), KOKKOS_LAMBDA(const Team& team) {
    parallel_for(TeamThreadRange(team, 100), [&](int j) { cell(j) = late(j + 1, j < WARP); });
    parallel_for(TeamThreadRange(team, 100), [&](int j) { cell(j) *= 2; });
  });
  expect_sum(cell, 100 * 101);
}

OK(single_hands_its_value_to_the_team) {
  Ints next("next", 1), cell("cell", 2 * THREADS);
  parallel_for("claim", Teams(2, THREADS), KOKKOS_LAMBDA(const Team& team) {
    int first = 0;
    single(PerTeam(team), [&](int& claimed) { claimed = Kokkos::atomic_fetch_add(&next(0), late(THREADS)); }, first);
    cell(first + team.team_rank()) += team.team_rank() + 1;
  });
  expect_sum(cell, 2 * THREADS_SUM);
}

OK(whole_teams_pass_different_numbers_of_barriers) {
  Ints turns("turns", 3);
  parallel_for("turns", Teams(3, THREADS), KOKKOS_LAMBDA(const Team& team) {
    const int rounds = team.league_rank();
    if (rounds == 0) return;
    for (int round = 0; round < rounds; ++round) {
      if (team.team_rank() == round * WARP) turns(rounds) = late(turns(rounds) + 1);
      team.team_barrier();
    }
  });
  expect_sum(turns, 3);
}

OK(all_threads_and_lanes_store_one_sum) {
  Ints total("total", 2);
  parallel_for("store", Teams(2, 8, LANES), KOKKOS_LAMBDA(const Team& team) {
    int sum = 0;
    parallel_reduce(Kokkos::TeamVectorRange(team, 100), [](int, int& part) { ++part; }, sum);
    total(team.league_rank()) = sum;
  });
  expect_sum(total, 2 * 100);
}

// Kokkos takes the value of each thread once, however many lanes have computed it.
OK(lanes_repeat_only_local_work) {
  Ints cell("cell", 10 * 20);
  int total = 0;
  parallel_reduce("rows", Teams(1, 4, LANES), KOKKOS_LAMBDA(const Team& team, int& part) {
    parallel_for(TeamThreadRange(team, 10), [&](int j) {
      int sum = 0;
      parallel_for(ThreadVectorRange(team, 20), [&](int k) { cell(20 * j + k) += k + 1; });
      parallel_reduce(ThreadVectorRange(team, 20), [&](int k, int& lane) { lane += cell(20 * j + k); }, sum);
      part += sum;
    });
  }, total);
  expect(total, 10 * 210);
}
