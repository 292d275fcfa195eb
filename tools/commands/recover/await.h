/* Waits for images that are still to come: a launcher that is killed, as by `timeout`, is gone
 * before its ranks have saved theirs. */
#ifndef TF_RECOVER_AWAIT_H
#define TF_RECOVER_AWAIT_H

#include "recovery/recovery.h"

/* Returns when no more is to be expected in the directories. At once, if all ranks are there or the
 * images are old. */
void tf_await_images(const struct tf_recovery *recovery);

#endif
