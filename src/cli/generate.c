/* `generate`: the man page, the bash completion or the JSON Schema for configs. */
#include "cli/generate.h"

#include "cli/command.h"
#include "config/schema.h"

#include <string.h>

static const struct {
    const char *name;
    bool (*print)(FILE *out);
} products[] = {
    {"man", print_man_page},
    {"bash", print_bash_completion},
    {"schema", config_print_schema},
};

int command_generate(const struct options *options) {
    const char *wanted = options->operands.count == 1 ? options->operands.items[0] : "";
    for (size_t i = 0; i < sizeof products / sizeof *products; i++)
        if (strcmp(wanted, products[i].name) == 0)
            return products[i].print(stdout)
                       ? EXIT_OK
                       : cli_fail(EXIT_MACHINE, &(struct error){"out of memory"});
    return cli_fail(EXIT_USAGE, &(struct error){"generate takes one of " GENERATED});
}
