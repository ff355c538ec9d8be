"""The register machine, and the search that drives it.

They share a file because Numba's cache does not notice edits to a kernel in another.

A register is a row of floats, one lane for each case in a batch. Every operation is total: it may
give nonsense, but never raises. Faults are ordinary values that the compiler computes beside.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mdpspec.kernels import borrowing_kernel, part_kernel
from mdpspec.model.arrays import Floats, Indices

(
    GATHER, ADD, SUBTRACT, MULTIPLY, MIN, MAX, SELECT, EQUAL, UNEQUAL, LESS, AT_MOST, LOOKUP,
    QUOTIENT, REMAINDER, DIVIDE, FLOOR, ABS, FINITE, PICK, FLOOR_DIVIDE, MODULO, POWER, ROUND,
    SQRT, EXP, LOG,
) = range(26)  # fmt: skip

LARGEST_EXPONENT = 709.782712893384


@borrowing_kernel
def run(code: Indices, first: int, stop: int, tables: Floats, r: Floats, lanes: int) -> None:
    """Run rows `operation, out, a, b, c` of `code`. This is the one definition of each operator:
    constants are folded by it too. LOOKUP and PICK read `tables` from `b` on, as values and as
    register numbers. QUOTIENT and REMAINDER are the fast forms for whole numbers.
    """
    for line in range(first, stop):
        operation, out = code[line, 0], np.uint32(code[line, 1])
        a, b, c = np.uint32(code[line, 2]), np.uint32(code[line, 3]), np.uint32(code[line, 4])
        if operation == GATHER:
            for i in range(lanes):
                r[out, i] = r[a, np.uint32(r[b, i])]
        elif operation == ADD:
            for i in range(lanes):
                r[out, i] = r[a, i] + r[b, i]
        elif operation == SUBTRACT:
            for i in range(lanes):
                r[out, i] = r[a, i] - r[b, i]
        elif operation == MULTIPLY:
            for i in range(lanes):
                r[out, i] = r[a, i] * r[b, i]
        elif operation == MIN:
            for i in range(lanes):
                r[out, i] = min(r[a, i], r[b, i])
        elif operation == MAX:
            for i in range(lanes):
                r[out, i] = max(r[a, i], r[b, i])
        elif operation == SELECT:
            for i in range(lanes):
                yes, no = r[b, i], r[c, i]
                r[out, i] = yes if r[a, i] != 0 else no
        elif operation == EQUAL:
            for i in range(lanes):
                r[out, i] = r[a, i] == r[b, i]
        elif operation == UNEQUAL:
            for i in range(lanes):
                r[out, i] = r[a, i] != r[b, i]
        elif operation == LESS:
            for i in range(lanes):
                r[out, i] = r[a, i] < r[b, i]
        elif operation == AT_MOST:
            for i in range(lanes):
                r[out, i] = r[a, i] <= r[b, i]
        elif operation == LOOKUP:
            for i in range(lanes):
                r[out, i] = tables[b + np.uint32(r[a, i])]
        elif operation == QUOTIENT:
            for i in range(lanes):
                r[out, i] = np.floor(r[a, i] / r[b, i])
        elif operation == REMAINDER:
            for i in range(lanes):
                r[out, i] = r[a, i] - r[b, i] * np.floor(r[a, i] / r[b, i])
        elif operation == DIVIDE:
            for i in range(lanes):
                r[out, i] = r[a, i] / r[b, i]
        elif operation == FLOOR:
            for i in range(lanes):
                r[out, i] = np.floor(r[a, i])
        else:
            for i in range(lanes):
                x = r[a, i]
                if operation == ABS:
                    x = abs(x)
                elif operation == FINITE:
                    x = x if math.isfinite(x) else 0.0
                elif operation == PICK:
                    x = r[np.uint32(tables[b + np.uint32(x)]), i]
                elif operation == FLOOR_DIVIDE:
                    x = x // r[b, i]
                elif operation == MODULO:
                    x = x % r[b, i]
                elif operation == POWER:
                    x = x ** r[b, i]
                elif operation == ROUND:
                    size = np.floor(abs(x))
                    x = math.copysign(size + (abs(x) - size >= 0.5), x)
                elif operation == SQRT:
                    x = np.sqrt(x)
                elif operation == EXP:
                    x = math.exp(x) if x <= LARGEST_EXPONENT else math.inf
                else:
                    x = math.log(x) if x > 0 else math.nan
                r[out, i] = x


# The search walks the tree of stages depth first, a batch of lanes at a time.

PASSING, START, STATE, CHOICE, DRAW = range(5)

# The columns of `stages`: its place in the tree and in the code; registers, of which COUNT to
# SCALE are the parent's; where `lists` names more registers; tables; and how far it has come.
(
    ROLE, LEVEL, PARENT, CHILD, SIBLING, FIRST_LINE, STOP_LINE,
    COUNT, BASE, SLOPE, SCALE, OWNER, STATE_LANE, BRANCH, MASS, WEIGHT, FAULT, REWARD,
    WORDS, LABEL, ARGUMENTS, ARGUMENT_COUNT, ACTION, TABLE, LABEL_TABLE, NODE_TABLE,
    CASE_COUNT, NEXT_CASE, NEXT_BRANCH, STOP_BRANCH, NODE_START, STAGE_COLUMNS,
) = range(32)  # fmt: skip

# The columns of `tables`. Several tables may hand out numbers from the row that COUNTER names.
KIND, WIDTH, OFFSET, COUNTER, SIZE, LOOKUPS, OPENED, OUTCOMES, TABLE_COLUMNS = range(9)
PRIVATE, DIRECT, HASHED = range(3)
STATE_TABLE, ALL_LABELS = 0, 1

# The entries of `tally`.
(
    AT_STAGE, STATE_STAGE, NEXT_STATE, DEPTH_END, IS_RECORDING, CHOICES, DROPPED, POOL_USED,
    POOL_ROWS, ROW_ROOM, FAULT_COUNT, DEAD_END, TALLY_SIZE,
) = range(13)  # fmt: skip

# The columns of `laws`: the arguments, what was found from them, and the mass of the next count.
LAST_BASE, LAST_SLOPE, LAST_SCALE, LOWEST, HIGHEST, LOWEST_MASS, HIGHEST_MASS, NEXT_MASS = range(8)

# The columns of `faults`; the branch taken at each level follows.
FAULT_NUMBER, FAULT_STAGE, FAULT_BRANCHES = range(3)

FINISHED, PAUSED = range(2)
RECENT = 8
TAIL = 1e-12
MIXER = -7046029254386353131
OFFSET_BITS = 40

Longs = NDArray[np.int64]


class Program(NamedTuple):
    code: Indices
    constants: Floats
    lists: Indices
    stages: Longs
    registers: Floats
    cases: Indices  # for each stage, the lanes that its children have to branch
    laws: Floats
    recent: Floats  # for each stage, the targets and rewards of its node's latest outcomes
    marks: Indices  # by lane: opens a node; its target; its state has a choice; spare
    tally: Longs


class Memory(NamedTuple):
    """A hashed row lies in `pool` as its table, its number and the bits of its words."""

    tables: Longs
    direct: Indices
    slots: Longs
    pool: Longs
    bits: Longs  # the registers again, as integers
    states: Floats
    origins: Indices  # the state and the label that first led to each state
    labels: Floats  # the action and its arguments
    sites: Indices  # of each fault
    reported: Indices  # for each site
    faults: Floats


class Record(NamedTuple):
    start_weights: Floats
    choice_states: Indices
    choice_actions: Indices
    choice_rewards: Floats
    choice_nodes: Indices
    outcome_starts: Indices
    outcome_targets: Indices
    outcome_probabilities: Floats
    outcome_rewards: Floats


@borrowing_kernel
def search(program: Program, memory: Memory, record: Record, effort: int) -> int:
    """Go on from where the last call paused, for about `effort` operations or until room is short.

    A first search only finds the states and counts the rest; a second, over the sorted states,
    fills `record`.
    """
    stages, tally = program.stages, program.tally
    stage = tally[AT_STAGE]
    while effort > 0 and _has_room(program, memory):
        role = stages[stage, ROLE]
        lanes = _take_states(program, memory, stage) if role == STATE else _branch(program, stage)
        if lanes == 0 and role == STATE:
            return FINISHED
        first, stop = stages[stage, FIRST_LINE], stages[stage, STOP_LINE]
        run(program.code, first, stop, program.constants, program.registers, lanes)
        effort -= (lanes + 4) * (stop - first + 16)
        cases = _follow(program, memory, stage, lanes)
        if role == DRAW:
            _keep_outcomes(program, memory, record, stage, lanes)
        elif role == CHOICE:
            _keep_choices(program, memory, record, stage, lanes)
        elif role == START and tally[IS_RECORDING]:
            for lane in range(lanes):
                if program.marks[1, lane] >= 0:
                    weight = program.registers[stages[stage, WEIGHT], lane]
                    record.start_weights[program.marks[1, lane]] += weight
        stages[stage, CASE_COUNT] = cases
        stage = _after(program, memory, stage)
    tally[AT_STAGE] = stage
    return PAUSED


@part_kernel
def _has_room(program: Program, memory: Memory) -> bool:
    """Whether one more batch fits, whatever it adds."""
    lanes, tally = program.registers.shape[1], program.tally
    return bool(
        (memory.tables[STATE_TABLE, SIZE] + lanes <= len(memory.states) or tally[IS_RECORDING] != 0)
        and memory.tables[ALL_LABELS, SIZE] + lanes <= len(memory.labels)
        and tally[POOL_USED] + lanes * tally[ROW_ROOM] <= len(memory.pool)
        and 2 * (tally[POOL_ROWS] + 2 * lanes) <= len(memory.slots)
    )


@part_kernel
def _after(program: Program, memory: Memory, stage: int) -> int:
    """The next stage that has work: a child, this one again, or one further along or up."""
    stages, at = program.stages, np.uint32(stage)
    if stages[at, CASE_COUNT] and stages[at, CHILD] >= 0:
        stages[stages[at, CHILD], NEXT_CASE] = 0
        return int(stages[at, CHILD])
    while stages[at, PARENT] >= 0:
        parent = np.uint32(stages[at, PARENT])
        has_cases = stages[at, NEXT_CASE] < stages[parent, CASE_COUNT]
        if has_cases or stages[at, NEXT_BRANCH] < stages[at, STOP_BRANCH]:
            return int(at)
        if stages[at, SIBLING] >= 0:
            stages[stages[at, SIBLING], NEXT_CASE] = 0
            return int(stages[at, SIBLING])
        at = parent
    if stages[at, ROLE] == STATE:
        for case in range(stages[at, CASE_COUNT]):
            lane = np.int64(program.cases[at, case])
            if not program.marks[2, lane]:
                _log(program, memory, np.int64(at), lane, program.tally[DEAD_END])  # type: ignore[arg-type]
    return int(program.tally[STATE_STAGE])


@part_kernel
def _take_states(program: Program, memory: Memory, stage: int) -> int:
    """A batch keeps to one depth, so that each state is first reached by a shortest way."""
    tally, r, stages = program.tally, program.registers, program.stages
    first = tally[NEXT_STATE]
    if first == tally[DEPTH_END]:
        tally[DEPTH_END] = memory.tables[STATE_TABLE, SIZE]
    lanes = min(r.shape[1], tally[DEPTH_END] - first)
    for word in range(memory.states.shape[1]):
        register = program.lists[stages[stage, WORDS] + word]
        for lane in range(lanes):
            r[register, lane] = memory.states[first + lane, word]
    for lane in range(lanes):
        program.marks[2, lane] = 0
    stages[stage, NEXT_BRANCH] = first
    tally[NEXT_STATE] += lanes
    return int(lanes)


@part_kernel
def _branch(program: Program, stage: int) -> int:
    """Fill the lanes with the next branches of the cases that the parent left."""
    r, row, law = program.registers, program.stages[stage], program.laws[stage]
    parent, owners, branches = max(row[PARENT], 0), r[row[OWNER]], r[row[BRANCH]]
    case, branch, stop = row[NEXT_CASE], row[NEXT_BRANCH], row[STOP_BRANCH]
    case_count = program.stages[parent, CASE_COUNT] if row[PARENT] >= 0 else 1
    counts, cases, opens = r[row[COUNT]], program.cases[parent], program.marks[0]
    owner = np.uint32(cases[max(case - 1, 0)])
    is_counting, lanes = counts[owner] < 0, len(owners)
    for lane in range(len(owners)):
        opens[lane] = branch >= stop
        if branch >= stop:
            if case == case_count:
                lanes = lane
                break
            owner = np.uint32(cases[np.uint32(case)])
            case, branch, stop = case + 1, 0, int(counts[owner])
            is_counting = stop < 0
            if is_counting:
                _survey(law, r[row[BASE], owner], r[row[SLOPE], owner], r[row[SCALE], owner])
                branch, stop = int(law[LOWEST]), int(law[HIGHEST]) + 1
                law[NEXT_MASS] = law[LOWEST_MASS]
        owners[lane], branches[lane] = owner, branch
        branch += 1
        if is_counting:
            r[row[MASS], lane] = law[NEXT_MASS] if branch < stop else law[HIGHEST_MASS]
            law[NEXT_MASS] *= _ratio(law[LAST_BASE], law[LAST_SLOPE], law[LAST_SCALE], 1.0 * branch)
    row[NEXT_CASE], row[NEXT_BRANCH], row[STOP_BRANCH] = case, branch, stop
    return lanes


@part_kernel
def _ratio(base: float, slope: float, scale: float, count: float) -> float:
    return scale * (base + slope * (count - 1)) / count


@part_kernel
def _survey(law: Floats, base: float, slope: float, scale: float) -> None:
    """Find the ends of a counting distribution by walking out from its mode, where nothing
    overflows. An unbounded one is cut where less than TAIL remains.
    """
    if law[LAST_BASE] == base and law[LAST_SLOPE] == slope and law[LAST_SCALE] == scale:
        return
    law[LAST_BASE], law[LAST_SLOPE], law[LAST_SCALE] = base, slope, scale
    mode = max(np.floor(scale * (base - slope) / (1 - scale * slope)), 0.0)
    mode = min(mode, base) if slope < 0 else mode
    total, low, low_weight = 1.0, mode, 1.0
    while low > 0 and low_weight / _ratio(base, slope, scale, low) > 1e-305 * total:
        low_weight /= _ratio(base, slope, scale, low)
        total += low_weight
        low -= 1
    high, weight, negligible = mode, 1.0, 1e-305 if slope < 0 else 1e-30
    while weight * _ratio(base, slope, scale, high + 1) > negligible * total:
        high += 1
        weight *= _ratio(base, slope, scale, high)
        total += weight
    rest = weight
    while slope >= 0 and high > low and rest < TAIL * total:
        weight /= _ratio(base, slope, scale, high)
        rest += weight
        high -= 1
    law[LOWEST], law[LOWEST_MASS] = low, low_weight / total
    law[HIGHEST], law[HIGHEST_MASS] = high, rest / total


@part_kernel
def _follow(program: Program, memory: Memory, stage: int, lanes: int) -> int:
    """Mark each lane's target, or -1 if it has none. Returns how many cases that leaves."""
    r, row, targets = program.registers, program.stages[stage], program.marks[1]
    weights, faults, cases = r[row[WEIGHT]], r[row[FAULT]], program.cases[stage]
    table, count = row[TABLE], 0
    for lane in range(lanes):
        targets[lane] = -1
        if weights[lane] == 0:
            program.tally[DROPPED] += 1
        elif faults[lane] != 0:
            _log(program, memory, stage, lane, int(faults[lane]))
        else:
            targets[lane], cases[np.uint32(count)] = 0, lane
            count += 1
    if row[ROLE] == PASSING or row[ROLE] == STATE:
        return count
    count = _number(program, memory, table, row[WORDS], lanes, targets, cases)
    if table == STATE_TABLE and not program.tally[IS_RECORDING]:
        for case in range(count):
            at, state = np.int64(cases[case]), np.uint32(targets[cases[case]])
            for word in range(memory.states.shape[1]):
                memory.states[state, word] = r[program.lists[row[WORDS] + word], at]
            memory.origins[state, 0], memory.origins[state, 1] = _origin(program, stage, at)  # type: ignore[arg-type]
    return count


