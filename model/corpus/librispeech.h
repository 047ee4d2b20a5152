/* LibriSpeech's layout: SPEAKER/CHAPTER/SPEAKER-CHAPTER-NNNN.flac. Safe on any thread. */
#pragma once

#include "model/corpus/corpus.h"

#include <limits.h>

/* Makes one speaker of each reader's chapters, in a corpus whose speakers are its folders. */
bool sfe_librispeech_name_speakers(sfe_corpus *corpus, sfe_error *error);

/* Names the file that would hold the sentences of a recording's chapter. False if there is none. */
bool sfe_librispeech_transcripts(char path[PATH_MAX], const char *audio);
