// libraries: supervisor
// flags: -O0 -g
// The test asks about its own executable.
#include "expect.h"
#include "record/variable.h"
#include "supervisor/base/memory.h"
#include "supervisor/symbols/symbols.h"
#include <sys/mman.h>
#include <unistd.h>

extern const char __ehdr_start[];
enum { SELF = 1, COPY = 2 };
static Symbols *symbols;
static double samples[8];

static CodeRef code_in(uint64_t module, const void *address) {
  return module << CODE_OFFSET_BITS | (uint64_t)((const char *)address - __ehdr_start);
}

__attribute__((noinline)) static CodeRef here(void) { return code_in(SELF, (char *)__builtin_return_address(0) - 1); }
__attribute__((always_inline)) static inline CodeRef inlined(void) { return here(); }

static void test_frames(void) {
  const SourceFrame *frames;
  EXPECT_EQUAL(symbols_frames(symbols, inlined(), &frames), 2);
  EXPECT_EQUAL(frames[1].line, __LINE__ - 1);
  EXPECT_TEXT(frames[0].function, "inlined");
  EXPECT_TEXT(frames[1].function, "test_frames");
  EXPECT(frames[0].inlined && !frames[1].inlined && frames[1].file[0] == '/');
  EXPECT(strstr(symbols_source_line(symbols, frames[0].file, frames[0].line), "{ return here(); }"));
  EXPECT(!symbols_source_line(symbols, frames[0].file, 100000) && !symbols_source_line(symbols, "/dev/zero", 1));
  EXPECT_EQUAL(symbols_frames(symbols, 0x1234, &frames), 1);
  EXPECT(!frames->module && !frames->function);
}

static void test_variables(void) {
  int counts[5] = {0};
  NamedVariable found;
  const char *cfa = __builtin_dwarf_cfa();
  EXPECT(symbols_stack_variable(symbols, here(), (char *)&counts[3] - cfa, &found));
  EXPECT_TEXT(found.name, "counts");
  EXPECT(found.size == sizeof counts && found.offset == 3 * sizeof *counts);
  const char *return_slot = (char *)__builtin_frame_address(0) + sizeof(void *);
  EXPECT(!symbols_stack_variable(symbols, here(), return_slot - cfa, &found));
  EXPECT(symbols_static_variable(symbols, code_in(SELF, &samples[2]), &found));
  EXPECT_TEXT(found.name, "samples");
  EXPECT(found.size == sizeof samples && found.offset == 2 * sizeof *samples);
}

static void ask_at_random(Symbols *asked, uint64_t module, int questions) {
  static _Alignas(16) char answer[MAX_RECORD];
  while (questions--) {
    const char *near = random() % 2 ? (const char *)test_variables : (const char *)samples;
    VariableQuestion question = {random() % ASK_TOPICS, random() % 40, random() % 2,
                                 code_in(module, near + random() % 200), random()};
    size_t size = symbols_answer(asked, &question, sizeof question - (random() % 20 == 0), answer);
    EXPECT_EQUAL(size, sizeof(VariableAnswer) + ((VariableAnswer *)answer)->count * sizeof(Variable));
    const SourceFrame *frames;
    EXPECT(symbols_frames(asked, question.code, &frames) >= 1);
  }
}

static void test_damaged_files(void) {
  enum { ROOM = 16 << 20 };
  char *bytes = xmalloc(ROOM);
  FILE *self = fopen("/proc/self/exe", "r");
  size_t size = fread(bytes, 1, ROOM, self);
  fclose(self);
  for (int round = 0; round < 100; round++) {
    int copy = memfd_create("damaged", 0);
    EXPECT(write(copy, bytes, round % 10 ? size : 1 + random() % size) > 0);
    for (int i = 0; i < 4 * round; i++) EXPECT_EQUAL(pwrite(copy, &(char){random()}, 1, random() % size), 1);
    char *path = xasprintf("/proc/self/fd/%d", copy);
    Symbols *damaged = symbols_new();
    symbols_add_module(damaged, COPY, path, MODULE_PROGRAM);
    ask_at_random(damaged, COPY, 100);
    symbols_free(damaged);
    free(path);
    close(copy);
  }
  free(bytes);
}

int main(void) {
  srandom(1);
  symbols = symbols_new();
  symbols_add_module(symbols, SELF, "/proc/self/exe", MODULE_PROGRAM);
  test_frames();
  test_variables();
  ask_at_random(symbols, SELF, 2000);
  symbols_free(symbols);
  test_damaged_files();
}
