/* Warns of code that ran in the process where no hook could see it. */
#ifndef TF_RUNTIME_UNSEEN_H
#define TF_RUNTIME_UNSEEN_H

/* At the end, since libraries may be opened at any time. It calls the dynamic linker. */
void tf_warn_of_unseen(void);

#endif
