#include "cli/journal.h"

#include "cli/command.h"
#include "cli/output.h"
#include "report/page.h"
#include "result/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { ENDING_BYTES = sizeof RESULT_ENDING - 1 };

static bool create(const char *name, void *context) {
    struct journal *journal = context;
    journal->descriptor = open(name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    return journal->descriptor >= 0;
}

static bool write_at_end(const struct journal *journal, const char *text, size_t size) {
    for (size_t done = 0; done < size;) {
        ssize_t written =
            pwrite(journal->descriptor, text + done, size - done, journal->end + (off_t)done);
        if (written <= 0)
            return false;
        done += (size_t)written;
    }
    return true;
}

/* The case and a new ending go over the old ending, in one write. */
static bool append(struct journal *journal, const struct result *result) {
    char *text = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&text, &size);
    if (!out)
        return false;
    bool ok = result_print_from(out, result, journal->case_count);
    ok = fclose(out) == 0 && ok && write_at_end(journal, text, size);
    free(text);
    if (ok) {
        journal->end += (off_t)(size - ENDING_BYTES);
        journal->case_count = result->case_count;
    }
    return ok;
}

/* It needs no more room than the file had before. */
static bool undo_append(const struct journal *journal) {
    return journal->case_count > 0 && write_at_end(journal, RESULT_ENDING, ENDING_BYTES) &&
           ftruncate(journal->descriptor, journal->end + ENDING_BYTES) == 0;
}

void journal_add(struct journal *journal, const char *output, const struct result *result) {
    if (journal->given_up || !output_is_file(output))
        return;
    if ((journal->path[0] || output_claim(journal->path, output, ".partial", create, journal)) &&
        append(journal, result))
        return;
    journal->given_up = true;
    cli_say("cannot save cases beside %s as they finish: %s", output, strerror(errno));
    if (journal->path[0] && !undo_append(journal))
        journal_close(journal, true);
}

void journal_close(struct journal *journal, bool safe) {
    if (!journal->path[0])
        return;
    close(journal->descriptor);
    if (safe)
        unlink(journal->path);
    else
        cli_say("%s holds %zu finished case%s", journal->path, journal->case_count,
                plural(journal->case_count));
    journal->path[0] = '\0';
}
