// A tool that does nothing, so that what is measured around it is the cost of the chain, or of Kokkos's calls.
#include <stdint.h>

void kokkosp_init_library(int sequence, uint64_t version, uint32_t count, void *devices) {}
void kokkosp_finalize_library(void) {}
void kokkosp_request_tool_settings(uint32_t count, _Bool *global_fencing) { *global_fencing = 0; }
void kokkosp_begin_parallel_for(const char *label, uint32_t device, uint64_t *id) { *id = device; }
void kokkosp_end_parallel_for(uint64_t id) {}
