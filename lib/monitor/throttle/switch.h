/* Changes a watched function's state: patches it, and keeps the account in the image. */
#ifndef TF_MONITOR_THROTTLE_SWITCH_H
#define TF_MONITOR_THROTTLE_SWITCH_H

#include "monitor/throttle/watch.h"

/* Also sets its mark. One that cannot be unpatched becomes TF_UNTOUCHABLE. */
void tf_switch(struct tf_watched *function, enum tf_watched_state state);

/* Patches or unpatches it without a change of state. */
bool tf_switch_hooks(struct tf_watched *function, bool muted);

/* Unpatches the exits of a throttled function once no call needs them. False until then. */
bool tf_switch_off_exits(struct tf_watched *function);

#endif
