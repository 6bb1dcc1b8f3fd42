// What the backend's own sources share, such as the link to the sanitizer.
#pragma once

#include <FakeGpu/Kokkos_FakeGpu_Sanitizer.hpp>

#include <string>

namespace Kokkoscope::Impl {

// Returns null unless the program is being checked.
const KokkoscopeSanitizer* sanitizer();

// Waits for a kernel that another thread of the host may be running.
void wait_for_kernel();

// Switches between numbered stacks, of which 0 is that of the launch. The first unused number makes a new stack, which
// starts with `fiber_main`.
void switch_stacks(int from, int to, void (*fiber_main)());

// Returns " at FILE:LINE" for the application's running code, or an empty string if that is unknown.
std::string source_location();

// Tells the sanitizer of a launch that breaks a limit, if it is checking.
void report_limit(const std::string& message, const char* fix, bool is_refused);

}  // namespace Kokkoscope::Impl
