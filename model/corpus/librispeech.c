#include "model/corpus/librispeech.h"

#include "model/corpus/labels/labels.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { NUMBER_SIZE = 16 };

/* LibriTTS has the same layout, with underscores. A date has too few digits at its end. */
static bool find_reader(char reader[NUMBER_SIZE], const char *audio) {
    char chapter[NUMBER_SIZE], sentence[5] = "", pattern[2 * NUMBER_SIZE];
    sscanf(basename(audio), "%15[0-9]%*1[-_]%15[0-9]%*1[-_]%4[0-9]", reader, chapter, sentence);
    if (strlen(sentence) < 4)
        return false;
    snprintf(pattern, sizeof pattern, "?(*/)%s/+([!/])", chapter);
    return sfe_is_like(audio, pattern);
}

bool sfe_librispeech_name_speakers(sfe_corpus *corpus, sfe_error *error) {
    size_t named = 0;
    for (size_t i = 0; i < corpus->count; i++) {
        sfe_utterance *utterance = &corpus->utterances[i];
        char reader[NUMBER_SIZE];
        if (!find_reader(reader, utterance->path))
            continue;
        free(utterance->speaker);
        utterance->speaker = sfe_allocated(strdup(reader), error);
        if (!utterance->speaker)
            return false;
        named++;
    }
    corpus->has_folder_speakers = named < corpus->count;
    return true;
}

bool sfe_librispeech_transcripts(char path[PATH_MAX], const char *audio) {
    const char *last_hyphen = strrchr(basename(audio), '-');
    if (!last_hyphen)
        return false;
    snprintf(path, PATH_MAX, "%.*s.trans.txt", (int)(last_hyphen - audio), audio);
    return access(path, F_OK) == 0;
}
