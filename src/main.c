#include "cli/command.h"

#include <signal.h>

int main(int argc, char **argv) {
    signal(SIGXFSZ, SIG_IGN); /* a file-size limit is then an error, like a full disk */
    int code = cli_main(argc, argv);
    if (code >= 0)
        return code;
    /* Dying of the signal, unlike exiting with its number, also stops a calling shell's loop. */
    signal(-code, SIG_DFL);
    raise(-code);
    return 128 - code;
}
