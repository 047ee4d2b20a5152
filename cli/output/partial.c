#include "cli/output/partial.h"

#include "cli/console.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

static sfe_error live_failure;

bool partial_should_finish(bool ok, bool has_content, sfe_error *error) {
    if (partial_check_whole(error) && ok)
        return true;
    if (!console_has_live_audio() || !has_content)
        return false;
    live_failure = *error;
    return true;
}

bool partial_check_whole(sfe_error *error) {
    return sfe_check_kept(&live_failure, error) && console_check_uninterrupted(error);
}

/* Creates an empty file, so that no other run can take its name. The extension stays last, since
 * it tells the format. */
static bool reserve_name(const char *target, char name[PATH_MAX], sfe_error *error) {
    enum { MAX_STEM = 200, MAX_EXTENSION = 32 };
    const char *base = basename(target), *dot = strrchr(base, '.');
    const char *extension = dot ? dot : base + strlen(base);
    const char *stem_end = base + sfe_min((size_t)(extension - base), MAX_STEM);
    for (unsigned number = 1;; number++) {
        snprintf(name, PATH_MAX, "%.*s.partial", (int)(stem_end - target), target);
        if (number > 1)
            sfe_text_append(name, PATH_MAX, "-%u", number);
        sfe_text_append(name, PATH_MAX, "%.*s", MAX_EXTENSION, extension);
        const int fd = open(name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
        if (fd >= 0) {
            close(fd);
            return true;
        }
        if (errno != EEXIST)
            return sfe_fail_system(error, name, "write");
    }
}

static bool keep_file(sfe_output *output, char name[PATH_MAX], sfe_error *error) {
    if (!reserve_name(output->target, name, error))
        return false;
    if (sfe_output_commit_as(output, name, false, error))
        return true;
    unlink(name);
    return false;
}

bool partial_keep(sfe_output *output, char name[PATH_MAX]) {
    sfe_error error;
    if (!console_has_live_audio())
        return false;
    if (!output->is_temporary) {
        if (!ferror(output->file))
            console_print("what was computed went to %s", output->path);
        return false;
    }
    const bool is_kept = keep_file(output, name, &error);
    if (is_kept)
        console_print("kept what was computed in %s", name);
    else
        console_print("cannot keep what was computed: %s", error.text);
    return is_kept;
}
