#include "supervisor/rank/scheduled_rank.h"
#include "supervisor/schedules/schedule_file.h"
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/epoll.h>
#include <unistd.h>

// ---- The schedule ----

static const RankSchedule *part_of(const Schedule *schedule, int rank) {
  for (size_t i = 0; i < schedule->part_count; i++)
    if (schedule->parts[i].rank == rank) return &schedule->parts[i];
  return NULL;
}

static char *load_schedule(Schedule *schedule, Intake *intake, const Process *process, int ranks) {
  const char *path = intake->options->replay;
  char *problem = schedule_read(schedule, path), digest[DIGEST_TEXT];
  if (problem) return problem;
  if (schedule->ranks && schedule->ranks != ranks)
    return xasprintf("%s is a schedule for %d ranks, and this job has %d", path, schedule->ranks, ranks);
  program_digest(process->image.path, digest);
  if (intake->options->exploring)
    member_send(intake->member, (Entry){ENTRY_PROGRAM, sizeof digest, process->pid, process->image.rank}, digest);
  const RankSchedule *part = part_of(schedule, process->image.rank);
  if (part && strcasecmp(part->program, digest))
    return xasprintf("%s is a schedule of another program, or of another build of this one", path);
  return NULL;
}

size_t schedule_answer(Intake *intake, const Process *process, const Record *question, void *room) {
  static Schedule schedule;
  ScheduleAnswer *answer = memset(room, 0, sizeof *answer);
  size_t first = question->schedule.first;
  if (!intake->options->replay) return sizeof *answer;
  char *problem = first ? NULL : load_schedule(&schedule, intake, process, question->schedule.ranks);
  snprintf(answer->problem, sizeof answer->problem, "%s", problem ?: "");
  free(problem);
  answer->duration_ms = schedule.duration_ms;
  const RankSchedule *part = part_of(&schedule, process->image.rank);
  for (; part && first + answer->count < part->count && answer->count < COUNT_OF(answer->choices); answer->count++)
    answer->choices[answer->count] = part->choices[first + answer->count];
  return sizeof *answer;
}

// ---- The output ----

OutputCapture capture_begin(const Options *options) {
  int ends[2];
  if (!options->exploring || !options->join || pipe2(ends, O_CLOEXEC)) return (OutputCapture){.pipe = -1};
  OutputCapture capture = {.pipe = ends[0], .original = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0)};
  fcntl(capture.pipe, F_SETFL, O_NONBLOCK);
  dup2(ends[1], STDOUT_FILENO);
  close(ends[1]);
  return capture;
}

void capture_started(OutputCapture *capture, int other) {
  capture->ready = other;
  if (capture->pipe < 0) return;
  dup2(capture->original, STDOUT_FILENO);
  close(capture->original);
  capture->ready = epoll_create1(EPOLL_CLOEXEC);
  epoll_ctl(capture->ready, EPOLL_CTL_ADD, other, &(struct epoll_event){.events = EPOLLIN});
  epoll_ctl(capture->ready, EPOLL_CTL_ADD, capture->pipe, &(struct epoll_event){.events = EPOLLIN});
}

static void show(const char *bytes, size_t size) {
  while (size) {
    ssize_t written = write(STDOUT_FILENO, bytes, size);
    if (written < 0 && errno != EAGAIN) return;
    if (written < 0) poll(&(struct pollfd){STDOUT_FILENO, POLLOUT, 0}, 1, -1);
    else bytes += written, size -= (size_t)written;
  }
}

void capture_pass_on(OutputCapture *capture, Intake *intake) {
  static char bytes[1 << 16]; // all that a pipe holds
  static size_t sent;
  ssize_t size = capture->pipe < 0 ? -1 : read(capture->pipe, bytes, sizeof bytes);
  if (!size) close(capture->pipe), capture->pipe = -1;
  if (size <= 0) return;
  show(bytes, (size_t)size);
  if (sent > MOST_OUTPUT_COMPARED) return;
  sent += (size_t)size;
  member_send(intake->member, (Entry){ENTRY_OUTPUT, size, intake->processes.main_pid, intake->member->rank}, bytes);
}
