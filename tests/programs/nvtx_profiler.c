// An NVTX profiler that prints each call, compiled against NVIDIA's real header.
#define NVTX_NO_IMPL
#include <nvtx3/nvToolsExt.h>
#include <stdio.h>
#include <string.h>

static int push(const char *name) { return printf("push %s\n", name); }
static int pop(void) { return puts("pop"); }
static void mark(const char *name) { printf("mark %s\n", name); }
static nvtxRangeId_t start(const char *name) { return printf("start %s\n", name), 77; }
static void end(nvtxRangeId_t range) { printf("end %d\n", (int)range); }
static nvtxDomainHandle_t domain(const char *name) { return (nvtxDomainHandle_t)strdup(name); }
static nvtxRangeId_t start_in(nvtxDomainHandle_t domain, const nvtxEventAttributes_t *event) {
  if (event->size != sizeof *event || event->messageType != NVTX_MESSAGE_TYPE_ASCII) return 0;
  return printf("start %s@%s\n", (char *)domain, event->message.ascii), 78;
}
static void end_in(nvtxDomainHandle_t domain, nvtxRangeId_t range) { printf("end %s %d\n", (char *)domain, (int)range); }

// Loaded as libcuda.so.1, it stands in for the driver too.
int capture_status;
int cuStreamIsCapturing(void) { return capture_status; }
int cuProfilerStart(void) { return puts("resume"), 0; }
int cuProfilerStop(void) { return puts("pause"), 0; }

int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t get_table) {
  const NvtxExportTableCallbacks *callbacks = get_table(NVTX_ETID_CALLBACKS);
  const NvtxExportTableVersionInfo *version = get_table(NVTX_ETID_VERSIONINFO);
  if (callbacks->struct_size != sizeof *callbacks || version->struct_size != sizeof *version) return 0;
  version->SetInjectionNvtxVersion(NVTX_VERSION);

  const unsigned sizes[] = {0, NVTX_CBID_CORE_SIZE, NVTX_CBID_CUDA_SIZE, NVTX_CBID_OPENCL_SIZE,
                            NVTX_CBID_CUDART_SIZE, NVTX_CBID_CORE2_SIZE, NVTX_CBID_SYNC_SIZE};
  NvtxFunctionTable table;
  for (int module = NVTX_CB_MODULE_SYNC; module >= NVTX_CB_MODULE_CORE; module--) {
    unsigned size;
    if (!callbacks->GetModuleFunctionTable(module, &table, &size) || size != sizes[module]) return 0;
    if (module != NVTX_CB_MODULE_CORE2) continue;
    *table[NVTX_CBID_CORE2_DomainCreateA] = (NvtxFunctionPointer)domain;
    *table[NVTX_CBID_CORE2_DomainRangeStartEx] = (NvtxFunctionPointer)start_in;
    *table[NVTX_CBID_CORE2_DomainRangeEnd] = (NvtxFunctionPointer)end_in;
  }
  *table[NVTX_CBID_CORE_RangePushA] = (NvtxFunctionPointer)push;
  *table[NVTX_CBID_CORE_RangePop] = (NvtxFunctionPointer)pop;
  *table[NVTX_CBID_CORE_MarkA] = (NvtxFunctionPointer)mark;
  *table[NVTX_CBID_CORE_RangeStartA] = (NvtxFunctionPointer)start;
  *table[NVTX_CBID_CORE_RangeEnd] = (NvtxFunctionPointer)end;
  return version->version == NVTX_VERSION;
}
