#include "base/version.h"
#include "cli/command.h"
#include "cli/generate.h"
#include "config/keys.h"
#include "config/shipped.h"
#include "providers/registry.h"

#include <stdlib.h>

/* Plain text for roff, in which a typed - may become a hyphen that no shell takes. */
static void put(FILE *out, const char *before, const char *text, const char *after) {
    fprintf(out, "%s\\&", before);
    for (; *text; text++)
        if (*text == '-')
            fputs("\\-", out);
        else if (strchr("\\'`^~", *text))
            fprintf(out, "\\[char%d]", *text);
        else
            fputc(*text, out);
    fputs(after, out);
}

static void print_commands(FILE *out) {
    fputs(".SH SYNOPSIS\n", out);
    for (const struct command *command = commands; command->name; command++) {
        put(out, ".TP\n\\fBinnorm\\-bench ", command->name, "\\fR");
        put(out, "", command->usage, "\n");
        put(out, "", command->help, "\n");
    }
}

static void print_options(FILE *out) {
    fputs(".SH OPTIONS\n"
          "\\fBinnorm\\-bench\\fR \\fICOMMAND\\fR \\fB\\-\\-help\\fR shows those that a command "
          "takes.\n",
          out);
    const struct option_row *row;
    for (size_t i = 0; (row = options_row(i)); i++) {
        put(out, ".TP\n\\fB\\-\\-", row->name, "\\fR");
        put(out, " \\fI", row->value ? row->value : "", "\\fR\n");
        put(out, "", row->help, "\n");
    }
}

static void print_providers(FILE *out) {
    fputs(".SH PROVIDERS\n", out);
    for (size_t i = 0; i < provider_builtins.count; i++) {
        const struct innorm_provider *provider = provider_builtins.providers[i];
        put(out, ".TP 16\n.B ", provider->name, "\n");
        put(out, "", provider_device_label(provider), ": ");
        put(out, "", provider->summary, "\n");
    }
}

static void print_configs(FILE *out) {
    fputs(".SH CONFIGS\n"
          "A config is a JSON file that holds one case, a list of cases, or an object with\n"
          "\\fBdefaults\\fR and \\fBcases\\fR. A list of values expands to every combination.\n",
          out);
    char *names = config_shipped_names(", ");
    if (names)
        put(out, "\\fB\\-\\-config\\fR finds these by name: ", names, ".\n");
    free(names);
    fputs(".PP\nThe keys of a case, which \\fB\\-\\-set\\fR also takes:\n", out);
    char buffer[KEY_EXPECTED_SIZE];
    for (const struct key *key = keys; key < keys + KEY_TOTAL; key++) {
        put(out, ".TP 16\n.B ", key->name, "\n");
        put(out, "", key->help ? key->help : key_expected(key, buffer), "\n");
        if (key->fallback)
            put(out, "(default ", key->fallback, ")\n");
    }
}

bool print_man_page(FILE *out) {
    fprintf(out, ".TH INNORM\\-BENCH 1 \"\" \"innorm\\-bench %s\"\n.nh\n.ad l\n", version_number);
    fputs(".SH NAME\ninnorm\\-bench \\- check and time instance normalization kernels\n", out);
    print_commands(out);
    put(out, ".SH DESCRIPTION\n", CLI_PURPOSE, "\n");
    fputs("Without an NVIDIA GPU it does the same job on the CPU.\n", out);
    print_options(out);
    print_providers(out);
    print_configs(out);
    put(out, ".SH EXIT STATUS\n", CLI_EXIT_CODES, "\n");
    fputs(".SH FILES\n"
          ".TP\n.I results/\n"
          "in the current folder; a timed run without \\fB\\-\\-output\\fR saves a new file there\n"
          ".TP\n.I PREFIX/share/innorm\\-bench/\n"
          "the whole manual in \\fIdocs/\\fR, and the configs, examples and scripts\n"
          ".SH EXAMPLES\n",
          out);
    put(out, ".nf\n",
        "innorm-bench --config resnet\n"
        "innorm-bench --shape 32x64x56x56 --dtype fp16 --format nhwc\n"
        "innorm-bench report results/RUN.json --as html --output run.html",
        "\n.fi\n");
    return true;
}
