// check: ranks=0 flags=-O0,-l:libtcmalloc_minimal.so.4 needs=translator expect=invalid-write
// tcmalloc's own calls mix with the standard ones, and what its constructor loses is not the program's.
#include <cassert>
#include <cstdlib>

extern "C" {
void *tc_malloc(size_t), *tc_realloc(void *, size_t), *tc_new(size_t);
void tc_free(void *), tc_free_sized(void *, size_t), tc_delete(void *), tc_deletearray(void *);
size_t tc_malloc_size(void *), MallocExtension_GetAllocatedSize(const void *);
}

int main() {
  free(tc_malloc(10));
  tc_free(malloc(10));
  tc_free_sized(tc_realloc(malloc(10), 20), 20);
  tc_delete(new int);
  tc_deletearray(new int[3]);
  delete static_cast<int *>(tc_new(sizeof(int)));
  auto text = static_cast<char *>(tc_malloc(13));
  assert(tc_malloc_size(text) == 13 && MallocExtension_GetAllocatedSize(text) == 13);
  text[13] = 0; // <- here: "13-byte"
  tc_free(text);
}
