/* Prints the table of docs/gate.md: the chance of exits 0, 4 and 6, by the true slowdown. */
#include "simulation.h"

#include <stdio.h>

enum { TRIALS = 4000 };

static void print_line(int rows, double slowdown) {
    printf("| %d | %g%% |", rows, slowdown);
    for (enum procedure procedure = BY_COMPARE; procedure <= BY_ROUNDS; procedure++) {
        struct chances chances = simulate((struct scenario){procedure, rows, slowdown, 0}, TRIALS);
        printf(" %.1f / %.1f / %.1f |", 100 * chances.pass, 100 * chances.regressed,
               100 * chances.undecided);
    }
    putchar('\n');
    fflush(stdout);
}

int main(void) {
    static const double slowdowns[] = {0, 3, 5, 5.5, 7, 10};
    puts("| Rows | Slowdown | `compare` | `--baseline` | `perf-gate.sh` |\n|---|---|---|---|---|");
    for (int many = 0; many < 2; many++)
        for (size_t i = 0; i < sizeof slowdowns / sizeof *slowdowns; i++)
            print_line(many ? SIMULATION_MOST_ROWS : 1, slowdowns[i]);
    return 0;
}
