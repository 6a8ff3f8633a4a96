// OpenCL, through the ICD loader. Every queue counts as one that runs in order.
#include "runtime/devices/rows.h"

// `events` is the number of the argument num_events_in_wait_list.
#define ENQUEUES(events) COMMAND_IN(1), .wait_list = events
#define ENQUEUES_UNLISTED(events) ENQUEUES(events), .blocking = 3, .traits = TRAIT_TRANSLATED
#define CREATES(error) .traits = TRAIT_RETURNS_HANDLE, WRITES(INTEGER(error))

// clang-format off
static const Contract contracts[] = {
  ROW(clGetPlatformIDs, .action = ACTION_LIST, .count = 1, .to = 2, WRITES(INTEGER(3)))
  ROW(clGetDeviceIDs, .action = ACTION_LIST, .count = 3, .to = 4, WRITES(INTEGER(5)))
  ROW(clCreateContext, CREATES(6), .callback = 4)
  ROW(clCreateContextFromType, CREATES(5), .callback = 3)
  ROW(clCreateCommandQueue, CREATES(4))
  ROW(clCreateCommandQueueWithProperties, CREATES(4))
  ROW(clCreateProgramWithSource, CREATES(5))
  ROW(clCreateKernel, CREATES(3))
  ROW(clBuildProgram, .callback = 5)
  ROW(clCompileProgram, .callback = 8)
  ROW(clLinkProgram, CREATES(9), .callback = 7)
  ROW(clReleaseProgram, NATIVE)
  ROW(clReleaseContext, NATIVE)
  ROW(clSetMemObjectDestructorCallback, .callback = 2)

  ROW(clCreateBuffer, .action = ACTION_NEW_BUFFER, .flags = 2, .size = 3, .from = 4, CREATES(5))
  ROW(clCreateBufferWithProperties, .action = ACTION_NEW_BUFFER, .flags = 3, .size = 4, .from = 5, CREATES(6))
  ROW(clSVMAlloc, .action = ACTION_ALLOCATE, .memory = PLACE_MANAGED, .to = RESULT, .size = 3,
      .traits = TRAIT_RETURNS_HANDLE)
  ROW(clSVMFree, .action = ACTION_FREE, .to = 2, .traits = TRAIT_RETURNS_NOTHING)

  ROW(clEnqueueReadBuffer, ENQUEUES(7), .blocking = 3, .read_buffer = {2, 4}, .size = 5, .to = 6, .traits = TRAIT_ASYNC)
  ROW(clEnqueueWriteBuffer, ENQUEUES(7), .blocking = 3, .written_buffer = {2, 4}, .size = 5, .from = 6,
      .traits = TRAIT_ASYNC)
  ROW(clEnqueueCopyBuffer, ENQUEUES(7), .read_buffer = {2, 4}, .written_buffer = {3, 5}, .size = 6)
  ROW(clEnqueueFillBuffer, ENQUEUES(7), .written_buffer = {2, 5}, .size = 6)
  ROW(clEnqueueSVMMemcpy, ENQUEUES(6), .blocking = 2, .to = 3, .from = 4, .size = 5, .traits = TRAIT_ASYNC)
  ROW(clEnqueueSVMMemFill, ENQUEUES(6), .to = 2, .size = 5, .traits = TRAIT_ASYNC)
  ROW(clEnqueueReadBufferRect, ENQUEUES(12), .blocking = 3, .to = 11, .form = FORM_RECTANGLE, .traits = TRAIT_ASYNC)
  ROW(clEnqueueWriteBufferRect, ENQUEUES(12), .blocking = 3, .from = 11, .form = FORM_RECTANGLE, .traits = TRAIT_ASYNC)
  ROW(clEnqueueMapBuffer, ENQUEUES(7), .blocking = 3, .size = 6, .form = FORM_MAPPING, CREATES(10))
  ROW(clEnqueueSVMMap, ENQUEUES(6), .blocking = 2)
  ROW(clEnqueueReadImage, ENQUEUES_UNLISTED(9))
  ROW(clEnqueueWriteImage, ENQUEUES_UNLISTED(9))
  ROW(clEnqueueMapImage, ENQUEUES(9), .blocking = 3, .traits = TRAIT_TRANSLATED | TRAIT_RETURNS_HANDLE)
  ROW(clEnqueueUnmapMemObject, ENQUEUES(4))
  ROW(clEnqueueSVMUnmap, ENQUEUES(3))
  ROW(clEnqueueCopyBufferRect, ENQUEUES(11))
  ROW(clEnqueueCopyImage, ENQUEUES(7))
  ROW(clEnqueueCopyImageToBuffer, ENQUEUES(7))
  ROW(clEnqueueCopyBufferToImage, ENQUEUES(7))
  ROW(clEnqueueFillImage, ENQUEUES(6))
  ROW(clEnqueueMigrateMemObjects, ENQUEUES(5))
  ROW(clEnqueueSVMMigrateMem, ENQUEUES(6))
  ROW(clEnqueueNDRangeKernel, ENQUEUES(7))
  ROW(clEnqueueTask, ENQUEUES(3))
  ROW(clEnqueueNativeKernel, ENQUEUES(8), .callback = 2, .traits = TRAIT_WAITS) // it may use what earlier copies wrote
  ROW(clEnqueueMarkerWithWaitList, ENQUEUES(2))
  ROW(clEnqueueBarrierWithWaitList, ENQUEUES(2))
  ROW(clEnqueueMarker, COMMAND_IN(1), .traits = TRAIT_WAITS, WRITES(HANDLE(2)))
  ROW(clEnqueueWaitForEvents, COMMAND_IN(1), .traits = TRAIT_AFTER_ALL)

  ROW(clFlush, NATIVE)
  ROW(clFinish, WAITS_FOR_STREAM)
  ROW(clWaitForEvents, .action = ACTION_WAIT, .wait_list = 1)
  ROW(clGetEventInfo, WAITS_FOR_EVENT(1), .form = FORM_EVENT_INFO, .traits = TRAIT_TRANSLATED)
  ROW(clGetEventProfilingInfo, WAITS_FOR_EVENT(1), .traits = TRAIT_TRANSLATED) // it fails until the event is complete
  ROW(clSetEventCallback, .action = ACTION_CALL_BACK, .awaits = 1, .callback = 3, .data = 4, .traits = TRAIT_STATUS_FIRST)
};
// clang-format on

const DeviceApi opencl_api = {contracts, COUNT_OF(contracts), .buffer_query = "clGetMemObjectInfo"};
