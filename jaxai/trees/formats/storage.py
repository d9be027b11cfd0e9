"""Trees in files: JSON that `save` writes, and YAML that people write."""

import json
import math
import unicodedata
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from jaxai.core.errors import InputError, at, quote, require_known
from jaxai.core.features import Feature, Features
from jaxai.files.text import read_json, reading, require_free, write_file
from jaxai.trees.formats import written
from jaxai.trees.formats.rules import from_rules
from jaxai.trees.induction.examples import MOST_TARGET, MOST_WEIGHT, require_actions
from jaxai.trees.model.conditions import held, mean_text, number_text
from jaxai.trees.model.nodes import MOST_TREES, Node
from jaxai.trees.model.precision import PreciseFeature
from jaxai.trees.model.tree import (
    DecisionTree,
    Forest,
    Model,
    from_nodes,
    require_size,
    require_stack_size,
    require_tree,
    stack,
    to_nodes,
    trees_of,
    unstack,
)

FORMAT_VERSION = 1
MOST_BYTES = 256 << 20

_KIND = "jaxai tree"
_FIELDS = ("target", "sample", "feedback")
_TINY = 1e-38
_YAML = (".yaml", ".yml")


def save(model: Model, path: str | Path, *, overwrite: bool = False) -> None:
    """Write a tree or a forest as JSON, with a line for each node."""
    if not isinstance(model, Forest):
        require_tree(model)
    if (path := Path(path).expanduser()).suffix.lower() in _YAML:
        raise InputError(f"{path}: a tree is saved as JSON. End the name with .json.")
    require_free(path, overwrite)
    trees = trees_of(model)
    head: dict[str, Any] = {"format": _KIND, "format_version": FORMAT_VERSION}
    head |= {name: getattr(trees, name) for name in _FIELDS}
    head["features"] = {feature.name: _described(feature) for feature in trees.features}
    head["outputs" if trees.is_regression else "actions"] = trees.actions
    if trees.is_regression:
        head["scales"] = [float(number_text(one)) for one in np.asarray(unstack(model)[0].scales)]
    lines = [f"  {_json(key)}: {_json(value)}" for key, value in head.items()]
    bodies = [
        "[\n    " + ",\n    ".join(_json(_entry(n, tree)) for n in to_nodes(tree)) + "\n  ]"
        for tree in unstack(model)
    ]
    many = isinstance(model, Forest)
    lines.append(f'  "forest": [{", ".join(bodies)}]' if many else f'  "nodes": {bodies[0]}')
    if len(content := ("{\n" + ",\n".join(lines) + "\n}\n").encode()) > MOST_BYTES:
        raise InputError(f"{path} would be over {MOST_BYTES:,} bytes. Save it with save_agent.")
    write_file(path, content)


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)


def _described(feature: Feature) -> Any:
    ends = {"low": float(feature.low), "high": float(feature.high)}
    ends = {key: end for key, end in ends.items() if math.isfinite(end)}
    if isinstance(feature, PreciseFeature):
        return "date" if feature.dates else ends | {"bits": 64}
    return feature.labels or ends or "number"


def _entry(node: Node, tree: DecisionTree) -> dict[str, Any]:
    if not node.children and node.means is not None:
        means = [
            float(mean_text(*pair))
            for pair in zip(node.means, np.asarray(tree.scales), strict=True)
        ]
        return {"means": means, "weight": float(number_text(node.counts[0]))}
    if not node.children:
        return {"counts": [float(number_text(count)) if count else 0 for count in node.counts]}
    name = tree.features.names[node.feature]
    if node.routes:
        return {"feature": name, "routes": node.routes}
    precise = isinstance(tree.features[name], PreciseFeature)
    threshold = node.threshold if precise else float(number_text(node.threshold))
    return {"feature": name, "threshold": threshold}


def load(path: str | Path) -> Any:
    """Read a tree or a forest that `save` wrote, or a hand-written tree from a `.yaml` file."""
    path = Path(path).expanduser()
    if path.suffix.lower() in _YAML:
        with at(path):
            return _from_yaml(path)
    if path.suffix.lower() in (".csv", ".tsv", ".arff", ".safetensors"):
        raise InputError(f"{path} isn't a tree's .json or .yaml file. Name one of those.")
    with reading(path, "a tree"):
        return _from_json(read_json(path, MOST_BYTES))


