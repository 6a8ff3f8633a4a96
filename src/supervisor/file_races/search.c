// The times of the clocks rise along every chain of messages, so sorting by them puts each access after all that it
// knows of. One pass then compares each access with the latest write of its bytes, and a backward pass with the next.
#include "supervisor/file_races/accesses.h"
#include "supervisor/report/stack.h"

enum { TRUNCATIONS_KEPT = 8 }; // the nearest, of different ranks

// Bytes that one access was the last to write. A map holds them by their start.
typedef struct {
  int64_t end;
  const FileAccess *writer;
} Extent;

typedef struct {
  const File *file;
  const FileRaceVisitor *visitor;
  Map reported; // pairs of openings
  Map extents;
  const FileAccess *truncations[TRUNCATIONS_KEPT];
} Search;

static int rank_of(const FileAccess *access) { return access->opening->stream->rank; }
static bool is_read(const FileAccess *access) { return access->run.kind <= FILE_READS_BLOCKS; }

// ---- One pair ----

static bool precedes(const File *file, const FileAccess *a, const FileAccess *b) {
  for (size_t i = 0; i + 1 < b->clock->count; i += 2) {
    int64_t rank = (int64_t)b->clock->words[i], time = (int64_t)b->clock->words[i + 1];
    if ((rank == rank_of(a) || rank == FILE_EVERY_RANK) && time >= a->run.time) return true;
  }
  // That a file exists says nothing of what has been written to it.
  for (size_t i = 0; b->seen && i < b->seen->count; i++)
    if (b->seen->words[i] != file->own_sign &&
        (uintptr_t)map_get(a->opening->stream->signs, b->seen->words[i]) > a->run.serial)
      return true;
  return false;
}

static bool conflicts(const FileAccess *access, const FileAccess *writer) {
  const FileRun *a = &access->run, *b = &writer->run;
  if (rank_of(access) == rank_of(writer) || a->end <= b->start || b->end <= a->start) return false;
  return a->kind != FILE_READS_BLOCKS || (b->start <= a->start && a->end <= b->end);
}

static RawStack raw_stack(const ItemWords *words) {
  RawStack stack = {.count = (uint32_t)words->count};
  memcpy(stack.code, words->words, words->count * sizeof(CodeRef));
  return stack;
}

static const char *verb_of(const FileAccess *access) {
  static const char *const verbs[FILE_ACCESS_KINDS] = {"reads", "reads", "writes", "appends to", "truncates"};
  return verbs[access->run.kind];
}

static bool are_equal(const ItemWords *a, const ItemWords *b) {
  return a->count == b->count && !memcmp(a->words, b->words, a->count * sizeof *a->words);
}

static void relate(Record *record, Label label, const FileAccess *access, const ItemWords *stack) {
  record->related[record->finding.related++] = (RawRelated){
      {.label = label, .rank = rank_of(access), .number = rank_of(access)}, raw_stack(stack), verb_of(access)};
}

static void relate_access(const Search *search, Record *record, const FileAccess *access) {
  RawStack raw = raw_stack(access->stack);
  Stack stack = stack_whole(search->visitor->symbols, &raw);
  bool is_at_exit = false;
  for (const SourceFrame *frame = stack.frames; frame < stack.frames + stack.count; frame++)
    is_at_exit |= frame->role == MODULE_LIBC && frame->function && !strcmp(frame->function, "exit");
  stack_free(&stack);
  if (is_at_exit) relate(record, LABEL_FILE_ACCESSED_AT_EXIT, access, &(ItemWords){0});
  else relate(record, LABEL_FILE_ACCESSED, access, access->stack);
}

// The finding stands where the file is opened: buffered bytes may be written from anywhere, and after main has ended.
static void report(const Search *search, const FileAccess *a, const FileAccess *b) {
  int64_t start = a->run.start > b->run.start ? a->run.start : b->run.start;
  int64_t end = a->run.end < b->run.end ? a->run.end : b->run.end;
  Fault fault = is_read(a)                      ? FAULT_FILE_READ_WHILE_CHANGED
                : b->run.kind == FILE_TRUNCATES ? FAULT_FILE_TRUNCATED_UNDER_WRITER
                                                : FAULT_FILE_WRITTEN_BY_BOTH;
  Record record = {RECORD_FINDING, .finding = {.fault = fault, .numbers = {rank_of(a), rank_of(b), start, end - start}},
                   .stack = raw_stack(a->opening->stack), .texts = {verb_of(a), verb_of(b), search->file->path}};
  relate_access(search, &record, a);
  if (!are_equal(b->opening->stack, a->opening->stack) && !are_equal(b->opening->stack, b->stack))
    relate(&record, LABEL_FILE_OPENED, b, b->opening->stack);
  relate_access(search, &record, b);
  search->visitor->race(search->visitor->context, &record, rank_of(a), a->opening->stream->pid);
}

