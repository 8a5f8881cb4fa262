/** @file
 * The example's readers, on good files and on damaged ones. The network itself needs the real
 * weights, and is checked by compare_with_pytorch.py. */
#include <fmt/core.h>
#include <stb_image_write.h>

#include "examples/classify/preprocess.hpp"
#include "examples/classify/safetensors.hpp"
#include "tests/tools/shell.hpp"

namespace tandem::classify {
namespace {

using namespace std::string_literals;
using test::holds;
using test::refusal_of;
using Classify = test::InShell;

/** A file whose data is the halves 1 and -2, and then infinity. */
std::string weights_file(const std::string& header) {
    const std::uint64_t size = header.size();
    return std::string(reinterpret_cast<const char*>(&size), sizeof size) + header +
           "\0\x3c\0\xc0\0\x7c"s;
}

std::string with_entry(const std::string& type, const std::string& shape,
                       const std::string& offsets) {
    return weights_file(R"({"__metadata__":{},"w":{"dtype":)" + type + R"(,"shape":)" + shape +
                        R"(,"data_offsets":)" + offsets + "}}");
}

/** Grey, and white in the top left quarter. */
Photo marked_photo(int width, int height) {
    Photo photo{width, height};
    for (int y = 0; y < height; ++y) {
        for (int x = 0; x < width; ++x)
            photo.rgb.insert(photo.rgb.end(), 3, x < width / 2 && y < height / 2 ? 255 : 51);
    }
    return photo;
}

std::string encoded(const Photo& photo, bool as_jpeg) {
    std::string file;
    const auto append = [](void* to, void* bytes, int size) {
        static_cast<std::string*>(to)->append(static_cast<char*>(bytes), size);
    };
    if (as_jpeg) {
        stbi_write_jpg_to_func(append, &file, photo.width, photo.height, 3, photo.rgb.data(), 100);
    } else {
        stbi_write_png_to_func(append, &file, photo.width, photo.height, 3, photo.rgb.data(), 0);
    }
    return file;
}

TEST(Safetensors, ReadsATensor) {
    const Safetensors weights(with_entry(R"("F16")", "[2]", "[0,4]"), "file");
    EXPECT_EQ(weights.tensor("w", {2}).values, (std::vector<double>{1, -2}));
}

TEST(Safetensors, RefusesDamagedFiles) {
    const std::string half = R"("F16")";
    const std::vector<std::pair<std::string, std::string>> cases{
        {"", "not a safetensors file"},
        {"<!DOCTYPE html><title>404</title>", "not a safetensors file"},
        {"version https://git-lfs.github.com/spec/v1", "Git LFS pointer"},
        {std::string(8, '\xff') + "{}", "larger than the limit"},
        {with_entry(half, "[2]", "[0,4]").substr(0, 20), "cut short inside its header"},
        {weights_file(R"({"w":)" + std::string(500'000, '[')), "not a JSON object"},
        {weights_file(R"({"w":7})"), "damaged"},
        {weights_file("{}"), "no tensor w"},
        {with_entry("16", "[2]", "[0,4]"), "damaged"},
        {with_entry(half, "[-2]", "[0,4]"), "damaged"},
        {with_entry(half, "[2]", "[4,0]"), "damaged"},
        {with_entry(half, "[2]", "[0,18446744073709551615]"), "damaged"},
        {with_entry(half, "[2]", "[4,8]"), "cut short before the end"},
        {with_entry(half, "[4294967296,4294967296]", "[0,4]"), "not 2"},
        {with_entry(half, "[2]", "[0,2]"), "has 2 bytes, not 4"},
        {with_entry(R"("I16")", "[2]", "[0,4]"), "not a float"},
        {with_entry(half, "[2]", "[2,6]"), "a NaN or an infinity"},
    };
    for (const auto& each : cases) {
        EXPECT_TRUE(holds(refusal_of([&] { Safetensors(each.first, "file").tensor("w", {2}); }),
                          each.second));
    }
}

std::string big_endian(std::size_t number, int size) {
    std::string bytes;
    while (size-- > 0) bytes += static_cast<char>(number >> (8 * size));
    return bytes;
}

/** A marked photo in each of the ways that a file can hold these Exif data. */
std::vector<std::string> files_with_exif(const std::string& tiff) {
    const auto segment = [](const std::string& marker, const std::string& data) {
        return marker + big_endian(data.size() + 2, 2) + data;
    };
    const auto chunk = [](const std::string& type, const std::string& data) {
        return big_endian(data.size(), 4) + type + data + "crc.";
    };
    const std::string exif = "Exif\0\0"s + tiff;
    const std::string comment = segment("\xff\xfe", "Exif\0\0"s + std::string(65000, ' '));
    std::string profile = fmt::format("\nexif\n{:8}\n", exif.size());
    for (const unsigned char byte : exif) profile += fmt::format("{:02x}", byte);
    // zlib's header, and that of one stored block: its length, low byte first, and the complement.
    const auto size = static_cast<char>(profile.size());
    const std::string packed =
        "\x78\x01\x01"s + size + '\0' + static_cast<char>(~size) + '\xff' + profile + "sum.";
    const std::string keyword = "Raw profile type exif\0"s;

    const auto jpeg = [](const std::string& segments) {
        return encoded(marked_photo(32, 16), true).insert(2, segments);
    };
    const std::string png = encoded(marked_photo(32, 16), false);
    const auto before_pixels = [&](const std::string& chunks) {
        return std::string(png).insert(33, chunks);
    };
    return {jpeg(segment("\xff\xe1", exif)),
            jpeg(comment + comment + segment("\xff\xff\xe1", exif)),
            before_pixels(chunk("eXIf", tiff)),
            std::string(png).insert(png.size() - 12, chunk("eXIf", exif)),
            before_pixels(chunk("tEXt", keyword + profile)),
            before_pixels(chunk("zTXt", keyword + '\0' + packed))};
}

TEST(Photo, IsTurnedAsItsExifTagSays) {
    // For orientations 1 to 8, the corner where the mark shows: 1 for right, and 2 for bottom.
    const std::vector<int> corners{0, 1, 3, 2, 0, 1, 3, 2};
    for (char orientation = 1; const int corner : corners) {
        const std::string entry = orientation % 2 == 0
                                      ? "MM\0*\0\0\0\x08\0\x01\x01\x12\0\x03\0\0\0\x01\0"s
                                      : "II*\0\x08\0\0\0\x01\0\x12\x01\x03\0\x01\0\0\0"s;
        for (const std::string& file :
             files_with_exif(entry + orientation + std::string(7, '\0'))) {
            const Photo photo = decode_photo(file, "file");
            ASSERT_EQ(photo.width, orientation < 5 ? 32 : 16);
            const int pixel =
                corner / 2 * (photo.height - 1) * photo.width + corner % 2 * (photo.width - 1);
            EXPECT_GT(photo.rgb[3 * pixel], 250);
        }
        ++orientation;
    }
}

TEST(Photo, IsUprightIfItsExifIsDamaged) {
    for (const std::string& tiff :
         {""s, "MM\0*\xff\xff\xff\xff"s, "II*\0\x08\0\0\0\xff\xff\x12"s}) {
        for (const std::string& file : files_with_exif(tiff))
            EXPECT_EQ(decode_photo(file, "file").width, 32);
    }
}

TEST(Photo, RefusesDamagedFiles) {
    const auto refusal = [](const std::string& file) {
        return refusal_of([&] { decode_photo(file, "file"); });
    };
    EXPECT_TRUE(holds(refusal("GIF89a"), "neither a JPEG nor a PNG"));
    for (const bool as_jpeg : {false, true}) {
        const std::string file = encoded(marked_photo(99, 99), as_jpeg);
        EXPECT_TRUE(holds(refusal(file.substr(0, file.size() * 3 / 4)), "damaged or cut short"));
    }
    const std::string huge =
        encoded(marked_photo(2, 2), false).replace(16, 8, "\0\0\x40\0\0\0\x40\0"s);
    EXPECT_TRUE(holds(refusal(huge), "16384x16384 is over the limit"));
}

TEST(Photo, IsCroppedAndNormalisedWhateverItsShape) {
    for (const auto& [width, height] : {std::pair{640, 480}, {40, 50}, {4000, 20}}) {
        const auto image =
            preprocess(decode_photo(encoded(marked_photo(width, height), false), "file"));
        ASSERT_EQ(image.values.size(), 3U * 224 * 224);
        EXPECT_NEAR(image.values.front(), (1 - 0.485) / 0.229, 1e-5);
        EXPECT_NEAR(image.values.back(), (0.2 - 0.406) / 0.225, 1e-5);
    }
}

TEST_F(Classify, FailsWithTheCause) {
    write("photo.png", encoded(marked_photo(1, 1), false));
    const auto error = [&](const std::string& arguments) {
        const test::Outcome outcome = run("tandem-classify --weights . " + arguments);
        EXPECT_NE(outcome.status, 0);
        EXPECT_EQ(outcome.out, "");
        return outcome.err;
    };
    EXPECT_TRUE(holds(error("absent.jpg"), "cannot open absent.jpg"));
    EXPECT_TRUE(holds(error("photo.png --type int4"), "--type"));
    EXPECT_TRUE(holds(error("photo.png"), "cannot open ./model.safetensors"));
    write("model.safetensors", weights_file("{}"));
    EXPECT_TRUE(holds(error("photo.png"), "no tensor conv1.weight"));
    write("labels.json", "[");
    EXPECT_TRUE(holds(error("photo.png"), "cannot use ./labels.json"));
}

}  // namespace
}  // namespace tandem::classify