@part_kernel
def _origin(program: Program, stage: int, lane: int) -> tuple[int, int]:
    """The state and the label that a lane came from; -1 for one that it has not."""
    stages, r = program.stages, program.registers
    at, place, label = np.int64(stage), np.int64(lane), np.int64(-1)
    while stages[at, PARENT] >= 0:
        if stages[at, ROLE] == CHOICE:
            label = np.int64(r[stages[at, MASS], place])
        at, place = stages[at, PARENT], np.int64(r[stages[at, OWNER], place])
    return (int(stages[at, NEXT_BRANCH] + place) if stages[at, ROLE] == STATE else -1), int(label)


@part_kernel
def _log(program: Program, memory: Memory, stage: int, lane: int, fault: int) -> None:
    """Keep one example for each site: the branches that lead to it, from the state on."""
    stages, r, entry = program.stages, program.registers, program.tally[FAULT_COUNT]
    is_wanted = not memory.reported[memory.sites[fault]] and entry < len(memory.faults)
    if is_wanted:
        memory.reported[memory.sites[fault]] = 1
        memory.faults[entry, FAULT_NUMBER], memory.faults[entry, FAULT_STAGE] = fault, stage
        program.tally[FAULT_COUNT] += 1
    while stages[stage, PARENT] >= 0:
        if is_wanted:
            branch = r[stages[stage, BRANCH], lane]
            memory.faults[entry, FAULT_BRANCHES + stages[stage, LEVEL]] = branch
        stage, lane = stages[stage, PARENT], int(r[stages[stage, OWNER], lane])
    program.marks[2, lane] = 1  # a state whose action fails is not also a dead end
    if is_wanted:
        is_state = stages[stage, ROLE] == STATE
        memory.faults[entry, FAULT_BRANCHES] = stages[stage, NEXT_BRANCH] + lane if is_state else -1


