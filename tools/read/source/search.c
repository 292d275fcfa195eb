#include "read/source/search.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "common/memory.h"

void tf_search_file(struct tf_words *found, const struct tf_words *directories, const char *path,
                    const char *suffix)
{
    for (size_t i = 0; i < directories->count; i++) {
        for (const char *end = path; *(end += strspn(end, "/")); end += strcspn(end, "/")) {
            struct stat status;
            char *candidate = tf_format("%s/%s%s", directories->at[i], end, suffix);
            if (stat(candidate, &status) == 0 && !S_ISDIR(status.st_mode))
                tf_words_add(found, candidate);
            free(candidate);
        }
    }
}
