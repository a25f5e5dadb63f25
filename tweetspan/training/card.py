"""The model card that a training run writes."""

from collections import Counter

from tweetspan import recipes
from tweetspan.spans.metrics import Estimate
from tweetspan.store import runs, stored
from tweetspan.training.config import RunConfig

_LICENCES = {
    "sentence-transformers/all-MiniLM-L6-v2": "by Sentence Transformers, Apache 2.0",
    "deepset/roberta-base-squad2": "by deepset, CC BY 4.0",
    "FacebookAI/roberta-large": "by Meta, MIT",
    "distilbert/distilbert-base-uncased-finetuned-sst-2-english": "by Hugging Face, Apache 2.0",
    "fast": "tweetspan's own; its card has the credits",
}
_SOURCES = {
    "written": "tweetspan's corpus, which is model-written and model-labelled",
    "joined": "posts of that corpus, each beside the start of a public source's neutral text",
    "templates": "posts filled in from model-written templates",
    "semeval": "SemEval-2017 task 4 (Rosenthal, Farra and Nakov, 2017), CC BY 3.0",
    "goemotions": "GoEmotions (Demszky et al., 2020), Apache 2.0",
    "dmaste": "DMASTE (Xu et al., 2023), MIT",
    "stars": "DMASTE's reviews, labelled by their stars (Xu et al., 2023), MIT",
}


def write(manifest: stored.Manifest, config: RunConfig, results: runs.Results, seen: int) -> str:
    recipe, run = manifest.recipe, config.run
    own = {encoder.backbone for encoder in recipe.encoders()}
    backbones = {
        name: "Backbone" if name in own else "A teacher's backbone"
        for name in (encoder.backbone for encoder in config.encoders())
    }
    backbones |= {one.model: "An auxiliary teacher" for one in config.auxiliaries()}
    teachers = dict.fromkeys(teacher.model for teacher in recipe.teachers() if teacher.model)
    sources = Counter(post.source for post in config.split.extra)
    sets = {key: title for key, title in runs.SETS.items() if key in results.stages[-1].jaccard}
    table = [["Stage", *sets.values(), "Training"], ["---"] * (len(sets) + 2)]
    table += [
        [
            stage.name,
            *(_cell(stage.jaccard.get(key)) for key in sets),
            f"{stage.seconds / 60:.1f} min",
        ]
        for stage in results.stages
    ]
    if results.sentiment_accuracy:
        table.append(
            [
                "sentiment accuracy",
                *(_cell(results.sentiment_accuracy.get(key)) for key in sets),
                "",
            ]
        )
    credit = (
        "- The labels carry the shift of Kaggle's Tweet Sentiment Extraction data, which Figure "
        "Eight's contributors labelled (CC BY 4.0)."
    )
    lines = [
        f"# {manifest.name}",
        "",
        f"{recipe.description} It reads English only.".strip(),
        f"Recipe `{recipe.name}` at size `{recipe.size}`; weights `{manifest.hash}`.",
        "",
        "## Scores",
        "",
        f"Mean Jaccard of the `{results.answer}` answer on unseen rows, with 95% intervals.",
        f"The stage `{results.usual}` gives the usual answer.",
        "Any blend weights were fitted on the held-out rows.",
        "",
        *(f"| {' | '.join(row)} |" for row in table),
        "",
        "## Data",
        "",
        f"Trained on {results.rows:,} rows of the data with hash `{run.hashes['data']}`.",
        *(f"The source `{source}` gave {count:,} rows." for source, count in sources.items()),
        f"`{stored.SEEN}` has hashes of the {seen:,} texts that it or its teachers learnt from.",
        "",
        "## Credits and licence",
        "",
        *(
            f"- {role} `{name}`: {_LICENCES.get(name, 'see its own card')}."
            for name, role in backbones.items()
        ),
        *(f"- Distilled from `{name}`, whose card has its credits." for name in teachers),
        *(f"- Source `{name}`: {_SOURCES[name]}." for name in sources if name in _SOURCES),
        *([credit] if manifest.shifted else []),
        "- These weights are under Apache 2.0, as far as the terms above and the data's allow.",
        "",
        "## Recipe",
        "",
        "```toml",
        recipes.to_toml(recipe).rstrip(),
        "```",
    ]
    return "\n".join(lines) + "\n"


def _cell(estimate: Estimate | None) -> str:
    return f"{estimate} on {estimate.rows:,}" if estimate else ""
