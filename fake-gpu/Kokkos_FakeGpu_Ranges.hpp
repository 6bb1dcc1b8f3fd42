// Kernels over ranges of one or more dimensions, and the loops, reductions and scans that all policies share.
#pragma once

#include <KokkosExp_MDRangePolicy.hpp>
#include <Kokkos_Parallel.hpp>
#include <Kokkos_Parallel_Reduce.hpp>

#include <memory>
#include <utility>

namespace Kokkoscope::Impl {

template <class Policy, class Functor, class... Arguments>
__attribute__((always_inline)) inline void call(const Functor& functor, Arguments&&... arguments) {
  if constexpr (std::is_void_v<typename Policy::work_tag>) {
    functor(std::forward<Arguments>(arguments)...);
  } else {
    const typename Policy::work_tag tag{};
    functor(tag, std::forward<Arguments>(arguments)...);
  }
}

// Returns the next ordinal whose begin the sanitizer wants to know of.
std::uint64_t begin_iteration(std::uint64_t ordinal);

// Tells the sanitizer where iterations begin. The call also keeps the compiler from merging their accesses.
class IterationCounter {
  [[maybe_unused]] std::uint64_t ordinal = 0, wanted = 0;

 public:
  __attribute__((always_inline)) void next() {
#ifdef KOKKOSCOPE_INSTRUMENTED
    if (__builtin_expect(ordinal++ == wanted, 0)) wanted = begin_iteration(wanted);
#endif
  }

  // The code after this call is ordered after all iterations.
  static void end() { begin_iteration(UINT64_MAX); }
};

// What a kernel does with the values of its iterations. An array is one whose length only the reducer knows.
enum class Reduces { nothing, value, array };

// The constructor of an `Iterate` checks a launch against CUDA's limits, on the host. On the device,
// `all(policy, functor, rest...)` calls the functor for each index, with `rest` after it.
template <class Policy>
struct Iterate;

template <class... Traits>
struct Iterate<Kokkos::RangePolicy<Traits...>> {
  using Policy = Kokkos::RangePolicy<Traits...>;

  template <class Functor>
  Iterate(const Policy&, const Functor&, Reduces) {}

  static KokkoscopeIterations describe(const Policy& policy, KokkoscopePattern pattern = KOKKOSCOPE_RANGE) {
    return {pattern, 1, {std::int64_t(policy.begin())}, {std::int64_t(policy.end())}, false, 1, 1, false, {}};
  }

  template <class Functor, class... Rest>
  static void all(const Policy& policy, const Functor& functor, Rest&&... rest) {
    IterationCounter counter;
    for (typename Policy::member_type i = policy.begin(), end = policy.end(); i < end; ++i) {
      counter.next();
      call<Policy>(functor, std::as_const(i), rest...);
    }
  }
};

// `third_side` is 1 unless the tile's third dimension is that of CUDA's block.
void check_tile(long threads, long third_side, Reduces);

template <class... Traits>
struct Iterate<Kokkos::MDRangePolicy<Traits...>> {
  using Policy = Kokkos::MDRangePolicy<Traits...>;
  using Index = typename Policy::index_type;

  template <class Functor>
  Iterate(const Policy& policy, const Functor&, Reduces reduces) {
    // A tile that Kokkos chooses always fits.
    if (policy.impl_tune_tile_size() || policy.m_num_tiles == 0) return;
    check_tile(policy.m_prod_tile_dims, Policy::rank == 3 ? policy.m_tile[Policy::rank - 1] : 1, reduces);
  }

  static KokkoscopeIterations describe(const Policy& policy) {
    KokkoscopeIterations all{KOKKOSCOPE_RANGE, Policy::rank, {}, {}, first_is_fastest, 1, 1, false, {}};
    for (int at = 0; at < Policy::rank; ++at) {
      all.begins[at] = policy.m_lower[at];
      all.ends[at] = policy.m_upper[at];
      if (!policy.impl_tune_tile_size()) all.tile[at] = policy.m_tile[at];
    }
    return all;
  }

