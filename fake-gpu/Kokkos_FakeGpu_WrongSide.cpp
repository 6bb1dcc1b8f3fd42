// Ends a program that uses a view on the wrong side, as a GPU would, and says which view and where.
#define KOKKOS_IMPL_PUBLIC_INCLUDE
#include <FakeGpu/Kokkos_FakeGpu_Checker.hpp>
#include <Kokkos_Core.hpp>

#include <dlfcn.h>
#include <execinfo.h>
#include <link.h>
#include <unistd.h>

#include <cstdio>
#include <cstring>
#include <mutex>
#include <string>
#include <vector>

namespace Kokkoscope::Impl {
namespace {

using TellChecker = void (*)(const char* label);
TellChecker tell_checker = nullptr;

std::string label_of(const Kokkos::Impl::SharedAllocationTracker* tracker) {
  // A kernel's copy of a view sets the lowest bit and hides its label, but still points to the record.
  std::uintptr_t bits = 0;
  if (tracker) std::memcpy(&bits, static_cast<const void*>(tracker), sizeof bits);
  const auto* record = reinterpret_cast<const Kokkos::Impl::SharedAllocationRecord<void, void>*>(bits & ~1ul);
  return record ? record->get_label() : "**UNMANAGED**";
}

// The innermost line at this return address that is not Kokkos's, by binutils.
std::string own_line(void* address) {
  Dl_info ignored;
  link_map* module = nullptr;
  if (!dladdr1(address, &ignored, reinterpret_cast<void**>(&module), RTLD_DL_LINKMAP)) return "";
  const std::string path = *module->l_name ? module->l_name : "/proc/" + std::to_string(getpid()) + "/exe";
  if (path.find('\'') != path.npos) return "";
  char text[4096];
  std::snprintf(text, sizeof text, "addr2line -i -e '%s' %#lx 2>/dev/null", path.c_str(),
                reinterpret_cast<std::uintptr_t>(address) - module->l_addr - 1);
  FILE* lines = popen(text, "r");
  std::string found;
  while (lines && found.empty() && std::fgets(text, sizeof text, lines)) {
    const auto has = [&](const char* part) { return std::strstr(text, part) != nullptr; };
    if (!has("?") && !has("/Kokkos_") && !has("_bits/") && !has("/include/c++/")) found = text;
  }
  if (lines) pclose(lines);
  return found.substr(0, std::min(found.find('\n'), found.find(" (discriminator")));
}

std::string place() {
  void* frames[16];
  for (int index = 0, count = backtrace(frames, 16); index < count; ++index) {
    if (const std::string line = own_line(frames[index]); !line.empty()) return "at " + line;
  }
  return "(compile with -g to get the line)";
}

void find_checker() {
  std::vector<std::string> libraries;
  const auto list = [](dl_phdr_info* library, std::size_t, void* names) {
    static_cast<std::vector<std::string>*>(names)->push_back(library->dlpi_name);
    return 0;
  };
  dl_iterate_phdr(list, &libraries);
  // A chained tool's symbols are not global.
  for (const std::string& name : libraries) {
    void* library = dlopen(name.c_str(), RTLD_LAZY | RTLD_NOLOAD);
    if (!library) continue;
    const auto attach = reinterpret_cast<TellChecker (*)(int (*)())>(dlsym(library, "kokkoscope_attach_fake_gpu_v1"));
    if (attach && !tell_checker) tell_checker = attach([] { return static_cast<int>(activity); });
    dlclose(library);
  }
}

}  // namespace

void attach_checker() {
  static std::once_flag once;
  if (Kokkos::Profiling::profileLibraryLoaded()) std::call_once(once, find_checker);
}

void wrong_side(const char* words, const Kokkos::Impl::SharedAllocationTracker* tracker) {
  std::string label = label_of(tracker);
  if (tell_checker) tell_checker(label.c_str());
  const char* deed = on_device() ? "a device kernel used the host view" : "host code used the device view";
  activity = Activity::host;
  std::replace_if(label.begin(), label.end(), [](unsigned char it) { return it < ' ' || it == 127; }, '?');
  const std::string quoted = '"' + label + '"';
  const std::string ours = std::string("Kokkoscope fake GPU: error: ") + deed + " " + quoted + " " + place();
  Kokkos::abort((words + (" (label=" + quoted + ")\n") + ours + "\n").c_str());
}

}  // namespace Kokkoscope::Impl
