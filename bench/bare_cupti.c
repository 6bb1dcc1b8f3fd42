// The least that timing kernels through CUPTI can cost: a tool that asks for their records and drops them.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

enum { MEMCPY = 1, MEMSET = 2, CONCURRENT_KERNEL = 10, BUFFER_BYTES = 1 << 20 };

int cuptiActivityRegisterCallbacks(void (*)(void **, size_t *, size_t *), void (*)(void *, uint32_t, void *, size_t, size_t));
int cuptiActivityEnable(int kind);
int cuptiActivityFlushAll(uint32_t forced);

static void give(void **buffer, size_t *size, size_t *most) { *buffer = malloc(*size = BUFFER_BYTES), *most = 0; }
static void drop(void *context, uint32_t stream, void *buffer, size_t size, size_t used) { free(buffer); }

void kokkosp_init_library(void) {
  if (cuptiActivityRegisterCallbacks(give, drop) || cuptiActivityEnable(CONCURRENT_KERNEL)) puts("CUPTI refused"), exit(1);
  if (getenv("WITH_COPIES")) cuptiActivityEnable(MEMCPY), cuptiActivityEnable(MEMSET);
}

void kokkosp_finalize_library(void) { cuptiActivityFlushAll(1); }
