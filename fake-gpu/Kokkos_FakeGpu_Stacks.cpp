// The stacks of the fibers, and the switch between them.

// The fortified longjmp refuses to change stacks. swapcontext can, but makes a system call at each switch.
#undef _FORTIFY_SOURCE
#define KOKKOS_IMPL_PUBLIC_INCLUDE
#include <FakeGpu/Kokkos_FakeGpu_Link.hpp>
#include <Kokkos_Core.hpp>

#include <setjmp.h>
#include <sys/mman.h>
#include <ucontext.h>

#ifdef __x86_64__
// After a longjmp, the processor mispredicts each return. A switch by plain call and return keeps its predictions
// right, since all lanes return through the same functions.
//
// Both routines push the callee-saved registers and store the stack pointer in `saved`. The first then jumps to `call`,
// and the second resumes the stack that was saved at `to`.
extern "C" [[gnu::visibility("hidden")]] void kokkoscope_save_and_call(void** saved, void (*call)());
extern "C" [[gnu::visibility("hidden")]] void kokkoscope_save_and_resume(void** saved, void* to);
#define KOKKOSCOPE_SAVE "push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15; mov %rsp, (%rdi)\n"
asm(".pushsection .text\n"
    "kokkoscope_save_and_call: " KOKKOSCOPE_SAVE "jmp *%rsi\n"
    "kokkoscope_save_and_resume: " KOKKOSCOPE_SAVE
    "mov %rsi, %rsp; pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp; ret\n"
    ".popsection");
#undef KOKKOSCOPE_SAVE
#endif

namespace Kokkoscope::Impl {
namespace {

// Stacks that are a power of two apart, or start at one offset in a page, would evict each other from the cache.
constexpr std::size_t stack_bytes = (1 << 20) + (64 << 10), guard_bytes = 64 << 10;

int stacks_made = 0;
void (*first_function)();

[[noreturn]] void start_new_stack() {
  void* stack = mmap(nullptr, stack_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (stack == MAP_FAILED) Kokkos::abort("Kokkoscope fake GPU: no memory for the stack of a team's thread");
  mprotect(stack, guard_bytes, PROT_NONE);
  if (sanitizer()) sanitizer()->add_team_stack(stack, stack_bytes);
  ucontext_t start;
  getcontext(&start);
  start.uc_link = nullptr;
  start.uc_stack.ss_sp = stack;
  start.uc_stack.ss_size = stack_bytes - ++stacks_made % 64 * 1088;
  makecontext(&start, first_function, 0);
  setcontext(&start);
  std::abort();
}

}  // namespace

void switch_stacks(int from, int to, void (*fiber_main)()) {
  first_function = fiber_main;
#ifdef __x86_64__
  static void* paused[max_team_threads + 1];
  if (to > stacks_made) {
    kokkoscope_save_and_call(&paused[from], start_new_stack);
  } else {
    kokkoscope_save_and_resume(&paused[from], paused[to]);
  }
#else
  static jmp_buf paused[max_team_threads + 1];
  if (_setjmp(paused[from])) return;
  if (to > stacks_made) start_new_stack();
  _longjmp(paused[to], 1);
#endif
}

}  // namespace Kokkoscope::Impl
