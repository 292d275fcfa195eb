/* The config file: read at the start, and again on request or at the reload signal. */
#ifndef TF_MONITOR_CONTROL_RELOAD_H
#define TF_MONITOR_CONTROL_RELOAD_H

#include <signal.h>

#include "arch/compiler.h"
#include "settings/text.h"

/* Reads the rules, before anything is recorded. */
bool tf_reload_prepare(struct tf_error error);

/* Puts them and the caps in force, and takes the reload signal if the program leaves it alone. */
void tf_reload_start(void);

/* The file's absolute path, or "". With one, the monitor thread may call libc. */
const char *tf_reload_path(void);

/* For the monitor thread. The first needs a file, and if it fails all stays as it was. */
bool tf_reload(struct tf_error error);
void tf_reload_if_requested(void);

/* Has the monitor thread reload, and waits for that. It makes system calls only. */
void tf_reload_and_wait(void);

/* The reload signal, or 0 if there is none or the program has taken it. */
int tf_reload_signal(void);

/* Whether that action is ours, or is about to be. It must not be wrapped in the crash handler, as
 * we ask the kernel who has the signal. Async-signal-safe. */
bool tf_reload_owns(int number, sighandler_t handler);

/* Counts what ends a pause: the reload signal, and the requests `reload` and `resume`. */
extern TF_HIDDEN uint32_t tf_resumes;

#endif
