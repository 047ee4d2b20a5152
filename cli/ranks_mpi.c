#include "cli/ranks.h"

#include <mpi.h>
#include <stdlib.h>

/* Every rank runs the same optimiser on the sums, so they must have the very same bits, which
 * MPI_Allreduce does not promise. */
static void sum_over_ranks(double *values, size_t count) {
    enum { MAX_AT_ONCE = 1 << 26 };
    int rank;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (size_t at = 0; at < count; at += MAX_AT_ONCE) {
        const int size = (int)sfe_min(MAX_AT_ONCE, count - at);
        MPI_Reduce(rank == 0 ? MPI_IN_PLACE : values + at, values + at, size, MPI_DOUBLE, MPI_SUM,
                   0, MPI_COMM_WORLD);
        MPI_Bcast(values + at, size, MPI_DOUBLE, 0, MPI_COMM_WORLD);
    }
}

bool ranks_join(sfe_parallel_context *parallel, char **argv SFE_UNUSED, sfe_error *error) {
    int provided, rank, ranks;
    if (MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &provided) != MPI_SUCCESS)
        return sfe_fail(error, SFE_E_SYSTEM, "cannot start MPI");
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    parallel->rank = (size_t)rank;
    parallel->ranks = (size_t)ranks;
    parallel->sum = sum_over_ranks;
    if (rank != 0) {
        parallel->monitor.progress = NULL;
        parallel->monitor.inform = NULL;
    }
    return true;
}

void ranks_leave(bool ok) {
    if (!ok)
        MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
    MPI_Finalize();
}
