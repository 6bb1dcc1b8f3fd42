// The team policy, with the limits of an NVIDIA GPU, and the launch of its teams.
#pragma once

#include <algorithm>
#include <string>

namespace Kokkoscope::Impl {

// Of a block's 48 KiB of shared memory, Kokkos keeps a double for each thread and three more.
constexpr std::size_t fast_scratch_bytes(int threads) { return (48 << 10) - 8 * (threads + 3); }
constexpr std::size_t max_scratch_bytes[2] = {fast_scratch_bytes(max_team_threads),
                                              (KOKKOS_VERSION >= 50200 ? 80 : 20) << 20};
// The size for Kokkos::AUTO has several threads, so that a missing barrier shows, but few, since each barrier switches
// through all.
constexpr int automatic_team_size = 32;

struct TeamShape {
  int league_size, team_size, vector_length;  // below 1 where it is automatic
  std::size_t per_team[2] = {}, per_thread[2] = {};
  int chunk_size = max_vector_length;

  std::size_t scratch_bytes(int level, int threads) const { return per_team[level] + threads * per_thread[level]; }

  // The vector length is rounded down to a power of two.
  int lanes() const { return 1 << (31 - __builtin_clz(std::clamp(vector_length, 1, max_vector_length))); }

  template <class Functor>
  std::size_t level_0_bytes(const Functor& functor, int threads) const {
    return scratch_bytes(0, threads) + Kokkos::Impl::FunctorTeamShmemSize<Functor>::value(functor, threads);
  }

  // Returns the largest team, up to `limit`, whose scratch fits, or 0 if none does.
  template <class Functor>
  int largest(const Functor& functor, int limit = max_team_threads) const {
    int threads = std::min(limit, max_team_threads / lanes());
    while (threads > 0 && level_0_bytes(functor, threads) > fast_scratch_bytes(threads)) --threads;
    return threads;
  }
};

// The size of each team of a launch.
struct TeamSize {
  int threads, lanes;
  std::size_t scratch_bytes[2];
};

// `bound` is the most threads that the policy's launch bounds allow.
void check_team(const TeamSize&, int bound, Reduces);

template <class Policy>
constexpr int launch_bound = Policy::launch_bounds::maxTperB ? Policy::launch_bounds::maxTperB : max_team_threads;

template <class Reducer>
constexpr bool is_sum = false;
template <class... Arguments>
constexpr bool is_sum<Kokkos::Sum<Arguments...>> = true;

// The scratch memory of one launch, which its teams use in turn.
class TeamScratch {
  std::size_t bytes[2];
  void* levels[2];

 public:
  explicit TeamScratch(const TeamSize&);
  ~TeamScratch();
  TeamScratch(const TeamScratch&) = delete;

  // Forgets what the last team has left.
  void renew() const;
  Kokkos::ScratchMemorySpace<FakeGpu> space() const { return {levels[0], bytes[0], levels[1], bytes[1]}; }
};

template <class... Traits>
struct Iterate<Kokkos::TeamPolicy<Traits...>> {
  using Policy = Kokkos::TeamPolicy<Traits...>;

  template <class Functor>
  Iterate(const Policy& policy, const Functor& functor, Reduces reduces) {
    const TeamShape& shape = policy.impl_shape;
    const int recommended = std::max(1, policy.team_size_recommended(functor));
    const int threads = shape.team_size > 0 ? shape.team_size : recommended;
    size = {threads, shape.lanes(), {shape.level_0_bytes(functor, threads), shape.scratch_bytes(1, threads)}};
    check_team(size, launch_bound<Policy>, reduces);
  }

  KokkoscopeIterations describe(const Policy& policy) const {
    return {KOKKOSCOPE_TEAMS, 1, {0}, {policy.league_size()}, false, size.threads, size.lanes, false, {}};
  }

  template <class Functor>
  void all(const Policy& policy, const Functor& functor) const {
    for_each_lane(policy, [&](Member& member) { call<Policy>(functor, member); });
  }

  // As on a GPU, each lane has a value of its own, and the first lane of each thread contributes its value.
  template <class Functor, class Reducer, class Pointer>
  void reduce(const Policy& policy, const Functor& functor, const Reducer& reducer, Pointer sum) const {
    for_each_lane(policy, [&](Member& member) {
      const Accumulator<Reducer> own(reducer);
      // The empty statement hides the pointer, since Clang does not instrument a part of a variable whose offset it
      // knows.
      auto* values = own.values;
      asm("" : "+r"(values));
      typename Reducer::reference_type update = reducer.init(values);
      const std::size_t digest = size.lanes > 1 ? digest_of(own.values, own.bytes()) : 0;
      // Only a sum is wrong if each thread contributes the same value.
      const bool is_contribution_checked = !Reducer::has_join_member_function() || is_sum<typename Reducer::functor_type>;
      if (is_contribution_checked) notify_value(KOKKOSCOPE_BEGINS_CONTRIBUTION, own.values, own.bytes());
      call<Policy>(functor, member, update);
      notify_value(KOKKOSCOPE_ENDS_CONTRIBUTION, own.values, own.bytes());
      if (size.lanes > 1) compare_lanes(own.values, own.bytes(), digest);
      if (member.impl_lane() == 0) reducer.join(sum, own.values);
    });
  }

