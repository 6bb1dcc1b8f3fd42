// The guard among signals, forks and exits, and other cases that have tests of their own.
#pragma once

#include "dualview_case.hpp"

#include <dlfcn.h>
#include <malloc.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <numeric>
#include <random>
#include <thread>
#include <vector>

inline char* own_page = static_cast<char*>(mmap(nullptr, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
inline volatile std::sig_atomic_t own_faults = 0;
inline struct sigaction earlier_action;

inline void touch_own_page() {
  mprotect(own_page, 1, PROT_NONE);
  *static_cast<volatile char*>(own_page) = 1;
}

inline void handle_faults_with(void (*handler)(int, siginfo_t*, void*)) {
  struct sigaction action = {};
  action.sa_sigaction = handler;
  action.sa_flags = SA_SIGINFO;
  sigaction(SIGSEGV, &action, &earlier_action);
}

inline void open_own_page(int, siginfo_t* info, void*) {
  if (info->si_addr != own_page) _exit(9);
  own_faults = own_faults + 1;
  mprotect(own_page, 1, PROT_READ | PROT_WRITE);
}

// A system call fails on protected pages instead of faulting. This way past the C library is not intercepted.
inline bool kernel_can_read(HostView view) {
  int ends[2];
  return pipe(ends) == 0 && syscall(SYS_write, ends[1], &view(MIDDLE), 8) == 8;
}

CASE(own_handler_first) {
  handle_faults_with(open_own_page);
  Dual x("x", N);
  update_device(x, 1);
  touch_own_page();
  print(x.view_host()(MIDDLE));
  touch_own_page();
  print(own_faults);
}

CASE(own_handlers_before_and_after) {
  handle_faults_with(open_own_page);
  Dual x("x", N), y("y", N);
  update_device(y, 1);
  handle_faults_with([](int signal, siginfo_t* info, void* context) {
    if (info->si_addr != own_page) _exit(8);
    earlier_action.sa_sigaction(signal, info, context);
  });
  update_device(x, 1);
  print(x.view_host()(MIDDLE));
  touch_own_page();
  print(own_faults);
}

CASE(puts_the_old_action_back) {
  Dual x("x", N);
  update_device(x, 1);
  const auto old = std::signal(SIGSEGV, [](int) { _exit(8); });
  std::signal(SIGSEGV, old);
  print(old == SIG_DFL);
  print(x.view_host()(MIDDLE));
}

// The library makes its transfer before the next event.
CASE(transfers_in_a_new_library) {
  Dual x("x", N);
  update_device(x, 1);
  setenv("BUFFER", std::to_string(reinterpret_cast<uintptr_t>(x.view_host().data())).c_str(), 1);
  setenv("BYTES", std::to_string(N * sizeof(double)).c_str(), 1);
  void* library = dlopen(std::getenv("PLUGIN"), RTLD_LAZY);
  reinterpret_cast<void (*)()>(dlsym(library, "transfer"))();
}

CASE(finalizes_after_an_abort_in_malloc) {
  Dual x("x", N);
  update_device(x, 1);
  if (std::getenv("STALE_READ")) print(x.view_host()(MIDDLE));
  std::thread([] { pause(); }).detach();
  std::signal(SIGABRT, [](int) { Kokkos::finalize(), _exit(6); });
  alarm(8);
  size_t* volatile block = static_cast<size_t*>(std::malloc(100000));
  block[malloc_usable_size(block) / sizeof *block] = -1;
  std::free(block);
}

CASE(crash_after_a_stale_read) {
  Dual x("x", N);
  update_device(x, 1);
  Region region("output");
  print(x.view_host()(MIDDLE));
  touch_own_page();
}

CASE(abort_after_a_stale_read) {
  Dual x("x", N);
  update_device(x, 1);
  if (x.view_host()(MIDDLE) == 0) std::abort();
}

CASE(killed_after_a_stale_read) {
  Dual x("x", N);
  update_device(x, 1);
  if (x.view_host()(MIDDLE) == 0) std::raise(SIGKILL);
}

CASE(one_cause_with_many_readers) {
  Dual x("x", N), y("y", N), z("z", N);
  DeviceView on_x = x.view_device(), on_y = y.view_device();
  Kokkos::parallel_for("both", N, KOKKOS_LAMBDA(int i) {
    on_x(i) = 1;
    on_y(i) = 2;
  });
  print(sum_on_host(x.view_host()));
  print(sum_of_copy(x.view_host()));
  print(sum_on_host(y.view_host()));
  update_host(z, 1);
  print(sum_on_device(z.view_device()));
}

// Random writes, marks, syncs and reads. Prints each view that gave a read other than one copy would.
CASE(random_data) {
  std::mt19937 random(std::atoi(std::getenv("SEED")));
  for (int index = 0, value = 1; index < 40; ++index) {
    Dual x("x" + std::to_string(index), 1 + random() % 12);
    std::vector<double> one_copy(x.extent(0));
    for (int step = 0; step < 8; ++step) {
      const size_t start = random() % x.extent(0), end = start + 1 + random() % (x.extent(0) - start);
      DeviceView device = Kokkos::subview(x.view_device(), std::make_pair(start, end));
      HostView host = Kokkos::subview(x.view_host(), std::make_pair(start, end));
      const bool on_host = random() % 2, writes = random() % 2;
      if (random() % 8) on_host ? x.sync_host() : x.sync_device();
      if (writes) {
        value += 100;
        on_host ? fill_on_host(host, value) : fill_on_device(device, value);
        std::iota(&one_copy[start], one_copy.data() + end, value);
        if (random() % 8) x.clear_sync_state(), on_host ? x.modify_host() : x.modify_device();
      } else if ((on_host ? sum_on_host(host) : sum_on_device(device)) !=
                 std::accumulate(&one_copy[start], one_copy.data() + end, 0.0)) {
        std::printf("x%d\n", index);
      }
    }
  }
}

CASE(freed_while_tools_are_paused) {
  for (const int size : {2000, 1 << 22, 2000}) {
    Dual x("x", size);
    update_device(x, 1);
    Kokkos::Tools::Experimental::pause_tools();
    x = Dual();
    Kokkos::Tools::Experimental::resume_tools();
    const std::vector<double> reused(size, 1);
    print(sum_on_device(DeviceView("y", size)) + reused.back());
  }
}

CASE(members_get_their_size_later) {
  Dual first, second, third;
  for (int size : {N, 2 * N}) {
    for (Dual* each : {&first, &second, &third}) Kokkos::realloc(*each, size);
    update_host(first, 1), update_host(third, 1);
    first.sync_device(), third.sync_device();
    fill_on_host(second.view_host(), 1);
    print(sum_on_device(first.view_device()) + sum_on_device(second.view_device()));
  }
}

CASE(raise_sigsegv) {
  Dual x("x", N);
  update_device(x, 1);
  std::raise(SIGSEGV);
}

CASE(fork_while_protected) {
  Dual x("x", N);
  update_device(x, 1);
  if (fork() == 0) std::exit(kernel_can_read(x.view_host()) && sum_on_host(x.view_host()) == 0 ? 0 : 1);
  int status = -1;
  wait(&status);
  print(status);
  print(kernel_can_read(x.view_host()));
}

CASE(exit_without_finalize) {
  Dual x("x", N);
  update_device(x, 1);
  print(x.view_host()(MIDDLE));
  std::exit(0);
}

CASE(use_after_finalize) {
  Dual x("x", N);
  update_device(x, 1);
  Kokkos::finalize();
  print(kernel_can_read(x.view_host()));
  std::exit(0);
}

CASE(slices_with_flags_of_their_own) {
  Dual x("x", N);
  auto slice = [&](auto range) {
    return Dual(Kokkos::subview(x.view_device(), range), Kokkos::subview(x.view_host(), range));
  };
  Dual first = slice(FIRST_HALF), second = slice(SECOND_HALF);
  update_device(first, 1);
  print(sum_of_copy(second.view_host()));
  update_host(second, 2);
}

CASE(host_only_view) {
  Kokkos::DualView<double*, Kokkos::HostSpace> x("x", N);
  x.modify_device();
  x.sync_host();
}

CASE(never_marked) { Dual x("x", N); }

CASE(no_dual_view) { HostView x("x", N); }

// From 4.7 on, Kokkos aborts when both sides are marked.
inline void allow_a_mark(Dual& view) {
  if (KOKKOS_VERSION >= 40700) view.clear_sync_state();
}

// Random calls on DualViews with one label. Prints how often Kokkos's own flags say that a rule was broken.
CASE(random_calls) {
  std::mt19937 random(std::atoi(std::getenv("SEED")));
  std::vector<Dual> views;
  for (int index = 0; index < 4; ++index) views.emplace_back(index % 2 ? "x" : "y", 2000);
  int stale_reads = 0, discarded_updates = 0;
  for (int step = 0; step < 2000; ++step) {
    Dual& view = views[random() % views.size()];
    const size_t other_size = view.extent(0) == 2000 ? 3000 : 2000;
    Dual part(view, std::make_pair(random() % 2 * 500, view.extent(0)));
    double element = 0;
    switch (random() % 10) {
      case 0: discarded_updates += view.need_sync_host(), allow_a_mark(view), part.modify_host(); break;
      case 1: discarded_updates += view.need_sync_device(), allow_a_mark(view), part.modify_device(); break;
      case 2: part.sync_host(); break;
      case 3: part.sync_device(); break;
      case 4: view.resize(other_size); break;
      case 5: part = Dual(), view.resize(other_size); break;
      case 6: part = Dual(), view.realloc(other_size); break;
      case 7: view = Dual(random() % 2 ? "x" : "y", 2000); break;
      case 8:
        stale_reads += view.need_sync_host();
        Kokkos::deep_copy(element, Kokkos::subview(part.view_host(), 7));
        break;
      default:
        stale_reads += view.need_sync_device();
        Kokkos::deep_copy(element, Kokkos::subview(part.view_device(), 7));
    }
  }
  print(stale_reads);
  print(discarded_updates);
}

// Random calls that keep every rule, on views of all sizes.
CASE(random_correct_calls) {
  std::mt19937 random(std::atoi(std::getenv("SEED")));
  const size_t sizes[] = {0, 1, 16, 32, 700, 1500, N};
  std::vector<Dual> views(4);
  for (Dual& view : views) view = Dual("x", N);
  for (int step = 1; step <= 1500; ++step) {
    Dual &view = views[random() % views.size()], &other = views[random() % views.size()];
    const size_t size = sizes[random() % std::size(sizes)];
    const bool on_host = random() % 2;
    const auto sync = [&] { on_host ? view.sync_host() : view.sync_device(); };
    const auto mark = [&] { on_host ? view.modify_host() : view.modify_device(); };
    const auto write = [&] {
      on_host ? fill_on_host(view.view_host(), step) : fill_on_device(view.view_device(), step);
    };
    switch (random() % 12) {
      case 0: sync(), write(), mark(); break;
      case 1: sync(), mark(), write(); break;
      case 2: write(), view.clear_sync_state(), mark(); break;
      case 3: view.clear_sync_state(), mark(), write(); break;
      case 4: view.resize(size); break;
      case 5: view.realloc(size); break;
      case 6: view = Dual("x", size); break;
      case 7:
        if (&view == &other || view.extent(0) != other.extent(0)) break;
        allow_a_mark(view), Kokkos::deep_copy(view, other);
        break;
      case 8: view.sync_host(), print(sum_of_copy(view.view_host())); break;
      default: sync(), print(on_host ? sum_on_host(view.view_host()) : sum_on_device(view.view_device()));
    }
  }
}

CASE(more_stale_views_than_traps) {
  std::vector<Dual> views;
  for (int index = 0; index < 13000; ++index) views.emplace_back("x", 1).modify_host();
  print(views[0].view_device()(0));
}
