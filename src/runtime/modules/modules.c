#include "runtime/modules/modules.h"
#include "runtime/base/channel.h"
#include "runtime/base/intern.h"
#include "runtime/modules/elf_image.h"
#include "runtime/modules/roles.h"
#include <linux/limits.h>

enum { MAX_MODULES = 1 << 14, KEY_BITS = 64 - CODE_OFFSET_BITS, NOT_SENT = -1 };

const struct r_debug *loader_state = &_r_debug;
uint64_t modules_generation, mappings_generation;

static Lock lock;
static const char *program;
static Loaded *live, *gone;
static Range loader_code;
static ModuleHook *on_loading[8], *on_unloading;
static size_t loading_hooks;

// Readers search without the lock. A search that meets a change may miss, and then asks again with the lock.
static const Module **by_address;
static size_t live_count;
static const Module *recent[1 << 12]; // by address, folded

// A key is never given up, so that old CodeRefs keep their meaning.
static InternTable keys;
static const Module **by_key; // by the id in `keys`: the latest module with that key

static void invalidate_caches(void) { __atomic_add_fetch(&modules_generation, 1, __ATOMIC_RELEASE); }

static const Module *search(uintptr_t address) {
  size_t low = 0, high = __atomic_load_n(&live_count, __ATOMIC_ACQUIRE);
  while (low < high) {
    size_t middle = (low + high) / 2;
    const Module *module = __atomic_load_n(&by_address[middle], __ATOMIC_ACQUIRE);
    if (range_holds(module->span, address)) return module;
    if (address < module->span.start) high = middle;
    else low = middle + 1;
  }
  return NULL;
}

static void index_insert(const Module *module) {
  CHECK(live_count < MAX_MODULES);
  size_t at = live_count;
  for (; at && by_address[at - 1]->span.start > module->span.start; at--)
    __atomic_store_n(&by_address[at], by_address[at - 1], __ATOMIC_RELEASE);
  __atomic_store_n(&by_address[at], module, __ATOMIC_RELEASE);
  __atomic_store_n(&live_count, live_count + 1, __ATOMIC_RELEASE);
}

static void index_remove(const Module *module) {
  size_t kept = 0;
  for (size_t at = 0; at < live_count; at++)
    if (by_address[at] != module) __atomic_store_n(&by_address[kept++], by_address[at], __ATOMIC_RELEASE);
  __atomic_store_n(&live_count, kept, __ATOMIC_RELEASE);
}

static void retire(Loaded **link) {
  Loaded *loaded = *link;
  *link = loaded->next;
  loaded->next = gone;
  gone = loaded;
  loaded->module.is_gone = true;
  index_remove(&loaded->module);
  if (loaded->module.kind >= LIBRARY_CUDA) device_runtime_unloaded(loaded->module.span);
  if (on_unloading) on_unloading(loaded->map);
  invalidate_caches();
}

static char *absolute_path(const struct link_map *map) {
  const char *name = map->l_prev ? map->l_name : program;
  char *path = rs_private_alloc(strlen(name) + PATH_MAX + 2);
  size_t length = 0;
  if (*name != '/' && strchr(name, '/') && RAW_SYSCALL(SYS_getcwd, path, PATH_MAX) > 0) {
    length = strlen(path);
    path[length++] = '/';
  }
  memcpy(path + length, name, strlen(name));
  return rs_private_resize(path, strlen(path) + 1);
}

static void assign_key(Module *module) {
  for (uint64_t hash = hash_text(0, module->path);; hash = hash_step(hash, 1)) {
    uint64_t key = hash >> (64 - KEY_BITS);
    const Module **holder = &by_key[intern(&keys, &key, 1)];
    CHECK(holder != by_key);
    if (key == MODULE_KEY_NONE || (*holder && strcmp((*holder)->path, module->path) != 0)) continue;
    module->key = (uint32_t)key;
    __atomic_store_n(holder, module, __ATOMIC_RELEASE);
    return;
  }
}

// A program that loads and unloads one library again and again gets the same entry each time.
static Loaded *entry_for(const Module *module) {
  for (Loaded **link = &gone; *link; link = &(*link)->next) {
    Loaded *old = *link;
    if (memcmp(&old->module, module, offsetof(Module, path)) != 0 || strcmp(old->module.path, module->path) != 0)
      continue;
    *link = old->next;
    rs_private_free((void *)module->path);
    return old;
  }
  Loaded *loaded = rs_private_alloc(sizeof *loaded);
  *loaded = (Loaded){.module = *module, .role_sent = NOT_SENT};
  return loaded;
}

static Loaded *append(Loaded **end, const struct link_map *map) {
  Module module = {0};
  if (!image_measure(map, &module)) return NULL;
  module.path = absolute_path(map);
  Loaded *loaded = *end = entry_for(&module);
  loaded->module.is_gone = false;
  loaded->next = NULL;
  loaded->map = map;
  loaded->dynamic = map->l_ld;
  assign_key(&loaded->module);
  role_assign(live, loaded);
  if (loaded->module.role == MODULE_LOADER) loader_code = loaded->module.code;
  return loaded;
}

static void announce(Loaded *loaded) {
  const Module *module = &loaded->module;
  if (loaded->role_sent == (int)module->role) return;
  if (loaded->role_sent != NOT_SENT) invalidate_caches();
  loaded->role_sent = (int)module->role;
  ModuleRecord record = {module->key, module->role};
  channel_send(RECORD_MODULE, &record, sizeof record, module->path, strlen(module->path) + 1);
}

static void announce_roles(void) {
  for (Loaded *loaded = live; loaded; loaded = loaded->next) announce(loaded);
}

