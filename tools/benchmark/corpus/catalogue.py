"""The models of the corpus. To add one, put it at the end of its family and run tools/corpus.

The first, third and so on of a family are the tuning half. Every model that another workload of
tools/workloads draws on is in such a place."""

from dataclasses import dataclass
from typing import Any

from .builders import (
    Builder,
    timm,
    torchvision,
    torchvision_detector,
    torchvision_segmenter,
    transformers,
)


@dataclass(frozen=True)
class Model:
    name: str
    builder: Builder
    shape: tuple[int, ...]
    """Of one input."""
    batch: int
    """What one GPU takes in training."""

    def build(self) -> Any:
        return self.builder(self.name)


def rgb(side: int) -> tuple[int, ...]:
    return 3, side, side


def through_codec(codec: Any, x: Any) -> Any:
    """An autoencoder without its quantiser, which cannot be trained by a plain backward pass."""
    return codec.decoder(codec.encoder(x))


def through_vqvae(vqvae: Any, x: Any) -> Any:
    return vqvae.decoder(vqvae.post_quant_conv(vqvae.quant_conv(vqvae.encoder(x))))


def through_encoder(model: Any, x: Any) -> Any:
    return model.encoder(x)


EVERY_LAYER: dict[str, Any] = {"layerdrop": 0.0, "apply_spec_augment": False}
"""Makes every training step of a speech model do the same work."""

FAMILIES = {
    "image classifiers": [
        Model("resnet50", torchvision(), rgb(224), 64),
        Model("densenet121", torchvision(), rgb(224), 64),
        Model("resnext50_32x4d", torchvision(), rgb(224), 64),
        Model("regnety_032", timm, rgb(224), 64),
        Model("mobilenet_v2", torchvision(), rgb(224), 128),
        Model("mobilenet_v3_large", torchvision(), rgb(224), 128),
        Model("convnext_tiny", torchvision(), rgb(224), 64),
        Model("focalnet_tiny_lrf", timm, rgb(224), 64),
        Model("vgg16", torchvision(), rgb(224), 64),
        Model("alexnet", torchvision(), rgb(224), 128),
        Model("efficientnet_b0", torchvision(), rgb(224), 128),
        Model("efficientnet_v2_s", torchvision(), rgb(300), 32),
        Model("googlenet", torchvision(aux_logits=False, init_weights=True), rgb(224), 128),
        Model("inception_v3", torchvision(aux_logits=False, init_weights=True), rgb(299), 64),
        Model("regnetx_008", timm, rgb(224), 128),
        Model("dpn68", timm, rgb(224), 64),
        Model("shufflenet_v2_x1_0", torchvision(), rgb(224), 128),
        Model("ghostnet_100", timm, rgb(224), 128),
        Model("res2net50_26w_4s", timm, rgb(224), 64),
        Model("res2next50", timm, rgb(224), 64),
        Model("mixnet_s", timm, rgb(224), 128),
        Model("inception_next_tiny", timm, rgb(224), 64),
        Model("vit_base_patch16_224", timm, rgb(224), 64),
        Model("mobilevit_s", timm, rgb(256), 64),
        Model("fastvit_t8", timm, rgb(256), 64),
        Model("xception41", timm, rgb(299), 32),
    ],
    "video classifiers": [
        Model("r3d_18", torchvision(), (3, 16, 112, 112), 16),
        Model("r2plus1d_18", torchvision(), (3, 16, 112, 112), 16),
        Model("s3d", torchvision(), (3, 16, 224, 224), 8),
        Model("mvit_v2_s", torchvision(), (3, 16, 224, 224), 4),
    ],
    "detectors": [
        Model("retinanet_resnet50_fpn", torchvision_detector, rgb(800), 4),
        Model("fcos_resnet50_fpn", torchvision_detector, (3, 800, 1344), 2),
        Model("ssd300_vgg16", torchvision_detector, rgb(300), 32),
        Model("ssdlite320_mobilenet_v3_large", torchvision_detector, rgb(320), 32),
    ],
    "segmenters": [
        Model("deeplabv3_resnet50", torchvision_segmenter, rgb(520), 8),
        Model("deeplabv3_mobilenet_v3_large", torchvision_segmenter, rgb(520), 16),
        Model("segformer", transformers("SegformerForSemanticSegmentation"), rgb(512), 8),
        Model("upernet", transformers("UperNetForSemanticSegmentation"), rgb(512), 4),
        Model("lraspp_mobilenet_v3_large", torchvision_segmenter, (3, 512, 1024), 8),
        Model("dpt", transformers("DPTForDepthEstimation"), rgb(384), 8),
    ],
    "image autoencoders": [
        Model("chameleon_vqvae", transformers("ChameleonVQVAE", through_encoder), rgb(512), 4),
        Model("janus_vqvae", transformers("JanusVQVAE", through_vqvae), rgb(384), 4),
    ],
    "super-resolution": [
        Model("swin2sr", transformers("Swin2SRForImageSuperResolution"), rgb(64), 8),
        Model(
            "swin2sr_light",
            transformers(
                "Swin2SRForImageSuperResolution",
                embed_dim=60,
                depths=[6] * 4,
                num_heads=[6] * 4,
                upscale=4,
                upsampler="pixelshuffledirect",
            ),
            rgb(64),
            16,
        ),
    ],
    "speech": [
        Model("conformer", transformers("Wav2Vec2ConformerModel", **EVERY_LAYER), (128_000,), 8),
        Model("wav2vec2", transformers("Wav2Vec2Model", **EVERY_LAYER), (240_000,), 8),
        Model("whisper", transformers("WhisperModel", through_encoder), (80, 3000), 16),
        Model("parakeet", transformers("ParakeetEncoder", layerdrop=0.0), (1600, 80), 16),
    ],
    "vocoders and audio codecs": [
        Model("hifigan", transformers("SpeechT5HifiGan"), (32, 80), 16),
        Model("dac", transformers("DacModel", through_codec), (1, 16_384), 8),
        Model("univnet", transformers("UnivNetModel"), (64, 100), 32),
        Model("fastspeech2_hifigan", transformers("FastSpeech2ConformerHifiGan"), (64, 80), 16),
    ],
}

MODELS = {model.name: model for family in FAMILIES.values() for model in family}
