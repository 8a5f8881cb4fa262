// What the backend owes to a program that shares ROCm's runtime with it.

#include "core/runtime/program_cache.hpp"
#include "core/runtime/queue.hpp"
#include "tests/backends/hip/streams.hpp"
#include "tests/tuning/surroundings.hpp"

namespace tandem::test {
namespace {

class SharedRuntime : public HipTest {
protected:
    const Backend& backend = Backend::get(tandemBackendHIP);
    Stream stream = create_stream();
    Queue queue{backend, stream.get()};
};

TEST_F(SharedRuntime, AFailedAllocationLeavesNoErrorBehind) {
    EXPECT_THROW(static_cast<void>(queue.allocate(std::size_t{1} << 50U)), Error);
    EXPECT_EQ(hipGetLastError(), hipSuccess);
}

TEST_F(SharedRuntime, AProgramThatDoesNotLoadLeavesNoErrorBehind) {
    backend::Queue* opened = nullptr;
    backend::check(backend.table->open_native(stream.get(), opened));
    backend::Program* program = nullptr;
    EXPECT_NE(backend.table->load(*opened, std::string(256, '?'), program).status,
              miopenStatusSuccess);
    EXPECT_EQ(hipGetLastError(), hipSuccess);
    backend.table->destroy_queue(opened);
}

TEST_F(SharedRuntime, AnAddressOfTheHostLeavesNoErrorBehind) {
    const int on_host = 0;
    EXPECT_EQ(queue.locate(&on_host, "x", sizeof(on_host)).bytes, SIZE_MAX);
    EXPECT_EQ(hipGetLastError(), hipSuccess);
}

TEST_F(SharedRuntime, BuildsOneProgramAtATime) {
    const Variable threads("MIOPEN_COMPILE_PARALLEL_LEVEL", "16");
    EXPECT_EQ(queue.programs().compiler_threads(), 1);
}

TEST_F(SharedRuntime, ReadsTheSameFactsAsAProgramDoes) {
    hipDeviceProp_t properties{};
    ASSERT_EQ(hipGetDeviceProperties(&properties, 0), hipSuccess);
    const DeviceFacts& facts = queue.device();
    EXPECT_EQ(facts.model, properties.name);
    EXPECT_TRUE(std::string_view(properties.gcnArchName).starts_with(facts.architecture));
    EXPECT_EQ(facts.wave_width, properties.warpSize);
    EXPECT_EQ(facts.compute_units, properties.multiProcessorCount);
    EXPECT_EQ(facts.local_bytes, properties.sharedMemPerBlock);
}

}  // namespace
}  // namespace tandem::test
