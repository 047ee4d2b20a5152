#include "daemon/log.h"

#include "common/text.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* The variable is inherited by programs whose output goes elsewhere, so it names the stream. */
static bool goes_to_journal(void) {
    const char *journal = getenv("JOURNAL_STREAM");
    struct stat status;
    char ours[48];
    if (!journal || fstat(STDERR_FILENO, &status) != 0)
        return false;
    snprintf(ours, sizeof ours, "%llu:%llu", (unsigned long long)status.st_dev,
             (unsigned long long)status.st_ino);
    return strcmp(journal, ours) == 0;
}

void log_line(int priority, const char *format, ...) {
    char text[1200];
    SFE_PRINT_LINE(text, format);
    if (goes_to_journal())
        fprintf(stderr, "<%d>%s\n", priority, text);
    else
        fprintf(stderr, "sparsefeatd: %s%s\n", priority == LOG_WARNING ? "warning: " : "", text);
}
