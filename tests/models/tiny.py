"""Random-weight models of each family, small enough to test, with their real processors."""

import tokenizers
import torch
import transformers as hf

from tests.models.prompts import QUESTIONS

CONTROL_TOKENS = [
    *("<|end|>", "<|turn|>", "<image>", "<video>", "<img>", "</img>", "<IMG_CONTEXT>"),
    *("<|vision_start|>", "<|vision_end|>", "<|image_pad|>", "<|video_pad|>"),
    *("<fake_token_around_image>", "<global-img>", "<end_of_utterance>"),
]
ID = {token: number for number, token in enumerate(CONTROL_TOKENS)}
LAYERS = {"num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 48}
# Weights this large make attention sharp, so that a wrong position moves the logits.
TEXT = {
    **LAYERS,
    "hidden_size": 32,
    "num_key_value_heads": 1,
    "vocab_size": 400,
    "max_position_embeddings": 2048,
    "initializer_range": 0.3,
    "bos_token_id": None,
    "eos_token_id": 0,
    "pad_token_id": 0,
}
TOWER = {**LAYERS, "hidden_size": 16, "image_size": 56, "patch_size": 14}
SQUARE = {"height": 56, "width": 56}


def tokenizer(**named_tokens):
    """Byte-level BPE whose merges cross the line between a cue and a question."""
    bpe = tokenizers.Tokenizer(tokenizers.models.BPE())
    bpe.pre_tokenizer = tokenizers.pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False)
    bpe.decoder = tokenizers.decoders.ByteLevel()
    trainer = tokenizers.trainers.BpeTrainer(
        vocab_size=300,
        special_tokens=CONTROL_TOKENS,
        initial_alphabet=tokenizers.pre_tokenizers.ByteLevel.alphabet(),
        show_progress=False,
    )
    bpe.train_from_iterator([".\n"] * 9 + QUESTIONS, trainer)
    return hf.TokenizersBackend(
        tokenizer_object=bpe,
        eos_token="<|end|>",
        pad_token="<|end|>",
        extra_special_tokens=named_tokens,
    )


def template(image, video, order=""):
    return (
        "<|turn|>user\n{% for part in messages[0].content" + order + " %}"
        "{{ {'image': '" + image + "', 'video': '" + video + "'}.get(part.type) or part.text }}"
        "{% endfor %}<|end|>\n<|turn|>assistant\n"
    )


def smolvlm():
    config = hf.SmolVLMConfig(
        text_config={**TEXT, "model_type": "llama"},
        vision_config=TOWER,
        image_token_id=ID["<image>"],
        pad_token_id=0,
    )
    sizes = {"size": {"longest_edge": 224}, "max_image_size": {"longest_edge": 56}}
    return config, hf.SmolVLMProcessor(
        hf.SmolVLMImageProcessor(**sizes),
        tokenizer(),
        hf.SmolVLMVideoProcessor(**sizes, fps=1, num_frames=64),
        image_seq_len=4,
        chat_template=template("<image>", "<video>"),
    )


def qwen(config_class, processor_class, video_class, tower, text=None):
    rope = {"rope_type": "default", "rope_theta": 100.0, "mrope_section": [2, 3, 3]}
    patches = {"patch_size": 14, "merge_size": 2, "temporal_patch_size": 2}
    config = config_class(
        text_config={**TEXT, "rope_parameters": rope, **(text or {})},
        vision_config={"depth": 2, "num_heads": 2, "patch_size": 14, **tower},
        image_token_id=ID["<|image_pad|>"],
        video_token_id=ID["<|video_pad|>"],
        vision_start_token_id=ID["<|vision_start|>"],
        vision_end_token_id=ID["<|vision_end|>"],
    )
    marks = (f"<|vision_start|><|{kind}_pad|><|vision_end|>" for kind in ("image", "video"))
    size = {"shortest_edge": 28 * 28, "longest_edge": 112 * 112}
    return config, processor_class(
        hf.Qwen2VLImageProcessor(size=size, **patches),
        tokenizer(),
        video_class(size=size, **patches),
        chat_template=template(*marks),
    )


