#include "cli/output/kaldi_table.h"

#include "cli/output/partial.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

enum { LOCK_WAIT_MS = 10000 };

/* Other runs that write the pair wait for this lock. They give up in the end, since it may be held
 * by a script that runs them. */
static int lock_folder_of(const char *path) {
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%.*s.", sfe_folder_length(path), path);
    const int fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    for (int ms = 0; fd >= 0 && ms < LOCK_WAIT_MS; ms++) {
        if (flock(fd, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK)
            break;
        usleep(1000);
    }
    return fd;
}

/* A line points at its matrix, which follows the key and a space. */
static bool write_script(const ordered_output *archive, const char *name, sfe_output *script,
                         sfe_error *error) {
    const entry_place *places = sfe_buffer_data(&archive->places);
    for (size_t i = 0; i < sfe_buffer_size(&archive->places) / sizeof *places; i++)
        fprintf(script->file, "%s %s:%" PRIu64 "\n", places[i].key, name,
                places[i].offset + strlen(places[i].key) + 1);
    return sfe_output_flush(script, error);
}

/* A script file with another run's archive gives wrong rows, so while the archive changes there is
 * none. */
static bool replace_pair(sfe_output *archive, sfe_output *script, sfe_error *error) {
    if (script->is_temporary && unlink(script->target) != 0 && errno != ENOENT)
        return sfe_fail_system(error, script->path, "write");
    return sfe_output_commit(archive, false, error) && sfe_output_commit(script, false, error);
}

bool kaldi_table_commit(ordered_output *archive, const char *name, sfe_output *script,
                        sfe_error *error) {
    if (!partial_check_whole(error)) {
        char kept[PATH_MAX];
        if (partial_keep(&archive->output, kept) &&
            write_script(archive, kept, script, &(sfe_error){0}))
            partial_keep(script, kept);
        return false;
    }
    if (!write_script(archive, name, script, error))
        return false;
    const int lock = archive->output.is_temporary ? lock_folder_of(archive->output.target) : -1;
    const bool ok = replace_pair(&archive->output, script, error);
    if (lock >= 0)
        close(lock);
    return ok;
}
