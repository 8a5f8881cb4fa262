/** @file
 * The `tandem` program, also installed as MIOpenDriver. Its own commands are parsed by CLI11, and
 * MIOpenDriver's by their families' flags. */
#include <algorithm>
#include <cstdio>
#include <map>
#include <new>
#include <string>
#include <string_view>
#include <vector>

#include <fmt/core.h>
#include <CLI/CLI.hpp>

#include "driver/cache.hpp"
#include "driver/check/check.hpp"
#include "driver/check/worker.hpp"
#include "driver/devices.hpp"
#include "driver/layouts.hpp"
#include "driver/printable.hpp"
#include "driver/run.hpp"
#include "driver/single_command.hpp"
#include "driver/solvers.hpp"
#include "driver/time_on_request.hpp"
#include "driver/tune.hpp"

namespace tandem::driver {
namespace {

enum ExitStatus : std::uint8_t { success = 0, failure = 1, misuse = 2 };

constexpr const char* device_help = "A name from `tandem devices`, or opencl:cpu or opencl:gpu";

/** The options of every command that reads a workload. */
class WorkloadOptions {
public:
    void add_to(CLI::App& command) {
        const auto layouts = layout_words().choices;
        command.add_option("FILE", file_, "Driver commands or a log of them; - is standard input")
            ->required();
        command.add_option("--device", device_, device_help);
        command.add_option("--batch", batch_, "Replaces each command's batch size")
            ->check(CLI::Range(1, INT_MAX));
        command.add_option("--type", type_, "Replaces each command's data type")
            ->transform(CLI::IsMember(types_, CLI::ignore_case));
        command.add_option("--layout", layout_, "Replaces each command's layouts")
            ->transform(CLI::IsMember(std::vector<std::string>(layouts.begin(), layouts.end()),
                                      CLI::ignore_case));
        command
            .add_option("--direction", direction_,
                        "Replaces each command's passes; fused adds bias and ReLU")
            ->transform(CLI::IsMember(directions_, CLI::ignore_case));
        command.add_flag("--pack-weights", packs_weights_,
                         "Packs the weights of products and forward convolutions once");
    }

    Handle handle() const { return Handle(device_); }

    Workload workload() const {
        Overrides overrides{.choices = {.layout = layout_, .tf32 = type_ == "tf32"},
                            .packs_weights = packs_weights_};
        if (batch_ > 0) overrides.batch = batch_;
        if (!type_.empty()) overrides.type = types_.at(type_);
        if (!direction_.empty()) overrides.choices.direction = directions_.at(direction_);
        Workload workload = load_workload(file_, overrides);
        for (const LeftOut& lines : workload.left_out)
            fmt::print(stderr, "tandem: {}\n", printable(lines.text()));
        return workload;
    }

private:
    std::map<std::string, miopenDataType_t> types_{{"fp32", miopenFloat},  {"tf32", miopenFloat},
                                                   {"fp16", miopenHalf},   {"bf16", miopenBFloat16},
                                                   {"fp64", miopenDouble}, {"int8", miopenInt8}};
    std::map<std::string, Direction> directions_{{"fwd", Direction::forward},
                                                 {"fused", Direction::fused},
                                                 {"bwd", Direction::backward_data},
                                                 {"wrw", Direction::backward_weights},
                                                 {"all", Direction::all}};
    std::string file_;
    std::string device_;
    int batch_ = 0;
    std::string type_;
    std::string layout_;
    std::string direction_;
    bool packs_weights_ = false;
};

std::string version_text() {
    std::size_t major = 0;
    std::size_t minor = 0;
    std::size_t patch = 0;
    client::check(miopenGetVersion(&major, &minor, &patch));
    return fmt::format("MIOpen (version: {}.{}.{})\nTandem {}", major, minor, patch,
                       tandemGetVersion());
}

std::string families_help() {
    std::string text = "MIOpenDriver's commands, each of which lists its flags with --help:";
    for (const Family* family : families()) {
        text += fmt::format("\n  {}\n   ", family->help);
        for (const Variant& variant : family->variants) text += fmt::format(" {}", variant.name);
    }
    return text;
}

/** The program's own commands. */
class Program {
public:
    Program() {
        parser_.require_subcommand(1)->footer(families_help);
        parser_.set_version_flag("--version", version_text);
        add("devices", "List the devices", list_devices);
        add_check();
        add_run();
        add_time();
        add_tune();
        add_cache();
        // Only for the help: the words that follow it are MIOpenDriver's, which CLI11 cannot parse.
        parser_.add_subcommand("solvers", "Time every solver on one of the commands below")
            ->footer("For example: tandem solvers convfp16 -n 8 -c 64 -k 64 -F 1");
    }

