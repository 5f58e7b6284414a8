/* Instance norm with a fused ReLU on the CPU, checked against the formula.
 *
 *     cc normalize.c $(pkg-config --cflags --libs innorm) -lm -o normalize */
#include <innorm.h>

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { N = 2, C = 3, S = 48 * 48 };
static const double EPSILON = 1e-5;
static const float scale[C] = {1, 0.5F, -2}, bias[C] = {0, 0.25F, 1};
static float x[N][C][S], y[N][C][S];

/* A real program keeps the plan and its workspace, and calls only innorm_run for each input. */
static innorm_status normalize(innorm_message *why) {
    innorm_problem problem = {.size = sizeof problem,
                              .n = N,
                              .c = C,
                              .spatial = S,
                              .epsilon = EPSILON,
                              .dtype = INNORM_FP32,
                              .output_dtype = INNORM_FP32,
                              .format = INNORM_NCHW,
                              .activation = INNORM_RELU};
    innorm_options options = {.size = sizeof options, .device = INNORM_CPU};
    innorm_plan *plan;
    innorm_status status = innorm_plan_create(&problem, &options, &plan, why);
    if (status != INNORM_OK)
        return status;

    innorm_tensors tensors = {.size = sizeof tensors, .x = x, .y = y, .scale = scale, .bias = bias};
    tensors.workspace = calloc(1, innorm_workspace_size(plan));
    status = innorm_run(plan, &tensors, NULL, why);

    char line[256];
    innorm_plan_describe(plan, &tensors, line, sizeof line);
    printf("plan: %s\n", line);
    free(tensors.workspace);
    innorm_plan_destroy(plan);
    return status;
}

static int count_wrong(int n, int c) {
    double mean = 0, variance = 0;
    for (int s = 0; s < S; s++)
        mean += x[n][c][s] / (double)S;
    for (int s = 0; s < S; s++)
        variance += (x[n][c][s] - mean) * (x[n][c][s] - mean) / S;
    int wrong = 0;
    for (int s = 0; s < S; s++) {
        double expected = scale[c] * (x[n][c][s] - mean) / sqrt(variance + EPSILON) + bias[c];
        wrong += !(fabs(y[n][c][s] - fmax(expected, 0)) < 1e-5);
    }
    return wrong;
}

int main(void) {
    for (int i = 0; i < N * C; i++)
        for (int s = 0; s < S; s++)
            x[i / C][i % C][s] = (float)(i + (i + 1) * sin(s));

    innorm_message why;
    if (normalize(&why) != INNORM_OK) {
        fprintf(stderr, "libinnorm: %s\n", why.text);
        return EXIT_FAILURE;
    }

    int wrong = 0;
    for (int i = 0; i < N * C; i++)
        wrong += count_wrong(i / C, i % C);
    printf("%d of %d values are wrong\n", wrong, N * C * S);
    return wrong ? EXIT_FAILURE : EXIT_SUCCESS;
}
