#include "mpi/deadlock/finding.h"
#include <stdio.h>

int deadlock_forced_waits;

Position position_in(const char *function, StackId stack, const Dependency *dependency, bool held,
                     bool one_of_several) {
  Position position = {.rank = world.rank, .label = LABEL_WAITS, .stack = stack, .is_forced = deadlock_forced_waits};
  char whom[NAME_TEXT] = "";
  if (dependency) {
    position.label = held ? LABEL_HELD_FOR : one_of_several ? LABEL_WAITS_FOR_ANY : LABEL_WAITS_FOR;
    position.peer = dependency->any_of ? member_at(dependency->any_of, 0) : dependency->rank;
    position.started = dependency->started;
    if (dependency->clue) position.clue = dependency->clue(dependency);
    if (dependency->any_of && dependency->any_of->count > 1) snprintf(whom, sizeof whom, " for any rank ");
    else snprintf(whom, sizeof whom, " for rank %d%s ", position.peer, one_of_several ? ", or another," : "");
  }
  snprintf(position.text, sizeof position.text, "%s%s%s", function, whom, dependency ? dependency->what : "");
  return position;
}

void position_share_stacks(int to, const Position *position) {
  channel_share_stack(to, position->stack);
  channel_share_stack(to, position->started);
  channel_share_stack(to, position->clue.stack);
}

Position position_from(int from, const Position *posted) {
  Position position = *posted;
  position.stack = channel_stack_from(from, posted->stack);
  position.started = channel_stack_from(from, posted->started);
  position.clue.stack = channel_stack_from(from, posted->clue.stack);
  return position;
}

DeadlockFinding *deadlock_finding_new(Fault fault, const char *function, StackId stack, const Dependency *dependency) {
  DeadlockFinding *deadlock = NEW(DeadlockFinding, 1);
  snprintf(deadlock->what, sizeof deadlock->what, "%s", dependency->what);
  deadlock->finding = (Finding){.fault = fault,
                                .stack = stack,
                                .numbers = {dependency->rank},
                                .texts = {function, deadlock->what},
                                .waits = deadlock->waits};
  return deadlock;
}

static void relate(DeadlockFinding *deadlock, Related related) {
  if (deadlock->shown < FINDING_RELATED) deadlock->finding.related[deadlock->shown++] = related;
}

static bool extend_run(WaitRun *run, const Position *position) {
  bool is_after = position->rank == run->last + 1, is_single = run->first == run->last;
  if (!is_after && position->rank != run->first - 1) return false;
  int16_t step = (int16_t)(is_single ? position->peer != run->peer : run->peer_step);
  if (position->peer != run->peer + step * (position->rank - run->first)) return false;
  run->peer_step = step;
  if (is_after) run->last++;
  else run->first--, run->peer = position->peer;
  return true;
}

// Once many are shown, a rank that waits at the place of one of them is only listed with it.
static bool fold_wait(DeadlockFinding *deadlock, const Position *position) {
  enum { SHOWN_SINGLY = 6 };
  Finding *finding = &deadlock->finding;
  uint16_t same = (uint16_t)deadlock->shown;
  if (deadlock->shown < SHOWN_SINGLY) return false;
  while (same-- && (finding->related[same].stack != position->stack || finding->related[same].label != position->label))
    if (!same) return false;
  for (WaitRun *run = deadlock->waits; run < deadlock->waits + finding->wait_count; run++)
    if (run->related == same && extend_run(run, position)) return true;
  if (finding->wait_count < FINDING_WAITS)
    deadlock->waits[finding->wait_count++] =
        (WaitRun){position->rank, position->rank, (int32_t)larger(position->peer, 0), 0, same};
  return true;
}

void deadlock_finding_show_wait(DeadlockFinding *deadlock, const Position *position) {
  deadlock->is_forced |= position->is_forced;
  deadlock->finding.numbers[1] += position->label != LABEL_FINISHING;
  if (fold_wait(deadlock, position) || deadlock->shown == FINDING_RELATED) return;
  char *text = deadlock->texts[deadlock->shown];
  snprintf(text, POSITION_TEXT, "%s", position->text);
  relate(deadlock, (Related){position->label, position->stack, true, position->rank, position->peer, text, {0}});
}

static bool is_shown(const DeadlockFinding *deadlock, Label label, StackId stack) {
  for (const Related *each = deadlock->finding.related; each < deadlock->finding.related + deadlock->shown; each++)
    if (each->label == label && each->stack == stack) return true;
  return false;
}

void deadlock_finding_show_causes(DeadlockFinding *deadlock, const Position *position) {
  if (position->started && !is_shown(deadlock, LABEL_STARTED_BY, position->started))
    relate(deadlock, (Related){LABEL_STARTED_BY, position->started, .remote = true, .rank = position->rank});
  if (position->clue.label != LABEL_NONE && !is_shown(deadlock, position->clue.label, position->clue.stack))
    relate(deadlock, position->clue);
}

void hidden_deadlock_drop(HiddenDeadlock *deadlock) { rs_private_free(deadlock); }

void hidden_deadlock_raise(HiddenDeadlock *deadlock) {
  if (!deadlock->is_forced) rs_raise(&deadlock->finding);
  else if (deadlock->finding.flags & FINDING_ENDS_JOB) on_forced_deadlock();
  hidden_deadlock_drop(deadlock);
}
