// Makes an io_uring that the kernel polls. With an argument it submits a request; with two it also leaves the ring
// open.
#include <liburing.h>

int main(int argc, char **argv) {
  struct io_uring ring;
  (void)argv;
  if (io_uring_queue_init(4, &ring, IORING_SETUP_SQPOLL)) return 77;
  if (argc > 1) {
    io_uring_prep_nop(io_uring_get_sqe(&ring));
    io_uring_submit(&ring);
  }
  if (argc < 3) io_uring_queue_exit(&ring);
}
