// openmp.c: follows the synchronisation of libgomp, so that the threads, sections and tasks of a region are strands.
//
// A program with no window must pay nothing, so nothing is interposed at load time: the first window redirects the
// slots through which loaded modules call libgomp. Each stand-in runs libgomp's own function checked.
#include "mpi/ordering/strands.h"
#include <dlfcn.h>
#include <link.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define LOOP(X, schedule) X(GOMP_parallel_loop_##schedule, run_region)
#define LOCK(X, action) \
  X(omp_##action##_lock, meet) \
  X(omp_##action##_lock_, meet) X(omp_##action##_nest_lock, meet) X(omp_##action##_nest_lock_, meet)
// clang-format off
#define FUNCTIONS(X) \
  X(GOMP_parallel, run_region) X(GOMP_parallel_sections, run_region) \
  LOOP(X, static) LOOP(X, dynamic) LOOP(X, guided) LOOP(X, runtime) LOOP(X, nonmonotonic_dynamic) \
  LOOP(X, nonmonotonic_guided) LOOP(X, nonmonotonic_runtime) LOOP(X, maybe_nonmonotonic_runtime) \
  X(GOMP_sections_start, next_section) X(GOMP_sections_next, next_section) X(GOMP_task, spawn_task) \
  X(GOMP_barrier, meet) X(GOMP_barrier_cancel, meet) X(GOMP_loop_end, meet) X(GOMP_loop_end_cancel, meet) \
  X(GOMP_sections_end, meet) X(GOMP_sections_end_cancel, meet) X(GOMP_single_copy_start, meet) \
  X(GOMP_single_copy_end, meet) X(GOMP_taskwait, meet) X(GOMP_taskwait_depend, meet) X(GOMP_taskgroup_end, meet) \
  X(GOMP_taskyield, meet) X(GOMP_taskloop, run_tasks) X(GOMP_taskloop_ull, run_tasks) X(GOMP_critical_start, meet) \
  X(GOMP_critical_end, meet) X(GOMP_critical_name_start, meet) X(GOMP_critical_name_end, meet) \
  X(GOMP_ordered_start, meet) X(GOMP_ordered_end, meet) X(GOMP_doacross_post, meet) X(GOMP_doacross_wait, meet) \
  X(GOMP_doacross_ull_post, meet) X(GOMP_doacross_ull_wait, meet) X(GOMP_workshare_task_reduction_unregister, meet) \
  LOCK(X, set) LOCK(X, unset) LOCK(X, test)

// Enough for each of those functions. Passing more than one takes does no harm.
#define PARAMETERS long a, long b, long c, long d, long e, long f, long g, long h, long i, long j, long k, long l
// clang-format on
typedef long Function(PARAMETERS);
typedef struct {
  Function *real;
  long words[12];
} Invocation;

static long invoke(const Invocation *call) {
  const long *w = call->words;
  return call->real(w[0], w[1], w[2], w[3], w[4], w[5], w[6], w[7], w[8], w[9], w[10], w[11]);
}

// Lets `to` know all that `from` does, and leaves the thread on `to`.
static void pass_on(Strand from, Strand to) {
  strand_switch(from);
  Clock *known = strand_publish();
  strand_switch(to);
  strand_learn(known);
  clock_drop(known);
}

// While a thread waits in libgomp, whatever it runs is a task. Returns the strand that it leaves.
static Strand arrive(void) {
  Strand own = strand_switch(STRAND_TASKS);
  pass_on(own, STRAND_HUB);
  strand_switch(STRAND_TASKS);
  return own;
}

static void depart(Strand own) {
  pass_on(STRAND_TASKS, own);
  pass_on(STRAND_HUB, own);
}

// ---- Regions ----

typedef struct {
  void (*body)(void *);
  void *data;
  Clock *known;
} Region;

// The sections that a thread happens to run one after the other could as well run at once.
typedef struct {
  bool active;
  Strand home;
  Clock *at_start;
  uint32_t strands; // a bit for each that its sections have run on
} Sections;
static THREAD_LOCAL Sections sections;

static void end_sections(void) {
  if (!sections.active) return;
  for (Strand strand = STRAND_FIRST_FORKED; strand < STRAND_COUNT; strand++)
    if (sections.strands >> strand & 1) pass_on(strand, sections.home);
  clock_drop(sections.at_start);
  sections = (Sections){0};
}

// The region's closing barrier follows.
static void run_member(void *argument) {
  const Region *region = argument;
  Sections outer = sections;
  sections = (Sections){0};
  strand_switch(strand_fork());
  strand_learn(region->known);
  region->body(region->data);
  end_sections();
  sections = outer;
  arrive();
}

static long run_region(const Invocation *call) {
  Region region = {rs_checked_entry((void *)call->words[0], ENTRY_CALLBACK), (void *)call->words[1], strand_publish()};
  Invocation redirected = *call;
  redirected.words[0] = (long)run_member;
  redirected.words[1] = (long)&region;
  Strand parent = strand_switch(STRAND_TASKS);
  strands_region_begin();
  long result = invoke(&redirected);
  depart(parent);
  strands_region_end();
  clock_drop(region.known);
  return result;
}

static long next_section(Invocation *call) {
  long section = invoke(call);
  if (!strands_active()) return section;
  if (!(unsigned)section) {
    end_sections();
    return section;
  }
  Clock *at_start = sections.active ? NULL : strand_publish();
  Strand own = strand_fork(), before = strand_switch(own);
  if (!sections.active) sections = (Sections){true, before, at_start, 0};
  sections.strands |= 1U << own;
  strand_learn(sections.at_start);
  return section;
}

// ---- Barriers, locks and tasks ----

static long meet(Invocation *call) {
  if (!strands_active()) return invoke(call);
  Strand own = arrive();
  long result = invoke(call);
  depart(own);
  return result;
}

static Strand brief_tasks(void) {
  Strand own = strand_switch(STRAND_TASKS);
  pass_on(own, STRAND_TASKS);
  return own;
}

static long run_tasks(Invocation *call) {
  if (strands_active()) strand_switch(brief_tasks());
  return meet(call);
}

// The task's maker comes after it only if libgomp ran it on the spot.
static long spawn_task(Invocation *call) {
  if (!strands_active()) return invoke(call);
  Strand own = brief_tasks();
  unsigned uses = strand_uses();
  long result = invoke(call);
  if (strand_uses() == uses) strand_switch(own);
  else pass_on(STRAND_TASKS, own);
  return result;
}

// ---- Redirection ----

#define X(name, how) \
  static Function *real_##name; \
  static long stand_in_##name(PARAMETERS) { \
    return how(&(Invocation){real_##name, {a, b, c, d, e, f, g, h, i, j, k, l}}); \
  }
FUNCTIONS(X)
#undef X

static const struct {
  const char *name;
  Function **real, *stand_in;
} redirections[] = {
#define X(name, how) {#name, &real_##name, stand_in_##name},
    FUNCTIONS(X)
#undef X
};

typedef struct {
  uintptr_t base;
  Range read_only; // after relocation
  const ElfW(Sym) * symbols;
  const char *names;
} Module;

static void redirect_slot(const Module *module, uintptr_t slot, Function *stand_in) {
  uintptr_t page_size = (uintptr_t)getpagesize(), page = slot / page_size * page_size;
  bool is_protected = page + page_size > module->read_only.start &&
                      page + page_size <= module->read_only.start + module->read_only.size;
  if (is_protected && mprotect((void *)page, page_size, PROT_READ | PROT_WRITE))
    rs_fail("cannot follow calls of libgomp");
  *(Function **)slot = stand_in;
  if (is_protected) mprotect((void *)page, page_size, PROT_READ);
}

static void redirect_table(const Module *module, const ElfW(Rela) * table, size_t size) {
  for (const ElfW(Rela) *entry = table; entry < table + size / sizeof *entry; entry++) {
    unsigned type = ELF64_R_TYPE(entry->r_info);
    if (type != RELOCATION_PLT && type != RELOCATION_GOT) continue;
    const ElfW(Sym) *symbol = &module->symbols[ELF64_R_SYM(entry->r_info)];
    const char *name = module->names + symbol->st_name;
    if (symbol->st_shndx != SHN_UNDEF || (strncmp(name, "GOMP_", 5) != 0 && strncmp(name, "omp_", 4) != 0)) continue;
    for (size_t i = 0; i < COUNT_OF(redirections); i++)
      if (*redirections[i].real && strcmp(name, redirections[i].name) == 0)
        redirect_slot(module, module->base + entry->r_offset, redirections[i].stand_in);
  }
}

static int redirect_module(struct dl_phdr_info *info, size_t size, void *context) {
  (void)size, (void)context;
  Module module = {.base = info->dlpi_addr};
  const ElfW(Dyn) *entry = NULL;
  for (const ElfW(Phdr) *header = info->dlpi_phdr; header < info->dlpi_phdr + info->dlpi_phnum; header++) {
    // The loader turns the offsets in a dynamic section into addresses only where it is writable.
    if (header->p_type == PT_DYNAMIC && header->p_flags & PF_W) entry = (void *)(module.base + header->p_vaddr);
    if (header->p_type == PT_GNU_RELRO) module.read_only = (Range){module.base + header->p_vaddr, header->p_memsz};
  }
  uintptr_t values[DT_NUM] = {0};
  for (; entry && entry->d_tag != DT_NULL; entry++)
    if (entry->d_tag < DT_NUM) values[entry->d_tag] = entry->d_un.d_val;
  module.symbols = (void *)values[DT_SYMTAB];
  module.names = (void *)values[DT_STRTAB];
  if (values[DT_JMPREL]) redirect_table(&module, (void *)values[DT_JMPREL], values[DT_PLTRELSZ]);
  if (values[DT_RELA]) redirect_table(&module, (void *)values[DT_RELA], values[DT_RELASZ]);
  return 0;
}

void openmp_intercept(void) {
  // LLVM's runtime offers these names too, beside others of its own that would go unseen.
  if (rs_settings()->level != LEVEL_FULL || dlsym(RTLD_DEFAULT, "__kmpc_barrier")) return;
  for (size_t i = 0; i < COUNT_OF(redirections) && (i == 0 || real_GOMP_parallel); i++) {
    void *function = *redirections[i].real ? NULL : dlsym(RTLD_DEFAULT, redirections[i].name);
    if (function) *redirections[i].real = rs_checked_entry(function, ENTRY_CALLBACK);
  }
  dlerror(); // the program must not find our failures there
  if (real_GOMP_parallel) dl_iterate_phdr(redirect_module, NULL);
}
