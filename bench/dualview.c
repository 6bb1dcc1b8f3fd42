// Drives the DualView checker through the C ABI, with the events that Kokkos would send.
//
//   dualview LIBRARY CASE VIEWS ROUNDS BYTES STRIDE
//
// A round takes the live view that lies STRIDE after the last one:
// sync      marks a side and syncs the other (4 events)
// subview   the same through a subview
// step      the same as sync, with a region and a kernel (8 events)
// churn     destroys the view and constructs it again (6 events)
// memory    as sync, and really writes the side and copies it, for the guard to watch
//
// The result is one line of JSON on stderr, after the checker's report.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { HEADER = 128, PAGE = 4096, HOST = 0, DEVICE = 1 };

struct space {
  char name[64];
};
static const struct space spaces[] = {{"Host"}, {"KokkoscopeFakeDevice"}};

struct view {
  char labels[2][24], *headers[2], *flags;
  int newer;
};

static void (*allocate_data)(struct space, const char *, const void *, uint64_t);
static void (*deallocate_data)(struct space, const char *, const void *, uint64_t);
static void (*begin_deep_copy)(struct space, const char *, const void *, struct space, const char *, const void *,
                               uint64_t);
static void (*dual_view_modify)(const char *, const void *, bool);
static void (*dual_view_sync)(const char *, const void *, bool);
static void (*begin_parallel_for)(const char *, uint32_t, uint64_t *);
static void (*end_parallel_for)(uint64_t);
static void (*push_profile_region)(const char *);
static void (*init_library)(int, uint64_t, uint32_t, void *);
static void (*end_deep_copy)(void), (*pop_profile_region)(void), (*finalize_library)(void);

static size_t bytes;
static bool has_memory;

static void construct(struct view *view) {
  allocate_data(spaces[HOST], "DualView::modified_flags", view->flags, 8);
  for (int side = DEVICE; side >= HOST; side--)
    allocate_data(spaces[side], view->labels[side], view->headers[side], bytes);
}

static void destroy(struct view *view) {
  for (int side = HOST; side <= DEVICE; side++)
    deallocate_data(spaces[side], view->labels[side], view->headers[side], bytes);
  deallocate_data(spaces[HOST], "DualView::modified_flags", view->flags, 8);
}

static void mark_and_sync(struct view *view, size_t offset, long round) {
  int from = view->newer ^= 1, to = !from;
  char *source = view->headers[from] + offset, *destination = view->headers[to] + offset;
  // The guard reads Kokkos's counters, and leaves a view alone if they do not show its marks.
  unsigned *counters = (unsigned *)(view->flags + HEADER);
  if (has_memory) memset(source + HEADER, 1 + round % 251, bytes), counters[from] = 1;
  dual_view_modify(view->labels[from], source, from);
  begin_deep_copy(spaces[to], view->labels[to], destination + HEADER, spaces[from], view->labels[from],
                  source + HEADER, bytes - offset);
  if (has_memory) memcpy(destination + HEADER, source + HEADER, bytes), counters[from] = 0;
  end_deep_copy();
  dual_view_sync(view->labels[to], destination, to);
}

static void launch_kernel(void) {
  uint64_t id;
  begin_parallel_for("compute forces", 1, &id);
  end_parallel_for(id);
}

static char *new_header(void) {
  static uintptr_t made_up = 0x7e0000000000;
  if (!has_memory) return (char *)(made_up += bytes + PAGE);
  size_t size = (bytes / PAGE + 2) * PAGE;
  return (char *)memset(aligned_alloc(PAGE, size), 0, size) + PAGE - HEADER;
}

static double now_ns(void) {
  struct timespec time;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return time.tv_sec * 1e9 + time.tv_nsec;
}

static double peak_mib(void) {
  char line[256];
  double kib = 0;
  FILE *status = fopen("/proc/self/status", "r");
  while (fgets(line, sizeof line, status)) sscanf(line, "VmHWM: %lf", &kib);
  fclose(status);
  return kib / 1024;
}

int main(int argc, char **argv) {
  void *tool = argc == 7 ? dlopen(argv[1], RTLD_NOW) : NULL;
  if (!tool) return fprintf(stderr, "%s\n", argc == 7 ? dlerror() : "see the top of dualview.c for the usage"), 2;
#define FIND(hook) (hook = dlsym(tool, "kokkosp_" #hook))
  FIND(allocate_data), FIND(deallocate_data), FIND(begin_deep_copy), FIND(end_deep_copy);
  FIND(dual_view_modify), FIND(dual_view_sync), FIND(begin_parallel_for), FIND(end_parallel_for);
  FIND(push_profile_region), FIND(pop_profile_region), FIND(init_library), FIND(finalize_library);
  bool is_step = !strcmp(argv[2], "step"), is_churn = !strcmp(argv[2], "churn");
  size_t offset = strcmp(argv[2], "subview") ? 0 : 512;
  long count = atol(argv[3]), rounds = atol(argv[4]), stride = atol(argv[6]);
  has_memory = !strcmp(argv[2], "memory");
  bytes = atol(argv[5]);

  init_library(0, 20240906, 0, NULL);
  struct view *views = calloc(count, sizeof *views);
  for (int index = 0; index < count; index++) {
    struct view *view = &views[index];
    sprintf(view->labels[DEVICE], "field%d", index);
    sprintf(view->labels[HOST], "field%d_mirror", index);
    view->flags = new_header(), view->headers[DEVICE] = new_header(), view->headers[HOST] = new_header();
    construct(view);
  }

  double start = now_ns();
  for (long round = 0; round < rounds; round++) {
    struct view *view = &views[round * stride % count];
    if (is_step) push_profile_region("step"), launch_kernel();
    if (is_churn) destroy(view), construct(view);
    else mark_and_sync(view, offset, round);
    if (is_step) pop_profile_region();
  }
  double round_ns = (now_ns() - start) / rounds, peak = peak_mib();
  finalize_library();
  int events = is_step ? 8 : is_churn ? 6 : 4;
  fprintf(stderr, "{\"round_ns\": %f, \"event_ns\": %f, \"peak_mib\": %f}\n", round_ns, round_ns / events, peak);
}
