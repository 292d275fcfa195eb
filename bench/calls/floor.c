/* The floor: XRay with a handler that only reads the clock. */
#include "xray_api.h"

static void handle(int32_t function, int kind)
{
    (void)function, (void)kind;
    __asm__ volatile("rdtsc" : : : "rax", "rdx");
}

__attribute__((constructor)) static void start(void)
{
    __xray_set_handler(handle);
    __xray_patch();
}
