// libraries: supervisor
#include "expect.h"
#include "supervisor/base/memory.h"
#include "supervisor/suppress/entry.h"
#include <fnmatch.h>
#include <sys/mman.h>
#include <unistd.h>

static const SourceFrame frames[] = {
    {.function = "grid::at(int)", .mangled = "_ZN4grid2atEi", .declared = "at", .module = "/opt/app", .inlined = true},
    {.function = "step", .mangled = "step", .file = "/src/step.c", .line = 12, .module = "/opt/app"},
    {.module = "/opt/lib[x].so"},
    {.function = "main", .mangled = "main", .module = "/opt/app"},
    {.function = "__libc_start_call_main", .mangled = "__libc_start_call_main", .module = "/lib/libc.so.6"},
};
static const int64_t size_four[FINDING_NUMBERS] = {4};

#define SUSPECT(kind, fault, leak, routine) \
  { \
    KIND_##kind, leak, frames, COUNT_OF(frames), FAULT_##fault, size_four, (char *[]) { routine } \
  }
static const Suspect load = SUSPECT(INVALID_READ, READ_FREED, 0, "the program");
static const Suspect copy = SUSPECT(INVALID_WRITE, WRITE_FREED, 0, "memmove");
static const Suspect branch = SUSPECT(UNINIT_USE, UNDEFINED_BRANCH, 0, "");
static const Suspect send = SUSPECT(UNINIT_USE, UNDEFINED_MEMORY, 0, "sendto");
static const Suspect request = SUSPECT(UNINIT_USE, UNDEFINED_ARGUMENT, 0, "malloc");
static const Suspect lost = SUSPECT(MEMORY_LEAK, LEAK, LEAK_DEFINITE, "");
static const Suspect freed = SUSPECT(INVALID_FREE, DOUBLE_FREE, 0, "free");
static const Suspect buffer = SUSPECT(MPI_BUFFER_TYPE, VARIABLE_TYPE, 0, "MPI_Send");
static const Suspect *const suspects[] = {&load, &copy, &branch, &send, &lost, &freed, &buffer};

static char *load_text(Suppressions *set, const char *text, size_t size) {
  int file = memfd_create("suppressions", 0);
  EXPECT_EQUAL(write(file, text, size), size);
  char *path = xasprintf("/proc/self/fd/%d", file), *error = suppressions_load(set, path);
  free(path);
  close(file);
  return error;
}

static bool file_hides(const char *text, const Suspect *suspect) {
  Suppressions *set = suppressions_new();
  char *error = load_text(set, text, strlen(text));
  EXPECT_THAT(!error, "%s in\n%s", error, text);
  bool hidden = suppressions_match(set, suspect);
  suppressions_free(set);
  return hidden;
}

static void test_matching(void) {
  static const struct {
    const Suspect *suspect;
    bool hidden;
    const char *body;
  } rows[] = {
      {&load, true, "Memcheck:Addr4\nfun:_ZN4grid2atEi\nfun:step"},
      {&load, true, "Memcheck:Addr4\nfun:at\nsrc:step.c:12\nobj:/opt/lib[x].so\nfun:main\nfun:(below main)"},
      {&load, true, "Helgrind,Memcheck:Addr4\nfun:grid::at(*)\n...\nfun:???\n...\nfun:ma?n"},
      {&load, true, "Ranksan:invalid-*\n...\nsrc:/src/*.c"},
      {&load, false, "Memcheck:Addr8\nfun:*"},
      {&load, false, "Memcheck:Addr4\nfun:step"},
      {&load, false, "Memcheck:Addr4\n...\nsrc:step.c:13"},
      {&load, false, "Memcheck:Addr4\n...\nfun:main\nfun:step"},
      {&load, false, "Memcheck:Addr4\nfun:memcpy"},
      {&load, false, "drd:ConflictingAccess\nwhatever it likes"},
      {&copy, true, "Memcheck:Addr1\nfun:memcpy@@GLIBC_2.14\nfun:at"},
      {&copy, false, "Memcheck:Addr1\nfun:strcpy\nfun:at"},
      {&branch, true, "Memcheck:Cond\nobj:*/app"},
      {&branch, false, "Memcheck:Value8\nobj:*/app"},
      {&branch, false, "Memcheck:Cond\nfun:strlen"},
      {&send, true, "Memcheck:Param\nsocketcall.sendto(msg)\n...\nfun:step"},
      {&send, false, "Memcheck:Param\nwrite(buf)\n...\nfun:step"},
      {&request, false, "Memcheck:FishyValue\nmalloc(size)\nfun:malloc\nfun:at"},
      {&lost, true, "Memcheck:Leak\nfun:*alloc\nfun:at"},
      {&lost, true, "Memcheck:Leak\nmatch-leak-kinds: possible, definite\nfun:malloc\nfun:realloc\n...\nfun:main"},
      {&lost, true, "Memcheck:Leak\nobj:*/vgpreload_memcheck-amd64-linux.so\nfun:at"},
      {&lost, false, "Memcheck:Leak\nmatch-leak-kinds: reachable\nfun:_Znwm\nfun:at"},
      {&lost, false, "Memcheck:Leak\nfun:malloc\nfun:step"},
      {&freed, true, "Memcheck:Free\nfun:free\nfun:at"},
      {&buffer, true, "Ranksan:mpi-buffer-type\nfun:MPI_Send\n...\nfun:step"},
      {&buffer, false, "Ranksan:mpi-buffer-type\nfun:MPI_Recv\n...\nfun:step"},
      {&buffer, false, "Ranksan:mpi-buffer\nfun:*"},
  };
  for (size_t i = 0; i < COUNT_OF(rows); i++) {
    char *text = concat("{\nname\n", rows[i].body, "\n}\n", NULL);
    EXPECT_THAT(file_hides(text, rows[i].suspect) == rows[i].hidden, "wrong verdict on\n%s", text);
    free(text);
  }
}

