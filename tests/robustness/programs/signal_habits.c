// A program that cares about its signal actions. It must print and end the same with a tool as without.
// Usage: signal_habits LIBRARY|none HABIT [SEED]. With -DPLUGIN it is a library that the program loads late.
#define _GNU_SOURCE
#include <assert.h>
#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

static volatile sig_atomic_t is_told;
static struct sigaction previous;

static void set_flag(int signal) { is_told = signal; }

static void install_if_default(void) {
  sigaction(SIGTERM, NULL, &previous);
  if (previous.sa_handler == SIG_DFL) signal(SIGTERM, set_flag);
}

static void checkpoint_at_sigterm(void) {
  kill(getpid(), SIGTERM);
  while (!is_told) usleep(1000);
  puts("checkpoint");
}

#ifdef PLUGIN
__attribute__((constructor)) static void at_load(void) { install_if_default(); }
void work(void) { checkpoint_at_sigterm(); }
#else
static void *tool;
#define SEND(hook, ...) \
  if (tool && dlsym(tool, "kokkosp_" hook)) ((void (*)())dlsym(tool, "kokkosp_" hook))(__VA_ARGS__)

static void start(void) {
  uint64_t id = 0;
  SEND("init_library", 0, 20240906UL, 0, NULL);
  SEND("begin_parallel_for", "work", 1, &id);
  SEND("end_parallel_for", id);
}

static void set_flag_and_call_previous(int signal, siginfo_t *info, void *context) {
  set_flag(signal);
  if (previous.sa_flags & SA_SIGINFO) previous.sa_sigaction(signal, info, context);
  else if (previous.sa_handler != SIG_DFL && previous.sa_handler != SIG_IGN) previous.sa_handler(signal);
}

static const struct sigaction chaining = {.sa_sigaction = set_flag_and_call_previous, .sa_flags = SA_SIGINFO};

static void calls_the_previous_handler(void) {
  start();
  sigaction(SIGTERM, &chaining, &previous);
  checkpoint_at_sigterm();
}

static void asks_the_kernel_for_the_previous_handler(void) {
  struct {
    void *handler;
    unsigned long flags, restorer, mask;
  } raw = {0};
  start();
  syscall(SYS_rt_sigaction, SIGTERM, NULL, &raw, 8);
  previous = (struct sigaction){.sa_handler = raw.handler, .sa_flags = raw.flags};
  sigaction(SIGTERM, &chaining, NULL);
  checkpoint_at_sigterm();
}

static void installs_only_over_the_default(void) {
  start();
  install_if_default();
  checkpoint_at_sigterm();
}

static void loads_a_library_that_does_so(void) {
  start();
  ((void (*)(void))dlsym(dlopen(getenv("PLUGIN"), RTLD_LAZY), "work"))();
}

static void puts_the_old_action_back(void) {
  start();
  signal(SIGTERM, signal(SIGTERM, set_flag));
  raise(SIGTERM);
}

static void reset_and_raise(int number) {
  signal(number, SIG_DFL);
  raise(number);
}

static void cleans_up_and_raises_again(void) {
  start();
  signal(SIGTERM, reset_and_raise);
  raise(SIGTERM);
}

static void waits_in_sigsuspend(void) {
  sigset_t only_this, none;
  sigemptyset(&none), sigemptyset(&only_this), sigaddset(&only_this, SIGTERM);
  start();
  sigprocmask(SIG_BLOCK, &only_this, NULL);
  raise(SIGTERM);
  sigsuspend(&none);
  puts("survived"), fflush(stdout);
}

// Python's subprocess resets the actions in such a child, which shares the parent's memory.
static void starts_a_command_by_vfork(void) {
  signal(SIGTERM, set_flag);
  start();
  if (vfork() == 0) signal(SIGTERM, SIG_DFL), _exit(0);
  wait(NULL);
  checkpoint_at_sigterm();
}

static void note_sender(int signal, siginfo_t *info, void *context) {
  is_told = info->si_code == SI_QUEUE && info->si_pid == getpid() ? info->si_value.sival_int : -1;
}

