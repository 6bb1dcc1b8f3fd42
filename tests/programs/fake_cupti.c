// A CUPTI without a GPU. It is compiled against NVIDIA's real headers, so the records, constants
// and signatures that a connector meets are those of that version. The test defines KERNEL, MEMCPY,
// PEER and MEMSET as the header's newest record types, and calls fake_work as the driver would.
#include <cupti_activity.h>
#include <cupti_driver_cbid.h>
#include <cupti_version.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static CUpti_CallbackFunc callback;
static CUpti_BuffersCallbackRequestFunc request_buffer;
static CUpti_BuffersCallbackCompleteFunc complete_buffer;
static char callback_is_on[CUPTI_DRIVER_TRACE_CBID_SIZE], kind_is_on[CUPTI_ACTIVITY_KIND_COUNT];
static uint8_t *buffer;
static size_t capacity, used;
static uint32_t correlation;
size_t fake_dropped;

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
CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind) { return kind_is_on[kind] = 1, result_of("enable"); }
CUptiResult cuptiActivityDisable(CUpti_ActivityKind kind) { return kind_is_on[kind] = 0; }

// A clock with an origin of its own, as CUPTI may have.
CUptiResult cuptiGetTimestamp(uint64_t *ns) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return *ns = now.tv_sec * 1000000000ull + now.tv_nsec, 0;
}

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle *subscriber, CUpti_CallbackFunc function, void *data) {
  if (callback) return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
  return callback = function, result_of("subscribe");
}

CUptiResult cuptiGetCallbackName(CUpti_CallbackDomain domain, uint32_t id, const char **name) {
  if (domain != CUPTI_CB_DOMAIN_DRIVER_API || id >= CUPTI_DRIVER_TRACE_CBID_SIZE) return CUPTI_ERROR_INVALID_PARAMETER;
  return *name = id == CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel ? "cuLaunchKernel" : "cuInit", 0;
}

CUptiResult cuptiEnableCallback(uint32_t on, CUpti_SubscriberHandle subscriber, CUpti_CallbackDomain domain,
                                CUpti_CallbackId id) {
  return callback_is_on[id] = on && domain == CUPTI_CB_DOMAIN_DRIVER_API, 0;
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

CUptiResult cuptiActivityFlushAll(uint32_t flag) {
  if (buffer) complete_buffer(NULL, 0, buffer, capacity, used);
  return buffer = NULL, used = 0, 0;
}

// One driver call that makes `count` records of `ns` each, one after the other in their stream.
// `what` is memcpy, peer, memset or a kernel's symbol.
void fake_work(const char *what, uint32_t stream, uint32_t graph, uint64_t ns, int count) {
  static uint64_t stream_free_at[64];
  const CUpti_CallbackId id = CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel;
  CUpti_CallbackData call = {.correlationId = ++correlation};
  for (call.callbackSite = CUPTI_API_ENTER; call.callbackSite <= CUPTI_API_EXIT; call.callbackSite++)
    if (callback && callback_is_on[id]) callback(NULL, CUPTI_CB_DOMAIN_DRIVER_API, id, &call);

  while (count--) {
    uint64_t start;
    cuptiGetTimestamp(&start);
    if (start < stream_free_at[stream]) start = stream_free_at[stream];
    stream_free_at[stream] = start + ns;
    // Garbage in every other field shows a read at a wrong offset.
    Record record;
    memset(&record, 0xa5, sizeof record);
#define FILL(member, its_kind) \
  record.member.kind = its_kind, record.member.start = start, record.member.end = start + ns, record.member.deviceId = 3, \
  record.member.streamId = stream, record.member.correlationId = correlation, record.member.graphId = graph
    if (!strcmp(what, "memcpy"))
      FILL(copy, CUPTI_ACTIVITY_KIND_MEMCPY), record.copy.copyKind = CUPTI_ACTIVITY_MEMCPY_KIND_DTOH;
    else if (!strcmp(what, "peer"))
      FILL(peer, CUPTI_ACTIVITY_KIND_MEMCPY2), record.peer.copyKind = CUPTI_ACTIVITY_MEMCPY_KIND_PTOP;
    else if (!strcmp(what, "memset"))
      FILL(fill, CUPTI_ACTIVITY_KIND_MEMSET);
    else
      FILL(kernel, CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL), record.kernel.name = what;

    if (!kind_is_on[record.kernel.kind]) continue;
    if (buffer && used + sizeof record > capacity) cuptiActivityFlushAll(0);
    if (!buffer) request_buffer(&buffer, &capacity, &(size_t){0});
    memcpy(buffer + used, &record, sizeof record);
    used += sizeof record;
  }
}
