// Turns the moments of a tensor's parts into its statistics (tandem/fusions.h): every feature's
// mean, and then every feature's standard deviation.
#define BATCH 1
#define LANES 1
#define SLOTS 1
#define RESIDUAL 0

#include "kernels_cl/portable/batch_norm/team.cl"

KERNEL(THREADS) merge_moments(const BatchNorm shape, BUFFER(Partial, parts), BUFFER(void, result)) {
    LOCAL_STORAGE Shared shared;
    Job job = {&shape};
    job.temporary = START_OF(parts);
    const Team team = join_team(&shape);

    await_earlier_kernels();
    const Moments total = reduce(&job, &team, &shared, KIND_MOMENTS, 0, true).moments;
    if (!team.is_leader) return;
    store_element(STATISTICS_TYPE, START_OF(result), team.feature, total.mean);
    store_element(STATISTICS_TYPE, START_OF(result), shape.features.count + team.feature,
                  total.deviation);
}
