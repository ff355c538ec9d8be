"""A model in Storm's explicit DRN format, for checking answers with another tool."""

import re
from typing import BinaryIO

import numpy as np

from mdpspec.formats import encodings
from mdpspec.formats.lines import batches, number_texts, texts, write_columns, write_lines
from mdpspec.model.arrays import owners_of
from mdpspec.model.model import Model


def write(model: Model, file: BinaryIO) -> tuple[str, ...]:
    model = encodings.merged(encodings.without_terminals(encodings.exportable(model)))
    flags = encodings.criterion_flags(model)
    if model.criterion.minimize:
        flags += " --reward min:cost"
    notes = [
        f"DRN holds no criterion: it is `{storm_property(model)}` in Storm, and `{flags}` here.",
        "DRN numbers the states, in declared order; their names are comments.",
    ]
    starts = model.start_probabilities[model.start_probabilities > 0]
    if np.any(starts != starts[0]):
        notes.append("DRN marks the start states, but does not hold their probabilities.")
    write_lines(file, [f"// {storm_property(model)}", "@type: MDP", "@value_type: double"])
    write_lines(file, ["@parameters", "", "@reward_models", _reward_name(model)])
    write_lines(
        file, [f"@nr_states\n{model.state_count}", f"@nr_choices\n{model.choice_count}", "@model"]
    )
    _write_states(model, file)
    return (*model.notes, *notes)


def _reward_name(model: Model) -> str:
    return "cost" if model.criterion.minimize else "reward"


def storm_property(model: Model) -> str:
    criterion = model.criterion
    formula = "C" if criterion.horizon is None else f"C<={criterion.horizon}"
    if criterion.average:
        formula = "LRA"
    elif criterion.discount < 1:
        formula += f"{'' if criterion.horizon is None else ' '}discount={criterion.discount!r}"
    return f"R{'min' if criterion.minimize else 'max'}=? [{formula}]"


def _write_states(model: Model, file: BinaryIO) -> None:
    state_lines = texts(
        f"state {state} [0]{' init' if chance else ''}\n// {ascii(name)[1:-1]}\n"
        for state, (name, chance) in enumerate(
            zip(model.states, model.start_probabilities.tolist(), strict=True)
        )
    )
    words = (
        re.sub(r"[^\w(),.+-]", "_", name.replace(", ", ",")) or "_" for name in model.action_names
    )
    action_words = texts(f"\taction {word} " for word in words)
    target_words = texts(f"\t\t{state} : " for state in range(model.state_count))
    rewards = model.criterion.sign * model.expected_rewards
    all_choices = owners_of(model.outcome_starts)
    for rows in batches(len(all_choices)):
        choices = all_choices[rows]
        firsts = np.flatnonzero(
            model.outcome_starts[choices] == rows.start + np.arange(len(choices))
        )
        opened = choices[firsts]
        states = model.choice_states[opened]
        heads = np.full(len(choices), "", object)
        heads[firsts] = (
            np.where(model.choice_starts[states] == opened, state_lines[states], "")
            + action_words[model.choice_actions[opened]]
            + number_texts(rewards[opened], "[{}]\n")
        )
        chances = number_texts(model.outcome_probabilities[rows])
        write_columns(file, [heads, target_words[model.outcome_targets[rows]], chances])
