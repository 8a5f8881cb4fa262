"""Typical layers of networks that the libraries lack, written in the manner of the architectures
that they are named after. As in the catalogue, those of a family go to the two halves in turn."""

from .halves import Network
from .layer import Layer, Passes, layer

FIRST, FIXED = Passes.FIRST_LAYER, Passes.FIXED_FILTER


def network(name: str, *layers: Layer) -> Network:
    return Network(name, list(layers))


FAMILIES = {
    "video classifiers": [
        network(
            "x3d",
            layer((8, 24, 16, 112, 112), 24, (5, 1, 1), pad=(2, 0, 0), groups=24),
            layer((8, 54, 16, 112, 112), 54, 3, pad=1, stride=(1, 2, 2), groups=54),
            layer((8, 108, 16, 28, 28), 108, 3, pad=1, groups=108),
            layer((8, 108, 16, 28, 28), 48, 1),
            layer((8, 432, 16, 7, 7), 432, 3, pad=1, groups=432),
        ),
        network(
            "resnext3d",
            layer((16, 128, 8, 28, 28), 128, 3, pad=1, groups=32),
            layer((16, 256, 8, 28, 28), 256, 3, pad=1, stride=2, groups=32),
            layer((16, 512, 2, 7, 7), 512, 3, pad=1, groups=32),
            layer((16, 128, 8, 28, 28), 256, 1),
        ),
        network(
            "csn",
            layer((8, 64, 8, 56, 56), 64, 3, pad=1, groups=8),
            layer((8, 256, 2, 14, 14), 256, 3, pad=1, groups=16),
        ),
    ],
    "detectors": [
        network(
            "yolov3",
            layer((16, 3, 416, 416), 32, 3, pad=1, passes=FIRST),
            layer((16, 32, 416, 416), 64, 3, pad=1, stride=2),
            layer((16, 256, 52, 52), 255, 1),
            layer((16, 1024, 13, 13), 255, 1),
        ),
        network(
            "mask_rcnn_heads",
            layer((2, 256, 200, 336), 3, 1),
            layer((2, 256, 200, 336), 12, 1),
            layer((256, 256, 14, 14), 256, 2, stride=2, transposed=True),
            layer((256, 256, 28, 28), 91, 1),
            layer((256, 512, 14, 14), 17, 4, pad=1, stride=2, transposed=True),
        ),
    ],
    "segmenters": [
        network(
            "unet3d",
            layer((2, 1, 128, 128, 128), 32, 3, pad=1, passes=FIRST),
            layer((2, 64, 64, 64, 64), 64, 3, pad=1),
            layer((2, 64, 64, 64, 64), 32, 2, stride=2, transposed=True),
            layer((2, 320, 8, 8, 8), 256, 2, stride=2, transposed=True),
            layer((2, 32, 128, 128, 128), 3, 1),
        ),
        network(
            "vnet",
            layer((2, 1, 64, 128, 128), 16, 5, pad=2, passes=FIRST),
            layer((2, 16, 64, 128, 128), 32, 2, stride=2),
            layer((2, 64, 16, 32, 32), 64, 5, pad=2),
            layer((2, 128, 16, 32, 32), 32, 2, stride=2, transposed=True),
        ),
        network(
            "unet",
            layer((4, 1, 572, 572), 64, 3, passes=FIRST),
            layer((4, 1024, 28, 28), 512, 2, stride=2, transposed=True),
            layer((4, 128, 196, 196), 64, 2, stride=2, transposed=True),
            layer((4, 64, 388, 388), 2, 1),
        ),
        network(
            "fcn8s",
            layer((8, 21, 16, 16), 21, 4, stride=2, transposed=True),
            layer((8, 21, 70, 70), 21, 16, stride=8, transposed=True),
        ),
    ],
    "image autoencoders and generators": [
        network(
            "sd_vae",
            layer((2, 4, 64, 64), 512, 3, pad=1),
            layer((2, 512, 128, 128), 512, 3, pad=1),
            layer((2, 256, 512, 512), 128, 3, pad=1),
            layer((2, 128, 512, 512), 3, 3, pad=1),
        ),
        network(
            "hyperprior",
            layer((8, 3, 256, 256), 192, 5, pad=2, stride=2, passes=FIRST),
            layer((8, 192, 128, 128), 192, 5, pad=2, stride=2),
            layer((8, 192, 64, 64), 192, 5, pad=2, stride=2, output_pad=1, transposed=True),
            layer((8, 192, 128, 128), 3, 5, pad=2, stride=2, output_pad=1, transposed=True),
        ),
        network(
            "dcgan",
            layer((128, 100, 1, 1), 512, 4, transposed=True, passes=FIRST),
            layer((128, 256, 8, 8), 128, 4, pad=1, stride=2, transposed=True),
            layer((128, 64, 32, 32), 3, 4, pad=1, stride=2, transposed=True),
            layer((128, 512, 4, 4), 1, 4),
        ),
        network(
            "cyclegan",
            layer((4, 256, 64, 64), 128, 3, pad=1, stride=2, output_pad=1, transposed=True),
            layer((4, 64, 262, 262), 3, 7),
            layer((4, 512, 31, 31), 1, 4, pad=1),
        ),
    ],
    "video autoencoders": [
        network(
            "cogvideox_vae",
            layer((1, 3, 11, 256, 256), 128, 3, pad=(0, 1, 1), passes=FIRST),
            layer((1, 128, 11, 256, 256), 128, 3, pad=(0, 1, 1)),
            layer((1, 256, 7, 128, 128), 256, 3, pad=(0, 1, 1)),
            layer((1, 16, 5, 32, 32), 512, 3, pad=(0, 1, 1)),
            layer((1, 512, 5, 32, 32), 512, 3, pad=(0, 1, 1)),
            layer((1, 16, 9, 256, 256), 128, 1),
            layer((1, 128, 11, 256, 256), 3, 3, pad=(0, 1, 1)),
        ),
        network(
            "wan_vae",
            layer((1, 3, 6, 242, 418), 96, 3, passes=FIRST),
            layer((1, 96, 6, 242, 418), 96, 3),
            layer((1, 192, 6, 122, 210), 192, 3),
            layer((1, 192, 5, 60, 104), 192, (3, 1, 1), stride=(2, 1, 1)),
            layer((1, 384, 3, 32, 54), 384, 3),
            layer((1, 384, 3, 30, 52), 768, (3, 1, 1)),
            layer((1, 96, 6, 242, 418), 3, 3),
        ),
        network(
            "videogpt_vqvae",
            layer((8, 240, 8, 32, 32), 240, 4, pad=1, stride=2),
            layer((8, 240, 4, 16, 16), 240, 4, pad=1, stride=2, transposed=True),
            layer((8, 240, 8, 32, 32), 3, 4, pad=1, stride=2, transposed=True),
        ),
        network(
            "hunyuan_vae",
            layer((1, 128, 19, 257, 257), 128, 3, stride=(1, 2, 2)),
            layer((1, 512, 11, 66, 66), 512, 3),
            # Decoding a whole clip at once takes a tensor past 2^30 elements.
            layer((1, 128, 35, 482, 642), 128, 3, passes=Passes.FORWARD),
        ),
    ],
    "super-resolution": [
        network(
            "esrgan",
            *(layer((16, channels, 64, 64), 32, 3, pad=1) for channels in (64, 96, 128, 160)),
            layer((16, 192, 64, 64), 64, 3, pad=1),
            layer((16, 64, 256, 256), 3, 3, pad=1),
        ),
        network(
            "edsr",
            layer((16, 256, 48, 48), 256, 3, pad=1),
            layer((16, 256, 96, 96), 1024, 3, pad=1),
            layer((16, 256, 192, 192), 3, 3, pad=1),
        ),
        network(
            "fsrcnn",
            layer((64, 1, 64, 64), 56, 5, pad=2, passes=FIRST),
            layer((64, 56, 64, 64), 12, 1),
            layer((64, 12, 64, 64), 12, 3, pad=1),
            layer((64, 56, 64, 64), 1, 9, pad=4, stride=3, output_pad=2, transposed=True),
        ),
        network(
            "lapsrn",
            layer((64, 1, 32, 32), 64, 3, pad=1, passes=FIRST),
            layer((64, 64, 64, 64), 64, 4, pad=1, stride=2, transposed=True),
            layer((64, 1, 64, 64), 1, 4, pad=1, stride=2, transposed=True),
            layer((64, 64, 128, 128), 1, 3, pad=1),
        ),
    ],
    "speech": [
        network(
            "quartznet",
            layer((32, 64, 1600), 64, 33, pad=16, stride=2, groups=64, passes=FIRST),
            layer((32, 256, 800), 256, 39, pad=19, groups=256),
            layer((32, 512, 800), 512, 87, pad=86, dilation=2, groups=512),
            layer((32, 1024, 800), 29, 1),
        ),
        network(
            "conv_tasnet",
            layer((4, 1, 32_000), 512, 16, stride=8, passes=FIRST),
            layer((4, 512, 3999), 512, 3, pad=1, groups=512),
            layer((4, 512, 3999), 512, 3, pad=64, dilation=64, groups=512),
            layer((8, 512, 3999), 1, 16, stride=8, transposed=True),
        ),
    ],
    "vocoders": [
        network(
            "stft_2048",
            layer((8, 1, 67_584), 2050, 2048, stride=512, passes=FIXED),
            layer((8, 2050, 129), 1, 2048, stride=512, transposed=True, passes=FIXED),
        ),
        network(
            "stft_1024",
            layer((16, 1, 33_792), 1026, 1024, stride=256, passes=FIXED),
            layer((16, 1026, 129), 1, 1024, stride=256, transposed=True, passes=FIXED),
        ),
        network(
            "bigvgan",
            layer((8, 192, 4106), 192, 12, stride=2, groups=192, transposed=True, passes=FIXED),
            layer((8, 192, 8203), 192, 12, stride=2, groups=192, passes=FIXED),
            layer((8, 24, 32_768), 24, 11, pad=25, dilation=5),
        ),
        network(
            "melgan_discriminator",
            layer((16, 1, 8206), 16, 15),
            layer((16, 16, 8192), 64, 41, pad=20, stride=4, groups=4),
            layer((16, 256, 512), 1024, 41, pad=20, stride=4, groups=64),
            layer((16, 1024, 32), 1, 3, pad=1),
        ),
        network(
            "hifigan_discriminators",
            layer((16, 128, 8192), 128, 41, pad=20, stride=2, groups=4),
            layer((16, 256, 2048), 512, 41, pad=20, stride=4, groups=16),
            layer((16, 32, 911, 3), 128, (5, 1), pad=(2, 0), stride=(3, 1)),
        ),
        network(
            "vocos",
            layer((16, 100, 64), 512, 7, pad=3, passes=FIRST),
            layer((16, 512, 64), 512, 7, pad=3, groups=512),
        ),
    ],
}
