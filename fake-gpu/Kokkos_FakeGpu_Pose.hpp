// With -DKOKKOSCOPE_POSE_AS_SYCL, a program that lists the GPU backends by name takes the fake GPU for SYCL.
//
// Kokkos itself must not take it for SYCL. So this file waits for the program's own include of Kokkos_Core.hpp, and
// includes the headers that test for SYCL before it defines the macro.
#if defined(KOKKOSCOPE_POSE_AS_SYCL) && !defined(KOKKOS_IMPL_PUBLIC_INCLUDE) && !defined(KOKKOSCOPE_IMPL_POSES)
#define KOKKOSCOPE_IMPL_POSES

#include <Kokkos_Bitset.hpp>
#include <Kokkos_Graph.hpp>
#include <Kokkos_Random.hpp>
#include <Kokkos_SIMD.hpp>
#include <Kokkos_ScatterView.hpp>
#include <Kokkos_Sort.hpp>
#include <Kokkos_StdAlgorithms.hpp>
#include <Kokkos_UnorderedMap.hpp>

#define KOKKOS_ENABLE_SYCL

namespace Kokkos {
using SYCL = Kokkoscope::FakeGpu;
using SYCLDeviceUSMSpace = Kokkoscope::FakeGpuSpace;
using SYCLSharedUSMSpace = Kokkoscope::FakeSharedSpace;
using SYCLHostUSMSpace = Kokkoscope::FakeHostPinnedSpace;

namespace Experimental {
using Kokkos::SYCL, Kokkos::SYCLDeviceUSMSpace, Kokkos::SYCLSharedUSMSpace, Kokkos::SYCLHostUSMSpace;
}
}  // namespace Kokkos

// All that exists of SYCL itself is the query whether the machine has a GPU.
namespace sycl {
namespace info {
enum class device_type { gpu, all };
}

struct device {
  static std::vector<device> get_devices(info::device_type = info::device_type::all) { return {device()}; }
};
}  // namespace sycl

#endif
