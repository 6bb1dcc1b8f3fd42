// Kokkoscope's fake GPU: a Kokkos backend that runs on the CPU and has memory of its own.
//
// SPDX-License-Identifier: MIT OR Apache-2.0
#pragma once

// Each builds on those before it.
#include <FakeGpu/Kokkos_FakeGpu_Spaces.hpp>
#include <FakeGpu/Kokkos_FakeGpu_Member.hpp>
#include <FakeGpu/Kokkos_FakeGpu_Ranges.hpp>
#include <FakeGpu/Kokkos_FakeGpu_Teams.hpp>
#include <FakeGpu/Kokkos_FakeGpu_Nested.hpp>
#include <FakeGpu/Kokkos_FakeGpu_Extras.hpp>
