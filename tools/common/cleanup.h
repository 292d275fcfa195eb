/* Files and directories that a command is still writing. They are removed if it gives up, exits or
 * is ended by a signal that can be caught. */
#ifndef TF_COMMON_CLEANUP_H
#define TF_COMMON_CLEANUP_H

/* The path need not exist yet. A directory goes only if it is empty by then: add it first. */
void tf_draft_add(const char *path);

/* Each ends all drafts. */
void tf_drafts_keep(void);
void tf_drafts_remove(void);

#endif
