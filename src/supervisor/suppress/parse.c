// Reads suppression files. The syntax is that of Valgrind's manual, under "Suppressing errors".
#include "supervisor/base/memory.h"
#include "supervisor/base/words.h"
#include "supervisor/suppress/entry.h"
#include <errno.h>
#include <limits.h>
#include <stdarg.h>

#define BLANKS " \t\r\v\f"
enum { MAX_FILE_BYTES = 64 << 20, MAX_STEPS = 1000, EVERY_LEAK = 15 };

const char *const leak_kind_names[] = {"definite", "indirect", "possible", "reachable"};

static const struct {
  const char *name;
  MemcheckClass class;
  int size;
} memcheck_types[] = {
    {"Addr1", MEMCHECK_ADDR, 1},
    {"Addr2", MEMCHECK_ADDR, 2},
    {"Addr4", MEMCHECK_ADDR, 4},
    {"Addr8", MEMCHECK_ADDR, 8},
    {"Addr16", MEMCHECK_ADDR, 16},
    {"Addr32", MEMCHECK_ADDR, 32},
    {"Addr64", MEMCHECK_ADDR, 64},
    {"Value0", MEMCHECK_COND, 0},
    {"Value1", MEMCHECK_VALUE, 0},
    {"Value2", MEMCHECK_VALUE, 0},
    {"Value4", MEMCHECK_VALUE, 0},
    {"Value8", MEMCHECK_VALUE, 0},
    {"Value16", MEMCHECK_VALUE, 0},
    {"Value32", MEMCHECK_VALUE, 0},
    {"Cond", MEMCHECK_COND, 0},
    {"Jump", MEMCHECK_JUMP, 0},
    {"Param", MEMCHECK_PARAM, 0},
    {"User", MEMCHECK_USER, 0},
    {"Free", MEMCHECK_FREE, 0},
    {"Overlap", MEMCHECK_OVERLAP, 0},
    {"Leak", MEMCHECK_LEAK, 0},
    {"Mempool", MEMCHECK_MEMPOOL, 0},
    {"FishyValue", MEMCHECK_FISHY, 0},
    {"CoreMem", 0, 0},
    {"ReallocZero", 0, 0},
    {"BadAlign", 0, 0},
    {"BadSize", 0, 0},
    {"SizeMismatch", MEMCHECK_FREE, 0},
};

typedef struct {
  const char *path;
  char *rest; // the text not yet read; NULL at the end
  char *line; // the current line, trimmed; NULL at the end
  int number, entry_number;
  char *error;
} Reader;

__attribute__((format(printf, 2, 3))) static bool fail(Reader *reader, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  char *why = xvasprintf(format, arguments);
  va_end(arguments);
  reader->error = xasprintf("%s:%d: %s", reader->path, reader->number, why);
  free(why);
  return false;
}

static char *trim(char *text) {
  text += strspn(text, BLANKS);
  size_t length = strlen(text);
  while (length && strchr(BLANKS, text[length - 1])) length--;
  text[length] = '\0';
  return text;
}

static bool advance(Reader *reader) {
  while (reader->rest && *reader->rest) {
    char *line = reader->rest, *end = line + strcspn(line, "\r\n");
    reader->rest = end + (end[0] == '\r' && end[1] == '\n' ? 2 : *end != '\0');
    *end = '\0';
    reader->number++;
    if (!strncmp(line, "\xEF\xBB\xBF", 3)) line += 3; // on any line, since people join files with cat
    reader->line = trim(line);
    if (*reader->line && *reader->line != '#') return true;
  }
  reader->line = NULL;
  return false;
}

static bool advance_in_entry(Reader *reader) {
  return advance(reader) || fail(reader, "the entry that begins on line %d has no closing '}'", reader->entry_number);
}

static bool line_is(const Reader *reader, const char *text) { return !strcmp(reader->line, text); }

