// A program and its libraries, which use the dynamic linker in demanding ways. -D chooses the part.
// Usage: plugins TOOL PLUGIN. The MPI here is a mock.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <unistd.h>

#define AT(when) __attribute__((when)) static void at_##when(void)
void kernel(const char *label);
int MPI_Barrier(int communicator);
int MPI_ALLREDUCE(void *, void *, int *, int *, int *, int *, int *);

static inline void on_a_thread(void *(*work)(void *)) {
  pthread_t thread;
  pthread_create(&thread, NULL, work, NULL);
  pthread_join(thread, NULL);
}

#if defined(PROGRAM)
static void *tool;
#define SEND(hook, ...) ((void (*)())dlsym(tool, "kokkosp_" hook))(__VA_ARGS__)
static void (*begin)(const char *, uint32_t, uint64_t *), (*end)(uint64_t);

void kernel(const char *label) {
  uint64_t id = 0;
  begin(label, 1, &id);
  end(id);
}

int main(int count, char **words) {
  alarm(20);
  tool = dlopen(words[1], RTLD_NOW | RTLD_GLOBAL);
  begin = dlsym(tool, "kokkosp_begin_parallel_for"), end = dlsym(tool, "kokkosp_end_parallel_for");
  SEND("init_library", 0, 20240906UL, 0, NULL);
  for (int round = 0; round < 2; round++) {
    void *plugin = dlopen(words[2], RTLD_LAZY);
    kernel(round ? "second" : "first");
    void (*work)(void) = dlsym(plugin, "work");
    if (work) work();
    dlclose(plugin);
    puts("closed");
  }
  SEND("finalize_library");
}
#elif defined(MPI)
int MPI_Barrier(int communicator) { return puts("barrier") < 0; }
int MPI_ALLREDUCE(void *in, void *out, int *count, int *type, int *op, int *communicator, int *error) { return 0; }
#elif defined(TABLE)
int table;
AT(constructor) { kernel("fill"), table = 42; }
#elif defined(READS_TABLE)
extern int table;
AT(constructor) { printf("table %d\n", table); }
#elif defined(WAITS_FOR_A_KERNEL)
static void *warm_up(void *_) { return kernel("warm up"), NULL; }
AT(constructor) { on_a_thread(warm_up); }
#elif defined(CALLS_MPI)
void work(void) { MPI_Barrier(0), puts("worked"); }
AT(destructor) { puts("unloaded"); }
#elif defined(CALLS_FORTRAN)
void work(void) { MPI_ALLREDUCE(0, 0, 0, 0, 0, 0, 0), puts("worked"); }
#elif defined(HAS_A_PROGRESS_THREAD)
static void *wait_in_mpi(void *_) { return MPI_Barrier(0), NULL; }
void work(void) { on_a_thread(wait_in_mpi); }
#elif defined(WRAPPER)
int wrapped_barrier(int communicator) { return MPI_Barrier(communicator); }
#elif defined(FORWARDS)
static int (*forward)(int);
AT(constructor) { forward = dlsym(dlopen(FORWARDS, RTLD_LAZY | RTLD_DEEPBIND), "wrapped_barrier"); }
int MPI_Barrier(int communicator) { return forward(communicator); }
#endif
