// A CUPTI without a GPU. It is compiled against NVIDIA's real headers, so the records, constants
// and signatures that a connector meets are those of that version. The test defines KERNEL, MEMCPY,
// PEER and MEMSET as the header's newest record types, and calls fake_work as the driver would.
#include <cupti_activity.h>
#include <cupti_driver_cbid.h>
#include <cupti_version.h>
#include <assert.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static _Atomic CUpti_CallbackFunc callback;
static CUpti_BuffersCallbackRequestFunc request_buffer;
static CUpti_BuffersCallbackCompleteFunc complete_buffer;
static char callback_is_on[CUPTI_DRIVER_TRACE_CBID_SIZE], kind_is_on[CUPTI_ACTIVITY_KIND_COUNT];
static uint32_t correlation;
static int hears_of_errors, is_capturing;
static _Thread_local int is_at_exit, is_synchronizing;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
_Atomic int fake_threads_in_finalize;
size_t fake_dropped;
// Real attaching and detaching wait for the GPU, which is safe only in a global fence.
int fake_is_in_global_fence;
int fake_finalizers = 1, fake_refusals, fake_windows, fake_pauses;
int fake_attachments, fake_detachments, fake_gpu = 3, fake_is_pageable = 1, fake_signal_at_attach;
// Blocks, threads, registers and shared bytes.
int fake_shape[4] = {1056, 256, 32, 0};

// Each thread has a buffer of its own.
static struct Buffer {
  uint8_t *records;
  size_t capacity, used;
  uint64_t complete_at;
} buffers[64];
static int threads;
static _Thread_local struct Buffer *own;

typedef union {
  KERNEL kernel;
  MEMCPY copy;
  PEER peer;
  MEMSET fill;
} Record;

static CUptiResult result_of(const char *call) {
  const char *failing = getenv("FAKE_CUPTI_FAILS");
  if (!failing || strcmp(failing, call)) return CUPTI_SUCCESS;
  return strcmp(call, "subscribe") ? CUPTI_ERROR_INSUFFICIENT_PRIVILEGES : CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
}

CUptiResult cuptiGetVersion(uint32_t *version) { return *version = result_of("version") ? 140000 : CUPTI_API_VERSION, 0; }
CUptiResult cuptiGetResultString(CUptiResult result, const char **text) { return *text = "FAKE_ERROR", 0; }
CUptiResult cuptiUnsubscribe(CUpti_SubscriberHandle subscriber) { return callback = NULL, 0; }
CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind) {
  fake_windows += kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL;
  return kind_is_on[kind] = 1, result_of("enable");
}
CUptiResult cuptiActivityDisable(CUpti_ActivityKind kind) {
  fake_pauses += kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL;
  return kind_is_on[kind] = 0;
}

// A clock with an origin of its own, as CUPTI may have.
CUptiResult cuptiGetTimestamp(uint64_t *ns) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return *ns = now.tv_sec * 1000000000ull + now.tv_nsec, 0;
}

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle *subscriber, CUpti_CallbackFunc function, void *data) {
  assert(!fake_threads_in_finalize && (fake_is_in_global_fence || !fake_attachments));
  if (callback) return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
  if (fake_signal_at_attach) raise(fake_signal_at_attach);
  return callback = function, fake_attachments++, result_of("subscribe");
}

CUptiResult cuptiGetCallbackName(CUpti_CallbackDomain domain, uint32_t id, const char **name) {
  if (domain != CUPTI_CB_DOMAIN_DRIVER_API || id >= CUPTI_DRIVER_TRACE_CBID_SIZE) return CUPTI_ERROR_INVALID_PARAMETER;
  switch (id) {
    case CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel: return *name = "cuLaunchKernel", 0;
    case CUPTI_DRIVER_TRACE_CBID_cuCtxSynchronize: return *name = "cuCtxSynchronize", 0;
    case CUPTI_DRIVER_TRACE_CBID_cuMemAlloc_v2: return *name = "cuMemAlloc_v2", 0;
    case CUPTI_DRIVER_TRACE_CBID_cuStreamBeginCapture_v2: return *name = "cuStreamBeginCapture_v2", 0;
    case CUPTI_DRIVER_TRACE_CBID_cuStreamEndCapture: return *name = "cuStreamEndCapture", 0;
    case CUPTI_DRIVER_TRACE_CBID_cuGraphInstantiateWithFlags: return *name = "cuGraphInstantiateWithFlags", 0;
    case CUPTI_DRIVER_TRACE_CBID_cuGraphLaunch: return *name = "cuGraphLaunch", 0;
    case CUPTI_DRIVER_TRACE_CBID_cuGraphExecDestroy: return *name = "cuGraphExecDestroy", 0;
    default: return *name = "cuInit", 0;
  }
}

