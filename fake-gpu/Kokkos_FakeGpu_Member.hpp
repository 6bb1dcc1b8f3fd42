// The team handle, which is one vector lane of one thread, and the collectives of lanes and threads.
//
// Kokkos_FakeGpu_Fibers.cpp schedules the lanes, and defines the functions that are only declared here.
#pragma once

#include <Kokkos_Atomic.hpp>
#include <Kokkos_ExecPolicy.hpp>

namespace Kokkoscope::Impl {

// Calls `body(context, thread, lane)` for each lane of each thread. A call runs until it ends or waits for others.
void run_team(int league_rank, int threads, int lanes, void (*body)(void* context, int thread, int lane), void* context);

// Returns the number of the running lane in its team, or 0 outside a team.
int running_lane();

// Returns once all other lanes of the team have reached a barrier too, or have ended.
void barrier();

// Who divides a nested loop, or takes part in a collective.
enum class Among { threads, lanes, both };

// The operands of a collective, by thread and then by lane. An operand is null if its lane is absent or has another
// size.
struct Gathered {
  void* const* values;
  int count;
  // The distance between the operands that count. Among threads, only the first lane of each contributes.
  int stride;
};

// A barrier at which each lane offers an operand. The first lane to resume gets all operands, and computes the results
// in place before the others resume. The others get a count of 0.
Gathered gather(Among, void* value, std::size_t bytes);

// These two calls enclose each nested loop and `single`. The variables that are declared outside a loop lie above its
// `frame`. `closure` is passed only so that its captures escape, which makes the compiler instrument their accesses.
void enter_construct(KokkoscopeConstruct, std::int64_t length = 1, const void* frame = nullptr,
                     const void* closure = nullptr);
void leave_construct();

// A reduction takes its value from one lane of each thread, so `compare_lanes` reports a lane whose work has left
// another value than the first lane's. `digest` is the digest of the value before that work.
std::size_t digest_of(const void* value, std::size_t bytes);
void compare_lanes(const void* value, std::size_t bytes, std::size_t digest);

// Passes one of the events that carry a value to the sanitizer.
void notify_value(KokkoscopeTeamEvent, const void* value, std::size_t bytes);

// Leaves the join of all lanes' values in each of them.
template <class Value, class Join>
void join_among(Among among, Value& value, const Join& join) {
  const Gathered gathered = gather(among, &value, sizeof value);
  if (gathered.count == 0) return;
  Value* parts[max_team_threads];
  int count = 0;
  for (int at = 0; at < gathered.count; at += gathered.stride) {
    if (gathered.values[at]) parts[count++] = static_cast<Value*>(gathered.values[at]);
  }
  // The values are joined in pairs, which rounds as little as a GPU does.
  for (int distance = 1; distance < count; distance *= 2) {
    for (int at = 0; at + distance < count; at += 2 * distance) join(*parts[at], *parts[at + distance]);
  }
  for (int at = 0; at < gathered.count && count > 0; ++at) {
    if (gathered.values[at] && gathered.values[at] != parts[0]) *static_cast<Value*>(gathered.values[at]) = *parts[0];
  }
  if (among != Among::lanes) notify_value(KOKKOSCOPE_HAS_RESULT, &value, sizeof value);
}

template <class Value>
void broadcast_among(Among among, Value& value, int source) {
  // The operand is a copy, since several lanes may have been given the same variable.
  Value own = value;
  const Gathered gathered = gather(among, &own, sizeof own);
  const int from = source * gathered.stride;
  for (int at = 0; at < gathered.count && from < gathered.count && gathered.values[from]; ++at) {
    if (!gathered.values[at] || at == from) continue;
    *static_cast<Value*>(gathered.values[at]) = *static_cast<Value*>(gathered.values[from]);
  }
  value = own;
}

template <class Value>
struct Scanned {
  Value before, total;
};

// Returns the join over the lower ranks and that over all. Both begin with `start(join of all values)`, which is called
// once.
template <class Value, class Start, class Join>
Scanned<Value> scan_among(Among among, const Value& value, const Value& identity, const Start& start, const Join& join) {
  Scanned<Value> own{value, value};
  const Gathered gathered = gather(among, &own, sizeof own);
  if (gathered.count == 0) return own;
  const auto each = [&](const auto& visit) {
    for (int at = 0; at < gathered.count; ++at) {
      if (gathered.values[at]) visit(*static_cast<Scanned<Value>*>(gathered.values[at]), at % gathered.stride == 0);
    }
  };
  Value sum = identity;
  each([&](const Scanned<Value>& it, bool contributes) { if (contributes) join(sum, it.total); });
  Value before = sum = start(sum);
  each([&](Scanned<Value>& it, bool contributes) {
    if (contributes) {
      before = sum;
      join(sum, it.total);
    }
    it.before = before;
  });
  each([&](Scanned<Value>& it, bool) { it.total = sum; });
  return own;
}

class Member {
  mutable Kokkos::ScratchMemorySpace<FakeGpu> scratch;
  int league_rank_, league_size_, team_rank_, team_size_, lane_, lanes_;

