/* Where a sentence's words and phones lie among the frames, and how well they fit there. */
#pragma once

#include "model/align/graph.h"

/* The state of a frame in an unknown word, or in speech that the transcript does not have. */
enum { SFE_UNKNOWN_STATE = UINT16_MAX };

#define SFE_NO_WORD SIZE_MAX

/* A phone or a word. */
typedef struct {
    size_t first, stop; /* frames */
    double start, end;  /* the same, until boundaries.h places them between frames */
    size_t word;        /* among the sentence's; SFE_NO_WORD in a pause or in stray speech */
    size_t phone;       /* of a phone: among the lexicon's, or SFE_FILLER */
    float confidence;   /* the mean posterior of its phones; a filler's is 0 */
    float fit;
    bool is_suspect; /* of a phone: the transcript goes wrong here */
} sfe_span;

/* All zero is empty. A fit is the mean, over frames of speech, of the path's score less the best
 * state's. So 0 is perfect. */
typedef struct {
    size_t frames;
    uint16_t *states; /* of each frame: 3p + s, or SFE_UNKNOWN_STATE */
    sfe_span *phones; /* They cover every frame. */
    sfe_span *words;  /* those that were found, in order */
    size_t phone_count, word_count;
    float fit;
    size_t missing_words, first_missing; /* The second is the index of a word. */
    size_t stray_frames, stray_start;    /* of speech, in the longest stretch that has no words */
    float worst_fit;                     /* of any stretch of speech that is long enough to judge */
    size_t worst_start;
    float unknown_share; /* of the frames in words */
} sfe_alignment;

/* What the search knows of a frame on its path. */
typedef struct {
    sfe_place place;
    bool sounds_silent; /* Its best state is one of silence. */
    float loss;         /* the best state's score, less that of the path's state */
    float posterior;    /* of the path's phone */
} sfe_step_on_path;

/* For the search: fills a zeroed alignment, which the caller frees whatever the outcome. */
bool sfe_alignment_make(sfe_alignment *alignment, const sfe_graph *graph,
                        const sfe_step_on_path *path, size_t frames, sfe_error *error);
void sfe_alignment_free(sfe_alignment *alignment);

/* Fails with SFE_E_DATA, and says why, unless the transcript fits its audio. This suits scores that
 * are a network's log posteriors. `period` is the seconds from one frame to the next. */
bool sfe_alignment_check(const sfe_alignment *alignment, const sfe_graph *graph, double period,
                         sfe_error *error);
