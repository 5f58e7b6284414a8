#include "cli/command.h"

int main(int argc, char **argv) {
    return innorm_bench_main(argc, argv, NULL, NULL);
}