static const char untidy[] = "\xEF\xBB\xBF# caf\xE9\r\n\r\n\t{ \r\n  r\xC3\xA9seau\r\n Memcheck : Leak\r\n # why\r\n"
                             "match-leak-kinds:all\r\n\tfun: malloc \r\n ...\r\n src:step.c:12\r\n}";

static void test_errors_name_their_line(void) {
  static const char *const rows[][2] = {
      {"\nfun:main\n", ":2: expected '{'"},
      {"{\nMemcheck:Leak\nfun:main\n}\n", ":3: expected 'Tool:Type'"},
      {"{\nname\nMemcheck:Addr3\nfun:main\n}\n", ":3: 'Addr3' is no suppression type"},
      {"{\nname\nRanksan:leak\nfun:main\n}\n", ":3: 'leak' is no kind"},
      {"{\nname\nMemcheck:Leak\nmatch-leak-kinds: lost\nfun:main\n}\n", ":4: 'lost' is no leak kind"},
      {"{\r\nname\r\nMemcheck:Cond\r\nfunc:main\r\n}\r\n", ":4: expected 'fun:'"},
      {"{\nname\nMemcheck:Param\nfun:write\n}\n", ":4: expected the argument"},
      {"{\nname\nMemcheck:Cond\nsrc:a.c:x\n}\n", ":4: 'x' is no line number"},
      {"{\nname\nMemcheck:Cond\n...\n}\n", ":5: the entry needs"},
      {"#\n{\nname\nMemcheck:Cond\nfun:main\n", ":5: the entry that begins on line 2"},
  };
  Suppressions *set = suppressions_new();
  for (size_t i = 0; i < COUNT_OF(rows); i++) {
    char *error = load_text(set, rows[i][0], strlen(rows[i][0]));
    EXPECT_THAT(error && strstr(error, rows[i][1]), "wanted \"%s\", got \"%s\"", rows[i][1], error ?: "");
    free(error);
  }
  char *error = load_text(set, "\xFF\xFE{\0\n\0", 6);
  EXPECT(error && strstr(error, "UTF-16"));
  free(error);
  suppressions_free(set);
}

static void random_text(char *text, size_t room, const char *alphabet) {
  size_t length = random() % room;
  for (size_t i = 0; i < length; i++) text[i] = alphabet[random() % strlen(alphabet)];
  text[length] = '\0';
}

static void test_patterns_agree_with_fnmatch(void) {
  for (int round = 0; round < 100000; round++) {
    char pattern[8], text[8];
    random_text(pattern, sizeof pattern, "ab*?");
    random_text(text, sizeof text, "ab*");
    EXPECT_THAT(pattern_matches(pattern, text) == !fnmatch(pattern, text, 0), "%s against %s", pattern, text);
  }
}

static void test_written_entries_read_back(void) {
  for (int round = 0; round < 500; round++) {
    char name[12], module[12], *entry;
    random_text(name, sizeof name, "a *?#}:.\n\r\t\033\xFF");
    random_text(module, sizeof module, "a *?#}:/\n\r\t\033\xFF");
    SourceFrame odd[] = {{.mangled = name}, {.module = module}, {0}};
    Suspect suspect = *suspects[round % COUNT_OF(suspects)];
    suspect.frames = odd;
    suspect.frame_count = random() % (COUNT_OF(odd) + 1);
    size_t size;
    FILE *out = open_memstream(&entry, &size);
    suppression_write(out, &suspect);
    fclose(out);
    EXPECT_THAT(file_hides(entry, &suspect), "this does not hide its own finding:\n%s", entry);
    free(entry);
  }
}

static void test_damaged_files(void) {
  int accepted = 0, rounds = 10000;
  for (int round = 0; round < rounds; round++) {
    char text[sizeof untidy];
    memcpy(text, untidy, sizeof text);
    for (long changes = 1 + random() % 3; changes--;)
      text[random() % sizeof text] = random() % 2 ? "{}:,.*#\n\r "[random() % 10] : (char)random();
    Suppressions *set = suppressions_new();
    char *error = load_text(set, text, sizeof text - 1 - (random() % 4 ? 0 : random() % (sizeof text - 1)));
    EXPECT(!error || strstr(error, "/proc/self/fd/"));
    accepted += !error;
    for (size_t i = 0; i < COUNT_OF(suspects); i++)
      EXPECT(!suppressions_match(set, suspects[i]) || suspects[i] == &lost);
    free(error);
    suppressions_free(set);
  }
  EXPECT(accepted > 0 && accepted < rounds);
}

int main(void) {
  srandom(1);
  test_matching();
  EXPECT(file_hides(untidy, &lost));
  test_errors_name_their_line();
  test_patterns_agree_with_fnmatch();
  test_written_entries_read_back();
  test_damaged_files();
}
