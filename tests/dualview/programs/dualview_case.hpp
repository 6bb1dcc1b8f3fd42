// What the cases of dualview_suite.cpp share. The device is CUDA where Kokkos has it, else host memory.
#pragma once

#include <Kokkos_Core.hpp>
#include <Kokkos_DualView.hpp>

#include <cstdio>
#include <map>
#include <string>

#ifdef KOKKOS_ENABLE_CUDA
using DeviceSpace = Kokkos::CudaSpace;
#elif KOKKOS_VERSION < 40000
#include "dualview_logical_device.hpp"
#else
#include <kokkoscope/fake_device.hpp>
using DeviceSpace = Kokkoscope::FakeDeviceSpace;
#endif

template <class T>
using DualOf = Kokkos::DualView<T, DeviceSpace>;
using Dual = DualOf<double*>;
using DeviceView = Dual::t_dev;
using HostView = Dual::t_host;

// Large enough for whole pages, and for Kokkos to copy with several threads.
constexpr int N = 20000;
constexpr int MIDDLE = N / 2;
const auto FIRST_HALF = std::make_pair(0, MIDDLE);
const auto SECOND_HALF = std::make_pair(MIDDLE, N);

inline std::map<std::string, void (*)()> cases;

#define CASE(name)                                      \
  void name();                                          \
  const bool name##_listed = (cases[#name] = name, true); \
  void name()

struct Region {
  explicit Region(const char* name) { Kokkos::Profiling::pushRegion(name); }
  ~Region() { Kokkos::Profiling::popRegion(); }
};

// The tests compare what a case prints with and without the tool.
[[gnu::noinline]] inline void print(double value) { std::printf("%.17g\n", value); }

inline void fill_on_device(DeviceView view, double value) {
  Kokkos::parallel_for("fill", view.extent(0), KOKKOS_LAMBDA(int i) { view(i) = value + i; });
  Kokkos::fence();
}

inline double sum_on_device(DeviceView view) {
  double sum = 0;
  Kokkos::parallel_reduce("sum", view.size(), KOKKOS_LAMBDA(int i, double& part) { part += view(i); }, sum);  // STALE
  return sum;
}

inline void fill_on_host(HostView view, double value) {
  for (size_t i = 0; i < view.extent(0); ++i) view(i) = value + i;
}

inline double sum_on_host(HostView view) {
  double sum = 0;
  for (size_t i = 0; i < view.extent(0); ++i) sum += view(i);  // STALE
  return sum;
}

inline double sum_of_copy(HostView view) {
  HostView copy("copy", view.extent(0));
  Kokkos::deep_copy(copy, view);  // STALE
  return sum_on_host(copy);
}

inline void update_device(Dual& dual, double value) {
  Region region("update");
  fill_on_device(dual.view_device(), value);
  dual.modify_device();
}

inline void update_host(Dual& dual, double value) {
  Region region("update");
  fill_on_host(dual.view_host(), value);
  dual.modify_host();
}

inline void update_last_on_device(Dual& dual) {
  DeviceView view = dual.view_device();
  Kokkos::parallel_for("last", 1, KOKKOS_LAMBDA(int) { view(view.extent(0) - 1) = -7; });
  Kokkos::fence();
  dual.modify_device();
}

inline void print_both_sides(Dual& dual) {
  dual.sync_host();
  dual.sync_device();
  print(sum_of_copy(dual.view_host()));
  print(sum_on_host(dual.view_host()));
  print(sum_on_device(dual.view_device()));
}
