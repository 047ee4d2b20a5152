/* The other processes of a run under mpirun. Open MPI is slow to load, so only a second copy of the
 * command, sparsefeat-mpi, links it: ranks_mpi.c is in that one, and ranks_exec.c in the other. */
#pragma once

#include "model/train/parallel_context.h"

/* Makes this process one rank of several, perhaps by running `argv`, a subcommand's arguments,
 * afresh in the other program. */
bool ranks_join(sfe_parallel_context *parallel, char **argv, sfe_error *error);

/* After joining. A failure ends the other ranks too, which would otherwise wait for ever. */
void ranks_leave(bool ok);
