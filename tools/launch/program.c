#include "launch/program.h"

#include <fcntl.h>
#include <gelf.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "common/process.h"
#include "settings/text.h"
#include "symbols/elf_file.h"

struct head {
    unsigned machine;
    int class_;
    char interpreter[PATH_MAX];
    bool needs_libraries;
};

static bool needs_libraries(Elf *elf, const GElf_Phdr *segment)
{
    Elf_Data *data =
        elf_getdata_rawchunk(elf, (int64_t)segment->p_offset, segment->p_filesz, ELF_T_DYN);
    GElf_Dyn entry;
    for (int i = 0; data && gelf_getdyn(data, i, &entry); i++)
        if (entry.d_tag == DT_NEEDED)
            return true;
    return false;
}

static bool read_head(const char *path, struct head *head)
{
    *head = (struct head){0};
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0)
        return false;
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(file, ELF_C_READ, NULL);
    GElf_Ehdr header;
    bool is_elf = elf && gelf_getehdr(elf, &header);
    if (is_elf) {
        head->machine = header.e_machine;
        head->class_ = gelf_getclass(elf);
    }
    GElf_Phdr segment;
    for (int i = 0; is_elf && gelf_getphdr(elf, i, &segment); i++) {
        if (segment.p_type == PT_INTERP && segment.p_filesz < PATH_MAX)
            is_elf = pread(file, head->interpreter, segment.p_filesz, (off_t)segment.p_offset) > 0;
        if (segment.p_type == PT_DYNAMIC)
            head->needs_libraries = needs_libraries(elf, &segment);
    }
    elf_end(elf);
    close(file);
    return is_elf;
}

/* As ldd does, since only the loader knows its cache and search rules. It is our own loader, not
 * the one that the file names, which could be any program. */
static void list_libraries(char *loader, const char *path, struct tf_words *libraries)
{
    char real[PATH_MAX];
    int status;
    if (!realpath(path, real))
        return;
    setenv("LD_TRACE_LOADED_OBJECTS", "1", 1);
    char *text = tf_capture((char *[]){loader, real, NULL}, &status);
    unsetenv("LD_TRACE_LOADED_OBJECTS");
    for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
        if (*line != '\t')
            continue;
        char *address = strrchr(line, '(');
        if (address)
            *address = '\0';
        char *arrow = strstr(line, " => ");
        if (arrow && address)
            line = arrow + strlen(" => ");
        else if (arrow)
            *arrow = '\0';
        if (arrow || strchr(line, '/'))
            tf_words_add(libraries, tf_trim(line));
    }
    free(text);
}

enum tf_program_kind tf_program_inspect(const char *path, struct tf_words *libraries)
{
    struct head head;
    struct head own;
    if (!read_head(path, &head) || !read_head("/proc/self/exe", &own))
        return TF_PROGRAM_OTHER;
    if (head.machine != own.machine || head.class_ != own.class_)
        return TF_PROGRAM_FOREIGN;
    if (!*head.interpreter && !head.needs_libraries)
        return TF_PROGRAM_STATIC;
    list_libraries(own.interpreter, path, libraries);
    return TF_PROGRAM_DYNAMIC;
}

static bool table_defines(Elf *elf, Elf_Scn *section, const char *name)
{
    GElf_Shdr header;
    if (!gelf_getshdr(section, &header) || header.sh_type != SHT_SYMTAB)
        return false;
    Elf_Data *data = elf_getdata(section, NULL);
    GElf_Sym symbol;
    for (int i = 0; data && gelf_getsym(data, i, &symbol); i++) {
        const char *text = elf_strptr(elf, header.sh_link, symbol.st_name);
        if (symbol.st_shndx != SHN_UNDEF && text && strcmp(text, name) == 0)
            return true;
    }
    return false;
}

bool tf_program_defines(const char *path, const char *name)
{
    const char *error;
    Elf *elf = tf_elf_open(path, &error);
    bool found = false;
    for (Elf_Scn *section = NULL; elf && !found && (section = elf_nextscn(elf, section));)
        found = table_defines(elf, section, name);
    elf_end(elf);
    return found;
}

bool tf_program_is_privileged(const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return false;
    return (status.st_mode & S_ISUID && status.st_uid != getuid()) ||
           (status.st_mode & S_ISGID && status.st_mode & S_IXGRP && status.st_gid != getgid()) ||
           (getuid() != 0 && getxattr(path, "security.capability", NULL, 0) > 0);
}
