"""Each ladder model in the project's training loop, against a bare PyTorch loop."""

import torch
from measure import seconds, table
from torch.nn import functional as F

from tweetspan.lm import ladder, settings, training
from tweetspan.lm.streams import Stream


def bare(experiment: settings.Experiment, corpus: training.Corpus) -> None:
    model = ladder.build(experiment, len(corpus.vocabulary))
    train, valid = (
        [torch.from_numpy(stream.windows[rows]) for rows in stream.continuing(training.BATCH)]
        for stream in Stream.of(corpus.ids, experiment.reads).split()
    )
    optimizer = torch.optim.AdamW(model.parameters(), weight_decay=experiment.weight_decay)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimizer, experiment.rate, experiment.epochs * len(train)
    )
    for _ in range(experiment.epochs):
        for batches in train, valid:
            model.train(batches is train).state = None
            for windows in batches:
                with torch.set_grad_enabled(batches is train):
                    logits = model(windows[:, :-1])
                    targets = windows[:, -1] if logits.ndim == 2 else windows[:, 1:]
                    loss = F.cross_entropy(logits.flatten(0, -2), targets.flatten())
                if batches is train:
                    sum(model.penalties.values(), loss).backward()
                    optimizer.step()
                    optimizer.zero_grad()
                    schedule.step()


def main() -> None:
    corpus, cpu, rows = training.Corpus.of(None), torch.device("cpu"), []
    training.run(settings.PRESETS["1"], corpus, cpu)  # imports and warm-up
    for number in settings.RUNGS:
        experiment = settings.PRESETS[str(number)]
        theirs, ours = (
            seconds(bare, experiment, corpus),
            seconds(training.run, experiment, corpus, cpu),
        )
        rows.append([str(number), f"{theirs:.2f} s", f"{ours:.2f} s", f"{ours / theirs:.2f}"])
    print(table(["Model", "Bare loop", "tweetspan", "Ratio"], rows))


if __name__ == "__main__":
    main()