def qwen2_vl(**text):
    tower = {"embed_dim": 16, "hidden_size": 32}
    return qwen(hf.Qwen2VLConfig, hf.Qwen2VLProcessor, hf.Qwen2VLVideoProcessor, tower, text)


QWEN_TOWER = {"hidden_size": 16, "intermediate_size": 32, "out_hidden_size": 32}


def qwen2_5_vl():
    tower = {**QWEN_TOWER, "fullatt_block_indexes": [1]}
    return qwen(hf.Qwen2_5_VLConfig, hf.Qwen2_5_VLProcessor, hf.Qwen2VLVideoProcessor, tower)


def qwen3_vl(config_class=None, **text):
    tower = {**QWEN_TOWER, "num_position_embeddings": 16, "deepstack_visual_indexes": [0]}
    classes = config_class or hf.Qwen3VLConfig, hf.Qwen3VLProcessor, hf.Qwen3VLVideoProcessor
    return qwen(*classes, tower, {"head_dim": 16, **text})


def qwen3_vl_moe():
    experts = {"num_experts": 4, "num_experts_per_tok": 2, "moe_intermediate_size": 16}
    return qwen3_vl(hf.Qwen3VLMoeConfig, **experts)


def llava_onevision():
    grids = [[56, 56], [56, 112], [112, 112], [112, 224]]
    config = hf.LlavaOnevisionConfig(
        text_config={**TEXT, "model_type": "qwen2"},
        vision_config={**TOWER, "model_type": "siglip_vision_model", "vision_use_head": False},
        image_token_index=ID["<image>"],
        video_token_index=ID["<video>"],
        image_grid_pinpoints=grids,
    )
    return config, hf.LlavaOnevisionProcessor(
        hf.LlavaOnevisionImageProcessor(size=SQUARE, image_grid_pinpoints=grids),
        tokenizer(),
        hf.LlavaOnevisionVideoProcessor(size=SQUARE),
        num_image_tokens=16,
        vision_feature_select_strategy="full",
        chat_template=template("<image>", "<video>", order="|sort(attribute='type')"),
    )


def internvl():
    config = hf.InternVLConfig(
        text_config={**TEXT, "model_type": "qwen2"},
        vision_config=TOWER,
        image_token_id=ID["<IMG_CONTEXT>"],
        image_seq_length=4,
    )
    return config, hf.InternVLProcessor(
        hf.GotOcr2ImageProcessor(size=SQUARE),
        tokenizer(
            start_image_token="<img>",
            end_image_token="</img>",
            context_image_token="<IMG_CONTEXT>",
            video_token="<video>",
        ),
        hf.InternVLVideoProcessor(size=SQUARE),
        image_seq_length=4,
        chat_template=template("<IMG_CONTEXT>", "<video>"),
    )


def llava():
    """Of no known family, with no video input and no chat template."""
    config = hf.LlavaConfig(
        text_config={**TEXT, "model_type": "llama"},
        vision_config={**TOWER, "model_type": "clip_vision_model"},
        image_token_index=ID["<image>"],
    )
    return config, hf.LlavaProcessor(
        hf.CLIPImageProcessor(size={"shortest_edge": 56}, crop_size=SQUARE),
        tokenizer(),
        patch_size=14,
        vision_feature_select_strategy="default",
        num_additional_image_tokens=1,
    )


PROVEN = [smolvlm, qwen2_vl, qwen2_5_vl, qwen3_vl, qwen3_vl_moe, llava_onevision, internvl]


def build(family, **changes):
    """(network, processor), with the same weights every time."""
    config, processor = family(**changes)
    torch.manual_seed(0)
    return hf.AutoModelForImageTextToText.from_config(config).eval(), processor


def record_logits(network):
    """A list that gains (tokens in, last logits) with each forward pass."""
    passes = []
    network.register_forward_hook(
        lambda _, __, inputs, output: passes.append(
            (inputs["input_ids"].shape[1], output.logits[0, -1].float())
        ),
        with_kwargs=True,
    )
    return passes
