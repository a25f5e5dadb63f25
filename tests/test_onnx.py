"""Exported int8 graphs against the torch modules that they come from."""

import shutil

import numpy as np
import pytest
import torch
from samples import make_tweets
from transformers import AutoConfig, AutoModel

pytest.importorskip("onnxruntime")

import tweetspan
from tweetspan import TweetspanError
from tweetspan.models import encoders
from tweetspan.models.reader import Reader, encode
from tweetspan.recipes import schema
from tweetspan.runtime import backends, calibration, onnx_cache, torch_backend
from tweetspan.runtime.inputs import Question
from tweetspan.runtime.onnx_adapted import AdaptedEncoder
from tweetspan.runtime.onnx_backend import OnnxReader, SmallReader
from tweetspan.runtime.onnx_session import Graph
from tweetspan.spans.pieces import split
from tweetspan.spans.tokens import Aligner
from tweetspan.store import stored, weights
from tweetspan.store.home import model, shipped

CPU = torch.device("cpu")
CONFIG = {"model_type": "bert", "hidden_size": 64, "intermediate_size": 128}
CONFIG |= {"num_hidden_layers": 2, "num_attention_heads": 2}
FAST = stored.first_reader(model("fast"))
TEXTS = ["!", "a" * 300, "so good, " * 40, *(tweet.text for tweet in make_tweets(30))]
QUESTIONS = [Question(split(text), None) for text in TEXTS]


def untrained(**changes):
    return AutoModel.from_config(AutoConfig.for_model(**CONFIG | changes))


def small_reader(quick_gelu=True):
    torch.manual_seed(0)
    settings = stored.Part.read(FAST / stored.PART).reader.model_copy(
        update={"heads": ("opinions", "embedding"), "quick_gelu": quick_gelu}
    )
    base = untrained(num_hidden_layers=1)
    return Reader(encoders.adapt(base, settings, CPU), settings).eval().requires_grad_(False)


def serve(reader):
    return torch_backend.serve(reader, Aligner(stored.tokenizer(FAST)), CPU)


def save(folder, reader, input_scales=None):
    folder.mkdir()
    arrays = {name: values.numpy() for name, values in reader.state_dict().items()}
    weights.save(folder / stored.WEIGHTS, arrays | (input_scales or {}))
    part = stored.Part(reader=reader.settings, encoder=reader.encoder.config.to_dict())
    (folder / stored.PART).write_text(part.to_json())
    shutil.copy(stored.tokenizer_file(FAST), folder)
    return folder


def error(found, wanted):
    pairs = zip(found, wanted, strict=True)
    return np.mean([np.abs(a.heads["pairs"] - b.heads["pairs"]).mean() for a, b in pairs])


def test_every_head_matches_torch_whatever_the_batch_and_the_stored_type(tmp_path):
    reader = small_reader()
    folder = save(tmp_path / "part", reader)
    read = backends.reader(folder, "cpu")
    assert isinstance(read, OnnxReader)
    together = read(QUESTIONS)
    weights.save(folder / stored.WEIGHTS, weights.quantised(weights.load(folder / stored.WEIGHTS)))
    read = backends.reader(folder, "cpu")
    for question, found, exact in zip(QUESTIONS, together, serve(reader)(QUESTIONS), strict=True):
        [alone] = read([question])
        assert found.heads.keys() == exact.heads.keys() >= {"opinion_targets", "embedding"}
        for name, values in found.heads.items():
            assert not np.isnan(values).any()
            np.testing.assert_allclose(values, exact.heads[name], atol=0.05, strict=True)
            np.testing.assert_allclose(values, alone.heads[name], atol=5e-3)


@pytest.mark.parametrize("quick_gelu", [False, True])
def test_a_graph_has_its_encoders_activation(tmp_path, quick_gelu):
    readers = {quick: small_reader(quick) for quick in (False, True)}
    for reader in readers.values():
        layer = reader.encoder.encoder.layer[0]
        layer.intermediate.dense.bias -= 2.3  # where the two differ most
        layer.output.dense.weight += 0.3 * torch.linspace(-2, 2, 64)[:, None]
    found = OnnxReader(save(tmp_path / "part", readers[quick_gelu]))(QUESTIONS)
    errors = {quick: error(found, serve(reader)(QUESTIONS)) for quick, reader in readers.items()}
    assert errors[quick_gelu] < errors[not quick_gelu] / 5


