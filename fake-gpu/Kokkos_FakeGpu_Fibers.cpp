// The threads of a team take turns on the thread that launched the kernel.
//
// They run one after the other on its stack. Only when one waits at a barrier do the later ones get
// stacks of their own, and then the turn goes round the ring of those that have not ended.

// The fortified longjmp refuses to change stacks. swapcontext would, but makes a system call each time.
#undef _FORTIFY_SOURCE
#define KOKKOS_IMPL_PUBLIC_INCLUDE
#include <FakeGpu/Kokkos_FakeGpu_Link.hpp>
#include <Kokkos_Core.hpp>

#include <setjmp.h>
#include <sys/mman.h>
#include <ucontext.h>

namespace Kokkoscope::Impl {
namespace {

constexpr std::size_t stack_bytes = 1 << 20, guard_bytes = 64 << 10;

struct Fiber {
  jmp_buf paused;
  bool has_stack;
  int next, previous;
};

// Kernels run one at a time, so there is one team.
struct {
  void (*body)(void*, int);
  void* context;
  int size, running;
  bool has_ring;
  // Where the thread on the launching stack waits, and its rank.
  jmp_buf launcher;
  int first;
  Fiber fibers[max_team_threads];
  void* shown[max_team_threads];
  void** met;
} team;

jmp_buf& pause_of(int rank) { return rank == team.first ? team.launcher : team.fibers[rank].paused; }

void start_fiber(int rank);

[[gnu::noinline]] void pass_turn(int to) {
  if (_setjmp(pause_of(team.running))) return;
  team.running = to;
  if (to != team.first && !team.fibers[to].has_stack) start_fiber(to);
  _longjmp(pause_of(to), 1);
}

// A fiber serves the same rank in every team, and waits between them.
void serve() {
  for (const int rank = team.running;;) {
    team.body(team.context, rank);
    const Fiber& own = team.fibers[rank];
    team.fibers[own.previous].next = own.next;
    team.fibers[own.next].previous = own.previous;
    pass_turn(own.next);
  }
}

void start_fiber(int rank) {
  void* stack = mmap(nullptr, stack_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (stack == MAP_FAILED) Kokkos::abort("Kokkoscope fake GPU: no memory for the stack of a team's thread");
  mprotect(stack, guard_bytes, PROT_NONE);
  if (sanitizer()) sanitizer()->add_team_stack(stack, stack_bytes);
  team.fibers[rank].has_stack = true;
  ucontext_t start;
  getcontext(&start);
  start.uc_link = nullptr;
  start.uc_stack.ss_sp = stack;
  // Stacks that all start at one offset in a page would evict each other from the cache.
  start.uc_stack.ss_size = stack_bytes - rank % 64 * 320;
  makecontext(&start, serve, 0);
  setcontext(&start);
}

void make_ring() {
  team.has_ring = true;
  team.first = team.running;
  for (int rank = team.first; rank < team.size; ++rank) {
    team.fibers[rank].next = rank + 1 == team.size ? team.first : rank + 1;
    team.fibers[rank].previous = rank == team.first ? team.size - 1 : rank - 1;
  }
}

bool is_alone() { return team.fibers[team.running].next == team.running; }

}  // namespace

void run_team(int size, void (*body)(void*, int), void* context) {
  // The kernel's code reads it, so it must lie in the kernel's memory.
  void* met[max_team_threads];
  team.met = met, team.body = body, team.context = context, team.size = size, team.has_ring = false;
  for (int rank = 0; rank < size && !team.has_ring; ++rank) body(context, team.running = rank);
  while (team.has_ring && !is_alone()) barrier();
  team.running = 0;
}

int running_rank() { return team.running; }

void barrier() {
  if (!team.has_ring) make_ring();
  if (!is_alone()) pass_turn(team.fibers[team.running].next);
}

void* const* meet(int rank, void* value) {
  team.shown[rank] = value;
  barrier();
  if (!team.shown[rank]) return nullptr;
  for (int other = 0; other < team.size; ++other) team.met[other] = std::exchange(team.shown[other], nullptr);
  return team.met;
}

}  // namespace Kokkoscope::Impl
