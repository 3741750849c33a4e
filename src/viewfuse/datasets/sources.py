"""Where each public file comes from: an address pinned to a commit, and its hash where that is known."""

from typing import NamedTuple
from urllib.parse import quote


class Source(NamedTuple):
    """A file's address and SHA-256."""

    url: str
    sha256: str | None


_COMMITS = {
    "ChuanbinZhang/Multi-view-datasets": "03ead31e6538322e4e0701c3c28a01595c1a015d",
    "scutbioinformatics/CELT": "3a66b240d7957e7b6dfbe52ba26d0f41f55255a7",
    "Machinelearning20/Incomplete-MVC": "df8983a4bfc29785d7f5e1cb93019cc193979240",
    "Guanzhou-Ke/mori-ran": "adff417bb1d69fd49dd5ac3b29020d2aca1b0d00",
    "UeharaSetsuYu/Multi-view-Datasets": "03e5a826bd0659e1e5dab71864c81b589fe12f05",
    "Aparajita-K/NormS": "7bd56850769b2b486bc9133328145bc32df2960e",
    "muyu-sg/IMPRL": "36e41a4fa989d52efb26f2776bfbbadb1153030f",
    "haonanxin/SimMTC_code": "c5f129c09f841a7b2f196453dfeb371e6082ffe5",
    "cswanghao/gbs": "7447079c82efb1f5a50acc8a647c7136d840d3bb",
    "zskong/Multi-view-data": "7e06a445cc6867cf1c6574b0d49e461eceac404a",
}


def _github(repository: str, path: str, sha256: str | None = None) -> Source:
    return Source(
        f"https://raw.githubusercontent.com/{repository}/{_COMMITS[repository]}/{quote(path)}", sha256
    )