CUptiResult cuptiEnableCallback(uint32_t on, CUpti_SubscriberHandle subscriber, CUpti_CallbackDomain domain,
                                CUpti_CallbackId id) {
#if CUPTI_API_VERSION >= 130000
  if (domain == CUPTI_CB_DOMAIN_STATE) return hears_of_errors = on && id == CUPTI_CBID_STATE_FATAL_ERROR, 0;
#endif
  if (domain != CUPTI_CB_DOMAIN_DRIVER_API) return CUPTI_ERROR_INVALID_PARAMETER;
  return callback_is_on[id] = on, 0;
}

CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc request,
                                           CUpti_BuffersCallbackCompleteFunc complete) {
  return request_buffer = request, complete_buffer = complete, 0;
}

CUptiResult cuptiActivityGetNextRecord(uint8_t *records, size_t size, CUpti_Activity **record) {
  uint8_t *next = *record ? (uint8_t *)*record + sizeof(Record) : records;
  return *record = (CUpti_Activity *)next, next < records + size ? CUPTI_SUCCESS : CUPTI_ERROR_MAX_LIMIT_REACHED;
}

CUptiResult cuptiActivityGetNumDroppedRecords(CUcontext context, uint32_t stream, size_t *dropped) {
  return *dropped = fake_dropped, fake_dropped = 0, 0;
}

static void deliver(struct Buffer *buffer) {
  if (buffer->records) complete_buffer(NULL, 0, buffer->records, buffer->capacity, buffer->used);
  *buffer = (struct Buffer){0};
}

CUptiResult cuptiActivityFlushAll(uint32_t is_forced) {
  assert(callback && "a call would attach CUPTI again");
  uint64_t now;
  cuptiGetTimestamp(&now);
  pthread_mutex_lock(&lock);
  for (int thread = 0; thread < threads; thread++)
    if (is_forced || buffers[thread].complete_at <= now) deliver(&buffers[thread]);
  return pthread_mutex_unlock(&lock);
}

static void detach(void) {
  callback = NULL, hears_of_errors = 0;
  memset(callback_is_on, 0, sizeof callback_is_on), memset(kind_is_on, 0, sizeof kind_is_on);
}

// The function waits until fake_finalizers threads are inside, and then lets them out one by one.
CUptiResult cuptiFinalize(void) {
  static _Atomic int arrivals;
  assert(is_at_exit && !is_capturing && CUPTI_API_VERSION >= 24);
  for (int thread = 0; thread < threads; thread++) assert(!buffers[thread].records);
  if (result_of("finalize")) return fake_refusals++, result_of("finalize");
  const int position = arrivals++, all = fake_finalizers;
  assert(position > 0 || is_synchronizing);
  fake_threads_in_finalize++;
  for (int waits = 0; callback && arrivals < all; waits++) assert(waits < 20000), usleep(1000);
  if (position == 0) detach(), fake_detachments++;
  else if (all > 1) usleep(700000 * position);
  if (--fake_threads_in_finalize == 0) arrivals = 0;
  return 0;
}

#if CUPTI_API_VERSION >= 130000
void fake_fatal_error(void) {
  CUpti_StateData data = {.notification = {CUPTI_ERROR_OUT_OF_MEMORY, "no memory"}};
  if (hears_of_errors) callback(NULL, CUPTI_CB_DOMAIN_STATE, CUPTI_CBID_STATE_FATAL_ERROR, &data);
  detach();
}
#endif

static _Thread_local long first_argument;

static uint32_t driver_call(CUpti_CallbackId id, long ns) {
  int result = is_synchronizing && is_capturing ? CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED : 0;
  CUpti_CallbackData call = {.correlationId = __sync_add_and_fetch(&correlation, 1), .functionReturnValue = &result};
  call.functionParams = &first_argument;
  for (call.callbackSite = CUPTI_API_ENTER; call.callbackSite <= CUPTI_API_EXIT; call.callbackSite++) {
    is_at_exit = call.callbackSite == CUPTI_API_EXIT;
    if (is_at_exit && ns) nanosleep(&(struct timespec){0, ns}, NULL);
    const CUpti_CallbackFunc now = callback;
    if (now && callback_is_on[id]) now(NULL, CUPTI_CB_DOMAIN_DRIVER_API, id, &call);
  }
  return is_at_exit = 0, call.correlationId;
}

