// Preloaded before MPI: prints when a tool first calls MPI for more than a question.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>

int MPI_Comm_create_keyval(void *copy, void *delete, int *key, void *state) {
  dprintf(1, "a tool calls MPI\n");
  return ((int (*)(void *, void *, int *, void *))dlsym(RTLD_NEXT, __func__))(copy, delete, key, state);
}
