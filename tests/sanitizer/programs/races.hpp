// Iterations or teams of one launch use the same bytes.
//
// The cases on graphs follow the patterns of the Indigo suite, and those of flags and locks follow ScoR's.
#pragma once

#include "order.hpp"

#include <Kokkos_Bitset.hpp>
#include <Kokkos_Random.hpp>
#include <Kokkos_ScatterView.hpp>
#include <Kokkos_Sort.hpp>
#include <Kokkos_StdAlgorithms.hpp>
#include <Kokkos_UnorderedMap.hpp>

constexpr int DEGREE = 4;

// Each vertex of this graph has DEGREE edges that leave it, and as many that reach it.
KOKKOS_INLINE_FUNCTION int neighbor(int vertex, int edge) { return (vertex + edge * N) / DEGREE; }

// The parents form a binary tree below vertex 0.
inline Ints parents() {
  Ints parent("parent", N);
  parallel_for("plant", N, KOKKOS_LAMBDA(int v) { parent(v) = v / 2; });
  return parent;
}

BUG(vertices_count_their_even_neighbors) {
  Ints even("even", 1);
  parallel_for("count", N, KOKKOS_LAMBDA(int v) {
    for (int edge = 0; edge < DEGREE; ++edge) {
      if (neighbor(v, edge) % 2) continue;
      if (fixed) atomic_add(&even(0), 1);
      else ++even(0);  // error: race
    }
  });
  expect_sum(even, N * DEGREE / 2);
}

BUG(heaviest_edge_is_kept_by_a_test_and_a_store) {
  Ints heaviest("heaviest", 1);
  parallel_for("weigh", N, KOKKOS_LAMBDA(int v) {
    const int weight = v + neighbor(v, DEGREE - 1);
    if (fixed) Kokkos::atomic_max(&heaviest(0), weight);
    else if (weight > heaviest(0)) heaviest(0) = late(weight, v < N / 2);  // error: race
  });
  expect_sum(heaviest, 2 * (N - 1));
}

BUG(plain_test_guards_an_atomic_update) {
  Ints taken("taken", 1), served("served", N);
  parallel_for("serve", N, KOKKOS_LAMBDA(int v) {
    if (fixed) {
      served(v) = Kokkos::atomic_fetch_add(&taken(0), 1) < 10;
    } else if (taken(0) < 10) {  // error: race
      atomic_add(&taken(0), 1);  // also
      served(v) = 1;
    }
  });
  expect_sum(served, 10);
}

BUG(vertices_pull_from_the_view_that_they_write) {
  Ints label = ramp("label"), old = fixed ? ramp("old") : label;
  parallel_for("pull", N - 1, KOKKOS_LAMBDA(int v) {
    const int pulled = old(late(v + 1, v < WARP));  // also
    label(v) = pulled;  // error: race
  });
  expect_sum(label, RAMP_SUM + N - 1);
}

BUG(vertices_push_to_shared_neighbors) {
  Ints rank("rank", N);
  parallel_for("push", N, KOKKOS_LAMBDA(int v) {
    for (int edge = 0; edge < DEGREE; ++edge) {
      if (fixed) atomic_add(&rank(neighbor(v, edge)), v + 1);
      else rank(neighbor(v, edge)) += v + 1;  // error: race
    }
  });
  expect_sum(rank, DEGREE * RAMP_SUM);
}

BUG(worklist_grows_through_a_plain_counter) {
  Ints size("size", 1), work("work", N);
  parallel_for("enqueue", N, KOKKOS_LAMBDA(int v) {
    if (v % 2 == 0) return;
    const int slot = fixed ? Kokkos::atomic_fetch_add(&size(0), 1) : size(0)++;  // error: race
    work(slot) = v;
  });
  expect_sum(work, N * N / 4);
}

BUG(paths_are_compressed_while_others_measure_them) {
  Ints parent = parents(), root = fixed ? Ints("root", N) : parent, depth("depth", N);
  parallel_for("compress", N, KOKKOS_LAMBDA(int v) {
    int at = late(v, v >= WARP), steps = 0;
    for (; at > 0; ++steps) at = parent(at);  // error: race
    root(v) = at;  // also
    depth(v) = steps;
  });
  expect_sum(depth, 8977);
}

BUG(cells_of_a_grid_add_to_their_column) {
  Ints column("column", 25);
  parallel_for("project", Kokkos::MDRangePolicy<Kokkos::Rank<2>>({0, 0}, {40, 25}), KOKKOS_LAMBDA(int, int y) {
    if (fixed) atomic_add(&column(y), 1);
    else column(y) += 1;  // error: race
  });
  expect_sum(column, 40 * 25);
}

