#include "runtime/heap/roots.h"
#include "arch_cpu.h"
#include "runtime/base/mappings.h"
#include "runtime/base/thread.h"
#include "runtime/heap/block.h"
#include "runtime/heap/stop_the_world.h"
#include "runtime/modules/modules.h"
#include <fcntl.h>
#include <link.h>
#include <sys/mman.h>

enum {
  ALWAYS_READ = 64 * KIB, // reading untouched pages of a shorter range is quicker than asking the kernel
  EXIT_FRAMES = 16,
};
static const uint64_t PAGE_PRESENT = 1ULL << 63, PAGE_SWAPPED = 1ULL << 62, PAGE_GUARD = 1ULL << 58;

typedef struct {
  Range *items;
  size_t count;
} Ranges;

static Ranges mapped, ignored, protected_heap;
static const StoppedThread *threads;
static size_t thread_count;
static long page_map;

static void append(Ranges *list, Range range) {
  if (!(list->count & (list->count - 1)))
    list->items = rs_private_resize(list->items, max_size(2 * list->count, 1) * sizeof(Range));
  list->items[list->count++] = range;
}

// Visits what is left of `range` without the ranges in `holes`.
static void visit_outside(Range range, const Ranges *holes, RangeVisitor *visit, void (*next)(Range, RangeVisitor *)) {
  for (uintptr_t at = range.start, end = range_end(range); at < end;) {
    uintptr_t stop = end, resume = at;
    for (const Range *hole = holes->items; hole < holes->items + holes->count; hole++) {
      if (range_holds(*hole, at)) resume = max_size(resume, range_end(*hole));
      else if (hole->start > at && hole->size) stop = min_size(stop, hole->start);
    }
    if (resume == at) next((Range){at, stop - at}, visit);
    at = resume == at ? stop : resume;
  }
}

// ---- What is mapped ----

static bool is_device(const Mapping *mapping) {
  const char *name = mapping->name;
  if (starts_with(name, "/dev/")) return !starts_with(name, "/dev/shm/");
  return mapping->shared && (*name != '/' || starts_with(name, "/sys/") || starts_with(name, "/proc/"));
}

// Reading a device may have effects, and a file's constant part holds no pointer.
static bool note_mapping(const Mapping *mapping, void *unused) {
  (void)unused;
  const char *name = mapping->name;
  bool readable = mapping->protection & PROT_READ, writable = mapping->protection & PROT_WRITE;
  bool anonymous = !*name || starts_with(name, "/dev/zero");
  if (range_holds(HEAP_SPACE, mapping->range.start)) {
    if (!readable) append(&protected_heap, mapping->range);
  } else if (readable && shadow_covers((Range){range_end(mapping->range) - 1, 1}) &&
             (anonymous || (writable && !is_device(mapping)))) {
    append(&mapped, mapping->range);
  }
  return true;
}

// ---- What holds no roots ----

static void ignore_own_module(const Module *module, void *unused) {
  (void)unused;
  if (module->role == MODULE_RANKSAN) append(&ignored, module->span);
}

static Range own_tls; // the runtime's thread-local variables, counted from `cpu`

static int find_own_tls(struct dl_phdr_info *module, size_t size, void *unused) {
  (void)size, (void)unused;
  for (const Elf64_Phdr *segment = module->dlpi_phdr; segment < module->dlpi_phdr + module->dlpi_phnum; segment++) {
    Range block = range_at(module->dlpi_tls_data, segment->p_memsz);
    if (segment->p_type == PT_TLS && range_holds(block, (uintptr_t)&cpu))
      own_tls = (Range){block.start - (uintptr_t)&cpu, block.size};
  }
  return own_tls.size != 0;
}

void roots_start(void) { dl_iterate_phdr(find_own_tls, NULL); }

// The checks remember addresses there. Only `cpu` may hold the program's own registers.
static void ignore_own_tls(void) {
  if (!own_tls.size) return;
  uintptr_t start = (uintptr_t)&cpu + own_tls.start, after_cpu = (uintptr_t)(&cpu + 1);
  append(&ignored, (Range){start, (uintptr_t)&cpu - start});
  append(&ignored, (Range){after_cpu, start + own_tls.size - after_cpu});
}

