// Runs the threads and vector lanes of a team as fibers, on the one host thread that launched the kernel.
//
// Calling the kernel once for each lane fails at the first barrier, where a lane must stop until the others arrive.
// A host thread for each lane would be slow, and would run in another order each time. So lanes are scheduled
// cooperatively: the lanes of one thread run until each has ended or waits for the team, and then the next thread's do.
//
// Most kernels never wait, so a lane gets no stack in advance. A fiber runs one new lane after another, and only a
// lane that waits keeps the fiber to itself. Fiber 0 is the stack of the launch.

#define KOKKOS_IMPL_PUBLIC_INCLUDE
#include <FakeGpu/Kokkos_FakeGpu_Link.hpp>
#include <Kokkos_Core.hpp>

#include <algorithm>
#include <string_view>

namespace Kokkoscope::Impl {
namespace {

constexpr int no_lane = -1;

// The states in which a lane can run come first.
enum class State : char { is_new, is_ready, waits_for_lanes, waits_for_team, has_ended };

struct Lane {
  State state;
  // The lane has just passed a collective inside a construct, so it need not wait again to leave that construct.
  bool has_just_gathered;
  // How many nested loops and `single`s the lane is in.
  short depth;
  // The depth of the construct that all lanes of this thread have entered together, or 0.
  short converged_depth;
  int fiber;
  // The lane's operand of a collective, until `gather` collects it.
  void* operand;
  std::size_t operand_bytes;
};

// Kernels run one at a time, so there is one team. A lane's number in it is `thread * lanes + lane`.
struct {
  void (*body)(void*, int, int);
  void* context;
  int size, lanes, running;
  bool has_waiters;
  // Whether the sanitizer wants the events of this team, and the next team of which it wants to know.
  bool is_traced;
  std::uint64_t next_traced;
  std::size_t digest_of_first_lane;
  void** operands;
  Lane all[max_team_threads];
} team;

struct {
  int idle[max_team_threads + 1];
  int running, used, idle_count;
} fibers;

// The number of lanes is a power of two.
int thread_of(int number) { return number >> __builtin_ctz(team.lanes); }
int lane_of(int number) { return number & (team.lanes - 1); }

inline void notify(KokkoscopeTeamEvent event, int construct = 0, const void* caller = nullptr, const void* frame = nullptr,
                   std::int64_t length = 0) {
  if (!team.is_traced) return;
  const KokkoscopeTeamStep step{event, thread_of(team.running), lane_of(team.running), construct, length, caller, frame};
  team.is_traced = sanitizer()->team_step(&step);
}

void fiber_main();

void switch_to(int fiber) {
  if (fiber != fibers.running) switch_stacks(std::exchange(fibers.running, fiber), fiber, fiber_main);
}

// A lane that has begun stays on its fiber. A new lane takes an idle fiber, or a new one.
int fiber_for(const Lane& lane) {
  if (lane.state != State::is_new) return lane.fiber;
  return fibers.idle_count > 0 ? fibers.idle[--fibers.idle_count] : ++fibers.used;
}

// Makes those of the lanes ready that are in `state`, and returns whether there were any.
bool wake(int first, int count, State state) {
  bool has_any = false;
  for (Lane* lane = team.all + first; lane != team.all + first + count; ++lane) {
    if (lane->state != state) continue;
    lane->state = State::is_ready;
    has_any = true;
  }
  return has_any;
}

// Returns the next lane that can run, or `no_lane` once all have ended.
//
// A wait ends when no lane that could still arrive is left to run. So a barrier that some lanes skip never hangs,
// and the sanitizer can report it.
int schedule_next() {
  for (int next = team.running + 1;; ++next) {
    if (team.lanes > 1 && lane_of(next) == 0 && wake(next - team.lanes, team.lanes, State::waits_for_lanes)) {
      notify(KOKKOSCOPE_LANES_PASS);
      next -= team.lanes;
    } else if (next == team.size) {
      if (!std::exchange(team.has_waiters, false)) return no_lane;
      wake(0, team.size, State::waits_for_team);
      notify(KOKKOSCOPE_TEAM_PASSES);
      next = 0;
    }
    if (team.all[next].state <= State::is_ready) return next;
  }
}

// Runs new lanes on this fiber, until the next lane is one that has begun on another.
[[gnu::noinline]] void run_new_lanes() {
  do {
    Lane& lane = team.all[team.running];
    lane.state = State::is_ready;
    lane.fiber = fibers.running;
    notify(KOKKOSCOPE_STARTS, 0, nullptr, __builtin_frame_address(0));
    team.body(team.context, thread_of(team.running), lane_of(team.running));
    lane.state = State::has_ended;
    team.running = schedule_next();
  } while (team.running != no_lane && team.all[team.running].state == State::is_new);
}

// A fiber never ends. Between its lanes it is idle, and later teams and kernels reuse it.
void fiber_main() {
  for (;;) {
    run_new_lanes();
    fibers.idle[fibers.idle_count++] = fibers.running;
    switch_to(team.running == no_lane ? 0 : team.all[team.running].fiber);
  }
}

// Suspends the running lane, and returns when it is scheduled again.
__attribute__((always_inline)) inline void suspend(State state) {
  team.all[team.running].state = state;
  team.has_waiters |= state == State::waits_for_team;
  team.running = schedule_next();
  switch_to(fiber_for(team.all[team.running]));
  notify(KOKKOSCOPE_RESUMES);
}

}  // namespace

void run_team(int league_rank, int threads, int lanes, void (*body)(void*, int, int), void* context) {
  if (league_rank == 0) team.next_traced = 0;
  const bool is_wanted = team.next_traced == std::uint64_t(league_rank);
  if (is_wanted) team.next_traced = begin_iteration(league_rank);
  team.is_traced = is_wanted && sanitizer();
  // The kernel's instrumented code reads this array. A static one would be reported as host memory.
  void* operands[max_team_threads];
  team.operands = operands;
  team.body = body;
  team.context = context;
  team.size = threads * lanes;
  team.lanes = lanes;
  team.running = 0;
  team.has_waiters = false;
  std::fill_n(team.all, team.size, Lane{});
  run_new_lanes();
  // The fiber that ends the team's last lane switches back to here.
  if (team.running != no_lane) switch_to(team.all[team.running].fiber);
  team.running = 0;
  team.is_traced = false;
}

int running_lane() { return team.running; }

[[gnu::noinline]] void barrier() {
  notify(KOKKOSCOPE_REACHES, KOKKOSCOPE_BARRIER, __builtin_return_address(0));
  suspend(State::waits_for_team);
}

[[gnu::noinline]] Gathered gather(Among among, void* value, std::size_t bytes) {
  const bool is_of_lanes = among == Among::lanes;
  if (is_of_lanes && team.lanes == 1) return {nullptr, 0, 1};
  const int count = is_of_lanes ? team.lanes : team.size, first = is_of_lanes ? team.running - lane_of(team.running) : 0;
  Lane& own = team.all[team.running];
  own.operand = value;
  own.operand_bytes = bytes;
  const int collective = is_of_lanes ? KOKKOSCOPE_VECTOR_COLLECTIVE : KOKKOSCOPE_TEAM_COLLECTIVE;
  notify(KOKKOSCOPE_REACHES, collective, __builtin_return_address(0));
  suspend(is_of_lanes ? State::waits_for_lanes : State::waits_for_team);
  own.has_just_gathered = own.depth > 0;
  // A lane that resumed earlier has collected this lane's operand, and has left the result there.
  if (!own.operand) return {nullptr, 0, 1};
  for (int at = 0; at < count; ++at) {
    Lane& other = team.all[first + at];
    const bool is_here = other.state == State::is_ready && other.operand_bytes == bytes;
    team.operands[at] = is_here ? std::exchange(other.operand, nullptr) : nullptr;
  }
  return {team.operands, count, among == Among::threads ? team.lanes : 1};
}

// The lanes of a GPU's thread run in step, so they enter and leave a vector loop or a `single` together. Kokkos
// promises less, but programs rely on it.
[[gnu::noinline]] void enter_construct(KokkoscopeConstruct construct, std::int64_t length, const void* frame, const void*) {
  Lane& own = team.all[team.running];
  const bool converges = construct != KOKKOSCOPE_TEAM_LOOP && team.lanes > 1 && own.converged_depth == 0;
  if (converges) {
    notify(KOKKOSCOPE_REACHES, construct, __builtin_return_address(0));
    suspend(State::waits_for_lanes);
  }
  ++own.depth;
  own.has_just_gathered = false;
  if (converges) own.converged_depth = own.depth;
  notify(KOKKOSCOPE_ENTERS, construct, __builtin_return_address(0), frame, length);
}

void leave_construct() {
  Lane& own = team.all[team.running];
  const bool has_converged = own.depth-- == own.converged_depth;
  if (has_converged) own.converged_depth = 0;
  // A reduction or a scan ends with a collective, at which the lanes have already waited for each other.
  const bool has_just_gathered = std::exchange(own.has_just_gathered, false);
  if (has_converged && !has_just_gathered) suspend(State::waits_for_lanes);
  notify(KOKKOSCOPE_LEAVES);
}

void notify_value(KokkoscopeTeamEvent event, const void* value, std::size_t bytes) {
  notify(event, 0, nullptr, value, bytes);
}

std::size_t digest_of(const void* value, std::size_t bytes) {
  return team.is_traced ? std::hash<std::string_view>()({static_cast<const char*>(value), bytes}) : 0;
}

void compare_lanes(const void* value, std::size_t bytes, std::size_t digest) {
  const std::size_t now = digest_of(value, bytes);
  if (lane_of(team.running) == 0) team.digest_of_first_lane = now;
  if (now != digest && now != team.digest_of_first_lane) notify(KOKKOSCOPE_DISAGREES);
}

}  // namespace Kokkoscope::Impl
