/* A third-party tool, in plain C, that prints "NAME event details" for every call it gets.
 *
 * -DNAME='"a"' -DFIRST_ID=100   its name and the first id that it hands out
 * -DNO_FENCING                  turns global fencing off; without it there is no settings hook
 * -DLOADS_NEXT                  loads and initializes its successor, as the C++ filter does
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef struct { char name[64]; } Space;
typedef struct { void (*fence)(uint32_t); void *padding[31]; } Interface;
typedef struct { char description[216]; const char *tool_info; } VariableInfo;
typedef struct { size_t type; union { int64_t number; char text[64]; } value; VariableInfo *info; } Value;
typedef struct { size_t type; int goal; } Goal;

/* Not static: every copy of this tool defines these symbols. */
const char *probe_name = NAME;
_Atomic uint64_t probe_next_id = FIRST_ID;
Interface probe_interface;

#define LOG(format, ...) (printf("%s " format "\n", probe_name, ##__VA_ARGS__), fflush(stdout))

void kokkosp_init_library(int sequence, uint64_t version, uint32_t count, void *devices) {
  LOG("init %d %" PRIu64, sequence, version);
#ifdef LOADS_NEXT
  char *next = strtok(strdup(getenv("KOKKOS_TOOLS_LIBS")), ";");
  for (int i = 0; i <= sequence; i++) next = strtok(NULL, ";");
  __typeof__(kokkosp_init_library) *init = dlsym(dlopen(next, RTLD_NOW), "kokkosp_init_library");
  init(sequence + 1, version, count, devices);
#endif
}
void kokkosp_finalize_library(void) { LOG("finalize"); }
#ifdef NO_FENCING
void kokkosp_request_tool_settings(uint32_t count, bool *global_fencing) { *global_fencing = false; }
#endif
void kokkosp_provide_tool_programming_interface(uint32_t count, Interface given) { probe_interface = given; }
void kokkosp_print_help(char *program) { LOG("help"); }
void kokkosp_parse_args(int count, char **words) {
  while (getopt(count, words, "x:") == 'x') LOG("option %s", optarg), optarg[0] = '!';
}
void kokkosp_declare_metadata(const char *key, const char *value) { LOG("metadata %s %s", key, value); }

#define PAIR(kind)                                                              \
  void kokkosp_begin_##kind(const char *label, uint32_t device, uint64_t *id) { \
    *id = probe_next_id++;                                                      \
    LOG("begin_" #kind " %" PRIu64 " %u %s", *id, device, label);               \
  }                                                                             \
  void kokkosp_end_##kind(uint64_t id) { LOG("end_" #kind " %" PRIu64, id); }
PAIR(parallel_for) PAIR(parallel_reduce) PAIR(parallel_scan) PAIR(single) PAIR(fence)

void kokkosp_push_profile_region(const char *label) { LOG("push %s", label); }
void kokkosp_pop_profile_region(void) { LOG("pop"); }
void kokkosp_profile_event(const char *label) {
  LOG("mark %s", label);
  if (!strcmp(label, "call the tool fence")) probe_interface.fence(0);
  if (!strcmp(label, "call your own hook")) kokkosp_push_profile_region(probe_name);
}

void kokkosp_allocate_data(Space space, const char *label, const void *at, uint64_t bytes) {
  LOG("allocate %s %s %p %" PRIu64, space.name, label, at, bytes);
}
void kokkosp_deallocate_data(Space space, const char *label, const void *at, uint64_t bytes) {
  LOG("deallocate %s %s %p %" PRIu64, space.name, label, at, bytes);
}
void kokkosp_begin_deep_copy(Space to_space, const char *to_label, const void *to, Space from_space,
                             const char *from_label, const void *from, uint64_t bytes) {
  LOG("copy %s %s %p %s %s %p %" PRIu64, to_space.name, to_label, to, from_space.name, from_label, from, bytes);
}
void kokkosp_end_deep_copy(void) { LOG("end_copy"); }
void kokkosp_dual_view_modify(const char *label, const void *at, bool side) { LOG("modify %s %p %d", label, at, side); }
void kokkosp_dual_view_sync(const char *label, const void *at, bool side) { LOG("sync %s %p %d", label, at, side); }

void kokkosp_create_profile_section(const char *label, uint32_t *id) {
  *id = probe_next_id++;
  LOG("create %u %s", *id, label);
}
void kokkosp_start_profile_section(uint32_t id) { LOG("start %u", id); }
void kokkosp_stop_profile_section(uint32_t id) { LOG("stop %u", id); }
void kokkosp_destroy_profile_section(uint32_t id) { LOG("destroy %u", id); }

void kokkosp_declare_input_type(const char *name, size_t id, VariableInfo *info) {
  info->tool_info = probe_name;
  LOG("input %s %zu", name, id);
}
void kokkosp_declare_output_type(const char *name, size_t id, VariableInfo *info) {
  info->tool_info = probe_name;
  LOG("output %s %zu", name, id);
}
void kokkosp_request_values(size_t context, size_t inputs, const Value *input, size_t outputs, Value *output) {
  LOG("request %zu %zu %s %zu %s", context, inputs, input->info->tool_info, outputs, output->info->tool_info);
  output->value.number = FIRST_ID;
}
void kokkosp_begin_context(size_t context) { LOG("begin_context %zu", context); }
void kokkosp_end_context(size_t context, Value value) { LOG("end_context %zu %" PRId64, context, value.value.number); }
void kokkosp_declare_optimization_goal(size_t context, Goal goal) { LOG("goal %zu %zu %d", context, goal.type, goal.goal); }
