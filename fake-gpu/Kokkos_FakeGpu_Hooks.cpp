// Passes the calls that were added to Kokkos on to the sanitizer.
#define KOKKOS_IMPL_PUBLIC_INCLUDE
#include <FakeGpu/Kokkos_FakeGpu_Link.hpp>
#include <Kokkos_Core.hpp>

#include <algorithm>
#include <cstdarg>

namespace Kokkoscope::Impl {
namespace {

#if KOKKOS_VERSION >= 40700 || defined(KOKKOS_ENABLE_DEBUG_DUALVIEW_MODIFY_CHECK)
constexpr bool aborts_if_both_are_marked = true;
#else
constexpr bool aborts_if_both_are_marked = false;
#endif

// A program that is not checked ends, as it would on a GPU.
[[noreturn]] void abort_on_wrong_side(const char* kokkos_message, std::uintptr_t record_bits) {
  // A kernel's copy of a view sets the lowest bit and hides its label, but still points to the record.
  const auto* record = reinterpret_cast<const Kokkos::Impl::SharedAllocationRecord<void, void>*>(record_bits & ~1ul);
  const char* what_happened =
      std::exchange(is_device, false) ? "a device kernel used the host view" : "host code used the device view";
  std::string label = '"' + (record ? record->get_label() : "**UNMANAGED**") + '"';
  std::replace_if(label.begin(), label.end(), [](unsigned char it) { return it < ' ' || it == 127; }, '?');
  const std::string heading =
      kokkos_message ? kokkos_message : "Kokkos::View ERROR: attempt to access inaccessible memory space";
  const std::string error = std::string("Kokkoscope fake GPU: error: ") + what_happened + " " + label + source_location();
  Kokkos::Impl::host_abort((heading + " (label=" + label + ")\n" + error + "\n").c_str());
}

}  // namespace

int wrong_side(const char* kokkos_message, std::uintptr_t record_bits, const void* data) noexcept {
  if (!sanitizer()) abort_on_wrong_side(kokkos_message, record_bits);
  if (data) sanitizer()->wrong_side(data, __builtin_return_address(0));
  return 0;
}

int wrong_side_at(const void* data) noexcept {
  if (sanitizer() && data) sanitizer()->wrong_side(data, __builtin_return_address(0));
  return 0;
}

int index_outside(const void* data, std::size_t offset, std::size_t element_bytes, int rank, ...) noexcept {
  if (!sanitizer() || rank > 8) return 0;
  const auto element = reinterpret_cast<const void*>(reinterpret_cast<std::uintptr_t>(data) + offset * element_bytes);
  KokkoscopeIndex index{data, element, element_bytes, std::size_t(rank), {}, {}};
  std::va_list rest;
  va_start(rest, rank);
  for (int at = 0; at < rank; ++at) index.indices[at] = va_arg(rest, std::int64_t);
  for (int at = 0; at < rank; ++at) index.extents[at] = va_arg(rest, std::size_t);
  va_end(rest);
  sanitizer()->index_outside(&index);
  return 0;
}

void notify_dual_view(KokkoscopeDualViewEvent event, const void* host, const void* device, std::size_t bytes,
                    const void* flags) {
  const KokkoscopeDualView view{host, device, bytes, flags, aborts_if_both_are_marked};
  if (sanitizer() && host != device) sanitizer()->dual_view(event, &view);
}

ResizeScope::ResizeScope() {
  if (sanitizer()) sanitizer()->resize(true);
}

ResizeScope::~ResizeScope() {
  if (sanitizer()) sanitizer()->resize(false);
}

void begin_kernel(const char* label, const char* functor_type, const char* tag_type) {
  if (sanitizer()) sanitizer()->begin_kernel(label, functor_type, tag_type);
}

void end_kernel() {
  if (sanitizer()) sanitizer()->end_kernel();
}

void push_region(const char* label) {
  if (sanitizer()) sanitizer()->push_region(label);
}

void pop_region() {
  if (sanitizer()) sanitizer()->pop_region();
}

}  // namespace Kokkoscope::Impl
