/* All of libtracefit-module.a. The linker takes it in for -u tracefit_module. */
#include "runtime/anchor.h"

extern const char __start_xray_instr_map[] __attribute__((weak)) TF_HIDDEN;
extern const char __stop_xray_instr_map[] __attribute__((weak)) TF_HIDDEN;

TF_HIDDEN const char tracefit_module = 0;

static void tracefit_module_constructor(void)
{
    tracefit_module_loaded(&tracefit_module, __start_xray_instr_map, __stop_xray_instr_map);
}

static void tracefit_module_destructor(void)
{
    tracefit_module_unloading(__start_xray_instr_map);
}

/* Before the module's own constructors and after its destructors, whatever their priorities. */
__attribute__((used, section(".init_array.00050"))) static void (*const first)(void) =
    tracefit_module_constructor;
__attribute__((used, section(".fini_array.00050"))) static void (*const last)(void) =
    tracefit_module_destructor;
