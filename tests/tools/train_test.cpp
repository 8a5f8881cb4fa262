/** @file
 * The trainer, on a few made-up images and on damaged files. tests/docs runs it on the real ones.
 */
#include <fmt/core.h>

#include "tests/tools/shell.hpp"

namespace tandem::test {
namespace {

std::string idx_file(std::initializer_list<unsigned> lengths, const std::string& items) {
    std::string file{0, 0, 8, static_cast<char>(lengths.size())};
    for (const unsigned length : lengths) {
        for (const unsigned shift : {24, 16, 8, 0}) file += static_cast<char>(length >> shift);
    }
    return file + items;
}

class Train : public InShell {
protected:
    /** An image's class is the row that is lit. No batch of the tests divides their number. */
    Train() {
        for (unsigned image = 0; image < count; ++image) {
            labels += static_cast<char>(image % 10);
            images +=
                std::string(std::size_t{28} * 28, 0).replace(image % 10 * 2 * 28, 28, 28, '\xff');
        }
        for (const char* part : {"train", "t10k"}) {
            write(fmt::format("{}-images-idx3-ubyte", part), idx_file({count, 28, 28}, images));
            write(fmt::format("{}-labels-idx1-ubyte", part), idx_file({count}, labels));
        }
    }

    std::string refusal(const std::string& options = "") const {
        const Outcome outcome = run("tandem-train --data . " + options);
        EXPECT_NE(outcome.status, 0);
        return outcome.err;
    }

    static constexpr unsigned count = 203;
    std::string images;
    std::string labels;
};

TEST_F(Train, LearnsFromPackedAndPlainFiles) {
    const Outcome outcome = run("gzip train-* && tandem-train --data . --batch 10 --epochs 3");
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    EXPECT_TRUE(matches(outcome.out, "epoch 3 of 3: loss 0.0[0-9]+, test accuracy 100.00%"));
    EXPECT_TRUE(holds(outcome.err, "epoch 1: step 4 of 20"));
}

TEST_F(Train, NamesTheFileThatItCannotUse) {
    const auto refusal_with = [&](const std::string& name, const std::string& contents) {
        const std::string good = read(name);
        write(name, contents);
        std::string said = refusal();
        write(name, good);
        return said;
    };
    const std::string images_name = "t10k-images-idx3-ubyte";
    const std::string labels_name = "train-labels-idx1-ubyte";
    EXPECT_TRUE(holds(refusal_with(images_name, ""), images_name + ": it ends within its header"));
    EXPECT_TRUE(
        holds(refusal_with(images_name, read(labels_name)), "not an IDX file of that kind"));
    EXPECT_TRUE(holds(refusal_with(images_name, idx_file({count, 14, 56}, images)), "28 by 28"));
    EXPECT_TRUE(holds(refusal_with(images_name, idx_file({~0U, 28, 28}, images)), "its size"));
    EXPECT_TRUE(holds(refusal_with(labels_name, idx_file({0}, "")), "holds no item"));
    EXPECT_TRUE(holds(refusal_with(labels_name, idx_file({1}, "\1")), "203 images but 1 labels"));
    EXPECT_TRUE(holds(refusal_with(labels_name, idx_file({count}, std::string(count, 10))),
                      "has the label 10"));

    EXPECT_EQ(run("gzip train-images* && truncate -s 200 train-images*").status, 0);
    EXPECT_TRUE(holds(refusal(), "train-images-idx3-ubyte.gz: it is damaged"));
    EXPECT_EQ(run("rm train-images*").status, 0);
    EXPECT_TRUE(holds(refusal(), "install dataset-fashion-mnist"));
    EXPECT_EQ(run("truncate -s 257M train-images-idx3-ubyte").status, 0);
    EXPECT_TRUE(holds(refusal(), "more than 256 MiB"));
}

TEST_F(Train, RefusesAScheduleThatCannotWork) {
    EXPECT_TRUE(holds(refusal("--batch 300"), "a batch of 300 is more than the 203 images"));
    EXPECT_TRUE(holds(refusal("--epochs 0"), "--epochs"));
    EXPECT_TRUE(holds(refusal("--rate nan"), "--rate is not a number"));
    EXPECT_TRUE(holds(refusal("--batch 10 --rate 1000"), "training diverged"));
}

}  // namespace
}  // namespace tandem::test
