#include "cli/ranks.h"

#include "cli/arguments.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

bool ranks_join(sfe_parallel_context *parallel SFE_UNUSED, char **argv, sfe_error *error) {
    char self[PATH_MAX];
    if (!realpath("/proc/self/exe", self))
        return sfe_fail_system(error, "sparsefeat-mpi", "run");
    const char *other = lasting_text("%s-mpi", self);
    execv(other, argv - 1); /* The program's own name comes before the subcommand's. */
    if (errno == ENOENT)
        return sfe_fail(error, SFE_E_SYSTEM,
                        "--mpi needs %s, which is built when libopenmpi-dev is installed", other);
    return sfe_fail_system(error, other, "run");
}

void ranks_leave(bool ok SFE_UNUSED) {
}
