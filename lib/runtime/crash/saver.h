/* Where the image is saved from. Both are async-signal-safe; all signals are blocked, and there is
 * one caller at a time. */
#ifndef TF_RUNTIME_CRASH_SAVER_H
#define TF_RUNTIME_CRASH_SAVER_H

/* Calls `work` on a stack of ours: a handler of the program's may have left little room. */
void tf_saver_call(void (*work)(void *), void *argument);

/* A launcher's SIGKILL follows its SIGTERM sooner than a busy node can write all its
 * buffers. So in a job of several ranks, `work` runs in a process that shares our memory and that
 * the launcher does not know. The caller waits for it, and if the caller is killed, it goes on. */
void tf_saver_call_detached(void (*work)(void *), void *argument);

#endif
