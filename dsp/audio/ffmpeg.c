#include "dsp/audio/ffmpeg.h"

#include <errno.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

/* Left alone, ffmpeg closes up each gap in the clock, and all later audio comes early. A browser's
 * clock wavers, so audio moves only once it is 30 ms early, or where the clock jumps back. */
static const char keep_in_place[] =
    "asetpts='"
    "st(0, T - N / SR - ld(1));" /* how early this frame would be */
    "st(1, ld(1) + ld(0) * (gt(ld(0), 0.03) + lt(T, PREV_INT - 0.1)));"
    "(N / SR + ld(1)) / TB',"
    "aresample=async=1:min_hard_comp=0.01:first_pts=0";

/* The two lists keep it from following a playlist to other files, or to the network. */
static int spawn(pid_t *process, int input, int output, int log) {
    /* clang-format off */
    const char *const arguments[] = {
        "ffmpeg", "-nostdin", "-hide_banner", "-nostats", "-loglevel", "repeat+level+verbose",
        "-protocol_whitelist", "file", "-format_whitelist", "mov,matroska,amr,aac,asf",
        "-i", "file:/dev/stdin", "-map", "0:a:0", "-map_metadata", "-1", "-af", keep_in_place,
        "-c:a", "pcm_f32be", "-f", "au", "-", NULL};
    /* clang-format on */
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, log, STDERR_FILENO);
    const int cause = posix_spawnp(process, "ffmpeg", &actions, NULL, (char **)arguments, environ);
    posix_spawn_file_actions_destroy(&actions);
    return cause;
}

/* The text of a line that tells of lost audio, or NULL. Samples are discarded where the clock jumps
 * back. The decoder of AMR takes the frames of a pause for errors, and makes gaps of them. */
static const char *complaint_in(const char *line, bool is_amr) {
    const bool is_from_decoder = strstr(line, "[amr") || strcasestr(line, "decod");
    const char *level = strstr(line, "[error] ");
    if (level && !(is_amr && is_from_decoder))
        return level + strlen("[error] ");
    return strstr(line, "discarding ");
}

static void read_log(FILE *log, sfe_ffmpeg_report *report) {
    char *line = NULL;
    bool is_amr = false;
    rewind(log);
    /* After an early end, it complains only of the last, partial packet. */
    for (size_t room = 0; !report->is_cut && getline(&line, &room, log) > 0;) {
        if (strstr(line, "[info] ")) /* Such a line quotes the file's own tags. */
            continue;
        const char *gap = strstr(line, "] adding ");
        if (gap)
            report->gap_samples += (double)strtol(gap + strlen("] adding "), NULL, 10);
        is_amr |= strstr(line, "[amr") != NULL;
        report->is_cut = strstr(line, "Packet corrupt") || strstr(line, "ended prematurely") ||
                         strstr(line, "partial file");
        const char *complaint = complaint_in(sfe_text_trim(line), is_amr);
        if (complaint && !report->is_cut && !*report->complaint)
            snprintf(report->complaint, sizeof report->complaint, "%s", complaint);
    }
    free(line);
}

static bool run(int input, const char *format, int output, FILE *log, sfe_ffmpeg_report *report,
                sfe_error *error) {
    pid_t process;
    int status;
    errno = spawn(&process, input, output, fileno(log));
    if (errno == ENOENT)
        return sfe_fail(error, SFE_E_AUDIO, "%s is read by ffmpeg, which is not installed", format);
    if (errno != 0 || TEMP_FAILURE_RETRY(waitpid(process, &status, 0)) < 0)
        return sfe_fail_system(error, "ffmpeg", "run");
    read_log(log, report);
    if (status != 0)
        return sfe_fail(error, SFE_E_AUDIO, "ffmpeg cannot decode it: %s",
                        *report->complaint ? report->complaint
                                           : "it has no audio track, or ffmpeg was stopped");
    return true;
}

bool sfe_ffmpeg_decode(int input, const char *format, int output, sfe_ffmpeg_report *report,
                       sfe_error *error) {
    FILE *log = fdopen(memfd_create("ffmpeg", MFD_CLOEXEC), "r");
    if (!log)
        return sfe_fail_system(error, "ffmpeg", "run");
    const bool ok = run(input, format, output, log, report, error);
    fclose(log);
    return ok;
}