 private:
  TeamSize size;

  template <class Body>
  void for_each_lane(const Policy& policy, const Body& body) const {
    const int threads = size.threads, lanes = size.lanes, teams = policy.league_size();
    const TeamScratch scratch(size);
    for (int team = 0; team < teams; ++team) {
      scratch.renew();
      auto run = [&](int thread, int lane) {
        Member member(scratch.space(), team, teams, thread, threads, lane, lanes);
        body(member);
      };
      const auto call_run = [](void* context, int thread, int lane) {
        (*static_cast<decltype(run)*>(context))(thread, lane);
      };
      run_team(team, threads, lanes, call_run, &run);
    }
  }
};

}  // namespace Kokkoscope::Impl

namespace Kokkos::Impl {

template <class... Properties>
class TeamPolicyInternal<Kokkoscope::FakeGpu, Properties...> : public PolicyTraits<Properties...> {
  // A size that may be given as `Kokkos::AUTO`.
  struct Size {
    int value;
    Size(int given) : value(given) {}
    Size(AUTO_t) : value(-1) {}
  };
  Kokkoscope::FakeGpu instance;

  int bounded_threads() const {
    return std::max(1, Kokkoscope::Impl::launch_bound<PolicyTraits<Properties...>> / impl_shape.lanes());
  }

 public:
  using execution_policy = TeamPolicyInternal;
  using traits = PolicyTraits<Properties...>;
  using execution_space = Kokkoscope::FakeGpu;
  using member_type = Kokkoscope::Impl::Member;

  Kokkoscope::Impl::TeamShape impl_shape;

  TeamPolicyInternal(int league, Size team, Size lanes = 1) : impl_shape{league, team.value, lanes.value} {
    if (team.value * impl_shape.lanes() > Kokkoscope::Impl::max_team_threads) {
      Kokkoscope::Impl::refuse_launch("the team size times the vector length is above 1024",
                                      "use Kokkos::AUTO, or at most team_size_max() threads");
    }
  }
  TeamPolicyInternal(const execution_space& space, int league, Size team, Size lanes = 1)
      : TeamPolicyInternal(league, team, lanes) {
    instance = space;
  }
  template <class... Others>
  TeamPolicyInternal(const TeamPolicyInternal<execution_space, Others...>& other)
      : instance(other.space()), impl_shape(other.impl_shape) {}
  template <class Update>
  TeamPolicyInternal(Update, const TeamPolicyInternal& other, execution_space space)
      : instance(std::move(space)), impl_shape(other.impl_shape) {}

  const execution_space& space() const { return instance; }
  int league_size() const { return impl_shape.league_size; }
  int team_size() const { return impl_shape.team_size; }
  int chunk_size() const { return impl_shape.chunk_size; }
  static int vector_length_max() { return Kokkoscope::Impl::max_vector_length; }
  static int scratch_size_max(int level) { return Kokkoscope::Impl::max_scratch_bytes[level]; }
  std::size_t team_scratch_size(int level) const { return impl_shape.per_team[level]; }
  std::size_t thread_scratch_size(int level) const { return impl_shape.per_thread[level]; }
  std::size_t scratch_size(int level, int threads = -1) const {
    return impl_shape.scratch_bytes(level, std::max(1, threads < 0 ? team_size() : threads));
  }

  template <class Functor, class... ReducerAndPattern>
  int team_size_max(const Functor& functor, const ReducerAndPattern&...) const {
    return impl_shape.largest(functor, bounded_threads());
  }
  template <class Functor, class... ReducerAndPattern>
  int team_size_recommended(const Functor& functor, const ReducerAndPattern&...) const {
    return impl_shape.largest(functor, std::min(bounded_threads(), Kokkoscope::Impl::automatic_team_size));
  }

  TeamPolicyInternal& set_chunk_size(typename traits::index_type size) {
    impl_shape.chunk_size = size;
    return *this;
  }
  TeamPolicyInternal& set_scratch_size(int level, const PerTeamValue& bytes) {
    impl_shape.per_team[level] = bytes.value;
    return *this;
  }
  TeamPolicyInternal& set_scratch_size(int level, const PerThreadValue& bytes) {
    impl_shape.per_thread[level] = bytes.value;
    return *this;
  }
  TeamPolicyInternal& set_scratch_size(int level, const PerTeamValue& per_team, const PerThreadValue& per_thread) {
    return set_scratch_size(level, per_team).set_scratch_size(level, per_thread);
  }

  int impl_vector_length() const { return impl_shape.lanes(); }
  bool impl_auto_team_size() const { return impl_shape.team_size < 1; }
  bool impl_auto_vector_length() const { return impl_shape.vector_length < 1; }
  void impl_set_team_size(std::size_t size) { impl_shape.team_size = size; }
  void impl_set_vector_length(std::size_t length) { impl_shape.vector_length = length; }
};

template <class Rank, TeamMDRangeThreadAndVector Levels>
struct ThreadAndVectorNestLevel<Rank, Kokkoscope::FakeGpu, Levels> : AcceleratorBasedNestLevel<Rank, Levels> {};

}  // namespace Kokkos::Impl
