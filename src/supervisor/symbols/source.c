// The text of source files.
#include "supervisor/symbols/image.h"
#include <libiberty/libiberty.h>
#include <search.h>
#include <string.h>
#include <sys/stat.h>

enum { MAX_SOURCE_BYTES = 32 << 20 };

typedef struct {
  const char *path;
  const char **lines;
  size_t count;
} Source;

static void split_lines(Symbols *symbols, Source *source, char *text, size_t size) {
  size_t room = 1;
  for (size_t i = 0; i < size; i++) room += text[i] == '\n';
  source->lines = symbols_alloc(symbols, room * sizeof *source->lines);
  char *end = text + size;
  if (!strncmp(text, "\xEF\xBB\xBF", 3)) text += 3;
  while (text < end) {
    char *line_end = memchr(text, '\n', (size_t)(end - text));
    if (!line_end) line_end = end;
    *line_end = '\0';
    if (line_end > text && line_end[-1] == '\r') line_end[-1] = '\0';
    source->lines[source->count++] = text;
    text = line_end + 1;
  }
}

static void read_source(Symbols *symbols, Source *source) {
  struct stat status;
  // A relative name belongs to the folder where the compiler ran, not to ours. A device or FIFO could block.
  if (source->path[0] != '/' || stat(source->path, &status) || !S_ISREG(status.st_mode) ||
      status.st_size > MAX_SOURCE_BYTES)
    return;
  FILE *file = fopen(source->path, "re");
  if (!file) return;
  char *text = symbols_alloc(symbols, (size_t)status.st_size + 1);
  split_lines(symbols, source, text, fread(text, 1, (size_t)status.st_size, file));
  fclose(file);
}

const char *symbols_unread_source(const Symbols *symbols) { return symbols->unread_source; }

static int compare_sources(const void *a, const void *b) {
  return strcmp(((const Source *)a)->path, ((const Source *)b)->path);
}

const char *symbols_source_line(Symbols *symbols, const char *file, int line) {
  if (!file || line < 1) return NULL;
  Source **found = tfind(&(Source){.path = file}, &symbols->sources, compare_sources);
  Source *source = found ? *found : symbols_alloc(symbols, sizeof *source);
  if (!found) {
    source->path = symbols_keep(symbols, xstrdup(file));
    read_source(symbols, source);
    tsearch(source, &symbols->sources, compare_sources);
  }
  return (size_t)line <= source->count ? source->lines[line - 1] : NULL;
}