static bool describes(const Loaded *loaded, const struct link_map *map) {
  return loaded->map == map && loaded->dynamic == map->l_ld;
}

static bool is_listed(const Loaded *loaded, const struct link_map *map) {
  while (map && !describes(loaded, map)) map = map->l_next;
  return map;
}

// The loader only appends and removes, so the two lists are walked side by side.
static void follow_loader(void) {
  Loaded **link = &live;
  bool added = false;
  for (const struct link_map *map = loader_state->r_map; map; map = map->l_next) {
    while (*link && !is_listed(*link, map)) retire(link);
    if (!*link && append(link, map)) {
      announce(*link);
      index_insert(&(*link)->module);
      added = true;
      if ((*link)->module.kind >= LIBRARY_CUDA) device_runtime_loaded(map, (*link)->module.kind);
      for (size_t i = 0; i < loading_hooks; i++) on_loading[i](map);
    }
    if (*link && describes(*link, map)) link = &(*link)->next;
  }
  while (*link) retire(link);
  if (added) announce_roles();
}

// While the loader is at work its own thread keeps us informed, and what it lists may be half gone.
static void follow_idle_loader(void) {
  if (loader_state->r_state == RT_CONSISTENT) follow_loader();
}

void modules_on_loading(ModuleHook *hook) {
  CHECK(loading_hooks < COUNT_OF(on_loading));
  on_loading[loading_hooks++] = hook;
}

void modules_on_unloading(ModuleHook *hook) { on_unloading = hook; }

void modules_refresh(void) {
  lock_acquire(&lock);
  follow_idle_loader();
  lock_release(&lock);
}

void modules_start(const char *program_path) {
  lock_enrol(&lock, ORDER_MODULES);
  program = program_path;
  // A program that names _r_debug has a copy of it, which the loader does not keep up.
  uintptr_t published = image_entry(_r_debug.r_map, DT_DEBUG);
  if (published) loader_state = (const struct r_debug *)published;
  by_address = pages_map(MAX_MODULES * sizeof(Module *));
  by_key = pages_map((16 * MAX_MODULES + 1) * sizeof(Module *));
  intern_start(&keys, 10, 16 * MAX_MODULES);
  follow_loader();
}

void modules_notice_slowly(uintptr_t caller) {
  if (!range_holds(loader_code, caller)) return;
  lock_acquire(&lock);
  follow_loader();
  lock_release(&lock);
}

// Spares the lock for most words that are no code address: libraries lie among the mappings, near the loader.
static bool may_be_in_a_module(uintptr_t address) {
  const uintptr_t reach = 1ULL << 42;
  return address - (loader_code.start - reach) < 2 * reach || range_holds(live->module.span, address);
}

static const Module **recent_at(uintptr_t address) { return &recent[(address >> 14) % COUNT_OF(recent)]; }

__attribute__((noinline)) static const Module *module_search(uintptr_t address) {
  const Module *module = search(address);
  if (!module && may_be_in_a_module(address)) {
    lock_acquire(&lock);
    follow_idle_loader();
    module = search(address);
    lock_release(&lock);
  }
  if (module) __atomic_store_n(recent_at(address), module, __ATOMIC_RELEASE);
  return module;
}

const Module *module_at(uintptr_t address) {
  const Module *module = __atomic_load_n(recent_at(address), __ATOMIC_ACQUIRE);
  return LIKELY(module && range_holds(module->span, address) && !module->is_gone) ? module : module_search(address);
}

void modules_unmapped(Range range) {
  lock_acquire(&lock);
  mappings_generation++;
  for (Loaded **link = &live; range.size && *link;) {
    if (range_contains(range, (*link)->module.span)) retire(link);
    else link = &(*link)->next;
  }
  lock_release(&lock);
}

void modules_visit(void (*visit)(const Module *module, void *argument), void *argument) {
  lock_acquire(&lock);
  follow_idle_loader();
  for (const Loaded *loaded = live; loaded; loaded = loaded->next) visit(&loaded->module, argument);
  lock_release(&lock);
}

CodeRef code_ref_of(uintptr_t address) {
  const Module *module = module_at(address);
  if (!module) return code_offset(address);
  return (CodeRef)module->key << CODE_OFFSET_BITS | code_offset(address - module->load_bias);
}

const Module *module_of_code(CodeRef code) {
  return __atomic_load_n(&by_key[intern_find(&keys, &(uint64_t){code_module(code)}, 1)], __ATOMIC_ACQUIRE);
}

ModuleRole rs_role_of(CodeRef code) {
  const Module *module = module_of_code(code);
  return module ? module->role : MODULE_PROGRAM;
}

bool rs_load_bias_of(CodeRef code, uintptr_t *bias) {
  const Module *module = module_of_code(code);
  if (module) *bias = module->load_bias;
  return module;
}

CodeRef rs_script_function(const char *name, const char *file) {
  size_t name_size = strnlen(name, MAX_TEXT), file_size = strnlen(file, PATH_MAX);
  char *path = rs_private_alloc(name_size + file_size + 2);
  memcpy(path, name, name_size);
  path[name_size] = ':';
  memcpy(path + name_size + 1, file, file_size);
  Loaded *function = rs_private_alloc(sizeof *function);
  *function = (Loaded){.module = {.path = path, .role = MODULE_SCRIPT}, .role_sent = NOT_SENT};
  lock_acquire(&lock);
  assign_key(&function->module);
  announce(function);
  lock_release(&lock);
  return (CodeRef)function->module.key << CODE_OFFSET_BITS;
}

void rs_library_claim(const void *address) {
  Loaded *library = (Loaded *)module_at((uintptr_t)address);
  if (!library) return;
  lock_acquire(&lock);
  role_claim(live, library);
  announce_roles();
  lock_release(&lock);
}
