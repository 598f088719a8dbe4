"""How does the bandwidth of a large all-reduce hold up as a job grows, with four NICs a node or eight?"""

import pandas

import collcast

ours = collcast.Cluster("dgx-h100", oversubscription=2)
rows = []
for nics in (4, 8):
    for nodes in (2, 8, 32, 128, 512):
        job = collcast.Forecaster(cluster=ours, nodes=nodes, nics=nics)
        rows.append({"nics": nics, "nodes": nodes, **job.predict("all_reduce", "1G")})

print("Bus bandwidth in GB/s")
print(pandas.DataFrame(rows).pivot(index="nodes", columns="nics", values="busbw_gbs").round())
