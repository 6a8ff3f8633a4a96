// check: ranks=0 expect=clean
// Results that reach the host by every usual way, each into memory that was undefined.
#include <cstdlib>
#include <cublas_v2.h>
#include <cuda_runtime.h>
#include <cufft.h>
#include <memory>

const int N = 4096, BYTES = N * sizeof(float);
__device__ float total;

__global__ void fill(float *array, float value) { array[blockIdx.x * blockDim.x + threadIdx.x] = value; }

static void require(bool condition) {
  if (!condition || cudaGetLastError()) abort();
}

static std::unique_ptr<float[]> undefined_array() { return std::unique_ptr<float[]>(new float[N]); }

static void queries(float *device) {
  cudaDeviceProp properties;
  cudaFuncAttributes attributes;
  cudaPointerAttributes pointer;
  int version, blocks;
  cudaGetDeviceProperties(&properties, 0);
  cudaFuncGetAttributes(&attributes, fill);
  cudaPointerGetAttributes(&pointer, device);
  cudaDriverGetVersion(&version);
  cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, fill, 256, 0);
  require(properties.name[0] && properties.major && attributes.numRegs && pointer.devicePointer && version && blocks);
}

static void memory_that_kernels_write(cudaStream_t stream) {
  float *managed, *mapped, *pooled, zero;
  auto registered = undefined_array(), result = undefined_array();
  cudaMallocManaged(&managed, BYTES);
  cudaMallocHost(&mapped, BYTES);
  cudaMallocAsync(&pooled, BYTES, stream);
  cudaHostRegister(registered.get(), BYTES, cudaHostRegisterMapped);
  for (float *array : {managed, mapped, pooled, registered.get()}) fill<<<N / 256, 256, 0, stream>>>(array, 0);
  cudaMemcpyAsync(result.get(), pooled, BYTES, cudaMemcpyDefault, stream);
  cudaFreeAsync(pooled, stream);
  cudaStreamSynchronize(stream);
  cudaMemcpyFromSymbol(&zero, total, sizeof zero);
  require(managed[9] + mapped[9] + registered[9] + result[9] + zero == 0);
  cudaHostUnregister(registered.get());
  cudaFreeHost(mapped);
  cudaFree(managed);
}

static void boxes() {
  cudaMemcpy3DParms copy = {};
  auto result = undefined_array();
  copy.extent = make_cudaExtent(64, 16, 16);
  cudaMalloc3D(&copy.srcPtr, copy.extent);
  cudaMemset3D(copy.srcPtr, 0, copy.extent);
  copy.dstPtr = make_cudaPitchedPtr(result.get(), 64, 64, 16);
  copy.kind = cudaMemcpyDeviceToHost;
  cudaMemcpy3D(&copy);
  require(result[N - 1] == 0);
  cudaFree(copy.srcPtr.ptr);
}

static void graphs_and_events(float *device, cudaStream_t stream) {
  float *host, milliseconds;
  cudaGraph_t graph;
  cudaGraphExec_t runnable;
  cudaEvent_t start, end;
  cudaMallocHost(&host, BYTES);
  cudaEventCreate(&start), cudaEventCreate(&end);
  cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
  fill<<<N / 256, 256, 0, stream>>>(device, 2);
  cudaMemcpyAsync(host, device, BYTES, cudaMemcpyDeviceToHost, stream);
  cudaStreamEndCapture(stream, &graph);
  cudaGraphInstantiate(&runnable, graph);
  cudaEventRecord(start, stream);
  cudaGraphLaunch(runnable, stream);
  cudaEventRecord(end, stream);
  cudaEventSynchronize(end);
  cudaEventElapsedTime(&milliseconds, start, end);
  require(host[N - 1] == 2 && milliseconds >= 0);
  cudaGraphExecDestroy(runnable), cudaGraphDestroy(graph), cudaFreeHost(host);
}

static void libraries(float *device) {
  cublasHandle_t blas;
  cufftHandle plan;
  float product, one = 1;
  auto result = undefined_array();
  fill<<<N / 256, 256>>>(device, 0);
  cublasCreate(&blas);
  cublasSgemm(blas, CUBLAS_OP_N, CUBLAS_OP_N, 32, 32, 32, &one, device, 32, device, 32, &one, device + 1024, 32);
  cublasSdot(blas, N, device, 1, device, 1, &product);
  cufftPlan1d(&plan, N / 2, CUFFT_C2C, 1);
  cufftExecC2C(plan, (cufftComplex *)device, (cufftComplex *)device, CUFFT_FORWARD);
  cublasGetVector(N, sizeof(float), device, 1, result.get(), 1);
  require(product == 0 && result[N - 1] == 0);
  cufftDestroy(plan), cublasDestroy(blas);
}

int main() {
  float *device;
  cudaStream_t stream;
  cudaMalloc(&device, BYTES);
  cudaStreamCreate(&stream);
  queries(device);
  memory_that_kernels_write(stream);
  boxes();
  graphs_and_events(device, stream);
  libraries(device);
  cudaDeviceReset();
}
