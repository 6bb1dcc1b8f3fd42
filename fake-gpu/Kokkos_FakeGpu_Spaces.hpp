// The execution space and its three kinds of memory, with CUDA's rules on who may access what.
#pragma once

#include <Kokkos_HostSpace.hpp>
#include <Kokkos_Layout.hpp>
#include <Kokkos_ScratchSpace.hpp>
#include <impl/Kokkos_HostSharedPtr.hpp>
#include <impl/Kokkos_InitializationSettings.hpp>
#include <impl/Kokkos_SharedAlloc.hpp>
#include <impl/Kokkos_Tools.hpp>
#include <impl/Kokkos_ZeroMemset_fwd.hpp>

#include <iosfwd>
#include <memory>
#include <string>
#include <vector>

namespace Kokkoscope {
namespace Impl {

constexpr int max_team_threads = 1024;
constexpr int max_vector_length = 32;

void* allocate(const char* space, const char* label, std::size_t bytes, std::size_t logical_bytes);
void deallocate(const char* space, const char* label, void* header, std::size_t bytes, std::size_t logical_bytes);

// Runs `body` as the device, on a bitwise copy of the closure, which is what a GPU gets. Kernels run one at a time.
void launch(void (*body)(const void* closure), const void* closure, std::size_t closure_bytes, const void* functor,
            std::size_t functor_bytes, const FakeGpu&, const KokkoscopeIterations&);

template <class Kernel>
void run_in_place(const void* closure) {
  // The hint spares the code that is inlined here from asking which side it is on.
  if (!on_device()) __builtin_unreachable();
  static_cast<const Kernel*>(closure)->run();
}

// The compiler does not instrument a local variable whose address stays in its function. So this function copies the
// closure and has all calls inlined, which spares the functor and the kernel's own arrays their checks.
template <class Kernel>
[[gnu::flatten]] void run_on_own_copy(const void* closure) {
  if (!on_device()) __builtin_unreachable();
  struct [[gnu::may_alias]] alignas(Kernel) Bytes {
    unsigned char all[sizeof(Kernel)];
  };
  Bytes copy = *static_cast<const Bytes*>(closure);
  reinterpret_cast<const Kernel*>(&copy)->run();
}

// A kernel over teams runs in place, since the sanitizer must see the accesses to its variables.
template <bool is_over_teams = false, class Kernel, class Functor>
void launch(const Kernel& kernel, const Functor& functor, const FakeGpu& instance, const KokkoscopeIterations& iterations) {
#if defined(KOKKOSCOPE_INSTRUMENTED) && defined(__OPTIMIZE__)
  constexpr bool has_own_copy = !is_over_teams;
#else
  constexpr bool has_own_copy = false;
#endif
  void (*body)(const void*);
  if constexpr (has_own_copy) {
    body = run_on_own_copy<Kernel>;
  } else {
    body = run_in_place<Kernel>;
  }
  launch(body, &kernel, sizeof kernel, std::addressof(functor), sizeof functor, instance, iterations);
}

// All work is done at once. These functions tell the sanitizer what a GPU would still have in its queues.
void wait(const FakeGpu&, KokkoscopeWait);
void wait_for_all();
void enqueue_copy(const FakeGpu&, void* to, const void* from, std::size_t bytes);
void enqueue_zero(const FakeGpu&, void* to, std::size_t bytes);

// A queue beside the default one.
struct Queue;

// Throws as a launch does that CUDA refuses, with the line of the launch.
[[noreturn]] void refuse_launch(const std::string& message, const char* fix);

template <class Space, class Execution>
class Memory {
 public:
  using memory_space = Space;
  using execution_space = Execution;
  using device_type = Kokkos::Device<Execution, Space>;
  using size_type = unsigned;
  using index_type = int;

  void* allocate(std::size_t bytes) const { return allocate("[unlabeled]", bytes); }
  void* allocate(const char* label, std::size_t bytes, std::size_t logical_bytes = 0) const {
    return Impl::allocate(Space::name(), label, bytes, logical_bytes);
  }
  template <class Instance, class... Arguments, class = typename Instance::execution_space>
  void* allocate(const Instance&, Arguments... arguments) const {
    return allocate(arguments...);
  }