static void compare(const Search *search, const FileAccess *access, const FileAccess *writer) {
  if (!conflicts(access, writer) || precedes(search->file, writer, access) || precedes(search->file, access, writer))
    return;
  if (set_add(search->reported, hash_mix((uintptr_t)access->opening) + hash_mix((uintptr_t)writer->opening)))
    report(search, access, writer);
}

// ---- The latest writers ----

static Extent *extent_of(splay_tree_node node) { return (Extent *)node->value; }
static splay_tree_node extent_after(Map extents, int64_t offset) { return splay_tree_successor(extents, offset); }

// The extent that holds `offset`, or else the next.
static splay_tree_node extent_from(Map extents, int64_t offset) {
  splay_tree_node node = splay_tree_predecessor(extents, (uint64_t)offset + 1);
  return node && extent_of(node)->end > offset ? node : extent_after(extents, offset);
}

static void add_extent(Map extents, int64_t start, Extent extent) {
  map_put(extents, start, xmemdup(&extent, sizeof extent, sizeof extent));
}

static void overwrite(Map extents, const FileAccess *writer) {
  int64_t start = writer->run.start, end = writer->run.end;
  for (splay_tree_node node; (node = extent_from(extents, start)) && (int64_t)node->key < end;) {
    Extent old = *extent_of(node);
    if ((int64_t)node->key < start) extent_of(node)->end = start;
    else splay_tree_remove(extents, node->key);
    if (old.end > end) add_extent(extents, end, old);
  }
  add_extent(extents, start, (Extent){end, writer});
}

static void keep_truncation(Search *search, const FileAccess *access) {
  for (size_t i = 0, rank = (size_t)rank_of(access); i < TRUNCATIONS_KEPT && access; i++) {
    const FileAccess *older = search->truncations[i];
    search->truncations[i] = access;
    access = older && (size_t)rank_of(older) != rank ? older : NULL;
  }
}

// Truncations do not race with each other, nor appends with anything else.
static void visit(Search *search, const FileAccess *access) {
  const FileRun *run = &access->run;
  if (run->kind == FILE_TRUNCATES) {
    keep_truncation(search, access);
    return;
  }
  for (splay_tree_node node = run->kind == FILE_APPENDS ? NULL : extent_from(search->extents, run->start);
       node && (int64_t)node->key < run->end; node = extent_after(search->extents, (int64_t)node->key))
    compare(search, access, extent_of(node)->writer);
  for (size_t i = 0; i < TRUNCATIONS_KEPT && search->truncations[i]; i++)
    compare(search, access, search->truncations[i]);
  if (run->kind == FILE_WRITES) overwrite(search->extents, access);
}

static int by_time(const void *x, const void *y) {
  const FileAccess *a = x, *b = y;
  if (a->run.time != b->run.time) return a->run.time < b->run.time ? -1 : 1;
  if (rank_of(a) != rank_of(b)) return rank_of(a) - rank_of(b);
  return (a->run.serial > b->run.serial) - (a->run.serial < b->run.serial);
}

static void free_extent(splay_tree_value extent) { free((void *)extent); }

static void search_file(File *file, const FileRaceVisitor *visitor) {
  qsort(file->accesses, file->count, sizeof *file->accesses, by_time);
  Map reported = map_new(NULL);
  for (int backward = 0; backward < 2; backward++) {
    Search search = {file, visitor, reported, .extents = map_new(free_extent)};
    for (size_t i = 0; i < file->count; i++) visit(&search, &file->accesses[backward ? file->count - 1 - i : i]);
    splay_tree_delete(search.extents);
  }
  splay_tree_delete(reported);
  if (!file->is_cut) return;
  char *why = xasprintf("ranks share %s in too many pieces, so only the first were searched for races", file->path);
  visitor->gap(visitor->context, why);
  free(why);
}

void file_races_search(FileRaces *races, const FileRaceVisitor *visitor) {
  for (size_t i = 0; i < races->file_count; i++)
    if (races->files[i]->is_shared && races->files[i]->is_changed) search_file(races->files[i], visitor);
}