@part_kernel
def _number(
    program: Program, memory: Memory, table: int, words: int, lanes: int, numbers: Indices,
    fresh: Indices,
) -> int:  # fmt: skip
    """Give each lane that is not marked -1 the number of its row of words, and list in `fresh`
    the lanes whose row is new. Returns how many those are.
    """
    tables, kind = memory.tables, memory.tables[table, KIND]
    counter, offset = tables[table, COUNTER], tables[table, OFFSET]
    size, count, direct = tables[counter, SIZE], 0, memory.direct
    registers = program.lists[words : words + tables[table, WIDTH]]
    keys = program.registers[program.lists[words]]
    for lane in range(lanes):
        if numbers[lane] < 0:
            continue
        found = size + count
        if kind == DIRECT:
            cell = np.uint32(offset + int(keys[lane]))
            if direct[cell]:
                numbers[lane] = direct[cell] - 1
                continue
            direct[cell] = found + 1
        elif kind == HASHED:
            found = _hashed(
                memory.slots, memory.pool, program.tally, program.registers, memory.bits,
                registers, lane, table, found,
            )  # fmt: skip
        numbers[lane] = found
        if found == size + count:
            fresh[np.uint32(count)] = lane
            count += 1
    tables[counter, SIZE] += count
    return count


@part_kernel
def _hashed(
    slots: Longs, pool: Longs, tally: Longs, r: Floats, bits: Longs, words: Indices, lane: int,
    table: int, number: int,
) -> int:  # fmt: skip
    """The number of this lane's row, which is `number` if it is new."""
    row, length = tally[POOL_USED], 2 + len(words)
    pool[row], pool[row + 1] = table, number
    for word in range(len(words)):
        r[words[word], lane] += 0.0  # -0.0 becomes 0.0
        pool[row + 2 + word] = bits[words[word], lane]
    found = _enter(slots, pool, row, length)
    if found == row:
        tally[POOL_USED] += length
        tally[POOL_ROWS] += 1
    return int(pool[found + 1])