def _from_json(content: Any) -> Model:
    if not isinstance(content, dict) or content.get("format") != _KIND:
        raise InputError("This isn't a saved tree. Name a file that `jaxai tree fit` wrote.")
    if (version := content.get("format_version")) != FORMAT_VERSION:
        raise InputError(f"Its format is {quote(version)}, not {FORMAT_VERSION}. Upgrade jaxai.")
    features = written.as_features(content["features"])
    regression = "outputs" in content
    actions = require_actions(content["outputs" if regression else "actions"])
    written.require_fields(features, actions, fields := {key: content[key] for key in _FIELDS})
    if regression:
        scales = fields["scales"] = np.array(content["scales"], float)
        if (
            scales.shape != (len(actions),)
            or not _TINY <= scales.min() <= scales.max() <= MOST_TARGET
        ):
            raise InputError("Its scales are damaged. Use another copy.")
    listed = content["forest"] if "forest" in content else [content["nodes"]]
    if not 0 < len(listed) <= MOST_TREES:
        raise InputError(f"A forest may have 1 to {MOST_TREES:,} trees. Use another copy.")
    require_stack_size(len(listed), max(map(len, listed)), len(actions))
    trees = [
        from_nodes(
            _linked(entries, features, len(actions), regression), features, actions, **fields
        )
        for entries in listed
    ]
    return Forest(stack(trees)) if "forest" in content else trees[0]


def _linked(
    entries: list[dict[str, Any]], features: Features, actions: int, regression: bool
) -> Node:
    """Link nodes that are listed a level at a time."""
    require_size(len(entries), actions)
    # An editor may compose the accents of one mention of a name, and not of another.
    by_name = {unicodedata.normalize("NFC", name): name for name in features.names}
    for entry in entries:
        if "feature" in entry and entry["feature"] not in features:
            name = unicodedata.normalize("NFC", entry["feature"])
            entry["feature"] = by_name.get(name, name)
    nodes, taken = [Node(np.zeros(1 if regression else actions)) for _ in entries], 1
    for index, (node, entry) in enumerate(zip(nodes, entries, strict=True)):
        if regression and "means" in entry:
            node.counts, node.means = (
                np.array([entry["weight"]], float),
                np.array(entry["means"], float),
            )
            sound = node.counts.shape == (1,) and 0 <= node.counts[0] <= MOST_WEIGHT
            sound = (
                sound and node.means.shape == (actions,) and abs(node.means).max() <= MOST_TARGET
            )
            branches = 0
        elif "counts" in entry and not regression:
            node.counts, branches = np.array(entry["counts"], float), 0
            sound = node.counts.shape == (actions,) and node.counts.min() >= 0
            sound = sound and node.counts.sum() <= MOST_WEIGHT
        elif labels := features[entry["feature"]].labels:
            node.routes = tuple(map(int, entry["routes"]))
            branches = len(used := set(node.routes) - {-1})
            sound = len(node.routes) == len(labels) and bool(used) and used == set(range(branches))
        else:
            node.threshold, branches = held(entry["threshold"], features[entry["feature"]]), 2
            sound = math.isfinite(node.threshold) and not math.isnan(entry["threshold"])
        if not sound or index >= taken or taken + branches > len(nodes):
            raise InputError(f"Node {index} is damaged. Use another copy.")
        if branches:
            node.feature = features.index(entry["feature"])
            node.children, taken = nodes[taken : taken + branches], taken + branches
    if not nodes:
        raise InputError("It has no nodes. Use another copy.")
    return nodes[0]


def _from_yaml(path: Path) -> DecisionTree:
    from jaxai.files.documents import read_yaml

    document = read_yaml(path)
    content = document.as_typed
    if not isinstance(content, Mapping):
        raise InputError("It should hold `key: value` lines, starting with `features`.")
    require_known("There is no key", ["features", "tree", "rules", "actions", *_FIELDS], *content)
    if "features" not in content:
        raise InputError("The key `features` is required. Add it.")
    if ("tree" in content) == ("rules" in content):
        raise InputError("Give either `tree` or `rules`.")
    kinds, actions = content["features"], content.get("actions")
    if isinstance(kinds, dict):  # all is names and labels, but for ranges and `sample`
        ranges = {n: k for n, k in document.content["features"].items() if isinstance(k, dict)}
        kinds = kinds | ranges
    features = written.as_features(kinds)
    fields = {key: content[key] for key in _FIELDS if key in content}
    fields["sample"] = document.content.get("sample", False)
    if "rules" in content:
        return from_rules(content["rules"], features, actions, **fields)
    return written.build_at(
        lambda keys: document.place(("tree", *keys)), content["tree"], features, actions, fields
    )
