#include "runtime/start.h"

#include <dlfcn.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <unistd.h>

#include "base/imports.h"
#include "base/mask.h"
#include "base/proc_file.h"
#include "buffer/memory.h"
#include "hooks/gcc/entry.h"
#include "hooks/openmp/gomp/binding.h"
#include "hooks/openmp/gomp/threads.h"
#include "hooks/thread_exit.h"
#include "image/strategies.h"
#include "loader/exclusions.h"
#include "loader/scan.h"
#include "monitor/control/reload.h"
#include "output/directory.h"
#include "output/persist.h"
#include "process/calibrate.h"
#include "process/launcher.h"
#include "process/timed.h"
#include "process/warnings.h"
#include "record/forks.h"
#include "record/setup.h"
#include "runtime/crash/fallback.h"
#include "runtime/crash/signals.h"
#include "runtime/finish.h"
#include "runtime/mpi_loader.h"
#include "runtime/raw_exit.h"
#include "runtime/subsystems.h"
#include "settings/load.h"

#define EXIT_BAD_SETTING 2

static struct tf_settings *const settings = &tf_loaded_settings;
static char error[1024]; /* why the start failed */
static bool constructed;
static bool opened_later;      /* the library came by dlopen */
static bool program_runs;      /* so an error at start-up may not end the process */
static bool comes_before_libc; /* in the search order, so all calls reach our interposers */

static void warn(const char *text)
{
    tf_warn("%s", text);
}

static tf_ref store_command_line(void)
{
    char line[1024] = "";
    size_t length = tf_proc_read("/proc/self/cmdline", line, sizeof line);
    for (size_t i = 0; i + 1 < length; i++)
        if (!line[i])
            line[i] = ' ';
    return tf_table_text(line, TF_NEED_VITAL);
}

static void describe_process(struct tf_header *header, const char *place)
{
    char host[256] = "";
    gethostname(host, sizeof host - 1);
    if (getrandom(&header->job, sizeof header->job, GRND_NONBLOCK) < 0)
        header->job = header->clock.start_realtime_ns ^ (uint64_t)getpid() << 40;
    header->pid = (uint32_t)getpid();
    header->own_resolution = settings->own_resolution;
    header->host = tf_table_text(host, TF_NEED_VITAL);
    header->program = tf_table_text(program_invocation_short_name, TF_NEED_VITAL);
    header->command = store_command_line();
    header->output = tf_table_text(tf_output_path(), TF_NEED_VITAL);
    header->policy = tf_table_text(settings->policy_text, TF_NEED_VITAL);
    header->place = tf_table_text(place, TF_NEED_VITAL);
}

static struct tf_buffer_plan plan_buffer(void)
{
    double tables = settings->table_share * (double)settings->buffer_size;
    struct tf_buffer_plan plan = {
        .budget = settings->buffer_size,
        .bin_size = (uint32_t)settings->bin_size,
        .tables_size = tables < UINT32_MAX ? (uint32_t)tables : UINT32_MAX,
        .axes = tf_policy_axes(&settings->policy),
    };
    tf_buffer_complete_plan(&plan);
    return plan;
}

static struct tf_header *map_buffer(uint64_t size, char *place, size_t place_size)
{
    bool persists = settings->persist[0];
    int file = persists ? tf_persist_create(settings->persist) : -1;
    struct tf_write_signals blocked = tf_block_write_signals();
    void *memory = persists && file < 0 ? NULL : tf_memory_map(size, file, place, place_size);
    tf_unblock_write_signals(blocked);
    if (!memory && persists)
        snprintf(error, sizeof error,
                 "TRACEFIT_PERSIST: cannot keep a buffer of %" PRIu64 " bytes in '%.200s': %s",
                 size, settings->persist, strerror(errno));
    else if (!memory)
        snprintf(error, sizeof error, "TRACEFIT_BUFFER_SIZE: cannot get %" PRIu64 " bytes: %s",
                 size, strerror(errno));
    if (!memory)
        tf_persist_remove();
    if (file >= 0)
        close(file);
    return memory;
}

