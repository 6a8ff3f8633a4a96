#include "supervisor/file_races/accesses.h"

FileRaces *file_races_new(void) {
  FileRaces *races = XNEW(FileRaces);
  *races = (FileRaces){.streams = map_new(NULL), .by_identity = map_new(NULL)};
  return races;
}

static Stream *stream_of(FileRaces *races, const Entry *entry) {
  uint64_t key = (uint64_t)entry->rank << 32 | (uint32_t)entry->pid;
  Stream *stream = map_get(races->streams, key);
  if (stream) return stream;
  stream = XNEW(Stream);
  *stream =
      (Stream){entry->rank, entry->pid, .stacks = map_new(NULL), .openings = map_new(NULL), .signs = map_new(NULL)};
  map_put(races->streams, key, stream);
  return stream;
}

static ItemWords *keep_words(const FileItem *item) {
  ItemWords *kept = xmalloc(sizeof *kept + item->words * sizeof(uint64_t));
  kept->count = item->words;
  memcpy(kept->words, item + 1, item->words * sizeof(uint64_t));
  return kept;
}

static bool add_opening(FileRaces *races, Stream *stream, const FileItem *item, size_t size) {
  const FileOpening *facts = (const FileOpening *)(item + 1);
  if (size <= sizeof *facts || ((const char *)facts)[size - 1] || !map_get(stream->stacks, facts->stack)) return false;
  File *file = map_get(races->by_identity, facts->file);
  if (!file) {
    file = XNEW(File);
    *file = (File){.path = xstrdup((const char *)(facts + 1)), .own_sign = facts->own_sign};
    map_put(races->by_identity, facts->file, file);
    APPEND(races->files, races->file_count, file);
  }
  Opening *opening = XNEW(Opening);
  *opening = (Opening){file, stream, map_get(stream->stacks, facts->stack)};
  map_put(stream->openings, item->id, opening);
  return true;
}

static bool add_run(const Stream *stream, const Opening *opening, const FileRun *run) {
  FileAccess access = {*run, opening, map_get(stream->stacks, run->stack), stream->clock, stream->seen};
  if (!access.stack || !access.clock || run->kind >= FILE_ACCESS_KINDS || run->start < 0 || run->end < run->start)
    return false;
  File *file = opening->file;
  if (run->start < run->end) APPEND(file->accesses, file->count, access);
  file->is_shared |= file->count && file->accesses->opening->stream->rank != stream->rank;
  file->is_changed |= run->kind == FILE_WRITES || run->kind == FILE_TRUNCATES;
  return true;
}

static void add_sign(Stream *stream, const FileSign *sign) {
  if (sign->serial > (uintptr_t)map_get(stream->signs, sign->sign))
    map_put(stream->signs, sign->sign, (void *)(uintptr_t)sign->serial);
}

static bool add_item(FileRaces *races, Stream *stream, const FileItem *item) {
  size_t size = item->words * sizeof(uint64_t);
  const Opening *opening = item->type >= FILE_ITEM_RUN ? map_get(stream->openings, item->id) : NULL;
  switch ((FileItemType)item->type) {
  case FILE_ITEM_STACK:
    if (item->words <= MAX_FRAMES) map_put(stream->stacks, item->id, keep_words(item));
    return item->words <= MAX_FRAMES;
  case FILE_ITEM_OPENING: return add_opening(races, stream, item, size);
  case FILE_ITEM_CLOCK: stream->clock = keep_words(item); return true;
  case FILE_ITEM_SEEN: stream->seen = keep_words(item); return true;
  case FILE_ITEM_RUN:
    return opening && size == sizeof(FileRun) && add_run(stream, opening, (const FileRun *)(item + 1));
  case FILE_ITEM_SIGN:
    if (size == sizeof(FileSign)) add_sign(stream, (const FileSign *)(item + 1));
    return size == sizeof(FileSign);
  case FILE_ITEM_CUT:
    if (opening) opening->file->is_cut = true;
    return opening;
  }
  return false;
}

bool file_races_add(FileRaces *races, const Entry *entry) {
  if (entry->rank < 0 || entry->rank >= MAX_RANKS || entry->size % sizeof(FileItem)) return false;
  Stream *stream = stream_of(races, entry);
  const FileItem *item = (const FileItem *)entry_body(entry), *end = item + entry->size / sizeof *item;
  for (; item < end; item += 1 + item->words)
    if (item->words >= end - item || !add_item(races, stream, item)) return false;
  return true;
}
