#include "model/corpus/corpus_file.h"

#include "common/files.h"
#include "model/corpus/readers.h"

#include <limits.h>
#include <unistd.h>

static bool read_layout(sfe_corpus *corpus, const char *path, sfe_corpus_options options,
                        sfe_error *error) {
    if (sfe_script_path(path))
        return sfe_read_kaldi(corpus, sfe_script_path(path), NULL, options, error);
    if (sfe_list_path(path))
        return sfe_read_list(corpus, sfe_list_path(path), options.monitor, error);
    if (access(path, F_OK) != 0)
        return sfe_fail_system(error, path, "read");
    char scp[PATH_MAX + sizeof "/wav.scp"];
    snprintf(scp, sizeof scp, "%s/wav.scp", path);
    if (access(scp, F_OK) == 0)
        return sfe_read_kaldi(corpus, scp, path, options, error);
    if (sfe_is_folder(path))
        return sfe_read_tree(corpus, path, options.monitor, error);
    if (sfe_text_ends_with(path, ".scp"))
        return sfe_read_kaldi(corpus, path, NULL, options, error);
    return sfe_is_corpus(path) ? sfe_read_list(corpus, path, options.monitor, error)
                               : sfe_read_single(corpus, path, error);
}

bool sfe_corpus_read(sfe_corpus *corpus, char *const *paths, sfe_corpus_options options,
                     sfe_error *error) {
    const bool is_read = paths[1] ? sfe_read_files(corpus, paths, options.monitor, error)
                                  : read_layout(corpus, *paths, options, error);
    if (!is_read)
        return false;
    if (corpus->count == 0)
        return sfe_fail(error, SFE_E_DATA, "%s: no audio files in it that can be used", *paths);
    for (size_t i = 0; i < corpus->count; i++)
        corpus->utterances[i].raw_rate = options.raw_rate;
    return sfe_corpus_number_speakers(corpus, error);
}
