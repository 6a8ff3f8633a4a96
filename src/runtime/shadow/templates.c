#include "runtime/shadow/templates.h"
#include "runtime/base/mappings.h"
#include "runtime/base/newer_kernels.h"
#include "runtime/shadow/shadow.h"
#include <sys/mman.h>
#include <sys/resource.h>

enum {
  SMALLEST_FILE = 1 << 19,
  LARGEST_FILE = 1 << 25,
  MAPPINGS_PER_RANGE = 2048, // a file grows when one range would take more
  MAPPING_BUDGET = 30000,    // half of the default vm.max_map_count; the program may want the rest
};

typedef struct {
  Descriptor file;
  size_t size;
} Template;

static Lock lock;
static Template templates[UINT8_MAX + 1]; // by value; only a few are ever used
static size_t mappings_counted;           // in the whole process
static size_t mappings_at_most;           // that count, and all that we have made since
static size_t refusals_left;              // before counting again

void templates_start(void) { lock_enrol(&lock, ORDER_TEMPLATES); }

static bool count_mapping(const Mapping *mapping, void *unused) {
  return (void)mapping, (void)unused, ++mappings_at_most;
}

static bool afford(size_t mappings) {
  if (mappings_at_most + mappings > MAPPING_BUDGET) {
    if (refusals_left) return refusals_left--, false;
    mappings_at_most = 0;
    mappings_visit(count_mapping, NULL);
    mappings_counted = mappings_at_most;
    // Counting takes time in proportion to the count, so near the budget it is done only now and then.
    if (mappings_at_most > MAPPING_BUDGET / 2) refusals_left = MAPPING_BUDGET / 10;
    if (mappings_at_most + mappings > MAPPING_BUDGET) return false;
  }
  mappings_at_most += mappings;
  return true;
}

// A forked child shares the file, and may append the same bytes at the same offsets.
static void grow(Template *template, uint8_t value, size_t size) {
  static uint8_t pattern[1 << 16];
  if (!descriptor_intact(&template->file)) {
    long file = RAW_SYSCALL(SYS_memfd_create, "ranksan-shadow", MFD_CLOEXEC);
    *template = (Template){syscall_failed(file) ? (Descriptor){0} : descriptor_hide((int)file), 0};
  }
  if (!template->file.inode || template->size >= size) return;
  struct rlimit limit = {0};
  RAW_SYSCALL(SYS_getrlimit, RLIMIT_FSIZE, &limit);
  memset(pattern, value, sizeof pattern);
  while (template->size < size && template->size + sizeof pattern <= limit.rlim_cur &&
         RAW_SYSCALL(SYS_pwrite64, template->file.number, pattern, sizeof pattern, template->size) == sizeof pattern)
    template->size += sizeof pattern;
}

static bool map_repeatedly(const Template *template, Range pages) {
  // Pieces begin at multiples of the file's size, so that neighbours with one value merge into one mapping.
  for (uintptr_t at = pages.start, size; at < range_end(pages); at += size) {
    size_t offset = at % template->size;
    size = min_size(range_end(pages) - at, template->size - offset);
    if (syscall_failed(RAW_SYSCALL(SYS_mmap, at, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_FIXED | MAP_NORESERVE,
                                   template->file.number, offset))) {
      pages_reset(pages);
      return false;
    }
  }
  RAW_SYSCALL(SYS_madvise, pages.start, pages.size, MADV_DONTDUMP);
  return true;
}

bool template_cover(Range shadow_pages, uint8_t value) {
  Template *template = &templates[value];
  size_t size = SMALLEST_FILE;
  // Many ranges together can use up the budget as well as one can, and short ones merge only up to the file's size.
  while (size < LARGEST_FILE &&
         (shadow_pages.size / size > MAPPINGS_PER_RANGE || size / SMALLEST_FILE < mappings_counted / 512 ||
          (size < shadow_pages.size && size / SMALLEST_FILE < mappings_at_most / 1024)))
    size *= 2;
  lock_acquire(&lock);
  grow(template, value, size);
  bool covered =
      template->size && afford(shadow_pages.size / template->size + 3) && map_repeatedly(template, shadow_pages);
  lock_release(&lock);
  return covered;
}

bool template_uncover(Range shadow_pages) {
  lock_acquire(&lock);
  bool affordable = afford(2);
  lock_release(&lock);
  if (!affordable) return false;
  pages_reset(shadow_pages);
  RAW_SYSCALL(SYS_madvise, shadow_pages.start, shadow_pages.size, MADV_POPULATE_READ); // cheaper than a fault for each
  return true;
}
