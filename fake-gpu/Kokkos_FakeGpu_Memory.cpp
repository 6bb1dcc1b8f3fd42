// The memory of every space, the host's too, and the copy engine.
#define KOKKOS_IMPL_PUBLIC_INCLUDE
#include <FakeGpu/Kokkos_FakeGpu_Link.hpp>
#include <Kokkos_Core.hpp>
#include <impl/Kokkos_SharedAlloc_timpl.hpp>

#include <cstdlib>
#include <cstring>

namespace Kokkoscope::Impl {
namespace {

constexpr std::size_t header_bytes = sizeof(Kokkos::Impl::SharedAllocationHeader), alignment = 256;

thread_local KokkoscopeShape next_shape;
thread_local int mirror_scopes = 0;
thread_local const char* new_mirror = nullptr;

// The memory is zero, which is also what a checked program finds in memory that it has not initialized.
void* allocate_unchecked(std::size_t bytes) {
  char* whole = static_cast<char*>(std::calloc(bytes + alignment, 1));
  if (!whole) return nullptr;
  char* start = whole + alignment - reinterpret_cast<std::uintptr_t>(whole) % alignment;
  reinterpret_cast<void**>(start)[-1] = whole;
  return start;
}

void* allocate_in(KokkoscopeSpace space, const char* label, std::size_t bytes, std::size_t logical_bytes) {
  const KokkoscopeShape shape = std::exchange(next_shape, {});
  if (bytes > PTRDIFF_MAX / 4) return nullptr;
  if (!sanitizer()) return allocate_unchecked(bytes);
  const bool has_header = shape.element_bytes > 0 || (logical_bytes > 0 && bytes == logical_bytes + header_bytes);
  void* start = sanitizer()->allocate(space, label, bytes, has_header ? header_bytes : 0, &shape);
  if (mirror_scopes > 0 && !new_mirror && start) new_mirror = static_cast<char*>(start) + header_bytes;
  return start;
}

void release(void* start) {
  if (!start) return;
  if (sanitizer()) {
    sanitizer()->deallocate(start);
  } else {
    std::free(static_cast<void**>(start)[-1]);
  }
}

void copy_on(std::uint32_t instance, void* to, const void* from, std::size_t bytes) {
  if (bytes == 0) return;
  if (sanitizer()) {
    sanitizer()->copy(instance, to, from, bytes);
  } else {
    std::memmove(to, from, bytes);
  }
}

void zero_on(std::uint32_t instance, void* to, std::size_t bytes) {
  if (bytes == 0) return;
  if (sanitizer()) {
    sanitizer()->zero(instance, to, bytes);
  } else {
    std::memset(to, 0, bytes);
  }
}

}  // namespace

void expect_shape(const KokkoscopeShape& shape) { next_shape = shape; }

void* allocate_on_host(const char* label, std::size_t logical_bytes, std::size_t bytes, std::align_val_t,
                       std::nothrow_t) {
  return allocate_in(KOKKOSCOPE_HOST, label, bytes, logical_bytes);
}

void deallocate_on_host(void* header, std::align_val_t, std::nothrow_t) { release(header); }

void* allocate(const char* space, const char* label, std::size_t bytes, std::size_t logical_bytes) {
  if (bytes == 0) return nullptr;
  const bool is_of_device = std::strcmp(space, FakeGpuSpace::name()) == 0;
  void* header = allocate_in(is_of_device ? KOKKOSCOPE_DEVICE : KOKKOSCOPE_SHARED, label, bytes, logical_bytes);
  if (!header) {
    Kokkos::Impl::throw_runtime_exception(std::string("Kokkos ERROR: ") + space + " memory space failed to allocate " +
                                          std::to_string(bytes) + " B (label=\"" + label + "\").");
  }
  if (Kokkos::Profiling::profileLibraryLoaded()) {
    const auto handle = Kokkos::Tools::make_space_handle(space);
    Kokkos::Profiling::allocateData(handle, label, header, logical_bytes ? logical_bytes : bytes);
  }
  return header;
}

void deallocate(const char* space, const char* label, void* header, std::size_t bytes, std::size_t logical_bytes) {
  if (!header) return;
  // Each backend waits for the whole device before it frees.
  wait_for_all();
  if (Kokkos::Profiling::profileLibraryLoaded()) {
    const auto handle = Kokkos::Tools::make_space_handle(space);
    Kokkos::Profiling::deallocateData(handle, label, header, logical_bytes ? logical_bytes : bytes);
  }
  release(header);
}

void copy(void* to, const void* from, std::size_t bytes) { copy_on(0, to, from, bytes); }
void zero(void* to, std::size_t bytes) { zero_on(0, to, bytes); }

void enqueue_copy(const FakeGpu& instance, void* to, const void* from, std::size_t bytes) {
  copy_on(instance.impl_instance_id(), to, from, bytes);
}

void enqueue_zero(const FakeGpu& instance, void* to, std::size_t bytes) { zero_on(instance.impl_instance_id(), to, bytes); }

MirrorScope::MirrorScope(const void* source_, std::size_t bytes_) : source(source_), bytes(bytes_) { ++mirror_scopes; }

MirrorScope::~MirrorScope() {
  if (--mirror_scopes == 0 && new_mirror) sanitizer()->mirror(std::exchange(new_mirror, nullptr), source, bytes);
}

TeamScratch::TeamScratch(const TeamSize& size) : bytes{size.scratch_bytes[0], size.scratch_bytes[1]} {
  for (const int level : {0, 1}) {
    const char* label = level == 0 ? "level 0 scratch" : "level 1 scratch";
    levels[level] = bytes[level] ? allocate_in(KOKKOSCOPE_SCRATCH, label, bytes[level], 0) : nullptr;
    if (bytes[level] && !levels[level]) Kokkos::abort("Kokkoscope fake GPU: no memory for a team's scratch");
  }
}

TeamScratch::~TeamScratch() {
  for (void* level : levels) release(level);
}

void TeamScratch::renew() const {
  for (const int level : {0, 1}) {
    if (!levels[level]) continue;
    if (sanitizer()) {
      sanitizer()->renew_scratch(levels[level]);
    } else {
      std::memset(levels[level], 0, bytes[level]);
    }
  }
}

}  // namespace Kokkoscope::Impl

KOKKOS_IMPL_HOST_INACCESSIBLE_SHARED_ALLOCATION_RECORD_EXPLICIT_INSTANTIATION(Kokkoscope::FakeGpuSpace);
KOKKOS_IMPL_SHARED_ALLOCATION_RECORD_EXPLICIT_INSTANTIATION(Kokkoscope::FakeSharedSpace);
KOKKOS_IMPL_SHARED_ALLOCATION_RECORD_EXPLICIT_INSTANTIATION(Kokkoscope::FakeHostPinnedSpace);
