/* The normal end: recording stops, and the image becomes the output directory. */
#ifndef TF_RUNTIME_FINISH_H
#define TF_RUNTIME_FINISH_H

#include "arch/compiler.h"
#include "flush/collective/transport.h"

/* Only the first call does anything. With a transport, all ranks call it. */
TF_EXPORT void tf_finish(struct tf_transport *transport);

/* For on_exit. */
void tf_finish_at_exit(int status, void *unused);

#endif
