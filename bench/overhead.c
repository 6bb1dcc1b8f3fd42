// Drives one connector through the C ABI and prints what a pair of events costs.
//
//   overhead LIBRARY CASE PAIRS THREADS
//
// named, mangled  begin and end of 64 kernels in turn, three regions deep
// churn           allocate and free, with 1,000 allocations alive
// grow            allocate PAIRS times, each a new peak, then free them all
//
// The floor is the same loop against hooks that only measure the label and read the cycle counter.
// The result is one line of JSON on stderr, since the connector's report takes stdout.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <x86intrin.h>

#define LABEL_COUNT 64
#define CHURN_WINDOW 1000

struct space {
  char name[64];
};
typedef void memory_hook(struct space, const char *, const void *, uint64_t);

struct job {
  void (*begin)(const char *, uint32_t, uint64_t *);
  void (*end)(uint64_t);
  void (*push)(const char *);
  void (*pop)(void);
  memory_hook *allocate, *deallocate;
  long pairs, window;  // A window of 0 means kernels.
};

static struct label {
  char text[200];
  size_t size;
} labels[LABEL_COUNT];

static __thread volatile uint64_t kept;
static void bare_begin(const char *label, uint32_t device, uint64_t *id) { *id = strlen(label) + device + __rdtsc(); }
static void bare_end(uint64_t id) { kept = __rdtsc() - id; }
static void bare_memory(struct space space, const char *label, const void *address, uint64_t size) {
  kept = strlen(label) + space.name[0] + (uintptr_t)address + size + __rdtsc();
}

static void launch_kernels(const struct job *job) {
  const char *path[] = {"simulation", "step", "multigrid"};
  char temporary[sizeof labels[0].text];  // As in Kokkos, every label comes at one address.
  if (job->push)
    for (int depth = 0; depth < 3; depth++) job->push(path[depth]);
  for (long pair = 0; pair < job->pairs; pair++) {
    const struct label *label = &labels[pair % LABEL_COUNT];
    uint64_t id;
    job->begin(memcpy(temporary, label->text, label->size), 1, &id);
    job->end(id);
  }
  if (job->pop)
    for (int depth = 0; depth < 3; depth++) job->pop();
}

static void send_view(memory_hook *hook, long view) {
  void *address = (void *)(0x7e0000000000 + view * 4096);
  hook((struct space){"Host"}, labels[view % LABEL_COUNT].text, address, 1000 + view % 5);
}

static void *play(void *argument) {
  const struct job *job = argument;
  if (job->window == 0) {
    launch_kernels(job);
    return NULL;
  }
  for (long view = 0; view < job->pairs + job->window; view++) {
    if (view >= job->window) send_view(job->deallocate, view - job->window);
    if (view < job->pairs) send_view(job->allocate, view);
  }
  return NULL;
}

static double nanoseconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return 1e9 * now.tv_sec + now.tv_nsec;
}

static __attribute__((noipa)) double time_threads(struct job *job, int count) {
  pthread_t threads[count];
  double start = nanoseconds();
  for (int index = 1; index < count; index++) pthread_create(&threads[index], NULL, play, job);
  play(job);
  for (int index = 1; index < count; index++) pthread_join(threads[index], NULL);
  return nanoseconds() - start;
}

static double peak_mib(void) {
  long kib = 0;
  FILE *status = fopen("/proc/self/status", "r");
  while (fscanf(status, " VmHWM: %ld", &kib) == 0) (void)!fscanf(status, "%*[^\n]");
  fclose(status);
  return kib / 1024.0;
}

int main(int argc, char **argv) {
  if (argc != 5) {
    fputs("usage: overhead LIBRARY named|mangled|churn|grow PAIRS THREADS\n", stderr);
    return 2;
  }
  const long pairs = atol(argv[3]);
  const long window = !strcmp(argv[2], "churn") ? CHURN_WINDOW : !strcmp(argv[2], "grow") ? pairs : 0;
  const int threads = atoi(argv[4]);
  const char *pattern = strcmp(argv[2], "mangled")
                            ? "Multigrid::Relax::colour_%02d"
                            : "N9Multigrid7Relax%02dIN6Kokkos6OpenMPENS1_4ViewIPPPdJNS1_10LayoutLeftENS1_9HostSpaceEEEELb0EEE/"
                              "N9Multigrid9TagColourILi1ELi2EEE";
  for (int index = 0; index < LABEL_COUNT; index++)
    labels[index].size = sprintf(labels[index].text, pattern, index) + 1;

  double start = nanoseconds();
  void *library = dlopen(argv[1], RTLD_NOW | RTLD_GLOBAL);
  if (!library) {
    fprintf(stderr, "%s\n", dlerror());
    return 2;
  }
#define HOOK(name) dlsym(library, "kokkosp_" name)
  struct job tool = {.begin = HOOK("begin_parallel_for"), .end = HOOK("end_parallel_for"),
                     .push = HOOK("push_profile_region"), .pop = HOOK("pop_profile_region"),
                     .allocate = HOOK("allocate_data"), .deallocate = HOOK("deallocate_data"),
                     .pairs = pairs, .window = window};
  void (*init)(int, uint64_t, uint32_t, void *) = HOOK("init_library");
  void (*finalize)(void) = HOOK("finalize_library");
  if (!init || !finalize || !(window ? tool.allocate && tool.deallocate : tool.begin && tool.end)) {
    fprintf(stderr, "%s lacks a hook for this case\n", argv[1]);
    return 2;
  }
  init(0, 20240906, 0, NULL);
  const double startup = nanoseconds() - start;

  const double events = time_threads(&tool, threads);
  start = nanoseconds();
  finalize();
  const double report = nanoseconds() - start;
  struct job bare = {bare_begin, bare_end, NULL, NULL, bare_memory, bare_memory, pairs, window};
  const double floor = time_threads(&bare, threads);

  fprintf(stderr, "{\"ns\": %.2f, \"total_ns\": %.2f, \"floor_ns\": %.2f, \"startup_ms\": %.2f, \"peak_mib\": %.1f}\n",
          events / pairs, (events + report) / pairs, floor / pairs, startup / 1e6, peak_mib());
  return 0;
}
