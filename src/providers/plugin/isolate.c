#include "providers/plugin/isolate.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum { TICK_US = 2000 };

static void die_with(pid_t parent) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != parent)
        _exit(EXIT_FAILURE);
}

static pid_t isolated_process;
static _Thread_local pid_t forking_thread;

static void before_fork(void) {
    forking_thread = gettid();
}

/* What a provider forks would outlive the run, and hold the run's output open. The signal follows
 * the thread that forked, so it suits only the main one. */
static void after_fork(void) {
    if (forking_thread == isolated_process)
        die_with(isolated_process);
}

/* A crash must end the child whatever handlers it inherited, Ctrl-C is the parent's to act on, and
 * what a provider prints must stay out of the results. */
void isolate_enter(pid_t parent) {
    static const int fatal[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGSYS, SIGTERM};
    for (size_t i = 0; i < sizeof fatal / sizeof *fatal; i++)
        signal(fatal[i], SIG_DFL);
    signal(SIGINT, SIG_IGN);
    signal(SIGHUP, SIG_IGN);
    dup2(STDERR_FILENO, STDOUT_FILENO);
    die_with(parent);
    isolated_process = getpid();
    pthread_atfork(before_fork, NULL, after_fork);
}

bool isolate_has_ended(pid_t child) {
    siginfo_t end = {0};
    return !child || waitid(P_PID, (id_t)child, &end, WEXITED | WNOHANG | WNOWAIT) != 0 ||
           end.si_pid != 0;
}

void isolate_describe_end(int status, struct error *cause) {
    if (WIFSIGNALED(status))
        error_set(cause, "%s (signal %d)", strsignal(WTERMSIG(status)), WTERMSIG(status));
    else
        error_set(cause, "exited with status %d", WEXITSTATUS(status));
}

/* Counts ticks and not the clock, so that a run suspended by Ctrl-Z does not time out. */
static enum isolated await(pid_t child, const volatile char *returned, double timeout_s,
                           struct error *cause) {
    int status = 0;
    for (long ticks = 0; waitpid(child, &status, WNOHANG) == 0; ticks++) {
        if (ticks * (TICK_US / 1e6) >= timeout_s) {
            kill(child, SIGKILL);
            waitpid(child, NULL, 0);
            error_set(cause, "no answer in %g s (--timeout)", timeout_s);
            return ISOLATED_TIMEOUT;
        }
        usleep(TICK_US);
    }
    isolate_describe_end(status, cause);
    return *returned ? ISOLATED_DONE : ISOLATED_CRASHED;
}

enum isolated isolate(void (*work)(void *data), void *data, size_t size, double timeout_s,
                      struct error *cause) {
    if (timeout_s == 0) {
        work(data);
        return ISOLATED_DONE;
    }
    /* The byte after the data says that `work` returned. */
    char *shared = mmap(NULL, size + 1, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    pid_t parent = getpid();
    fflush(NULL);
    pid_t child = shared == MAP_FAILED ? -1 : fork();
    if (child == 0) {
        isolate_enter(parent);
        work(data);
        memcpy(shared, data, size);
        shared[size] = 1;
        fflush(stdout);
        _exit(EXIT_SUCCESS);
    }
    enum isolated end = ISOLATED_NOT_STARTED;
    if (child < 0)
        error_set(cause, "cannot start a process: %s", strerror(errno));
    else
        end = await(child, &shared[size], timeout_s, cause);
    if (end == ISOLATED_DONE)
        memcpy(data, shared, size);
    if (shared != MAP_FAILED)
        munmap(shared, size + 1);
    return end;
}
