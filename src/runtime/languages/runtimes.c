#include "runtime/languages/runtimes.h"
#include "runtime/modules/elf_image.h"
#include "runtime/modules/libraries.h"

typedef struct {
  const Module *library;
  bool belongs;
} Search;

// A virtual machine brings more libraries, which need it, and lie in its folder or the one above.
static void note_if_installed_with(const Module *runtime, void *argument) {
  Search *search = argument;
  const char *path = search->library->path;
  search->belongs |= runtime->kind == LIBRARY_VIRTUAL_MACHINE && module_needs(search->library, runtime) &&
                     !strncmp(path, runtime->path, base_name(path) - path);
}

static bool is_runtime(const Module *module) {
  if (module->kind == LIBRARY_LANGUAGE_RUNTIME || module->kind == LIBRARY_VIRTUAL_MACHINE) return true;
  Search search = {module, false};
  modules_visit(note_if_installed_with, &search);
  return search.belongs;
}

static const char *exported_name(const Module *module, CodeRef code) {
  for (const struct link_map *map = loader_state->r_map; map; map = map->l_next)
    if (map->l_addr == module->load_bias) return image_name_at(map, code_offset(code));
  return NULL;
}

// Such as omp_alloc and _FortranAPointerAllocate, or the user's own function in a library that has the runtime inside.
static bool hands_memory_out(const Module *module, CodeRef entry) {
  const char *name = exported_name(module, entry);
  return name && (memmem(name, strlen(name), "lloc", strlen("lloc")) ||
                  (module->kind == LIBRARY_LANGUAGE_RUNTIME && !is_reserved_for_runtime(name)));
}

// An executable may hold both an interpreter and the user's code.
static bool is_interpreter(const Module *executable, const CodeRef *frames, size_t count) {
  const char *name = NULL;
  for (size_t i = 0; executable->kind == LIBRARY_VIRTUAL_MACHINE && !name && i < count; i++)
    if (code_module(frames[i]) == executable->key) name = exported_name(executable, frames[i]);
  return name && is_reserved_for_runtime(name);
}

// From the allocation outwards, each module must be one that its caller needs, or it was the user's code called back.
bool is_allocated_for_runtime(StackId allocated) {
  const CodeRef *frames;
  size_t count = rs_stack_frames(allocated, &frames);
  const Module *callee = NULL;
  for (size_t i = 0; i < count; i++) {
    const Module *module = module_of_code(frames[i]);
    if (!module) return false;
    if (module->load_bias == loader_state->r_map->l_addr)
      return !callee && is_interpreter(module, frames + i, count - i);
    if (module->role == MODULE_LIBC || (i + 1 < count && code_module(frames[i + 1]) == module->key)) continue;
    if (callee && callee != module && !module_needs(module, callee)) return false;
    if (is_runtime(module)) return !hands_memory_out(module, frames[i]);
    if (module->kind == LIBRARY_ALLOCATOR && (i + 1 == count || rs_role_of(frames[i + 1]) == MODULE_LOADER))
      return true; // its constructor
    callee = module;
  }
  return false;
}
