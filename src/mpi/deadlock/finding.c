#include "mpi/deadlock/finding.h"
#include <stdio.h>

Position position_in(const char *function, StackId stack, const Dependency *dependency, bool held,
                     bool one_of_several) {
  Position position = {.rank = world.rank, .label = LABEL_WAITS, .stack = stack};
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
  deadlock->finding =
      (Finding){.fault = fault, .stack = stack, .numbers = {dependency->rank}, .texts = {function, deadlock->what}};
  return deadlock;
}

static void relate(DeadlockFinding *deadlock, Related related) {
  if (deadlock->shown < FINDING_RELATED) deadlock->finding.related[deadlock->shown++] = related;
}

void deadlock_finding_show_wait(DeadlockFinding *deadlock, const Position *position) {
  deadlock->finding.numbers[1] += position->label != LABEL_FINISHING;
  if (deadlock->shown == FINDING_RELATED) return;
  char *text = deadlock->texts[deadlock->shown];
  snprintf(text, POSITION_TEXT, "%s", position->text);
  relate(deadlock, (Related){position->label, position->stack, true, position->rank, position->peer, text, {0}});
}

void deadlock_finding_show_causes(DeadlockFinding *deadlock, const Position *position) {
  if (position->started)
    relate(deadlock, (Related){LABEL_STARTED_BY, position->started, .remote = true, .rank = position->rank});
  if (position->clue.label != LABEL_NONE) relate(deadlock, position->clue);
}

void hidden_deadlock_drop(HiddenDeadlock *deadlock) { rs_private_free(deadlock); }

void hidden_deadlock_raise(HiddenDeadlock *deadlock) {
  rs_raise(&deadlock->finding);
  hidden_deadlock_drop(deadlock);
}
