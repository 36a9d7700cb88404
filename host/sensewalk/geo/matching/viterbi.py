"""The likeliest route through a network: a Viterbi search with a beam. Costs are negative log-likelihoods.

A GPS error wanders slowly, so one fix's distance from a way says little. What tells is how that distance
changes from one step to the next: the track has the shape of the true route.

A state is twice an arc's index, plus 1 if the walker stands there. The last state is off the ways.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sensewalk.geo.matching.network import LONGEST_ARC_M, Arcs
from sensewalk.geo.visibility import Indices, Points
from sensewalk.recording import Floats
from sensewalk_edge.core.jit import compiled

OFF_WAY = -1  # in place of an arc

_PACE_SPREAD = 0.35  # the standard deviation of a step's length, as a share of the pace
_DETOUR_COST_PER_M = 0.05  # for each metre that does not lead along the course
_LONGER_CHOICE_COST_PER_M = 3.0  # at a junction, for each metre that a choice adds to the route to the goal
_MOST_CHOICE_COST = 2.0  # since the walker may have another goal
_RIGHT_ANGLE_COST = 0.1
_U_TURN_COST = 6.0
_STOP_OR_START_COST = 4.0
_DEGREES_OF_FREEDOM = 12.0  # of Student's t, so that a jump of the fix is unlikely but possible
_BEAM = 14.0  # a state that costs this much more than the best is dropped
_MOST_PATHS = 2048  # from one arc in one step; only a cyclist in a maze of paths comes near it


class Steps(NamedTuple):
    """The track at even steps of time. Each entry describes the step that ends there."""

    fix_m: Points
    pace_m: Floats  # how far a moving walker is expected to go
    course: Points  # the direction in which the walk is leading, of length 1
    change_m: Floats  # the standard deviation, on each axis, of the change in the error
    error_m: float  # and of the error itself
    persistence: float  # the share of the error that lasts from one step to the next
    off_way_cost: Floats
    leaving_cost: Floats  # of leaving the ways, or of joining them
    first_near: Indices  # `near_arc[first_near[i] : first_near[i + 1]]` are where step `i` may join them
    near_arc: Indices
    goal: Indices  # where the walker is heading, as a row of `to_go_m`
    to_go_m: NDArray[np.float32]  # (goals, arcs)


class _Paths(NamedTuple):
    """A tree of the paths from the end of one arc. Path 0 goes nowhere."""

    last_arc: Indices
    parent: Indices
    length_m: Floats
    turning_cost: Floats


class _Move(NamedTuple):
    """One way to end a step."""

    cost: float
    state: int
    short_m: float  # how far short of its arc's end the walker is
    path: int  # in `_Paths`
    before: int  # the move that ended the step before


@compiled
def error_cost(error_m: complex, spread_m: float) -> float:
    squared = (error_m.real**2 + error_m.imag**2) / spread_m**2
    return (_DEGREES_OF_FREEDOM + 2) / 2 * math.log1p(squared / _DEGREES_OF_FREEDOM)


@compiled
def _dot(one: complex, other: complex) -> float:
    return one.real * other.real + one.imag * other.imag


@compiled
def _no_paths() -> _Paths:
    size = _MOST_PATHS
    return _Paths(np.zeros(size, np.intp), np.zeros(size, np.intp), np.zeros(size), np.zeros(size))


@compiled
def _spare_cost(was: _Move) -> float:
    """What walking on from there may cost, and still lie in the beam."""
    return _BEAM - was.cost - _STOP_OR_START_COST * (was.state & 1)


@compiled
def _find_paths(arcs: Arcs, start: int, steps: Steps, step: int, spare_cost: float, paths: _Paths) -> int:
    """Fill in the paths that one step may take for under `spare_cost`, and return their count."""
    last_arc, parent, length_m, turning_cost = paths
    to_go_m = steps.to_go_m[steps.goal[step]]
    longest_m = steps.pace_m[step] * (1 + 2.5 * _PACE_SPREAD) + LONGEST_ARC_M
    last_arc[0] = start
    last_arc[1], length_m[1], turning_cost[1] = start ^ 1, arcs.length_m[start], _U_TURN_COST
    count, path = 2, 0
    while path < count:
        choices = range(arcs.first_next[last_arc[path]], arcs.first_next[last_arc[path] + 1])
        shortest_m = np.inf
        for at in choices:
            shortest_m = min(shortest_m, to_go_m[arcs.next_arc[at]])
        for at in choices:
            arc = arcs.next_arc[at]
            if length_m[path] + arcs.length_m[arc] <= longest_m and count < _MOST_PATHS:
                last_arc[count], parent[count] = arc, path
                length_m[count] = length_m[path] + arcs.length_m[arc]
                choice_cost = min(_LONGER_CHOICE_COST_PER_M * (to_go_m[arc] - shortest_m), _MOST_CHOICE_COST)
                turning_cost[count] = turning_cost[path] + _RIGHT_ANGLE_COST * arcs.turn[at] + choice_cost
                if turning_cost[count] < spare_cost:
                    count += 1
        path += 1
    return count


@compiled
def _add_moves_along(
    moves: list[_Move], was: _Move, before: int, arcs: Arcs, cost_per_m: Floats, steps: Steps, step: int,
    paths: _Paths,
) -> None:  # fmt: skip
    """Add the moves by which a walker on a way stands still, or walks on."""
    arc, was_standing = was.state >> 1, was.state & 1
    pace_m, change_m = steps.pace_m[step], steps.change_m[step]
    was_m = arcs.end_m[arc] - was.short_m * arcs.direction[arc]
    expected_m = steps.fix_m[step] - steps.persistence * (steps.fix_m[step - 1] - was_m)
    cost = was.cost + _STOP_OR_START_COST * (1 - was_standing) + error_cost(expected_m - was_m, change_m)
    moves.append(_Move(cost, 2 * arc + 1, was.short_m, 0, before))

    pace_spread_m = _PACE_SPREAD * pace_m
    pace_weight = change_m**2 / (change_m**2 + pace_spread_m**2)
    for path in range(_find_paths(arcs, arc, steps, step, _spare_cost(was), paths)):
        arc, to_end_m = paths.last_arc[path], was.short_m + paths.length_m[path]
        # The likeliest point on the arc lies between where the pace and the fix put the walker.
        short_m = pace_weight * (to_end_m - pace_m)
        short_m += (1 - pace_weight) * _dot(arcs.end_m[arc] - expected_m, arcs.direction[arc])
        short_m = min(max(short_m, 0.0), arcs.length_m[arc], to_end_m)
        now_m, walked_m = arcs.end_m[arc] - short_m * arcs.direction[arc], to_end_m - short_m
        cost = was.cost + _STOP_OR_START_COST * was_standing + paths.turning_cost[path]
        cost += ((walked_m - pace_m) / pace_spread_m) ** 2 / 2 + cost_per_m[arc] * walked_m
        cost += _DETOUR_COST_PER_M * (walked_m - _dot(now_m - was_m, steps.course[step]))
        if cost < _BEAM:
            cost += error_cost(expected_m - now_m, change_m)
            moves.append(_Move(cost, 2 * arc, short_m, path, before))


@compiled
def _search(arcs: Arcs, cost_per_m: Floats, steps: Steps) -> list[_Move]:
    """The moves of the likeliest route, last first."""
    off = 2 * len(arcs.line)
    best_move, paths = np.full(off + 1, -1), _no_paths()
    kept, beam_begins = [_Move(0.0, off, 0.0, 0, 0)], 0
    moves = kept[:0]
    for step in range(len(steps.fix_m)):
        moves.clear()
        for before in range(beam_begins, len(kept)):
            was = kept[before]
            stepped_off = was.cost + steps.off_way_cost[step]
            crossed_over = stepped_off + steps.leaving_cost[step]
            if was.state != off:
                moves.append(_Move(crossed_over, off, 0.0, 0, before))
                _add_moves_along(moves, was, before, arcs, cost_per_m, steps, step, paths)
                continue
            if step == 0:  # a walk is expected to begin on a way
                stepped_off, crossed_over = crossed_over, stepped_off
            moves.append(_Move(stepped_off, off, 0.0, 0, before))
            for arc in steps.near_arc[steps.first_near[step] : steps.first_near[step + 1]]:
                cost = crossed_over + error_cost(steps.fix_m[step] - arcs.end_m[arc], steps.error_m)
                moves.append(_Move(cost, 2 * arc, 0.0, 0, before))

        least, beam_begins = np.inf, len(kept)
        for at, move in enumerate(moves):
            least = min(least, move.cost)
            if best_move[move.state] < 0 or move.cost < moves[best_move[move.state]].cost:
                best_move[move.state] = at
        for at, move in enumerate(moves):
            if best_move[move.state] == at:
                best_move[move.state] = -1
                if move.cost < least + _BEAM or move.state == off:
                    kept.append(_Move(move.cost - least, move.state, move.short_m, move.path, move.before))

    chosen = [kept[beam_begins + np.argmin(np.array([move.cost for move in kept[beam_begins:]]))]]
    while len(chosen) < len(steps.fix_m):
        chosen.append(kept[chosen[-1].before])
    return chosen


@compiled
def likeliest_route(arcs: Arcs, cost_per_m: Floats, steps: Steps) -> tuple[Indices, Indices, Floats]:
    """The arcs that were walked, in order; the index among them at which each step ends; and how far short
    of that arc's end.

    A step that ends off the ways adds one `OFF_WAY`. `cost_per_m` is for walking each arc.
    """
    route, paths = [OFF_WAY][:0], _no_paths()
    ends_at, short_m = np.empty(len(steps.fix_m), np.intp), np.empty(len(steps.fix_m))
    moves = _search(arcs, cost_per_m, steps)[::-1]
    for step, move in enumerate(moves):
        if move.state == 2 * len(arcs.line):
            route.append(OFF_WAY)
        elif step == 0 or route[-1] == OFF_WAY:
            route.append(move.state >> 1)
        else:
            _find_paths(arcs, route[-1], steps, step, _spare_cost(moves[step - 1]), paths)
            path, at = move.path, len(route)
            while path > 0:
                route.insert(at, paths.last_arc[path])
                path = paths.parent[path]
        ends_at[step], short_m[step] = len(route) - 1, move.short_m
    return np.array(route), ends_at, short_m
