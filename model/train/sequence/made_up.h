/* Sounds that are not speech and need no recording: tones, hum and clicks. Safe on any thread. */
#pragma once

#include "model/train/sequence/store.h"

/* Fills a zeroed store with at least that many frames of them, through the model's front end. They
 * are the same every time. The caller frees the store whatever the outcome. */
bool sfe_make_up_sounds(sfe_frame_store *store, const sfe_model *front, size_t frames,
                        sfe_error *error);
