/* How many threads can run at once, and the cgroups that limit a process. */
#ifndef INNORM_PROCESSORS_H
#define INNORM_PROCESSORS_H

/* The least of the processors in the affinity mask, the CPU quota, and what OpenMP would start
 * (which OMP_NUM_THREADS and omp_set_num_threads set). It reads files, so keep the answer. */
int innorm_default_threads(void);

/* The tightest `limit` of this process's cgroup and its ancestors, under either version of cgroups;
 * INFINITY if there is none. `limit` reads one cgroup's folder, and gives INFINITY or NAN for none.
 * `root` comes before every path that is read. */
typedef double innorm_cgroup_limit(const char *folder);
double innorm_cgroup_least(const char *root, const char *controller, innorm_cgroup_limit *limit);

/* The tightest CPU quota, in processors rounded up; INT_MAX if there is none. */
int innorm_cpu_quota(const char *root);

#endif
