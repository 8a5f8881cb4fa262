#include "tests/emulator/hip/grid.hpp"

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <utility>
#include <vector>

#include <boost/context/fiber.hpp>
#include <boost/context/protected_fixedsize_stack.hpp>

#include "tests/emulator/hip/wave_operations.hpp"
#include "tests/emulator/nvidia/ptx/interpreter.hpp"
#include "tests/emulator/nvidia/ptx/local_memory.hpp"

namespace stand_in {
namespace {

using boost::context::fiber;

/// A fiber is a worker, not a thread: when its thread ends it goes straight on to the next. So a
/// kernel that never waits needs one fiber and no switches, and stacks are made only once.
class Scheduler {
public:
    enum class State { unstarted, ready, at_barrier, meeting_wave, awaiting, finished };

    void run(const Entry& kernel, void** arguments, const Grid& grid) {
        kernel_ = &kernel;
        arguments_ = arguments;
        size_ = static_cast<int>(grid.group_size);
        step_ = grid.descends ? -1 : 1;
        machine_.group_size = {grid.group_size, 1, 1};
        machine_.group_count = grid.groups;
        machine_.wave_width = grid.wave_width;
        dynamic_local_.resize(grid.dynamic_local_bytes);
        machine_.dynamic_local = dynamic_local_.data();
        local_ = {{kernel.local_begin, kernel.local_end}, dynamic_local_};
        threads_.resize(size_);
        requests_.assign(size_ + grid.wave_width, nullptr);

        const auto [columns, rows, layers] = grid.groups;
        const std::size_t count = std::size_t{columns} * rows * layers;
        for (std::size_t turn = 0; turn < count; ++turn) {
            const std::size_t group = grid.descends ? count - 1 - turn : turn;
            machine_.group = {static_cast<unsigned>(group % columns),
                              static_cast<unsigned>(group / columns % rows),
                              static_cast<unsigned>(group / columns / rows)};
            run_group();
        }
    }

    void wait(State state) {
        threads_[current_].state = state;
        return_to_scheduler();
    }

    void meet_wave(WaveOperation operation, void* request) {
        threads_[current_].operation = operation;
        requests_[current_] = request;
        wait(State::meeting_wave);
    }

    void await(const std::function<bool()>& condition) {
        if (condition()) return;
        threads_[current_].condition = &condition;
        wait(State::awaiting);
    }

    void at_group_end(std::function<void()> action) { last_actions_.push_back(std::move(action)); }

    [[nodiscard]] int current_thread() const { return current_; }
    [[nodiscard]] int group_size() const { return size_; }
    [[nodiscard]] const LocalStorage& local_storage() const { return local_; }

private:
    struct Thread {
        State state = State::unstarted;
        WaveOperation operation = nullptr;
        const std::function<bool()>* condition = nullptr;
        fiber worker;
    };

    void run_group() {
        std::ranges::fill(local_.declared, '\xff');
        std::ranges::fill(local_.dynamic, '\xff');
        for (Thread& thread : threads_) thread.state = State::unstarted;
        const int width = static_cast<int>(machine_.wave_width);
        const int waves = (size_ + width - 1) / width;
        do {
            for (int turn = 0; turn < waves; ++turn) {
                const int first = in_order(turn, waves) * width;
                run_wave(first, std::min(width, size_ - first));
            }
        } while (wake_awaiting() || open_barrier());
        for (const auto& action : std::exchange(last_actions_, {})) action();
    }

    void run_wave(int first, int lanes) {
        do {
            for (int turn = 0; turn < lanes; ++turn) resume(first + in_order(turn, lanes));
        } while (finish_wave_operation(first, lanes));
    }

    /// Returns false if no thread awaits anything.
    bool wake_awaiting() {
        bool is_any_left = false;
        bool is_any_woken = false;
        for (Thread& thread : threads_) {
            if (thread.state != State::awaiting) continue;
            if ((*thread.condition)()) {
                thread.state = State::ready;
                is_any_woken = true;
            } else {
                is_any_left = true;
            }
        }
        if (is_any_left && !is_any_woken) kernel_fault("a group waits for what will never come");
        return is_any_woken;
    }

