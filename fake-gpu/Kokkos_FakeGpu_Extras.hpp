// What UniqueToken, ScatterView, SIMD, the random pools and WorkGraphPolicy need of a backend.
#pragma once

#include <Kokkos_UniqueToken.hpp>
#include <Kokkos_View.hpp>

namespace Kokkoscope::Impl {

class Tokens {
  Kokkos::View<int*, FakeGpuSpace> is_taken;

 public:
  using execution_space = FakeGpu;
  using size_type = int32_t;

  explicit Tokens(const execution_space& = {}) : Tokens(execution_space::concurrency()) {}
  explicit Tokens(size_type size, const execution_space& = {})
      : is_taken("Kokkos::UniqueToken::is_taken", size) {}

  size_type size() const noexcept { return is_taken.size(); }

  // A token is a lock, so it orders what its holders do.
  void release(size_type token) const noexcept {
    Kokkos::memory_fence();
    Kokkos::atomic_store(is_taken.data() + token, 0);
  }

  size_type acquire() const {
    for (size_type token = 0; token < size(); ++token) {
      if (Kokkos::atomic_exchange(is_taken.data() + token, 1) == 0) return token;
    }
    Kokkos::abort("Kokkos::UniqueToken: the threads of a team hold every token");
  }
};

}  // namespace Kokkoscope::Impl

namespace Kokkos {

template <class... Properties>
class WorkGraphPolicy;

namespace Experimental {

namespace simd_abi {
class scalar;

namespace Impl {
template <class Execution>
struct ForSpace;

template <>
struct ForSpace<Kokkoscope::FakeGpu> {
#if KOKKOS_VERSION >= 40700
  template <class Value>
#endif
  using type = scalar;
#if KOKKOS_VERSION >= 50000
  template <class Value, int Width>
#else
  template <int Width>
#endif
  using simd_abi = scalar;
};
}  // namespace Impl
}  // namespace simd_abi

struct ScatterNonDuplicated;
struct ScatterAtomic;

template <>
class UniqueToken<Kokkoscope::FakeGpu, UniqueTokenScope::Global> : public Kokkoscope::Impl::Tokens {
  using Tokens::Tokens;
};

template <>
class UniqueToken<Kokkoscope::FakeGpu, UniqueTokenScope::Instance> : public Kokkoscope::Impl::Tokens {
  using Tokens::Tokens;
};

}  // namespace Experimental

namespace Impl {
namespace Experimental {

template <class Execution>
struct DefaultDuplication;
template <class Execution, class Duplication>
struct DefaultContribution;

template <>
struct DefaultDuplication<Kokkoscope::FakeGpu> {
  using type = Kokkos::Experimental::ScatterNonDuplicated;
};

template <class Duplication>
struct DefaultContribution<Kokkoscope::FakeGpu, Duplication> {
  using type = Kokkos::Experimental::ScatterAtomic;
};

}  // namespace Experimental

template <class DeviceType>
struct Random_UniqueIndex;

// Threads that hold a generator across a barrier must not share its state.
template <class Memory>
struct Random_UniqueIndex<Device<Kokkoscope::FakeGpu, Memory>> {
  template <class Locks>
  static int get_state_idx(const Locks& locks) {
    return Kokkoscope::Impl::running_lane() % locks.extent(0);
  }
};

template <class Functor, class... Traits>
class ParallelFor<Functor, WorkGraphPolicy<Traits...>, Kokkoscope::FakeGpu> {
  using Policy = WorkGraphPolicy<Traits...>;
  const Functor functor;
  const Policy policy;

 public:
  ParallelFor(const Functor& functor_, const Policy& policy_) : functor(functor_), policy(policy_) {}

  void execute() const {
    // The graph orders its tasks, so the sanitizer takes them for one iteration.
    Kokkoscope::Impl::launch(*this, functor, Kokkoscope::FakeGpu(), {KOKKOSCOPE_RANGE, 1, {0}, {1}, false, 1, 1});
  }

  void run() const {
    for (std::int32_t work; (work = policy.pop_work()) != Policy::COMPLETED_TOKEN;) {
      if (work == Policy::END_TOKEN) continue;
      Kokkoscope::Impl::call<Policy>(functor, work);
      policy.completed_work(work);
    }
  }
};

}  // namespace Impl
}  // namespace Kokkos
