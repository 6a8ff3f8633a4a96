// The runtime exports no function of a device runtime, so a program without one pays nothing and finds none. When one
// is loaded, its own dynamic symbols are pointed at thunks. That serves every way to reach it, dlsym too, at both
// levels.
#include "runtime/devices/bindings.h"
#include "arch_switch.h"
#include "runtime/devices/streams.h"
#include "runtime/modules/elf_image.h"
#include "runtime/modules/imports.h"
#include "runtime/modules/modules.h"
#include "runtime/regions/device_blocks.h"

static const struct {
  LibraryKind kind;
  const DeviceApi *api;
} apis[] = {{LIBRARY_CUDA, &cuda_api}, {LIBRARY_HIP, &hip_api}, {LIBRARY_HSA, &hsa_api}, {LIBRARY_OPENCL, &opencl_api}};

static Lock lock;
static DeviceRuntime runtimes[COUNT_OF(apis)];
static Binding bindings[DEVICE_THUNKS];
static unsigned binding_count;

// ---- Names ----

static bool drop_suffix(const char *name, size_t *length, const char *suffix) {
  size_t size = strlen(suffix);
  bool has_it = *length > size && !strncmp(name + *length - size, suffix, size);
  if (has_it) *length -= size;
  return has_it;
}

static const Contract *contract_named(const DeviceApi *api, const char *name, bool *per_thread) {
  size_t length = strlen(name);
  *per_thread |=
      drop_suffix(name, &length, "_ptsz") || drop_suffix(name, &length, "_ptds") || drop_suffix(name, &length, "_spt");
  (void)(drop_suffix(name, &length, "_v2") || drop_suffix(name, &length, "_v3") || drop_suffix(name, &length, "_v4"));
  if (length >= sizeof api->contracts->name) return NULL;
  for (const Contract *contract = api->contracts; contract < api->contracts + api->count; contract++)
    if (!contract->name[length] && !strncmp(contract->name, name, length)) return contract;
  return NULL;
}

// ---- Thunks ----

static void *thunk_of(const Binding *binding) {
  return (void *)(entry_thunks + (CALLBACK_THUNKS + (binding - bindings)) * ENTRY_THUNK_BYTES);
}

const Binding *binding_of_thunk(unsigned number) { return &bindings[number]; }

static bool is_thunk(const void *function) {
  return (uintptr_t)function - (uintptr_t)thunk_of(bindings) < (uintptr_t)DEVICE_THUNKS * ENTRY_THUNK_BYTES;
}

void *binding_entry_for(const DeviceRuntime *runtime, const char *name, void *function, bool per_thread) {
  const Contract *contract = contract_named(runtime->api, name, &per_thread);
  if (!contract || !function || is_thunk(function)) return function;
  lock_acquire(&lock);
  Binding *binding = bindings, *end = bindings + binding_count, *unused = NULL;
  for (; binding < end && (binding->function != function || binding->contract != contract); binding++)
    if (!binding->function) unused = binding;
  if (binding == end) {
    binding = unused ? unused : binding_count < DEVICE_THUNKS ? &bindings[binding_count++] : NULL;
    if (binding) *binding = (Binding){contract, runtime, function, per_thread};
  }
  lock_release(&lock);
  if (!binding) rs_incomplete("the program has more device functions than ranksan can follow");
  return binding ? thunk_of(binding) : function;
}

// ---- Loading ----

static DeviceRuntime *loading_runtime; // the lock of the module list guards it

static void redirect_symbols(const struct link_map *loading) {
  size_t count;
  Elf64_Sym *symbols = image_definitions(loading, &count);
  for (Elf64_Sym *symbol = symbols; symbol < symbols + count; symbol++) {
    if (ELF64_ST_TYPE(symbol->st_info) != STT_FUNC || symbol->st_shndx == SHN_UNDEF) continue;
    void *function = (void *)(loading->l_addr + symbol->st_value);
    void *entry = binding_entry_for(loading_runtime, image_symbol_name(loading, symbol), function, false);
    if (entry != function) symbol->st_value = (uintptr_t)entry - loading->l_addr;
  }
}

static void *query_named(const struct link_map *map, const char *name) {
  return name ? image_function(map, name) : NULL;
}

void device_runtime_loaded(const struct link_map *map, LibraryKind kind) {
  for (size_t i = 0; i < COUNT_OF(apis); i++) {
    if (apis[i].kind != kind) continue;
    const DeviceApi *api = apis[i].api;
    runtimes[i] = (DeviceRuntime){api, query_named(map, api->pointer_query), query_named(map, api->capture_query),
                                  query_named(map, api->buffer_query)};
    loading_runtime = &runtimes[i];
    if (!image_edit_symbols(map, redirect_symbols)) rs_fail("cannot change the symbol table of a device runtime");
  }
}

void device_runtime_unloaded(Range span) {
  lock_acquire(&lock);
  for (Binding *binding = bindings; binding < bindings + binding_count; binding++)
    if (range_holds(span, (uintptr_t)binding->function)) binding->function = NULL;
  for (DeviceRuntime *runtime = runtimes; runtime < runtimes + COUNT_OF(runtimes); runtime++)
    if (range_holds(span, (uintptr_t)runtime->pointer_query)) runtime->pointer_query = NULL;
  lock_release(&lock);
}

static void redirect_import(const Import *import) {
  for (const Binding *binding = bindings; binding < bindings + binding_count; binding++)
    if (*import->slot == (uintptr_t)binding->function) import_replace(import, (uintptr_t)thunk_of(binding));
}

void devices_start(void) {
  lock_enrol(&lock, ORDER_MODULES + 1);
  device_blocks_start();
  streams_start();
  // The program and its first libraries were bound before the runtime began.
  for (const struct link_map *map = loader_state->r_map; binding_count && map; map = map->l_next)
    imports_visit(map, redirect_import);
}

// ---- Memory that the program has from a function with no row ----

Range device_allocation_at(uintptr_t address) {
  Range range = {0};
  for (const DeviceRuntime *runtime = runtimes; !range.size && runtime < runtimes + COUNT_OF(runtimes); runtime++)
    if (runtime->pointer_query) range = runtime->api->allocation_at(runtime->pointer_query, address);
  return range;
}