def test_static_scales_keep_the_small_channels_beside_an_outlier(tmp_path):
    reader = small_reader()
    layer = reader.encoder.encoder.layer[0]
    for linear in layer.modules():
        if isinstance(linear, torch.nn.Linear):
            linear.weight.normal_(0, 0.2)[:, 0] /= 50
    reader.encoder.embeddings.LayerNorm.bias[0] = 100
    layer.attention.output.dense.bias[0] = -100
    measured = calibration.measure(reader, lambda: serve(reader)(QUESTIONS))
    exact = serve(reader)(QUESTIONS)
    per_token, static = (
        error(OnnxReader(save(tmp_path / name, reader, scales))(QUESTIONS), exact)
        for name, scales in (("per-token", {}), ("static", measured))
    )
    assert len(measured) == 5 and static < per_token / 2


@pytest.mark.parametrize(("kind", "depth"), [("bert", 0), ("roberta", 0), ("roberta", 1)])
def test_adapters_in_int8_match_torch_despite_an_outlier_channel(tmp_path, kind, depth):
    torch.manual_seed(0)
    base = untrained(model_type=kind).requires_grad_(False)
    for name, weight in base.named_parameters():
        if name.endswith("output.LayerNorm.bias"):
            weight[5] = 100
        elif name.endswith(
            ("query.weight", "key.weight", "value.weight", "intermediate.dense.weight")
        ):
            weight.normal_(std=0.2)[:, 5] = 0.01
    base.save_pretrained(tmp_path)
    settings = schema.Reader(backbone=str(tmp_path), lora_rank=4, depth=depth, layers=(0, 1, -1))
    exact = encoders.adapt(base, settings, CPU)
    adapters = {n: w.data.normal_(std=0.02) for n, w in exact.named_parameters() if "lora_" in n}
    quick = AdaptedEncoder(
        tmp_path, settings, {f"encoder.{n}": w.numpy() for n, w in adapters.items()}
    )

    ids, mask = torch.randint(5, 50, (3, 9)), torch.arange(9) < torch.tensor([[9], [2], [5]])
    with torch.no_grad():
        wanted, found = (
            encode(e, e.get_input_embeddings()(ids), mask) for e in (exact.eval(), quick)
        )
        alone = encode(quick, quick.get_input_embeddings()(ids[2:, :5]), mask[2:, :5])
    for one, other in zip(found, wanted, strict=True):
        torch.testing.assert_close(one[mask], other[mask], atol=0.02, rtol=0)
    torch.testing.assert_close(alone[-1][0], found[-1][2, :5], atol=1e-3, rtol=0)


def test_the_shipped_graph_is_what_the_code_exports_now():
    """If not, run `backends.add_graph` on the part."""
    reader, stored_graph = SmallReader(FAST), OnnxReader(FAST)
    assert (FAST / reader.graph_name).stat().st_size < 100_000
    wanted = stored_graph(QUESTIONS)
    stored_graph._session = reader.export().session(reader.arrays)
    for one, other in zip(stored_graph(QUESTIONS), wanted, strict=True):
        for name, values in one.heads.items():
            np.testing.assert_allclose(values, other.heads[name], atol=1e-4)


@pytest.mark.parametrize("name", shipped())
def test_a_shipped_models_encoders_come_with_graphs(name):
    for part in [*model(name).glob("reader-*"), *model(name).glob("reranker-*")]:
        assert list(part.glob("graph-*.npz")), f"Run backends.add_graph on {part}."


def test_a_copy_of_fast_without_its_graph_exports_nothing(tmp_path, home):
    copy = shutil.copytree(model("fast"), tmp_path / "old", ignore=shutil.ignore_patterns("graph*"))
    assert tweetspan.load(copy).predict(["my day was awful"])[0].sentiment == "negative"
    assert not home.exists()


def test_a_graph_is_exported_once_and_again_if_damaged(home):
    graph, exports = Graph(np.random.default_rng(0).bytes(4000), ["a.weight"]), []

    def find():
        return onnx_cache.find("graph-0.npz", lambda: exports.append(graph) or graph)

    assert find() == find() == graph and len(exports) == 1
    [file] = home.glob("graphs/*.npz")
    content = file.read_bytes()
    for damaged in b"", content[:100], content[:2000] + b"oops" + content[2004:]:
        file.write_bytes(damaged)
        assert find() == find() == graph
    assert len(exports) == 4


def test_weights_that_do_not_match_their_settings_are_named(tmp_path):
    reader = small_reader()
    del reader.opinions
    with pytest.raises(TweetspanError, match="do not match its settings"):
        OnnxReader(save(tmp_path / "part", reader))
