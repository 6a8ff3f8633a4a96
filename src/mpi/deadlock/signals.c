#include "mpi/deadlock/wakeups.h"
#include "runtime/api/api.h"
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

static bool interval_timer_fires_within(Time time) {
  static const int signals[] = {[ITIMER_REAL] = SIGALRM, [ITIMER_VIRTUAL] = SIGVTALRM, [ITIMER_PROF] = SIGPROF};
  for (unsigned which = 0; which < COUNT_OF(signals); which++) {
    struct itimerval timer = {0};
    getitimer(which, &timer);
    Time left = timer.it_value.tv_sec * SECOND + timer.it_value.tv_usec * MICROSECOND;
    bool is_armed = left || timerisset(&timer.it_interval);
    if (is_armed && left <= time && rs_program_handles(signals[which])) return true;
  }
  return false;
}

// The kernel lists the timers of timer_create, each with a line "ID: 0" and then a line "signal: 14/value". One that
// was built without that list may have a timer with the default signal.
static bool posix_timer_fires_within(Time time) {
  static const char id_field[] = "ID:", signal_field[] = "signal:";
  FILE *list = fopen("/proc/self/timers", "re");
  if (!list) return rs_program_handles(SIGALRM);
  bool fires = false;
  struct itimerspec timer = {0};
  for (char line[MAX_TEXT]; !fires && fgets(line, sizeof line, list);) {
    if (!strncmp(line, id_field, strlen(id_field)))
      RAW_SYSCALL(SYS_timer_gettime, strtol(line + strlen(id_field), NULL, 10), &timer);
    if (strncmp(line, signal_field, strlen(signal_field)) != 0) continue;
    Time left = timer.it_value.tv_sec * SECOND + timer.it_value.tv_nsec;
    fires = left && left <= time && rs_program_handles((int)strtol(line + strlen(signal_field), NULL, 10));
  }
  fclose(list);
  return fires;
}

bool timer_fires_within(Time time) { return interval_timer_fires_within(time) || posix_timer_fires_within(time); }

// Programs use these to talk to each other. The remaining signals report a fault, or come from the user or the batch
// system, which end a job that hangs.
static bool handles_signal_from_outside(void) {
  static const int signals[] = {SIGUSR1, SIGUSR2, SIGIO, SIGURG};
  for (size_t i = 0; i < COUNT_OF(signals); i++)
    if (rs_program_handles(signals[i])) return true;
  for (int signal = SIGRTMIN; signal <= SIGRTMAX; signal++)
    if (rs_program_handles(signal)) return true;
  return false;
}

static bool handles_end_of_child(void) {
  siginfo_t child;
  return rs_program_handles(SIGCHLD) && waitid(P_ALL, 0, &child, WEXITED | WNOHANG | WNOWAIT) == 0;
}

bool signal_handler_may_run(void) {
  return timer_fires_within(INT64_MAX) || handles_end_of_child() || handles_signal_from_outside();
}
