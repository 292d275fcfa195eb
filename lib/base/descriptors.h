/* The few descriptors that the library keeps open. They lie high above those that the program
 * expects to get, and it may close them or put its own files there at any time. Nothing here needs
 * libc, and all but tf_descriptor_hold is async-signal-safe. */
#ifndef TF_BASE_DESCRIPTORS_H
#define TF_BASE_DESCRIPTORS_H

#include <stdbool.h>
#include <sys/select.h>
#include <sys/types.h>

/* It must be static: once held, it stays in a list. The device and inode tell our file from one
 * that the program has put in its place. */
struct tf_descriptor {
    int number;
    dev_t device;
    ino_t inode;
    struct tf_descriptor *next;
};

/* Moves the open `file` to a high number. Does nothing if `file` is negative, the error of a failed
 * open. At start-up, or on the monitor thread. */
void tf_descriptor_hold(struct tf_descriptor *held, long file);

/* Takes all free numbers below ours until the second, so that what a library opens meanwhile lies
 * high as well. At start-up. */
void tf_descriptors_take_low(fd_set *taken);
void tf_descriptors_free_low(const fd_set *taken);

/* Whether its number still means our file to the calling thread. */
bool tf_descriptor_is_open(const struct tf_descriptor *held);

void tf_descriptor_close(const struct tf_descriptor *held);

/* Makes room to write the trace or the image, when the program has taken every other number. */
void tf_descriptors_close_ours(void);

/* If the kernel allows, gives the calling thread a descriptor table of its own with only ours. */
void tf_descriptors_keep_apart(void);

/* Whether that has worked for the calling thread, and not just for a clone that shares its storage.
 */
bool tf_descriptors_are_apart(void);

#endif
