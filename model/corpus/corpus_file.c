#include "model/corpus/corpus_file.h"

#include "common/files.h"
#include "model/corpus/librispeech.h"
#include "model/corpus/readers.h"
#include "model/corpus/table.h"

#include <limits.h>
#include <string.h>
#include <unistd.h>

static bool read_list_or_table(sfe_corpus *corpus, const char *path, const sfe_monitor *monitor,
                               sfe_error *error) {
    sfe_lines lines = {0};
    bool ok = sfe_lines_open(&lines, path, SFE_MAX_TEXT_BYTES, error);
    if (ok)
        ok = sfe_is_table(&lines) ? sfe_read_table(corpus, &lines, monitor, error)
                                  : sfe_read_list(corpus, &lines, monitor, error);
    sfe_lines_close(&lines);
    return ok;
}

static bool read_folder(sfe_corpus *corpus, const char *folder, sfe_corpus_options options,
                        sfe_error *error) {
    char scp[PATH_MAX + sizeof "/wav.scp"], text[PATH_MAX + sizeof "/metadata.jsonl"];
    snprintf(scp, sizeof scp, "%s/wav.scp", folder);
    const bool is_kaldis = access(scp, F_OK) == 0;
    snprintf(text, sizeof text, "%s/%s", folder, is_kaldis ? "text" : "metadata.csv");
    if (!is_kaldis && access(text, F_OK) != 0)
        snprintf(text, sizeof text, "%s/metadata.jsonl", folder);
    if (access(text, F_OK) == 0) {
        corpus->text_path = sfe_allocated(strdup(text), error);
        if (!corpus->text_path)
            return false;
    }
    return is_kaldis ? sfe_read_kaldi(corpus, scp, folder, options, error)
                     : sfe_read_tree(corpus, folder, options.monitor, error);
}

static bool read_layout(sfe_corpus *corpus, const char *path, sfe_corpus_options options,
                        sfe_error *error) {
    if (sfe_script_path(path))
        return sfe_read_kaldi(corpus, sfe_script_path(path), NULL, options, error);
    if (sfe_list_path(path))
        return read_list_or_table(corpus, sfe_list_path(path), options.monitor, error);
    if (access(path, F_OK) != 0)
        return sfe_fail_system(error, path, "read");
    if (sfe_is_folder(path))
        return read_folder(corpus, path, options, error);
    if (sfe_text_ends_with(path, ".scp"))
        return sfe_read_kaldi(corpus, path, NULL, options, error);
    return sfe_is_corpus(path) ? read_list_or_table(corpus, path, options.monitor, error)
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
    corpus->has_keys = paths[1] || sfe_is_corpus(*paths);
    if (corpus->has_folder_speakers && !sfe_librispeech_name_speakers(corpus, error))
        return false;
    return sfe_corpus_number_speakers(corpus, error);
}
