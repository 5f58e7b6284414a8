/* How many threads can run at once. */
#ifndef INNORM_PROCESSORS_H
#define INNORM_PROCESSORS_H

/* The least of the processors in the affinity mask, the CPU quota, and what OpenMP would start
 * (which OMP_NUM_THREADS and omp_set_num_threads set). It reads files, so keep the answer. */
int innorm_default_threads(void);

/* The tightest quota on this process's cgroup or an ancestor, under either version of cgroups, in
 * processors rounded up; INT_MAX if there is none. `root` comes before every path that is read. */
int innorm_cpu_quota(const char *root);

#endif
