/* Which of a model's phones each label means, by docs/labels.md's rule. Safe on any thread. */
#pragma once

#include "model/phones/head.h"

/* Gives each label the index of its phone, or `head->phones` if it has none. `labels` must be the
 * whole set, of a corpus or a dictionary, which shows whether case and digits are distinctive. */
void sfe_match_phones(const sfe_head *head, const char *const *labels, size_t count,
                      size_t *phone_of);

/* Whether it is spn, which Kaldi and the Montreal Forced Aligner give a word that they cannot
 * align. */
bool sfe_is_unknown_word(const char *label);

bool sfe_is_silence(const char *label);
