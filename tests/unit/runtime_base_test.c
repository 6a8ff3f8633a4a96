// The runtime's string routines, allocator, interning, modules, findings and channel.
// sources: src/base/*.c src/runtime/base/*.c
// sources: src/runtime/modules/*.c src/runtime/findings/*.c
// sources: src/runtime/arch/ARCH/*.c src/runtime/arch/ARCH/process/layout_*.c
// libraries: runtime_options pthread
#include "runtime/base/intern.h"
#include "runtime_rig.h"
#include <dlfcn.h>
#include <sys/mman.h>

static void moves_and_fills_every_overlap(void) {
  enum { ROOM = 1400 };
  for (int round = 0; round < 20000; round++) {
    uint8_t actual[ROOM], before[ROOM];
    size_t size = rig_random() % (round % 2 ? 20 : 600), from = 300 + rig_random() % 100;
    size_t to = round % 3 ? from + rig_random() % 40 - 20 : rig_random() % 700;
    for (size_t i = 0; i < ROOM; i++) actual[i] = before[i] = (uint8_t)(i * 7 + i / 256);
    bool fill = round % 5 == 0;
    if (fill) memset(actual + to, 0xa5, size);
    else memmove(actual + to, actual + from, size);
    for (size_t i = 0; i < ROOM; i++)
      EXPECT_EQUAL(actual[i], i - to >= size ? before[i] : fill ? 0xa5 : before[from + i - to]);
  }
}

static void formats_and_cuts_text(void) {
  char text[24];
  EXPECT_EQUAL(format_text(text, sizeof text, "%s %d %lx%%", "a", -12, 0xfeedfacecafeUL), 19);
  EXPECT_TEXT(text, "a -12 feedfacecafe%");
  EXPECT_EQUAL(format_text(text, 4, "%lu", UINT64_MAX), 3);
  EXPECT_TEXT(text, "184");
}

static void private_blocks_are_zeroed_and_apart(void) {
  struct {
    uint8_t *memory;
    size_t size;
  } blocks[251] = {0};
  for (int round = 0; round < 6000; round++) {
    size_t at = rig_random() % COUNT_OF(blocks), size = rig_random() % (2ULL << rig_random() % (round % 50 ? 12 : 23));
    for (size_t i = 0; i < blocks[at].size; i++) EXPECT_EQUAL(blocks[at].memory[i], at);
    uint8_t *memory = rs_private_resize(blocks[at].memory, size);
    EXPECT_EQUAL((uintptr_t)memory % 16, 0);
    for (size_t i = 0; i < size; i++) EXPECT_EQUAL(memory[i], i < blocks[at].size ? at : 0);
    blocks[at].memory = memset(memory, (int)at, size);
    blocks[at].size = size;
  }
}

static void interning_is_stable_and_bounded(void) {
  static InternTable table;
  intern_start(&table, 2, 100);
  for (int pass = 0; pass < 2; pass++)
    for (uint64_t i = 0; i < 100; i++) EXPECT_EQUAL(intern(&table, (uint64_t[]){i / 2, 0}, 1 + i % 2), i + 1);
  EXPECT_EQUAL(intern(&table, &(uint64_t){500}, 1), 0);
  EXPECT_EQUAL(interned(&table, 8)->words[0], 3);
  EXPECT(!interned(&table, 101));
}

static void copies_stop_at_unreadable_pages(void) {
  char *pages = mmap(NULL, 2UL * PAGE_BYTES, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), copy[100];
  EXPECT(!mprotect(pages + PAGE_BYTES, PAGE_BYTES, PROT_NONE));
  EXPECT_EQUAL(copy_from_program(copy, (uintptr_t)pages + PAGE_BYTES - 30, sizeof copy), 30);
  EXPECT_EQUAL(copy_from_program(copy, 0, sizeof copy), 0);
  EXPECT(!page_is_writable((uintptr_t)pages) && page_is_writable((uintptr_t)copy));
}

static void modules_follow_the_loader(void) {
  EXPECT_EQUAL(module_at((uintptr_t)rig_start)->role, MODULE_PROGRAM);
  EXPECT_EQUAL(module_at((uintptr_t)real_function("puts"))->role, MODULE_LIBC);
  EXPECT_EQUAL(module_at((uintptr_t)real_function("__tls_get_addr"))->role, MODULE_LOADER);
  EXPECT(!module_at(this_thread.stack.start));

  this_thread.mpi_call = "MPI_Init";
  void *library = dlopen("libdw.so.1", RTLD_NOW);
  uintptr_t function = (uintptr_t)dlsym(library, "dwarf_begin"), needed = (uintptr_t)dlsym(library, "elf_begin");
  CodeRef code = code_ref_of(function);
  this_thread.mpi_call = NULL;
  EXPECT_EQUAL(rs_role_of(code), MODULE_MPI);
  EXPECT_EQUAL(module_at(needed)->role, MODULE_MPI);
  EXPECT_EQUAL(function_around(function + 1).start, function);

  EXPECT(!dlclose(library));
  modules_refresh();
  EXPECT(!module_at(function));
  function = (uintptr_t)dlsym(dlopen("libdw.so.1", RTLD_NOW), "dwarf_begin");
  EXPECT_EQUAL(code_ref_of(function), code);
  EXPECT_EQUAL(rs_role_of(code), MODULE_PROGRAM);
}

static void raise_in_places(Fault fault, CodeRef first, size_t places) {
  for (CodeRef code = first; code < first + places; code++)
    rs_raise(&(Finding){.fault = fault, .stack = rs_stack_intern(&code, 1)});
}

static void findings_are_counted_and_bounded(void) {
  for (int i = 0; i < 100000; i++) raise_in_places(FAULT_ABORTED, 1, 1);
  findings_end(END_EXIT, 0);
  EXPECT_EQUAL(heard.records[RECORD_FINDING], 1);
  EXPECT_EQUAL(heard.last_repeats.count, 100000);
  EXPECT(heard.records[RECORD_REPEATS] < 20 && !heard.left_out);

  heard.verdict = VERDICT_SUPPRESSED; // these must not use up the room for others
  raise_in_places(FAULT_BAD_JUMP, 1, 1500);
  heard.verdict = VERDICT_GO_ON;
  raise_in_places(FAULT_BAD_JUMP, 2000, 100000);
  raise_in_places(FAULT_BUS_ERROR, 1, 1);
  findings_end(END_EXIT, 0);
  EXPECT_EQUAL(heard.records[RECORD_FINDING], 1 + 1500 + 1000 + 1);
  EXPECT_EQUAL(heard.last_finding.fault, FAULT_BUS_ERROR);
  EXPECT_EQUAL(heard.left_out, 100000 - 1000);
}

static void channel_survives_its_descriptor_being_replaced(void) {
  int taken = dup2(STDERR_FILENO, channel_descriptor());
  raise_in_places(FAULT_STACK_OVERFLOW, 1, 1);
  EXPECT_EQUAL(heard.records[RECORD_HELLO], 2);
  EXPECT_EQUAL(heard.last_finding.fault, FAULT_STACK_OVERFLOW);
  EXPECT(channel_descriptor() != taken);
}

int main(void) {
  rig_start();
  moves_and_fills_every_overlap();
  formats_and_cuts_text();
  private_blocks_are_zeroed_and_apart();
  interning_is_stable_and_bounded();
  copies_stop_at_unreadable_pages();
  modules_follow_the_loader();
  findings_are_counted_and_bounded();
  channel_survives_its_descriptor_being_replaced();
}
