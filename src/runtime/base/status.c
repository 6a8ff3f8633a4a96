#include "runtime/base/status.h"
#include "runtime/base/thread.h"

StatusBoard status_board;
static THREAD_LOCAL ThreadStatus *own;
static THREAD_LOCAL volatile bool unanswered, wants_waits;

FramesAt frames_of(StackId stack) {
  const CodeRef *frames;
  size_t count = rs_stack_frames(stack, &frames);
  return (FramesAt){(uintptr_t)frames, count};
}

void status_thread_began(void) {
  int32_t tid = (int32_t)RAW_SYSCALL(SYS_gettid);
  for (uint32_t i = 0; i < STATUS_THREADS && !own && !this_thread.of_library; i++) {
    if (!__sync_bool_compare_and_swap(&status_board.threads[i].tid, 0, tid)) continue;
    own = &status_board.threads[i];
    for (uint32_t count; (count = status_board.thread_count) <= i;)
      __sync_bool_compare_and_swap(&status_board.thread_count, count, i + 1);
  }
}

void status_thread_ending(void) {
  ThreadStatus *entry = own;
  own = NULL;
  if (entry) entry->in_syscall = false, __atomic_store_n(&entry->tid, 0, __ATOMIC_RELEASE);
}

void status_forked(void) {
  memset(status_board.threads, 0, status_board.thread_count * sizeof *status_board.threads);
  own = NULL;
}

// `call` may be NULL. A signal handler leaves alone the post that it has interrupted.
void rs_status_post(StackId stack, const StatusCall *call) {
  if (!own || own->posts % 2) return;
  own->posts++;
  __atomic_thread_fence(__ATOMIC_RELEASE);
  own->stack = frames_of(stack);
  if (call) own->call = *call;
  else own->call.name[0] = '\0', own->call.wait_count = 0;
  __atomic_store_n(&own->posts, own->posts + 1, __ATOMIC_RELEASE);
}

static void post_place(const Site *site) {
  if (!this_thread.mpi_call) {
    rs_status_post(rs_stack_at(site), NULL);
    return;
  }
  StatusCall call = {0};
  format_text(call.name, sizeof call.name, "%s", this_thread.mpi_call);
  rs_status_post(rs_stack_at(&this_thread.mpi_site), &call);
}

void status_enter_syscall(const Site *site) {
  if (!own) return;
  post_place(site);
  own->in_syscall = true;
}

void status_leave_syscall(void) {
  if (own) own->in_syscall = false;
}

void status_note_question(void) {
  unanswered = true;
  wants_waits = this_thread.mpi_call != NULL;
}

void status_answer(const Site *site) {
  if (!unanswered) return;
  unanswered = false;
  if (!locks_held) post_place(site); // else the supervisor asks again
}

bool status_is_unanswered(void) { return unanswered; }

bool rs_status_wants_waits(void) {
  if (LIKELY(!wants_waits)) return false;
  wants_waits = false;
  return true;
}
