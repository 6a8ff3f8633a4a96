// check: ranks=0 expect=invalid-read
#include "gpu.h"

int main(void) {
  const int *device = on_device(400);
  return device[3]; // <- here: invalid-read "12 bytes into a 400-byte device allocation"
}
