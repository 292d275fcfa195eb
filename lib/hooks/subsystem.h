/* What a hook or a feature does at the start, periodically and at the end. Any member may be null.
 * runtime/subsystems.c calls them. */
#ifndef TF_HOOKS_SUBSYSTEM_H
#define TF_HOOKS_SUBSYSTEM_H

#include "monitor/monitor.h"
#include "settings/settings.h"

struct tf_subsystem {
    /* On the first thread, once it records. False if it has nothing to do in this run. */
    bool (*start)(const struct tf_settings *settings);
    /* See monitor.h for what it may do. */
    tf_task task;
    /* At a normal end, after the monitor thread has stopped and while threads still record. */
    void (*finish)(void);
};

#endif
