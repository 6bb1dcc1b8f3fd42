// Accesses out of bounds, after a free, and to memory that nothing has written.
#pragma once

#include "case.hpp"

#include <cstring>

BUG(one_column_too_many_stays_inside_the_allocation) {
  Kokkos::View<int***> cube("cube", 4, 3, 2);  // also
  parallel_for("cube", 4, KOKKOS_LAMBDA(int i) {
    for (int j = 0; j < (fixed ? 3 : 4); ++j) cube(i, j, 0) = 1;  // error: out-of-bounds "cube"(0, 3, 0)
  });
}

BUG(stencil_reads_before_the_start_of_two_views) {
  Ints a = ramp("a"), b = ramp("b"), out("out", N);
  parallel_for("stencil", Kokkos::RangePolicy<>(fixed, N), KOKKOS_LAMBDA(int i) {
    out(i) = 0 * a(i - 1) + (b(i - 1) > 0) + (a(i - 1) > 0);  // error: out-of-bounds index -1
  });
  print_sum(out);
}

BUG(index_leaves_a_subview) {
  auto half = Kokkos::subview(ramp("whole"), std::make_pair(0, N / 2));
  parallel_for("half", N / 2 + !fixed, KOKKOS_LAMBDA(int i) { half(i) += 1; });  // error: out-of-bounds extent is 500
}

BUG(pointer_passes_the_end) {
  Ints odd("odd", 7);
  int* raw = odd.data();
  parallel_for("raw", 7 + !fixed, KOKKOS_LAMBDA(int i) { raw[i] = 1; });  // error: out-of-bounds "odd"(7)
}

BUG(copy_passes_the_end) {
  HostInts small("small", 10);
  const std::vector<int> source(20);
  std::memcpy(small.data(), source.data(), (fixed ? 10 : source.size()) * sizeof(int));  // error: out-of-bounds 80 bytes
}

BUG(pointer_leaves_the_scratch) {
  parallel_for("stage", Teams(2, 4).set_scratch_size(0, Kokkos::PerTeam(fixed ? 16 : 8)), KOKKOS_LAMBDA(const Team& team) {
    static_cast<int*>(team.team_shmem().get_shmem(8))[team.team_rank()] = 1;  // error: out-of-bounds set_scratch_size
  });
}

OK(view_with_gaps_ends_in_one) {
  Kokkos::View<int*, Kokkos::LayoutStride> sparse("sparse", Kokkos::LayoutStride(7, 2));
  print(sparse.extent(0));
}

OK(address_of_the_end_is_taken) {
  HostInts row("row", N), empty("empty", 0);
  int sum = &empty(0) == nullptr;
  for (const int *at = &row(0), *end = &row(N); at != end; ++at) sum += *at;
  print(sum > 1);
}

BUG(pointer_outlives_a_resize) {
  Ints grown = ramp("grown");
  int* raw = grown.data();
  Kokkos::resize(grown, 2 * N);  // also
  if (fixed) raw = grown.data();
  parallel_for("late", N, KOKKOS_LAMBDA(int i) { raw[i] = 0; });  // error: use-after-free "grown"
}

BUG(unmanaged_view_outlives_a_large_one) {
  Ints owner("owner", 1 << 20);
  Ints borrowed(owner.data(), N);
  if (!fixed) owner = Ints();  // also
  int sum = 0;
  parallel_reduce("late", N, KOKKOS_LAMBDA(int i, int& part) { part += borrowed(i); }, sum);  // error: use-after-free
}

BUG(accumulator_is_not_initialized) {
  Ints gift = ramp("gift"), wealth(unset("wealth"), N);  // also
  if (fixed) deep_copy(wealth, 0);
  parallel_for("add", N, KOKKOS_LAMBDA(int i) { wealth(i) += gift(i); });  // error: uninitialized "wealth"(0)
  print_sum(wealth);
}

BUG(counter_is_not_initialized_after_a_realloc) {
  Ints count("count", 1);
  fixed ? Kokkos::realloc(count, 2) : Kokkos::realloc(Kokkos::WithoutInitializing, count, 2);
  parallel_for("count", N, KOKKOS_LAMBDA(int) { Kokkos::atomic_add(&count(1), 1); });  // error: uninitialized (1)
}

BUG(unwritten_end_is_used_after_copies) {
  Ints list(unset("list"), N), backup("backup", N);  // also
  set_ramp(Kokkos::subview(list, std::make_pair(0, N - !fixed)), 1);
  Kokkos::resize(list, N + 10);
  deep_copy(backup, Kokkos::subview(list, std::make_pair(0, N)));
  auto host = Kokkos::create_mirror_view_and_copy(Kokkos::HostSpace(), backup);
  print(host(N - 2));
  print(host(N - 1));  // error: uninitialized copied into "backup"
}

