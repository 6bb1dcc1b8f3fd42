// A kernel uses host memory, or the host uses device memory.
#pragma once

#include "case.hpp"

#include <algorithm>
#include <cstring>
#include <memory>
#include <sstream>

struct Scaler {
  Ints values = ramp("values");
  int factor = 3;

  void scale(bool fixed) const {
    if (fixed) return parallel_for("scale", N, KOKKOS_CLASS_LAMBDA(int i) { values(i) *= factor; });
    parallel_for("scale", N, KOKKOS_LAMBDA(int i) { values(i) *= factor; });  // error: wrong-side through `this`
  }
};

BUG(kernel_reads_members_through_this) {
  const auto scaler = std::make_unique<Scaler>();
  scaler->scale(fixed);
  print_sum(scaler->values);
}

BUG(kernel_captures_by_reference) {
  Ints out("out", N);
  const volatile int offset = 2;
  if (fixed) parallel_for("shift", N, [=](int i) { out(i) = offset; });
  if (!fixed) parallel_for("shift", N, [&](int i) { out(i) = offset; });  // error: wrong-side by reference
  print_sum(out);
}

BUG(kernel_reads_a_captured_vector) {
  Ints out("out", N);
  const std::vector<int> table(N, 2);
  if (!fixed) parallel_for("look up", N, KOKKOS_LAMBDA(int i) { out(i) = table[i]; });  // error: wrong-side elements of a std::vector
  print_sum(out);
}

inline int gravity = 9;

BUG(kernel_reads_a_static) {
  Ints out("out", N);
  const int local = ++gravity;
  parallel_for("fall", N, KOKKOS_LAMBDA(int i) { out(i) = fixed ? local : gravity; });  // error: wrong-side `gravity`
  print_sum(out);
}

namespace physics {
template <class Value>
struct Gather {
  struct TagOnce {};
  Ints out;
  const Value* source;

  void operator()(TagOnce, int i) const { out(i) = source[i]; }  // error: wrong-side "Gather/TagOnce"
};
}  // namespace physics

BUG(functor_holds_a_host_pointer) {
  Ints out("out", N), other = ramp("other");
  const auto heap = std::make_unique<int[]>(N);
  using Functor = physics::Gather<int>;
  parallel_for(Kokkos::RangePolicy<Functor::TagOnce>(0, N), Functor{out, fixed ? other.data() : heap.get()});
  print_sum(out);
}

BUG(team_reads_a_host_view_after_a_barrier) {
  HostInts weights("weights", 8);
  Ints out("out", 8);
  parallel_for("teams", Teams(1, 8), KOKKOS_LAMBDA(const Team& team) {  // also
    team.team_barrier();
    if (!fixed && team.team_rank() == 5) out(5) = weights(5);  // error: wrong-side "weights"(5)
  });
  print_sum(out);
}

OK(kernel_uses_constants_virtual_functions_and_its_own_heap) {
  struct Base {
    virtual int value() const = 0;
  };
  struct Derived : Base {
    int value() const override { return 4; }
  };
  static constexpr int table[] = {3, 1, 4, 1};
  Ints out("out", N);
  void* room = Kokkos::kokkos_malloc(sizeof(Derived));
  parallel_for("make", 1, KOKKOS_LAMBDA(int) { new (room) Derived; });
  parallel_for("use", N, KOKKOS_LAMBDA(int i) {
    const int* volatile constants = table;
    int* volatile own = new int[2]{i, 1};
    out(i) = static_cast<Base*>(room)->value() + constants[i % 4] + own[1] + "text"[i % 4];
    delete[] own;
  });
  Kokkos::kokkos_free(room);
  print_sum(out);
}

OK(both_sides_use_shared_and_pinned_memory) {
  Kokkos::View<int*, Kokkos::SharedSpace> shared("shared", N);
  Kokkos::View<Kokkos::complex<double>, Kokkos::SharedHostPinnedSpace> pinned("pinned");
  shared(1) = 2;
  parallel_for("both", N, KOKKOS_LAMBDA(int i) { Kokkos::atomic_add(&pinned(), Kokkos::complex<double>(shared(i), 1)); });
  Kokkos::fence();
  print(pinned().real());
}

BUG(host_reads_a_device_view) {
  Ints speed = ramp("speed");
  if (!fixed) print(speed(4));  // error: wrong-side "speed"(4)
}

BUG(host_writes_through_a_device_pointer) {
  Ints speed("speed", N);
  if (!fixed) std::fill(speed.data(), speed.data() + N, 7);  // error: wrong-side wrote device memory
  print_sum(speed);
}

BUG(host_copies_from_the_device) {
  Ints speed = ramp("speed");
  int first[4] = {};
  if (!fixed) std::memcpy(first, speed.data(), sizeof first);  // error: wrong-side read device memory
  print(first[0] + first[1] + first[2] + first[3]);
}

BUG(file_is_read_into_the_device) {
  Ints speed("speed", N);
  if (!fixed) print(std::fread(speed.data(), 4, N, std::fopen("/dev/zero", "r")));  // error: wrong-side fread wrote
}

BUG(stream_is_given_device_memory) {
  Ints speed = ramp("speed");
  std::ostringstream out;
  if (!fixed) out.write(reinterpret_cast<char*>(speed.data()), 8);  // error: wrong-side a stream read
}

BUG(view_has_the_type_of_the_other_side) {
  std::vector<int> values(N, 1);
  if (!fixed) print(Ints(values.data(), N)(2));  // error: wrong-side whose type
}

// The stubs that programs use in place of MPI copy in this way.
extern "C" [[gnu::noinline]] inline void MPI_Allreduce(const void* from, void* to, int count) {
  std::memcpy(to, from, count * sizeof(int));  // error: wrong-side is a stub
}

BUG(mpi_stub_is_given_device_memory) {
  Ints part = ramp("part");
  std::vector<int> sum(N);
  if (!fixed) MPI_Allreduce(part.data(), sum.data(), N);  // also
}

struct Units {
  double scale = 2, rest[7] = {};
};

// The three rising pointers look like a std::vector.
struct Scaling {
  Units *first, *second, *third;
  Doubles out;
  double scale;
  bool has_copy;
  KOKKOS_FUNCTION void operator()(int i) const {
    if (has_copy) out(i) = scale;
    else out(i) = first->scale;  // error: wrong-side an object in host memory
  }
};

BUG(functor_follows_a_pointer_to_an_object) {
  std::vector<Units> units(3);
  parallel_for("scale", N, Scaling{&units[0], &units[1], &units[2], Doubles("out", N), units[0].scale, fixed});
}
