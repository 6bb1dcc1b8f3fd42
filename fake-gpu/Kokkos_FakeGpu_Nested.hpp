// Loops, reductions and scans inside a team's kernel.
#pragma once

namespace Kokkoscope::Impl {

// A nested loop, with the indices that one lane takes. Threads and lanes take the indices in turn, as on a GPU.
template <class Index, Among Sharers>
struct NestedRange {
  using index_type = Index;
  const Index start, end;
  // The lane's rank among those that share the loop, and their number. A range keeps no member, since Kokkos makes
  // ranges that outlive theirs.
  const int rank, step;
  const bool has_lanes;

  NestedRange(const Member& member, Index count) : NestedRange(member, 0, count) {}
  NestedRange(const Member& member, Index start_, Index end_)
      : start(start_),
        end(end_),
        rank(Sharers == Among::threads ? member.team_rank()
             : Sharers == Among::lanes ? member.impl_lane()
                                       : member.team_rank() * member.impl_lanes() + member.impl_lane()),
        step((Sharers == Among::lanes ? 1 : member.team_size()) * (Sharers == Among::threads ? 1 : member.impl_lanes())),
        has_lanes(member.impl_lanes() > 1) {}

  // A loop has a frame of its own, by which the sanitizer tells its variables from those around it.
  template <class Work>
  [[gnu::noinline]] auto in_own_frame(const Work& work) const {
    constexpr KokkoscopeConstruct loops[] = {KOKKOSCOPE_TEAM_LOOP, KOKKOSCOPE_VECTOR_LOOP, KOKKOSCOPE_TEAM_VECTOR_LOOP};
    constexpr KokkoscopeConstruct loop = loops[int(Sharers)];
    enter_construct(loop, start < end ? end - start : 0, __builtin_frame_address(0), &work);
    const auto result = work();
    leave_construct();
    // The result is copied, since it would otherwise lie in the caller's frame and seem to be written by the loop.
    return decltype(work())(result);
  }

  // The counter is wide, since a narrow index would wrap around at the last step.
  template <class Closure, class... Rest>
  void for_own_indices(const Closure& closure, Rest&&... rest) const {
    const std::int64_t first = start, last = end, stride = step;
    for (std::int64_t at = first + rank; at < last; at += stride) {
      const Index i = at;
      closure(i, rest...);
    }
  }

  template <class Closure>
  void each(const Closure& closure) const {
    in_own_frame([&] {
      for_own_indices(closure);
      return 0;
    });
  }

  // `rules` is a reducer, or a functor that may have `init`, `join` and `final`.
  template <class Value, class Closure, class Rules>
  Value reduce(const Closure& closure, const Rules& rules) const {
    using Pattern = Kokkos::Impl::FunctorPatternInterface::REDUCE;
    using Reducer = typename Kokkos::Impl::FunctorAnalysis<Pattern, Kokkos::TeamPolicy<FakeGpu>, Rules, Value>::Reducer;
    return in_own_frame([&] {
      const Reducer reducer(rules);
      Value value{};
      reducer.init(&value);
      const bool lanes_must_agree = Sharers == Among::threads && has_lanes;
      const std::size_t digest = lanes_must_agree ? digest_of(&value, sizeof value) : 0;
      for_own_indices(closure, value);
      if (lanes_must_agree) compare_lanes(&value, sizeof value, digest);
      join_among(Sharers, value, [&](Value& sum, Value& other) { reducer.join(&sum, &other); });
      reducer.final(&value);
      return value;
    });
  }

  template <class Closure, class Result>
  void reduce_into(const Closure& closure, Result& result) const {
    if constexpr (Kokkos::is_reducer<std::remove_const_t<Result>>::value) {
      result.reference() = reduce<typename Result::value_type>(closure, result);
    } else {
      result = reduce<Result>(closure, closure);
    }
  }

  template <class Value, class Closure, class Join>
  Value scan_with(const Closure& closure, const Value& identity, const Join& join) const {
    return in_own_frame([&] {
      Value total = identity;
      const bool is_one_lane = Sharers == Among::lanes && step == 1;
      if (is_one_lane) for_own_indices(closure, total, true);
      for (std::int64_t first = start; !is_one_lane && first < std::int64_t(end); first += step) {
        const bool has_index = first + rank < std::int64_t(end);
        const Index i = first + rank;
        Value own = identity;
        if (has_index) closure(i, own, false);
        auto scanned = scan_among(Sharers, own, identity, [&](const Value&) { return total; }, join);
        if (has_index) closure(i, scanned.before, true);
        total = scanned.total;
      }
      return total;
    });
  }

