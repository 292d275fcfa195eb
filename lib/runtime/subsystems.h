/* Starts and finishes the subsystems of the library, and gives their periodic tasks to the monitor
 * thread. */
#ifndef TF_RUNTIME_SUBSYSTEMS_H
#define TF_RUNTIME_SUBSYSTEMS_H

#include "monitor/monitor.h"
#include "settings/settings.h"

/* Any of these may be null. */
struct tf_subsystem {
    /* On the first thread, once it records. False if it has nothing to do in this run. */
    bool (*start)(const struct tf_settings *settings);
    /* See monitor.h for what it may do. */
    tf_task task;
    /* At a normal end, after the monitor thread has stopped and while threads still record. */
    void (*finish)(void);
};

void tf_subsystems_start(const struct tf_settings *settings);
void tf_subsystems_finish(void);

#endif
