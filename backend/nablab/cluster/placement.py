"""Which worker a run goes to, and when it should go to another."""

from collections.abc import Iterable

from nablab.cluster.link import Link, Tenant

_WORTHWHILE = 0.25  # of a core's load


def least_busy(links: Iterable[Link], need: int, mover: Tenant | None = None) -> Link | None:
    """Of those with so many bytes free, leaving out what a run that is to move takes."""

    def others(link: Link) -> list[Tenant]:
        return [seat for seat in tuple(link.seats) if seat is not mover]

    def crowding(link: Link) -> tuple[float, int]:
        seats = others(link)
        return (sum(seat.load for seat in seats) + 1) / link.place.cores, len(seats)

    roomy = [link for link in links if sum(s.size for s in others(link)) + need <= link.memory]
    return min(roomy, key=crowding, default=None)


def better_elsewhere(seat: Tenant, here: Link, links: Iterable[Link]) -> bool:
    """Whether its worker has more to do than it can, and the move would even things out."""
    before = _load(here) / here.place.cores
    if before <= 1 or (there := least_busy(links, seat.size, seat)) is None or there is here:
        return False
    return (_load(there) + seat.load) / there.place.cores <= before - _WORTHWHILE


def _load(link: Link) -> float:
    return sum(seat.load for seat in tuple(link.seats))
