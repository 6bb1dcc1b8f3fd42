// The life cycle of the fake GPU, and the launch of its kernels.
#define KOKKOS_IMPL_PUBLIC_INCLUDE
#include <FakeGpu/Kokkos_FakeGpu_Link.hpp>
#include <Kokkos_Core.hpp>
#include <impl/Kokkos_ExecSpaceManager.hpp>

#include <cstdio>
#include <mutex>
#include <ostream>

namespace Kokkoscope {
namespace Impl {
namespace {

// No type that a functor can hold needs a larger alignment.
constexpr std::size_t closure_alignment_bits = 8 * 128;

std::mutex device;
bool is_initialized = false;
[[maybe_unused]] const int registered = Kokkos::Impl::initialize_space_factory<FakeGpu>("150_FakeGpu");

// The thread is the device while it holds one of these.
struct OnDevice {
  const std::lock_guard<std::mutex> turn{device};

  explicit OnDevice(const KokkoscopeLaunch& launch) {
    is_device = true;
    if (sanitizer()) sanitizer()->enter_device(&launch);
  }
  ~OnDevice() {
    if (sanitizer()) sanitizer()->leave_device();
    is_device = false;
  }
};

const KokkoscopeSanitizer* linked_sanitizer() {
  static const KokkoscopeSanitizer* const linked = kokkoscope_sanitizer_v3 ? kokkoscope_sanitizer_v3() : nullptr;
  return linked;
}

}  // namespace

__thread bool is_device = false;

[[gnu::noinline]] bool ask_if_device() noexcept {
  // The empty statement keeps link-time optimization from turning the call into a read of the variable.
  asm("");
  return is_device;
}

const KokkoscopeSanitizer* sanitizer() {
  return linked_sanitizer() && linked_sanitizer()->checks ? linked_sanitizer() : nullptr;
}

std::string source_location() {
  char text[4096] = "";
  if (linked_sanitizer()) linked_sanitizer()->source_location(text, sizeof text);
  return *text ? std::string(" ") + text : "";
}

void report_limit(const std::string& message, const char* fix, bool is_refused) {
  if (sanitizer()) sanitizer()->launch_limit(message.c_str(), fix, is_refused);
}

void wait_for_kernel() {
  if (!is_device) std::lock_guard<std::mutex>{device};
}

[[gnu::noinline]] void launch(void (*body)(const void*), const void* closure, std::size_t closure_bytes,
                              const void* functor, std::size_t functor_bytes, const FakeGpu& instance,
                              const KokkoscopeIterations& iterations) {
  if (is_device) Kokkos::abort("Kokkoscope fake GPU: a kernel launched another kernel");
  void* copy = __builtin_alloca_with_align(closure_bytes, closure_alignment_bits);
  // The copy reaches the sanitizer's memcpy, so the thread must still be the host.
  __builtin_memcpy(copy, closure, closure_bytes);
  const char* stack_end = static_cast<char*>(copy) + closure_bytes;
  const OnDevice on_device({stack_end, functor, functor_bytes, instance.impl_instance_id(), KOKKOS_VERSION, iterations});
  body(copy);
}

std::uint64_t begin_iteration(std::uint64_t ordinal) {
  return sanitizer() ? sanitizer()->begin_iteration(ordinal) : UINT64_MAX;
}

}  // namespace Impl

void FakeGpu::print_configuration(std::ostream& out, bool) const {
  out << "Device Execution Space:\n  KOKKOSCOPE_FAKE_GPU: yes\n";
}

void FakeGpu::impl_initialize(const Kokkos::InitializationSettings&) {
  Impl::is_initialized = true;
  if (Impl::linked_sanitizer()) return;
  std::fputs("KokkosP: sanitizer: nothing is checked: the program was linked without the flags that "
             "`kokkoscope fake-kokkos` prints\n", stderr);
}

void FakeGpu::impl_finalize() { Impl::is_initialized = false; }
bool FakeGpu::impl_is_initialized() { return Impl::is_initialized; }

}  // namespace Kokkoscope

void Kokkos::Impl::device_abort(const char* message) { host_abort(message); }
