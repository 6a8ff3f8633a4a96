#include "supervisor/job/relay.h"
#include "supervisor/base/system.h"
#include "supervisor/job/sources.h"
#include <fcntl.h>
#include <unistd.h>

enum { TICK_MS = 100, WAITING_TICK_MS = 10 };

typedef struct {
  const RunDir *job;
  int state_file, journal, doorbell; // the node's, and the job's two
  Sources sources;
  Map modules;   // hashes of those that have been passed on
  size_t seated; // how many sources have
  JobState state;
  Listener listener;
} Relay;

static void pass_source(Relay *relay, Source *source, FILE *batch) {
  if (!source->seated) source->seat = relay->seated++;
  source->seated = true;
  entry_write(batch, (Entry){ENTRY_SOURCE, sizeof(SourceEntry), 0, NO_RANK}, &(SourceEntry){source->seat});
  size_t offset = 0;
  for (const Entry *entry; (entry = entry_next(source->pending, source->pending_size, &offset));) {
    source->settled |= entry->type == ENTRY_OUTCOME;
    const ModuleRecord *module = (const ModuleRecord *)entry_body(entry);
    if (entry->type != RECORD_MODULE || entry->size < sizeof *module ||
        set_add(relay->modules, hash_number(module->key, module->role)))
      entry_write(batch, *entry, entry_body(entry));
  }
  source_take(source, offset);
  if (source->alive) return;
  entry_write(batch, (Entry){ENTRY_SOURCE_ENDED, 0, 0, NO_RANK}, "");
  source_take(source, source->pending_size);
  source->seated = false;
}

static void publish(Relay *relay, JobState state) {
  relay->state = state;
  state_publish(relay->state_file, state);
}

static void pass_on(Relay *relay) {
  char *bytes;
  size_t size;
  FILE *batch = open_memstream(&bytes, &size);
  sources_read(&relay->sources, false);
  for (Source *source = relay->sources.items; source < relay->sources.items + relay->sources.count; source++)
    if (source->pending_size || (source->seated && !source->alive)) pass_source(relay, source, batch);
  fclose(batch);
  if (size && relay->state.phase != JOB_ORPHANED) {
    if (!journal_append(relay->job, relay->journal, bytes, size)) {
      heartbeat_stop();
      publish(relay, (JobState){.phase = JOB_ORPHANED});
    }
    doorbell_ring(relay->doorbell);
  }
  free(bytes);
}

static bool anyone_waits(const Sources *sources) {
  for (size_t i = 0; i < sources->count; i++)
    if (sources->items[i].alive && sources->items[i].settled) return true;
  return false;
}

static void copy_state(Relay *relay) {
  if (relay->state.phase >= JOB_REPORTED) return;
  JobState state = state_read(relay->job);
  if (state.phase < JOB_REPORTED && anyone_waits(&relay->sources) &&
      heartbeat_is_lost(&relay->listener, state_stamp(relay->job), steady_ms())) {
    state.phase = JOB_ORPHANED;
    run_dir_remove(relay->job);
  }
  if (state.phase > relay->state.phase || state.status_round > relay->state.status_round) publish(relay, state);
}

// A supervisor locks its journal and then reads the state, so either it sees `closing` or it is seen here.
static bool may_leave(Relay *relay) {
  if (sources_any_alive(&relay->sources)) return false;
  JobState closing = relay->state;
  closing.closing = true;
  state_publish(relay->state_file, closing);
  pass_on(relay);
  if (!sources_any_alive(&relay->sources)) return true;
  publish(relay, relay->state);
  return false;
}

pid_t relay_start(const RunDir *node, int state_file, const RunDir *job, int journal, int ranks) {
  pid_t starter = getpid(), pid = fork();
  if (pid) {
    close(state_file);
    close(journal);
    return pid;
  }
  setsid(); // as the collector does
  close(STDIN_FILENO);
  heartbeat_add(journal);
  Relay relay = {job, state_file, journal, doorbell_open(job), sources_in(node), .modules = map_new(NULL)};
  for (int doorbell = doorbell_open(node);; pause_ms(shared_pause_ms(ranks))) {
    pass_on(&relay);
    copy_state(&relay);
    if ((relay.seated || getppid() != starter) && may_leave(&relay)) break;
    doorbell_wait(doorbell, anyone_waits(&relay.sources) ? WAITING_TICK_MS : TICK_MS);
  }
  run_dir_remove(node);
  _exit(0);
}
