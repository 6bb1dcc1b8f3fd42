// The link to the DualView checker, where it is loaded.
#pragma once

namespace Kokkoscope::Impl {

// Tells the checker that this is a fake GPU, and how to ask what a thread is doing. Only the first call works.
void attach_checker();

}  // namespace Kokkoscope::Impl
