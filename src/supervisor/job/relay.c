#include "supervisor/job/relay.h"
#include "supervisor/base/system.h"
#include "supervisor/job/network.h"
#include "supervisor/job/sources.h"
#include <fcntl.h>
#include <unistd.h>

enum { TICK_MS = 100, WAITING_TICK_MS = 10 };

typedef struct {
  const RunDir *job;                 // NULL if `journal` is a connection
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

static bool anyone_waits(const Sources *sources) {
  for (size_t i = 0; i < sources->count; i++)
    if (sources->items[i].alive && sources->items[i].settled) return true;
  return false;
}

static void pass_on(Relay *relay) {
  char *bytes;
  size_t size;
  FILE *batch = open_memstream(&bytes, &size);
  sources_read(&relay->sources, anyone_waits(&relay->sources));
  for (Source *source = relay->sources.items; source < relay->sources.items + relay->sources.count; source++)
    if (source->pending_size || (source->seated && !source->alive)) pass_source(relay, source, batch);
  fclose(batch);
  if (size && relay->state.phase != JOB_ORPHANED) {
    if (!(relay->job ? journal_append(relay->job, relay->journal, bytes, size)
                     : network_send(relay->journal, bytes, size))) {
      heartbeat_stop();
      publish(relay, (JobState){.phase = JOB_ORPHANED});
    }
    doorbell_ring(relay->doorbell);
  }
  free(bytes);
}

static JobState state_of_job(Relay *relay) {
  if (!relay->job) {
    JobState state = network_state(relay->journal, relay->state);
    state.by_network = true;
    return state;
  }
  JobState state = state_read(relay->job);
  if (state.phase < JOB_REPORTED && anyone_waits(&relay->sources) &&
      heartbeat_is_lost(&relay->listener, state_stamp(relay->job), steady_ms())) {
    state.phase = JOB_ORPHANED;
    run_dir_remove(relay->job);
  }
  return state;
}

static void copy_state(Relay *relay) {
  if (relay->state.phase >= JOB_REPORTED) return;
  JobState state = state_of_job(relay);
  if (state_is_news(state, relay->state)) publish(relay, state);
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

// `starter` is the parent, if that has yet to join.
static void run(Relay *relay, pid_t starter, int ranks) {
  for (int doorbell = doorbell_open(relay->sources.dir);; pause_ms(shared_pause_ms(ranks))) {
    pass_on(relay);
    copy_state(relay);
    if ((relay->seated || getppid() != starter) && may_leave(relay)) return;
    doorbell_wait(doorbell, anyone_waits(&relay->sources) ? WAITING_TICK_MS : TICK_MS);
  }
}

void relay_over_network(const RunDir *dir, int state_file, int connection, int ranks) {
  run(&(Relay){NULL, state_file, connection, -1, sources_in(dir), .modules = map_new(NULL)}, -1, ranks);
  network_leave(connection);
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
  run(&relay, starter, ranks);
  run_dir_remove(node);
  _exit(0);
}
