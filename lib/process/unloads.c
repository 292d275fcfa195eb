#include "process/unloads.h"

uint64_t tf_unloads;
_Thread_local unsigned tf_unload_depth __attribute__((tls_model("initial-exec")));
