// A window holds no tags, so a NaN in it is known only by its bits. Any rank of the window may come to read it, and
// must then know which origins to suspect. Each rank tells the others of its own, once, before they can see the data.
#include "mpi/rma/suspects.h"

typedef struct {
  uint64_t window;
  PortableNan nan;
} Suspect;

// What the ranks of one window have heard, those of another that has no further rank have heard too.
static void note_told(const Window *told, uint32_t count) {
  for (Window *window = window_after(NULL); window; window = window_after(window))
    if (told->size == world.size || window->context->members->id == told->context->members->id)
      window->suspects_told = count;
}

void suspects_tell(void) {
  static uint32_t told;
  static uint64_t windows_known;
  uint32_t count = rs_nan_suspect_count();
  if (told == count && windows_known == windows_made) return;
  told = count, windows_known = windows_made;
  for (Window *window = window_after(NULL); window; window = window_after(window)) {
    if (window->suspects_told == count) continue;
    for (uint32_t i = window->suspects_told; i < count; i++) {
      Suspect suspect = {window->context->id};
      NanTag tag = rs_nan_of_suspect(i);
      if (!tag) continue;
      rs_nan_export(tag, 0, &suspect.nan);
      for (int rank = 0; rank < window->size; rank++)
        if (rank != window->rank)
          channel_post(context_world_rank(window->context, rank), TOPIC_RMA_SUSPECT, &suspect, sizeof suspect);
    }
    note_told(window, count);
  }
}

// Its sender has told all ranks of that window, so this rank passes it on only to those of others.
void take_rma_suspect(int from, const void *bytes, size_t size) {
  (void)from, (void)size;
  const Suspect *suspect = bytes;
  const Window *window = window_find(suspect->window);
  suspects_tell();
  rs_nan_import(&suspect->nan, 0);
  if (window) note_told(window, rs_nan_suspect_count());
}
