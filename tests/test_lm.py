import json
from statistics import median

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from samples import Silent, make_tweets, texts

from tweetspan import TweetspanError
from tweetspan.lm import (
    awd,
    by_hand,
    classifying,
    ladder,
    numbers,
    records,
    settings,
    tokens,
    training,
    transfer,
    weights,
)
from tweetspan.lm.inside import Subject
from tweetspan.lm.streams import Stream

NUMBERS = training.Corpus.of(None)
CPU = torch.device("cpu")


def test_human_numbers_is_the_books():
    assert (len(numbers.lines()), len(NUMBERS.ids), len(NUMBERS.vocabulary)) == (9998, 63_095, 30)
    assert numbers.lines()[-1] == "nine thousand nine hundred ninety nine"
    assert Stream.of(NUMBERS.ids, 3).split()[1].baseline(last_only=True) == (638, 4207)


@given(st.integers(40, 400), st.integers(1, 9), st.integers(1, 9))
def test_rows_continue_from_batch_to_batch(count, length, size):
    stream = Stream.of(np.arange(count), length)
    inputs = np.hstack([stream.windows[rows, :-1] for rows in stream.continuing(size)])
    assert (inputs.ravel() == np.arange(inputs.size)).all()
    assert (np.diff(stream.windows) == 1).all()


def test_word_tokens_carry_tags():
    found = tokens.words("WOW Paris, sooo good no no no @me can`t")
    assert " ".join(found) == "xxbos xxup wow xxmaj paris , s xxrep 3 o good xxwrep 3 no ca n't"
    assert tokens.to_text(found) == "WOW Paris, sooo good no no no can't"
    known = tokens.vocabulary(["a"] * 3 + ["b"] * 2)
    assert [known[i] for i in tokens.numericalise([["a", "b"]], known)[0]] == ["a", "xxunk"]


@given(texts)
def test_any_text_tokenizes(text):
    assert all(token.strip() for token in tokens.words(text))


def test_a_bigger_vocabulary_finds_words_in_a_text_with_no_spaces():
    text = "thecatsatonthematthecatsat"
    small, big = (tokens.subwords(text, [], size) for size in (5, 40))
    assert "".join(small) == "".join(big) == f"▁{text}" and len(big) < len(small) / 2


def test_the_handwritten_cell_and_dropout_equal_pytorchs():
    cell, (x, h, c) = torch.nn.LSTMCell(5, 5), torch.randn(3, 4, 5)
    ours = by_hand.lstm_cell(x, h, c, cell.weight_ih, cell.weight_hh, cell.bias_ih + cell.bias_hh)
    torch.testing.assert_close((ours["hidden"], ours["cell"]), cell(x, (h, c)))
    for training_mode in True, False:
        dropped = []
        for dropout in by_hand.dropout, torch.nn.functional.dropout:
            torch.manual_seed(0)
            dropped.append(dropout(x, 0.4, training_mode))
        torch.testing.assert_close(*dropped)


def test_the_loop_is_the_unrolled_model():
    first, second = (ladder.build(settings.PRESETS[name], 30) for name in "12")
    second.load_state_dict(first.state_dict())
    x = torch.randint(30, (4, 3))
    torch.testing.assert_close(first(x), second(x))


@pytest.mark.parametrize("name", "4567")
def test_state_carries_over_so_that_two_halves_equal_the_whole(name):
    model, x = (
        ladder.build(settings.load(name, ["identity=true"]), 30).eval(),
        torch.randint(30, (1, 8)),
    )
    halves = torch.cat([model(x[:, :4]), model(x[:, 4:])], 1)
    model.state = None
    torch.testing.assert_close(halves, model(x), atol=1e-3, rtol=1e-4)


def test_switches_change_the_network():
    model = ladder.build(settings.load("7", ["depth=3", "identity=true"]), 30)
    assert model.out.weight is model.embed.weight and model.rnn.num_layers == 3
    assert torch.equal(model.rnn.weight_hh_l2, torch.eye(64).repeat(4, 1))
    loose = ladder.build(settings.load("7", ["tied=false", "ar=0"]), 30)
    loose(torch.randint(30, (2, 5)))
    assert loose.out.weight is not loose.embed.weight
    assert loose.penalties["ar"] == 0 < loose.penalties["tar"]


@pytest.mark.parametrize("name", settings.PRESETS)
def test_each_shipped_model_scores_its_shipped_median(name):
    model, card = weights.language_model(records.SHIPPED / name)
    assert card.experiment.model_copy(update={"seed": 0}) == settings.PRESETS[name]
    valid = Stream.of(NUMBERS.ids, card.experiment.reads).split()[1]
    batches = valid.continuing(64) if card.experiment.model > 2 else valid.in_order(64)
    seeds = records.Ladder.read(records.SHIPPED / records.LADDER).accuracies[name]
    assert training.Learner(model).validate(valid, batches)[1] == pytest.approx(
        median(seeds), abs=0.02
    )


