/* Capstone is no choice here: this runs inside the program, also where nothing may allocate. */
#include "arch/x86_64/instruction.h"

#define LONGEST 15

/* What follows each opcode, after the maps in volume 2, appendix A of Intel's manual:
 *
 *   .  nothing        b  1 byte        z  2 or 4 bytes, by the operand size
 *   m  ModRM          w  2 bytes       v  2, 4 or 8 bytes, likewise
 *   B  ModRM and b    e  3 bytes       o  an address
 *   Z  ModRM and z    d  4 bytes       t, T  ModRM, and for `test` also b or z
 *   p  it is a prefix r  it is REX     *  it leads to another map      x  unknown */
static const char one_byte[] = "mmmmbzxxmmmmbzx*" /* 00 */
                               "mmmmbzxxmmmmbzxx" /* 10 */
                               "mmmmbzpxmmmmbzpx" /* 20 */
                               "mmmmbzpxmmmmbzpx" /* 30 */
                               "rrrrrrrrrrrrrrrr" /* 40 */
                               "................" /* 50 */
                               "xx*mppppzZbB...." /* 60 */
                               "bbbbbbbbbbbbbbbb" /* 70 */
                               "BZxBmmmmmmmmmmmm" /* 80 */
                               "..........x....." /* 90 */
                               "oooo....bz......" /* a0 */
                               "bbbbbbbbvvvvvvvv" /* b0 */
                               "BBw.**BZe.w..bx." /* c0 */
                               "mmmmxxx.mmmmmmmm" /* d0 */
                               "bbbbbbbbddxb...." /* e0 */
                               "p.pp..tT......mm" /* f0 */;
static const char after_0f[] = "mmmmx.....x.xm.B" /* 00 */
                               "mmmmmmmmmmmmmmmm" /* 10 */
                               "xxxxxxxxmmmmmmmm" /* 20 */
                               "......x.*x*xxxxx" /* 30 */
                               "mmmmmmmmmmmmmmmm" /* 40 */
                               "mmmmmmmmmmmmmmmm" /* 50 */
                               "mmmmmmmmmmmmmmmm" /* 60 */
                               "BBBBmmm.xxxxmmmm" /* 70 */
                               "dddddddddddddddd" /* 80 */
                               "mmmmmmmmmmmmmmmm" /* 90 */
                               "...mBmxx...mBmmm" /* a0 */
                               "mmmmmmmmmmBmmmmm" /* b0 */
                               "mmBmBBBm........" /* c0 */
                               "mmmmmmmmmmmmmmmm" /* d0 */
                               "mmmmmmmmmmmmmmmm" /* e0 */
                               "mmmmmmmmmmmmmmmm" /* f0 */;

struct decoding {
    const uint8_t *at, *end;
};

/* Past the end it gives a nop, and goes on counting. */
static unsigned next_byte(struct decoding *code)
{
    return code->at++ < code->end ? code->at[-1] : 0x90;
}

static char form_after_0f(struct decoding *code)
{
    unsigned opcode = next_byte(code);
    if (after_0f[opcode] != '*')
        return after_0f[opcode];
    next_byte(code);
    return opcode == 0x38 ? 'm' : 'B';
}

/* VEX and EVEX, whose first byte is `prefix`. */
static char form_after_vex(struct decoding *code, unsigned prefix)
{
    unsigned second = next_byte(code);
    unsigned map = prefix == 0xc5 ? 1 : prefix == 0xc4 ? second & 31 : second & 7;
    code->at += prefix == 0xc5 ? 0 : prefix == 0xc4 ? 1 : 2;
    unsigned opcode = next_byte(code);
    if (map == 1 && opcode == 0x77) /* vzeroupper */
        return '.';
    if (map == 3 || (map == 1 && after_0f[opcode] == 'B'))
        return 'B';
    return map == 1 || map == 2 || map == 5 || map == 6 ? 'm' : 'x';
}

/* Also skips the SIB byte and the displacement. Returns the field `reg`. */
static unsigned skip_modrm(struct decoding *code)
{
    unsigned modrm = next_byte(code), mode = modrm >> 6, base = modrm & 7;
    if (mode != 3 && base == 4)
        base = next_byte(code) & 7;
    code->at += mode == 1 ? 1 : mode == 2 || (mode == 0 && base == 5) ? 4 : 0;
    return modrm >> 3 & 7;
}

static size_t immediate_size(char form, size_t operand_size, size_t address_size)
{
    switch (form) {
    case 'b':
    case 'B':
    case 't':
        return 1;
    case 'w':
        return 2;
    case 'e':
        return 3;
    case 'd':
        return 4;
    case 'z':
    case 'Z':
    case 'T':
        return operand_size == 2 ? 2 : 4;
    case 'v':
        return operand_size;
    case 'o':
        return address_size;
    default:
        return 0;
    }
}

size_t tf_instruction_length(const uint8_t *start, const uint8_t *end)
{
    struct decoding code = {start, end - start > LONGEST ? start + LONGEST : end};
    size_t operand_size = 4, address_size = 8;
    unsigned opcode = next_byte(&code);
    for (; one_byte[opcode] == 'p'; opcode = next_byte(&code)) {
        operand_size = opcode == 0x66 ? 2 : operand_size;
        address_size = opcode == 0x67 ? 4 : address_size;
    }
    for (; one_byte[opcode] == 'r'; opcode = next_byte(&code))
        operand_size = opcode & 8 ? 8 : operand_size;

    char form = one_byte[opcode];
    if (form == '*')
        form = opcode == 0x0f ? form_after_0f(&code) : form_after_vex(&code, opcode);
    if (form == 'x' || form == 'p')
        return 0;
    bool is_test = form == 't' || form == 'T';
    if (form == 'm' || form == 'B' || form == 'Z' || is_test) {
        unsigned operation = skip_modrm(&code);
        if (opcode == 0x8f && operation) /* AMD's XOP */
            return 0;
        if (is_test && operation > 1)
            form = 'm';
    }
    code.at += immediate_size(form, operand_size, address_size);
    return code.at <= code.end ? (size_t)(code.at - start) : 0;
}
