"""The sections that repeat the paper's analyses."""

import pandas as pd

from sensewalk.analyses.urban.findings import Findings
from sensewalk.analyses.urban.paper import MapResult, RulesResult, TreeResult
from sensewalk.analyses.urban.report import paper_figures
from sensewalk.analyses.urban.report.wording import percent
from sensewalk.measures import Measures
from sensewalk.report.page import Page
from sensewalk.support.words import counted

_RULES_SHOWN = 6  # for each class


def add_paper_sections(page: Page, findings: Findings) -> None:
    if findings.tree is None:
        return
    page.replication("Ojha et al. (2019)")
    page.paragraph(
        "These analyses follow Ojha et al. (2019), who shuffle all windows into ten folds. Each walker is "
        "then in both training and test data, so a model can score by recognising the walker from that "
        "day's weather. Only the scores on unseen walkers say anything about other people."
    )
    page.subsection(findings.classifier_name)
    _add_class_table(page, findings.tree, "rep_tree")
    if findings.three_class_tree:
        page.paragraph("With three classes: no response (N), one to five (LA), six or more (HA).")
        _add_class_table(page, findings.three_class_tree, "rep_tree_three_classes")
    if findings.lengths:
        page.subsection("Window length and smoothing")
        page.figure(
            paper_figures.roc_comparison(*findings.lengths),
            "ROC curves of REP-Tree for aroused windows. Each marker is the tree's own decision.",
            name="roc_by_window_length",
        )
        page.table(
            findings.lengths[0].sort_values("protocol", ascending=False, kind="stable"),
            "Longer windows are more often aroused, so compare the AUC. In the comparison of the smoothed "
            "and the original signal, responses were found with the paper's decomposition, so the shares "
            "may differ from those above.",
            name="window_lengths",
            folded="The scores of each window length",
        )
    if findings.rules:
        _add_rules(page, findings, findings.rules)
    if findings.subsets is not None:
        _add_subsets(page, findings.subsets, findings.tree.unseen.majority, findings.windows.measures)
    if findings.som:
        _add_som(page, findings.som, findings.windows.measures)


def _add_class_table(page: Page, tree: TreeResult, name: str) -> None:
    page.table(
        tree.classes,
        "The table follows the paper's Table 2. Recall is also called sensitivity. The counts for shuffled "
        f"folds are means of {counted(tree.repeats, 'repeat')}. The majority baseline scores "
        f"{percent(tree.unseen.majority)}, and the walker's ID alone scores {percent(tree.identity)}.",
        name=name,
    )


def _add_rules(page: Page, findings: Findings, result: RulesResult) -> None:
    model, features = result.model, findings.windows.features
    names = {name: findings.windows.measures[name].label for name in features}
    rules = pd.DataFrame(
        [
            (model.in_words(rule, names), rule.label, rule.certainty, round(rule.cover), walkers)
            for rule, walkers in zip(model.rules_, result.walkers, strict=True)
        ],
        columns=["rule", "class", "certainty", "windows", "walkers"],
    )
    page.subsection("Fuzzy rules (FURIA)")
    page.paragraph(
        f"FURIA scores {percent(result.unseen)} on unseen walkers and {percent(result.shuffled)} on shuffled "
        f"folds, with {counted(len(rules), 'rule')} from {result.windows:,} windows."
    )
    if len(rules):
        page.table(
            rules.groupby("class")
            .head(_RULES_SHOWN)
            .sort_values("class", kind="stable")
            .drop(columns="class"),
            "These rules cover the most windows of each class, and the file has all rules. 'Walkers' is "
            "the number of people who supply 90 % of a rule's windows. A rule that comes from a few "
            "walkers describes those walkers, not the place.",
            name="rules",
            saved=rules,
        )
        page.figure(
            paper_figures.rule_ranges(result, features, findings.windows.measures),
            "Each panel shows the ranges of one feature. Among the rules of a class that use the feature, "
            "it gives the share that accepts each value, weighted by the windows that the rules cover. The "
            "grey area shows how often each value occurs.",
            name="rule_ranges",
        )


def _add_subsets(page: Page, subsets: pd.DataFrame, majority: float, measures: Measures) -> None:
    page.subsection("Backward feature elimination")
    page.figure(
        paper_figures.subset_hierarchy(subsets, majority, measures),
        "The feature subsets were chosen by their score on shuffled folds. Where only that score is high, "
        "the features that are eliminated last are those that best identify a walk. All walkers were used "
        "to choose the subsets, so the best of these many scores on unseen walkers is no evidence of "
        "prediction.",
        name="feature_elimination",
    )
    shared = subsets.groupby("size")["features"].agg(lambda lists: sorted(set.intersection(*map(set, lists))))
    table = subsets.assign(
        features=[", ".join(measures.titles(names)) for names in subsets["features"]],
        kept_by_all=[", ".join(measures.titles(shared[size])) for size in subsets["size"]],
    ).sort_values("size", kind="stable")
    page.table(
        table,
        "The accuracy of each subset, and the features that all three classifiers keep at that size.",
        name="subsets",
        folded="The scores of each subset",
    )


def _add_som(page: Page, result: MapResult, measures: Measures) -> None:
    page.subsection("Self-organising map")
    page.paragraph(
        f"{percent(result.same_walker)} of windows belong to the most frequent walker of their node. The "
        "higher this share is, the more the map groups walks instead of places. The quantisation error is "
        f"{result.quantization_error:.3f}, and the topographic error is {result.topographic_error:.2f}."
    )
    page.figure(
        paper_figures.distance_and_label_maps(result),
        "The upper panel shows the distance to neighbouring nodes, where bright ridges separate clusters. "
        "The lower panel shows each node's most frequent state (orange is aroused, blue is not aroused, "
        "white is empty) and its most frequent walker. Long IDs are replaced by numbers, in sorted order.",
        name="self_organising_map",
    )
    page.figure(
        paper_figures.feature_planes(result, measures),
        "Each panel shows one feature across the same nodes.",
        name="self_organising_map_by_feature",
    )
    nodes = pd.DataFrame(result.som.positions_, columns=["node_x", "node_y"]).assign(
        windows=result.som.hits_,
        u_matrix=result.som.u_matrix(),
        aroused=result.aroused,
        walker=result.participants,
    )
    page.attach("som_nodes", pd.concat([nodes, result.planes], axis=1))