@part_kernel
def _enter(slots: Longs, pool: Longs, row: int, length: int) -> int:
    """Where an equal row lies in the pool; this one is entered if there is none."""
    mixed = pool[row]
    for word in range(2, length):
        mixed = (mixed ^ pool[row + word] ^ (pool[row + word] >> 32)) * MIXER
        mixed ^= mixed >> 29
    mixed *= MIXER
    tag, place = (mixed >> 8) & 0x3FFFFF, (mixed >> 30) & (len(slots) - 1)
    while slots[place] != 0:
        other = (slots[place] & ((1 << OFFSET_BITS) - 1)) - 1
        if slots[place] >> OFFSET_BITS == tag and pool[other] == pool[row]:
            word = 2
            while word < length and pool[other + word] == pool[row + word]:
                word += 1
            if word == length:
                return int(other)
        place = (place + 1) & (len(slots) - 1)
    slots[place] = (tag << OFFSET_BITS) | (row + 1)
    return row


@borrowing_kernel
def rehash(slots: Longs, pool: Longs, tables: Longs, first: int, stop: int) -> int:
    """Enter the rows of the pool that begin in `first:stop`. Returns where the next one begins."""
    while first < stop:
        length = 2 + tables[pool[first], WIDTH]
        _enter(slots, pool, first, length)
        first += length
    return first


