// Just enough of an MPI to be found, from a maker that no tool knows.
#include <string.h>

int MPI_Initialized(int *flag) { return !(*flag = 1); }

int MPI_Get_library_version(char *version, int *length) {
  *length = strlen(strcpy(version, "Homemade MPI 0.1"));
  return 0;
}
