import numpy as np
import pytest
import torch
from samples import make_tweets, train

import tweetspan
from tweetspan.evaluation import evaluate
from tweetspan.models import encoders
from tweetspan.models.losses import boundary_targets, pair_targets
from tweetspan.models.reader import Reader
from tweetspan.models.stackers import Conv, Stacker
from tweetspan.recipes import schema
from tweetspan.runtime import inputs
from tweetspan.spans.pieces import split
from tweetspan.spans.tokens import Aligner
from tweetspan.store import weights
from tweetspan.training import examples, optimising

CPU = torch.device("cpu")
HEADS = ("conditional", "characters", "inside", "token_sentiment")


def tensors(arrays):
    return {name: torch.from_numpy(values) for name, values in arrays.items()}


def adapted(folder, **settings):
    settings = schema.Reader(backbone=str(folder), **settings)
    return encoders.adapt(encoders.pretrained(folder, torch.float32, CPU), settings, CPU), settings


@pytest.mark.parametrize(
    ("kind", "overrides"),
    [
        (
            "bert",
            "lora_rank=0 reinitialise=1 layers=[-2,-1] pooling=max "
            "smoothing=neighbour smoothing_share=0.1",
        ),
        (
            "roberta",
            "split_punctuation=false layers=[1] smoothing=jaccard smoothing_share=0.4 joint=false",
        ),
        (
            "electra",
            "lora_rank=0 layers=[-2,-1] multi_sample_dropout=true head_width=0 pair_rank=0",
        ),
        ("modernbert", "layers=[-2,-1] pooling=mean smoothing_share=0.1"),
        ("distilbert", "depth=1"),
        ("albert", "lora_rank=0"),
        ("bart", "lora_rank=0"),
    ],
)
def test_any_encoder_learns_and_loads_again(backbones, kind, overrides):
    settings = [f"reader.{setting}" for setting in overrides.split()]
    settings += ["data.folds=1", "decoder.sources={span=1,conditional=1,characters=1}"]
    model = tweetspan.load(
        train("third", backbones[kind], make_tweets(240, shifted=True), *settings)
    )
    result = evaluate(model, make_tweets(90, seed=1))
    assert result.jaccard > 0.9 and result.whole_tweet["all"].high < 0.6


@pytest.mark.parametrize("dilation", [1, 4, 32])
def test_a_stackers_convolution_is_torchs(dilation):
    layer, states = Conv(3, 5, dilation), torch.randn(2, 9, 3)
    torch.testing.assert_close(layer(states, torch.ones(2, 9)), layer.conv(states.mT).mT)


def test_adversarial_training_raises_the_loss_and_leaves_no_gradient_behind(backbones):
    encoder, settings = adapted(backbones["bert"], lora_rank=4, dropout=0)
    reader, aligner = Reader(encoder, settings), Aligner(encoders.tokenizer(backbones["bert"]))
    rows = [examples.of_tweet(tweet, False) for tweet in make_tweets(12)]
    batch = tensors(examples.for_reader(rows, aligner, settings, 0, False).batch(np.arange(12)))
    losses = []
    for share in 0, 0.05, 0.2:
        reader.settings = settings.model_copy(update={"adversarial": share})
        losses.append(reader(**batch)["span"])
    assert losses[0] < losses[1] < losses[2]
    assert all(weight.grad is None for weight in reader.parameters())
    losses[1].backward()
    assert reader.shapes.weight.grad.any()


def test_a_reader_ignores_padding_and_its_beam_is_k_by_k(backbones):
    encoder, settings = adapted(
        backbones["roberta"], heads=HEADS, sentiment_weight=1, inner_width=16
    )
    reader, aligner = (
        Reader(encoder, settings).eval(),
        Aligner(encoders.tokenizer(backbones["roberta"])),
    )
    texts = [
        "bus was awful, shop was great",
        "a much longer tweet about the office garden, and the train too",
    ]
    items = [inputs.reader_input(aligner, settings, split(text), "negative") for text in texts]
    alone, padded = (
        reader.read(**tensors(inputs.reader_arrays(batch, settings)))
        for batch in (items[:1], items)
    )
    assert set(alone) == {"pairs", "sentiment", *HEADS}
    for name, values in alone.items():
        torch.testing.assert_close(values, padded[name][tuple(map(slice, values.shape))])
    beam = padded["conditional"][1]
    assert (beam.sum(1) > 0).sum() == 3 and (beam > 0).sum(1).max() == 3 and not beam.tril(-1).any()


