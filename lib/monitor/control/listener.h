/* The socket that `tracefit ctl` reaches the process by: see protocol.h. */
#ifndef TF_MONITOR_CONTROL_LISTENER_H
#define TF_MONITOR_CONTROL_LISTENER_H

void tf_listener_open(void);

/* For the monitor thread: answers the requests that are waiting. If the program has closed the
 * socket, it opens another. */
void tf_listener_serve(void);

/* At the end, and in a child of fork. */
void tf_listener_close(void);

#endif
