/* extract --frame-labels: the name of each row's class, in place of its features. */
#pragma once

#include "cli/batch.h"
#include "cli/label_batch.h"

/* Writes where the batch would have put its matrices, and borrows it. Exits if that output cannot
 * hold names. */
label_batch frame_labels_of(batch *b);
