#include "cli/output/folder.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

bool folder_make(const char *path, sfe_error *error) {
    char *inside = sfe_allocated(sfe_text_format("%s/", path), error);
    if (!inside)
        return false;
    bool ok = sfe_file_make_parents(inside, error);
    if (ok && access(inside, W_OK) != 0)
        ok = sfe_fail_system(error, path, "write in it");
    free(inside);
    return ok;
}

/* A key may hold slashes, but each part must be a name. */
static bool check_stays_below(const char *key, const char *folder, size_t extension,
                              sfe_error *error) {
    for (const char *part = key;; part += strcspn(part, "/") + 1) {
        const size_t length = strcspn(part, "/");
        if (length <= 2 && strspn(part, ".") == length)
            return sfe_fail(
                error, SFE_E_DATA,
                "the key '%s' is not a plain path below %s; rename it, or write ark:FILE", key,
                folder);
        if (length + extension > NAME_MAX)
            return sfe_fail(error, SFE_E_DATA, "the key '%.40s...' is too long for a file's name",
                            key);
        if (!part[length])
            return true;
    }
}

bool folder_open_member(sfe_output *output, const char *folder, const char *key,
                        const char *extension, output_kind kind, sfe_error *error) {
    char path[PATH_MAX];
    const char *slash = sfe_text_ends_with(folder, "/") ? "" : "/";
    if (snprintf(path, sizeof path, "%s%s%s%s", folder, slash, key, extension) >= PATH_MAX)
        return sfe_fail(error, SFE_E_DATA, "the key '%.40s...' is too long for a path", key);
    if (!check_stays_below(key, folder, strlen(extension), error))
        return false;
    if (!sfe_file_make_parents(path, error))
        return false;
    return guard_open(output, path, kind, error);
}
