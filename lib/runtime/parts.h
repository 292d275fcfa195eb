/* The parts of the library that need to be started, run now and then, or finished. A new hook
 * adds a line to the table in parts.c. */
#ifndef TF_RUNTIME_PARTS_H
#define TF_RUNTIME_PARTS_H

#include "services/keeper.h"
#include "settings/settings.h"

/* Any of these may be null. */
struct tf_part {
    /* On the first thread, once it records. False if the part has nothing to do in this run. */
    bool (*start)(const struct tf_settings *settings);
    /* See keeper.h for what it may do. */
    tf_task task;
    /* At a normal end, after the keeper has stopped and while threads still record. */
    void (*finish)(void);
};

void tf_parts_start(const struct tf_settings *settings);
void tf_parts_finish(void);

#endif
