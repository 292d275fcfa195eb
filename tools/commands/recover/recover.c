/* tracefit recover. */
#include <string.h>

#include "commands/recover/await.h"
#include "common/arguments.h"
#include "common/command.h"
#include "common/progress.h"

static int run(int argc, char **argv)
{
    int count = tf_read_flags(argc, argv, (struct tf_flag[]){{0}});
    if (count < 0)
        return TF_EXIT_USAGE;
    if (count == 0)
        return tf_usage("recover needs the directory that holds the images");
    for (int i = 1; i <= count; i++)
        for (size_t length = strlen(argv[i]); length > 1 && argv[i][length - 1] == '/';)
            argv[i][--length] = '\0';
    struct tf_recovery recovery = {.directories = (const char *const *)argv + 1,
                                   .directory_count = (size_t)count};
    tf_progress_start("looking for images", 0);
    tf_await_images(&recovery);
    tf_progress_end();
    return tf_recover(&recovery);
}

TF_COMMAND(50, .name = "recover", .arguments = "DIR [MORE_DIRS...]",
           .summary = "Turn the images that a dead job left in DIR into the usual output",
           .help =
               "DIR is the job's output directory, or the one that TRACEFIT_PERSIST named. Images\n"
               "are taken from all directories, and the output goes into the first. If there are\n"
               "several jobs, each gets a folder job-ID. Missing ranks are named and left empty.\n"
               "The images and earlier traces are not changed, so it is safe to repeat. Function\n"
               "names come from the program's files: run it where those can be read.\n",
           .run = run)