static bool set_up_buffer(void)
{
    struct tf_clock clock = {0};
    tf_calibrate_begin(&clock, settings->clock == TF_CLOCK_CHOICE_AUTO);
    struct tf_buffer_plan plan = plan_buffer();
    char place[64];
    struct tf_header *header = map_buffer(plan.budget, place, sizeof place);
    if (!header)
        return false;
    /* A run that starts with recording off may well never use it. */
    if (settings->level != TF_DETAIL_OFF || settings->config[0])
        tf_memory_touch(header, plan.budget);
    tf_calibrate(&clock);
    header->clock = clock;
    tf_gomp_threads_init();
    tf_thread_exit_init();
    tf_record_setup(header, &plan, &settings->policy, settings->level);
    describe_process(header, place);
    return true;
}

static void finish_at_quick_exit(void)
{
    tf_finish_abruptly("called quick_exit", TF_NO_STATUS);
}

static bool start(void)
{
    TF_TIMED_SET_UP();
    tf_warnings_init();
    if (!tf_settings_load(settings, NULL, NULL, error, sizeof error) ||
        !tf_exclusions_load(settings->filter, (struct tf_error){error, sizeof error}) ||
        !tf_reload_prepare((struct tf_error){error, sizeof error}) ||
        !tf_output_prepare(settings->output, program_invocation_short_name, error, sizeof error) ||
        !set_up_buffer())
        return false;
    /* Again, now that warnings can be kept for the summary. */
    static struct tf_settings again;
    tf_settings_load(&again, NULL, warn, error, sizeof error);

    tf_fallback_prepare();
    tf_modules_scan();
    tf_forks_start();
    tf_signals_start(comes_before_libc);
    tf_subsystems_start(settings);
    if (!tf_monitor_start(settings->config[0] != '\0'))
        tf_warn("no thread could be started: throttling, metrics and live control are off");
    return true;
}

bool tf_start(void)
{
    static bool tried;
    int saved = errno;
    /* Another library's constructor may call before ours has run. The dlopen in here runs ours. */
    if (!TF_ACQUIRE(constructed))
        tf_imports_bind((uintptr_t)start);
    if (!__atomic_exchange_n(&tried, true, __ATOMIC_ACQ_REL) && !start()) {
        tf_say("%s%s", error, program_runs ? "; this process is not traced" : "");
        if (!program_runs) {
            tf_launcher_abort(EXIT_BAD_SETTING);
            TF_SYSCALL(SYS_exit_group, EXIT_BAD_SETTING);
        }
    }
    errno = saved;
    return tf_image();
}

__attribute__((constructor)) static void load(void)
{
    TF_TIMED_SET_UP();
    tf_imports_bind((uintptr_t)load);
    TF_RELEASE(constructed, true);
    tf_instrument_open();
    /* `tracefit run` names the process to trace. Its descendants inherit the preload, and start
     * only if an instrumented module, MPI or OpenMP asks. */
    const char *chosen = getenv("TRACEFIT_INTERNAL_RUN_PID");
    bool inherited = chosen && strtol(chosen, NULL, 10) != getpid();
    /* A library that dlopen brings in is not in the program's scope. */
    opened_later = !dlsym(dlopen(NULL, RTLD_LAZY), "tf_start");
    comes_before_libc = !opened_later && dlsym(RTLD_NEXT, "gnu_get_libc_version");
    dlerror();
    program_runs = inherited || opened_later;
    if (!comes_before_libc)
        tf_imports_interpose();
    tf_gomp_bind_all(!opened_later);
    /* Registered before libc's own handler, this runs after every destructor. */
    if (!opened_later)
        on_exit(tf_finish_at_exit, NULL);
    at_quick_exit(finish_at_quick_exit);
    if (!inherited)
        tf_start();
    if (!opened_later)
        tf_mpi_wrappers_load();
}

/* The library is never unloaded, so this runs within exit. A handler that is registered now runs
 * after the remaining destructors. */
__attribute__((destructor)) static void unload(void)
{
    if (opened_later)
        on_exit(tf_finish_at_exit, NULL);
}
