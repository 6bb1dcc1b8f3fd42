// Tells host code from device code. Both are the same machine code, so it is known only at run time.
#pragma once

#define KOKKOSCOPE_FAKE_GPU 1

namespace Kokkoscope::Impl {

// The DualView checker knows these numbers.
enum class Activity : int { host = 0, kernel = 1, copy = 2 };

// The checker reads it in a signal handler, where the other TLS models may allocate.
extern __thread Activity activity __attribute__((tls_model("initial-exec")));

__attribute__((always_inline)) constexpr bool on_device() {
  return !__builtin_is_constant_evaluated() && activity == Activity::kernel;
}

}  // namespace Kokkoscope::Impl

namespace Kokkos::Impl {
[[noreturn]] void device_abort(const char* message);
}

// The compiler cannot see that one of the two is always taken.
#pragma GCC diagnostic ignored "-Wreturn-type"
#define KOKKOS_IF_ON_DEVICE(CODE) \
  if (::Kokkoscope::Impl::on_device()) { KOKKOS_IMPL_STRIP_PARENS(CODE) }
#define KOKKOS_IF_ON_HOST(CODE) \
  if (!::Kokkoscope::Impl::on_device()) { KOKKOS_IMPL_STRIP_PARENS(CODE) }
