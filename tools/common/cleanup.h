/* Removes the files and directories that a command has not finished writing, if it gives up, exits
 * or is ended by a signal that can be caught. */
#ifndef TF_COMMON_CLEANUP_H
#define TF_COMMON_CLEANUP_H

/* The path need not exist yet. A directory goes only if it is empty by then: add it first. */
void tf_cleanup_add(const char *path);

/* Keeps all paths that were added so far, and forgets them. */
void tf_cleanup_cancel(void);
/* Removes them. */
void tf_cleanup_run(void);

#endif
