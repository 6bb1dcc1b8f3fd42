// Stands in for the CUDA driver, NVML, the Compute Sanitizer API and HIP, under each of their names.
// The stand-in has four H100s, whose memory is the host's.
#include <atomic>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <initializer_list>
#include <utility>

#define __device__
#define __noinline__
static void atomicMin(unsigned long long* least, unsigned long long value) { *least = value < *least ? value : *least; }
#include "../../dualview-checker/src/guard/cuda/patch.cu"

static bool fails(const char* call) { return std::getenv("FAKE_FAILS") && !std::strcmp(std::getenv("FAKE_FAILS"), call); }

extern "C" {

int fake_is_capturing, fake_hip_error, fake_patches, fake_unpatches, fake_watched_launches;

int cuDriverGetVersion(int* version) { return *version = 13000, 0; }
int cuDeviceGetCount(int* count) { return *count = 4, 0; }
int cuDeviceGetUuid(char* uuid, int gpu) { return std::memset(uuid, 0, 16), uuid[15] = gpu, 0; }
int cuDevicePrimaryCtxGetState(int, unsigned*, int* is_active) { return *is_active = 1, 0; }
int cuCtxSynchronize() { return 0; }
int cuStreamIsCapturing(void*, int*) { return fake_is_capturing ? 906 : 0; }
int hipStreamIsCapturing(void*, int*) { return fake_is_capturing ? fake_hip_error = 906 : 0; }
int hipGetLastError() { return std::exchange(fake_hip_error, 0); }

int cuDeviceGetAttribute(int* value, int attribute, int) {
  const int known[][2] = {{16, 132}, {39, 2048}, {75, 9}, {81, 233472}, {82, 65536}, {106, 32}, {111, 1024}};
  for (auto [number, answer] : known)
    if (number == attribute) return *value = answer, 0;
  return 1;
}

static thread_local bool is_in_driver;
int cuCtxGetCurrent(long* context) { return *context = 1, 0; }
std::atomic<int> fake_is_locked, fake_is_waited_for;
int cuCtxPushCurrent_v2(long) {
  if (is_in_driver) std::abort();
  while (fake_is_locked) fake_is_waited_for = 1;
  return 0;
}
int cuCtxPopCurrent_v2(long*) { return 0; }
int cuThreadExchangeStreamCaptureMode(int*) { return 0; }
int cuStreamCreate(long* stream, unsigned) { return *stream = 1, 0; }
int cuStreamSynchronize(long) { return 0; }
int cuMemcpyDtoHAsync_v2(void* to, void* from, size_t bytes, long) { return std::memcpy(to, from, bytes), fails("download"); }
int cuMemcpyHtoDAsync_v2(void* to, void* from, size_t bytes, long) { return std::memcpy(to, from, bytes), 0; }
int cuMemAlloc_v2(void** memory, size_t bytes) { return !(*memory = std::malloc(bytes)); }
int cuMemFree_v2(void* memory) { return std::free(memory), 0; }

// GPU number N takes 100 (N + 1) watts.
int nvmlInit_v2() { return fails("nvml"); }
int nvmlDeviceGetHandleByUUID(const char* uuid, long* handle) {
  const bool is_known = std::sscanf(uuid, "GPU-00000000-0000-0000-0000-%12ld", handle) == 1;
  return ++*handle, !is_known;
}
int nvmlDeviceGetTotalEnergyConsumption(long handle, unsigned long long* millijoules) {
  return *millijoules = handle * std::chrono::steady_clock::now().time_since_epoch().count() / 10000, 0;
}

static void (*callback)(void*, int, int, const void*);
static void* launch_data;
static bool has_patches, is_patched;
int sanitizerSubscribe(long*, decltype(callback) function, void*) { return fails("subscribe") ? 1 : (callback = function, 0); }
int sanitizerEnableCallback(int, long, int, int) { return 0; }
int sanitizerGetResultString(int, const char** text) { return *text = "FAKE_ERROR", 0; }
int sanitizerAddPatches(const void*, long) { return has_patches = true, 0; }
int sanitizerPatchInstructions(int, long, const char* name) { return !has_patches || std::strcmp(name, "kokkoscope_access"); }
int sanitizerPatchModule(long) { return fails("patch") ? 1 : (is_patched = true, fake_patches++, 0); }
int sanitizerUnpatchModule(long) { return is_patched = false, fake_unpatches++, 0; }
int sanitizerSetLaunchCallbackData(long, long, long, void* data) { return launch_data = data, fake_watched_launches += !!data, 0; }

// What follows is what the tests call in a program's place.
void fake_create_context() {
  const long context_and_module[2] = {1, 1};
  for (int created_then_loaded : {3, 9})
    if (callback) callback(nullptr, 3, created_then_loaded, context_and_module);
}

// A kernel that reads `count` doubles, or else writes `value` to them.
double fake_kernel(double* data, int count, int writes, double value) {
  const long launch[16] = {1, 0, 0, 1};
  if (callback) callback(nullptr, 5, 1, launch);
  double sum = 0;
  for (int at = 0; at < count; ++at) {
    if (is_patched) kokkoscope_access(launch_data, 0, data + at, 8, writes ? WRITE : READ, nullptr);
    sum += writes ? data[at] = value : data[at];
  }
  return sum;
}

void fake_memset(void* data, int bytes) {
  const void* fill[8] = {nullptr, nullptr, nullptr, data};
  if (callback) callback(nullptr, 7, 1, fill);
  std::memset(data, 0, bytes);
}

// The driver reads host memory while it holds its locks.
double fake_raw_upload(const volatile double* host) {
  is_in_driver = true;
  asm volatile("" ::: "memory");
  const double value = *host;
  asm volatile("" ::: "memory");
  return is_in_driver = false, value;
}

void fake_upload_when_waited_for(const volatile double* host) {
  for (fake_is_locked = 1; !fake_is_waited_for;) continue;
  fake_raw_upload(host);
  fake_is_locked = 0;
}
}
