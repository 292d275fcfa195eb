/* The numbers and names of ELF and glibc that differ between CPUs. */
#ifndef TF_ARCH_ABI_H
#define TF_ARCH_ABI_H

#include <elf.h>

/* The relocations that store a symbol's address: in the GOT, and in a variable. And the symbol
 * version of the functions that glibc has always had. */
#if defined(__x86_64__)
#define TF_RELOCATES_GOT(type) ((type) == R_X86_64_JUMP_SLOT || (type) == R_X86_64_GLOB_DAT)
#define TF_RELOCATES_VARIABLE(type) ((type) == R_X86_64_64)
#define TF_FIRST_LIBC_VERSION "GLIBC_2.2.5"
#define TF_C11_LIBC_VERSION "GLIBC_2.16"
#elif defined(__aarch64__)
#define TF_RELOCATES_GOT(type) ((type) == R_AARCH64_JUMP_SLOT || (type) == R_AARCH64_GLOB_DAT)
#define TF_RELOCATES_VARIABLE(type) ((type) == R_AARCH64_ABS64)
#define TF_FIRST_LIBC_VERSION "GLIBC_2.17"
#define TF_C11_LIBC_VERSION "GLIBC_2.17"
#else
#define TF_RELOCATES_GOT(type) ((void)(type), 0)
#define TF_RELOCATES_VARIABLE(type) ((void)(type), 0)
#define TF_FIRST_LIBC_VERSION "GLIBC_2.17"
#define TF_C11_LIBC_VERSION "GLIBC_2.17"
#endif

#endif
