// The names that Kokkos needs before its own headers: the default spaces.
#pragma once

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
}  // namespace Kokkos

#include <FakeGpu/Kokkos_FakeGpu_Access.hpp>
#include <FakeGpu/Kokkos_FakeGpu_Hooks.hpp>