    bool open_barrier() {
        bool opened = false;
        for (Thread& thread : threads_) {
            if (thread.state != State::at_barrier) continue;
            thread.state = State::ready;
            opened = true;
        }
        return opened;
    }

    bool finish_wave_operation(int first, int lanes) {
        const auto wave = std::span(threads_).subspan(first, lanes);
        if (std::ranges::count(wave, State::awaiting, &Thread::state) > 0) return false;
        WaveOperation operation = nullptr;
        for (Thread& thread : wave) {
            if (thread.state != State::meeting_wave) continue;
            if (operation != nullptr && operation != thread.operation) {
                kernel_fault("the lanes of a wave are in different wave operations");
            }
            operation = thread.operation;
            thread.state = State::ready;
        }
        if (operation == nullptr) return false;
        const auto requests = std::span(requests_).subspan(first, machine_.wave_width);
        select(first);
        operation(requests);
        std::ranges::fill(requests, nullptr);
        return true;
    }

    void resume(int index) {
        Thread& thread = threads_[index];
        if (thread.state != State::unstarted && thread.state != State::ready) return;
        fiber worker = thread.state == State::ready ? std::move(thread.worker) : idle_worker();
        select(index);
        worker = std::move(worker).resume();
        // By now the worker may be on a later thread.
        if (Thread& latest = threads_[current_]; latest.state == State::finished) {
            idle_workers_.push_back(std::move(worker));
        } else {
            latest.worker = std::move(worker);
        }
    }

    fiber idle_worker() {
        if (idle_workers_.empty()) {
            constexpr std::size_t stack_bytes = 256 << 10;
            return {std::allocator_arg, boost::context::protected_fixedsize_stack(stack_bytes),
                    [this](fiber&& scheduler) -> fiber { work(std::move(scheduler)); }};
        }
        fiber worker = std::move(idle_workers_.back());
        idle_workers_.pop_back();
        return worker;
    }

    [[noreturn]] void work(fiber scheduler) {
        scheduler_ = std::move(scheduler);
        while (true) {
            kernel_->run(&machine_, arguments_);
            threads_[current_].state = State::finished;
            const int next = current_ + step_;
            if (next >= 0 && next < size_ && threads_[next].state == State::unstarted) {
                select(next);
            } else {
                return_to_scheduler();
            }
        }
    }

    void return_to_scheduler() { scheduler_ = std::exchange(scheduler_, {}).resume(); }

    void select(int index) {
        current_ = index;
        machine_.thread.x = index;
    }

    [[nodiscard]] int in_order(int turn, int count) const {
        return step_ > 0 ? turn : count - 1 - turn;
    }

    static void barrier();

    Machine machine_{.barrier = barrier,
                     .shuffle = shuffle,
                     .multiply = multiply,
                     .local_address = ptx::local_address,
                     .parse = ptx::parse,
                     .execute = ptx::execute};
    const Entry* kernel_ = nullptr;
    void** arguments_ = nullptr;
    int size_ = 0;
    int step_ = 1;
    int current_ = 0;
    std::vector<char> dynamic_local_;
    LocalStorage local_;
    std::vector<std::function<void()>> last_actions_;
    std::vector<Thread> threads_;
    std::vector<void*> requests_;
    std::vector<fiber> idle_workers_;
    fiber scheduler_;
};

/// Never destroyed: its workers never end.
Scheduler& scheduler() {
    static Scheduler& instance = *new Scheduler;
    return instance;
}

void Scheduler::barrier() {
    scheduler().wait(State::at_barrier);
}

}  // namespace

void run_grid(const Entry& kernel, void** arguments, const Grid& grid) {
    scheduler().run(kernel, arguments, grid);
}

void meet_wave(WaveOperation operation, void* request) {
    scheduler().meet_wave(operation, request);
}

void await(const std::function<bool()>& condition) {
    scheduler().await(condition);
}

int current_thread() {
    return scheduler().current_thread();
}

int group_size() {
    return scheduler().group_size();
}

const LocalStorage& local_storage() {
    return scheduler().local_storage();
}

void at_group_end(std::function<void()> action) {
    scheduler().at_group_end(std::move(action));
}

void kernel_fault(const char* cause) {
    std::fprintf(stderr, "HIP stand-in: %s\n", cause);
    std::abort();
}

}  // namespace stand_in
