// Tells host code from device code. Both are the same machine code, so the side is known only at run time.
#pragma once

#define KOKKOSCOPE_FAKE_GPU 1

namespace Kokkoscope::Impl {

extern __thread bool is_device __attribute__((tls_model("initial-exec")));

// The answer changes only around the body of a kernel, which is never inlined, so a function may ask once.
[[gnu::const]] bool ask_if_device() noexcept;

__attribute__((always_inline)) constexpr bool on_device() {
#ifdef KOKKOSCOPE_INSTRUMENTED
  // Each read of the variable would cost a call of the sanitizer.
  return !__builtin_is_constant_evaluated() && ask_if_device();
#else
  return !__builtin_is_constant_evaluated() && is_device;
#endif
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