  template <class Closure, class Result>
  void scan_into(const Closure& closure, Result& result) const {
    if constexpr (Kokkos::is_reducer<std::remove_const_t<Result>>::value) {
      static_assert(Sharers == Among::lanes, "Kokkos scans with a reducer over vector lanes only");
      typename Result::value_type identity;
      result.init(identity);
      result.reference() = scan_with(closure, identity, [&](auto& sum, const auto& other) { result.join(sum, other); });
    } else {
      result = scan_with(closure, Result{}, [](Result& sum, const Result& other) { sum += other; });
    }
  }

  template <class Closure>
  void scan(const Closure& closure) const {
    using Pattern = Kokkos::Impl::FunctorPatternInterface::SCAN;
    typename Kokkos::Impl::FunctorAnalysis<Pattern, void, Closure, void>::value_type total;
    scan_into(closure, total);
  }
};

}  // namespace Kokkoscope::Impl

namespace Kokkos {

#define KOKKOSCOPE_NESTED(Range, SHARERS)                                                                         \
  template <class Index>                                                                                          \
  struct Impl::Range##BoundariesStruct<Index, Kokkoscope::Impl::Member>                                           \
      : Kokkoscope::Impl::NestedRange<Index, Kokkoscope::Impl::SHARERS> {                                         \
    using Kokkoscope::Impl::NestedRange<Index, Kokkoscope::Impl::SHARERS>::NestedRange;                           \
  };                                                                                                              \
  template <class Index>                                                                                          \
  auto Range(const Kokkoscope::Impl::Member& member, Index count) {                                               \
    return Impl::Range##BoundariesStruct<Index, Kokkoscope::Impl::Member>(member, count);                         \
  }                                                                                                               \
  template <class Start, class End>                                                                               \
  auto Range(const Kokkoscope::Impl::Member& member, Start start, End end) {                                      \
    using Index = std::common_type_t<Start, End>;                                                                 \
    return Impl::Range##BoundariesStruct<Index, Kokkoscope::Impl::Member>(member, Index(start), Index(end));      \
  }                                                                                                               \
  template <class Index, class Closure>                                                                           \
  void parallel_for(const Impl::Range##BoundariesStruct<Index, Kokkoscope::Impl::Member>& range,                  \
                    const Closure& closure) {                                                                     \
    range.each(closure);                                                                                          \
  }                                                                                                               \
  template <class Index, class Closure, class Result>                                                             \
  void parallel_reduce(const Impl::Range##BoundariesStruct<Index, Kokkoscope::Impl::Member>& range,               \
                       const Closure& closure, Result&& result) {                                                 \
    range.reduce_into(closure, result);                                                                           \
  }                                                                                                               \
  template <class Index, class Closure>                                                                           \
  void parallel_scan(const Impl::Range##BoundariesStruct<Index, Kokkoscope::Impl::Member>& range,                 \
                     const Closure& closure) {                                                                    \
    range.scan(closure);                                                                                          \
  }                                                                                                               \
  template <class Index, class Closure, class Result>                                                             \
  void parallel_scan(const Impl::Range##BoundariesStruct<Index, Kokkoscope::Impl::Member>& range,                 \
                     const Closure& closure, Result&& result) {                                                   \
    range.scan_into(closure, result);                                                                             \
  }
KOKKOSCOPE_NESTED(TeamThreadRange, Among::threads)
KOKKOSCOPE_NESTED(TeamVectorRange, Among::both)
KOKKOSCOPE_NESTED(ThreadVectorRange, Among::lanes)
#undef KOKKOSCOPE_NESTED

inline Impl::ThreadSingleStruct<Kokkoscope::Impl::Member> PerTeam(const Kokkoscope::Impl::Member& member) {
  return {member};
}

inline Impl::VectorSingleStruct<Kokkoscope::Impl::Member> PerThread(const Kokkoscope::Impl::Member& member) {
  return {member};
}

template <class Closure, class... Value>
void single(const Impl::VectorSingleStruct<Kokkoscope::Impl::Member>& thread, const Closure& closure, Value&... value) {
  Kokkoscope::Impl::enter_construct(KOKKOSCOPE_SINGLE_PER_THREAD, 1, nullptr, std::addressof(closure));
  if (thread.team_member.impl_lane() == 0) closure(value...);
  Kokkoscope::Impl::leave_construct();
  (Kokkoscope::Impl::broadcast_among(Kokkoscope::Impl::Among::lanes, value, 0), ...);
}

template <class Closure, class... Value>
void single(const Impl::ThreadSingleStruct<Kokkoscope::Impl::Member>& team, const Closure& closure, Value&... value) {
  Kokkoscope::Impl::enter_construct(KOKKOSCOPE_SINGLE_PER_TEAM, 1, nullptr, std::addressof(closure));
  if (team.team_member.team_rank() == 0 && team.team_member.impl_lane() == 0) closure(value...);
  Kokkoscope::Impl::leave_construct();
  (team.team_member.team_broadcast(value, 0), ...);
}

}  // namespace Kokkos
