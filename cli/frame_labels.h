/* extract --frame-labels: the name of each row's class, in place of its features. */
#pragma once

#include "cli/output/destination.h"
#include "cli/output/writer.h"
#include "model/corpus/extraction.h"

/* The format for names that stands in for the destination's own. Exits if there is none. */
const file_format *frame_labels_format(const destination *to);

bool frame_labels_write(const sfe_extraction *extraction, const sfe_utterance *utterance,
                        const sfe_labels *labels, writer *w, sfe_error *error);