# The keys are the files' places in the folder that VIEWFUSE_DATA names, and in the cache.
SOURCES = {
    "100Leaves.mat": _github(
        "ChuanbinZhang/Multi-view-datasets",
        "100Leaves.mat",
        "4af6d9f6588a720df763580d273dc08014476ac5f64570b0bada8b63b9952f45",
    ),
    "BDGP.mat": _github(
        "scutbioinformatics/CELT",
        "BDGP.mat",
        "dd53d29ad7cfd3adf4caf5203f51387b97981d60cd427798acfe1f2481363e11",
    ),
    "Cora.mat": _github(
        "ChuanbinZhang/Multi-view-datasets",
        "Cora.mat",
        "6c7ad492ef75f94035eec3bb374cd12c1f56e26db6b7ebcbf873e5863686336f",
    ),
    "Handwritten.mat": _github(
        "ChuanbinZhang/Multi-view-datasets",
        "Handwritten.mat",
        "6092a69891afa22785bffd5a4348f52d49a764aa5d40751ec2c4dc0f6ed48a44",
    ),
    "Hdigit.mat": _github(
        "Machinelearning20/Incomplete-MVC",
        "data/Hdigit.mat",
        "794cc56da5452ace0908e11dfdfb499ab418f8736f711245c474c8df44a01375",
    ),
    "LandUse-21.mat": _github(
        "Guanzhou-Ke/mori-ran",
        "src/data/processed/LandUse-21.mat",
        "6441fc42e84a83729e5a6436f4c1544dcc3fe115558458495b165677a732b67f",
    ),
    "MSRC-v5.mat": _github(
        "ChuanbinZhang/Multi-view-datasets",
        "MSRC-v5.mat",
        "3b3adfad0b4e484cef1c1ecd64ec887ddde9f7655ed638e2fee1f047ae2c9ff0",
    ),
    "NGs.mat": _github(
        "UeharaSetsuYu/Multi-view-Datasets",
        "NGs.mat",
        "ff9d26b2b19038e4a5742ccb44a7eaff55ce1226f41c90d95d6ac88b47a22ec2",
    ),
    "Prokaryotic.mat": _github(
        "ChuanbinZhang/Multi-view-datasets",
        "Prokaryotic.mat",
        "20471598a8c819fb35e94f102cda4300a3b4f2cd185d3cbe0ea06e0349a7ed7c",
    ),
    "Scene-15.mat": _github(
        "Guanzhou-Ke/mori-ran",
        "src/data/processed/Scene-15.mat",
        "ec33b5e1f53eea04ccacc8b7bdfc6091ed490b04214eb41fd83c05a0a173221f",
    ),
    "brca/RPPA398": _github(
        "Aparajita-K/NormS",
        "DataSets/BRCA/RPPA398",
        "d9374459a7f8cd7f03d9a13df9199bc2e3a2d5957cf3f6e9a31ef08937230535",
    ),
    "brca/TCGA Subtype Labels398": _github(
        "Aparajita-K/NormS",
        "DataSets/BRCA/TCGA Subtype Labels398",
        "41dc581aea026fe878950fb7abc3946384374998c8f9b1a61299e02697c90afb",
    ),
    "brca/miRNA398": _github(
        "Aparajita-K/NormS",
        "DataSets/BRCA/miRNA398",
        "1bd98788c76832b11dd414332608691b8487c757ea7baf8d357e8703e08f29dd",
    ),
    "layouts/X1X2X3_truth_synth3views.mat": _github(
        "scutbioinformatics/CELT",
        "code_coregspectral/synth3views_2clusters.mat",
        "b102a097e82edfe6dbaea7cc21dd0e0e90cdcf35a75ae32ad7afebc973ec617f",
    ),
    "layouts/Yrow_WebKB.mat": _github(
        "muyu-sg/IMPRL", "data/WebKB.mat", "b686b5a171bc8369fc55b3265a0f5378f2c1c0018108d2f34a8c96bc0183dd70"
    ),
    "layouts/labels_from0_MNIST_mv.mat": _github(
        "haonanxin/SimMTC_code",
        "data/MNIST_mv.mat",
        "082a8f158129793e0cfb046577950e289284304d204a736c5c6dbc84c5a8ee8a",
    ),
    "layouts/truelabel_cell_ToyData.mat": _github(
        "cswanghao/gbs",
        "Dataset/ToyData.mat",
        "86065cf1a43c437524c92124f195a1c67e051d17ccd68cca6282a9360023462c",
    ),
    "layouts/truelabel_cell_WebKB.mat": _github(
        "cswanghao/gbs",
        "Dataset/WebKB.mat",
        "dda84f719e55a0010635df20c009e899f5dd1893682060762efeecb91cfeb36a",
    ),
    "layouts/v73_synthetic_data.mat": _github(
        "zskong/Multi-view-data",
        "Algorithm/large-scale/10.FMVACC(22NIPS)/NeurIPS22-FMVACC-main/datasets/synthetic_data.mat",
        "05e3bb5dbbb3e220cb9564634c5f9e1f0ca793d41e265584d4aa9f66f66d0216",
    ),
    "synthetic3d.mat": _github(
        "UeharaSetsuYu/Multi-view-Datasets",
        "synthetic3d.mat",
        "f5ebb44be9d98550877622b2f6eb4b70ff3dc9a1de3c3797bf3fad9ebb40ba9b",
    ),
    "OutdoorScene.mat": _github("ChuanbinZhang/Multi-view-datasets", "OutdoorScene.mat"),
    "Caltech101-20.mat": _github("Guanzhou-Ke/mori-ran", "src/data/processed/Caltech101-20.mat"),
    "brca/mDNA398": _github("Aparajita-K/NormS", "DataSets/BRCA/mDNA398"),
    "brca/RNA398": _github("Aparajita-K/NormS", "DataSets/BRCA/RNA398"),
    "mnist.npz": Source(
        "https://storage.googleapis.com/tensorflow/tf-keras-datasets/mnist.npz",
        "731c5ac602752760c8e48fbffcf8c3b850d9dc2a2aedcf2cc48468fc17b673d1",
    ),
}
