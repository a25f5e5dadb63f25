"""Distillation: what students learn, and what their teachers may know."""

import shutil
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from samples import Silent, explain, make_tweets, tiny_settings, train
from transformers import AutoModelForSequenceClassification, AutoTokenizer

import tweetspan
from tweetspan import TweetspanError, recipes
from tweetspan.evaluation import evaluate
from tweetspan.recipes import schema
from tweetspan.runtime import backends
from tweetspan.runtime.inputs import Question
from tweetspan.spans.outputs import softmax
from tweetspan.spans.pieces import split
from tweetspan.store import hashes, stored
from tweetspan.training import examples
from tweetspan.training.config import RunConfig
from tweetspan.training.distillation import auxiliary
from tweetspan.training.distillation.students import within_label
from tweetspan.training.distillation.teachers import TeacherReaders, pooled
from tweetspan.types import Opinion, Post

TWEETS = make_tweets(300, shifted=True)
FRESH = make_tweets(90, shifted=True, seed=1)
UNLABELLED = [(t.text, None) for t in make_tweets(200, seed=2) + FRESH]


@pytest.fixture(scope="module", autouse=True)
def _tiny_teachers(backbones):
    def tiny(name, size):
        return recipes.load(name, size, tiny_settings(name, backbones["roberta"]))

    with pytest.MonkeyPatch.context() as patch:
        teachers = SimpleNamespace(load=tiny, to_toml=recipes.to_toml)
        patch.setattr("tweetspan.training.config.recipes", teachers)
        yield


@pytest.fixture(scope="module")
def distilled(backbones):
    return train(
        "ensemble-distilled", backbones["roberta"], TWEETS, unlabelled=UNLABELLED, valid=FRESH
    )


def test_only_the_distilled_readers_ship_and_all_of_them_vote(distilled):
    model = tweetspan.load(distilled)
    readers = ["reader-main", "reader-small"]
    assert [entry.folder for entry in model.parts if entry.role == "reader"] == readers
    result = evaluate(model, FRESH)
    assert result.jaccard > 0.9 and result.rows > 40
    assert np.isin(hashes.of_texts(text for text, _ in UNLABELLED[:200]), model.seen).mean() > 0.5

    [outputs] = model.trace("the bus was awful today", "negative").reading.passages
    [item], pieces = model.pipeline.stacker_inputs(outputs), outputs.passage.pieces
    rows = [outputs.readers[name].character_probabilities(pieces, "negative") for name in readers]
    np.testing.assert_allclose(item.probabilities[:2], np.mean(rows, 0))


def test_a_member_that_is_like_a_recipe_is_that_recipes_reader(distilled, backbones):
    progress = Silent()
    folder = train(
        "fast-distilled",
        backbones["roberta"],
        TWEETS,
        unlabelled=UNLABELLED,
        valid=FRESH,
        progress=progress,
    )
    assert progress.stages == []
    ours, theirs = folder / "model/reader-main", distilled / "model/reader-small"
    assert (ours / stored.WEIGHTS).read_bytes() == (theirs / stored.WEIGHTS).read_bytes()


def test_a_teacher_gives_no_span_for_a_row_that_it_trained_on(backbones, monkeypatch):
    """Nor for a passage of one, which hashes to another fold than its text."""
    tweets = TWEETS + [replace(t, text=t.text + " the bus." * 40) for t in FRESH[:30]]
    folder = train("first", backbones["roberta"], tweets, "fit.epochs=1") / "model"
    order = RunConfig(stored.manifest(folder).recipe, tweets)
    passage = {t.text: examples.of_tweet(t, True).pieces for t in tweets}
    assert sum(pieces.text != text for text, pieces in passage.items()) == 30
    readers = tuple(sorted(folder.glob("reader-*")))
    trained = {
        reader: {t.text for t in order.split.training_rows(fold)}
        for fold, reader in enumerate(readers)
    }
    whole = {pieces.text: text for text, pieces in passage.items()}
    load, asked = backends.reader, []

    def watched(part, device):
        def read(questions):
            asked.extend((part, whole[question.pieces.text]) for question in questions)
            return load(part, device)(questions)

        return read

    monkeypatch.setattr(backends, "reader", watched)
    texts = [t.text for t in order.split.rows]
    questions = [Question(passage[t.text], t.sentiment) for t in order.split.rows]
    seed, seen = order.recipe.data.split_seed, hashes.of_texts(trained[readers[0]])

    def ask(some):
        return TeacherReaders(some, seed, seen, 0).soft_targets(questions, texts, [], [], "cpu", id)

    folded = ask(readers)
    assert len(asked) >= len(questions) and not [1 for part, text in asked if text in trained[part]]
    single = ask(readers[:1])
    silent = [text in trained[readers[0]] for text in texts]
    assert (~single["chance"].any((1, 2))).tolist() == silent
    np.testing.assert_allclose(pooled([folded, single])["chance"].sum(-1), 1, atol=0.01)


