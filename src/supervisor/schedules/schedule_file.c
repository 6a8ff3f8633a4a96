#include "supervisor/schedules/schedule_file.h"
#include "supervisor/base/memory.h"
#include "supervisor/base/words.h"
#include "supervisor/protocol/decode.h"
#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>

#define MAGIC "ranksan-schedule"
#define BYTE_ORDER_MARK "\xef\xbb\xbf"
enum { VERSION = 1, MOST_WORDS = 5, LONGEST_LINE = 4096 };

uint64_t choice_key(int rank, ChoiceName name) {
  return hash_words(hash_words(name.offset, (uint64_t)rank), (uint64_t)(uint32_t)name.tag << 32 | name.occurrence);
}

void program_digest(const char *path, char digest[DIGEST_TEXT]) {
  static unsigned char bytes[1 << 16];
  unsigned crc = UINT32_MAX;
  FILE *in = fopen(path, "re");
  for (size_t size; in && (size = fread(bytes, 1, sizeof bytes, in));) crc = xcrc32(bytes, (int)size, crc);
  if (in) fclose(in);
  snprintf(digest, DIGEST_TEXT, "%08x", crc);
}

void schedule_free(Schedule *schedule) {
  for (size_t i = 0; i < schedule->part_count; i++) free(schedule->parts[i].choices);
  free(schedule->parts);
  *schedule = (Schedule){0};
}

char *schedule_write(const Schedule *schedule, const char *path) {
  FILE *out = fopen(path, "we");
  if (!out) return xasprintf("cannot write %s: %s", path, strerror(errno));
  fprintf(out, MAGIC " %d\n# match CALL TAG OCCURRENCE SOURCE-OR-INDEX\nranks %d\nmilliseconds %" PRId64 "\n", VERSION,
          schedule->ranks, schedule->duration_ms);
  for (const RankSchedule *part = schedule->parts; part < schedule->parts + schedule->part_count; part++) {
    fprintf(out, "rank %d %s\n", part->rank, part->program);
    for (const ForcedChoice *each = part->choices; each < part->choices + part->count; each++)
      fprintf(out, "match %#" PRIx64 " %d %u %" PRId64 "\n", each->name.offset, each->name.tag, each->name.occurrence,
              each->value);
  }
  fputs("end\n", out);
  bool failed = ferror(out);
  return fclose(out) || failed ? xasprintf("cannot write %s: %s", path, strerror(errno)) : NULL;
}

// ---- Reading. Each function returns NULL, or what is wrong with the line. ----

typedef struct {
  Schedule *schedule;
  Map seen; // ranks and choices
  bool has_begun, has_ended;
} Reader;

static const char *read_rank(Reader *reader, char **words) {
  Schedule *schedule = reader->schedule;
  RankSchedule part = {0};
  if (!parse_number(words[1], 0, schedule->ranks - 1, &part.rank)) return "the rank is not one of the job's";
  if (strlen(words[2]) != DIGEST_TEXT - 1) return "the program's checksum is not 8 digits";
  if (!set_add(reader->seen, (uint64_t)part.rank)) return "this rank is listed twice";
  memcpy(part.program, words[2], DIGEST_TEXT);
  APPEND(schedule->parts, schedule->part_count, part);
  return NULL;
}

static const char *read_match(Reader *reader, char **words) {
  if (!reader->schedule->part_count) return "a match comes before any rank";
  RankSchedule *part = &reader->schedule->parts[reader->schedule->part_count - 1];
  char *end;
  int tag = CHOICE_ANY_TAG, occurrence, value;
  uint64_t offset = strtoull(words[1], &end, 16);
  if (*end || (strcmp(words[2], "-1") && !parse_number(words[2], 0, INT_MAX, &tag)) ||
      !parse_number(words[3], 0, INT_MAX, &occurrence) || !parse_number(words[4], 0, INT_MAX, &value))
    return "a match needs an offset and three numbers";
  ForcedChoice choice = {{offset, tag, (uint32_t)occurrence}, value};
  if (!set_add(reader->seen, choice_key(part->rank, choice.name))) return "this match is listed twice";
  APPEND(part->choices, part->count, choice);
  return NULL;
}

static const char *read_line(Reader *reader, char *line) {
  char *words[MOST_WORDS + 1], *rest;
  size_t count = 0;
  line[strcspn(line, "#")] = '\0';
  while (count <= MOST_WORDS && (words[count] = strtok_r(count ? NULL : line, " \t\r", &rest))) count++;
  int number;
  if (!count) return NULL;
  if (!reader->has_begun) {
    reader->has_begun = count == 2 && !strcmp(words[0], MAGIC);
    if (!reader->has_begun) return "this is no schedule file of ranksan's";
    return parse_number(words[1], VERSION, VERSION, &number) ? NULL : "this ranksan reads only version 1 of the format";
  }
  if (reader->has_ended) return "there is more after 'end'";
  if (count == 3 && !strcmp(words[0], "rank")) return read_rank(reader, words);
  if (count == 5 && !strcmp(words[0], "match")) return read_match(reader, words);
  if (count == 1 && !strcmp(words[0], "end")) reader->has_ended = true;
  else if (count == 2 && !strcmp(words[0], "ranks") && parse_number(words[1], 0, MAX_RANKS, &number))
    reader->schedule->ranks = number;
  else if (count == 2 && !strcmp(words[0], "milliseconds") && parse_number(words[1], 0, INT_MAX, &number))
    reader->schedule->duration_ms = number;
  else return "this line is not understood";
  return NULL;
}

// False at the end of the file. A line may end in LF, CR or both.
static bool next_line(FILE *in, char line[LONGEST_LINE], const char **fault) {
  size_t length = 0;
  int c;
  while (!*fault && (c = getc(in)) != EOF && c != '\n' && c != '\r') {
    if (!c) *fault = "this is no text in UTF-8; is it saved as UTF-16?";
    else if (length + 1 == LONGEST_LINE) *fault = "this line is too long";
    else line[length++] = (char)c;
  }
  line[length] = '\0';
  int next = !*fault && c == '\r' ? getc(in) : '\n';
  if (next != '\n') ungetc(next, in);
  return *fault || length || c != EOF;
}

char *schedule_read(Schedule *schedule, const char *path) {
  *schedule = (Schedule){0};
  FILE *in = fopen(path, "re");
  if (!in) return xasprintf("cannot read %s: %s", path, strerror(errno));
  Reader reader = {.schedule = schedule, .seen = map_new(NULL)};
  const char *fault = NULL;
  unsigned number = 0;
  for (char line[LONGEST_LINE]; !fault && next_line(in, line, &fault); number++)
    fault = fault ?: read_line(&reader, line + (starts_with(line, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0));
  char *problem = ferror(in)          ? xasprintf("cannot read %s: %s", path, strerror(errno))
                  : fault             ? xasprintf("%s:%u: %s", path, number, fault)
                  : !reader.has_begun ? xasprintf("%s is empty, and no schedule file", path)
                  : !reader.has_ended ? xasprintf("%s is cut short: its last line should be 'end'", path)
                                      : NULL;
  fclose(in);
  splay_tree_delete(reader.seen);
  return problem;
}
