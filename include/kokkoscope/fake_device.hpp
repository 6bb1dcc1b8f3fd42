// The fake GPU's memory space alone, for a Kokkos that was built for a CPU. The space is host memory
// that Kokkos and its tools take for a device's.
//
//   Kokkos::DualView<double*, Kokkoscope::FakeDeviceSpace> density("density", n);
//
// Such a DualView keeps two copies on a CPU build, so a missing sync gives the wrong numbers that
// it would give on a GPU, and the DualView checker can name it. See docs/find-bugs.md.
//
// SPDX-License-Identifier: MIT OR Apache-2.0

#ifndef KOKKOSCOPE_FAKE_DEVICE_HPP
#define KOKKOSCOPE_FAKE_DEVICE_HPP

#include <Kokkos_Core.hpp>

#if defined(KOKKOSCOPE_FAKE_GPU)

// The Kokkos of `kokkoscope fake-kokkos` has this space already.
namespace Kokkoscope {
using FakeDeviceSpace = FakeGpuSpace;
}

#elif !defined(KOKKOS_IMPL_SHARED_ALLOCATION_SPECIALIZATION)
#error "kokkoscope/fake_device.hpp needs Kokkos 4.3 or newer"
#else

// Kokkos compiles these templates for its own spaces only.
#pragma push_macro("KOKKOS_IMPL_PUBLIC_INCLUDE")
#define KOKKOS_IMPL_PUBLIC_INCLUDE
#include <impl/Kokkos_SharedAlloc_timpl.hpp>
#pragma pop_macro("KOKKOS_IMPL_PUBLIC_INCLUDE")

#include <unistd.h>

#include <cstddef>
#include <new>

namespace Kokkoscope {

class FakeDeviceSpace {
 public:
  using memory_space = FakeDeviceSpace;
  using execution_space = Kokkos::DefaultHostExecutionSpace;
  using device_type = Kokkos::Device<execution_space, memory_space>;
  using size_type = std::size_t;

  // The checker knows by this name that it may protect and read the memory.
  static constexpr const char* name() { return "KokkoscopeFakeDevice"; }

  // A view's data gets pages of its own, so that the checker can watch every element.
  void* allocate(const char* label, size_type bytes, size_type logical_bytes = 0) const {
    const size_type pages = 1 + (bytes + page() - 1) / page();
    char* first_page = static_cast<char*>(::operator new(pages * page(), std::align_val_t(page())));
    void* header = first_page + header_offset();
    if (Kokkos::Profiling::profileLibraryLoaded()) {
      Kokkos::Profiling::allocateData(handle(), label, header, logical_bytes ? logical_bytes : bytes);
    }
    return header;
  }

  void* allocate(size_type bytes) const { return allocate("[unlabeled]", bytes); }

  template <class Execution, class... Arguments,
            class = std::enable_if_t<Kokkos::is_execution_space<Execution>::value>>
  void* allocate(const Execution&, Arguments... arguments) const {
    return allocate(arguments...);
  }

  void deallocate(const char* label, void* header, size_type bytes, size_type logical_bytes = 0) const {
    if (header == nullptr) return;
    Kokkos::fence("Kokkoscope::FakeDeviceSpace::deallocate: before the free");
    if (Kokkos::Profiling::profileLibraryLoaded()) {
      Kokkos::Profiling::deallocateData(handle(), label, header, logical_bytes ? logical_bytes : bytes);
    }
    ::operator delete(static_cast<char*>(header) - header_offset(), std::align_val_t(page()));
  }

  void deallocate(void* header, size_type bytes) const { deallocate("[unlabeled]", header, bytes); }

 private:
  static size_type page() { return static_cast<size_type>(sysconf(_SC_PAGESIZE)); }
  static size_type header_offset() { return page() - sizeof(Kokkos::Impl::SharedAllocationHeader); }
  static Kokkos::Tools::SpaceHandle handle() { return Kokkos::Tools::make_space_handle(name()); }
};

}  // namespace Kokkoscope

namespace Kokkos::Impl {

// Host kernels may use the memory, but a view of one space never converts to the other.
template <>
struct MemorySpaceAccess<HostSpace, Kokkoscope::FakeDeviceSpace> {
  enum : bool { assignable = false, accessible = true, deepcopy = true };
};

template <>
struct MemorySpaceAccess<Kokkoscope::FakeDeviceSpace, HostSpace> {
  enum : bool { assignable = false, accessible = true, deepcopy = true };
};

// Without these two, Kokkos would see that the host can reach the memory, and keep one copy.
template <>
struct HostMirror<Kokkoscope::FakeDeviceSpace> {
  using Space = HostSpace;
};

template <class Execution>
struct HostMirror<Device<Execution, Kokkoscope::FakeDeviceSpace>> {
  using Space = HostSpace;
};

#define KOKKOSCOPE_COPY_AS_ON_HOST(To, From)                                         \
  template <class Execution>                                                         \
  struct DeepCopy<To, From, Execution> : DeepCopy<HostSpace, HostSpace, Execution> { \
    using DeepCopy<HostSpace, HostSpace, Execution>::DeepCopy;                       \
  }
KOKKOSCOPE_COPY_AS_ON_HOST(Kokkoscope::FakeDeviceSpace, HostSpace);
KOKKOSCOPE_COPY_AS_ON_HOST(HostSpace, Kokkoscope::FakeDeviceSpace);
KOKKOSCOPE_COPY_AS_ON_HOST(Kokkoscope::FakeDeviceSpace, Kokkoscope::FakeDeviceSpace);
#undef KOKKOSCOPE_COPY_AS_ON_HOST

}  // namespace Kokkos::Impl

#if KOKKOS_VERSION >= 40700
// Without this, a DualView that is made from two views aborts unless they are the same. Kernels ask
// about their execution space instead, and keep their access.
template <>
struct Kokkos::SpaceAccessibility<Kokkos::HostSpace, Kokkoscope::FakeDeviceSpace> {
  enum { accessible = false, assignable = false, deepcopy = true };
  using space = Kokkos::HostSpace;
};
#endif

KOKKOS_IMPL_SHARED_ALLOCATION_SPECIALIZATION(Kokkoscope::FakeDeviceSpace);

#endif
#endif
