// Preloaded, it tells stderr of each folder that is listed.
#define _GNU_SOURCE
#include <dirent.h>
#include <dlfcn.h>
#include <stdio.h>

DIR* opendir(const char* path) {
  fprintf(stderr, "listed %s\n", path);
  return ((DIR * (*)(const char*)) dlsym(RTLD_NEXT, "opendir"))(path);
}