    std::string help() const { return parser_.help(); }

    bool has(std::string_view name) const {
        const auto is_named = [&](const CLI::App* command) { return command->get_name() == name; };
        return !parser_.get_subcommands(is_named).empty();
    }

    ExitStatus execute(int argc, char** argv) {
        try {
            parser_.parse(argc, argv);
        } catch (const CLI::ParseError& error) {
            return parser_.exit(error) == 0 ? success : misuse;
        }
        return succeeded_ ? success : failure;
    }

private:
    template <class Action>
    CLI::App& add(const char* name, const char* help, Action action) {
        return *parser_.add_subcommand(name, help)->callback([=, this] { succeeded_ = action(); });
    }

    void add_check() {
        CLI::App& command =
            add("check", "Verify every solver on a device, and print a report", [this] {
                if (worker_part_.empty()) return check::check_device(check_options_);
                check::work(worker_part_, check_options_.device, worker_first_step_);
                return true;
            });
        command.add_option("--device", check_options_.device, device_help);
        command.add_option(
            "--only", check_options_.only,
            "Only the solvers whose names hold this text, or with `speed` the timings");
        command
            .add_option("--timeout", check_options_.patience_seconds,
                        "The seconds after which a case counts as hung")
            ->check(CLI::Range(1, 86400))
            ->capture_default_str();
        // An empty group hides the options by which the check starts its workers.
        command.add_option("--work", worker_part_)->group("");
        command.add_option("--from", worker_first_step_)->group("");
    }

    void add_run() {
        CLI::App& run = add("run", "Verify and time the commands in a file", [this] {
            const Workload workload = source_.workload();
            return run_workload(source_.handle(), workload, run_options_);
        });
        source_.add_to(run);
        run.add_flag("--json", run_options_.json, "Print one JSON object instead of the table");
        run.add_flag("!--no-verify", run_options_.verify, "Only time them");
    }

    void add_time() {
        add("time", "Time each command on standard input as it arrives", [this] {
            time_on_request(Handle(timed_device_));
            return true;
        }).add_option("--device", timed_device_, device_help);
    }

    void add_tune() {
        CLI::App& tune = add("tune", "Find and keep the fastest kernels for a file", [this] {
            const Workload workload = source_.workload();
            return tune_workload(source_.handle(), workload, tune_options_);
        });
        source_.add_to(tune);
        tune.add_flag("--again", tune_options_.again, "Also search what was tuned before");
        tune.add_flag("!--no-verify", tune_options_.verify, "Skip the check against the reference");
    }

    void add_cache() {
        add("cache", "Show or clear the compiled kernels and tuning records",
            [this] {
                clear_caches(to_clear_);
                show_caches();
                return true;
            })
            .add_option("--clear", to_clear_, "Delete these first")
            ->transform(CLI::IsMember({"kernels", "records", "all"}, CLI::ignore_case));
    }

    CLI::App parser_{"Runs, checks and times Tandem's operators.", "tandem"};
    WorkloadOptions source_;
    check::Options check_options_;
    std::string worker_part_;
    std::size_t worker_first_step_ = 0;
    RunOptions run_options_;
    std::string timed_device_;
    TuneOptions tune_options_;
    std::string to_clear_;
    bool succeeded_ = false;
};

ExitStatus dispatch(int argc, char** argv) {
    Program program;
    const std::vector<std::string_view> words(argv + 1, argv + argc);
    if (words.empty() || words[0] == "-?") {
        fmt::print(words.empty() ? stderr : stdout, "{}", program.help());
        return words.empty() ? misuse : success;
    }
    if (words[0] == "solvers" && std::ranges::none_of(words, asks_for_help)) {
        return list_solvers(std::span(words).subspan(1)) ? success : failure;
    }
    if (words[0].starts_with('-') || program.has(words[0])) return program.execute(argc, argv);
    return run_single_command(words) ? success : failure;
}

ExitStatus report(const char* cause, ExitStatus status) {
    std::fprintf(stderr, "tandem: %s\n", cause);
    return status;
}

}  // namespace
}  // namespace tandem::driver

int main(int argc, char** argv) {
    using namespace tandem::driver;
    try {
        const ExitStatus status = dispatch(argc, argv);
        const bool printed = std::fflush(stdout) == 0 && std::ferror(stdout) == 0;
        return printed ? status : report("cannot write to standard output", failure);
    } catch (const UsageError& error) {
        return report(printable(error.what()).c_str(), misuse);
    } catch (const std::bad_alloc&) {
        return report("the host is out of memory", failure);
    } catch (const std::exception& error) {
        return report(printable(error.what()).c_str(), failure);
    }
}
