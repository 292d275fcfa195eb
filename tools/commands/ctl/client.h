/* The tool's end of monitor/control/protocol.h. */
#ifndef TF_CTL_CLIENT_H
#define TF_CTL_CLIENT_H

#include <stdint.h>
#include <sys/types.h>

#include "common/memory.h"
#include "common/words.h"

/* The lines of a reply but its last, each cut into fields. Starts zeroed. */
struct tf_reply {
    TF_ARRAY(struct tf_words) lines;
};

/* False after saying why the process could not be reached, or what it refused. */
bool tf_ask(pid_t pid, const char *request, struct tf_reply *reply);

/* Whether the process has a control socket. It says nothing. */
bool tf_is_listening(pid_t pid);

void tf_reply_free(struct tf_reply *reply);

/* A field of a line: "" or 0 if there is none. */
const char *tf_field(const struct tf_words *line, size_t index);
uint64_t tf_number_field(const struct tf_words *line, size_t index);

/* The value in the line that begins with `name`, likewise. */
const char *tf_reply_text(const struct tf_reply *reply, const char *name);
uint64_t tf_reply_number(const struct tf_reply *reply, const char *name);

#endif