@part_kernel
def _keep_choices(program: Program, memory: Memory, record: Record, stage: int, lanes: int) -> None:
    r, row, tally = program.registers, program.stages[stage], program.tally
    nodes, labels, fresh = program.marks[1], program.marks[0], program.marks[3]
    for lane in range(lanes):
        labels[lane] = nodes[lane]
    for case in range(_number(program, memory, row[LABEL_TABLE], row[LABEL], lanes, labels, fresh)):
        memory.labels[labels[fresh[case]], 0] = row[ACTION]
        for place in range(row[ARGUMENT_COUNT]):
            argument = r[program.lists[row[ARGUMENTS] + place], fresh[case]]
            memory.labels[labels[fresh[case]], 1 + place] = argument
    choice, first_state = tally[CHOICES], program.stages[tally[STATE_STAGE], NEXT_BRANCH]
    owners, rewards, kept_labels = r[row[STATE_LANE]], r[row[REWARD]], r[row[MASS]]
    for lane in range(lanes):
        if nodes[lane] >= 0:
            kept_labels[lane], owner, at = labels[lane], np.uint32(owners[lane]), np.uint32(choice)
            program.marks[2, owner] = 1
            if choice < len(record.choice_nodes):
                record.choice_states[at], record.choice_actions[at] = (
                    first_state + owner,
                    labels[lane],
                )
                record.choice_rewards[at], record.choice_nodes[at] = rewards[lane], nodes[lane]
            choice += 1
    memory.tables[row[TABLE], LOOKUPS] += choice - tally[CHOICES]
    tally[CHOICES] = choice


