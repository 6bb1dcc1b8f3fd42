// Runs one of Kokkoscope's tools in a program that cannot load a library. Link libkokkoscope.a:
//
//   Kokkoscope::use_tool("space-time-stack");
//   Kokkos::initialize(argc, argv);
#pragma once

#include <Kokkos_Core.hpp>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <type_traits>

// Each callback of Kokkos's EventSet, its hook, and the event group that a tool needs for it.
#define KOKKOSCOPE_HOOKS(HOOK) \
  HOOK(init, init_library, "") \
  HOOK(finalize, finalize_library, "") \
  HOOK(request_tool_settings, request_tool_settings, "") \
  HOOK(provide_tool_programming_interface, provide_tool_programming_interface, "") \
  HOOK(parse_args, parse_args, "") \
  HOOK(print_help, print_help, "") \
  HOOK(begin_parallel_for, begin_parallel_for, "kernels") \
  HOOK(end_parallel_for, end_parallel_for, "kernels") \
  HOOK(begin_parallel_reduce, begin_parallel_reduce, "kernels") \
  HOOK(end_parallel_reduce, end_parallel_reduce, "kernels") \
  HOOK(begin_parallel_scan, begin_parallel_scan, "kernels") \
  HOOK(end_parallel_scan, end_parallel_scan, "kernels") \
  HOOK(push_region, push_profile_region, "regions") \
  HOOK(pop_region, pop_profile_region, "regions") \
  HOOK(allocate_data, allocate_data, "memory") \
  HOOK(deallocate_data, deallocate_data, "memory") \
  HOOK(begin_deep_copy, begin_deep_copy, "copies") \
  HOOK(end_deep_copy, end_deep_copy, "copies") \
  HOOK(begin_fence, begin_fence, "fences") \
  HOOK(end_fence, end_fence, "fences") \
  HOOK(create_profile_section, create_profile_section, "sections") \
  HOOK(start_profile_section, start_profile_section, "sections") \
  HOOK(stop_profile_section, stop_profile_section, "sections") \
  HOOK(destroy_profile_section, destroy_profile_section, "sections") \
  HOOK(profile_event, profile_event, "markers") \
  HOOK(sync_dual_view, dual_view_sync, "dual_views") \
  HOOK(modify_dual_view, dual_view_modify, "dual_views") \
  HOOK(declare_metadata, declare_metadata, "metadata")

extern "C" {
const char* kokkoscope_select_tool_v1(const char* name);
#define KOKKOSCOPE_DECLARE(callback, hook, group) \
  std::remove_pointer_t<decltype(Kokkos::Tools::Experimental::EventSet::callback)> kokkoscope_kokkosp_##hook;
KOKKOSCOPE_HOOKS(KOKKOSCOPE_DECLARE)
#undef KOKKOSCOPE_DECLARE
}

namespace Kokkoscope {

namespace detail {

// Whether Kokkos has a tool already, or is about to load one in place of ours.
inline bool has_other_tool() {
  if (Kokkos::is_initialized()) return Kokkos::Tools::profileLibraryLoaded();
#ifdef KOKKOS_ENABLE_LIBDL
  for (const char* variable : {"KOKKOS_TOOLS_LIBS", "KOKKOS_PROFILE_LIBRARY"}) {
    const char* library = std::getenv(variable);
    if (library && *library) return true;
  }
#endif
  return false;
}

}  // namespace detail

// Call this once, best before Kokkos::initialize. Returns whether the tool runs. A null or empty name
// selects none, and an unknown one gets a warning that lists them all.
inline bool use_tool(const char* name) {
  if (!name || !*name) return false;
  if (detail::has_other_tool()) {
    std::fprintf(stderr, "KokkosP: kokkoscope: warning: the linked tool does not run, since Kokkos is given another\n");
    return false;
  }
  const char* groups = kokkoscope_select_tool_v1(name);
  if (!groups) return false;

  Kokkos::Tools::Experimental::EventSet events{};
#define KOKKOSCOPE_SET(callback, hook, group) \
  if (std::strstr(groups, group)) events.callback = kokkoscope_kokkosp_##hook;
  KOKKOSCOPE_HOOKS(KOKKOSCOPE_SET)
#undef KOKKOSCOPE_SET

  // Kokkos 3.4 starts only a tool that it has loaded, and a Kokkos without libdl starts none.
#if KOKKOS_VERSION >= 30500 && defined(KOKKOS_ENABLE_LIBDL)
  if (Kokkos::is_initialized())
#endif
  {
    Kokkos::Tools::Experimental::ToolProgrammingInterface actions{};
#if KOKKOS_VERSION >= 30500
    actions.fence = [](uint32_t) { Kokkos::fence("Kokkoscope: Tool Requested Fence"); };
#else
    actions.fence = [](uint32_t) { Kokkos::fence(); };
#endif
    events.init(0, KOKKOSP_INTERFACE_VERSION, 0, nullptr);
    events.provide_tool_programming_interface(1, actions);
    events.init = nullptr;
    events.provide_tool_programming_interface = nullptr;
  }
  Kokkos::Tools::Experimental::set_callbacks(events);
  return true;
}

}  // namespace Kokkoscope

#undef KOKKOSCOPE_HOOKS
