// A second memory space for Kokkos 3.4, which fake_device.hpp does not support. Tools take it for
// a real device, so the guard watches only the host side.
#pragma once

#include <Kokkos_Core.hpp>

struct DeviceName {
  static constexpr const char* get_name() { return "LogicalDevice"; }
};

using DeviceSpace =
    Kokkos::Experimental::LogicalMemorySpace<Kokkos::HostSpace, Kokkos::Serial, DeviceName,
                                             Kokkos::Experimental::LogicalSpaceSharesAccess::no_shared_access>;

namespace Kokkos::Impl {

template <>
struct MemorySpaceAccess<HostSpace, DeviceSpace> {
  enum : bool { assignable = false, accessible = true, deepcopy = true };
};

template <>
struct MemorySpaceAccess<DeviceSpace, HostSpace> : MemorySpaceAccess<HostSpace, DeviceSpace> {};

template <>
struct HostMirror<DeviceSpace> {
  using Space = HostSpace;
};

template <>
struct HostMirror<DeviceSpace::device_type> : HostMirror<DeviceSpace> {};

// A resize on the host names the device by its execution space.
template <class Data, class... Properties>
struct MirrorViewType<Serial, Data, Properties...> : MirrorViewType<DeviceSpace, Data, Properties...> {};

}  // namespace Kokkos::Impl