@part_kernel
def _keep_outcomes(
    program: Program, memory: Memory, record: Record, stage: int, lanes: int
) -> None:
    """An outcome joins a recent one of its node that has the same target and reward."""
    r, row, recent = program.registers, program.stages[stage], program.recent[stage]
    counter = memory.tables[memory.tables[row[NODE_TABLE], COUNTER]]
    weights, rewards, opens, targets = (
        r[row[WEIGHT]],
        r[row[REWARD]],
        program.marks[0],
        program.marks[1],
    )
    shift = 0 if row[TABLE] == STATE_TABLE else len(record.start_weights)
    node, outcome, first = counter[OPENED], counter[OUTCOMES], row[NODE_START]
    room = len(record.outcome_targets)
    for lane in range(lanes):
        if opens[lane]:
            if node < len(record.outcome_starts):
                record.outcome_starts[np.uint32(node)] = outcome
            node, first = node + 1, outcome
        target, reward = targets[lane], rewards[lane]
        if target < 0:
            continue
        same, oldest = outcome - 1, max(first, outcome - RECENT)
        while same >= oldest and not (
            recent[same & (RECENT - 1)] == target
            and recent[RECENT + (same & (RECENT - 1))] == reward
        ):
            same -= 1
        if same < oldest:
            recent[outcome & (RECENT - 1)], recent[RECENT + (outcome & (RECENT - 1))] = (
                target,
                reward,
            )
            if outcome < room:
                record.outcome_targets[np.uint32(outcome)] = target + shift
                record.outcome_probabilities[np.uint32(outcome)] = weights[lane]
                if len(record.outcome_rewards):
                    record.outcome_rewards[outcome] = reward
            outcome += 1
        elif same < room:
            record.outcome_probabilities[same] += weights[lane]
    counter[OPENED], counter[OUTCOMES], row[NODE_START] = node, outcome, first
