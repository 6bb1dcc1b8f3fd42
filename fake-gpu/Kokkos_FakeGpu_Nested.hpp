// Loops, reductions and scans inside a team's kernel.
#pragma once

namespace Kokkoscope::Impl {

// The indices that one thread takes. Threads take turns, as on a GPU; vector lanes are a plain loop.
template <class Index, bool IsOverTeam>
struct Share {
  using index_type = Index;
  // A copy: Kokkos makes ranges of members that do not outlive them.
  const Member member;
  const Index start, end;

  Share(const Member& member_, Index count) : Share(member_, 0, count) {}
  Share(const Member& member_, Index start_, Index end_) : member(member_), start(start_), end(end_) {}

  Index rank() const { return IsOverTeam ? member.team_rank() : 0; }
  Index step() const { return IsOverTeam ? member.team_size() : 1; }

  template <class Closure, class... Rest>
  void each(const Closure& closure, Rest&&... rest) const {
    for (Index i = start + rank(); i < end; i += step()) closure(std::as_const(i), rest...);
  }

  // `rules` is a reducer, or a functor that may have `init`, `join` and `final`.
  template <class Value, class Closure, class Rules>
  Value reduce(const Closure& closure, const Rules& rules) const {
    using Pattern = Kokkos::Impl::FunctorPatternInterface::REDUCE;
    const typename Kokkos::Impl::FunctorAnalysis<Pattern, Kokkos::TeamPolicy<FakeGpu>, Rules, Value>::Reducer reducer(rules);
    Value value{};
    reducer.init(&value);
    each(closure, value);
    if constexpr (IsOverTeam) member.impl_join(value, [&](Value& sum, Value& other) { reducer.join(&sum, &other); });
    reducer.final(&value);
    return value;
  }

  template <class Closure, class Result>
  void reduce_into(const Closure& closure, Result& result) const {
    if constexpr (Kokkos::is_reducer<std::remove_const_t<Result>>::value) {
      result.reference() = reduce<typename Result::value_type>(closure, result);
    } else {
      result = reduce<Result>(closure, closure);
    }
  }

  template <class Closure, class Result>
  void scan_into(const Closure& closure, Result& result) const {
    if constexpr (Kokkos::is_reducer<std::remove_const_t<Result>>::value) {
      static_assert(!IsOverTeam, "Kokkos scans with a reducer over vector lanes only");
      typename Result::value_type value;
      result.init(value);
      each(closure, value, true);
      result.reference() = value;
    } else if constexpr (IsOverTeam) {
      Result total{};
      for (Index first = start; first < end; first += step()) {
        const Index i = first + rank();
        Result own{};
        if (i < end) closure(i, own, false);
        auto scanned = member.impl_scan(own);
        scanned.before += total;
        if (i < end) closure(i, scanned.before, true);
        total += scanned.total;
      }
      result = total;
    } else {
      Result value{};
      each(closure, value, true);
      result = value;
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

#define KOKKOSCOPE_NESTED(Range, IS_OVER_TEAM)                                                                    \
  template <class Index>                                                                                          \
  struct Impl::Range##BoundariesStruct<Index, Kokkoscope::Impl::Member>                                           \
      : Kokkoscope::Impl::Share<Index, IS_OVER_TEAM> {                                                            \
    using Kokkoscope::Impl::Share<Index, IS_OVER_TEAM>::Share;                                                    \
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
KOKKOSCOPE_NESTED(TeamThreadRange, true)
KOKKOSCOPE_NESTED(TeamVectorRange, true)
KOKKOSCOPE_NESTED(ThreadVectorRange, false)
#undef KOKKOSCOPE_NESTED

inline Impl::ThreadSingleStruct<Kokkoscope::Impl::Member> PerTeam(const Kokkoscope::Impl::Member& member) {
  return {member};
}

inline Impl::VectorSingleStruct<Kokkoscope::Impl::Member> PerThread(const Kokkoscope::Impl::Member& member) {
  return {member};
}

template <class Closure, class... Value>
void single(const Impl::VectorSingleStruct<Kokkoscope::Impl::Member>&, const Closure& closure, Value&... value) {
  closure(value...);
}

template <class Closure, class... Value>
void single(const Impl::ThreadSingleStruct<Kokkoscope::Impl::Member>& team, const Closure& closure, Value&... value) {
  if (team.team_member.team_rank() == 0) closure(value...);
  (team.team_member.team_broadcast(value, 0), ...);
}

}  // namespace Kokkos
