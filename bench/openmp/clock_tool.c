/* The floor: an OMPT tool that takes the same callbacks as tracefit and only reads the clock. */
#include <omp-tools.h>

static void read_clock(void)
{
    unsigned long long ticks = __builtin_readcyclecounter();
    __asm__ volatile("" : : "r"(ticks));
}

static int initialize(ompt_function_lookup_t lookup, int device, ompt_data_t *data)
{
    (void)device, (void)data;
    static const ompt_callbacks_t events[] = {
        ompt_callback_parallel_begin, ompt_callback_parallel_end,   ompt_callback_implicit_task,
        ompt_callback_work,           ompt_callback_task_create,    ompt_callback_task_schedule,
        ompt_callback_mutex_acquire,  ompt_callback_mutex_acquired, ompt_callback_sync_region_wait,
        ompt_callback_mutex_released};
    for (size_t i = 0; i < sizeof events / sizeof *events; i++)
        ((ompt_set_callback_t)lookup("ompt_set_callback"))(events[i], read_clock);
    return 1;
}

static void finalize(ompt_data_t *data)
{
    (void)data;
}

ompt_start_tool_result_t *ompt_start_tool(unsigned int omp_version, const char *runtime_version)
{
    (void)omp_version, (void)runtime_version;
    static ompt_start_tool_result_t tool = {initialize, finalize, {0}};
    return &tool;
}
