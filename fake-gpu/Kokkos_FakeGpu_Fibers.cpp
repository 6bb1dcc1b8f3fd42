// The lanes and threads of a team take turns on the thread that launched the kernel.
//
// The lanes of one thread run in turn until each has ended or waits for the team, and then those of the next do.
// A stack serves one lane after another, and only a lane that waits keeps it. The first is the launching stack.

#define KOKKOS_IMPL_PUBLIC_INCLUDE
#include <FakeGpu/Kokkos_FakeGpu_Link.hpp>
#include <Kokkos_Core.hpp>

#include <algorithm>
#include <string_view>

namespace Kokkoscope::Impl {
namespace {

constexpr int nobody = -1;

enum class State : char { is_new, is_ready, waits_for_lanes, waits_for_team, has_ended };

struct Lane {
  State state;
  bool is_just_from_meeting;
  // How many constructs it is in, and at which depth the other lanes of its thread have gone into one with it.
  short depth, met_at;
  int fiber;
  void* shown;
  std::size_t shown_bytes;
};

// Kernels run one at a time, so there is one team.
struct {
  void (*body)(void*, int, int);
  void* context;
  int size, lanes, running;
  bool has_waiters, is_watched;
  std::uint64_t next_watched;
  std::size_t digest_of_first_lane;
  void** met;
  Lane all[max_team_threads];
} team;

struct {
  int idle[max_team_threads + 1];
  int running, used, idle_count;
} fibers;

// The number of lanes is a power of two.
int thread_of(int number) { return number >> __builtin_ctz(team.lanes); }
int lane_of(int number) { return number & (team.lanes - 1); }

inline void tell(KokkoscopeTeamEvent event, int construct = 0, const void* caller = nullptr, const void* frame = nullptr,
                 std::int64_t length = 0) {
  if (!team.is_watched) return;
  const KokkoscopeTeamStep step{event, thread_of(team.running), lane_of(team.running), construct, length, caller, frame};
  team.is_watched = sanitizer()->team_step(&step);
}

void serve();

void switch_to(int fiber) {
  if (fiber != fibers.running) switch_stacks(std::exchange(fibers.running, fiber), fiber, serve);
}

int fiber_for(const Lane& lane) {
  if (lane.state != State::is_new) return lane.fiber;
  return fibers.idle_count > 0 ? fibers.idle[--fibers.idle_count] : ++fibers.used;
}

// Returns whether any was in that state.
bool wake(int first, int count, State state) {
  bool has_any = false;
  for (Lane* lane = team.all + first; lane != team.all + first + count; ++lane) {
    if (lane->state == state) lane->state = State::is_ready, has_any = true;
  }
  return has_any;
}

// Gives the turn to the next lane that can run, or to `nobody` once all have ended.
void pass_turn() {
  for (int next = team.running + 1;; ++next) {
    if (team.lanes > 1 && lane_of(next) == 0 && wake(next - team.lanes, team.lanes, State::waits_for_lanes)) {
      tell(KOKKOSCOPE_LANES_PASS);
      next -= team.lanes;
    } else if (next == team.size) {
      if (!std::exchange(team.has_waiters, false)) return void(team.running = nobody);
      wake(0, team.size, State::waits_for_team);
      tell(KOKKOSCOPE_TEAM_PASSES);
      next = 0;
    }
    if (team.all[next].state <= State::is_ready) return void(team.running = next);
  }
}

// Runs new lanes on this stack, until the turn goes to one that has begun elsewhere.
[[gnu::noinline]] void run_new_lanes() {
  do {
    Lane& lane = team.all[team.running];
    lane.state = State::is_ready, lane.fiber = fibers.running;
    tell(KOKKOSCOPE_STARTS, 0, nullptr, __builtin_frame_address(0));
    team.body(team.context, thread_of(team.running), lane_of(team.running));
    lane.state = State::has_ended;
    pass_turn();
  } while (team.running != nobody && team.all[team.running].state == State::is_new);
}

void serve() {
  for (;;) {
    run_new_lanes();
    fibers.idle[fibers.idle_count++] = fibers.running;
    switch_to(team.running == nobody ? 0 : team.all[team.running].fiber);
  }
}

__attribute__((always_inline)) inline void wait(State state) {
  team.all[team.running].state = state;
  team.has_waiters |= state == State::waits_for_team;
  pass_turn();
  switch_to(fiber_for(team.all[team.running]));
  tell(KOKKOSCOPE_RESUMES);
}

}  // namespace

void run_team(int league_rank, int threads, int lanes, void (*body)(void*, int, int), void* context) {
  if (league_rank == 0) team.next_watched = 0;
  const bool is_told = team.next_watched == std::uint64_t(league_rank);
  if (is_told) team.next_watched = begin_iteration(league_rank);
  team.is_watched = is_told && sanitizer();
  // The kernel's code reads it, so it must lie in the kernel's memory.
  void* met[max_team_threads];
  team.met = met, team.body = body, team.context = context, team.size = threads * lanes, team.lanes = lanes;
  team.running = 0, team.has_waiters = false;
  std::fill_n(team.all, team.size, Lane{});
  run_new_lanes();
  if (team.running != nobody) switch_to(team.all[team.running].fiber);
  team.running = 0, team.is_watched = false;
}

int running_lane() { return team.running; }

[[gnu::noinline]] void barrier() {
  tell(KOKKOSCOPE_REACHES, KOKKOSCOPE_BARRIER, __builtin_return_address(0));
  wait(State::waits_for_team);
}

[[gnu::noinline]] Shown meet(Among among, void* value, std::size_t bytes) {
  const bool is_of_lanes = among == Among::lanes;
  if (is_of_lanes && team.lanes == 1) return {nullptr, 0, 1};
  const int count = is_of_lanes ? team.lanes : team.size, first = is_of_lanes ? team.running - lane_of(team.running) : 0;
  Lane& own = team.all[team.running];
  own.shown = value, own.shown_bytes = bytes;
  const int collective = is_of_lanes ? KOKKOSCOPE_VECTOR_COLLECTIVE : KOKKOSCOPE_TEAM_COLLECTIVE;
  tell(KOKKOSCOPE_REACHES, collective, __builtin_return_address(0));
  wait(is_of_lanes ? State::waits_for_lanes : State::waits_for_team);
  own.is_just_from_meeting = own.depth > 0;
  if (!own.shown) return {nullptr, 0, 1};
  for (int at = 0; at < count; ++at) {
    Lane& other = team.all[first + at];
    const bool is_here = other.state == State::is_ready && other.shown_bytes == bytes;
    team.met[at] = is_here ? std::exchange(other.shown, nullptr) : nullptr;
  }
  return {team.met, count, among == Among::threads ? team.lanes : 1};
}

// The lanes of a GPU's thread run in step, so they go into a vector loop or a `single` together, and leave it so.
[[gnu::noinline]] void enter(KokkoscopeConstruct construct, std::int64_t length, const void* frame, const void*) {
  Lane& own = team.all[team.running];
  const bool meets = construct != KOKKOSCOPE_TEAM_LOOP && team.lanes > 1 && own.met_at == 0;
  if (meets) {
    tell(KOKKOSCOPE_REACHES, construct, __builtin_return_address(0));
    wait(State::waits_for_lanes);
  }
  ++own.depth, own.is_just_from_meeting = false;
  if (meets) own.met_at = own.depth;
  tell(KOKKOSCOPE_ENTERS, construct, __builtin_return_address(0), frame, length);
}

void leave() {
  Lane& own = team.all[team.running];
  const bool has_met = own.depth-- == own.met_at;
  if (has_met) own.met_at = 0;
  // A reduction or a scan ends with a meeting of its own.
  const bool has_just_met = std::exchange(own.is_just_from_meeting, false);
  if (has_met && !has_just_met) wait(State::waits_for_lanes);
  tell(KOKKOSCOPE_LEAVES);
}

void show(KokkoscopeTeamEvent event, const void* value, std::size_t bytes) { tell(event, 0, nullptr, value, bytes); }

std::size_t digest_of(const void* value, std::size_t bytes) {
  return team.is_watched ? std::hash<std::string_view>()({static_cast<const char*>(value), bytes}) : 0;
}

void compare_lanes(const void* value, std::size_t bytes, std::size_t digest) {
  const std::size_t now = digest_of(value, bytes);
  if (lane_of(team.running) == 0) team.digest_of_first_lane = now;
  if (now != digest && now != team.digest_of_first_lane) tell(KOKKOSCOPE_DISAGREES);
}

}  // namespace Kokkoscope::Impl