void heap_clear_dead_stack(uintptr_t sp) {
  enum { KEPT_BYTES = KEPT_THREAD_STACK + 2 * SMALLEST_PAGE, OWN_FRAME = 256 };
  Range stack = this_thread.stack;
  if (!range_holds(stack, sp - OWN_FRAME)) return;
  uintptr_t start = round_up(max_size(stack.start, sp - KEPT_BYTES), PAGE_BYTES);
  uint8_t resident[KEPT_BYTES / SMALLEST_PAGE + 1] = {0};
  if (start >= sp || RAW_SYSCALL(SYS_mincore, start, sp - start, resident)) return;
  uintptr_t end = min_size(sp, range_holds(stack, (uintptr_t)resident) ? (uintptr_t)resident - OWN_FRAME : sp);
  for (uintptr_t at = start; at < end; at += sizeof at)
    if (resident[(at - start) / PAGE_BYTES] & 1 && range_holds(HEAP_SPACE, *(uintptr_t *)at)) *(uintptr_t *)at = 0;
}

// Once main has returned, the frames of exit hold nothing of the program's but what earlier calls left behind.
static uintptr_t lowest_live_word(const Site *site) {
  Frame frames[EXIT_FRAMES];
  size_t count = rs_frames_at(site, frames, EXIT_FRAMES), system = 0;
  while (system < count && rs_role_of(frames[system].code) == MODULE_LIBC) system++;
  return system && system + 1 == count ? frames[system].sp : site->sp;
}

// In an emulator or a sandbox the file may describe other pages, which shows in one that is certainly in use.
static long open_page_map(void) {
  long file = open_briefly("/proc/thread-self/pagemap", O_RDONLY);
  uint64_t entry = 0;
  RAW_SYSCALL(SYS_pread64, file, &entry, sizeof entry, (uintptr_t)&entry / PAGE_BYTES * sizeof entry);
  if (entry & (PAGE_PRESENT | PAGE_SWAPPED)) return file;
  RAW_SYSCALL(SYS_close, file);
  return -1;
}

bool roots_open(const Site *site) {
  mapped.count = ignored.count = protected_heap.count = 0;
  modules_visit(ignore_own_module, NULL);
  ignore_own_tls();
  append(&ignored, HEAP_SPACE); // its start may be listed as part of the mapping below it
  for (Range own = pages_own_after(0); own.size; own = pages_own_after(range_end(own))) append(&ignored, own);
  uintptr_t lowest = lowest_live_word(site);
  Range stack = this_thread.stack;
  if (range_holds(stack, lowest)) append(&ignored, (Range){stack.start, lowest - stack.start});
  thread_count = world_stop(&threads);
  for (size_t i = 0; i < thread_count; i++) append(&ignored, threads[i].dead_stack);
  page_map = open_page_map();
  return mappings_visit(note_mapping, NULL);
}

void roots_close(bool exiting) {
  RAW_SYSCALL(SYS_close, page_map);
  world_resume(exiting);
}

// ---- Touched pages ----

static void visit_touched(Range range, RangeVisitor *visit) {
  uint64_t entries[512] = {0};
  uintptr_t run = range.start, end = range_end(range); // neighbouring pages are visited together
  for (uintptr_t at = range.start; at < end;) {
    size_t first = at / PAGE_BYTES, count = min_size((end - 1) / PAGE_BYTES - first + 1, COUNT_OF(entries));
    bool known = RAW_SYSCALL(SYS_pread64, page_map, entries, count * 8, first * 8) == (long)count * 8;
    for (size_t page = 0; page < count; page++) {
      uintptr_t next = min_size(round_up(at + 1, PAGE_BYTES), end);
      bool touched =
          known ? entries[page] & (PAGE_PRESENT | PAGE_SWAPPED) && !(entries[page] & PAGE_GUARD) : page_is_readable(at);
      if (!touched && run < at) visit((Range){run, at - run});
      if (!touched) run = next;
      at = next;
    }
  }
  if (run < end) visit((Range){run, end - run});
}

static void visit_part_of_block(Range range, RangeVisitor *visit) {
  if (range.size < ALWAYS_READ) visit(range);
  else visit_touched(range, visit);
}

void roots_visit_touched(Range range, RangeVisitor *visit) {
  if (!range_holds(HEAP_SPACE, range.start)) visit_touched(range, visit); // a custom block may have been unmapped
  else if (range.size < SMALLEST_PAGE) visit(range);                      // the program cannot have protected any of it
  else visit_outside(range, &protected_heap, visit, visit_part_of_block);
}

void roots_visit(RangeVisitor *visit) {
  for (size_t i = 0; i < thread_count; i++) visit(threads[i].registers);
  for (size_t i = 0; i < mapped.count; i++) visit_outside(mapped.items[i], &ignored, visit, visit_touched);
}
