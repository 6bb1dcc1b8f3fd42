// Fences and copies, needless and not.
#pragma once

#include "case.hpp"

template <class Values, class Instance = Kokkos::DefaultExecutionSpace>
void advance(const Values& u, const Instance& instance = {}) {
  Kokkos::parallel_for("advance", Kokkos::RangePolicy<>(instance, 0, u.size()), KOKKOS_LAMBDA(int i) { u(i) += i + 1; });
}

inline volatile double seen;

CASE(fence_between_kernels) {
  View<double*> u("u", side * side);
  each_step([&] {
    advance(u);
    if (!fixed) Kokkos::fence();  // at fence_between_kernels
  });
}

CASE(fence_after_copy) {
  View<double*> u("u", side * side);
  const auto on_host = Kokkos::create_mirror_view(u);
  each_step([&] {
    advance(u);
    Kokkos::deep_copy(on_host, u);
    if (!fixed) Kokkos::DefaultExecutionSpace().fence("copied");  // at fence_after_copy
    seen = on_host(0);
  });
}

PLAIN(needed_fences) {
  View<double*> u("u", side * side);
  View<double*, Kokkos::SharedSpace> shared("shared", side);
  const auto on_host = Kokkos::create_mirror_view(u);
  const auto instances = Kokkos::Experimental::partition_space(Kokkos::DefaultExecutionSpace(), 1, 1);
  each_step([&] {
    advance(shared);
    Kokkos::fence();
    seen = shared(0);
    advance(u, instances[0]);
    instances[0].fence();
    Kokkos::deep_copy(instances[1], on_host, u);
    instances[1].fence();
    seen = on_host(0);
  });
}

CASE(same_data) {
  View<double*> u("u", side * side), weights("weights", side * side);
  const auto on_host = Kokkos::create_mirror_view(weights);
  Kokkos::deep_copy(on_host, 0.5);
  if (fixed) Kokkos::deep_copy(weights, on_host);
  each_step([&] {
    if (!fixed) Kokkos::deep_copy(weights, on_host);  // at same_data
    Kokkos::parallel_for("weigh", u.size(), KOKKOS_LAMBDA(int i) { u(i) += weights(i); });
  });
}

CASE(unread_on_host) {
  View<double*> u("u", side * side);
  const auto on_host = Kokkos::create_mirror_view(u);
  for (int step = 1; step <= steps; ++step) {
    advance(u);
    if (!fixed || step == steps) Kokkos::deep_copy(on_host, u);  // at unread_on_host
  }
  seen = on_host(side);
}

CASE(overwritten_on_device) {
  View<double*> u("u", side * side), v("v", side * side);
  const auto on_host = Kokkos::create_mirror_view(u);
  each_step([&] {
    if (!fixed) Kokkos::deep_copy(u, on_host);  // at overwritten_on_device
    Kokkos::parallel_for("set", u.size(), KOKKOS_LAMBDA(int i) { u(i) = i + 1; });
    Kokkos::parallel_for("use", u.size(), KOKKOS_LAMBDA(int i) { v(i) += u(i); });
  });
}

// Each copy is read in a way of its own: by a kernel, by the host, by another copy, and by a write to a file.
PLAIN(needed_copies) {
  View<double*> u("u", side * side), v("v", side * side);
  const auto first = Kokkos::create_mirror_view(u), second = Kokkos::create_mirror_view(v);
  std::FILE* file = std::tmpfile();
  each_step([&] {
    advance(u);
    Kokkos::deep_copy(first, u);
    first(side) += 1;
    Kokkos::deep_copy(u, first);
    advance(u);
    Kokkos::deep_copy(v, u);
    Kokkos::deep_copy(second, v);
    std::fwrite(second.data(), sizeof(double), second.size(), file);
    std::rewind(file);
  });
  std::fclose(file);
}
