"""Other learners for tables, each on one thread and with scikit-learn's interface."""

from unittest.mock import patch

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_val_score

CONDITIONS = 20  # For each class: the most that ten of Skerry's rules may have.


class StoppedLightGBM:
    """The mean of five LightGBM models, stopped early on inner folds. Refitting one does worse."""

    def __init__(self):
        import lightgbm

        self.library = lightgbm

    def fit(self, table, labels):
        lightgbm, classes = self.library, labels.max() + 1
        options = {"objective": "binary", "num_threads": 1, "verbose": -1}
        if classes > 2:
            options |= {"objective": "multiclass", "num_class": classes}
        rows, stop = lightgbm.Dataset(table, labels), lightgbm.early_stopping(20, verbose=False)
        found = lightgbm.cv(options, rows, 2000, nfold=5, callbacks=[stop], return_cvbooster=True)
        self.models = found["cvbooster"]
        return self

    def predict_proba(self, table):
        each = self.models.predict(table, num_iteration=self.models.best_iteration, num_threads=1)
        mean = np.mean(each, axis=0)
        return mean if mean.ndim == 2 else np.column_stack([1 - mean, mean])


class CatBoost:
    """CatBoost's defaults: 1,000 trees, at a rate that it chooses for the table."""

    def __init__(self):
        from catboost import CatBoostClassifier

        self.model = CatBoostClassifier(thread_count=1, verbose=0, allow_writing_files=False)

    def fit(self, table, labels):
        self.categories = list(table.select_dtypes("category"))
        if len(self.categories) > 20:  # Its statistics of their combinations would take too long.
            self.model.set_params(one_hot_max_size=8)
        self.model.fit(self.spelled(table), labels, cat_features=self.categories)
        return self

    def predict_proba(self, table):
        return self.model.predict_proba(self.spelled(table))

    def spelled(self, table):
        return table.assign(**{name: table[name].cat.codes for name in self.categories})


def ebm():
    """The explainable boosting machine without interactions. It stops early by itself."""
    from interpret.glassbox import ExplainableBoostingClassifier

    return ExplainableBoostingClassifier(interactions=0, n_jobs=1)


class _EachClass:
    """A rule learner of imodels for each class against the rest, on filled-in numbers."""

    def __init__(self):
        import imodels

        self.library = imodels

    def fit(self, table, labels):
        self.medians = pd.get_dummies(table, dtype=float).median()
        targets = range(labels.max() + 1) if labels.max() > 1 else [1]
        self.models = [self.one(self.numbers(table), (labels == k).astype(int)) for k in targets]
        self.conditions = np.mean([self.count(model) for model in self.models])
        return self

    def predict_proba(self, table):
        scores = np.array([self.score(model, self.numbers(table)) for model in self.models]).T
        if len(self.models) == 1:
            return np.hstack([1 - scores, scores])
        return scores / scores.sum(axis=1, keepdims=True)

    def numbers(self, table):
        return pd.get_dummies(table, dtype=float).fillna(self.medians).to_numpy(float)


class FIGS(_EachClass):
    """FIGS with so many splits for each class."""

    def __init__(self, splits):
        super().__init__()
        self.splits = splits

    def one(self, values, labels):
        return self.library.FIGSClassifier(self.splits, random_state=0).fit(values, labels)

    def count(self, model):
        return model.complexity_

    def score(self, model, values):
        return model.predict_proba(values)[:, 1]


class RuleFit(_EachClass):
    """RuleFit, whose limit on the number of terms is replaced by one on their conditions.

    As in imodels, five inner folds choose among the penalties that keep within the limit. They
    choose by AUC, since accuracy prefers an empty model where a class is rare.
    """

    def one(self, values, labels):
        with patch("imodels.util.score.get_best_alpha_under_max_rules", self.penalty):
            return self.library.RuleFitClassifier(random_state=0).fit(values, labels)

    @staticmethod
    def penalty(terms, labels, rules, **_):
        sizes = np.ones(terms.shape[1])  # A linear term counts as one condition.
        sizes[len(sizes) - len(rules) :] = [rule.count(" and ") + 1 for rule in rules]
        areas = {}
        for alpha in np.logspace(4, -4, 100):
            model = LogisticRegression(l1_ratio=1, C=1 / alpha, solver="liblinear", random_state=0)
            used = np.abs(model.fit(terms, labels).coef_[0]) > 1e-6
            if sizes @ used > CONDITIONS:
                break
            areas[alpha] = 0.5
            if used.any():
                folds = StratifiedKFold(5)
                areas[alpha] = cross_val_score(
                    model, terms, labels, cv=folds, scoring="roc_auc"
                ).mean()
        return max(reversed(areas), key=areas.get)

    def count(self, model):
        return model.complexity_

    def score(self, model, values):
        return expit(model._predict_continuous_output(values))


class UsualRuleFit(RuleFit):
    """RuleFit with its default limit of 30 terms, and the least penalty that keeps within it."""

    def one(self, values, labels):
        return self.library.RuleFitClassifier(cv=False, random_state=0).fit(values, labels)


PEERS = {
    "LightGBM": StoppedLightGBM,
    "CatBoost": CatBoost,
    "EBM": ebm,
    "RuleFit": RuleFit,
    "RuleFit, 30 terms": UsualRuleFit,
    **{f"FIGS {splits}": lambda splits=splits: FIGS(splits) for splits in (5, 10, CONDITIONS)},
}
