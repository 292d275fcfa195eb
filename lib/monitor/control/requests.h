/* Carries out the requests of protocol.h, on the monitor thread. */
#ifndef TF_MONITOR_CONTROL_REQUESTS_H
#define TF_MONITOR_CONTROL_REQUESTS_H

#include <stddef.h>

/* Returns the length of the reply, which is in `buffer`. */
size_t tf_answer_request(const char *request, char *buffer, size_t size);

#endif