  template <class Reducer>
  static void reduce_among(Among among, const Reducer& reducer, typename Reducer::value_type& value) {
    // The operand is a copy, since threads may share the variable of the result, and `value` may be that variable.
    typename Reducer::value_type own = value;
    join_among(among, own, [&](auto& sum, const auto& other) { reducer.join(sum, other); });
    reducer.reference() = value = own;
  }

 public:
  using execution_space = FakeGpu;
  using scratch_memory_space = Kokkos::ScratchMemorySpace<FakeGpu>;
  using team_handle = Member;

  Member(const scratch_memory_space& scratch_, int league_rank, int league_size, int team_rank, int team_size, int lane,
         int lanes)
      : scratch(scratch_),
        league_rank_(league_rank),
        league_size_(league_size),
        team_rank_(team_rank),
        team_size_(team_size),
        lane_(lane),
        lanes_(lanes) {}

  int league_rank() const { return league_rank_; }
  int league_size() const { return league_size_; }
  int team_rank() const { return team_rank_; }
  int team_size() const { return team_size_; }
  int impl_lane() const { return lane_; }
  int impl_lanes() const { return lanes_; }

  const scratch_memory_space& team_shmem() const { return team_scratch(0); }
  const scratch_memory_space& team_scratch(int level) const { return scratch.set_team_thread_mode(level, 1, 0); }
  const scratch_memory_space& thread_scratch(int level) const {
    return scratch.set_team_thread_mode(level, team_size_, team_rank_);
  }

  // The sanitizer tells barriers apart by their return addresses, so the call must be inlined into the kernel.
  __attribute__((always_inline)) void team_barrier() const { barrier(); }

  template <class Value>
  void team_broadcast(Value& value, int source) const {
    broadcast_among(Among::threads, value, source);
  }

  template <class Closure, class Value>
  void team_broadcast(const Closure& closure, Value& value, int source) const {
    closure(value);
    team_broadcast(value, source);
  }

  template <class Reducer>
  void team_reduce(const Reducer& reducer, typename Reducer::value_type& value) const {
    reduce_among(Among::threads, reducer, value);
  }

  template <class Reducer>
  void team_reduce(const Reducer& reducer) const {
    team_reduce(reducer, reducer.reference());
  }

  template <class Reducer>
  static void vector_reduce(const Reducer& reducer, typename Reducer::value_type& value) {
    reduce_among(Among::lanes, reducer, value);
  }

  template <class Reducer>
  static void vector_reduce(const Reducer& reducer) {
    vector_reduce(reducer, reducer.reference());
  }

  template <class Value>
  Value team_scan(const Value& value) const {
    return scan_from(value, [](const Value&) { return Value(); });
  }

  template <class Value>
  Value team_scan(const Value& value, Value* running) const {
    const auto claim = [&](const Value& total) { return running ? Kokkos::atomic_fetch_add(running, total) : Value(); };
    return scan_from(value, claim);
  }

 private:
  template <class Value, class Start>
  static Value scan_from(const Value& value, const Start& start) {
    return scan_among(Among::threads, value, Value(), start, [](Value& sum, const Value& other) { sum += other; }).before;
  }
};

}  // namespace Kokkoscope::Impl
