"""Predictions a second from Python, on one thread. The status is 1 if a Forecaster misses its target."""

import sys
import time
from collections.abc import Callable

import collcast

TARGET = 10_000
COLLECTIVES = ("all_reduce", "all_gather", "reduce_scatter", "broadcast", "alltoall")


def per_second(predict: Callable[[int], int], calls: int) -> float:
    """By CPU time, which counts every thread and is not upset by other work on the machine."""
    start = time.process_time()
    rows = sum(predict(call) for call in range(calls))
    return rows / (time.process_time() - start)


def size_of(call: int) -> int:
    return (1024 << call % 21) + 512 * call  # no two alike


def forecaster_rate(nodes: int) -> float:
    job = collcast.Forecaster(cluster="dgx-h100", nodes=nodes)
    return per_second(lambda call: job.predict(COLLECTIVES[call % 5], size_of(call))["time_us"] > 0, 50_000)


def command_rate(sizes: int) -> float:
    def predict(call: int) -> int:
        listed = [size_of(call * sizes + index) for index in range(sizes)]
        return len(collcast.predict(COLLECTIVES[call % 5], cluster="dgx-h100", nodes=16, sizes=listed))

    return per_second(predict, 50)


def main() -> int:
    rates = {nodes: forecaster_rate(nodes) for nodes in (16, 1024)}
    for nodes, rate in rates.items():
        verdict = "met" if rate >= TARGET else "MISSED"
        print(f"Forecaster.predict, {8 * nodes} GPUs: {rate:,.0f} a second; the target of {TARGET:,} is {verdict}")
    for sizes in (1, 1000):
        print(f"collcast.predict, 128 GPUs, {sizes} sizes a call: {command_rate(sizes):,.0f} a second")
    return 0 if min(rates.values()) >= TARGET else 1


if __name__ == "__main__":
    sys.exit(main())
