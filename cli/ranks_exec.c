#include "cli/ranks.h"

#include "common/text.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

bool ranks_join(sfe_parallel_context *parallel, char **argv, sfe_error *error) {
    (void)parallel;
    char *self = realpath("/proc/self/exe", NULL);
    char *other = self ? sfe_text_format("%s-mpi", self) : NULL;
    if (other)
        execv(other, argv - 1);
    if (other && errno == ENOENT)
        sfe_error_set(error, SFE_E_SYSTEM,
                      "--mpi needs %s, which is built when libopenmpi-dev is installed", other);
    else
        sfe_error_set_system(error, other ? other : "sparsefeat-mpi", "run");
    free(self);
    free(other);
    return false;
}

void ranks_leave(bool ok) {
    (void)ok;
}
