// check: ranks=1 expect=invalid-read,invalid-write,mpi-buffer-in-use,uninit-use
#define CL_TARGET_OPENCL_VERSION 200
#include <CL/cl.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

enum { N = 1000, BYTES = N * sizeof(int) };
static cl_context context;
static cl_command_queue queue, other_queue;
static cl_mem buffer;
static volatile int seen, called_back;

// Its results are zeroes, so nothing but the contracts shows that they were written.
static void run_kernel(cl_device_id device) {
  const char *source = "kernel void clear(global int *a) { a[get_global_id(0)] = 0; }";
  cl_int error;
  cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, &error);
  if (error || clBuildProgram(program, 1, &device, "", NULL, NULL)) abort();
  cl_kernel kernel = clCreateKernel(program, "clear", &error);
  clSetKernelArg(kernel, 0, sizeof buffer, &buffer);
  clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &(size_t){N}, NULL, 0, NULL, NULL);

  int *own = malloc(BYTES), *shared = clSVMAlloc(context, CL_MEM_READ_WRITE, BYTES, 0);
  cl_mem wrapped = clCreateBuffer(context, CL_MEM_USE_HOST_PTR, BYTES, own, &error);
  clSetKernelArg(kernel, 0, sizeof wrapped, &wrapped);
  clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &(size_t){N}, NULL, 0, NULL, NULL);
  int *mapped = clEnqueueMapBuffer(queue, wrapped, CL_TRUE, CL_MAP_READ, 0, BYTES, 0, NULL, NULL, &error);
  if (error || mapped[N - 1]) abort();
  clEnqueueUnmapMemObject(queue, wrapped, mapped, 0, NULL, NULL);
  clSetKernelArgSVMPointer(kernel, 0, shared);
  clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &(size_t){N}, NULL, 0, NULL, NULL);
  clFinish(queue);
  if (shared[N - 1]) abort();
  clSVMFree(context, shared);
  clReleaseMemObject(wrapped), clReleaseKernel(kernel), clReleaseProgram(program);
  free(own);
}

static void copies(int *host) {
  clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, BYTES / 2, host, 0, NULL, NULL);
  if (host[N / 2 - 1]) abort();
  if (host[N / 2] == 1) puts("unset");                                         // <- here: uninit-use
  clEnqueueReadBuffer(queue, buffer, CL_TRUE, 8, BYTES, host, 0, NULL, NULL);  // <- here: invalid-read "offset 8"
  clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, 8, host + N - 1, 0, 0, NULL); // <- here: invalid-write "heap block"
  int box[3][4][5];
  size_t origin[] = {0, 0, 0}, region[] = {8, 2, 3};
  clEnqueueReadBufferRect(queue, buffer, CL_TRUE, origin, origin, region, 0, 0, 20, 80, box, 0, NULL, NULL);
  if (box[2][1][1]) abort();
  if (box[2][1][2] == 1) puts("unset"); // <- here: uninit-use
}

static void use_result(cl_event event, cl_int status, void *host) {
  (void)event;
  called_back = 1 + status + *(int *)host;
}

static void waits(int *host) {
  cl_event event;
  cl_int status;
  clEnqueueReadBuffer(queue, buffer, CL_FALSE, 0, BYTES, host, 0, NULL, NULL);
  clFinish(other_queue);
  seen = host[1]; // <- here: mpi-buffer-in-use "clEnqueueReadBuffer"
  clEnqueueReadBuffer(queue, buffer, CL_FALSE, 0, BYTES, host, 0, NULL, NULL);
  MPI_Bcast(host, N, MPI_INT, 0, MPI_COMM_WORLD); // <- here: mpi-buffer-in-use "MPI_Bcast is given"

  clEnqueueReadBuffer(queue, buffer, CL_FALSE, 0, BYTES, host, 0, NULL, &event);
  clFlush(queue);
  clEnqueueMarkerWithWaitList(other_queue, 1, &event, NULL);
  clFinish(other_queue);
  MPI_Bcast(host, N, MPI_INT, 0, MPI_COMM_WORLD);
  clReleaseEvent(event);

  clEnqueueWriteBuffer(queue, buffer, CL_FALSE, 0, BYTES, host, 0, NULL, &event);
  clWaitForEvents(1, &event);
  host[1] = 0;
  clReleaseEvent(event);

  clEnqueueReadBuffer(queue, buffer, CL_FALSE, 0, BYTES, host, 0, NULL, &event);
  clFlush(queue);
  do clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, NULL);
  while (status != CL_COMPLETE);
  seen = host[1];
  clReleaseEvent(event);

  clEnqueueReadBuffer(queue, buffer, CL_FALSE, 0, BYTES, host, 0, NULL, &event);
  clSetEventCallback(event, CL_COMPLETE, use_result, host);
  clFlush(queue);
  while (!called_back) continue;
  seen = host[1];
  clReleaseEvent(event);
}

int main(void) {
  cl_platform_id platform;
  cl_device_id device;
  char name[200];
  MPI_Init(NULL, NULL); // where hwloc may load the runtime
  if (clGetPlatformIDs(1, &platform, NULL) || clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL)) abort();
  clGetDeviceInfo(device, CL_DEVICE_NAME, sizeof name, name, NULL);
  puts(name);
  context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
  queue = clCreateCommandQueueWithProperties(context, device, NULL, NULL);
  other_queue = clCreateCommandQueueWithProperties(context, device, NULL, NULL);
  buffer = clCreateBuffer(context, 0, BYTES, NULL, NULL);
  int *host = malloc(BYTES);
  run_kernel(device);
  copies(host);
  waits(host);
  free(host);
  clReleaseMemObject(buffer), clReleaseCommandQueue(queue), clReleaseCommandQueue(other_queue);
  clReleaseContext(context);
  MPI_Finalize();
}
