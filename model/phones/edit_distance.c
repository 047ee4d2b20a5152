#include "model/phones/edit_distance.h"

#include "common/sizes.h"

#include <string.h>

size_t sfe_edit_distance(const char *const *truths, size_t count, const char *const *heard,
                         size_t heard_count) {
    size_t row[SFE_MAX_TRUE_PHONES + 1];
    for (size_t i = 0; i <= count; i++)
        row[i] = i;
    for (size_t j = 0; j < heard_count; j++) {
        size_t diagonal = row[0]++;
        for (size_t i = 1; i <= count; i++) {
            const size_t replaced = diagonal + (strcmp(truths[i - 1], heard[j]) != 0);
            diagonal = row[i];
            row[i] = sfe_min(replaced, sfe_min(row[i], row[i - 1]) + 1);
        }
    }
    return row[count];
}
