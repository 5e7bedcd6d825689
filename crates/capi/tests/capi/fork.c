/* A child that is forked while another thread reports a bug must be able to report one too. */
#define _POSIX_C_SOURCE 200809L
#include <assert.h>
#include <fcntl.h>
#include <pthread.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>
#include <wavec.h>

static void *meet_a_bug(void *unused) {
    wavec_input input = {NULL, "", 0};
    wavec_option options[] = {{"mcpu", "gfx942"}, {"stress", "panic"}};
    wavec_result *result = wavec_compile(NULL, &input, 1, options, 2);
    assert(result->status == WAVEC_ERROR_INTERNAL && strstr(result->message, "asks for a panic"));
    wavec_result_free(result);
    return unused;
}

int main(void) {
    /* With standard error a full pipe, the thread stays in the midst of its report. */
    int ends[2], status;
    assert(pipe(ends) == 0 && fcntl(ends[1], F_SETFL, O_NONBLOCK) == 0);
    while (write(ends[1], "", 1) == 1) continue;
    assert(fcntl(ends[1], F_SETFL, 0) == 0 && dup2(ends[1], 2) == 2);
    alarm(60);
    pthread_t thread;
    assert(pthread_create(&thread, NULL, meet_a_bug, NULL) == 0);
    nanosleep(&(struct timespec){0, 300000000}, NULL);

    pid_t child = fork();
    if (child == 0) {
        dup2(open("/dev/null", O_WRONLY), 2);
        alarm(20);
        meet_a_bug(NULL);
        _exit(0);
    }
    _exit(child > 0 && waitpid(child, &status, 0) == child && status == 0 ? 0 : 1);
}
