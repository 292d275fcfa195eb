/* What it takes to read the archives of other tools. */
#ifndef TF_ARCHIVE_FOREIGN_H
#define TF_ARCHIVE_FOREIGN_H

#include "read/archive/archive.h"

/* Before the definitions are read: which faults are only warnings. */
void tf_foreign_tolerate(struct tf_archive *archive);

/* After them: gives regions the paradigm and role that their names show, and makes one region of
 * those that each process has defined for itself. */
void tf_foreign_unify_regions(struct tf_archive *archive);

#endif