// The report waits for stdout, so the signal is put off.
static void reads_the_sender_while_it_holds_stdout(void) {
  sigaction(SIGUSR2, &(struct sigaction){.sa_sigaction = note_sender, .sa_flags = SA_SIGINFO}, NULL);
  start();
  flockfile(stdout);
  sigqueue(getpid(), SIGUSR2, (union sigval){.sival_int = 42});
  funlockfile(stdout);
  while (!is_told) usleep(1000);
  printf("value %d\n", is_told);
}

static void writes_to_a_closed_pipe(void) {
  int ends[2];
  assert(pipe(ends) == 0);
  start();
  close(ends[0]), dup2(ends[1], STDOUT_FILENO);
  flockfile(stdout);
  puts("unread"), fflush(stdout);
  _exit(1);
}

static void other_handler(int signal) { is_told = -signal; }

static const char *name_of(__sighandler_t handler) {
  const __sighandler_t known[] = {SIG_DFL, SIG_IGN, SIG_ERR, SIG_HOLD, set_flag, other_handler};
  const char *names[] = {"default", "ignore", "error", "hold", "one", "other"};
  for (int index = 0; index < 6; index++)
    if (known[index] == handler) return names[index];
  return "foreign";
}

static void change_at_random(int number) {
  const __sighandler_t handlers[] = {SIG_DFL, SIG_IGN, set_flag, other_handler};
  const __sighandler_t handler = handlers[rand() % 4];
  const int flags = SA_RESTART | SA_RESETHAND | SA_NODEFER | SA_ONSTACK | SA_SIGINFO;
  struct sigaction action = {.sa_handler = handler, .sa_flags = (rand() * 2u + rand() % 2) & flags};
  sigaddset(&action.sa_mask, SIGUSR1 + 2 * (rand() % 2));
  switch (rand() % 7) {
    case 0: printf("%s ", name_of(signal(number, handler))); break;
    case 1: printf("%s ", name_of(sysv_signal(number, handler))); break;
    case 2: printf("%s ", name_of(sigset(number, handler))); break;
    case 3: printf("%d ", sigignore(number)); break;
    case 4: printf("%d ", siginterrupt(number, rand() % 2)); break;
    default: printf("%d ", sigaction(number, &action, NULL));
  }
}

static void changes_actions_at_random(void) {
  const int numbers[] = {SIGTERM, SIGINT, SIGSEGV, SIGALRM, SIGPIPE, SIGCHLD, SIGKILL, SIGRTMIN + 1, 0, 99};
  signal(SIGINT, set_flag);
  start();
  for (int step = 0; step < 400; step++) {
    const int number = numbers[rand() % 10];
    struct sigaction now = {0};
    errno = is_told = 0;
    if (rand() % 3) change_at_random(number);
    const int error = errno, result = sigaction(number, NULL, &now);
    if (now.sa_handler != SIG_DFL && rand() % 2) raise(number);
    printf("%d: %d %d %s %x", number, error, result, name_of(now.sa_handler), now.sa_flags);
    printf(" %d%d", sigismember(&now.sa_mask, SIGUSR1), sigismember(&now.sa_mask, SIGUSR2));
    printf(" told %d\n", is_told);
  }
}

int main(int argc, char **argv) {
  alarm(60);
  tool = strcmp(argv[1], "none") ? dlopen(argv[1], RTLD_NOW | RTLD_GLOBAL) : NULL;
  srand(argc > 3 ? atoi(argv[3]) : 0);
#define HABIT(name) \
  if (!strcmp(argv[2], #name)) return name(), 0
  HABIT(calls_the_previous_handler);
  HABIT(asks_the_kernel_for_the_previous_handler);
  HABIT(installs_only_over_the_default);
  HABIT(loads_a_library_that_does_so);
  HABIT(puts_the_old_action_back);
  HABIT(cleans_up_and_raises_again);
  HABIT(waits_in_sigsuspend);
  HABIT(starts_a_command_by_vfork);
  HABIT(reads_the_sender_while_it_holds_stdout);
  HABIT(writes_to_a_closed_pipe);
  HABIT(changes_actions_at_random);
  return 2;
}
#endif