@pytest.mark.parametrize("kind", ["rnn", "cnn", "wavenet"])
def test_a_stacker_ignores_padding_even_in_its_batch_statistics(kind):
    stacker = Stacker(schema.Stacker(kind=kind, width=16), members=2)
    stacker.head.eval()
    rng = np.random.default_rng(0)
    items = [
        inputs.StackerInput(text, "negative", rng.random((8, len(text))))
        for text in ("so bad", "a  worse one")
    ]
    batch = tensors(inputs.stacker_arrays(items))
    wider = batch | {"characters": torch.nn.functional.pad(batch["characters"], (0, 9))}
    wider["probabilities"] = torch.nn.functional.pad(
        batch["probabilities"], (0, 0, 0, 9), value=0.5
    )
    torch.testing.assert_close(
        stacker.logits(**batch), stacker.logits(**wider)[..., :12], atol=1e-4, rtol=1e-4
    )


@pytest.mark.parametrize(
    ("kind", "share", "start"),
    [
        ("uniform", 0.2, [0.05, 0.85, 0.05, 0.05, 0]),
        ("neighbour", 0.1, [0.05, 0.9, 0.05, 0, 0]),
        ("jaccard", 1.0, np.array([2 / 3 + 4 / 9, 2, 0.75, 0, 0]) / (2.75 + 10 / 9)),
    ],
)
def test_smoothing(kind, share, start):
    allowed = torch.tensor([[[True] * 4 + [False]] * 2])
    np.testing.assert_allclose(
        boundary_targets(torch.tensor([[1, 2]]), allowed, kind, share)[0, 0], start, atol=1e-6
    )


def test_overlap_smoothing_favours_near_spans():
    target = pair_targets(
        torch.tensor([[1, 2]]), torch.ones(1, 2, 4, dtype=torch.bool), "overlap", 0.3
    )[0]
    assert target.sum() == pytest.approx(1) and target[1, 2] > 0.7
    assert target[0, 2] > target[1, 1] > target[0, 0] == target[2, 1] == 0


def test_adapters_share_one_backbone_and_nothing_else(backbones):
    one, other = (
        dict(adapted(backbones["roberta"], lora_rank=4)[0].named_parameters()) for _ in range(2)
    )
    assert {name for name in one if one[name] is not other[name]} == {
        name for name in one if "lora" in name
    }
    assert all(weight.requires_grad == ("lora" in name) for name, weight in one.items())


def test_reinitialising_resets_the_top_layer_of_a_copy_only(backbones):
    (encoder, _), (untouched, _) = adapted(backbones["bert"]), adapted(backbones["bert"])
    encoders.reinitialise(encoder, 1)
    before = untouched.state_dict()
    changed = {
        name for name, value in encoder.state_dict().items() if not torch.equal(value, before[name])
    }
    assert changed and all(".layer.1." in name for name in changed)


def test_lower_layers_learn_more_slowly(backbones):
    reader = Reader(*adapted(backbones["bert"]))
    optimizer = optimising.optimizer(
        reader, schema.Fit(learning_rate=1, layer_decay=0.5, head_learning_rate=7)
    )
    peaks = {
        id(weight): group["peak"] for group in optimizer.param_groups for weight in group["params"]
    }
    layers = [
        reader.encoder.embeddings.LayerNorm,
        *(block.output.dense for block in encoders.blocks(reader.encoder)),
    ]
    assert [peaks[id(layer.weight)] for layer in (*layers, reader.pairs.scores.out)] == [
        0.25,
        0.5,
        1,
        7,
    ]


def test_int8_storage_errs_by_half_a_scale_at_most(tmp_path):
    matrix = (
        np.random.default_rng(0).normal(size=(80, 80)).astype(np.float32)
        * np.arange(80, dtype=np.float32)[:, None]
    )
    weights.save(tmp_path / "w", weights.quantised({"big": matrix, "small": matrix[:2]}))
    back = weights.load_float(tmp_path / "w")
    assert (
        weights.load(tmp_path / "w")["big"].dtype == np.int8 and (back["small"] == matrix[:2]).all()
    )
    assert (np.abs(back["big"] - matrix) <= np.abs(matrix).max(1, keepdims=True) / 253).all()
