// The names that Kokkos needs before its own headers: the default spaces, and the check of a view's side.
#pragma once

#include <cstddef>
#include <new>
#include <type_traits>

namespace Kokkoscope {
class FakeGpu;
class FakeGpuSpace;
class FakeSharedSpace;
class FakeHostPinnedSpace;
}  // namespace Kokkoscope

namespace Kokkos {
using DefaultExecutionSpace = Kokkoscope::FakeGpu;
using SharedSpace = Kokkoscope::FakeSharedSpace;
using SharedHostPinnedSpace = Kokkoscope::FakeHostPinnedSpace;

template <class AccessSpace, class MemorySpace>
struct SpaceAccessibility;

namespace Impl {
union SharedAllocationTracker;
}
}  // namespace Kokkos

namespace Kokkoscope::Impl {

// Every space allocates with these, the host's too. A view's data starts on a page and shares none,
// so that the DualView checker can watch each element.
void* new_pages(std::size_t bytes, std::align_val_t, std::nothrow_t);
void delete_pages(void* header, std::align_val_t, std::nothrow_t);

// `words` are Kokkos's own, which users search for. The tracker is null where Kokkos does not tell the view.
[[noreturn, gnu::cold]] void wrong_side(const char* words, const Kokkos::Impl::SharedAllocationTracker* tracker);

[[noreturn]] inline void refuse_access(const char* words) { wrong_side(words, nullptr); }

[[noreturn]] inline void refuse_access(const Kokkos::Impl::SharedAllocationTracker& tracker) {
  wrong_side("Kokkos::View ERROR: attempt to access inaccessible memory space", &tracker);
}

template <class Track, class... Others>
[[noreturn]] void refuse_access(const char* words, const Track& track, const Others&...) {
  if constexpr (std::is_same_v<Track, Kokkos::Impl::SharedAllocationTracker>) {
    wrong_side(words, &track);
  } else {
    wrong_side(words, &track.m_tracker);
  }
}

// Stands in for Kokkos's own check at each element access, which names no line, and no view in a kernel.
template <class Memory, class... Arguments>
__attribute__((always_inline)) constexpr void check_access(const Arguments&... arguments) {
  constexpr bool on_host_ok = Kokkos::SpaceAccessibility<Kokkos::HostSpace, Memory>::accessible;
  constexpr bool on_device_ok = Kokkos::SpaceAccessibility<FakeGpuSpace, Memory>::accessible;
  if (!__builtin_is_constant_evaluated() && !(on_device() ? on_device_ok : on_host_ok)) refuse_access(arguments...);
}

}  // namespace Kokkoscope::Impl
