"""Define a family, have it proved, and see it ranked and tuned beside NCCL's."""

from collections.abc import Iterator

import collcast
from collcast import Send, Stage


@collcast.family("all_gather", width=[2, 4, 8])
def grid(ranks: int, width: int) -> Iterator[Stage]:
    """The ranks form rows. Each sends its block straight along its column, and then that column along its row."""
    if ranks % width or ranks == width:
        raise collcast.Unsuitable(f"{ranks} ranks do not make several rows of {width}")

    def column(rank: int) -> range:
        return range(rank % width, ranks, width)

    def row(rank: int) -> range:
        return range(rank - rank % width, rank - rank % width + width)

    yield Stage(lambda rank, _: [Send(peer, rank) for peer in column(rank) if peer != rank], name="columns")
    yield Stage(lambda rank, _: [Send(peer, column(rank)) for peer in row(rank) if peer != rank], name="rows")


print(f"Proved {grid.check(ranks=range(2, 25))} cases of {grid}")

ours = collcast.Cluster("dgx-h100", nodes=4)
ranking = collcast.compare("all_gather", cluster=ours, sizes="1M", families=[grid]).to_pandas()
print(ranking[["algorithm", "protocol", "time_us", "speedup"]].head(6).round(2))

tuned = collcast.tune("all_gather", cluster=ours, sizes=["8K", "1M", "1G"], target="any", families=[grid]).to_pandas()
print(tuned[["size_bytes", "algorithm", "time_us", "stock_time_us"]].round(1))