  template <class Functor, class... Rest>
  static void all(const Policy& policy, const Functor& functor, Rest&&... rest) {
    IterationCounter counter;
    nest<0>(policy, [&](const auto&... indices) {
      counter.next();
      call<Policy>(functor, indices..., rest...);
    });
  }

 private:
  static constexpr bool first_is_fastest = Policy::inner_direction == Kokkos::Iterate::Left;

  template <int Depth, class Body, class... Outer>
  static void nest(const Policy& policy, const Body& body, Outer... outer) {
    if constexpr (Depth == Policy::rank) {
      body(outer...);
    } else {
      constexpr int dimension = first_is_fastest ? Policy::rank - 1 - Depth : Depth;
      for (auto i = policy.m_lower[dimension], end = policy.m_upper[dimension]; i < end; ++i) {
        if constexpr (first_is_fastest) {
          nest<Depth + 1>(policy, body, Index(i), outer...);
        } else {
          nest<Depth + 1>(policy, body, outer..., Index(i));
        }
      }
    }
  }
};

// The value of a reduction or scan, which may be an array whose length only the reducer knows.
template <class Reducer>
class Accumulator {
  using Value = std::remove_pointer_t<typename Reducer::pointer_type>;
  const std::size_t length;
  alignas(Value) mutable char room_for_one[sizeof(Value)];

 public:
  Value* const values;

  explicit Accumulator(const Reducer& reducer)
      : length(reducer.length()),
        values(length > 1 ? std::allocator<Value>().allocate(length) : reinterpret_cast<Value*>(room_for_one)) {}
  ~Accumulator() {
    if (length > 1) std::allocator<Value>().deallocate(values, length);
  }
  Accumulator(const Accumulator&) = delete;

  std::size_t bytes() const { return length * sizeof(Value); }

  void copy_to(void* result) const {
    if (result) copy(result, values, bytes());
  }
};

template <class Policy>
constexpr bool is_over_teams = std::is_same_v<typename Policy::member_type, Member>;

template <class Functor, class Policy>
class ForKernel {
  const Functor functor;
  const Policy policy;
  const Iterate<Policy> iterate;

 public:
  ForKernel(const Functor& functor_, const Policy& policy_)
      : functor(functor_), policy(policy_), iterate(policy, functor, Reduces::nothing) {}

  void execute() const { launch<is_over_teams<Policy>>(*this, functor, policy.space(), iterate.describe(policy)); }
  void run() const { iterate.all(policy, functor); }

  template <class AnyPolicy, class AnyFunctor>
  static int max_tile_size_product(const AnyPolicy&, const AnyFunctor&) {
    return max_team_threads;
  }
};

template <class FunctorAndReducer, class Policy>
class ReduceKernel {
  using Reducer = typename FunctorAndReducer::reducer_type;
  const FunctorAndReducer both;
  const Policy policy;
  const Iterate<Policy> iterate;
  void* const result;
  const bool is_result_on_host;

 public:
  template <class View>
  ReduceKernel(const FunctorAndReducer& both_, const Policy& policy_, const View& view)
      : both(both_),
        policy(policy_),
        iterate(policy, both.get_functor(), Reducer::static_value_size() ? Reduces::value : Reduces::array),
        result(view.data()),
        is_result_on_host(!Kokkos::SpaceAccessibility<FakeGpu, typename View::memory_space>::accessible) {}

  void execute() const {
    KokkoscopeIterations iterations = iterate.describe(policy);
    iterations.is_reduction = true;
    launch<is_over_teams<Policy>>(*this, both.get_functor(), policy.space(), iterations);
    if (result && is_result_on_host) wait(policy.space(), is_over_teams<Policy> ? KOKKOSCOPE_FENCE : KOKKOSCOPE_RESULT_ON_HOST);
  }

  void run() const {
    const Reducer& reducer = both.get_reducer();
    const Accumulator<Reducer> sum(reducer);
    [[maybe_unused]] typename Reducer::reference_type update = reducer.init(sum.values);
    if constexpr (is_over_teams<Policy>) {
      iterate.reduce(policy, both.get_functor(), reducer, sum.values);
    } else {
      iterate.all(policy, both.get_functor(), update);
    }
    IterationCounter::end();
    reducer.final(sum.values);
    sum.copy_to(result);
  }

