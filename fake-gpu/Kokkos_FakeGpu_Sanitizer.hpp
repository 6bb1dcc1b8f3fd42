/* The interface between the fake GPU and the sanitizer, whose side is
 * connectors/sanitizer/src/entry_points/backend.rs. The file is plain C, but Kokkos installs only headers with this
 * ending. A change that would break an installed fake Kokkos needs a new version in the name of the last function. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

enum KokkoscopeSpace { KOKKOSCOPE_HOST, KOKKOSCOPE_DEVICE, KOKKOSCOPE_SHARED, KOKKOSCOPE_SCRATCH };

enum KokkoscopeDualViewEvent {
  KOKKOSCOPE_MADE,
  KOKKOSCOPE_MARKED_HOST,
  KOKKOSCOPE_MARKED_DEVICE,
  KOKKOSCOPE_SYNCED_HOST,
  KOKKOSCOPE_SYNCED_DEVICE,
  KOKKOSCOPE_CLEARING
};

/* How a view's elements lie in its allocation. `element_bytes` is 0 for memory that is no view's. */
struct KokkoscopeShape {
  size_t element_bytes, rank, strides[8], extents[8];
};

struct KokkoscopeDualView {
  const void *host, *device;
  size_t bytes;
  /* Kokkos's two counters of marks, the host's first. */
  const void* flags;
  bool aborts_if_both_are_marked;
};

/* Why the host waits for an instance. Only a fence does so on every backend. */
enum KokkoscopeWait { KOKKOSCOPE_FENCE, KOKKOSCOPE_RESULT_ON_HOST, KOKKOSCOPE_COPY_ON_HOST };

enum KokkoscopePattern { KOKKOSCOPE_RANGE, KOKKOSCOPE_SCAN, KOKKOSCOPE_TEAMS };

/* Iterations are numbered in the order in which they run, from 0: a scan has each index twice, and a team is one. */
struct KokkoscopeIterations {
  int pattern, rank;
  int64_t begins[8], ends[8];
  bool first_is_fastest;
  int threads, lanes;
  bool is_reduction;
  /* The tile of an MDRange, which is all 0 unless the program has chosen one. */
  int64_t tile[8];
};

enum KokkoscopeConstruct {
  KOKKOSCOPE_TEAM_LOOP,
  KOKKOSCOPE_VECTOR_LOOP,
  KOKKOSCOPE_TEAM_VECTOR_LOOP,
  KOKKOSCOPE_SINGLE_PER_TEAM,
  KOKKOSCOPE_SINGLE_PER_THREAD,
  KOKKOSCOPE_BARRIER,
  KOKKOSCOPE_TEAM_COLLECTIVE,
  KOKKOSCOPE_VECTOR_COLLECTIVE
};

enum KokkoscopeTeamEvent {
  /* A lane is scheduled, for the first time or again. It runs until the next of these two events. */
  KOKKOSCOPE_STARTS,
  KOKKOSCOPE_RESUMES,
  /* The lane has reached a construct, where it may have to wait. */
  KOKKOSCOPE_REACHES,
  /* The lane begins or ends a nested loop or a `single`. */
  KOKKOSCOPE_ENTERS,
  KOKKOSCOPE_LEAVES,
  /* A wait ends, since no other lane will arrive: for the lanes of the running thread, or for the whole team. */
  KOKKOSCOPE_LANES_PASS,
  KOKKOSCOPE_TEAM_PASSES,
  /* The lane's value in a reduction differs from that of its thread's first lane. */
  KOKKOSCOPE_DISAGREES,
  /* These three events carry a value: the result of a reduction over the team, and the lane's contribution to the
   * kernel's sum before and after its work. */
  KOKKOSCOPE_HAS_RESULT,
  KOKKOSCOPE_BEGINS_CONTRIBUTION,
  KOKKOSCOPE_ENDS_CONTRIBUTION
};

struct KokkoscopeTeamStep {
  int event, thread, lane, construct;
  int64_t length;
  const void* caller;
  /* The start of a new lane's stack, the frame of a loop, or the address of a value of `length` bytes. */
  const void* frame;
};

struct KokkoscopeLaunch {
  /* The kernel's own stack ends here, and holds its copy of the functor. */
  const void* stack_end;
  const void* functor;
  size_t functor_bytes;
  uint32_t instance;
  /* KOKKOS_VERSION decides which iterations of an MDRange would share a warp. */
  uint32_t kokkos_version;
  struct KokkoscopeIterations iterations;
};

struct KokkoscopeIndex {
  const void *data, *element;
  size_t element_bytes, rank;
  int64_t indices[8];
  size_t extents[8];
};

struct KokkoscopeSanitizer {
  /* If this is false, only `source_location` may be called. */
  bool checks;

  /* `bytes` includes Kokkos's header. Returns the address of the header, or null if memory has run out. */
  void* (*allocate)(int space, const char* label, size_t bytes, size_t header_bytes, const struct KokkoscopeShape*);
  void (*deallocate)(void* header);
  /* The sanitizer makes the copy or fill itself, since it needs the bytes from before and after. On instance 0, the
   * operation is in no queue, and ends before the call returns. */
  void (*copy)(uint32_t instance, void* to, const void* from, size_t bytes);
  void (*zero)(uint32_t instance, void* to, size_t bytes);
  /* `mirror` is a new allocation that a build without a GPU would not have made. */
  void (*mirror)(const void* mirror, const void* source, size_t bytes);
  void (*dual_view)(int event, const struct KokkoscopeDualView*);
  void (*resize)(bool is_under_way);

  /* The default instance is 1. A wait for instance 0 is one for all. Only a call of `fence` has a label. */
  void (*make_instance)(uint32_t instance, size_t position_in_partition);
  void (*end_instance)(uint32_t instance);
  void (*wait)(uint32_t instance, int why, const char* label);

  /* These two calls enclose each kernel, also on the host. The types are mangled, and the tag may be null. */
  void (*begin_kernel)(const char* label, const char* functor_type, const char* tag_type);
  void (*end_kernel)(void);
  void (*push_region)(const char* label);
  void (*pop_region)(void);

  /* The calling thread is the device between these two calls. */
  void (*enter_device)(const struct KokkoscopeLaunch*);
  void (*leave_device)(void);
  /* Returns the next ordinal whose begin must be reported. The largest ordinal stands for what follows all
   * iterations. */
  uint64_t (*begin_iteration)(uint64_t ordinal);
  /* Returns whether the team's further events are wanted. */
  bool (*team_step)(const struct KokkoscopeTeamStep*);
  void (*renew_scratch)(void* scratch);
  void (*add_team_stack)(void* stack, size_t bytes);

  void (*index_outside)(const struct KokkoscopeIndex*);
  /* A view is used on a side that its type forbids. */
  void (*wrong_side)(const void* data, const void* caller);

  /* A launch breaks a limit. The finding is a warning if CUDA would make the launch all the same. */
  void (*launch_limit)(const char* message, const char* fix, bool is_refused);
  /* Writes "at FILE:LINE" of the application's innermost frame, or an empty text. */
  void (*source_location)(char* text, size_t bytes);
};

const struct KokkoscopeSanitizer* kokkoscope_sanitizer_v3(void) __attribute__((weak));

#ifdef __cplusplus
}
#endif
