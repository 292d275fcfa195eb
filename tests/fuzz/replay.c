/* Runs a fuzz target without libFuzzer: on each sample, cut off at every byte and with every byte
 * replaced by a few that parsers care about. */
#include <stdio.h>

#include "fuzz.h"
#include "settings/textfile.h"

int main(int argc, char **argv)
{
    static const char replacements[] = "\n\"\\]0\xff";
    for (int i = 1; i < argc; i++) {
        char error[512];
        size_t size;
        char *bytes = tf_file_read(argv[i], &size, (struct tf_error){error, sizeof error});
        if (!bytes) {
            puts(error);
            return EXIT_FAILURE;
        }
        for (size_t at = 0; at < size; at++) {
            LLVMFuzzerTestOneInput((uint8_t *)bytes, at + 1);
            char kept = bytes[at];
            for (size_t n = 0; n < sizeof replacements; n++) {
                bytes[at] = replacements[n];
                LLVMFuzzerTestOneInput((uint8_t *)bytes, size);
            }
            bytes[at] = kept;
        }
        free(bytes);
    }
    return EXIT_SUCCESS;
}
