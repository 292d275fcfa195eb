/* What the process says to each request of protocol.h. It runs on the keeper. */
#ifndef TF_CONTROL_ANSWERS_H
#define TF_CONTROL_ANSWERS_H

#include "record/text.h"

void tf_answer(const char *request, struct tf_text *reply);

#endif
