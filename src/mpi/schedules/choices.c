#include "mpi/schedules/choices.h"
#include "mpi/deadlock/finding.h"
#include "mpi/ordering/clock.h"
#include "mpi/transport/time.h"
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { MOST_TOLD = 1 << 17, EXPLORED_AT_EACH_CALL = 64, PAUSES = 10 };

// One call in the program, with whichever tag.
typedef struct {
  Keyed by_offset;
  unsigned made;
} CallSite;

struct ChoiceSite {
  Keyed by_offset_and_tag;
  CallSite *call;
  uint32_t next;      // occurrence
  Time failing_since; // of a forced test
};

typedef struct {
  Keyed by_name;
  int value;
} Forced;

Schedule schedule;
static Table calls, sites, forced;
static Time recorded_duration, last_progress;

static void tell(const ChoiceRecord *record) {
  if (schedule.explores) rs_ask(RECORD_CHOICE, record, sizeof *record, NULL, 0);
}

static uint64_t minor_key(ChoiceName name) { return (uint64_t)(uint32_t)name.tag << 32 | name.occurrence; }

// ---- The schedule ----

void schedule_start(void) {
  Exploring exploring = rs_settings()->exploring;
  if (!rs_settings()->replays) return;
  ScheduleAnswer *answer = NEW(ScheduleAnswer, 1);
  ScheduleQuestion question = {.ranks = world.size};
  do {
    answer->count = 0;
    rs_ask(RECORD_SCHEDULE, &question, sizeof question, answer, sizeof *answer);
    if (*answer->problem) rs_fail(answer->problem);
    for (const ForcedChoice *each = answer->choices; each < answer->choices + answer->count; each++)
      ((Forced *)table_add_new(&forced, sizeof(Forced), each->name.offset, minor_key(each->name)))->value =
          (int)each->value;
    question.first += answer->count;
  } while (answer->count);
  recorded_duration = answer->duration_ms * MILLISECOND;
  rs_private_free(answer);
  schedule = (Schedule){.is_on = true, .explores = exploring != EXPLORING_NOT};
  if (schedule.explores) clock_add_window(NULL); // messages then show what they depend on
}

static void note_departure(const char *how) {
  char why[MAX_TEXT];
  snprintf(why, sizeof why, "the schedule was not followed: %s; are the input and the arguments the same?", how);
  if (!schedule.explores) rs_incomplete(why);
}

void schedule_finish(void) {
  if (forced.count) note_departure("the program never came to some of its matches");
}

void schedule_is_stuck(void) {
  tell(&(ChoiceRecord){.event = CHOICE_STUCK});
  fflush(NULL);
  rs_fail("the schedule cannot be followed: a message that it records is never sent; are the input and the arguments "
          "the same?");
}

// Deadlocks are proved elsewhere. This is for the loops that no proof covers.
void schedule_watch(void) {
  if (rs_settings()->on_error != ON_ERROR_DEBUG &&
      time_now() - __atomic_load_n(&last_progress, __ATOMIC_RELAXED) > 10 * recorded_duration + 20 * SECOND)
    schedule_is_stuck();
}

static void count_forcing(int more) {
  schedule.forcing = deadlock_forced_waits += more;
  __atomic_store_n(&last_progress, time_now(), __ATOMIC_RELAXED);
}

// ---- One choice ----

static uint64_t offset_of(const Call *call) {
  Frame frames[4];
  size_t count = rs_frames_at(&call->site, frames, COUNT_OF(frames)), first = 0;
  while (first + 1 < count && rs_role_of(frames[first].code) == MODULE_MPI_BINDING) first++;
  return count ? code_offset(frames[first].code) : 0;
}

// A run that repeats a schedule takes its time, so that whatever the program has timed comes out differently.
static void pause_at_new_call(void) {
  if (rs_settings()->exploring == EXPLORING_SLOWLY && calls.count <= PAUSES) usleep(calls.count == 1 ? 1000000 : 50000);
}

static ChoiceSite *site_of(ChoiceName name) {
  ChoiceSite *site = table_find(&sites, name.offset, minor_key(name));
  if (site) return site;
  site = table_add_new(&sites, sizeof *site, name.offset, minor_key(name));
  site->call = table_find(&calls, name.offset, 0);
  if (site->call) return site;
  site->call = table_add_new(&calls, sizeof(CallSite), name.offset, 0);
  pause_at_new_call();
  return site;
}

static void forget_forced(ChoiceName name) {
  Forced *entry = table_find(&forced, name.offset, minor_key(name));
  if (entry) table_remove(&forced, &entry->by_name);
  rs_private_free(entry);
}

Choice choice_begin(Call *call, int tag, int limit, bool is_test) {
  ChoiceName name = {offset_of(call), tag < 0 ? CHOICE_ANY_TAG : tag, 0};
  ChoiceSite *site = site_of(name);
  name.occurrence = site->next++;
  Choice choice = {site, name, NOT_FORCED, thread_tick().time, 0, call_stack(call), call_name(call)};
  const Forced *entry = table_find(&forced, name.offset, minor_key(name));
  if (!entry) return choice;
  bool is_overdue =
      is_test && site->failing_since && time_now() - site->failing_since > 2 * recorded_duration + 2 * SECOND;
  if (entry->value >= limit || is_overdue) {
    note_departure("a match that it records does not come");
    forget_forced(name);
    return choice;
  }
  choice.forced = entry->value;
  count_forcing(1);
  return choice;
}

static void stop_forcing(Choice *choice) {
  if (choice->forced != NOT_FORCED) count_forcing(-1);
  choice->forced = NOT_FORCED;
}

void choice_abandon(Choice *choice, bool is_test) {
  ChoiceSite *site = choice->site;
  if (is_test && choice->forced != NOT_FORCED && !site->failing_since) site->failing_since = time_now();
  if (is_test && site->next == choice->name.occurrence + 1) site->next--;
  stop_forcing(choice);
}

void choice_make(Choice *choice, int value, bool is_index) {
  static unsigned told;
  if (choice->forced == value) forget_forced(choice->name);
  stop_forcing(choice);
  choice->site->failing_since = 0;
  choice->made = thread_tick().time;
  if (++choice->site->call->made > EXPLORED_AT_EACH_CALL) choice_drop_alternatives();
  if (told == MOST_TOLD) return;
  told++;
  const CodeRef *frames;
  size_t count = min_size(rs_stack_frames(choice->stack, &frames), CHOICE_FRAMES);
  ChoiceRecord record = {choice->name, CHOICE_MADE, value, choice->begun, choice->made, is_index, (uint32_t)count};
  snprintf(record.function, sizeof record.function, "%s", choice->function);
  if (count) memcpy(record.code, frames, count * sizeof *frames);
  tell(&record);
}

bool choice_wants_alternatives(const Choice *choice) {
  return schedule.explores && choice->site->call->made < EXPLORED_AT_EACH_CALL;
}

void choice_offer(const Choice *choice, int value) { tell(&(ChoiceRecord){choice->name, CHOICE_ALTERNATIVE, value}); }

void choice_drop_alternatives(void) {
  static bool has_told;
  if (!has_told) tell(&(ChoiceRecord){.event = CHOICE_DROPPED});
  has_told = true;
}
