#include "runtime/check/buffered_output.h"
#include "runtime/heap/heap.h"
#include "runtime/modules/modules.h"

enum { REMEMBERED_BUFFERS = 16 };

// Threads may garble an entry, which then matches nothing.
typedef struct {
  Range block;
  uintptr_t first; // undefined byte
  StackId copied;
} OutputBuffer;
static OutputBuffer buffers[REMEMBERED_BUFFERS];
static unsigned next_buffer;

static bool is_undefined(uintptr_t address) { return !rs_defined_prefix((Range){address, 1}); }

static OutputBuffer *buffer_at(uintptr_t address) {
  for (OutputBuffer *buffer = buffers; buffer < buffers + REMEMBERED_BUFFERS; buffer++)
    if (range_holds(buffer->block, address)) return buffer;
  return NULL;
}

void buffered_output_note(Range copy, const Site *site) {
  const Module *module = module_at(site->pc);
  if (!module || (module->role != MODULE_LIBC && module->kind != LIBRARY_LANGUAGE_RUNTIME)) return;
  uintptr_t first = copy.start + rs_defined_prefix(copy);
  OutputBuffer *buffer = buffer_at(first);
  HeapBlock block;
  if (first == range_end(copy) || (buffer && buffer->first < first && is_undefined(buffer->first)) ||
      !heap_block_near(first, &block))
    return;
  if (!buffer) buffer = &buffers[__atomic_fetch_add(&next_buffer, 1, __ATOMIC_RELAXED) % REMEMBERED_BUFFERS];
  *buffer = (OutputBuffer){block.range, first, rs_stack_at(site)};
}

StackId buffered_output_copier(uintptr_t first) {
  const OutputBuffer *buffer = buffer_at(first);
  return buffer && buffer->first == first ? buffer->copied : 0;
}
