#include "cli/command.h"
#include "cli/generate.h"
#include "config/keys.h"
#include "config/shipped.h"
#include "providers/registry.h"
#include "report/form.h"

#include <stdlib.h>

/* Each lister prints words that have a space before them. */

static void list_words(FILE *out, const struct word *words) {
    for (; words->name; words++)
        fprintf(out, " %s", words->name);
}

static void list_alternatives(FILE *out, const char *text) {
    fputc(' ', out);
    for (text += *text == ' '; *text; text++)
        fputc(*text == '|' ? ' ' : *text, out);
}

static void list_configs(FILE *out) {
    char *names = config_shipped_names(" ");
    fprintf(out, " %s", names ? names : "");
    free(names);
}

static void list_devices(FILE *out) {
    fputs(" auto cpu cuda", out);
}

static void list_providers(FILE *out) {
    for (size_t i = 0; i < provider_builtins.count; i++)
        fprintf(out, " %s", provider_builtins.providers[i]->name);
}

static void list_providers_or_all(FILE *out) {
    list_providers(out);
    fputs(" all", out);
}

static void list_forms(FILE *out) {
    for (const struct report_form *const *form = report_forms; *form; form++)
        fprintf(out, " %s", (*form)->name);
}

static void list_keys(FILE *out) {
    for (const struct key *key = keys; key < keys + KEY_TOTAL; key++)
        fprintf(out, " %s=", key->name);
}

static void list_values_of_key(FILE *out, const struct key *key) {
    if (key->words)
        list_words(out, key->words);
    if (key->type == TYPE_BOOL || key->type == TYPE_OPTIONAL)
        fputs(" true false", out);
}

static void list_values_of_option(FILE *out, const struct option_row *row) {
    static const struct {
        const char *option;
        void (*list)(FILE *out);
    } listers[] = {
        {"config", list_configs},   {"device", list_devices}, {"providers", list_providers_or_all},
        {"versus", list_providers}, {"as", list_forms},       {"set", list_keys},
    };
    for (size_t i = 0; i < sizeof listers / sizeof *listers; i++)
        if (strcmp(row->name, listers[i].option) == 0)
            listers[i].list(out);
    if (key_find(row->name))
        list_values_of_key(out, key_find(row->name));
    if (strchr(row->value, '|'))
        list_alternatives(out, row->value);
}

/* compgen's flag for the paths that a value of this name may be. */
static const char *paths_for(const char *value) {
    return strstr(value, "FILE") || strchr(value, '.') ? "-f" : strstr(value, "DIR") ? "-d" : "";
}

static void print_command(FILE *out, const struct command *command) {
    fprintf(out, "    '%s') options='", command->name);
    const struct option_row *row;
    for (size_t i = 0; (row = options_row(i)); i++)
        if (row->group & (command->groups | OPTIONS_ALWAYS))
            fprintf(out, " --%s", row->name);
    fputs("' words='", out);
    if (command == commands)
        for (const struct command *named = commands + 1; named->name; named++)
            fprintf(out, " %s", named->name);
    else if (strchr(command->usage, '|'))
        list_alternatives(out, command->usage);
    fprintf(out, "' paths=%s ;;\n", command->takes_operands ? paths_for(command->usage) : "");
}

/* Two functions that set their caller's variables, and fail for a word that they do not know. */
static void print_tables(FILE *out) {
    fputs("_innorm_bench_command() {\n    case $1 in\n", out);
    for (const struct command *command = commands; command->name; command++)
        print_command(out, command);
    fputs("    *) return 1 ;;\n    esac\n}\n\n_innorm_bench_value() {\n    case $1 in\n", out);
    const struct option_row *row;
    for (size_t i = 0; (row = options_row(i)); i++) {
        if (!row->value)
            continue;
        fprintf(out, "    --%s) words='", row->name);
        list_values_of_option(out, row);
        fprintf(out, "' paths=%s ;;\n", paths_for(row->value));
    }
    for (const struct key *key = keys; key < keys + KEY_TOTAL; key++) {
        fprintf(out, "    %s=) words='", key->name);
        list_values_of_key(out, key);
        fprintf(out, "' paths=%s ;;\n", key->type == TYPE_PATH ? "-f" : "");
    }
    fputs("    *) return 1 ;;\n    esac\n}\n\n", out);
}

static const char completer[] =
    "_innorm_bench() {\n"
    "    local typed=$2 at=$((COMP_CWORD - 1)) options words paths word head=\n"
    "    _innorm_bench_command ''\n"
    "    for word in \"${COMP_WORDS[@]:1:at}\"; do\n"
    "        _innorm_bench_command \"$word\" && break\n"
    "    done\n"
    "    # Bash makes a word of the = in --dtype=fp16 and in --set dtype=fp16.\n"
    "    word=${COMP_WORDS[at]}\n"
    "    [[ $word != = ]] || word=${COMP_WORDS[at - 1]}=\n"
    "    [[ ${COMP_WORDS[COMP_CWORD]} != = ]] || word+='='\n"
    "    [[ $word != --* ]] || word=${word%=}\n"
    "    if ! _innorm_bench_value \"$word\" && [[ $typed == -* || -z $words$paths ]]; then\n"
    "        words=$options paths=\n"
    "    fi\n"
    "    [[ $paths || $typed != *,* ]] || head=${typed%,*},\n"
    "    mapfile -t COMPREPLY < <(\n"
    "        compgen -P \"$head\" -W \"$words\" -- \"${typed#\"$head\"}\"\n"
    "        [[ -z $paths ]] || compgen \"$paths\" -- \"$typed\"\n"
    "    )\n"
    "    [[ -z $paths ]] || compopt -o filenames 2>/dev/null\n"
    "    [[ ${COMPREPLY[*]} != *= ]] || compopt -o nospace 2>/dev/null\n"
    "    return 0\n"
    "}\n"
    "complete -F _innorm_bench innorm-bench\n";

bool print_bash_completion(FILE *out) {
    fputs("# Made by `innorm-bench generate bash`.\n", out);
    print_tables(out);
    fputs(completer, out);
    return true;
}
