#include "record/starvation.h"

#include <fcntl.h>

#include "arch/system.h"
#include "record/text.h"

/* The second number in the thread's schedstat. */
uint64_t tf_starved_ns(uint32_t tid)
{
    char bytes[80];
    struct tf_text path = tf_text_in(bytes, sizeof bytes);
    tf_text_add(&path, "/proc/self/task/");
    tf_text_add_number(&path, tid);
    tf_text_add(&path, "/schedstat");
    long file = TF_SYSCALL(SYS_openat, AT_FDCWD, bytes, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return 0;
    long size = TF_SYSCALL(SYS_read, file, bytes, sizeof bytes);
    TF_SYSCALL(SYS_close, file);
    uint64_t number = 0;
    for (long i = 0, blanks = 0; i < size && blanks < 2; i++) {
        if (bytes[i] == ' ')
            blanks++;
        else if (blanks == 1)
            number = number * 10 + (uint64_t)(bytes[i] - '0');
    }
    return number;
}