@pytest.mark.parametrize("name", [*settings.PRESETS, "tweets", "general"])
@pytest.mark.parametrize("text", ["", "one", "Zxqv unknowable \ud83d " * 40])
def test_unknown_words_and_a_batch_of_one_work(name, text):
    subject = Subject.load(records.SHIPPED / name)
    seen, unknown = subject.read(text)
    assert ("zxqv" in unknown) == ("Z" in text)
    assert subject.next_token(seen, 1).sum() == pytest.approx(1)
    said = subject.generate(seen, 3, 1.5, seed=0)
    assert len(said) == 3 and "xxunk" not in said


def test_the_gates_are_those_of_the_model_and_its_gradient_outlasts_an_rnns():
    lstm, rnn = (Subject.load(records.SHIPPED / name) for name in "65")
    seen = numbers.tokens()[55_000:55_030]
    states = lstm.model.rnn(lstm.embeddings(seen)[None])[0][0].detach().numpy()
    assert pytest.approx(states, abs=1e-4) == lstm.gates(seen)[-1]["hidden"].T
    assert rnn.gates(seen) == [] and lstm.gradients(seen)[-1] > rnn.gradients(seen)[-1]


def test_padding_does_not_change_a_classification():
    known = records.Card.of(records.SHIPPED / "classifier").vocabulary
    model = weights.fill(awd.Classifier(len(known)), records.SHIPPED / "classifier")
    ids = classifying.encode(
        ["so happy", "this is the worst and saddest day of my life", ""], known
    )
    together = classifying.classify(model, ids)
    assert together[0] == pytest.approx(classifying.classify(model, ids[:1])[0], abs=1e-5)
    assert together.argmax(1)[:2].tolist() == [2, 0]


def test_transfer_runs_resumes_and_keeps_scored_rows_out(tmp_path):
    rows = [(t.text, t.sentiment) for t in make_tweets(120)]
    valid = [(f"{text} zebra", sentiment) for text, sentiment in rows[:30]]
    arguments = [], [text for text, _ in valid], rows, valid, 1, tmp_path, CPU
    result = transfer.TransferRun(*arguments, Silent()).run()
    assert result.labels == [30, 60, 120] and result.accuracies.keys() == set(records.STARTS)
    assert result.accuracy > 0.6 and "zebra" not in records.Card.of(tmp_path / "tweets").vocabulary
    assert (
        transfer.TransferRun(*arguments, progress := Silent()).run() == result
        and not progress.stages
    )
    with pytest.raises(TweetspanError, match="other data"):
        transfer.TransferRun([], [], *arguments[2:], Silent()).run()


def test_the_command_trains_and_a_seed_repeats(run, home, tmp_path):
    result = json.loads(run("lm", "train", "2", "--seed", "1", "--json").stdout)
    again = training.run(settings.load("2", ["seed=1"]), NUMBERS, CPU)[1]
    assert result["accuracy"] == again.epochs[-1].accuracy > 0.4
    (text := tmp_path / "mine.txt").write_text("the cat sat on the mat\n" * 400)
    own = run("lm", "train", "6", "--text", text, "--json")
    assert json.loads(own.stdout)["accuracy"] > 0.9
    text.write_text("too short")
    assert "too short to train on" in run("lm", "train", "6", "--text", text).stderr
    assert "Choose from: 1, 2" in run("lm", "train", "8").stderr
    assert "setting of model 5 'dropout'" in run("lm", "train", "5", "--set", "dropout=0.2").stderr


def test_a_tag_that_means_nothing_stays_out_of_generated_text():
    said = ["xxmaj", "xxmaj", "it", "xxup", ",", "xxrep", "was", "xxmaj", "xxbos", "ok", "xxmaj"]
    assert tokens.to_text(said) == "It, was ¶ ok"


def test_a_model_of_any_text_opens_on_words_that_it_knows():
    subject = Subject.load(records.SHIPPED / "7")
    card = subject.card.model_copy(update={"vocabulary": [*tokens.TAGS, ".", "dragon"]})
    assert Subject(subject.model, card).opening() == "dragon"


def test_transfer_on_a_small_set_has_enough_points_for_a_curve():
    assert transfer.label_counts(240) == [60, 120, 240]
    assert transfer.label_counts(1500) == [100, 300, 1000]
