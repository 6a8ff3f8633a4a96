// script.c: derives the steps from the seed, and runs them.
#include "data.h"
#include <string.h>

typedef struct {
  const char *name;
  void (*start)(Step *);
  int weight;
  bool between_groups; // works on an intercommunicator
  bool main_only;
  bool pairwise; // can do without collective calls
} Family;

static const Family families[] = {
    {"messages", start_messages, 12, .pairwise = true, .between_groups = true},
    {"wildcards", start_wildcards, 3, .between_groups = true},
    {"shift", start_shift, 3, .pairwise = true},
    {"persistent", start_persistent, 2, .pairwise = true},
    {"partitioned", start_partitioned, 1},
    {"generalized", start_generalized, 2, .pairwise = true, .between_groups = true},
    {"movement", start_movement, 8, .between_groups = true},
    {"neighbours", start_neighbours, 2},
    {"reduction", start_reduction, 5, .between_groups = true},
    {"communicator", start_communicator, 6},
    {"window", start_window, 4},
    {"counter", start_counter, 1},
    {"file", start_file, 1, .main_only = true},
    {"threads", start_threads, 2, .main_only = true},
    {"timer", start_timer, 1, .between_groups = true, .main_only = true},
    {"delay", start_delay, 3, .pairwise = true, .between_groups = true},
};

static bool is_listed(const char *name, const char *list) {
  for (size_t length; *list; list += length + (list[length] == ',')) {
    length = strcspn(list, ",");
    if (length == strlen(name) && !strncmp(list, name, length)) return true;
  }
  return false;
}

bool families_exist(const char *names) {
  int unknown = 1;
  for (const char *c = names; *c; c++) unknown += *c == ',';
  for (int i = 0; i < LENGTH(families); i++) unknown -= is_listed(families[i].name, names);
  return !unknown;
}

static const Family *draw_family(Random *random) {
  int total = 0;
  for (int i = 0; i < LENGTH(families); i++) total += families[i].weight;
  const Family *family = families;
  for (int left = below(random, total); left >= family->weight; family++) left -= family->weight;
  return family;
}

static bool is_wanted(const Step *step, const Family *family) {
  if (options.families && !is_listed(family->name, options.families)) return false;
  if (step->script->shares_comm && !family->pairwise) return false;
  return step->script->thread ? !family->main_only : options.steps >> step->number & 1;
}

// A step that takes an earlier one's communicator must be done before that is freed.
static void choose_comm(Step *step) {
  Script *script = step->script;
  int choice = below(&step->shared, 24);
  step->comm = choice == 0 && !script->thread ? comm_from(MPI_COMM_SELF) : script->everyone;
  for (int i = step->number - 1; i >= 0 && choice >= 6; i--) {
    const Step *maker = &script->steps[i];
    if (!maker->offers_comm || maker->due < step->number) continue;
    step->comm = maker->made;
    if (step->due > maker->due) step->due = maker->due;
    return;
  }
}

static void merge_groups(Step *step) {
  MPI_Comm merged;
  MPI_Intercomm_merge(step->comm.handle, step->comm.me >= step->comm.second_group, &merged);
  step->comm = step_keep_comm(step, merged);
}

// Each step has random numbers of its own, so leaving one out does not change the others.
static void start_step(Script *script, int number, int last) {
  Step *step = &script->steps[number];
  uint64_t key = mix(script->seed, number);
  *step = (Step){.script = script, .number = number, .key = key, .comm.handle = MPI_COMM_NULL};
  step->made.handle = MPI_COMM_NULL;
  step->shared.state = mix(key, 0);
  step->own.state = mix(key, 1 + script->everyone.me);
  const Family *family = draw_family(&step->shared);
  step->family = family->name;
  if (!is_wanted(step, family)) return;
  step->offers_comm = family->start == start_communicator;
  step->due = number + (step->offers_comm || one_in(&step->shared, 2) ? between(&step->shared, 1, 5) : 0);
  if (step->due > last) step->due = last;
  choose_comm(step);
  if (step->comm.handle == MPI_COMM_NULL) return;
  describe(step, "%d ranks%s, due at step %d", step->comm.size, step->comm.second_group ? " in two groups" : "",
           step->due);
  if (step->comm.second_group && !family->between_groups) merge_groups(step);
  family->start(step);
  step->requests_due = !step->resume && one_in(&step->own, 3) ? between(&step->own, number, step->due) : step->due;
}

static void end_step(Script *script, int number) {
  Step *due[MOST_STEPS], *completing[MOST_STEPS];
  int due_count = 0, completing_count = 0;
  for (Step *step = script->steps; step <= &script->steps[number]; step++) {
    if (step->comm.handle == MPI_COMM_NULL) continue;
    if (step->due == number) due[due_count++] = step;
    if (step->requests_due == number) completing[completing_count++] = step;
  }
  for (int i = 0; i < due_count; i++)
    if (due[i]->resume) due[i]->resume(due[i]);
  complete(completing, completing_count);
  while (due_count--) { // the latest first, as it may use the communicator of an earlier one
    verify_expected(due[due_count]);
    if (due[due_count]->finish) due[due_count]->finish(due[due_count]);
    step_release(due[due_count]);
  }
}

void script_run(Script *script) {
  Random random = {mix(script->seed, MOST_STEPS)};
  int last = below(&random, script->thread && !script->shares_comm ? 6 : MOST_STEPS), faulty = below(&random, last + 1);
  for (int number = 0; number <= last; number++) {
    start_step(script, number, last);
    if (options.fault && !script->thread && number == faulty) plant_fault(script);
    end_step(script, number);
  }
}
