// process.c: what a rank does outside MPI while its operations are pending: it sleeps, computes, takes signals from a
// timer, or runs further scripts in threads.
#include "script.h"
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/time.h>
#include <time.h>

static void sleep_for(int microseconds) {
  struct timespec left = {microseconds / 1000000, microseconds % 1000000 * 1000L};
  while (nanosleep(&left, &left)) continue;
}

void start_delay(Step *step) {
  int late = below(&step->shared, step->comm.size), microseconds = draw_size(&step->shared, 600000) + 300;
  bool computes = microseconds < 20000 && one_in(&step->shared, 2);
  describe(step, "member %d %s for about %d us", late, computes ? "computes" : "sleeps", microseconds);
  if (step->comm.me != late) return;
  if (!computes) sleep_for(microseconds);
  for (int i = 0; computes && i < microseconds * 100; i++) step->script->checksum += mix(step->key, i);
}

static atomic_int ticks;
static int timers; // steps that want the process's one timer to run

static void tick(int signal) {
  (void)signal;
  ticks++;
}

static void set_timer(int microseconds) {
  setitimer(ITIMER_REAL, &(struct itimerval){{0, microseconds}, {0, microseconds}}, NULL);
}

static void stop_timer(Step *step) {
  (void)step;
  if (--timers == 0) set_timer(0);
}

void start_timer(Step *step) {
  if (one_in(&step->own, 3)) return;
  sigaction(SIGALRM, &(struct sigaction){.sa_handler = tick, .sa_flags = SA_RESTART}, NULL);
  int before = ticks;
  timers++;
  set_timer(between(&step->own, 300, 2000));
  step->finish = stop_timer;
  if (one_in(&step->own, 2))
    while (ticks == before) sleep_for(200);
}

static void *run_thread(void *script) {
  script_run(script);
  return NULL;
}

void start_threads(Step *step) {
  if (!options.threads) return;
  int count = between(&step->shared, 1, MOST_THREADS - 1);
  bool share = one_in(&step->shared, 2);
  Script *scripts = step_alloc(step, count * sizeof *scripts);
  pthread_t threads[MOST_THREADS];
  describe(step, "%d threads%s", count, share ? ", on one communicator" : "");
  for (int i = 0; i < count; i++) {
    scripts[i] = (Script){.seed = mix(step->key, i), .thread = i + 1, .everyone = step->comm, .shares_comm = share};
    if (share) continue;
    MPI_Comm copy;
    MPI_Comm_dup(step->comm.handle, &copy);
    scripts[i].everyone = step_keep_comm(step, copy);
  }
  for (int i = 0; i < count; i++)
    require(step, !pthread_create(&threads[i], NULL, run_thread, &scripts[i]), "no thread");
  for (int i = 0; i < count; i++) {
    pthread_join(threads[i], NULL);
    step->script->checksum += scripts[i].checksum;
  }
}