BUG(product_with_an_unwritten_factor_is_used_later) {
  Ints factor(unset("factor"), N), product("product", N);
  if (fixed) deep_copy(factor, 1);
  parallel_for("double", N, KOKKOS_LAMBDA(int i) { product(i) = 2 * factor(i); });  // error: uninitialized "factor"
  print_sum(product);
}

BUG(unwritten_value_is_copied_into_a_scalar) {
  Kokkos::View<int> result(unset("result"));
  if (fixed) deep_copy(result, 1);
  int value;
  deep_copy(value, result);  // error: uninitialized
  print(value);
}

BUG(second_team_reads_what_the_first_left_in_scratch) {
  Ints out("out", 2);
  parallel_for("stage", Teams(2, 1).set_scratch_size(0, Kokkos::PerTeam(Scratch::shmem_size(4))), KOKKOS_LAMBDA(const Team& team) {
    Scratch row(team.team_scratch(0), 4);
    if (fixed || team.league_rank() == 0) row(2) = 5;
    out(team.league_rank()) = row(2) + 1;  // error: uninitialized level 0 scratch
  });
  print_sum(out);
}

OK(kernel_copies_a_buffer_with_an_unused_end) {
  Ints buffer(unset("buffer"), N), copy("copy", N);
  const auto used = std::make_pair(0, 10);
  set_ramp(Kokkos::subview(buffer, used), 1);
  parallel_for("copy", N, KOKKOS_LAMBDA(int i) { copy(i) = buffer(i); });
  print_sum(Kokkos::subview(copy, used));
  auto host = Kokkos::create_mirror_view_and_copy(Kokkos::HostSpace(), buffer);
  print(std::fwrite(host.data(), sizeof(int), N, std::tmpfile()));
}

OK(unused_elements_are_summed_along_and_converted) {
  Doubles part(unset("part"), N), total("total", N);
  Ints rounded("rounded", N);
  parallel_for("set", N / 2, KOKKOS_LAMBDA(int i) { part(i) = i; });
  parallel_for("add", 3 * N, KOKKOS_LAMBDA(int i) { Kokkos::atomic_add(&total(i % N), 2 * part(i % N)); });
  parallel_for("round", N, KOKKOS_LAMBDA(int i) { rounded(i) = total(i); });
  print_sum(Kokkos::subview(rounded, std::make_pair(0, N / 2)));
}

template <class Rest>
void copy_structs() {
  struct Particle {
    char kind;
    Rest mass;
  };
  Kokkos::View<Particle*> from(unset("from"), N), to(unset("to"), N);
  parallel_for("set", N / 2, KOKKOS_LAMBDA(int i) { from(i).kind = 1, from(i).mass = i; });
  parallel_for("move", N, KOKKOS_LAMBDA(int i) { to(i) = from(i); });
  Kokkos::resize(to, 2 * N);
  int sum = 0;
  parallel_reduce("weigh", N / 2, KOKKOS_LAMBDA(int i, int& part) {
    const Particle particle = to(i);
    part += particle.kind + particle.mass;
  }, sum);
  print(sum);
}

OK(structs_with_padding_are_copied) {
  copy_structs<int>();
  copy_structs<double>();
}

struct Particle {
  double x, v, spare, weight;
};

[[gnu::noipa]] KOKKOS_INLINE_FUNCTION void copy_members(Particle& to, const Particle& from) {
  to.x = from.x;
  to.spare = from.spare;
}

BUG(unused_member_is_copied_and_then_one_is_used) {
  Kokkos::View<Particle*> all(unset("particles"), N);
  double sum = 0;
  parallel_for("place", N, KOKKOS_LAMBDA(int i) { all(i).x = i; });
  parallel_reduce("energy", N, KOKKOS_LAMBDA(int i, double& part) {
    Particle one{};
    copy_members(one, all(i));
    part += one.x;
    if (!fixed) part += all(i).v;  // error: uninitialized
  }, sum);
  print(sum);
}

BUG(scan_reads_the_unset_end_of_its_counts) {
  Ints offsets(unset("offsets"), N + 1);
  parallel_for("count", N + fixed, KOKKOS_LAMBDA(int i) { offsets(i) = 2; });
  Kokkos::parallel_scan("offsets", N + 1, KOKKOS_LAMBDA(int i, int& sum, bool is_final) {
    const int count = offsets(i);  // warning: uninitialized its total is not used
    if (is_final) offsets(i) = sum;
    sum += count;
  });
  print_sum(offsets);
}
