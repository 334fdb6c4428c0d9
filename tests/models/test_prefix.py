"""The proof that reusing a prefix leaves the logits as they were."""

import pytest

torch = pytest.importorskip("torch")
pytest.importorskip("transformers")

from lvb_fast.models import Failure, ModelOptions, Reply  # noqa: E402
from lvb_fast.models.hf import TransformersModel  # noqa: E402
from lvb_fast.models.hf.families import FAMILIES  # noqa: E402
from tests.models import tiny  # noqa: E402
from tests.models.prompts import as_images, as_video, make_frames, make_prompts  # noqa: E402

STEPS = 3
CONTEXTS = {
    "images": lambda: as_images(make_frames(3)),
    "one image": lambda: make_frames(1),
    "video": lambda: as_video(make_frames(4)),
    # Qwen's time positions then run past the positions of the text that follows.
    "long video": lambda: as_video(make_frames(160, size=(28, 28))),
    "subtitles": lambda: ("the first cue.", "the last cue."),
}


def run(network, processor, prompts, **changes):
    extra = {"min_new_tokens": STEPS, **changes.pop("extra", {})}
    options = ModelOptions(max_new_tokens=STEPS, extra=extra, context_length=10**5, **changes)
    passes = tiny.record_logits(network)
    return list(TransformersModel(network, processor, options).answer(prompts)), passes


def logits_of(passes):
    return torch.stack([logits for _, logits in passes])


def test_every_family_that_reuses_is_proven_here():
    reusing = {name for name, family in FAMILIES.items() if family.reuses_prefix}
    assert reusing == {family()[0].model_type for family in tiny.PROVEN}


@pytest.mark.parametrize("context", CONTEXTS)
@pytest.mark.parametrize("family", tiny.PROVEN)
def test_logits_equal_the_plain_route(family, context):
    prompts = make_prompts(CONTEXTS[context]())
    expected, plain = run(*tiny.build(family), prompts, reuse_prefix=False)
    replies, (prefix, *questions) = run(*tiny.build(family), prompts)

    assert all(isinstance(reply, Reply) for reply in replies), replies
    assert replies == expected
    torch.testing.assert_close(logits_of(questions), logits_of(plain), atol=2e-4, rtol=0)
    own_tokens = [tokens for tokens, _ in questions[::STEPS]]
    assert [prefix[0] + tokens for tokens in own_tokens] == [r.prompt_tokens for r in replies]
    assert max(own_tokens) < 100


def test_a_new_context_is_encoded_afresh():
    first, second = (make_prompts(as_images(make_frames(3, seed=seed))) for seed in (1, 2))
    _, together = run(*tiny.build(tiny.qwen2_5_vl), first + second)
    _, alone = run(*tiny.build(tiny.qwen2_5_vl), second)
    assert torch.equal(logits_of(together[len(alone) :]), logits_of(alone))
    assert not torch.equal(logits_of(together[: len(alone)]), logits_of(alone))


def test_rounding_does_not_depend_on_the_other_questions():
    prompts = make_prompts(as_images(make_frames(3)))
    built = (tiny.build(tiny.smolvlm) for _ in range(2))
    together, alone = (
        run(network.bfloat16(), processor, asked)[1]
        for (network, processor), asked in zip(built, (prompts, prompts[-1:]), strict=True)
    )
    assert torch.equal(logits_of(together[-STEPS:]), logits_of(alone[-STEPS:]))


SLIDING = {"use_sliding_window": True, "sliding_window": 8, "max_window_layers": 0}


@pytest.mark.parametrize(
    ("family", "config", "extra"),
    [(tiny.llava, {}, {}), (tiny.qwen2_vl, SLIDING, {}), (tiny.smolvlm, {}, {"num_beams": 2})],
)
def test_what_is_not_proven_takes_the_plain_route(family, config, extra):
    prompts = make_prompts(as_images(make_frames(2)))
    replies, passes = run(*tiny.build(family, **config), prompts, extra=extra)
    assert [tokens for tokens, _ in passes if tokens > 1] == [r.prompt_tokens for r in replies]


def test_running_out_of_memory_mid_layer_costs_one_question():
    prompts = make_prompts(as_images(make_frames(3)))
    expected, _ = run(*tiny.build(tiny.smolvlm), prompts)
    network, processor = tiny.build(tiny.smolvlm)
    calls = iter(range(100))

    def exhaust_memory_in_the_second_question(*_):
        if next(calls) == 1 + STEPS:
            torch.empty(2**60, dtype=torch.uint8)

    last_layer = network.model.text_model.layers[-1]
    last_layer.register_forward_pre_hook(exhaust_memory_in_the_second_question)
    first, failed, third = run(network, processor, prompts)[0]
    assert isinstance(failed, Failure)
    assert "memory" in failed.cause
    assert failed.prompt_tokens == expected[1].prompt_tokens
    assert [first, third] == expected[::2]