  template <class AnyPolicy, class AnyFunctor>
  static int max_tile_size_product(const AnyPolicy&, const AnyFunctor&) {
    return max_team_threads;
  }
};

template <class Functor, class Policy, class Total>
class ScanKernel {
  using Pattern = Kokkos::Impl::FunctorPatternInterface::SCAN;
  using Reducer = typename Kokkos::Impl::FunctorAnalysis<Pattern, Policy, Functor, Total>::Reducer;
  const Kokkos::Impl::CombinedFunctorReducer<Functor, Reducer> both;
  const Policy policy;
  void* total = nullptr;

 public:
  ScanKernel(const Functor& functor, const Policy& policy_) : both(functor, Reducer(functor)), policy(policy_) {}

  template <class View>
  ScanKernel(const Functor& functor, const Policy& policy_, const View& view) : ScanKernel(functor, policy_) {
    total = view.data();
  }

  void execute() const {
    launch(*this, both.get_functor(), policy.space(), Iterate<Policy>::describe(policy, KOKKOSCOPE_SCAN));
  }

  void run() const {
    const Accumulator<Reducer> sum(both.get_reducer());
    IterationCounter counter;
    // A GPU makes two passes. In the first, each iteration starts from the identity.
    for (const bool is_final : {false, true}) {
      typename Reducer::reference_type update = both.get_reducer().init(sum.values);
      for (typename Policy::member_type i = policy.begin(), end = policy.end(); i < end; ++i) {
        counter.next();
        if (!is_final) both.get_reducer().init(sum.values);
        call<Policy>(both.get_functor(), std::as_const(i), update, is_final);
      }
    }
    sum.copy_to(total);
  }
};

}  // namespace Kokkoscope::Impl

namespace Kokkos {

template <>
struct default_outer_direction<Kokkoscope::FakeGpu> {
  using type = Iterate;
  static constexpr Iterate value = Iterate::Left;
};

template <>
struct default_inner_direction<Kokkoscope::FakeGpu> : default_outer_direction<Kokkoscope::FakeGpu> {};

namespace Impl {

#define KOKKOSCOPE_KERNELS_OVER(Policy)                                                   \
  template <class Functor, class... Traits>                                               \
  class ParallelFor<Functor, Policy<Traits...>, Kokkoscope::FakeGpu>                      \
      : public Kokkoscope::Impl::ForKernel<Functor, Policy<Traits...>> {                  \
    using Kokkoscope::Impl::ForKernel<Functor, Policy<Traits...>>::ForKernel;             \
  };                                                                                      \
  template <class Functor, class... Traits>                                               \
  class ParallelReduce<Functor, Policy<Traits...>, Kokkoscope::FakeGpu>                   \
      : public Kokkoscope::Impl::ReduceKernel<Functor, Policy<Traits...>> {               \
    using Kokkoscope::Impl::ReduceKernel<Functor, Policy<Traits...>>::ReduceKernel;       \
  }
KOKKOSCOPE_KERNELS_OVER(RangePolicy);
KOKKOSCOPE_KERNELS_OVER(MDRangePolicy);
KOKKOSCOPE_KERNELS_OVER(TeamPolicy);
#undef KOKKOSCOPE_KERNELS_OVER

template <class Functor, class... Traits>
class ParallelScan<Functor, RangePolicy<Traits...>, Kokkoscope::FakeGpu>
    : public Kokkoscope::Impl::ScanKernel<Functor, RangePolicy<Traits...>, void> {
  using Kokkoscope::Impl::ScanKernel<Functor, RangePolicy<Traits...>, void>::ScanKernel;
};

template <class Functor, class Total, class... Traits>
class ParallelScanWithTotal<Functor, RangePolicy<Traits...>, Total, Kokkoscope::FakeGpu>
    : public Kokkoscope::Impl::ScanKernel<Functor, RangePolicy<Traits...>, Total> {
  using Kokkoscope::Impl::ScanKernel<Functor, RangePolicy<Traits...>, Total>::ScanKernel;
};

}  // namespace Impl
}  // namespace Kokkos
