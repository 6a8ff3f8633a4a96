#include "supervisor/job/sources.h"
#include "supervisor/base/system.h"
#include "supervisor/job/network.h"
#include <unistd.h>

static size_t add_source(Sources *sources, Journal *journal) {
  APPEND(journal->sources, journal->source_count, sources->count);
  APPEND(sources->items, sources->count, (Source){.alive = true});
  return sources->count - 1;
}

static void add_journal(Sources *sources, Journal journal) {
  journal.current = add_source(sources, &journal);
  APPEND(sources->journals, sources->journal_count, journal);
}

static void note_journal(void *context, const char *name) {
  Sources *sources = context;
  if (set_add(sources->known, hash_text(0, name))) add_journal(sources, (Journal){.name = xstrdup(name)});
}

void sources_add_connection(Sources *sources, int connection) {
  add_journal(sources, (Journal){.connection = connection});
}

void sources_send_state(const Sources *sources, JobState state) {
  for (const Journal *journal = sources->journals; journal < sources->journals + sources->journal_count; journal++)
    if (!journal->name && !journal->finished) network_send(journal->connection, &state, sizeof state);
}

static void drop_first(char **bytes, size_t *size, size_t dropped) {
  if (!dropped) return;
  *size -= dropped;
  memmove(*bytes, *bytes + dropped, *size);
  *bytes = xrealloc(*bytes, *size);
}

void source_take(Source *source, size_t size) { drop_first(&source->pending, &source->pending_size, size); }

// A journal is made before it is locked, so one that is still empty may yet come alive.
static size_t read_locked(Sources *sources, Journal *journal) {
  Source *source = &sources->items[journal->current];
  JournalFacts facts;
  size_t more =
      journal_read(sources->dir, journal->name, journal->offset, &source->pending, source->pending_size, &facts);
  source->pending_size += more;
  source->alive = facts.locked;
  journal->finished = !facts.locked && journal->offset + more;
  return more;
}

static void give_to(Source *source, const char *bytes, size_t size) {
  if (!size) return;
  source->pending = xrealloc(source->pending, source->pending_size + size);
  memcpy(source->pending + source->pending_size, bytes, size);
  source->pending_size += size;
}

static void share_out(Sources *sources, Journal *journal) {
  size_t given = 0, offset = 0;
  for (const Entry *entry; (entry = entry_next(journal->partial, journal->partial_size, &offset));) {
    const SourceEntry *next = ENTRY_AS(entry, ENTRY_SOURCE, SourceEntry);
    if (!next && entry->type != ENTRY_SOURCE_ENDED) continue;
    give_to(&sources->items[journal->current], journal->partial + given, offset - entry_span(entry->size) - given);
    given = offset;
    if (!next) sources->items[journal->current].alive = false;
    else if (next->number < journal->source_count) journal->current = journal->sources[next->number];
    else journal->current = add_source(sources, journal);
  }
  give_to(&sources->items[journal->current], journal->partial + given, offset - given);
  drop_first(&journal->partial, &journal->partial_size, offset);
}

static void give_up(Sources *sources, Journal *journal) {
  for (size_t i = 0; i < journal->source_count; i++) sources->items[journal->sources[i]].alive = false;
  journal->finished = true;
}

static size_t read_connection(Sources *sources, Journal *journal) {
  bool has_ended;
  size_t more = network_receive(journal->connection, &journal->partial, journal->partial_size, &has_ended);
  journal->partial_size += more;
  share_out(sources, journal);
  if (has_ended) {
    close(journal->connection);
    give_up(sources, journal);
  }
  return more;
}

static size_t read_shared(Sources *sources, Journal *journal, bool waiting) {
  JournalFacts facts;
  size_t more =
      journal_read(sources->dir, journal->name, journal->offset, &journal->partial, journal->partial_size, &facts);
  journal->partial_size += more;
  share_out(sources, journal);
  if (heartbeat_is_lost(&journal->listener, facts.stamp, steady_ms()) && waiting) give_up(sources, journal);
  return more;
}

bool sources_read(Sources *sources, bool waiting) {
  bool grew = false;
  journals_visit(sources->dir, note_journal, sources);
  for (Journal *journal = sources->journals; journal < sources->journals + sources->journal_count; journal++) {
    if (journal->finished) continue;
    size_t more = !journal->name         ? read_connection(sources, journal)
                  : sources->dir->shared ? read_shared(sources, journal, waiting)
                                         : read_locked(sources, journal);
    journal->offset += more;
    grew |= more > 0;
  }
  return grew;
}

bool sources_any_alive(const Sources *sources) {
  for (size_t i = 0; i < sources->count; i++)
    if (sources->items[i].alive) return true;
  return false;
}
