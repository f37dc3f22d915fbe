// A stand-in for CUDA's runtime, over the fake driver in tests/driver_faults/fake. It has only what the
// headers and nvcc's own code call. A kernel's name is its mangled one, and it does not run.
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int cuDevicePrimaryCtxRetain(void**, int), cuCtxPushCurrent_v2(void*), cuCtxGetCurrent(void**);
int cuCtxGetId(void*, uint64_t*);
int cuModuleLoadDataEx(void**, const char*, unsigned, int*, size_t*);
int cuModuleGetFunction(void**, void*, const char*);
int cuMemAllocManaged(void**, size_t, unsigned), cuMemFree_v2(void*);
int cuStreamCreateWithPriority(void**, unsigned, int), cuStreamDestroy_v2(void*);
int cuStreamSynchronize(void*), cuStreamIsCapturing(void*, int*);

static struct kernel {
    const void* symbol;
    const char* name;
    void* function;
    uint64_t context_id;
} kernels[64];

void** __cudaRegisterFatBinary(void* code) { return code; }
void __cudaRegisterFatBinaryEnd(void) {}
void __cudaUnregisterFatBinary(void) {}
void __cudaRegisterFunction(void** code, const void* symbol, const char* name) {
    static int count;
    kernels[count++] = (struct kernel){symbol, name, NULL, 0};
}

// nvcc's code names these, but only `<<<...>>>` reaches them.
void __cudaInitModule(void) { abort(); }
void __cudaPopCallConfiguration(void) { abort(); }
void __cudaGetKernel(void) { abort(); }
void __cudaLaunchKernel(void) { abort(); }

int cudaSetDevice(int gpu) {
    void* context = NULL;
    return cuDevicePrimaryCtxRetain(&context, gpu) || cuCtxPushCurrent_v2(context);
}

long fake_lookups;

int cudaGetFuncBySymbol(void** function, const void* symbol) {
    fake_lookups++;
    struct kernel* found = kernels;
    while (found->symbol != symbol) found++;
    void* context = NULL;
    uint64_t context_id = 0;
    if (cuCtxGetCurrent(&context) || cuCtxGetId(context, &context_id)) abort();
    if (!found->function || found->context_id != context_id) {
        found->context_id = context_id;
        char text[4096];
        void* module = NULL;
        snprintf(text, sizeof text, ".version 8.0 %s", found->name);
        if (cuModuleLoadDataEx(&module, text, 0, NULL, NULL)) abort();
        if (cuModuleGetFunction(&found->function, module, found->name)) abort();
    }
    *function = found->function;
    return 0;
}

int cudaMallocManaged(void** memory, size_t bytes, unsigned flags) {
    return cuMemAllocManaged(memory, bytes, flags);
}
int cudaFree(void* memory) { return cuMemFree_v2(memory); }
int cudaStreamCreate(void** stream) { return cuStreamCreateWithPriority(stream, 0, 0); }
int cudaStreamDestroy(void* stream) { return cuStreamDestroy_v2(stream); }
int cudaStreamSynchronize(void* stream) { return cuStreamSynchronize(stream); }
int cudaStreamIsCapturing(void* stream, int* status) { return cuStreamIsCapturing(stream, status); }
int cudaGetLastError(void) { return 0; }
const char* cudaGetErrorString(int status) { return "the fake runtime's error"; }
