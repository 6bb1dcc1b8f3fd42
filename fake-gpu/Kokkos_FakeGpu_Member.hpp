// One thread of a team, and what the threads of a team do together.
#pragma once

#include <Kokkos_ExecPolicy.hpp>

namespace Kokkoscope::Impl {

// Calls `body(context, rank)` for each rank. A call runs until it ends or waits at a barrier.
void run_team(int size, void (*body)(void* context, int rank), void* context);

// The rank of the thread that has the turn; 0 outside a team.
int running_rank();

// Returns once each other thread of the running team has reached a barrier too, or has ended.
void barrier();

// A barrier at which each thread shows a value. The first to go on gets all of them by rank, null for
// a thread that has ended, and may change them before the others go on. The others get null.
void* const* meet(int rank, void* value);

class Member {
  mutable Kokkos::ScratchMemorySpace<FakeGpu> scratch;
  int league_rank_, league_size_, team_rank_, team_size_;

  // `each` gets the values of all threads, in the order of their ranks.
  template <class Value, class Each>
  void visit(void* const* values, const Each& each) const {
    for (int rank = 0; rank < team_size_; ++rank) {
      if (values[rank]) each(*static_cast<Value*>(values[rank]));
    }
  }

 public:
  using execution_space = FakeGpu;
  using scratch_memory_space = Kokkos::ScratchMemorySpace<FakeGpu>;
  using team_handle = Member;

  Member(const scratch_memory_space& scratch_, int league_rank, int league_size, int team_rank, int team_size)
      : scratch(scratch_),
        league_rank_(league_rank),
        league_size_(league_size),
        team_rank_(team_rank),
        team_size_(team_size) {}

  int league_rank() const { return league_rank_; }
  int league_size() const { return league_size_; }
  int team_rank() const { return team_rank_; }
  int team_size() const { return team_size_; }

  const scratch_memory_space& team_shmem() const { return team_scratch(0); }
  const scratch_memory_space& team_scratch(int level) const { return scratch.set_team_thread_mode(level, 1, 0); }
  const scratch_memory_space& thread_scratch(int level) const {
    return scratch.set_team_thread_mode(level, team_size_, team_rank_);
  }

  void team_barrier() const { barrier(); }

  template <class Value>
  void team_broadcast(Value& value, int source) const {
    if (void* const* values = meet(team_rank_, &value); values && values[source]) {
      const Value sent = *static_cast<Value*>(values[source]);
      visit<Value>(values, [&](Value& received) { received = sent; });
    }
  }

  template <class Closure, class Value>
  void team_broadcast(const Closure& closure, Value& value, int source) const {
    closure(value);
    team_broadcast(value, source);
  }

  // Leaves the join of all threads' values in each.
  template <class Value, class Join>
  void impl_join(Value& value, const Join& join) const {
    if (void* const* values = meet(team_rank_, &value)) {
      // In pairs, which rounds as little as a GPU does.
      Value* parts[max_team_threads];
      int count = 0;
      visit<Value>(values, [&](Value& part) { parts[count++] = &part; });
      for (int distance = 1; distance < count; distance *= 2) {
        for (int at = 0; at + distance < count; at += 2 * distance) join(*parts[at], *parts[at + distance]);
      }
      visit<Value>(values, [&](Value& other) { if (&other != &value) other = value; });
    }
  }

  template <class Reducer>
  void team_reduce(const Reducer& reducer, typename Reducer::value_type& value) const {
    // Threads may share the place of the result, and `value` may be that place.
    typename Reducer::value_type own = value;
    impl_join(own, [&](auto& sum, const auto& other) { reducer.join(sum, other); });
    reducer.reference() = value = own;
  }

  template <class Reducer>
  void team_reduce(const Reducer& reducer) const {
    team_reduce(reducer, reducer.reference());
  }

  // The vector lanes of a thread are one loop, so their value is whole already.
  template <class Reducer, class... Value>
  static void vector_reduce(const Reducer&, Value&...) {}

  template <class Value>
  struct Scanned {
    Value before, total;
  };

  // The sums over the lower ranks and over the team. Both start from `*running`, which then grows by the team's.
  template <class Value>
  Scanned<Value> impl_scan(const Value& value, Value* running = nullptr) const {
    Scanned<Value> own{value, Value()};
    if (void* const* values = meet(team_rank_, &own)) {
      Value sum = running ? *running : Value();
      visit<Scanned<Value>>(values, [&](Scanned<Value>& each) {
        const Value part = std::exchange(each.before, sum);
        sum += part;
      });
      visit<Scanned<Value>>(values, [&](Scanned<Value>& each) { each.total = sum; });
      if (running) *running = sum;
    }
    return own;
  }

  template <class Value>
  Value team_scan(const Value& value, Value* running = nullptr) const {
    return impl_scan(value, running).before;
  }
};

}  // namespace Kokkoscope::Impl
