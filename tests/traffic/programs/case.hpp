// What the cases share. A case is a template on `fixed`, and its kernel has the case's name for a label.
#pragma once

#include <Kokkos_Core.hpp>

#include <map>
#include <string>

using Kokkos::Iterate, Kokkos::LayoutLeft, Kokkos::LayoutRight, Kokkos::View;
using Teams = Kokkos::TeamPolicy<>;
using Team = Teams::member_type;

template <int rank, Iterate order = Iterate::Left>
using Grid = Kokkos::MDRangePolicy<Kokkos::Rank<rank, order, order>>;

template <bool is_left>
using LeftIf = std::conditional_t<is_left, LayoutLeft, LayoutRight>;

// Each case has about `side * side` elements in a view.
inline int side, steps;
inline std::map<std::string, void (*)()> cases[2];

template <class Work>
void each_step(const Work& work) {
  for (int step = 0; step < steps; ++step) work();
}

KOKKOS_INLINE_FUNCTION unsigned scrambled(unsigned value) {
  value = (value ^ value >> 15) * 0x2c1b3c6du;
  value = (value ^ value >> 12) * 0x297a2d39u;
  return value ^ value >> 15;
}

#define CASE(name)                                                                      \
  template <bool fixed>                                                                 \
  void name();                                                                          \
  const bool has_##name = (cases[0][#name] = name<false>, cases[1][#name] = name<true>); \
  template <bool fixed>                                                                 \
  void name()

// One that has a single form.
#define PLAIN(name)                                                    \
  void name();                                                         \
  const bool has_##name = (cases[0][#name] = cases[1][#name] = name); \
  void name()
