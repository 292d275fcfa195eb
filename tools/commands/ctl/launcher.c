#include "commands/ctl/launcher.h"

#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>

#include "commands/ctl/client.h"

struct listed_process {
    pid_t pid, parent;
    bool is_stopped;
};

typedef TF_ARRAY(struct listed_process) process_list;

/* See proc(5): the state and the parent follow the name, which may hold any character. */
static bool read_process(pid_t pid, struct listed_process *process)
{
    char path[64], text[512];
    snprintf(path, sizeof path, "/proc/%d/stat", pid);
    FILE *file = fopen(path, "r");
    text[file ? fread(text, 1, sizeof text - 1, file) : 0] = '\0';
    if (file)
        fclose(file);
    const char *end = strrchr(text, ')');
    if (!end || strlen(end) < 5)
        return false;
    *process = (struct listed_process){pid, (pid_t)strtol(end + 4, NULL, 10),
                                       end[2] == 'T' || end[2] == 't'};
    return true;
}

static process_list list_processes(void)
{
    process_list all = {0};
    DIR *listing = opendir("/proc");
    for (const struct dirent *entry; listing && (entry = readdir(listing));) {
        struct listed_process process;
        pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);
        if (pid > 0 && read_process(pid, &process))
            *TF_APPEND(all) = process;
    }
    if (listing)
        closedir(listing);
    return all;
}

static bool is_rank(pid_t pid)
{
    struct tf_reply status = {0};
    bool has_ranks = tf_ask(pid, "status", &status) && tf_reply_number(&status, "ranks");
    tf_reply_free(&status);
    return has_ranks;
}

pid_t tf_find_rank(pid_t pid)
{
    process_list all = list_processes(), family = {0};
    TF_EACH (process, all)
        if (process->pid == pid)
            *TF_APPEND(family) = *process;
    pid_t traced = 0, rank = 0;
    for (size_t i = 0; i < family.count && i < all.count && !rank; i++) {
        struct listed_process next = family.at[i];
        if (!next.is_stopped && tf_is_listening(next.pid)) {
            traced = traced ?: next.pid;
            rank = is_rank(next.pid) ? next.pid : 0;
        }
        TF_EACH (process, all)
            if (process->parent == next.pid)
                *TF_APPEND(family) = *process;
    }
    free(all.at);
    free(family.at);
    return rank ?: traced ?: pid;
}
