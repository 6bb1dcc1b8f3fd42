// A program that is hard on its tool in ways that Python cannot be.
// Usage: demanding_host LIBRARY HABIT. It exits with 0 unless the tool has disturbed it.
#define _GNU_SOURCE
#include <assert.h>
#include <dlfcn.h>
#include <errno.h>
#include <fenv.h>
#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <ucontext.h>
#include <unistd.h>

struct space {
  char name[64];
};
static const struct space host = {"Host"};

#define HOOKS(X)                                                                                        \
  X(init_library, int, uint64_t, uint32_t, void *)                                                      \
  X(finalize_library, void)                                                                             \
  X(push_profile_region, const char *)                                                                  \
  X(pop_profile_region, void)                                                                           \
  X(begin_parallel_for, const char *, uint32_t, uint64_t *)                                             \
  X(end_parallel_for, uint64_t)                                                                         \
  X(allocate_data, struct space, const char *, void *, uint64_t)                                        \
  X(deallocate_data, struct space, const char *, void *, uint64_t)                                      \
  X(begin_deep_copy, struct space, const char *, void *, struct space, const char *, void *, uint64_t) \
  X(end_deep_copy, void)
#define DECLARE(hook, ...) static void (*hook)(__VA_ARGS__);
#define FIND(hook, ...) hook = dlsym(tool, "kokkosp_" #hook);
HOOKS(DECLARE)

// Every call of every habit also checks errno.
#define SEND(hook, ...) (errno = ENOTTY, hook ? hook(__VA_ARGS__) : (void)0, assert(errno == ENOTTY))

static void start(void) { SEND(init_library, 0, 20240906, 0, NULL); }
static void finish(void) { SEND(finalize_library); }

static void launch(const char *label) {
  uint64_t id = 0;
  SEND(begin_parallel_for, label, 1, &id);
  SEND(end_parallel_for, id);
}

static void step(const char *label, void *view) {
  SEND(push_profile_region, "step");
  SEND(allocate_data, host, label, view, 64);
  launch(label);
  SEND(begin_deep_copy, host, label, view, host, "source", view, 64);
  SEND(end_deep_copy);
  SEND(deallocate_data, host, label, view, 64);
  SEND(pop_profile_region);
}

static void *step_often(void *count) {
  for (uintptr_t index = 0; index < (uintptr_t)count; index++) step("work", &index);
  return NULL;
}

static void step_on_threads(uintptr_t count) {
  pthread_t threads[6];
  start();
  for (int index = 0; index < 6; index++) pthread_create(&threads[index], NULL, step_often, (void *)count);
  for (int index = 0; index < 6; index++) pthread_join(threads[index], NULL);
  finish();
}

static void contends(void) { step_on_threads(3000); }
static void uses_threads(void) { step_on_threads(30); }

static long mapped_bytes(int are_resident) {
  long pages[2];
  FILE *status = fopen("/proc/self/statm", "r");
  assert(fscanf(status, "%ld %ld", &pages[0], &pages[1]) == 2);
  return pages[are_resident] * getpagesize();
}

static void limit_memory_to_what_is_used_and(long more_bytes) {
  struct rlimit limit = {.rlim_cur = mapped_bytes(0) + more_bytes, .rlim_max = RLIM_INFINITY};
  assert(setrlimit(RLIMIT_AS, &limit) == 0);
}

static void step_under_new_labels(int count) {
  for (int index = 0; index < count; index++) {
    char label[40];
    sprintf(label, "tile %d", index);
    step(label, label);
  }
}

static void has_little_memory(void) {
  start();
  step("work", &(char){0});
  limit_memory_to_what_is_used_and(6 << 20);
  step_under_new_labels(60000);
  finish();
}

// Like a program that catches std::bad_alloc, this case takes whatever the tool gives back.
static void takes_all_memory(void) {
  start();
  step("work", &(char){0});
  limit_memory_to_what_is_used_and(1 << 20);
  for (int round = 0; round < 3; round++) {
    for (size_t bytes = 1 << 20; bytes >= 8; bytes /= 2)
      for (void *volatile block = &bytes; block;) block = malloc(bytes);
    step_under_new_labels(2000);
  }
  finish();
}