void fake_synchronize(void) {
  is_synchronizing = 1;
  driver_call(CUPTI_DRIVER_TRACE_CBID_cuCtxSynchronize, 0);
  is_synchronizing = 0;
}

void fake_allocation(int ns) { driver_call(CUPTI_DRIVER_TRACE_CBID_cuMemAlloc_v2, ns); }

// On a non-blocking stream, which no query reveals. Launches meanwhile get no records.
void fake_capture(int begins) {
  is_capturing = begins;
  driver_call(begins ? CUPTI_DRIVER_TRACE_CBID_cuStreamBeginCapture_v2 : CUPTI_DRIVER_TRACE_CBID_cuStreamEndCapture, 0);
}

// `verb` is make, launch or destroy.
void fake_graph(const char *verb, long graph) {
  first_argument = *verb == 'm' ? (long)&graph : graph;
  driver_call(*verb == 'm'   ? CUPTI_DRIVER_TRACE_CBID_cuGraphInstantiateWithFlags
              : *verb == 'l' ? CUPTI_DRIVER_TRACE_CBID_cuGraphLaunch
                             : CUPTI_DRIVER_TRACE_CBID_cuGraphExecDestroy, 0);
}

static uint64_t stream_free_at[64];

void fake_wait(uint32_t stream) {
  for (uint64_t now = 0; now < stream_free_at[stream];) cuptiGetTimestamp(&now);
}

// One driver call that makes `count` records of `ns` each, one after the other in their stream.
// `what` is memcpy, peer, memset or a kernel's symbol.
void fake_work(const char *what, uint32_t stream, uint32_t graph, uint64_t ns, int count) {
  const uint32_t correlation = driver_call(CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel, 0);
  pthread_mutex_lock(&lock);
  if (!own) own = &buffers[threads++];
  if (is_capturing) count = 0;
  while (count--) {
    uint64_t start;
    cuptiGetTimestamp(&start);
    if (start < stream_free_at[stream]) start = stream_free_at[stream];
    stream_free_at[stream] = start + ns;
    // Garbage in every other field shows a read at a wrong offset.
    Record record;
    memset(&record, 0xa5, sizeof record);
#define FILL(member, its_kind) \
  record.member.kind = its_kind, record.member.start = start, record.member.end = start + ns, record.member.deviceId = fake_gpu, \
  record.member.streamId = stream, record.member.correlationId = correlation, record.member.graphId = graph
    if (!strcmp(what, "memcpy"))
      FILL(copy, CUPTI_ACTIVITY_KIND_MEMCPY), record.copy.copyKind = CUPTI_ACTIVITY_MEMCPY_KIND_DTOH,
        record.copy.bytes = 1000000, record.copy.srcKind = CUPTI_ACTIVITY_MEMORY_KIND_DEVICE,
        record.copy.dstKind = fake_is_pageable ? CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE : CUPTI_ACTIVITY_MEMORY_KIND_PINNED;
    else if (!strcmp(what, "peer"))
      FILL(peer, CUPTI_ACTIVITY_KIND_MEMCPY2), record.peer.copyKind = CUPTI_ACTIVITY_MEMCPY_KIND_PTOP, record.peer.bytes = 8;
    else if (!strcmp(what, "memset"))
      FILL(fill, CUPTI_ACTIVITY_KIND_MEMSET);
    else
      FILL(kernel, CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL), record.kernel.name = what,
        record.kernel.gridX = 1, record.kernel.gridY = fake_shape[0], record.kernel.gridZ = 1,
        record.kernel.blockX = 2, record.kernel.blockY = 2, record.kernel.blockZ = fake_shape[1] / 4,
        record.kernel.registersPerThread = fake_shape[2],
        record.kernel.staticSharedMemory = record.kernel.dynamicSharedMemory = fake_shape[3] / 2;

    if (!kind_is_on[record.kernel.kind]) continue;
    if (own->used + sizeof record > own->capacity) deliver(own);
    if (!own->records) request_buffer(&own->records, &own->capacity, &(size_t){0});
    memcpy(own->records + own->used, &record, sizeof record);
    own->used += sizeof record;
    if (own->complete_at < start + ns) own->complete_at = start + ns;
  }
  pthread_mutex_unlock(&lock);
}
