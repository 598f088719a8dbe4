import unittest
from collections.abc import Iterator
from typing import Any

import collcast
from collcast import Send, Stage

JOB: dict[str, Any] = {"cluster": "dgx-h100", "nodes": 2}


@collcast.family("all_gather")
def circle(ranks: int) -> Iterator[Stage]:
    yield Stage(lambda rank, i: Send((rank + 1) % ranks, (rank - i) % ranks), rounds=ranks - 1)


def swaps(distance: int) -> Stage:
    return Stage(lambda rank, _: Send(rank ^ distance, add=True))


@collcast.family("all_reduce", first=["near", "far"])
def doubling(ranks: int, first: str) -> Iterator[Stage]:
    if ranks & (ranks - 1):
        raise collcast.Unsuitable("it needs a power of two")
    distances = [1 << bit for bit in range(ranks.bit_length() - 1)]
    yield from map(swaps, distances if first == "near" else distances[::-1])


def time_of(collective: str, algorithm: Any, size: str, **more: Any) -> float:
    flags = JOB | {"protocol": "simple", "channels": 4} | more
    return float(collcast.predict(collective, algorithm=algorithm, sizes=size, **flags)[0]["time_us"])


class Families(unittest.TestCase):
    def test_times_are_those_of_the_same_algorithm_built_in(self) -> None:
        twins = [
            ("all_gather", "circle", "k-ring:group=1"),
            ("reduce_scatter", "circle", "k-ring:group=1"),
            ("all_reduce", "circle", "k-ring:group=1"),
            ("all_reduce", "doubling:first=near", "recursive-multiplying:radix=2"),
        ]
        for collective, own, built_in in twins:
            for size in ("16K", "16M"):
                for engine in ("model", "sim"):
                    with self.subTest(collective=collective, own=own, size=size, engine=engine):
                        ours = time_of(collective, own, size, families=[circle, doubling], engine=engine)
                        self.assertAlmostEqual(ours / time_of(collective, built_in, size, engine=engine), 1, delta=0.01)

    def test_the_model_sees_work_away_from_the_first_node(self) -> None:
        @collcast.family("broadcast")
        def relay(ranks: int) -> Iterator[Stage]:
            yield Stage(lambda rank, _: Send(ranks - 1) if rank == 0 else None)
            yield Stage(lambda rank, _: [Send(peer) for peer in range(1, rank)] if rank == ranks - 1 else None)

        # The last rank's NIC carries the data to six others: with nothing but bandwidth, seven times one message.
        job = {"nodes": 8, "gpus_per_node": 1, "cost_model": "alpha-beta"}
        one = time_of("broadcast", relay, "1G", **job | {"nodes": 2})
        for engine in ("model", "sim"):
            self.assertAlmostEqual(time_of("broadcast", relay, "1G", engine=engine, **job) / one, 7, delta=0.07)

    def test_it_joins_compare_only_where_it_is_given(self) -> None:
        names = {row["algorithm"] for row in collcast.compare("all_reduce", sizes="1M", families=[circle], **JOB)}
        self.assertLessEqual({"circle", "ring", "tree"}, names)
        self.assertNotIn("circle", {row["algorithm"] for row in collcast.compare("all_reduce", sizes="1M", **JOB)})
        odd = collcast.compare("all_reduce", cluster="dgx-h100", nodes=3, sizes="1M", families=[doubling])
        self.assertIn({"algorithm": "doubling", "protocol": None, "reason": "it needs a power of two"}, odd["excluded"])

    def test_tune_finds_it_where_it_is_best(self) -> None:
        @collcast.family("all_gather")
        def rails(ranks: int) -> Iterator[Stage]:
            yield Stage(lambda rank, _: [Send(peer, rank) for peer in range(rank % 8, ranks, 8) if peer != rank])
            node = [[peer for peer in range(rank & ~7, (rank | 7) + 1) if peer != rank] for rank in range(ranks)]
            yield Stage(lambda rank, _: [Send(peer, range(rank % 8, ranks, 8)) for peer in node[rank]])

        search = {"target": "any", "strategy": "exhaustive", "max_configurations": 1, "sizes": "64K", **JOB}
        without, beside = collcast.tune("all_gather", **search), collcast.tune("all_gather", families=[rails], **search)
        self.assertGreater(beside["evaluations"], without["evaluations"])
        own = collcast.predict("all_gather", algorithm=rails, sizes="64K", **JOB)[0]["time_us"]
        self.assertLessEqual(beside[0]["time_us"], min(own, without[0]["time_us"]))
        with self.assertRaisesRegex(collcast.InputError, 'target="any"'):
            collcast.tune("all_gather", families=[rails], **JOB)

    def test_check_counts_what_it_proves(self) -> None:
        self.assertEqual(circle.check(ranks=range(2, 10)), 8 * 3)
        self.assertEqual(doubling.check(ranks=range(2, 10)), 3 * 2)
        with self.assertRaisesRegex(collcast.InputError, "serves none"):
            doubling.check(ranks=[3])

    def test_alltoall_lands_elsewhere(self) -> None:
        @collcast.family("alltoall")
        def shifts(ranks: int) -> Iterator[Stage]:
            yield Stage(lambda rank, i: Send((rank + i) % ranks, (rank + i) % ranks, into=ranks + rank), rounds=ranks)

        self.assertEqual(shifts.check(ranks=[2, 7]), 2)

    def test_a_wrong_family_gets_no_time(self) -> None:
        faults: list[tuple[str, Any, type[Exception], str]] = [
            ("all_gather", lambda rank, i: Send((rank + 1) % 16, rank), collcast.InputError, "wrong result"),
            ("all_reduce", lambda rank, i: Send(rank ^ 1, add=True), collcast.InputError, "wrong result"),
            ("all_gather", lambda rank, i: None, collcast.InputError, "wrong result"),
            ("all_gather", lambda rank, i: Send(rank + 1, rank), collcast.InputError, "sends to rank 16"),
            ("all_gather", lambda rank, i: Send(0, -1), collcast.InputError, "names block -1"),
            ("all_gather", lambda rank, i: Send(rank / 2), TypeError, "whole numbers"),
            ("all_gather", lambda rank, i: 5, TypeError, "collcast.Send"),
            ("all_gather", lambda rank, i: Send(1 // i), ZeroDivisionError, "zero"),
        ]
        for collective, sends, kind, message in faults:
            wrong = collcast.family(collective, name="wrong")(lambda _, sends=sends: [Stage(sends, rounds=15)])
            with self.assertRaisesRegex(kind, message):
                collcast.compare(collective, sizes="1M", families=[wrong], **JOB)
            with self.assertRaisesRegex(kind, message):
                collcast.tune(collective, sizes="1M", target="any", families=[wrong], **JOB)

    def test_names_and_settings_are_checked(self) -> None:
        with self.assertRaisesRegex(collcast.InputError, "built-in"):
            collcast.family("all_gather", name="Ring")(lambda _: [])
        with self.assertRaisesRegex(collcast.InputError, "doubling:first=near doubling:first=far"):
            time_of("all_reduce", "doubling:first=middle", "1M", families=[doubling])
        with self.assertRaisesRegex(collcast.InputError, "over the limit"):
            time_of("all_gather", circle, "1M", nodes=1024)
