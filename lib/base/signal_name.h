/* The names of the signals that end a process with a crash dump. Async-signal-safe. */
#ifndef TF_BASE_SIGNAL_NAME_H
#define TF_BASE_SIGNAL_NAME_H

#include <signal.h>
#include <stddef.h>

/* Null for any other. */
static inline const char *tf_signal_name(unsigned signal)
{
#define TF_NAME(signal) [signal] = #signal
    static const char *const names[NSIG] = {
        TF_NAME(SIGHUP),  TF_NAME(SIGINT),  TF_NAME(SIGQUIT), TF_NAME(SIGILL),  TF_NAME(SIGTRAP),
        TF_NAME(SIGABRT), TF_NAME(SIGBUS),  TF_NAME(SIGFPE),  TF_NAME(SIGUSR1), TF_NAME(SIGSEGV),
        TF_NAME(SIGUSR2), TF_NAME(SIGPIPE), TF_NAME(SIGALRM), TF_NAME(SIGTERM), TF_NAME(SIGXCPU),
        TF_NAME(SIGXFSZ), TF_NAME(SIGSYS)};
#undef TF_NAME
    return signal < NSIG ? names[signal] : NULL;
}

#endif
