/* Prints the length of each instruction, which is a line of bytes in hexadecimal. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

size_t tf_instruction_length(const uint8_t *code, const uint8_t *end);

int main(void)
{
    char line[128];
    while (fgets(line, sizeof line, stdin)) {
        uint8_t code[64] = {0};
        size_t size = 0;
        for (char *at = line; *at != '\n'; size++)
            code[size] = (uint8_t)strtoul(at, &at, 16);
        size_t length = tf_instruction_length(code, code + sizeof code);
        /* With a byte less it must find none. */
        printf("%zu\n", tf_instruction_length(code, code + size - 1) ? 0 : length);
    }
    return 0;
}
