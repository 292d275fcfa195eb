#include "commands/cc/hook_flags.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "common/command.h"
#include "common/process.h"
#include "launch/built.h"
#include "launch/installation.h"
#include "settings/text.h"

bool tf_take_hook(void *self, const char *text)
{
    enum tf_cc_hook *hook = self;
    static const char *const names[TF_CC_HOOK_N] = {"auto", "xray", "fentry",
                                                    "instrument-functions", "none"};
    for (*hook = TF_CC_AUTO; *hook < TF_CC_HOOK_N; ++*hook)
        if (tf_same_word(text, names[*hook]))
            return true;
    tf_warn("bad value '%s' for --hook; allowed: xray, fentry, instrument-functions or none", text);
    return false;
}

static void add_xray(struct tf_command_line *line, const struct tf_invocation *invocation)
{
    /* Through -Xclang the driver never hears of XRay, and so no version of it links the XRay
     * runtime, which tracefit does not use. */
    tf_add_flags(line, "-Xclang -fxray-instrument");
    if (!invocation->sets_threshold)
        tf_add_flags(line, "-Xclang -fxray-instruction-threshold=1");
}

/* -Xclang reaches the compilers for devices too, and clang 18 and older ignore XRay's flags after
 * -Xarch_host. So those compilers get a flag that deselects every function. */
static void take_xray_from_devices(struct tf_command_line *line,
                                   const struct tf_invocation *invocation)
{
    tf_add_flags(line, "-Xarch_device " TF_XRAY_NOWHERE);
    /* For OpenMP, clang 15 and older ignore -Xarch_device. */
    for (size_t i = 0; i < invocation->openmp_targets.count; i++) {
        tf_add_flag(line, "-Xopenmp-target=%s", invocation->openmp_targets.at[i]);
        tf_add_flag(line, TF_XRAY_NOWHERE);
    }
}

static void add_for_clang(struct tf_command_line *line, bool xray, bool offloads,
                          const struct tf_invocation *invocation)
{
    if (xray)
        add_xray(line, invocation);
    else if (!offloads)
        tf_add_flag(line, "-finstrument-functions-after-inlining");
    if (!offloads)
        return;
    /* An invocation may compile for one side only. */
    tf_add_flag(line, "--start-no-unused-arguments");
    if (xray)
        take_xray_from_devices(line, invocation);
    else
        tf_add_flags(line, "-Xarch_host -finstrument-functions-after-inlining");
    tf_add_flag(line, "--end-no-unused-arguments");
}

/* The specs file chooses between the two hooks, by the version and the other flags. */
static bool add_for_gcc(struct tf_command_line *line, enum tf_cc_hook hook)
{
    char specs[PATH_MAX];
    if (!tf_find_library(TF_GCC_SPECS, specs)) {
        tf_warn(TF_GCC_SPECS " is missing from %s", tf_library_directory());
        return false;
    }
    tf_add_flag(line, "-specs=%s", specs);
    if (hook == TF_CC_FENTRY)
        tf_add_flag(line, TF_FENTRY_FLAG);
    if (hook == TF_CC_INSTRUMENT)
        tf_add_flag(line, "-finstrument-functions");
    return true;
}

bool tf_add_hook_for_link(struct tf_command_line *line, enum tf_cc_hook hook,
                          const struct tf_compiler *compiler)
{
    return compiler->family != TF_FAMILY_GNU || (hook != TF_CC_AUTO && hook != TF_CC_FENTRY) ||
           add_for_gcc(line, hook);
}

bool tf_add_hook(struct tf_command_line *line, enum tf_cc_hook hook,
                 const struct tf_compiler *compiler, const struct tf_invocation *invocation)
{
    bool is_clang = compiler->family == TF_FAMILY_CLANG;
    bool offloads = !compiler->is_nvcc && (invocation->offloads || compiler->offloads);
    /* TF_XRAY_NOWHERE is passed with -Wp, so it does not reach a device compiler that gets
     * preprocessed input. */
    bool has_xray = TF_HAVE_SLEDS && is_clang && !(offloads && invocation->preprocesses_apart);
    if (hook == TF_CC_XRAY && !has_xray) {
        tf_warn("--hook=xray%s", !TF_HAVE_SLEDS ? ": this tracefit was built without XRay"
                                 : is_clang ? " does not go with both offloading and -save-temps"
                                            : " needs clang, and this compiler is another");
        return false;
    }
    if (hook == TF_CC_FENTRY && (!TF_HAVE_SLEDS || compiler->family != TF_FAMILY_GNU)) {
        tf_warn("--hook=fentry%s", TF_HAVE_SLEDS ? " needs GCC, and this compiler is another"
                                                 : ": this tracefit was built without sleds");
        return false;
    }
    if (hook == TF_CC_NONE)
        return true;
    if (compiler->family == TF_FAMILY_GNU) {
        /* By this prefix the specs find the empty stubs. They would misread these characters. */
        if (!strpbrk(tf_library_directory(), " \t%\\|"))
            tf_add_flag(line, "-B%s/tracefit-", tf_library_directory());
        return add_for_gcc(line, hook);
    }
    if (is_clang)
        add_for_clang(line, has_xray && hook != TF_CC_INSTRUMENT, offloads, invocation);
    else if (compiler->family == TF_FAMILY_FLANG && offloads)
        tf_warn("this file's procedures will not be traced: flang would put hooks into device code "
                "too; set TRACEFIT_SAMPLE_PERIOD to see them, and --hook none to silence this");
    else
        tf_add_flag(line, "-finstrument-functions");
    return true;
}

/* Inline, as the file may be read twice, and a weak function would not be inlined. */
#define EMPTY_HOOK(name)                                                                           \
    "extern \"C\" inline __attribute__((used, always_inline)) void " name "(void *, void *) {}\n"

/* The file lasts as long as this process, which becomes the compiler. */
static int file_in_memory(char path[PATH_MAX])
{
    int file = memfd_create("tracefit", 0);
    snprintf(path, PATH_MAX, "/proc/%d/fd/%d", getpid(), file);
    return file;
}

/* The compiler for a device gets empty hooks, which it inlines away. They must come from the same
 * GCC. It never reads them for a program that offloads nothing, so a failure is left to it. */
void tf_add_gcc_device_hooks(struct tf_command_line *line, char *const *command)
{
    char source[PATH_MAX];
    char object[PATH_MAX];
    int file = file_in_memory(source);
    dprintf(file, "#pragma omp declare target\n%s%s#pragma omp end declare target\n",
            EMPTY_HOOK("__cyg_profile_func_enter"), EMPTY_HOOK("__cyg_profile_func_exit"));
    file_in_memory(object);

    struct tf_words compile = tf_compiler_alone(command);
    tf_words_split(&compile, "-O2 -fopenmp -fno-exceptions -c -x c++");
    tf_words_add(&compile, source);
    tf_words_add(&compile, "-o");
    tf_words_add(&compile, object);
    int status;
    free(tf_capture(compile.at, &status));
    tf_words_free(&compile);
    close(file);
    if (status == 0)
        tf_add_flag(line, "-foffload=-xlto %s", object);
}
