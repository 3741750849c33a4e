"""The public data sets that the benchmark knows by name. Their labels are the work of those credited."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Dataset:
    """How to read one set.

    Attributes
    ----------
    credit : str
    files : tuple of str
        Keys of ``SOURCES``. None at all means that the set is not to be had.
    labels : str or None
        The file of labels, if they are not in ``files``.
    widths : tuple of int
        Keep only the views with these numbers of features. By default, all.
    noisy_digits : bool
        The file is MNIST, from which the views are made.
    """

    credit: str
    files: tuple[str, ...]
    labels: str | None = None
    widths: tuple[int, ...] = ()
    noisy_digits: bool = False


_BRCA = "TCGA 2012; prepared by Khan and Maji"
_BRCA_LABELS = "brca/TCGA Subtype Labels398"

CATALOGUE = {
    "Synthetic3d": Dataset("Kumar, Rai and Daumé 2011", ("synthetic3d.mat",)),
    "LandUse-3v": Dataset("Yang and Newsam 2010", ("LandUse-21.mat",)),
    "Hdigit": Dataset("MNIST (LeCun et al. 1998) and USPS (Hull 1994)", ("Hdigit.mat",)),
    "BRCA": Dataset(_BRCA, ("brca/mDNA398", "brca/RNA398", "brca/miRNA398", "brca/RPPA398"), _BRCA_LABELS),
    "OutScene": Dataset("as published in ChuanbinZhang/Multi-view-datasets", ("OutdoorScene.mat",)),
    "MNIST-3v": Dataset("LeCun et al. 1998", ()),
    "LandUse-2v": Dataset("Yang and Newsam 2010", ("LandUse-21.mat",), widths=(59, 40)),
    "Scene-15": Dataset("Fei-Fei and Perona 2005; Lazebnik et al. 2006", ("Scene-15.mat",), widths=(20, 59)),
    "NoisyMNIST": Dataset("LeCun et al. 1998; recipe of Wang et al. 2015", ("mnist.npz",), noisy_digits=True),
    "Caltech101-20": Dataset(
        "as published in Guanzhou-Ke/mori-ran", ("Caltech101-20.mat",), widths=(1984, 512)
    ),
    "Handwritten": Dataset("van Breukelen, Duin et al. 1998", ("Handwritten.mat",)),
    "100Leaves": Dataset("Mallah, Cope and Orwell 2013", ("100Leaves.mat",)),
    "MSRC-v5": Dataset("Winn and Jojic 2005", ("MSRC-v5.mat",)),
    "NGs": Dataset("Lang 1995; Hussain, Bisson and Grimal 2010", ("NGs.mat",)),
    "Prokaryotic": Dataset("Brbić et al. 2016", ("Prokaryotic.mat",)),
    "Cora": Dataset("McCallum et al. 2000", ("Cora.mat",)),
    "BDGP": Dataset("Cai et al. 2012", ("BDGP.mat",)),
    "BRCA-2v": Dataset(_BRCA, ("brca/miRNA398", "brca/RPPA398"), _BRCA_LABELS),
    "WebKB-IMPRL": Dataset("as published in muyu-sg/IMPRL", ("layouts/Yrow_WebKB.mat",)),
    "WebKB-GBS": Dataset("as published in cswanghao/gbs", ("layouts/truelabel_cell_WebKB.mat",)),
    "Toy-GBS": Dataset("as published in cswanghao/gbs", ("layouts/truelabel_cell_ToyData.mat",)),
    "MNIST-SimMTC": Dataset("as published in haonanxin/SimMTC_code", ("layouts/labels_from0_MNIST_mv.mat",)),
    "Synthetic-CELT": Dataset(
        "as published in scutbioinformatics/CELT", ("layouts/X1X2X3_truth_synth3views.mat",)
    ),
    "Synthetic-FMVACC": Dataset(
        "as published in zskong/Multi-view-data", ("layouts/v73_synthetic_data.mat",)
    ),
}
