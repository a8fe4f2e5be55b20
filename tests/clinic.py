"""A made-up table as a clinic would hold it."""

import numpy as np
import pandas as pd


def clinic(rows, seed=0):
    """A raw table with gaps. Only marker, which is skewed, site and stage say who is ill."""
    random = np.random.default_rng(seed)
    is_ill = random.random(rows) < 0.35
    site = np.where(
        random.random(rows) < 0.7 * is_ill, "west", random.choice(["north", "south"], rows)
    )
    stage = (random.normal(size=rows) + is_ill).round().clip(0, 2).astype(int)
    frame = pd.DataFrame(
        {
            "age": random.normal(55, 12, rows).round(1),
            "marker": np.exp(random.normal(size=rows) + 1.5 * is_ill),
            "site": pd.Series(site).mask(random.random(rows) < 0.05),
            "sex": random.choice(["female", "male"], rows),
            "stage": pd.Categorical.from_codes(stage, ["mild", "moderate", "grave"], ordered=True),
            "seen": pd.Timestamp("2020") + pd.to_timedelta(random.integers(0, 900, rows), "D"),
        }
    )
    return frame, np.where(is_ill, "ill", "healthy")