@pytest.mark.parametrize(
    ("unlabelled", "cause"),
    [([], "There is no --unlabelled"), ([(TWEETS[0].text, None)], "has no new texts")],
)
def test_a_student_without_unlabelled_texts_says_what_it_loses(backbones, unlabelled, cause):
    progress = Silent()
    settings = "fast-from-ensemble", backbones["bert"], TWEETS, "fit.epochs=1"
    train(*settings, unlabelled=unlabelled, progress=progress)
    assert any(cause in note for note in progress.notes)
    assert "reader-main-soft-targets" in progress.stages or unlabelled  # or they were stored


def test_only_a_run_that_loses_its_distillation_is_told_so():
    def note(name, size, unlabelled=()):
        return RunConfig(recipes.load(name, size), TWEETS, (), unlabelled).distillation_note()

    assert "no teacher at size full" in note("ensemble-distilled", "full", UNLABELLED)
    assert not note("fast-distilled", "cpu", UNLABELLED)
    assert not note("fast", "cpu") and not note("adapt", "cpu")


def test_a_student_learns_what_only_its_teacher_knows(backbones):
    """Its own labels are all wrong, and count for nothing."""
    folder = train("first", backbones["roberta"], TWEETS)
    wrong = [replace(t, span=(0, len(t.text))) for t in TWEETS]
    settings = f"teacher.model={folder}", "teacher.share=1", "teacher.rows=0", "data.label_shift=on"
    student = tweetspan.load(
        train(
            "fast-from-ensemble",
            backbones["bert"],
            wrong,
            *settings,
            unlabelled=UNLABELLED,
            valid=FRESH,
        )
    )
    teacher, result = tweetspan.load(folder), evaluate(student, FRESH)
    assert result.words["negative"].mean > 0.8 and result.rows == evaluate(teacher, FRESH).rows
    assert set(teacher.seen) < set(student.seen)


@pytest.fixture(scope="module")
def gloomy(backbones, tmp_path_factory):
    """A classifier that finds every text negative, and lists its labels in an unusual order."""
    folder = shutil.copytree(backbones["bert"], tmp_path_factory.mktemp("classifier") / "gloomy")
    labels = dict(enumerate(["Positive", "neutral", "NEGATIVE"]))
    model = AutoModelForSequenceClassification.from_pretrained(folder, id2label=labels)
    model.classifier.weight.data.zero_()
    model.classifier.bias.data = torch.tensor([-8.0, 3, 8])
    model.save_pretrained(folder)
    tokenizer = AutoTokenizer.from_pretrained(folder)
    tokenizer.pad_token = tokenizer.convert_ids_to_tokens(1)
    tokenizer.save_pretrained(folder)
    return folder


def test_an_auxiliary_teacher_adjusts_a_text_as_far_as_its_words_are_strange(gloomy):
    texts = [split(text) for text in ("a day", "a day b c d e", "b c d e f g h i j k " * 6)]
    settings = schema.Auxiliary(model=str(gloomy), weight=0.125)
    odds = auxiliary.log_odds(settings, [text.text for text in texts], "cpu", lambda step: None)
    adjusted = auxiliary.adjusted(np.full((3, 3), 1 / 3), odds, 10 * texts[:1], texts)
    np.testing.assert_allclose(adjusted, softmax(np.outer([0, 1, 2], [1, 0, -1])))


def test_a_student_takes_its_auxiliary_teachers_side_on_strange_texts_alone(backbones, gloomy):
    rng = np.random.default_rng(0)
    strange = [" ".join(rng.choice(list("qxzjkvw"), 12)) for _ in range(240)]
    teacher = f"teacher.model={train('first', backbones['roberta'], TWEETS)}", "teacher.rows=0"
    teacher += "teacher.share=0", "teacher.repeats=2", "fit.head_learning_rate=2e-3"
    unlabelled, negative = [(text, None) for text in strange[:200]], []
    for weight in 0, 1:
        settings = (
            *teacher,
            f"teacher.auxiliary.model={gloomy}",
            f"teacher.auxiliary.weight={weight}",
        )
        folder = train(
            "fast-from-ensemble", backbones["bert"], TWEETS, *settings, unlabelled=unlabelled
        )
        student = tweetspan.load(folder)
        negative.append(student.detect(strange[200:])[:, 0].mean())
        found = student.predict([tweet.text for tweet in FRESH])
        assert (
            np.mean([p.sentiment == t.sentiment for p, t in zip(found, FRESH, strict=True)]) > 0.8
        )
    assert negative[0] < 0.5 and negative[1] > 0.9
    assert "An auxiliary teacher" in (folder / "model/README.md").read_text()


