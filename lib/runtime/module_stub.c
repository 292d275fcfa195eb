/* With the stubs of GCC's sleds, this is all of libtracefit-module.a. The linker pulls it into each
 * module for -u tracefit_module, and with --wrap sends the module's calls of the
 * -finstrument-functions hooks here. */
#include "runtime/modules.h"

extern const char __start_xray_instr_map[] __attribute__((weak)) TF_HIDDEN;
extern const char __stop_xray_instr_map[] __attribute__((weak)) TF_HIDDEN;

tf_function_hook __real___cyg_profile_func_enter __attribute__((weak));
tf_function_hook __real___cyg_profile_func_exit __attribute__((weak));
TF_HIDDEN tf_function_hook __wrap___cyg_profile_func_enter, __wrap___cyg_profile_func_exit;

TF_HIDDEN const char tracefit_module = 0;

/* Zeros need no relocation. An ifunc resolver runs while the module is being relocated, when
 * neither its PLT nor thread-local storage can be used. */
static struct tracefit_hooks hooks;

extern TF_HIDDEN struct tracefit_fentry tracefit_module_fentry;

void __wrap___cyg_profile_func_enter(void *function, void *call_site)
{
    if (TF_LIKELY(hooks.enter))
        hooks.enter(function, call_site, &hooks);
}

void __wrap___cyg_profile_func_exit(void *function, void *call_site)
{
    if (TF_LIKELY(hooks.exit))
        hooks.exit(function, call_site, &hooks);
}

static void tracefit_module_constructor(void)
{
    const char *sleds = __start_xray_instr_map, *sleds_end = __stop_xray_instr_map;
    if (TF_SLEDS) {
        tracefit_module_fentry.stubs.instrument = (uintptr_t)__wrap___cyg_profile_func_enter;
        tracefit_module_loaded_with(&tracefit_module_fentry, sleds, sleds_end);
    } else {
        tracefit_module_loaded(&tracefit_module, sleds, sleds_end);
    }
    hooks.linked_enter = __real___cyg_profile_func_enter;
    hooks.linked_exit = __real___cyg_profile_func_exit;
    tracefit_module_connect(&hooks, sleds != sleds_end);
}

static void tracefit_module_destructor(void)
{
    tracefit_module_unloading(__start_xray_instr_map);
    if (TF_SLEDS)
        tracefit_module_unloading((const void *)tracefit_module_fentry.stubs.exit);
}

/* Before the module's own constructors and after its destructors, whatever their priorities. */
__attribute__((used, section(".init_array.00050"))) static void (*const first)(void) =
    tracefit_module_constructor;
__attribute__((used, section(".fini_array.00050"))) static void (*const last)(void) =
    tracefit_module_destructor;
