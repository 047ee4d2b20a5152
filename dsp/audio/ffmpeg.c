#include "dsp/audio/ffmpeg.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum { LINE_SIZE = 512 };

struct sfe_ffmpeg {
    pid_t process; /* 0 once it has been waited for */
    int status;
    int output, log;

    /* These hold what the log has said, up to byte `log_read`. */
    off_t log_read;
    bool is_amr, is_cut;
    char complaint[LINE_SIZE]; /* the first one */
    double gap_samples;
};

/* Left alone, ffmpeg closes up a gap in the clock, and all later audio comes early. A browser's
 * clock wavers, so only a jump of over 0.1 s counts. AMR's is exact, and its pauses are gaps. */
static const char keep_in_place[] = "asetpts='"
                                    "st(0, T - ld(1));" /* the jump before this frame */
                                    "st(1, T + S / SR);"
                                    "st(2, if(eq(SR, 50 * S) * lte(SR, 16000), 0.01, 0.1));"
                                    "st(3, ld(3) + ld(0) * gt(abs(ld(0)), ld(2)));" /* all jumps */
                                    "(N / SR + ld(3)) / TB',"
                                    "aresample=async=1:min_hard_comp=0.01:first_pts=0";

/* The lists keep it from following a playlist to other files, or to the network. */
static int spawn(sfe_ffmpeg *ffmpeg, int input, int output) {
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
    posix_spawn_file_actions_adddup2(&actions, ffmpeg->log, STDERR_FILENO);
    const int cause =
        posix_spawnp(&ffmpeg->process, "ffmpeg", &actions, NULL, (char **)arguments, environ);
    posix_spawn_file_actions_destroy(&actions);
    return cause;
}

static bool launch(sfe_ffmpeg *ffmpeg, int fd, const char *format, sfe_error *error) {
    int ends[2];
    ffmpeg->log = memfd_create("ffmpeg", MFD_CLOEXEC);
    if (ffmpeg->log < 0 || pipe2(ends, O_CLOEXEC) != 0)
        return sfe_fail_system(error, "ffmpeg", "run");
    ffmpeg->output = ends[0];
    const int cause = spawn(ffmpeg, fd, ends[1]);
    close(ends[1]);
    if (cause == ENOENT)
        return sfe_fail(error, SFE_E_AUDIO, "%s is read by ffmpeg, which is not installed", format);
    errno = cause;
    if (cause != 0)
        return sfe_fail_system(error, "ffmpeg", "run");
    struct pollfd output = {.fd = ffmpeg->output, .events = POLLIN};
    TEMP_FAILURE_RETRY(poll(&output, 1, -1));
    return (output.revents & POLLIN) || sfe_ffmpeg_finish(ffmpeg, 1, &(bool){false}, error);
}

sfe_ffmpeg *sfe_ffmpeg_start(int fd, const char *format, sfe_error *error) {
    sfe_ffmpeg *ffmpeg = sfe_allocated(malloc(sizeof *ffmpeg), error);
    if (!ffmpeg)
        return NULL;
    *ffmpeg = (sfe_ffmpeg){.status = -1, .output = -1, .log = -1};
    if (launch(ffmpeg, fd, format, error))
        return ffmpeg;
    sfe_ffmpeg_close(ffmpeg);
    return NULL;
}

static void wait_for_exit(sfe_ffmpeg *ffmpeg) {
    if (ffmpeg->process > 0)
        TEMP_FAILURE_RETRY(waitpid(ffmpeg->process, &ffmpeg->status, 0));
    ffmpeg->process = 0;
}

void sfe_ffmpeg_close(sfe_ffmpeg *ffmpeg) {
    if (!ffmpeg)
        return;
    /* In a forked child the wait fails, so the parent's program is left alone. */
    if (ffmpeg->process > 0 && waitpid(ffmpeg->process, NULL, WNOHANG) == 0) {
        kill(ffmpeg->process, SIGKILL);
        wait_for_exit(ffmpeg);
    }
    if (ffmpeg->output >= 0)
        close(ffmpeg->output);
    if (ffmpeg->log >= 0)
        close(ffmpeg->log);
    free(ffmpeg);
}

int sfe_ffmpeg_output(const sfe_ffmpeg *ffmpeg) {
    return ffmpeg->output;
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

static void take_line(sfe_ffmpeg *ffmpeg, const char *line) {
    const char *gap = strstr(line, "] adding ");
    if (gap)
        ffmpeg->gap_samples += (double)strtol(gap + strlen("] adding "), NULL, 10);
    ffmpeg->is_amr |= strstr(line, "[amr") != NULL;
    ffmpeg->is_cut |= strstr(line, "Packet corrupt") || strstr(line, "ended prematurely") ||
                      strstr(line, "partial file");
    /* After an early end, it complains only of the last, partial packet. */
    const char *complaint = ffmpeg->is_cut ? NULL : complaint_in(line, ffmpeg->is_amr);
    if (complaint && !*ffmpeg->complaint)
        snprintf(ffmpeg->complaint, sizeof ffmpeg->complaint, "%s", complaint);
}

bool sfe_ffmpeg_has_complained(sfe_ffmpeg *ffmpeg) {
    for (;;) {
        char line[LINE_SIZE] = "";
        const ssize_t size = pread(ffmpeg->log, line, sizeof line - 1, ffmpeg->log_read);
        char *end = strchr(line, '\n');
        if (!end && size < LINE_SIZE - 1)
            return *ffmpeg->complaint != '\0';
        if (end)
            *end = '\0';
        ffmpeg->log_read += end ? end + 1 - line : size;
        take_line(ffmpeg, line);
    }
}

bool sfe_ffmpeg_finish(sfe_ffmpeg *ffmpeg, int rate, bool *is_cut, sfe_error *error) {
    const double shortest_packet = 0.01; /* seconds */
    wait_for_exit(ffmpeg);
    const bool has_complained = sfe_ffmpeg_has_complained(ffmpeg);
    *is_cut |= ffmpeg->is_cut;
    if (ffmpeg->status != 0)
        return sfe_fail(error, SFE_E_AUDIO, "ffmpeg cannot decode it: %s",
                        has_complained ? ffmpeg->complaint
                                       : "it has no audio track, or ffmpeg was stopped");
    if (has_complained)
        return sfe_fail(error, SFE_E_AUDIO,
                        "damaged: at least %.2f s would be missing (ffmpeg says: %s)",
                        fmax(ffmpeg->gap_samples / rate, shortest_packet), ffmpeg->complaint);
    return true;
}