  void deallocate(void* header, std::size_t bytes) const { deallocate("[unlabeled]", header, bytes); }
  void deallocate(const char* label, void* header, std::size_t bytes, std::size_t logical_bytes = 0) const {
    Impl::deallocate(Space::name(), label, header, bytes, logical_bytes);
  }
};

template <class Space>
constexpr bool is_fake = std::is_same_v<Space, FakeGpuSpace> || std::is_same_v<Space, FakeSharedSpace> ||
                         std::is_same_v<Space, FakeHostPinnedSpace>;

template <class Space>
constexpr bool is_in_host = !is_fake<Space> || std::is_same_v<Space, FakeHostPinnedSpace>;

}  // namespace Impl

class FakeGpuSpace : public Impl::Memory<FakeGpuSpace, FakeGpu> {
 public:
  static constexpr const char* name() { return "KokkoscopeFakeDevice"; }
};

class FakeSharedSpace : public Impl::Memory<FakeSharedSpace, FakeGpu> {
 public:
  static constexpr const char* name() { return "KokkoscopeFakeShared"; }
};

class FakeHostPinnedSpace : public Impl::Memory<FakeHostPinnedSpace, Kokkos::DefaultHostExecutionSpace> {
 public:
  static constexpr const char* name() { return "KokkoscopeFakeHostPinned"; }
};

class FakeGpu {
  Kokkos::Impl::HostSharedPtr<Impl::Queue> queue;

 public:
  using execution_space = FakeGpu;
  using memory_space = FakeGpuSpace;
  using device_type = Kokkos::Device<FakeGpu, FakeGpuSpace>;
  using array_layout = Kokkos::LayoutLeft;
  using size_type = memory_space::size_type;
  using index_type = memory_space::index_type;
  using scratch_memory_space = Kokkos::ScratchMemorySpace<FakeGpu>;

  static const char* name() { return "FakeGpu"; }
  static int concurrency() { return Impl::max_team_threads; }
  static bool in_parallel() { return Impl::on_device(); }
  void print_configuration(std::ostream& out, bool verbose = false) const;
  void fence(const std::string& label = "Kokkoscope::FakeGpu::fence: Unnamed Instance Fence") const;

  static void impl_static_fence(const std::string& label);
  static void impl_initialize(const Kokkos::InitializationSettings&);
  static void impl_finalize();
  static bool impl_is_initialized();
  static std::vector<FakeGpu> impl_new_instances(std::size_t count);
  uint32_t impl_instance_id() const noexcept;
  static int impl_hardware_thread_id() { return 0; }

  friend bool operator==(const FakeGpu& one, const FakeGpu& other) { return one.queue.get() == other.queue.get(); }
  friend bool operator!=(const FakeGpu& one, const FakeGpu& other) { return !(one == other); }
};

}  // namespace Kokkoscope

template <>
struct Kokkos::Tools::Experimental::DeviceTypeTraits<Kokkoscope::FakeGpu> {
  static constexpr DeviceType id = DeviceType::Unknown;
  static int device_id(const Kokkoscope::FakeGpu&) { return 0; }
};

namespace Kokkos::Experimental {

// Newer releases of Kokkos have this header, and let a backend overload another function.
#if __has_include(<impl/Kokkos_PartitionSpace.hpp>)
namespace Impl {
template <class Weight>
auto impl_partition_space(const Kokkoscope::FakeGpu&, const std::vector<Weight>& weights) {
  return Kokkoscope::FakeGpu::impl_new_instances(weights.size());
}
}  // namespace Impl
#else
template <class... Weight>
auto partition_space(const Kokkoscope::FakeGpu&, Weight...) {
  return Kokkoscope::FakeGpu::impl_new_instances(sizeof...(Weight));
}

template <class Weight>
auto partition_space(const Kokkoscope::FakeGpu&, const std::vector<Weight>& weights) {
  return Kokkoscope::FakeGpu::impl_new_instances(weights.size());
}
#endif

}  // namespace Kokkos::Experimental

