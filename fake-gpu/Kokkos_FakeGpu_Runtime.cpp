// The life cycle, memory and copy engine of the fake GPU.
#define KOKKOS_IMPL_PUBLIC_INCLUDE
#include <FakeGpu/Kokkos_FakeGpu_Checker.hpp>
#include <Kokkos_Core.hpp>
#include <impl/Kokkos_ExecSpaceManager.hpp>
#include <impl/Kokkos_SharedAlloc_timpl.hpp>

#include <unistd.h>

#include <cstdlib>
#include <cstring>
#include <mutex>
#include <ostream>

namespace Kokkoscope {
namespace Impl {
namespace {

using Kokkos::Impl::throw_runtime_exception;

constexpr std::size_t header_bytes = sizeof(Kokkos::Impl::SharedAllocationHeader);
std::size_t page() { return sysconf(_SC_PAGESIZE); }

std::mutex device;
bool is_initialized = false;
[[maybe_unused]] const int registered = Kokkos::Impl::initialize_space_factory<FakeGpu>("150_FakeGpu");

template <class Work>
void as_copy_engine(const Work& work) {
  const Activity before = std::exchange(activity, Activity::copy);
  // The checker's signal handler reads `activity` during the work, which the compiler cannot know.
  std::atomic_signal_fence(std::memory_order_seq_cst);
  work();
  std::atomic_signal_fence(std::memory_order_seq_cst);
  activity = before;
}

void wait_for_kernel() {
  if (!on_device()) std::lock_guard<std::mutex>{device};
}

}  // namespace

__thread Activity activity = Activity::host;

Launch::Launch() {
  if (on_device()) Kokkos::abort("Kokkoscope fake GPU: a kernel launched another kernel");
  device.lock();
  activity = Activity::kernel;
}

Launch::~Launch() {
  activity = Activity::host;
  device.unlock();
}

void copy(void* to, const void* from, std::size_t bytes) {
  if (bytes > 0) as_copy_engine([=] { std::memmove(to, from, bytes); });
}

void zero(void* to, std::size_t bytes) {
  if (bytes > 0) as_copy_engine([=] { std::memset(to, 0, bytes); });
}

void* new_pages(std::size_t bytes, std::align_val_t, std::nothrow_t) {
  attach_checker();
  if (bytes > PTRDIFF_MAX) return nullptr;
  const std::size_t pages = 1 + (bytes + page() - 1) / page();
  char* first_page = static_cast<char*>(::operator new(pages * page(), std::align_val_t(page()), std::nothrow));
  if (!first_page) return nullptr;
  char* header = first_page + page() - header_bytes;
  // The checker looks for this before it protects the last page of a host view.
  std::memcpy(header - 8, "OwnPages", 8);
  return header;
}

void delete_pages(void* header, std::align_val_t, std::nothrow_t) {
  ::operator delete(static_cast<char*>(header) + header_bytes - page(), std::align_val_t(page()));
}

void* allocate(const char* space, const char* label, std::size_t bytes, std::size_t logical_bytes) {
  if (bytes == 0) return nullptr;
  void* header = new_pages(bytes, {}, std::nothrow);
  if (!header) {
    throw_runtime_exception(std::string("Kokkos ERROR: ") + space + " memory space failed to allocate " +
                            std::to_string(bytes) + " B (label=\"" + label + "\").");
  }
  if (Kokkos::Profiling::profileLibraryLoaded()) {
    const auto handle = Kokkos::Tools::make_space_handle(space);
    Kokkos::Profiling::allocateData(handle, label, header, logical_bytes ? logical_bytes : bytes);
  }
  return header;
}

void deallocate(const char* space, const char* label, void* header, std::size_t bytes, std::size_t logical_bytes) {
  if (!header) return;
  wait_for_kernel();
  if (Kokkos::Profiling::profileLibraryLoaded()) {
    const auto handle = Kokkos::Tools::make_space_handle(space);
    Kokkos::Profiling::deallocateData(handle, label, header, logical_bytes ? logical_bytes : bytes);
  }
  delete_pages(header, {}, std::nothrow);
}

TeamScratch::TeamScratch(int threads, int lanes, std::size_t level_0_bytes, std::size_t level_1_bytes)
    : bytes{level_0_bytes, level_1_bytes} {
  if (threads * lanes > max_team_threads) throw_runtime_exception("Kokkoscope fake GPU: the team size is too large");
  for (const int level : {0, 1}) {
    // CUDA has held launches to the limit of level 1 only since Kokkos 5.2.
    if (bytes[level] <= max_scratch_bytes[level] || (level == 1 && KOKKOS_VERSION < 50200)) continue;
    throw_runtime_exception("Kokkoscope fake GPU: insufficient shared memory: a team asks for " +
                            std::to_string(bytes[level]) + " bytes of level " + std::to_string(level) +
                            " scratch, and may have " + std::to_string(max_scratch_bytes[level]));
  }
  for (const int level : {0, 1}) levels[level] = ::operator new(bytes[level], std::align_val_t(256));
}

TeamScratch::~TeamScratch() {
  for (void* level : levels) ::operator delete(level, std::align_val_t(256));
}

}  // namespace Impl

namespace Tools = Kokkos::Tools::Experimental;

void FakeGpu::fence(const std::string& label) const {
  Tools::Impl::profile_fence_event<FakeGpu>(label, Tools::Impl::DirectFenceIDHandle{1}, Impl::wait_for_kernel);
}

void FakeGpu::impl_static_fence(const std::string& label) {
  const auto whole_device = Tools::SpecialSynchronizationCases::GlobalDeviceSynchronization;
  Tools::Impl::profile_fence_event<FakeGpu>(label, whole_device, Impl::wait_for_kernel);
}

void FakeGpu::print_configuration(std::ostream& out, bool) const {
  out << "Device Execution Space:\n  KOKKOSCOPE_FAKE_GPU: yes\n";
}

void FakeGpu::impl_initialize(const Kokkos::InitializationSettings&) { Impl::is_initialized = true; }
void FakeGpu::impl_finalize() { Impl::is_initialized = false; }
bool FakeGpu::impl_is_initialized() { return Impl::is_initialized; }

}  // namespace Kokkoscope

void Kokkos::Impl::device_abort(const char* message) { host_abort(message); }

KOKKOS_IMPL_HOST_INACCESSIBLE_SHARED_ALLOCATION_RECORD_EXPLICIT_INSTANTIATION(Kokkoscope::FakeGpuSpace);
KOKKOS_IMPL_SHARED_ALLOCATION_RECORD_EXPLICIT_INSTANTIATION(Kokkoscope::FakeSharedSpace);
KOKKOS_IMPL_SHARED_ALLOCATION_RECORD_EXPLICIT_INSTANTIATION(Kokkoscope::FakeHostPinnedSpace);