// What follows "key:" on the current line, or NULL.
static char *value_of(const Reader *reader, const char *key) {
  size_t length = strlen(key);
  if (strncmp(reader->line, key, length)) return NULL;
  char *colon = reader->line + length + strspn(reader->line + length, BLANKS);
  return *colon == ':' ? trim(colon + 1) : NULL;
}

static bool read_ranksan_type(Reader *reader, Suppression *entry, const char *type) {
  for (int kind = 0; kind < KIND_COUNT; kind++)
    if (pattern_matches(type, kind_name(kind))) entry->kinds |= 1ULL << kind;
  return entry->kinds || fail(reader, "'%.80s' is no kind of finding; expected one like Ranksan:mpi-buffer", type);
}

static bool read_memcheck_type(Reader *reader, Suppression *entry, const char *type) {
  for (size_t i = 0; i < COUNT_OF(memcheck_types); i++) {
    if (strcmp(type, memcheck_types[i].name)) continue;
    entry->class = memcheck_types[i].class;
    entry->size = memcheck_types[i].size;
    return true;
  }
  return fail(reader, "'%.80s' is no suppression type of Memcheck; expected one like Memcheck:Addr4", type);
}

// "Memcheck,Helgrind:Type". An entry for other tools only is valid whatever its body holds.
static bool read_type(Reader *reader, Suppression *entry, bool *is_ours) {
  char *colon = strchr(reader->line, ':');
  if (!colon || value_of(reader, "fun") || value_of(reader, "obj") || value_of(reader, "src"))
    return fail(reader, "expected 'Tool:Type' after the entry's name, as in Memcheck:Leak, but found '%.80s'",
                reader->line);
  *colon = '\0';
  const char *type = trim(colon + 1);
  *is_ours = true;
  for (char *tools = reader->line, *tool; (tool = strsep(&tools, ","));) {
    tool = trim(tool);
    if (!strcasecmp(tool, "Ranksan")) return read_ranksan_type(reader, entry, type);
    if (!strcasecmp(tool, "Memcheck")) return read_memcheck_type(reader, entry, type);
  }
  *is_ours = false;
  return true;
}

static bool read_leak_kinds(Reader *reader, Suppression *entry, char *list) {
  entry->leaks = 0;
  for (char *word; (word = strsep(&list, ","));) {
    word = trim(word);
    unsigned bits = strcmp(word, "all") ? 0 : EVERY_LEAK;
    for (size_t i = 0; i < COUNT_OF(leak_kind_names); i++)
      if (!strcmp(word, leak_kind_names[i])) bits = 1U << i;
    if (!bits && strcmp(word, "none"))
      return fail(reader, "'%.80s' is no leak kind; expected definite, indirect, possible, reachable or all", word);
    entry->leaks |= bits;
  }
  return true;
}

static bool parse_step(const Reader *reader, Step *step) {
  *step = (Step){STEP_ANY_FRAMES, reader->line, 0};
  if (line_is(reader, "...")) return true;
  static const char *const keys[] = {[STEP_FUNCTION] = "fun", [STEP_OBJECT] = "obj", [STEP_SOURCE] = "src"};
  for (step->kind = 0; step->kind < COUNT_OF(keys); step->kind++)
    if ((step->pattern = value_of(reader, keys[step->kind]))) return true;
  return false;
}

// The line between the type and the stack, which only some types have.
static bool read_extra_line(Reader *reader, Suppression *entry) {
  char *leak_kinds = value_of(reader, "match-leak-kinds");
  Step step;
  if (entry->class == MEMCHECK_PARAM || entry->class == MEMCHECK_FISHY) {
    if (line_is(reader, "}") || parse_step(reader, &step))
      return fail(reader, "expected the argument that the entry is about, as in write(buf)");
    const char *routine = reader->line + (starts_with(reader->line, "socketcall.") ? strlen("socketcall.") : 0);
    entry->routine = xstrndup(routine, strcspn(routine, "("));
  } else if (leak_kinds && (entry->class == MEMCHECK_LEAK || entry->kinds & 1ULL << KIND_MEMORY_LEAK)) {
    if (!read_leak_kinds(reader, entry, leak_kinds)) return false;
  } else return true;
  return advance_in_entry(reader);
}

