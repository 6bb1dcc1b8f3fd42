// Programs for the tests of the process as a whole. Each has one stale read, or none if it is fixed.
#pragma once

#include "case.hpp"

#include <sys/wait.h>
#include <unistd.h>

#define PROGRAM(name) BUG(name)

inline void read_stale(bool fixed, const char* label = "old") {
  Ints view = ramp(label);
  auto host = create_mirror_view(view);
  if (fixed) deep_copy(host, view);
  print(host(1));
}

PROGRAM(exit_with_3) {
  read_stale(fixed);
  Kokkos::finalize();
  std::exit(3);
}

PROGRAM(exit_at_once) {
  read_stale(fixed);
  _exit(0);
}

PROGRAM(abort_later) {
  read_stale(fixed);
  std::abort();
}

PROGRAM(fork_a_clean_child) {
  read_stale(fixed);
  std::fflush(stdout);
  if (fork() == 0) std::exit(0);
  int status = 0;
  wait(&status);
  print(WEXITSTATUS(status));
}

PROGRAM(odd_label) { read_stale(fixed, "<b>\x1b[31m\n"); }

PROGRAM(large_view) { print(Kokkos::View<char*>("large", 300 << 20).size()); }

PROGRAM(ask_for_devices) {
  print(Kokkos::num_devices());
  print(Kokkos::device_id());
}

// Without `fixed` this case has a second stale read, on the same view and in the same function.
PROGRAM(old_bug_and_new_bug) {
  Ints view = ramp("temperature");
  auto host = create_mirror_view(view);
  print(host(1));
  if (!fixed) print(host(2));
}

PROGRAM(exit_at_once_after_finalize) {
  read_stale(fixed);
  Kokkos::finalize();
  _exit(0);
}

PROGRAM(kernels_of_the_host_only) {
  HostInts view("view", N);
  parallel_for("fill", HostRange(0, N), [=](int i) { view(i) = i; });
}
