"""The experiments of Polzehl, Schmitt and Metze's two papers, on any labelled turns."""

from collections.abc import Callable, Iterator, Sequence
from functools import reduce

import numpy as np

from angerline.models.study.tables import Cell, Table
from angerline.models.study.trials import Columns, Result, Trials
from angerline.models.training.dataset import Dataset

# The papers' best sets have 231 and 264 features. A size fixed beforehand cannot flatter a result.
SET_SIZE = 250
FEATURE_COUNTS = (10, 20, 50, 100, 150, 250, 400, 600, 1000)
SHARE_COUNTS = range(50, 501, 50)


class Study:
    """`names` are the columns of `data`, each starting with its group and a dot."""

    def __init__(
        self,
        data: Dataset,
        names: Sequence[str],
        folds: int = 10,
        seed: int = 0,
        on_fit: Callable[[], object] = lambda: None,
    ) -> None:
        self._data, self._names, self._seed = data, names, seed
        self._trials = Trials(data, folds, seed, on_fit)
        self._languages = self._trials.languages
        self._rankings = {
            name: self._trials.ranking(rows) for name, rows in self._languages.items()
        }
        self._group_of = np.array([name.split(".")[0] for name in names])
        self._groups: list[str] = list(dict.fromkeys(self._group_of.tolist()))
        self._counts = [*(count for count in FEATURE_COUNTS if count < len(names)), len(names)]

    @property
    def fits(self) -> int:
        """How many times `tables` will call `on_fit`."""
        languages = len(self._languages)
        alone = languages * (len(self._groups) + len(self._counts))
        return self._trials.folds * (alone + (2 * languages + 2 if languages > 1 else 0))

    def tables(self) -> Iterator[Table]:
        yield self.turns()
        yield self.feature_groups()
        yield self.top_features()
        yield from map(self.group_shares, self._languages)
        yield self.feature_counts()
        yield self.short_turns()
        if len(self._languages) > 1:
            yield from self.shared_features()
            yield self.across_languages()

    def turns(self) -> Table:
        data = self._data
        rows: list[list[Cell]] = [
            [
                name,
                ", ".join(np.unique(data.corpus[turns])),
                len(np.unique(data.speaker[turns])),
                int(turns.sum()),
                int(data.angry[turns].sum()),
                float(data.duration_s[turns].mean()),
            ]
            for name, turns in self._languages.items()
        ]
        header = ["Language", "Corpora", "Speakers", "Turns", "Angry", "Mean length, s"]
        return Table("Turns", header, rows)

    def feature_groups(self) -> Table:
        rows: list[list[Cell]] = []
        for group in self._groups:
            columns = np.flatnonzero(self._group_of == group)
            scores = (self._own(name, [columns] * self._trials.folds) for name in self._languages)
            rows.append([group, len(columns), *scores])
        header = ["Group", "Features", *self._languages]
        return Table("Macro-F1 of each feature group alone", header, rows, beside_papers=True)

    def top_features(self) -> Table:
        tops = zip(*(ranking.top(20) for ranking in self._rankings.values()), strict=True)
        rows: list[list[Cell]] = [
            [place, *(self._names[column] for column in columns)]
            for place, columns in enumerate(tops, start=1)
        ]
        return Table("Top 20 by information gain ratio", ["Rank", *self._languages], rows)

    def group_shares(self, language: str) -> Table:
        rows: list[list[Cell]] = [
            [count, *self._shares(self._rankings[language].top(count))] for count in SHARE_COUNTS
        ]
        return Table(f"Group shares of the top ranks, %: {language}", ["Top", *self._groups], rows)

    def feature_counts(self) -> Table:
        curves = [
            {count: self._own(name, ranking.top_by_fold(count)) for count in self._counts}
            for name, ranking in self._rankings.items()
        ]
        rows: list[list[Cell]] = [[n, *(curve[n] for curve in curves)] for n in self._counts]
        rows += [
            ["Best macro-F1", *(max(curve.values()) for curve in curves)],
            ["Best count", *(smallest_count_within(0, curve) for curve in curves)],
            ["Smallest count within one point", *(smallest_count_within(1, c) for c in curves)],
        ]
        header = ["Features", *self._languages]
        return Table("Macro-F1 against feature count", header, rows, beside_papers=True)

    def short_turns(self) -> Table:
        """A random third shows how far a ranking moves only because it has fewer turns."""
        lengths = self._data.duration_s
        lots = np.random.default_rng(self._seed).random(len(lengths))
        rows: list[list[Cell]] = []
        for name, turns in self._languages.items():
            subsets = {
                "all": turns,
                "shortest third": turns & (lengths <= np.quantile(lengths[turns], 1 / 3)),
                "random third": turns & (lots <= np.quantile(lots[turns], 1 / 3)),
            }
            for title, subset in subsets.items():
                if self._trials.can_train(subset):
                    top = self._trials.ranking(subset).top(SET_SIZE)
                    kept = 100 * float(np.isin(top, self._rankings[name].top(SET_SIZE)).mean())
                    rows.append([name, title, float(lengths[subset].mean()), kept])
                    rows[-1] += self._shares(top)
        header = ["Language", "Turns", "Mean length, s", "Same as for all", *self._groups]
        return Table(f"The top {SET_SIZE} on short turns, %", header, rows)

    def shared_features(self) -> Iterator[Table]:
        rankings = self._rankings.values()
        tops = [ranking.top(SET_SIZE) for ranking in rankings]
        shared = reduce(np.intersect1d, tops)
        yield Table(
            f"Features in every language's top {SET_SIZE}",
            ["Features", "% of a set", *(f"{group}, %" for group in self._groups)],
            [[len(shared), 100 * len(shared) / len(tops[0]), *self._shares(shared)]],
        )
        ranks = np.array([ranking.mean_rank for ranking in rankings])
        average = ranks.mean(axis=0)
        rows: list[list[Cell]] = [
            [self._names[column], float(average[column]), *ranks[:, column].tolist()]
            for column in sorted(shared, key=average.__getitem__)[:10]
        ]
        yield Table("The best shared features", ["Feature", "Average rank", *self._languages], rows)

    def across_languages(self) -> Table:
        own = {name: ranking.top_by_fold(SET_SIZE) for name, ranking in self._rankings.items()}
        unified = [reduce(np.union1d, sets) for sets in zip(*own.values(), strict=True)]
        everything = np.ones(len(self._data.angry), bool)
        joint_order = self._trials.ranking(everything).by_fold
        joint = [order[: len(size)] for order, size in zip(joint_order, unified, strict=True)]
        results = {
            **self._transfer("", own),
            **self._transfer(", unified features", dict.fromkeys(own, unified)),
            "Joint, unified features": list(self._trials.run(everything, unified).values()),
            "Joint, ranked jointly": list(self._trials.run(everything, joint).values()),
        }
        rows: list[list[Cell]] = [
            [training, *(one.macro_f1 for one in tests), *(one.auc for one in tests)]
            for training, tests in results.items()
        ]
        header = ["Training", *self._languages, *(f"AUC, {name}" for name in self._languages)]
        return Table("Macro-F1 by the language tested on", header, rows, beside_papers=True)

    def _transfer(self, suffix: str, columns: dict[str, list[Columns]]) -> dict[str, list[Result]]:
        """Train on each language alone. Cross-lingual is the mean over the other languages."""
        runs = {
            name: self._trials.run(rows, columns[name]) for name, rows in self._languages.items()
        }
        foreign = ([runs[other][name] for other in runs if other != name] for name in runs)
        return {
            f"Monolingual{suffix}": [runs[name][name] for name in runs],
            f"Cross-lingual{suffix}": [Result(*np.mean(some, axis=0).tolist()) for some in foreign],
        }

    def _own(self, language: str, columns_by_fold: list[Columns]) -> float:
        return self._trials.run(self._languages[language], columns_by_fold)[language].macro_f1

    def _shares(self, columns: Columns) -> list[Cell]:
        groups = self._group_of[columns]
        return [100 * int((groups == one).sum()) / max(len(groups), 1) for one in self._groups]


def smallest_count_within(points: float, curve: dict[int, float]) -> int:
    return min(count for count, score in curve.items() if score >= max(curve.values()) - points)
