"""How the clusters split from one level to the next."""

import numpy as np

from viewfuse.report.content import Content
from viewfuse.report.plot import Pick, Plot, plain, rows_axis, titled


def splits(content: Content) -> Plot:
    """Draw a row for each level, in which each cluster lies under the one that it came from."""
    codes = np.column_stack([level.values for level in content.levels])
    codes = codes[(codes >= 0).all(axis=1)]
    codes = codes[np.lexsort(codes.T[::-1])]
    traces, names = [], []
    for row, (level, column) in enumerate(zip(content.levels, codes.T, strict=True)):
        starts = np.flatnonzero(np.diff(column, prepend=-1))
        clusters, sizes = column[starts], np.diff(starts, append=len(column))
        titles = level.categories or []
        names.append(f"{len(titles)}{' (chosen)' * (level is content.clusters)}")
        traces.append(
            {
                "type": "bar",
                "orientation": "h",
                "base": starts,
                "x": sizes,
                "y": np.full(len(starts), row),
                "width": 0.86,
                "marker": {
                    "color": [level.colours[cluster] for cluster in clusters],
                    "line": {"color": "white", "width": 1.5},
                },
                "text": [str(cluster) for cluster in clusters],
                "textposition": "inside",
                "insidetextanchor": "middle",
                "textangle": 0,
                "textfont": {"color": "white", "size": 14, "weight": "bold"},
                "hovertext": [
                    f"cluster {plain(titles[cluster], 40)}<br>{size:,} samples"
                    for cluster, size in zip(clusters, sizes, strict=True)
                ],
                "hoverinfo": "text",
                "customdata": [(level.key, cluster) for cluster in clusters.tolist()],
            }
        )
    layout = {
        "height": 70 + 46 * len(names),
        "margin": {"r": 24},
        "barmode": "overlay",
        "showlegend": False,
        "uniformtext": {"mode": "hide", "minsize": 12},
        "xaxis": titled("samples", range=[0, len(codes)], showgrid=False),
        "yaxis": titled("clusters", **rows_axis(names)),
    }
    picks: list[Pick] = [(level.key, None) for level in content.levels]
    return Plot("How the clusters split from level to level", traces, layout, picks={"y": picks})
