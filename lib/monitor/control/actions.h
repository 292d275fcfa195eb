/* What a rule does at its limit: snapshot, script, pause, reload, `then`. The thread that reached
 * the limit does it all, wherever in the program it is, so this takes no lock of libc's. */
#ifndef TF_MONITOR_CONTROL_ACTIONS_H
#define TF_MONITOR_CONTROL_ACTIONS_H

#include "settings/settings.h"

/* Takes a struct tf_due. */
void tf_actions_take(void *due);

/* Takes a snapshot of the whole job and waits until it can be read. Returns 0 or an errno. */
int tf_actions_snapshot(char directory[TF_PATH_SIZE]);

/* For the monitor thread: begins the snapshot `name` of all ranks, and leaves the rest to the tool,
 * which prints to `messages`. Returns 0; EEXIST if another rank was first; EBUSY while other
 * actions are under way; or another errno. */
int tf_actions_diagnose(const char *name, int messages);

bool tf_actions_are_paused(void);

/* Waits for a script that still runs. */
void tf_actions_finish(void);

#endif
