/* What the process says to each request of protocol.h. It runs on the monitor thread. */
#ifndef TF_MONITOR_CONTROL_ANSWERS_H
#define TF_MONITOR_CONTROL_ANSWERS_H

#include "base/strbuf.h"

void tf_answer(const char *request, struct tf_strbuf *reply);

#endif
