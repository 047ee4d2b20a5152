#include "cli/output/folder.h"

#include <limits.h>
#include <string.h>
#include <unistd.h>

bool folder_make(const char *path, sfe_error *error) {
    const char *inside = lasting_text("%s/", path);
    if (!sfe_file_make_parents(inside, error))
        return false;
    if (access(inside, W_OK) != 0)
        return sfe_fail_system(error, path, "write in it");
    return true;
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

bool folder_open_member(sfe_output *output, const destination *to, const char *key,
                        sfe_error *error) {
    const char *folder = to->path, *extension = to->format->extensions[0];
    char path[PATH_MAX];
    const char *slash = sfe_text_ends_with(folder, "/") ? "" : "/";
    if (snprintf(path, sizeof path, "%s%s%s%s", folder, slash, key, extension) >= PATH_MAX)
        return sfe_fail(error, SFE_E_DATA, "the key '%.40s...' is too long for a path", key);
    if (!check_stays_below(key, folder, strlen(extension), error))
        return false;
    if (!sfe_file_make_parents(path, error))
        return false;
    return guard_open(output, path, to->kind, error);
}