namespace Kokkos::Impl {

#define KOKKOSCOPE_ACCESS(From, To, IS_ASSIGNABLE, IS_ACCESSIBLE)                            \
  template <>                                                                                \
  struct MemorySpaceAccess<From, To> {                                                       \
    enum : bool { assignable = IS_ASSIGNABLE, accessible = IS_ACCESSIBLE, deepcopy = true }; \
  }
KOKKOSCOPE_ACCESS(HostSpace, Kokkoscope::FakeGpuSpace, false, false);
KOKKOSCOPE_ACCESS(HostSpace, Kokkoscope::FakeSharedSpace, false, true);
KOKKOSCOPE_ACCESS(HostSpace, Kokkoscope::FakeHostPinnedSpace, true, true);
KOKKOSCOPE_ACCESS(Kokkoscope::FakeGpuSpace, HostSpace, false, false);
KOKKOSCOPE_ACCESS(Kokkoscope::FakeGpuSpace, Kokkoscope::FakeSharedSpace, true, true);
KOKKOSCOPE_ACCESS(Kokkoscope::FakeGpuSpace, Kokkoscope::FakeHostPinnedSpace, false, true);
KOKKOSCOPE_ACCESS(Kokkoscope::FakeSharedSpace, HostSpace, false, false);
KOKKOSCOPE_ACCESS(Kokkoscope::FakeSharedSpace, Kokkoscope::FakeGpuSpace, false, true);
KOKKOSCOPE_ACCESS(Kokkoscope::FakeSharedSpace, Kokkoscope::FakeHostPinnedSpace, false, true);
KOKKOSCOPE_ACCESS(Kokkoscope::FakeHostPinnedSpace, HostSpace, false, true);
KOKKOSCOPE_ACCESS(Kokkoscope::FakeHostPinnedSpace, Kokkoscope::FakeGpuSpace, false, false);
KOKKOSCOPE_ACCESS(Kokkoscope::FakeHostPinnedSpace, Kokkoscope::FakeSharedSpace, false, true);
#undef KOKKOSCOPE_ACCESS

template <>
struct MemorySpaceAccess<Kokkoscope::FakeGpuSpace, ScratchMemorySpace<Kokkoscope::FakeGpu>> {
  enum : bool { assignable = false, accessible = true, deepcopy = false };
};

template <class To, class From, class Execution>
struct DeepCopy<To, From, Execution,
                std::enable_if_t<Kokkoscope::Impl::is_fake<To> || Kokkoscope::Impl::is_fake<From>>> {
  DeepCopy(void* to, const void* from, std::size_t bytes) {
    Kokkoscope::Impl::wait_for_all();
    Kokkoscope::Impl::copy(to, from, bytes);
  }

  DeepCopy(const Execution& instance, void* to, const void* from, std::size_t bytes) {
    namespace Ours = Kokkoscope::Impl;
    if constexpr (std::is_same_v<Execution, Kokkoscope::FakeGpu>) {
      Ours::enqueue_copy(instance, to, from, bytes);
      if (Ours::is_in_host<To> && Ours::is_in_host<From>) Ours::wait(instance, KOKKOSCOPE_COPY_ON_HOST);
    } else {
      // On an instance of the host, the copy ends before the call returns, but does not wait for the GPU's kernels.
      Ours::copy(to, from, bytes);
    }
  }
};

#if KOKKOS_VERSION >= 40500
template <>
struct ZeroMemset<Kokkoscope::FakeGpu> {
  ZeroMemset(const Kokkoscope::FakeGpu& instance, void* to, std::size_t bytes) {
    Kokkoscope::Impl::enqueue_zero(instance, to, bytes);
  }
};
#else
template <class Data, class... Properties>
struct ZeroMemset<Kokkoscope::FakeGpu, View<Data, Properties...>> {
  ZeroMemset(const Kokkoscope::FakeGpu& instance, const View<Data, Properties...>& view) {
    Kokkoscope::Impl::enqueue_zero(instance, view.data(), view.size() * sizeof(*view.data()));
  }
};
#endif

}  // namespace Kokkos::Impl

KOKKOS_IMPL_HOST_INACCESSIBLE_SHARED_ALLOCATION_SPECIALIZATION(Kokkoscope::FakeGpuSpace);
KOKKOS_IMPL_SHARED_ALLOCATION_SPECIALIZATION(Kokkoscope::FakeSharedSpace);
KOKKOS_IMPL_SHARED_ALLOCATION_SPECIALIZATION(Kokkoscope::FakeHostPinnedSpace);
