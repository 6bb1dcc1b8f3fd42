// The instances of the fake GPU, and the waits for them. Work runs at once, so a queue is only a number.
#define KOKKOS_IMPL_PUBLIC_INCLUDE
#include <FakeGpu/Kokkos_FakeGpu_Link.hpp>
#include <Kokkos_Core.hpp>

#include <atomic>

namespace Kokkoscope {
namespace Impl {
namespace {

constexpr std::uint32_t all_instances = 0, default_instance = 1;
std::atomic<std::uint32_t> last_instance = default_instance;

void wait_for(std::uint32_t instance, KokkoscopeWait why, const char* label = nullptr) {
  wait_for_kernel();
  if (sanitizer()) sanitizer()->wait(instance, why, label);
}

// A tool's fence orders nothing for the sanitizer, since a run without the tool would not have it.
void fence(std::uint32_t instance, const std::string& label) {
  if (label.rfind("Kokkos::Tools::", 0) == 0) {
    wait_for_kernel();
  } else {
    wait_for(instance, KOKKOSCOPE_FENCE, label.c_str());
  }
}

}  // namespace

struct Queue {
  const std::uint32_t id = ++last_instance;

  explicit Queue(std::size_t position) {
    if (sanitizer()) sanitizer()->make_instance(id, position);
  }
  // Each backend waits for an instance when its last copy is destroyed.
  ~Queue() {
    wait_for_kernel();
    if (sanitizer()) sanitizer()->end_instance(id);
  }
};

void wait(const FakeGpu& instance, KokkoscopeWait why) { wait_for(instance.impl_instance_id(), why); }
void wait_for_all() { wait_for(all_instances, KOKKOSCOPE_FENCE); }

}  // namespace Impl

namespace Tools = Kokkos::Tools::Experimental;

std::vector<FakeGpu> FakeGpu::impl_new_instances(std::size_t count) {
  std::vector<FakeGpu> instances(count);
  for (std::size_t at = 0; at < count; ++at) {
    instances[at].queue = Kokkos::Impl::HostSharedPtr<Impl::Queue>(new Impl::Queue(at));
  }
  return instances;
}

std::uint32_t FakeGpu::impl_instance_id() const noexcept { return queue ? queue->id : Impl::default_instance; }

void FakeGpu::fence(const std::string& label) const {
  const Tools::Impl::DirectFenceIDHandle instance{impl_instance_id()};
  Tools::Impl::profile_fence_event<FakeGpu>(label, instance, [&] { Impl::fence(impl_instance_id(), label); });
}

void FakeGpu::impl_static_fence(const std::string& label) {
  const auto whole_device = Tools::SpecialSynchronizationCases::GlobalDeviceSynchronization;
  Tools::Impl::profile_fence_event<FakeGpu>(label, whole_device, [&] { Impl::fence(Impl::all_instances, label); });
}

}  // namespace Kokkoscope
