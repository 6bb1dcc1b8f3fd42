// What the backend's own sources share, such as the way to the sanitizer.
#pragma once

#include <FakeGpu/Kokkos_FakeGpu_Sanitizer.hpp>

#include <string>

namespace Kokkoscope::Impl {

// Null unless the program is being checked.
const KokkoscopeSanitizer* sanitizer();

// Another thread of the host may be running a kernel.
void wait_for_kernel();

// Stacks have numbers, and 0 is the one that launches. The next number makes a new stack, which starts with `fiber_main`.
void switch_stacks(int from, int to, void (*fiber_main)());

// " at FILE:LINE" of the application's code that is running, where that is known.
std::string source_location();

// Tells the sanitizer of a launch that breaks a limit, if it is checking.
void report_limit(const std::string& message, const char* fix, bool is_refused);

}  // namespace Kokkoscope::Impl
