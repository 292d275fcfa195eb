#include "read/profile/describe.h"

#include <string.h>

#include "flush/job/efficiency.h"

void tf_describe_region(struct tf_profile_function *function,
                        const struct tf_archive_region *region)
{
    OTF2_RegionRole role = region->role;
    function->name = tf_copy_text(region->name);
    function->is_setup = tf_is_mpi_setup(region->name);
    function->mangled = tf_copy_text("");
    function->file = tf_copy_text(region->file);
    function->line = region->line;
    function->class_ = region->paradigm == OTF2_PARADIGM_USER ? TF_CLASS_USER : TF_CLASS_FUNCTION;
    if (region->paradigm == OTF2_PARADIGM_MPI || strncmp(region->name, "MPI_", 4) == 0) {
        bool collective =
            role == OTF2_REGION_ROLE_BARRIER ||
            (role >= OTF2_REGION_ROLE_COLL_ONE2ALL && role <= OTF2_REGION_ROLE_COLL_OTHER);
        function->class_ = role == OTF2_REGION_ROLE_POINT2POINT ? TF_CLASS_MPI_P2P
                           : collective                         ? TF_CLASS_MPI_COLLECTIVE
                                                                : TF_CLASS_MPI_OTHER;
        function->activity = TF_ACTIVITY_MPI;
    } else if (region->paradigm == OTF2_PARADIGM_OPENMP) {
        function->class_ = TF_CLASS_OPENMP;
        if (role == OTF2_REGION_ROLE_BARRIER || role == OTF2_REGION_ROLE_IMPLICIT_BARRIER ||
            role == OTF2_REGION_ROLE_TASK_WAIT || role == OTF2_REGION_ROLE_CRITICAL ||
            role == OTF2_REGION_ROLE_ORDERED || strncmp(region->name, "omp lock wait", 13) == 0 ||
            strncmp(region->name, "omp atomic wait", 15) == 0 ||
            strcmp(region->name, "omp_set_lock") == 0 ||
            strcmp(region->name, "omp_set_nest_lock") == 0)
            function->activity = TF_ACTIVITY_OPENMP_WAIT;
        else if (role == OTF2_REGION_ROLE_TASK_CREATE || role == OTF2_REGION_ROLE_WRAPPER ||
                 strncmp(region->name, "omp parallel", 12) == 0)
            function->activity = TF_ACTIVITY_OPENMP_RUNTIME;
    }
}
