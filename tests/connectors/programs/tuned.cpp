// Asks a tuner for three values, with arguments that Kokkos's own header lays out.
// The program calls the hooks itself, since a usual build of Kokkos has tuning turned off. Usage: tuned LIBRARY
#include <dlfcn.h>

#include <cstdio>
#include <cstring>
#include <impl/Kokkos_Profiling_C_Interface.h>

#define HOOK(name, type) reinterpret_cast<type>(dlsym(tool, "kokkosp_" #name))

int main(int, char** argv) {
  void* tool = dlopen(argv[1], RTLD_NOW | RTLD_GLOBAL);
  HOOK(init_library, Kokkos_Profiling_initFunction)(0, KOKKOSP_INTERFACE_VERSION, 0, nullptr);

  int64_t tiles[] = {8, 16, 32};
  Kokkos_Tools_Tuning_String solvers[] = {"jacobi", "multigrid"};
  Kokkos_Tools_VariableInfo size{}, tile{}, solver{}, damping{};
  size.type = tile.type = kokkos_value_int64;
  size.valueQuantity = kokkos_value_unbounded;
  tile.candidates.set = {3, {tiles}};
  solver.type = kokkos_value_string;
  solver.candidates.set.size = 2;
  solver.candidates.set.values.string_value = solvers;
  damping.type = kokkos_value_double;
  damping.valueQuantity = kokkos_value_range;
  damping.candidates.range.upper.double_value = 0.75;
  HOOK(declare_input_type, Kokkos_Tools_inputTypeDeclarationFunction)("size", 1, &size);
  auto declare_output = HOOK(declare_output_type, Kokkos_Tools_outputTypeDeclarationFunction);
  declare_output("tile", 2, &tile), declare_output("solver", 3, &solver), declare_output("damping", 4, &damping);

  Kokkos_Tools_VariableValue input = {1, {1000}, &size}, outputs[] = {{2, {8}, &tile}, {3, {}, &solver}, {4, {}, &damping}};
  HOOK(begin_context, Kokkos_Tools_contextBeginFunction)(7);
  HOOK(declare_optimization_goal, Kokkos_Tools_optimizationGoalDeclarationFunction)(7, {1, Kokkos_Tools_Maximize});
  HOOK(request_values, Kokkos_Tools_requestValueFunction)(7, 1, &input, 3, outputs);
  std::printf("chosen: %ld %s %g\n", outputs[0].value.int_value, outputs[1].value.string_value, outputs[2].value.double_value);
  HOOK(end_context, Kokkos_Tools_contextEndFunction)(7, input);
  HOOK(finalize_library, Kokkos_Profiling_finalizeFunction)();
}
