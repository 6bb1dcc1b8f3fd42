// Kokkoscope's fake GPU: a Kokkos backend that runs on the CPU and has memory of its own.
//
// Kernels and copies run at once, one at a time and in the order of their indices. The backend reports to the sanitizer
// what a GPU would have queued or run in parallel; Kokkos_FakeGpu_Sanitizer.hpp declares those events.
//
// SPDX-License-Identifier: MIT OR Apache-2.0
#pragma once

// Each header builds on those before it.
#include <FakeGpu/Kokkos_FakeGpu_Spaces.hpp>
#include <FakeGpu/Kokkos_FakeGpu_Member.hpp>
#include <FakeGpu/Kokkos_FakeGpu_Ranges.hpp>
#include <FakeGpu/Kokkos_FakeGpu_Teams.hpp>
#include <FakeGpu/Kokkos_FakeGpu_Nested.hpp>
#include <FakeGpu/Kokkos_FakeGpu_Extras.hpp>
