// The launches that Kokkos's Cuda backend refuses, or that CUDA itself does.
#define KOKKOS_IMPL_PUBLIC_INCLUDE
#include <FakeGpu/Kokkos_FakeGpu_Link.hpp>
#include <Kokkos_Core.hpp>

namespace Kokkoscope::Impl {
namespace {

using std::to_string;

constexpr long max_block_depth = 64;
constexpr const char* less_fast_scratch = "ask for at most scratch_size_max(0) bytes, or use level 1";

void check_scratch(const TeamSize& size) {
  const auto asks = [&](int level) {
    return "a team asks for " + to_string(size.scratch_bytes[level]) + " bytes of level " + to_string(level) + " scratch";
  };
  if (size.scratch_bytes[0] > fast_scratch_bytes(size.threads)) {
    refuse_launch("insufficient shared memory: " + asks(0) + ", and may have " + to_string(max_scratch_bytes[0]),
                  less_fast_scratch);
  }
  // CUDA has held launches to the limit of level 1 only since Kokkos 5.2.
  if (KOKKOS_VERSION >= 50200 && size.scratch_bytes[1] > max_scratch_bytes[1]) {
    refuse_launch(asks(1) + ", and may have " + to_string(max_scratch_bytes[1]), "ask for at most scratch_size_max(1) bytes");
  }
  if (size.scratch_bytes[0] > max_scratch_bytes[0]) {
    report_limit(asks(0) + ", above the " + to_string(max_scratch_bytes[0]) +
                     " that CUDA promises; it fits only while the team is small",
                 less_fast_scratch, false);
  }
}

void check_array_reduction(const TeamSize& size) {
  const std::string what = "CUDA reduces an array over teams only ";
  if (size.lanes > 1) {
    refuse_launch(what + "with a vector length of 1, and this one is " + to_string(size.lanes),
                  "leave out the vector length, or reduce into a struct of fixed size");
  }
  if (size.threads < max_vector_length || (size.threads & (size.threads - 1))) {
    refuse_launch(what + "if their size is a power of two from 32 on, and this one is " + to_string(size.threads),
                  "use Kokkos::AUTO as the team size, or reduce into a struct of fixed size");
  }
}

}  // namespace

void refuse_launch(const std::string& message, const char* fix) {
  report_limit(message, fix, true);
  // Kokkos does not end a kernel whose launch has thrown.
  end_kernel();
  throw std::runtime_error("Kokkoscope fake GPU: CUDA refuses the launch" + source_location() + ": " + message);
}

void check_team(const TeamSize& size, int bound, Reduces reduces) {
  if (size.threads * size.lanes > bound) {
    refuse_launch("the team size times the vector length is " + to_string(size.threads * size.lanes) +
                      ", and the launch may have " + to_string(bound),
                  "use Kokkos::AUTO, or at most team_size_max() threads");
  }
  check_scratch(size);
  if (reduces == Reduces::array) check_array_reduction(size);
}

void check_tile(long threads, long third_side, Reduces reduces) {
  const long limit = max_team_threads;
  const char* fix = "choose a smaller tile, or leave it out and let Kokkos choose";
  if (threads > limit) {
    refuse_launch("a tile of the MDRangePolicy has " + to_string(threads) + " elements, and may have " + to_string(limit), fix);
  }
  // A reduction lays its tile out in one dimension.
  if (reduces == Reduces::nothing && third_side > max_block_depth) {
    refuse_launch("the third side of the tile is " + to_string(third_side) + ", and may be " + to_string(max_block_depth), fix);
  }
}

}  // namespace Kokkoscope::Impl
