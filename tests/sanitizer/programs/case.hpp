// What the sanitizer's cases share.
//
// A `BUG` has a faulty form and a fixed one, and an `OK` is correct code that resembles a bug. The faulty line ends in
// `error: RULE` or `warning: RULE`, and words of the finding may follow. A line that ends in `also` must be named too.
#pragma once

#include <Kokkos_Core.hpp>
#include <Kokkos_DualView.hpp>

#include <cstdio>
#include <map>
#include <string>
#include <vector>

using Ints = Kokkos::View<int*>;
using Doubles = Kokkos::View<double*>;
using HostInts = Kokkos::View<int*, Kokkos::HostSpace>;
using Dual = Kokkos::DualView<int*>;
using Teams = Kokkos::TeamPolicy<>;
using Team = Teams::member_type;
using Scratch = Kokkos::View<int*, Kokkos::DefaultExecutionSpace::scratch_memory_space, Kokkos::MemoryTraits<Kokkos::Unmanaged>>;
using HostRange = Kokkos::RangePolicy<Kokkos::DefaultHostExecutionSpace>;
using Kokkos::create_mirror_view, Kokkos::deep_copy, Kokkos::parallel_for, Kokkos::parallel_reduce;

constexpr int N = 1000;

inline std::map<std::string, void (*)(bool)> cases;

#define BUG(name)                                         \
  void name(bool);                                        \
  const bool name##_listed = (cases[#name] = name, true); \
  void name([[maybe_unused]] bool fixed)
#define OK(name) BUG(name)

// The tests compare what a case prints with and without checking.
[[gnu::noinline]] inline void print(double value) { std::printf("%.17g\n", value); }

inline auto unset(const std::string& label) { return Kokkos::view_alloc(Kokkos::WithoutInitializing, label); }

inline void set_ramp(Ints view, int first) {
  parallel_for("ramp", view.size(), KOKKOS_LAMBDA(int i) { view(i) = first + i; });
}

inline Ints ramp(const std::string& label, int first = 1) {
  Ints view(label, N);
  set_ramp(view, first);
  return view;
}

inline void print_sum(Ints view) {
  long sum = 0;
  parallel_reduce("sum", view.size(), KOKKOS_LAMBDA(int i, long& part) { part += view(i); }, sum);
  print(sum);
}
