#include "runtime/base/mappings.h"
#include <fcntl.h>
#include <linux/limits.h>
#include <sys/mman.h>

uintptr_t read_hexadecimal(const char **text) {
  uintptr_t value = 0;
  for (char digit; (digit = **text), (digit >= '0' && digit <= '9') || (digit >= 'a' && digit <= 'f'); ++*text)
    value = value << 4 | (uintptr_t)(digit <= '9' ? digit - '0' : digit - 'a' + 10);
  return value;
}

// start-end rwxp offset device inode name
static Mapping parse(const char *line) {
  uintptr_t start = read_hexadecimal(&line);
  line++;
  uintptr_t end = read_hexadecimal(&line);
  Mapping mapping = {{start, end - start}, .shared = line[4] == 's'};
  mapping.protection =
      (line[1] == 'r' ? PROT_READ : 0) | (line[2] == 'w' ? PROT_WRITE : 0) | (line[3] == 'x' ? PROT_EXEC : 0);
  for (unsigned field = 0; field <= 4; field++) {
    while (field && *line && *line != ' ') line++;
    while (*line == ' ') line++;
  }
  mapping.name = line;
  return mapping;
}

bool mappings_visit(bool (*visit)(const Mapping *mapping, void *argument), void *argument) {
  char text[2 * PATH_MAX] = "";
  long file = open_briefly("/proc/thread-self/maps", O_RDONLY), size = 0;
  bool wanted = true;
  for (size_t kept = 0; wanted && (size = RAW_SYSCALL(SYS_read, file, text + kept, sizeof text - kept)) > 0;) {
    char *line = text, *end = text + kept + size;
    for (char *newline; wanted && (newline = memchr(line, '\n', (size_t)(end - line))); line = newline + 1) {
      *newline = '\0';
      Mapping mapping = parse(line);
      wanted = visit(&mapping, argument);
    }
    memmove(text, line, kept = (size_t)(end - line));
  }
  RAW_SYSCALL(SYS_close, file);
  return size >= 0;
}

static bool find(const Mapping *mapping, void *argument) {
  Mapping *found = argument;
  bool holds = range_holds(mapping->range, found->range.start);
  if (holds) *found = (Mapping){mapping->range, mapping->protection, mapping->shared, ""};
  return !holds && mapping->range.start < found->range.start;
}

Mapping mapping_holding(uintptr_t address) {
  Mapping found = {.range = {address, 0}, .name = ""};
  if (!mappings_visit(find, &found)) rs_fail("/proc/thread-self/maps cannot be read");
  return found;
}
