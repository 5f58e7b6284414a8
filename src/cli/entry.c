#include "base/home.h"
#include "cli/command.h"
#include "providers/python/host.h"

#include <errno.h>
#include <signal.h>

int innorm_bench_main(int argc, char **argv, const char *home, const struct python_host *python) {
    program_invocation_name = argv[0];
    home_set(home);
    python_host = python;
    signal(SIGXFSZ, SIG_IGN); /* a file-size limit is then an error, like a full disk */
    int code = cli_main(argc, argv);
    if (code >= 0)
        return code;
    /* Dying of the signal, unlike exiting with its number, also stops a calling shell's loop. */
    signal(-code, SIG_DFL);
    raise(-code);
    return 128 - code;
}
