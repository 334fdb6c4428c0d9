"""The real SmolVLM2, against transformers used in the ordinary way."""

import pytest

from lvb_fast.models import ModelOptions, load_model
from tests.models.prompts import colour_prompts

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")


def test_logits_and_token_counts_equal_plain_generate(smolvlm_name):
    from tests.models.tiny import record_logits

    prompts = colour_prompts((220, 0, 0), lambda frames: (*frames, "a subtitle"))
    model = load_model(smolvlm_name, ModelOptions(max_new_tokens=1, dtype="float32", device="cpu"))
    passes = record_logits(model.network)
    replies = list(model.answer(prompts))
    assert [reply.text.strip().lower() for reply in replies] == ["red", "red"]
    assert model.frame_size(720, 1280, as_video=False) == (512, 512)

    image, text = prompts[-1].items
    content = [{"type": "image", "image": image.pil()}, {"type": "text", "text": text}]
    inputs = transformers.AutoProcessor.from_pretrained(smolvlm_name).apply_chat_template(
        [{"role": "user", "content": content}],
        add_generation_prompt=True,
        tokenize=True,
        return_dict=True,
        return_tensors="pt",
        processor_kwargs={"do_image_splitting": False},
    )
    model.network.generate(**inputs, max_new_tokens=1)
    (own_tokens, reused), (all_tokens, plain) = passes[-2:]
    assert own_tokens < 20 and replies[-1].prompt_tokens == all_tokens
    torch.testing.assert_close(reused, plain, atol=1e-3, rtol=0)
