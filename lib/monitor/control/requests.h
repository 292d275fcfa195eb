/* Carries out the requests of protocol.h, and writes their replies. It runs on the monitor thread.
 */
#ifndef TF_MONITOR_CONTROL_REQUESTS_H
#define TF_MONITOR_CONTROL_REQUESTS_H

#include "base/strbuf.h"

void tf_request_handle(const char *request, struct tf_strbuf *reply);

#endif