static bool read_step(Reader *reader, Suppression *entry) {
  Step step;
  if (!parse_step(reader, &step))
    return fail(reader, "expected 'fun:', 'obj:', 'src:', '...' or '}', but found '%.80s'", reader->line);
  if (entry->step_count == MAX_STEPS) return fail(reader, "an entry can have at most %d frames", MAX_STEPS);
  char *colon = step.kind == STEP_SOURCE ? strrchr(step.pattern, ':') : NULL, *end;
  if (colon) {
    long line = strtol(colon + 1, &end, 10);
    if (*end || line < 1 || line > INT_MAX) return fail(reader, "'%.80s' is no line number", colon + 1);
    step.line = (int)line;
    *colon = '\0';
  }
  step.pattern = xstrdup(trim(step.pattern));
  APPEND(entry->steps, entry->step_count, step);
  return true;
}

static bool read_entry(Reader *reader, Suppression *entry) {
  bool is_ours = false, has_frame = false;
  reader->entry_number = reader->number;
  if (!line_is(reader, "{")) return fail(reader, "expected '{' on a line of its own, but found '%.80s'", reader->line);
  if (!advance_in_entry(reader)) return false;
  if (line_is(reader, "}")) return fail(reader, "the entry is empty");
  entry->name = xstrdup(reader->line);
  if (!advance_in_entry(reader) || !read_type(reader, entry, &is_ours) || !advance_in_entry(reader)) return false;
  if (is_ours && !read_extra_line(reader, entry)) return false;
  while (!line_is(reader, "}")) {
    if ((is_ours && !read_step(reader, entry)) || !advance_in_entry(reader)) return false;
    has_frame |= !is_ours || entry->steps[entry->step_count - 1].kind != STEP_ANY_FRAMES;
  }
  return has_frame || !is_ours || fail(reader, "the entry needs a 'fun:', 'obj:' or 'src:' line; 'fun:*' matches all");
}

static void free_entry(Suppression *entry) {
  for (size_t i = 0; i < entry->step_count; i++) free(entry->steps[i].pattern);
  free(entry->steps);
  free(entry->name);
  free(entry->routine);
}

// Returns why the file cannot be used, or NULL. It may be a pipe, so its size is not known beforehand.
static const char *read_text(const char *path, char **text) {
  FILE *file = fopen(path, "re");
  if (!file) return strerror(errno);
  *text = xmalloc(MAX_FILE_BYTES + 1); // pages that the file does not fill are never touched
  size_t size = fread(*text, 1, MAX_FILE_BYTES, file);
  const char *why = ferror(file) ? strerror(errno) : NULL;
  fclose(file);
  (*text)[size] = '\0';
  if (strlen(*text) < size) return "it is binary or UTF-16; save it as UTF-8 text";
  return size == MAX_FILE_BYTES ? "it is larger than 64 MB" : why;
}

char *suppressions_load(Suppressions *set, const char *path) {
  char *text = NULL;
  const char *why = read_text(path, &text);
  Reader reader = {.path = path, .rest = text};
  if (why) reader.error = xasprintf("cannot read the suppression file %s: %s", path, why);
  while (!reader.error && advance(&reader)) {
    Suppression entry = {.leaks = EVERY_LEAK};
    if (read_entry(&reader, &entry) && (entry.kinds || entry.class)) {
      APPEND(set->entries, set->count, entry);
      index_add(set, set->count - 1);
    } else free_entry(&entry);
  }
  free(text);
  return reader.error;
}

Suppressions *suppressions_new(void) { return XCNEW(Suppressions); }

void suppressions_free(Suppressions *set) {
  if (!set) return;
  for (size_t i = 0; i < set->count; i++) free_entry(&set->entries[i]);
  free(set->entries);
  if (set->index) splay_tree_delete(set->index);
  free(set);
}
