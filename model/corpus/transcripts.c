#include "model/corpus/transcripts.h"

#include "common/files.h"
#include "model/corpus/file_kinds.h"
#include "model/corpus/transcript_file.h"

#include <limits.h>
#include <stdlib.h>

static bool read_beside(const sfe_utterance *utterance, char **text, sfe_error *error) {
    char stem[PATH_MAX];
    snprintf(stem, sizeof stem, "%.*s", (int)sfe_audio_stem(utterance->path), utterance->path);
    const bool is_whole_file = *stem && utterance->end == 0 && !utterance->offset;
    return !is_whole_file || sfe_transcript_read_at(stem, text, error);
}

bool sfe_transcripts_find(sfe_corpus *corpus, const char *path, const sfe_monitor *monitor,
                          sfe_error *error) {
    if (path && (corpus->count != 1 || sfe_is_folder(path)))
        return sfe_fail(error, SFE_E_OPTION, "%s: --text names one recording's transcript", path);
    if (path)
        return sfe_transcript_read(path, &corpus->utterances->text, error);
    for (size_t i = 0; i < corpus->count; i++) {
        sfe_utterance *utterance = &corpus->utterances[i];
        const bool is_read = utterance->text || read_beside(utterance, &utterance->text, error);
        if (!is_read && !sfe_monitor_skip(monitor, error))
            return false;
    }
    return true;
}

bool sfe_has_transcripts(const sfe_corpus *corpus) {
    for (size_t i = 0; i < corpus->count; i += corpus->count / 20 + 1) {
        char *text = NULL;
        read_beside(&corpus->utterances[i], &text, &(sfe_error){0});
        const bool is_found = text || corpus->utterances[i].text;
        free(text);
        if (is_found)
            return true;
    }
    return false;
}
