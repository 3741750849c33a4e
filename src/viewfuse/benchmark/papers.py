"""What the two papers did and reported. Scores are in percent, in the order of `SCORES`."""

from typing import Any

SCORES = {
    "thcrl": ("acc", "nmi", "purity"),
    "moriran": ("acc", "nmi", "ari"),
    "classification": ("acc", "precision", "f_score"),
}

# THCRL's Tables 2 and 3, and MORI-RAN's Table II.
CLUSTERING = {
    "thcrl": {
        "Synthetic3d": (98.83, 93.95, 98.83),
        "LandUse-3v": (29.43, 34.97, 31.00),
        "Hdigit": (99.70, 99.03, 99.70),
        "BRCA": (63.32, 38.20, 66.08),
        "OutScene": (74.74, 59.10, 74.74),
        "MNIST-3v": (99.09, 97.18, 99.09),
    },
    "moriran": {
        "LandUse-2v": (28.60, 33.95, 14.22),
        "Scene-15": (43.80, 43.81, 25.44),
        "NoisyMNIST": (95.22, 89.28, 89.83),
        "Caltech101-20": (65.73, 67.19, 54.61),
    },
}

# MORI-RAN's Table III.
CLASSIFICATION = {
    "LandUse-2v": (71.74, 70.21, 69.83),
    "Scene-15": (78.80, 75.84, 75.13),
    "NoisyMNIST": (97.53, 93.15, 90.76),
    "Caltech101-20": (88.35, 85.61, 84.57),
}

# Each row of THCRL's Table 4 and MORI-RAN's Table IV, after the whole method: its settings and its scores.
ABLATIONS: dict[str, dict[str, tuple[dict[str, Any], dict[str, tuple[float, ...]]]]] = {
    "thcrl": {
        "without DSHF": (
            {"fusion": "concat"},
            {
                "Synthetic3d": (95.83, 83.52, 95.83),
                "LandUse-3v": (26.90, 32.37, 28.33),
                "Hdigit": (97.33, 92.88, 97.33),
                "BRCA": (60.80, 32.95, 63.32),
                "OutScene": (68.49, 55.02, 68.49),
                "MNIST-3v": (98.97, 96.92, 98.97),
            },
        ),
        "without AKCL": (
            {"akcl_weight": 0.0},
            {
                "Synthetic3d": (96.33, 86.25, 96.33),
                "LandUse-3v": (19.38, 25.62, 23.48),
                "Hdigit": (69.91, 50.49, 69.91),
                "BRCA": (37.44, 9.58, 50.75),
                "OutScene": (40.29, 27.93, 42.67),
                "MNIST-3v": (45.76, 51.55, 52.79),
            },
        ),
    },
    "moriran": {
        "instance only, symmetric": (
            {"class_weight": 0.0, "asymmetric_instance": False},
            {"NoisyMNIST": (88.12, 85.64, 85.64)},
        ),
        "instance only, asymmetric": ({"class_weight": 0.0}, {"NoisyMNIST": (90.47, 87.33, 85.70)}),
        "class only, symmetric": ({"instance_weight": 0.0}, {"NoisyMNIST": (36.10, 35.92, 17.53)}),
        "class only, asymmetric": (
            {"instance_weight": 0.0, "asymmetric_class": True},
            {"NoisyMNIST": (32.48, 28.90, 10.14)},
        ),
        "both, symmetric": ({"asymmetric_instance": False}, {"NoisyMNIST": (91.00, 86.59, 86.59)}),
    },
}

# Our reading of how Table III came about. The paper trains without labels.
FINE_TUNED = "supervised fine-tuning (our reading)"

# The axes of THCRL's Figure 4.
SWEEP = {
    "akcl_weight": (0.001, 0.01, 0.1, 1.0, 10.0, 100.0, 1000.0),
    "temperature": (0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8),
}

# The methods that each experiment is about, and the sets on which their papers ran it.
EXPERIMENTS: dict[str, dict[str, tuple[str, ...]]] = {
    "clustering": {method: tuple(sets) for method, sets in CLUSTERING.items()},
    "classification": {"moriran": tuple(CLASSIFICATION)},
    "ablation": {"thcrl": tuple(CLUSTERING["thcrl"]), "moriran": ("NoisyMNIST",)},
    "epochs": {"thcrl": ("Hdigit",), "moriran": ("NoisyMNIST",)},
    "sweep": {"thcrl": ("Hdigit",)},
}


def protocol(experiment: str, method: str, dataset: str, compact: bool) -> dict[str, Any]:
    """Return the settings in which a paper's experiment departs from the method's defaults."""
    settings: dict[str, Any] = {}
    if experiment == "sweep":
        settings["reconstruction"] = "sum"  # which puts λ on the printed scale
    if method == "moriran":
        if experiment == "classification" and not compact:
            settings["epochs"] = 90
        if dataset == "NoisyMNIST" and not compact:
            settings["code_width"] = 288
    return settings


def ablated(method: str, variant: str) -> dict[str, Any]:
    """Return the settings that the name of an ablation's row stands for."""
    return ABLATIONS.get(method, {}).get(variant, ({},))[0]


def published(experiment: str, method: str, variant: str, dataset: str) -> dict[str, float]:
    """Return the scores that the method's paper gives for this row, if it gives any."""
    if (experiment, method) == ("classification", "moriran"):
        return dict(zip(SCORES[experiment], CLASSIFICATION.get(dataset, ()), strict=False))
    if experiment not in ("clustering", "ablation") or method not in CLUSTERING:
        return {}
    table = ABLATIONS[method][variant][1] if variant else CLUSTERING[method]
    return dict(zip(SCORES[method], table.get(dataset, ()), strict=False))
