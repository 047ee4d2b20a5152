#include "model/corpus/corpus_file.h"

#include "common/files.h"
#include "model/corpus/readers.h"

#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static bool read_folder(sfe_corpus *corpus, const char *path, bool allow_commands,
                        sfe_error *error) {
    char *scp = sfe_allocated(sfe_text_format("%s/wav.scp", path), error);
    if (!scp)
        return false;
    const bool ok = access(scp, F_OK) == 0
                        ? sfe_read_kaldi(corpus, scp, path, allow_commands, error)
                        : sfe_read_tree(corpus, path, error);
    free(scp);
    return ok;
}

static bool read_layout(sfe_corpus *corpus, const char *path, bool allow_commands,
                        sfe_error *error) {
    struct stat status;
    if (sfe_script_path(path))
        return sfe_read_kaldi(corpus, sfe_script_path(path), NULL, allow_commands, error);
    if (stat(path, &status) != 0)
        return sfe_fail_system(error, path, "read");
    if (S_ISDIR(status.st_mode))
        return read_folder(corpus, path, allow_commands, error);
    if (sfe_text_ends_with(path, ".scp"))
        return sfe_read_kaldi(corpus, path, NULL, allow_commands, error);
    return sfe_is_corpus(path) ? sfe_read_list(corpus, path, error)
                               : sfe_read_single(corpus, path, error);
}

bool sfe_corpus_read(sfe_corpus *corpus, const char *path, bool allow_commands, sfe_error *error) {
    if (!read_layout(corpus, path, allow_commands, error))
        return false;
    if (corpus->count == 0)
        return sfe_fail(error, SFE_E_DATA, "%s: no audio files in it", path);
    return sfe_corpus_number_speakers(corpus, error);
}

bool sfe_corpus_protect(const sfe_corpus *corpus, const char *path, const char *output,
                        sfe_error *error) {
    static const char *const tables[] = {"wav.scp", "segments", "utt2spk"};
    if (!output || access(output, F_OK) != 0)
        return true;
    bool is_read = sfe_is_same_file(output, sfe_script_path(path) ? sfe_script_path(path) : path);
    for (size_t i = 0; i < SFE_COUNT(tables); i++) {
        char table[PATH_MAX];
        snprintf(table, sizeof table, "%s/%s", path, tables[i]);
        is_read |= sfe_is_same_file(output, table);
    }
    for (size_t i = 0; !is_read && i < corpus->count; i++)
        is_read = sfe_is_same_file(output, corpus->utterances[i].path);
    if (is_read)
        return sfe_fail(error, SFE_E_OPTION, "%s is both a file of the corpus and the output",
                        output);
    return true;
}
