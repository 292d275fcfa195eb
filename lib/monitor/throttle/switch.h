/* Changes a watched function's state: patches it, and keeps the account in the image. */
#ifndef TF_MONITOR_THROTTLE_SWITCH_H
#define TF_MONITOR_THROTTLE_SWITCH_H

#include "monitor/throttle/watch.h"

/* Also sets its mark. One that cannot be unpatched becomes TF_UNTOUCHABLE. */
void tf_switch(struct tf_watched *function, enum tf_watched_state state);

#endif