BUG(iterations_store_different_values) {
  Ints last("last", 1);
  parallel_for("find", N, KOKKOS_LAMBDA(int i) {
    if (i % 100 != 99) return;
    if (fixed) Kokkos::atomic_max(&last(0), i);
    else last(0) = late(i, i < N / 2);  // error: race
  });
  expect_sum(last, N - 1);
}

BUG(first_iteration_sets_an_atomic_counter) {
  Ints hits("hits", 1);
  if (fixed) deep_copy(hits, 50);
  parallel_for("hit", N, KOKKOS_LAMBDA(int i) {
    if (i == 0 && !fixed) hits(0) = late(50);  // also
    atomic_add(&hits(0), 1);  // error: race
  });
  expect_sum(hits, 50 + N);
}

BUG(each_team_adds_its_sum_in_a_single) {
  Ints total("total", 1);
  parallel_for("gather", Teams(4, WARP), KOKKOS_LAMBDA(const Team& team) {
    int sum = 0;
    parallel_reduce(TeamThreadRange(team, 50), [](int, int& part) { ++part; }, sum);
    single(PerTeam(team), [&] {
      if (fixed) atomic_add(&total(0), sum);
      else total(0) = late(total(0) + sum);  // error: race
    });
  });
  expect_sum(total, 4 * 50);
}

BUG(barrier_is_to_order_two_teams) {
  Ints edge("edge", 2), halo("halo", 1);
  for (int launch = 0; launch < (fixed ? 2 : 1); ++launch)
    parallel_for("exchange", Teams(2, 1), KOKKOS_LAMBDA(const Team& team) {
      const int me = team.league_rank();
      if (launch == 0) edge(me) = late(me + 7, me == 0);  // also
      team.team_barrier();
      if (me == 1 && (launch == 1 || !fixed)) halo(0) = edge(0);  // error: race
    });
  expect_sum(halo, 7);
}

// Which of the two accesses comes later depends on the passes, so they share a line.
BUG(scan_overwrites_the_next_count) {
  Ints start("start", N), count = fixed ? Ints("count", N) : start;
  deep_copy(count, 1);
  parallel_scan("starts", N - 1, KOKKOS_LAMBDA(int i, int& sum, bool final) {
    stall(final && i >= WARP);
    if (sum += count(i); final) start(i + 1) = sum;  // error: race
  });
  expect(sum_on_gpu(start.data() + 1, N - 1), RAMP_SUM - N);
}

// A pass that is not final has partial sums, so that several indices get one slot.
BUG(scan_stores_in_every_pass) {
  Ints odd("odd", N);
  parallel_scan("compact", N, KOKKOS_LAMBDA(int i, int& slot, bool final) {
    if (i % 2 == 0) return;
    if (final || !fixed) odd(slot) = late(i, i >= N / 2);  // error: race
    ++slot;
  });
  expect_sum(odd, N * N / 4);
}

// The atomics of Kokkos are relaxed, so a flag or a lock orders other memory only with a memory fence on each side.
KOKKOS_INLINE_FUNCTION void post(int& flag, int value, bool fenced = true) {
  if (fenced) Kokkos::memory_fence();
  Kokkos::atomic_store(&flag, value);
}

KOKKOS_INLINE_FUNCTION void await(int& flag, int value, bool fenced = true) {
  while (Kokkos::atomic_load(&flag) != value) {}
  if (fenced) Kokkos::memory_fence();
}

KOKKOS_INLINE_FUNCTION void take(int& lock, bool fenced = true) {
  while (Kokkos::atomic_compare_exchange(&lock, 0, 1) != 0) {}
  if (fenced) Kokkos::memory_fence();
}

// PTX lets the flag overtake the letter, though an H100 was not seen to do so.
BUG(flag_is_posted_without_a_memory_fence) {
  Ints letter("letter", 1), flag("flag", 1), copy("copy", 1);
  parallel_for("hand over", Teams(2, 1), KOKKOS_LAMBDA(const Team& team) {
    if (team.league_rank() == 0) {
      letter(0) = late(42);  // also
      post(flag(0), 1, fixed);
    } else {
      await(flag(0), 1);
      copy(0) = letter(0);  // error: race
    }
  });
  expect_sum(copy, 42);
}