static void write_checkpoint(int signal) {
  char state[2 << 20];
  explicit_bzero(state, sizeof state);
  _exit(0);
}

static void has_a_large_handler(void) {
  signal(SIGTERM, write_checkpoint);
  start();
  launch("work");
  raise(SIGTERM);
  abort();
}

// With nothing but an empty region, every share of the report is 0 of 0.
static void traps_floats(void) {
  feenableexcept(FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW);
  start();
  SEND(push_profile_region, "work");
  SEND(pop_profile_region);
  finish();
  assert(fegetexcept() == (FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW));
}

static void finalizes_on_a_fiber(void) {
  enum { DEPTH = 90, GUARD = 1 << 20, STACK = 32 << 10 };
  char type[8 * DEPTH] = "", *end = type;
  for (int level = 0; level < DEPTH; level++) end = stpcpy(end, "3BoxI");
  memset(stpcpy(end, "i"), 'E', DEPTH);
  start();
  step("work", type);
  launch(type);

  char *memory = mmap(NULL, GUARD + STACK, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  assert(mprotect(memory + GUARD, STACK, PROT_READ | PROT_WRITE) == 0);
  ucontext_t caller, fiber;
  getcontext(&fiber);
  fiber.uc_stack = (stack_t){.ss_sp = memory + GUARD, .ss_size = STACK};
  fiber.uc_link = &caller;
  makecontext(&fiber, finish, 0);
  swapcontext(&caller, &fiber);
}

static void number_steps(int count) {
  for (int index = 0; index < count; index++) {
    char label[40];
    sprintf(label, "step %d", index);
    SEND(push_profile_region, label);
    launch("work");
    SEND(pop_profile_region);
  }
}

static void numbers_its_steps(void) {
  start();
  number_steps(300000);
  finish();
}

// This case prints the MiB of address space that the tool holds and has not touched: when idle, and later.
static void allocates_late_under_a_limit(void) {
  const long before = mapped_bytes(0) - mapped_bytes(1);
  assert(setrlimit(RLIMIT_AS, &(struct rlimit){2048L << 20, 2048L << 20}) == 0);
  start();
  for (int count = 1; count <= 20000; count *= 20000) {
    number_steps(count);
    usleep(10000);
    printf("untouched %ld\n", (mapped_bytes(0) - mapped_bytes(1) - before) >> 20);
  }
  // Not even for a moment.
  assert(system("awk '/VmPeak/ { exit $2 > 200 * 1024 }' /proc/$PPID/status") == 0);
  void *volatile block = malloc(1800L << 20);
  assert(block);
  free(block);
  finish();
}

static void finish_and_die(int number) {
  step("last", &number);
  finish();
  signal(number, SIG_DFL);
  raise(number);
}

static void *sleep_for_good(void *_) { return pause(), NULL; }

// With a second thread, malloc takes its lock. It still holds that when it finds the damage and aborts.
static void finalizes_after_an_abort_in_malloc(void) {
  pthread_t thread;
  pthread_create(&thread, NULL, sleep_for_good, NULL);
  alarm(8);
  if (getenv("HANDLER_FIRST")) signal(SIGABRT, finish_and_die);
  start();
  if (!getenv("HANDLER_FIRST")) signal(SIGABRT, finish_and_die);
  step("work", &thread);
  size_t *volatile block = malloc(100000);
  block[malloc_usable_size(block) / sizeof *block] = -1;
  free(block);
}

int main(int argc, char **argv) {
  void *tool = dlopen(argv[1], RTLD_NOW | RTLD_GLOBAL);
  assert(tool);
  HOOKS(FIND)
#define HABIT(name) \
  if (!strcmp(argv[2], #name)) return name(), 0
  HABIT(contends);
  HABIT(uses_threads);
  HABIT(has_little_memory);
  HABIT(takes_all_memory);
  HABIT(has_a_large_handler);
  HABIT(traps_floats);
  HABIT(finalizes_on_a_fiber);
  HABIT(numbers_its_steps);
  HABIT(allocates_late_under_a_limit);
  HABIT(finalizes_after_an_abort_in_malloc);
  return 2;
}
