// Floods a tool with events from three threads that also use malloc and stdout, until a signal.
// Usage: busy LIBRARY [handler|overflow|fault|abort]. Creates the file "ready" once all are running.
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct space {
  char name[64];
};
static void *tool;
static pthread_barrier_t started;
#define HOOK(name, ...) void (*name)(__VA_ARGS__) = dlsym(tool, "kokkosp_" #name)

static void *flood(void *is_main) {
  HOOK(push_profile_region, const char *);
  HOOK(begin_parallel_for, const char *, uint32_t, uint64_t *);
  HOOK(end_parallel_for, uint64_t);
  HOOK(allocate_data, struct space, const char *, void *, uint64_t);
  HOOK(deallocate_data, struct space, const char *, void *, uint64_t);
  push_profile_region("solve");
  pthread_barrier_wait(&started);
  if (is_main) close(creat("ready", 0644));
  for (unsigned step = 0;; step++) {
    char label[32];
    uint64_t id;
    snprintf(label, sizeof label, "kernel %u", step % 50);
    begin_parallel_for(label, 1, &id);
    void *view = malloc(2000 + step % 50000);
    allocate_data((struct space){"Host"}, "view", view, 2000);
    deallocate_data((struct space){"Host"}, "view", view, 2000);
    free(view);
    fflush(stdout);
    end_parallel_for(id);
  }
}

static void say_goodbye(int signal) { _exit(100 + signal); }

static int overflow(volatile char *above) {
  volatile char frame[4096] = {*above};
  return *above == 1 ? 0 : overflow(frame) + frame[1];
}

int main(int argc, char **argv) {
  const char *mode = argc > 2 ? argv[2] : "";
  if (!strcmp(mode, "handler")) signal(SIGTERM, say_goodbye);
  if (!(tool = dlopen(argv[1], RTLD_NOW | RTLD_GLOBAL))) return 2;
  HOOK(init_library, int, uint64_t, uint32_t, void *);
  HOOK(begin_parallel_for, const char *, uint32_t, uint64_t *);
  init_library(0, 20240906, 0, NULL);

  if (*mode && strcmp(mode, "handler")) {
    uint64_t id;
    begin_parallel_for("culprit", 1, &id);
    if (!strcmp(mode, "abort")) abort();
    return strcmp(mode, "fault") ? overflow(&(char){0}) : *(volatile int *)(uintptr_t)argc;
  }
  pthread_t thread;
  pthread_barrier_init(&started, NULL, 3);
  for (int index = 0; index < 2; index++) pthread_create(&thread, NULL, flood, NULL);
  flood(&thread);
}