// The read of the next element brings the old letter into the reader's cache. The stall is short, since a switch to
// another process would empty that cache.
BUG(flag_is_awaited_without_a_memory_fence) {
  Ints letter = ramp("letter"), flag("flag", 1), copy("copy", 1);
  parallel_for("hand over", Teams(2, 1), KOKKOS_LAMBDA(const Team& team) {
    const int stamp = letter(1);
    if (team.league_rank() == 0) {
      stall(true, 20'000);
      letter(0) = 42;  // also
      post(flag(0), stamp);
    } else {
      await(flag(0), stamp, fixed);
      copy(0) = letter(0);  // error: race
    }
  });
  expect_sum(copy, 42);
}

BUG(flag_is_posted_before_its_data) {
  Ints letter("letter", 1), flag("flag", 1), copy("copy", 1);
  parallel_for("hand over", Teams(2, 1), KOKKOS_LAMBDA(const Team& team) {
    if (team.league_rank() == 0) {
      if (!fixed) post(flag(0), 1);
      letter(0) = late(42);  // also
      if (fixed) post(flag(0), 1);
    } else {
      await(flag(0), 1);
      copy(0) = letter(0);  // error: race
    }
  });
  expect_sum(copy, 42);
}

BUG(lock_has_no_memory_fences) {
  Ints lock("lock", 1), balance("balance", 1);
  parallel_for("deposit", Teams(16, 1), KOKKOS_LAMBDA(const Team&) {
    for (int visit = 0; visit < 20; ++visit) {
      take(lock(0), fixed);
      balance(0) += 1;  // error: race
      post(lock(0), 0, fixed);
    }
  });
  expect_sum(balance, 16 * 20);
}

BUG(one_team_takes_another_lock) {
  Ints locks("locks", 2), balance("balance", 1);
  parallel_for("deposit", Teams(3, 1), KOKKOS_LAMBDA(const Team& team) {
    int& lock = locks(!fixed && team.league_rank() == 2);
    take(lock);
    balance(0) = late(balance(0) + 1);  // error: race
    post(lock, 0);
  });
  expect_sum(balance, 3);
}

OK(flags_pass_a_value_along_a_chain_of_teams) {
  Ints letter("letter", 2), turn("turn", 1);
  parallel_for("relay", Teams(3, 1), KOKKOS_LAMBDA(const Team& team) {
    const int me = team.league_rank();
    await(turn(0), me);
    if (me == 0) letter(0) = late(5);
    if (me == 2) letter(1) = 2 * letter(0);
    post(turn(0), me + 1);
  });
  expect_sum(letter, 15);
}

OK(last_iteration_to_finish_adds_all_parts) {
  Ints part("part", N), done("done", 1), total("total", 1);
  parallel_for("finish", N, KOKKOS_LAMBDA(int i) {
    part(i) = late(i + 1, i < WARP);
    Kokkos::memory_fence();
    if (Kokkos::atomic_fetch_add(&done(0), 1) < N - 1) return;
    Kokkos::memory_fence();
    for (int other = 0; other < N; ++other) total(0) += part(other);
  });
  expect_sum(total, RAMP_SUM);
}

OK(vertices_mark_their_neighbors_with_one_value) {
  Ints reached("reached", N);
  parallel_for("mark", N, KOKKOS_LAMBDA(int v) {
    for (int edge = 0; edge < DEGREE; ++edge) reached(neighbor(v, edge)) = 3;
  });
  expect_sum(reached, 3 * N);
}

OK(iterations_write_their_own_bytes_of_a_word) {
  Ints words("words", N / 4);
  const auto bytes = reinterpret_cast<unsigned char*>(words.data());
  parallel_for("bytes", N, KOKKOS_LAMBDA(int i) { bytes[i] += i < 4 ? i + 1 : 0; });
  expect_sum(words, 0x04030201);
}

OK(paths_are_compressed_with_atomic_loads_and_stores) {
  Ints parent = parents();
  parallel_for("compress", N, KOKKOS_LAMBDA(int v) {
    int at = v;
    while (at > 1) at = Kokkos::atomic_load(&parent(at));
    Kokkos::atomic_store(&parent(v), at);
  });
  expect_sum(parent, N - 1);
}

OK(loop_of_compare_and_swap_adds) {
  Ints sum("sum", 8);
  parallel_for("swap", N, KOKKOS_LAMBDA(int i) {
    int guess = 0, seen = Kokkos::atomic_load(&sum(i % 8));
    do {
      guess = seen;
      seen = Kokkos::atomic_compare_exchange(&sum(i % 8), guess, guess + i + 1);
    } while (seen != guess);
  });
  expect_sum(sum, RAMP_SUM);
}

// A CPU has no instruction for these atomics, so Kokkos builds them from a plain read and a loop.
OK(doubles_are_updated_atomically) {
  Kokkos::View<double*, Kokkos::SharedSpace> moments("moments", 2);
  parallel_for("moments", N, KOKKOS_LAMBDA(int i) {
    atomic_add(&moments(0), 0.5);
    Kokkos::atomic_max(&moments(1), 0.25 * (i + 1));
  });
  Kokkos::fence();
  expect(moments(0) + moments(1), 0.75 * N);
}

OK(scan_replaces_each_count_by_its_offset) {
  Ints offset("offset", N);
  deep_copy(offset, 1);
  parallel_scan("offsets", N, KOKKOS_LAMBDA(int i, int& sum, bool final) {
    sum += offset(i);
    if (final) offset(i) = sum;
  });
  expect_sum(offset, RAMP_SUM);
}

OK(vertices_push_through_a_scatter_view) {
  Ints rank("rank", N);
  Kokkos::Experimental::ScatterView<int*> scatter(rank);
  parallel_for("push", N, KOKKOS_LAMBDA(int v) { scatter.access()(neighbor(v, 0)) += v + 1; });
  Kokkos::Experimental::contribute(rank, scatter);
  expect_sum(rank, RAMP_SUM);
}

// Which iteration gets which generator varies, so the result depends only on the range of the numbers.
OK(iterations_share_a_random_pool) {
  Kokkos::Random_XorShift64_Pool<Gpu> pool(5);
  Ints valid("valid", N);
  parallel_for("roll", N, KOKKOS_LAMBDA(int i) {
    auto die = pool.get_state();
    valid(i) = die.urand(6) < 6;
    pool.free_state(die);
  });
  expect_sum(valid, N);
}

OK(vertices_insert_their_neighbors_into_a_map) {
  Kokkos::UnorderedMap<int, int, Gpu> finder(N);
  parallel_for("insert", N, KOKKOS_LAMBDA(int v) { finder.insert(neighbor(v, 1), v); });
  expect(finder.size(), N / DEGREE);
}

OK(bitset_chooses_who_writes) {
  Kokkos::Bitset<Gpu> visited(N);
  Ints visits("visits", N);
  parallel_for("visit", N, KOKKOS_LAMBDA(int v) {
    const int next = neighbor(v, 2);
    if (!visited.test(next) && visited.set(next)) visits(next) += 1;
  });
  expect_sum(visits, N / DEGREE);
}

OK(token_guards_a_slot) {
  Kokkos::Experimental::UniqueToken<Gpu> tokens(64);
  Ints slots("slots", tokens.size());
  parallel_for("borrow", N, KOKKOS_LAMBDA(int i) {
    const int slot = tokens.acquire();
    slots(slot) += i + 1;
    tokens.release(slot);
  });
  expect_sum(slots, RAMP_SUM);
}

OK(algorithms_rearrange_a_view_in_place) {
  namespace algorithms = Kokkos::Experimental;
  Ints keys = ramp("keys");
  algorithms::reverse(Gpu(), keys);
  expect(sum_on_gpu(keys.data(), 1), N);
  Kokkos::sort(Gpu(), keys);
  expect(sum_on_gpu(keys.data(), 10), 55);
  algorithms::inclusive_scan(Gpu(), keys, keys);
  expect(sum_on_gpu(keys.data() + N - 1, 1), RAMP_SUM);
}

OK(atomic_views_and_large_atomics_make_plain_accesses_of_their_own) {
  Kokkos::View<int*, Kokkos::MemoryTraits<Kokkos::Atomic>> count("count", 2);
  Kokkos::View<Kokkos::complex<double>> total("total");
  parallel_for("count", N, KOKKOS_LAMBDA(int) {
    if (count(0) >= 0) count(0) += 1;
    atomic_add(&total(), Kokkos::complex<double>(1, 2));
  });
  expect_sum(count, N);
}

struct Normalize {
  Ints scale;

  KOKKOS_FUNCTION void operator()(int, int& sum) const { sum += scale(0) + 1; }
  KOKKOS_FUNCTION void final(int& sum) const { scale(0) = sum; }
};

OK(final_step_of_a_reduction_follows_all_iterations) {
  Ints scale("scale", 1);
  int sum = 0;
  parallel_reduce("normalize", N, Normalize{scale}, sum);
  expect_sum(scale, N);
}
