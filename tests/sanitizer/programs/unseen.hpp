// Views that code without instrumentation fills.
#pragma once

#include "case.hpp"

#include <dlfcn.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstdlib>

// Like a BLAS routine, it writes zeros too.
inline void fill_unseen(int* values, int first) {
  const auto fill = reinterpret_cast<void (*)(int*, int, int)>(dlsym(dlopen(std::getenv("FILLER"), RTLD_NOW), "fill"));
  fill(values, N, first);
}

[[gnu::noinline]] inline void print_sum_on_host(HostInts view) {
  long sum = 0;
  for (int i = 0; i < N; ++i) sum += view(i);
  print(sum);
}

OK(library_fills_an_uninitialized_view) {
  HostInts values(unset("values"), N);
  // One element comes to equal the poison.
  fill_unseen(values.data(), 0x0e5a17c3 - 501);
  print_sum_on_host(values);
}

OK(library_fills_a_stale_mirror_that_is_read) {
  Ints values = ramp("values");
  auto host = create_mirror_view(values);
  for (int step = 0; step < 3; ++step) {
    fill_unseen(host.data(), 5);
    print_sum_on_host(host);
    set_ramp(values, -step);
  }
}

OK(library_fills_a_mirror_with_the_same_values_each_time) {
  Ints values("values", N);
  auto host = create_mirror_view(values);
  for (int step = 0; step < 3; ++step) {
    fill_unseen(host.data(), 5);
    deep_copy(values, host);
    print_sum(values);
    set_ramp(values, -step);
  }
}

OK(files_and_a_raw_system_call_fill_a_stale_mirror) {
  Ints values("values", N);
  auto host = create_mirror_view(Kokkos::WithoutInitializing, values);
  FILE* file = std::tmpfile();
  std::fwrite(std::vector<int>(N, 3).data(), sizeof(int), N, file);
  for (int way = 0; way < 3; ++way) {
    set_ramp(values, way);
    std::rewind(file);
    if (way == 0) print(syscall(SYS_pread64, fileno(file), host.data(), N * sizeof(int), 0));
    if (way > 0) print(std::fread(host.data(), sizeof(int), 2 * N, file));
    deep_copy(values, host);
    print_sum(values);
  }
}

OK(short_file_fills_the_start_of_a_stale_mirror) {
  Ints values = ramp("values");
  auto host = create_mirror_view(values);
  FILE* file = std::tmpfile();
  std::fwrite("four", 1, 4, file);
  std::rewind(file);
  print(std::fread(host.data(), sizeof(int), N, file));
  print_sum(Kokkos::subview(values, std::make_pair(1, N)));
}

BUG(library_fills_a_dual_view_that_is_not_synced) {
  Dual values("values", N);
  fill_unseen(values.view_host().data(), 5);
  values.modify_host();  // also
  if (fixed) values.sync_device();
  int second = 0;
  deep_copy(second, Kokkos::subview(values.view_device(), 1));  // error: stale-read
  print(second);
}

BUG(mirror_that_a_library_has_filled_becomes_old) {
  Ints values("values", N);
  auto host = create_mirror_view(values);
  fill_unseen(host.data(), 5);
  deep_copy(values, host);
  set_ramp(values, -7);
  if (fixed) deep_copy(host, values);
  print(host(1));  // error: stale-mirror
}