def test_a_setting_that_is_left_out_at_its_default_can_be_set():
    keys = "teacher.repeats=3", "teacher.auxiliary.model=mine", "reader.adversarial=0.1"
    member = recipes.load("fast-distilled", "cpu", [f"members.main.{key}" for key in keys]).members[
        "main"
    ]
    assert (member.teacher.repeats, member.reader.adversarial) == (3, 0.1)
    assert member.teacher.auxiliary == schema.Auxiliary(model="mine", revision="main")
    assert recipes.load("fast-from-ensemble", "cpu", ["teacher.epochs=3"]).teacher.epochs == 3


def test_an_auxiliary_teacher_without_sides_is_refused(backbones):
    recipe = recipes.load(
        "fast-from-ensemble", "smoke", [f"teacher.auxiliary.model={backbones['bert']}"]
    )
    with pytest.raises(TweetspanError, match="cannot be an auxiliary"):
        RunConfig(recipe, TWEETS, unlabelled=UNLABELLED).check()


def test_a_reader_that_is_kept_in_fast_answers_and_is_explained(fast, tmp_path):
    entry = fast.manifest.parts[0].model_copy(update={"kept_in": "fast"})
    (tmp_path / "model.json").write_text(
        fast.manifest.model_copy(
            update={
                "parts": [entry],
                "hash": hashes.of_files([stored.first_reader(fast.folder) / stored.WEIGHTS]),
            }
        ).to_json()
    )
    (tmp_path / stored.SEEN).write_bytes((fast.folder / stored.SEEN).read_bytes())
    model, text = tweetspan.load(tmp_path), "my day was awful"
    assert model.predict([text]) == fast.predict([text])
    assert explain(model, text, method="occlusion").words[-1].score > 0


@pytest.mark.parametrize(
    ("written", "message"),
    [
        ('include = "first"\nteacher = { model = "fast" }', "set data.refit"),
        ('include = "fast"\nteacher = { rows = 5 }', "needs a model or recipes"),
        ('include = "third"\nmembers.main.folded = false', "must be folded"),
        ('include = "fast"\nmembers.main.like = "nothing"', "Unknown recipe"),
        ('include = "fast"\nteacher.recipes = { standard = 5 }', "standard cannot teach"),
    ],
)
def test_teaching_that_cannot_work_is_refused(tmp_path, written, message):
    (path := tmp_path / "mine.toml").write_text(written)
    with pytest.raises(TweetspanError, match=message):
        RunConfig(recipes.load(str(path), "smoke"), TWEETS).check()


@pytest.mark.parametrize(("label", "kept"), [((0, 3), 0.6), ((2, 3), 0.0), ((0, 5), 1.0)])
def test_a_label_takes_the_probability_of_the_teachers_spans_outside_it(label, kept):
    first, last, chance = (np.array([row] * 3) for row in ([1, 5], [1, 5], [0.6, 0.4]))
    soft = examples.SoftTargets(None, first, last, chance, None, None, None, None)
    row = examples.Example(split("refund never came . . thanks"), "negative", span=label, soft=soft)
    found = within_label(row)
    assert found.span_weight == pytest.approx(1 - kept)
    assert found.soft.chance[0].sum() == pytest.approx(float(kept > 0))


def test_a_teacher_may_prefer_another_opinion_of_the_same_sentiment():
    text = "charged twice , useless , thanks"
    marked = [((0, 13), "negative"), ((16, 23), "negative"), ((26, 32), "positive")]
    post = Post(
        text, "negative", (0, 13), tuple(Opinion.of(text, *one, 1.0, None) for one in marked)
    )
    [row] = examples.of_posts([post], False, {})
    spans = [3, 5, 0], [3, 5, 3], [0.6, 0.3, 0.1]  # the verdict, the thanks, and across two
    first, last, chance = (np.array([values] * 3) for values in spans)
    soft = examples.SoftTargets(None, first, last, chance, None, None, None, None)
    found = within_label(replace(row, soft=soft))
    assert found.span_weight == pytest.approx(0.4)
    assert found.soft.chance[0].tolist() == pytest.approx([1, 0, 0])
