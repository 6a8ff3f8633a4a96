// Uses a copy of a freed handle of the kind that it is told, after another of that kind has been made.
// With "many", frees some communicators and then prints how many more it can make.
#include <mpi.h>
#include <stdio.h>
#include <string.h>

#define SELF MPI_COMM_SELF
#define STALE(name, Type, make, free, use) \
  if (!strcmp(kind, name)) { \
    Type handle, copy; \
    for (int round = 0; round < 20; round++) make, copy = handle, free; \
    make; \
    use; \
  }

static int number, deleted, key;

static void add(void *in, void *inout, int *count, MPI_Datatype *type) {}
static int count_deletion(MPI_Datatype type, int key, void *value, void *extra) { return deleted++, MPI_SUCCESS; }

static void make_type_with_attribute(MPI_Datatype *type) {
  if (!key) MPI_Type_create_keyval(MPI_TYPE_NULL_COPY_FN, count_deletion, &key, NULL);
  MPI_Type_contiguous(2, MPI_INT, type);
  MPI_Type_set_attr(*type, key, NULL);
  printf("%d deleted\n", deleted);
}

static void make_group(MPI_Group *group) {
  MPI_Group all;
  MPI_Comm_group(MPI_COMM_WORLD, &all);
  MPI_Group_incl(all, 1, &(int){0}, group);
  MPI_Group_free(&all);
}

static void make_receive(MPI_Request *request) {
  MPI_Irecv(&number, 1, MPI_INT, 0, 0, SELF, request);
  MPI_Send(&deleted, 1, MPI_INT, 0, 0, SELF);
}

static void make_message(MPI_Message *message) {
  static MPI_Request request = MPI_REQUEST_NULL;
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  MPI_Isend(NULL, 0, MPI_INT, 0, 0, SELF, &request);
  MPI_Mprobe(0, 0, SELF, message, MPI_STATUS_IGNORE);
}

static void make_many(void) {
  static MPI_Comm comms[3000];
  int count = 0;
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  for (int round = 0; round < 20; round++) MPI_Comm_dup(MPI_COMM_WORLD, comms), MPI_Comm_free(comms);
  while (count < 3000 && MPI_Comm_dup(MPI_COMM_WORLD, &comms[count]) == MPI_SUCCESS) count++;
  printf("%d communicators\n", count);
  while (count) MPI_Comm_free(&comms[--count]);
}

int main(int argc, char **argv) {
  const char *kind = argv[1];
  void *base;
  MPI_Init(&argc, &argv);
  STALE("group", MPI_Group, make_group(&handle), MPI_Group_free(&handle), MPI_Group_size(copy, &number))
  STALE("op", MPI_Op, MPI_Op_create(add, 1, &handle), MPI_Op_free(&handle), MPI_Op_commutative(copy, &number))
  STALE("info", MPI_Info, MPI_Info_create(&handle), MPI_Info_free(&handle), MPI_Info_get_nkeys(copy, &number))
  STALE("datatype", MPI_Datatype, make_type_with_attribute(&handle), MPI_Type_free(&handle),
        MPI_Type_size(copy, &number))
  STALE("communicator", MPI_Comm, MPI_Comm_dup(MPI_COMM_WORLD, &handle), MPI_Comm_free(&handle), MPI_Barrier(copy))
  STALE("window", MPI_Win, MPI_Win_allocate(8, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &base, &handle), MPI_Win_free(&handle),
        MPI_Win_fence(0, copy))
  STALE("file", MPI_File, MPI_File_open(SELF, "data", MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &handle),
        MPI_File_close(&handle), MPI_File_get_amode(copy, &number))
  STALE("request", MPI_Request, make_receive(&handle), MPI_Wait(&handle, MPI_STATUS_IGNORE),
        MPI_Wait(&copy, MPI_STATUS_IGNORE))
  STALE("persistent", MPI_Request, MPI_Recv_init(&number, 1, MPI_INT, 0, 0, SELF, &handle), MPI_Request_free(&handle),
        MPI_Start(&copy))
  STALE("message", MPI_Message, make_message(&handle), MPI_Mrecv(NULL, 0, MPI_INT, &handle, MPI_STATUS_IGNORE),
        MPI_Mrecv(NULL, 0, MPI_INT, &copy, MPI_STATUS_IGNORE))
  if (!strcmp(kind, "many")) make_many();
  MPI_Finalize();
}
