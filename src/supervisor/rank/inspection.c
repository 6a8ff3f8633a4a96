#include "supervisor/rank/inspection.h"
#include "supervisor/base/system.h"
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

enum { PAUSE_MS = 20, MAX_PAUSES = 15, PAUSES_FOR_WAITS = 4 };

static bool read_memory(pid_t pid, uint64_t address, void *to, size_t size) {
  return process_vm_readv(pid, &(struct iovec){to, size}, 1, &(struct iovec){(void *)address, size}, 1, 0) ==
         (ssize_t)size;
}

static RawStack read_stack(pid_t pid, FramesAt frames) {
  RawStack stack = {.count = frames.count < MAX_FRAMES ? frames.count : MAX_FRAMES};
  if (!read_memory(pid, frames.address, stack.code, stack.count * sizeof(CodeRef))) stack.count = 0;
  return stack;
}

// ---- Threads ----

typedef struct {
  const Process *process;
  uint64_t address; // of its ThreadStatus
  ThreadStatus status;
  uint32_t posts_before;
  int pauses_since_answer; // 0 until it has answered
  char state;              // as the kernel gives it
} Thread;

// False if it was being written.
static bool read_status(const Thread *thread, ThreadStatus *status) {
  ThreadStatus again;
  pid_t pid = thread->process->pid;
  return read_memory(pid, thread->address, status, sizeof *status) && status->posts % 2 == 0 &&
         read_memory(pid, thread->address, &again, sizeof again) && again.posts == status->posts;
}

// Returns whether the thread takes the signal now. It is not sent to one that sleeps, whose call it would cut short.
static bool read_state(Thread *thread) {
  char *path = xasprintf("/proc/%d/task/%d/status", thread->process->pid, thread->status.tid), line[256];
  FILE *file = fopen(path, "re");
  bool is_blocked = true;
  thread->state = 0;
  while (file && fgets(line, sizeof line, file)) {
    sscanf(line, "State: %c", &thread->state);
    if (!strncmp(line, "SigBlk:", strlen("SigBlk:")))
      is_blocked = strtoull(line + strlen("SigBlk:"), NULL, 16) >> (STATUS_SIGNAL - 1) & 1;
  }
  if (file) fclose(file);
  free(path);
  return thread->state == 'R' && !is_blocked;
}

static void ask(const Thread *thread) {
  siginfo_t info = {.si_signo = STATUS_SIGNAL, .si_code = SI_QUEUE};
  info.si_value.sival_int = STATUS_SIGNAL_VALUE;
  syscall(SYS_rt_tgsigqueueinfo, thread->process->pid, thread->status.tid, STATUS_SIGNAL, &info);
}

// Returns whether it is worth waiting for. In an MPI call the place comes first, and then whom it waits for.
static bool look_at(Thread *thread) {
  ThreadStatus status;
  bool is_open = !thread->pauses_since_answer, takes_signal = read_state(thread);
  if (!is_open && (!*thread->status.call.name || thread->status.call.wait_count)) return false;
  if (!read_status(thread, &status)) return true;
  if (status.tid != thread->status.tid) return false;
  if (!is_open || status.in_syscall || status.posts != thread->posts_before) {
    thread->status = status;
    return ++thread->pauses_since_answer < PAUSES_FOR_WAITS && *status.call.name && !status.call.wait_count;
  }
  if (takes_signal) ask(thread);
  return thread->state;
}

static void send_thread(Intake *intake, uint32_t round, const Thread *thread) {
  pid_t pid = thread->process->pid;
  ThreadEntry entry = {.round = round};
  entry.activity = thread->state == 'T' || thread->state == 't' ? THREAD_STOPPED
                   : thread->state == 'R'                       ? THREAD_RUNNING
                                                                : THREAD_ASLEEP;
  if (thread->pauses_since_answer) {
    entry.stack = read_stack(pid, thread->status.stack);
    entry.call = thread->status.call;
  }
  if (thread->state && thread->state != 'Z')
    member_send(intake->member, (Entry){ENTRY_THREAD, sizeof entry, pid, intake->member->rank}, &entry);
}

// ---- Processes ----

// The process that uses MPI stands for its rank, and any others are only shown while there is none.
static bool is_shown(const Processes *processes, const Process *process) {
  return !process->has_end && process->image.status_board && processes_is_reported(processes, process) &&
         (process->uses_mpi || !processes->mpi_started) && process_is_running(process->pid);
}

static void read_board(Intake *intake, uint32_t round, const Process *process, Thread **threads, size_t *count) {
  static StatusBoard board;
  uint64_t address = process->image.status_board;
  if (!read_memory(process->pid, address, &board, sizeof board)) return;
  for (size_t i = 0; i < board.thread_count && i < STATUS_THREADS; i++)
    if (board.threads[i].tid > 0)
      APPEND(*threads, *count,
             (Thread){process, address + offsetof(StatusBoard, threads) + i * sizeof(ThreadStatus), board.threads[i],
                      .posts_before = board.threads[i].posts});
  for (size_t i = 0; i < board.site_count && i < STATUS_SITES; i++) {
    GrowthEntry entry = {round, board.sites[i].growth, read_stack(process->pid, board.sites[i].stack)};
    if (growth_is_recent(&entry.growth, steady_ms()))
      member_send(intake->member, (Entry){ENTRY_GROWTH, sizeof entry, process->pid, intake->member->rank}, &entry);
  }
}

void inspect_rank(Intake *intake, uint32_t round, void (*serve)(void *context, int milliseconds), void *context) {
  const Processes *processes = &intake->processes;
  Thread *threads = NULL;
  size_t count = 0;
  for (size_t i = 0; i < processes->count; i++)
    if (is_shown(processes, processes->all[i])) read_board(intake, round, processes->all[i], &threads, &count);
  for (int pauses = 0; pauses < MAX_PAUSES; pauses++) {
    bool waits = false;
    for (size_t i = 0; i < count; i++) waits |= look_at(&threads[i]);
    if (!waits) break;
    serve(context, PAUSE_MS);
  }
  for (size_t i = 0; i < count; i++) send_thread(intake, round, &threads[i]);
  free(threads);
  intake_flush(intake);
  member_send(intake->member, (Entry){ENTRY_INSPECTED, sizeof round, getpid(), intake->member->rank}, &round);
}
