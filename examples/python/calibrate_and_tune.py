"""Judge a log, fit the model to it, and tune a larger job on the fitted cluster. The example log is simulated."""

import tempfile
from pathlib import Path

import collcast

log = Path(__file__).parent.parent / "all_reduce-dgx-h100.log"
print("The run is", collcast.validate(log, cluster="dgx-h100")["runs"][0]["verdict"])

with tempfile.TemporaryDirectory() as folder:
    ours = Path(folder, "ours.json")
    collcast.calibrate(log, cluster="dgx-h100", output=ours)
    tuned = collcast.tune("all_reduce", cluster=ours, nodes=16, b="64K", e="256M", f=8).to_pandas()

tuned["speedup"] = tuned.stock_time_us / tuned.time_us
print(tuned[["size_bytes", "algorithm", "protocol", "channels", "speedup"]].round(2))
