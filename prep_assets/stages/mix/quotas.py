"""How many tokens each domain gives, and each cell of a domain. This is arithmetic on totals only."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from prep_assets.config.training import Mix, ShareRange
from prep_assets.errors import PrepError

Floats = NDArray[np.float64]
OTHER, CODE = "other", "code"


class Cell(NamedTuple):
    """Documents that all targets treat alike. Without targets a domain is one cell."""

    domain: str
    language: str = OTHER
    length: int = 0
    """The index of the length class."""
    site: str = ""
    """Set only for a site that is large enough to reach its cap."""


class Supply(NamedTuple):
    tokens: int
    held_out: int
    """The validation documents among them, which are never repeated."""

    def within(self, epochs: float) -> float:
        return self.tokens + (self.tokens - self.held_out) * (epochs - 1)


def _largest(holds: Callable[[float], bool], above: float) -> float:
    """The largest number that something holds for, given that it holds for all smaller ones."""
    low, high = 0.0, above
    for _ in range(100):
        middle = (low + high) / 2
        low, high = (middle, high) if holds(middle) else (low, middle)
    return low


def fill(total: float, weights: Floats, least: Floats, most: Floats) -> Floats:
    """Split a total in proportion to the weights, as far as the bounds allow."""
    above = float((most / np.maximum(weights, 1e-12)).max(initial=0, where=weights > 0))
    rate = _largest(lambda rate: np.clip(rate * weights, least, most).sum() <= total, above)
    return np.clip(rate * weights, least, most)


def _capped(room: Floats, is_site: NDArray[np.bool_], cap: float) -> float:
    """The most that a domain can give while no site passes its cap."""
    return _largest(
        lambda total: np.where(is_site, np.minimum(room, cap * total), room).sum() >= total, room.sum()
    )


def domain_quotas(supply: Mapping[Cell, Supply], mix: Mix) -> dict[str, int]:
    domains = sorted({*(cell.domain for cell in supply), *(mix.shares or ())})
    unlisted = ShareRange() if mix.shares is None else ShareRange(min=0, max=0)
    ranges = [(mix.shares or {}).get(domain, unlisted) for domain in domains]
    least, most = np.array([share.min for share in ranges]), np.array([share.max for share in ranges])

    def available(domain: str, epochs: float) -> float:
        by_site: dict[str, float] = {}
        for cell, own in supply.items():
            if cell.domain == domain:
                by_site[cell.site] = by_site.get(cell.site, 0) + own.within(epochs)
        room, is_site = np.array([*by_site.values()]), np.array([site != "" for site in by_site], bool)
        return round(_capped(room, is_site, mix.max_site_share or 1), 3)

    once = np.array([available(domain, 1) for domain in domains])
    room = np.array([available(domain, mix.max_epochs) for domain in domains])

    def fits(total: float, room: Floats = room) -> bool:
        return bool(
            (least * total <= room).all() and np.minimum(most * total, room).sum() >= total * (1 - 1e-6)
        )

    largest = int(_largest(fits, room.sum()) + 1e-3)
    # With neither a total nor shares, nothing falls short, so nothing is repeated.
    total = mix.total_tokens or (largest if mix.shares else int(once.sum()))
    if total > largest or not total:
        needs = {
            domain: (own, share * total) for domain, own, share in zip(domains, room, least, strict=True)
        }
        raise PrepError(_shortfall(total, largest, needs, mix))
    # Repeat only what must be repeated.
    floor = least * total
    ceiling = np.minimum(most * total, np.maximum(once, floor))
    if ceiling.sum() < total - 1:
        floor, ceiling = ceiling, np.minimum(most * total, room)
    return dict(zip(domains, fill(total, once, floor, ceiling).round().astype(int).tolist(), strict=True))


def _shortfall(total: int, largest: int, needs: Mapping[str, tuple[float, float]], mix: Mix) -> str:
    lines = [
        f"  {domain}: {room:,.0f} tokens available" + (f", {need:,.0f} needed" if need > room else "")
        for domain, (room, need) in needs.items()
    ]
    limits = f"max_epochs {mix.max_epochs:g}" + (
        f", max_site_share {mix.max_site_share:g}" if mix.max_site_share else ""
    )
    if not largest:
        head = "mix: no mix is possible, since no text is left of a domain that it needs"
        return "\n".join([f"{head} ({limits}).", *lines, "`prep status` shows what was dropped, and why."])
    advice = f"A total of {largest:,} would fit. Or change `mix.shares`, or raise `mix.max_epochs`."
    return "\n".join(
        [f"mix.total_tokens: {total:,} is more than the data can give ({limits}).", *lines, advice]
    )


def cell_quotas(supply: Mapping[Cell, Supply], quotas: Mapping[str, int], mix: Mix) -> dict[Cell, int]:
    """Spread each domain's quota over its cells, by iterative proportional fitting to the targets.

    Domain quotas and site caps hold exactly. Language and length targets are met as far as those allow.
    """
    cells = sorted(supply)
    weights = np.array([supply[cell].tokens for cell in cells], np.float64)
    room = np.array([supply[cell].within(mix.max_epochs) for cell in cells])
    domains, sites = np.array([cell.domain for cell in cells]), np.array([cell.site for cell in cells])
    is_prose = np.array([cell.language != CODE for cell in cells])
    targets: list[tuple[Sequence[object], NDArray[np.bool_], Sequence[tuple[object, float]]]] = [
        ([cell.language for cell in cells], is_prose, list(mix.languages.items())),
        ([cell.length for cell in cells], np.ones_like(is_prose), list(enumerate(mix.lengths.values()))),
    ]
    taken = np.zeros(len(cells))
    for _ in range(200 if mix.languages or mix.lengths else 1):
        before = taken.copy()
        for domain, quota in quotas.items():
            own = domains == domain
            taken[own] = _fill_domain(quota, weights[own], room[own], sites[own], mix.max_site_share or 1)
        if np.abs(taken - before).max(initial=0) < 1:
            break
        for labels, counted, shares in targets:
            weights[counted] *= _correction(np.array(labels)[counted], taken[counted], shares)
    return dict(zip(cells, taken.round().astype(int).tolist(), strict=True))


def sites_near_cap(wanted: Mapping[Cell, int], quotas: Mapping[str, int], mix: Mix) -> dict[str, list[str]]:
    by_site: Counter[tuple[str, str]] = Counter()
    for cell, tokens in wanted.items():
        by_site[cell.domain, cell.site] += tokens
    near: dict[str, list[str]] = {}
    for (domain, site), tokens in sorted(by_site.items()):
        if site and tokens >= 0.7 * quotas[domain] * (mix.max_site_share or 1):
            near.setdefault(domain, []).append(site)
    return near


def make_up_rounding(
    supply: Mapping[Cell, Supply],
    quotas: Mapping[str, int],
    wanted: Mapping[Cell, int],
    taken: Mapping[Cell, int],
    mix: Mix,
) -> dict[Cell, int]:
    """Each cell ends a part of a document from its quota. A new quota for one cell of a domain makes up for all."""
    changed = {}
    for domain, quota in quotas.items():
        cells = [cell for cell in wanted if cell.domain == domain]
        missing = quota - sum(taken[cell] for cell in cells)
        by_site = {cell.site: sum(taken[own] for own in cells if own.site == cell.site) for cell in cells}
        able = [
            cell
            for cell in cells
            if 0 <= taken[cell] + missing <= supply[cell].within(mix.max_epochs)
            and (not cell.site or by_site[cell.site] + missing <= quota * (mix.max_site_share or 1))
        ]
        if len(cells) > 1 and missing and able:
            largest = max(able, key=wanted.__getitem__)
            changed[largest] = taken[largest] + missing
    return changed


def _fill_domain(quota: int, weights: Floats, room: Floats, sites: NDArray[np.str_], cap: float) -> Floats:
    room, nothing = room.copy(), np.zeros_like(room)
    for site in set(sites) - {""}:
        own = sites == site
        room[own] = fill(cap * quota, weights[own], nothing[own], room[own])
    return fill(quota, weights, nothing, room)


def _correction(labels: NDArray[np.generic], taken: Floats, shares: Sequence[tuple[object, float]]) -> Floats:
    """What to multiply each cell's weight by, for its label to move towards its share."""
    factors, rest = np.ones(taken.size), np.ones(taken.size, bool)
    groups = [(labels == label, share) for label, share in shares]
    for own, _ in groups:
        rest &= ~own
    for own, share in [*groups, (rest, 1 - sum(share for _, share in shares))]:
        # Bounded, so that a target out of reach does not send the weights to zero or infinity at once.
        factors[own] = np.clip(share * taken.sum() / max(taken[own].sum(), 1), 0.9, 1.1) if shares else 1
    return factors
