#include "tests/emulator/nvidia/ptx/instruction.hpp"

#include "tests/emulator/hip/grid.hpp"

namespace stand_in::ptx {
namespace {

struct Request {
    const std::function<void(const Lanes&)>* operation;
    const Operands* operands;
};

void run_wave(std::span<void* const> requests) {
    const auto* first = static_cast<const Request*>(requests.front());
    Lanes lanes{};
    for (int lane = 0; lane < wave_width; ++lane) {
        const auto* request = static_cast<const Request*>(requests[lane]);
        if (request == nullptr || request->operation != first->operation) {
            kernel_fault("a lane is missing from an instruction of the whole wave");
        }
        lanes[lane] = request->operands;
    }
    (*first->operation)(lanes);
}

}  // namespace

Operation by_whole_wave(std::function<void(const Lanes&)> operation) {
    return [operation = std::move(operation)](const Operands& operands) {
        Request request{&operation, &operands};
        meet_wave(run_wave, &request);
    };
}

}  // namespace stand_in::ptx
