#include "support/sandbox.h"

#include "base/text.h"

#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static char home[PATH_MAX], folder[PATH_MAX];
static struct outcome last;

int sandbox_enter(void **state) {
    (void)state;
    const char *named = getenv("INNORM_BENCH");
    char program[PATH_MAX];
    if (realpath(named ? named : "innorm-bench", program))
        setenv("INNORM_BENCH", program, 1);
    snprintf(folder, sizeof folder, "%s/innorm-test-XXXXXX", P_tmpdir);
    return !getcwd(home, sizeof home) || setenv("SOURCES", home, 1) != 0 || !mkdtemp(folder) ||
           chdir(folder) != 0;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place) {
    (void)status, (void)kind, (void)place;
    return remove(path);
}

int sandbox_leave(void **state) {
    (void)state;
    return chdir(home) != 0 || nftw(folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS) != 0;
}

static void collect(FILE *file, char **text) {
    size_t capacity = 0;
    free(*text);
    *text = NULL;
    rewind(file);
    if (getdelim(text, &capacity, '\0', file) < 0)
        text_set(text, "%s", "");
    fclose(file);
}

const struct outcome *expect_exit(int status, const char *command) {
    FILE *out = tmpfile(), *err = tmpfile();
    assert_true(out && err);
    pid_t child = fork();
    if (child == 0) {
        dup2(fileno(out), STDOUT_FILENO);
        dup2(fileno(err), STDERR_FILENO);
        execlp("bash", "bash", "-o", "pipefail", "-c",
               "bench() { \"$INNORM_BENCH\" \"$@\"; }; eval \"$0\"", command, NULL);
        _exit(127);
    }
    int ended;
    assert_int_equal(waitpid(child, &ended, 0), child);
    collect(out, &last.out);
    collect(err, &last.err);
    int got = WIFEXITED(ended) ? WEXITSTATUS(ended) : 128 + WTERMSIG(ended);
    if (got != status)
        fail_msg("%s\nexited with %d, not %d\n%s%s", command, got, status, last.err, last.out);
    return &last;
}

void sandbox_write(const char *path, const char *text) {
    FILE *file = fopen(path, "w");
    assert_non_null(file);
    fputs(text, file);
    assert_int_equal(fclose(file), 0);
}
