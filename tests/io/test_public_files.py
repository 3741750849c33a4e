"""The public data sets have the shapes and classes that their authors state."""

import pytest

from viewfuse.io import read

SETS = {
    "Scene-15.mat": (4485, [20, 59, 40], 15),
    "BDGP.mat": (2500, [1750, 79], 5),
    "Cora.mat": (2708, [2708, 1433, 2706, 2706], 7),
    "Hdigit.mat": (10000, [784, 256], 10),
    "synthetic3d.mat": (600, [3, 3, 3], 3),
    "layouts/X1X2X3_truth_synth3views.mat": (1000, [2, 2, 2], 2),
    "layouts/Yrow_WebKB.mat": (203, [1703, 230, 230], 4),
    "layouts/fea_gt_sparse_transposed_NGs.mat": (500, [2000, 2000, 2000], 5),
    "layouts/labels_from0_MNIST_mv.mat": (2000, [30, 9, 9], 10),
    "layouts/named_views_mixed_orientation_Cora.mat": (2708, [2708, 1433, 2706, 2706], 7),
    "layouts/truelabel_cell_ToyData.mat": (200, [2, 2], 2),
    "layouts/truelabel_cell_WebKB.mat": (203, [1703, 230, 230], 4),
    "layouts/v73_synthetic_data.mat": (200, [2, 2], 4),
}


def summary(views):
    assert views.present.all()
    return len(views), [matrix.shape[1] for matrix in views.matrices.values()], len(set(views.labels))


@pytest.mark.parametrize("name", SETS)
def test_matlab_sets(data_dir, name):
    assert summary(read(data_dir / name)) == SETS[name]


def test_tables_written_by_r(data_dir):
    files = [data_dir / "brca" / name for name in ("miRNA398", "RPPA398", "TCGA Subtype Labels398")]
    assert summary(read(*files[:2], labels=files[2])) == (398, [278, 212], 4)


def test_breast(data_dir):
    files = sorted(data_dir.glob("breast/train_*"))
    assert summary(read(*files, labels=data_dir / "breast/train_subtype.csv")) == (150, [184, 200, 142], 3)


def test_pbmc(data_dir):
    pytest.importorskip("anndata")
    assert summary(read(data_dir / "pbmc.h5mu", labels="cell_type")) == (1182, [33538, 10], 6)


FIELD_FILES = {
    "GSE42872_series_matrix.txt.gz": (6, 33_297),
    "all_aml_train.gct": (38, 5_857),
    "xena/miRNA_GA_gene.gz": (259, 1_964),
    "cbioportal/data_expression_median.txt": (526, 6),
    "cbioportal/data_cna_discrete.txt": (788, 8),
    "proteinGroups.txt": (11, 351),
    "featureCounts.txt": (6, 1_378),
    "10x": (1_107, 507),
    "v0.5.0.h5ad": (700, 765),
    "wine.arff": (178, 13),
}


@pytest.mark.parametrize("name", FIELD_FILES)
def test_files_as_they_are_downloaded(data_dir, name):
    views = read(data_dir / "files" / name)
    assert [matrix.shape for matrix in views.matrices.values()] == [FIELD_FILES[name]]
    assert views.present.all()


def test_files_that_need_an_option(data_dir):
    folder = data_dir / "files"
    assert summary(read(folder / "breast.TCGA.rda", views="data.train")) == (150, [184, 200, 142], 3)
    assert read(folder / "NGs_Per0.3.mat", mask="index").present.sum(axis=0).tolist() == [319, 327, 329]
    tables = [folder / "adrenal" / f"{name}.csv" for name in ("rna", "mirna", "cnv")]
    assert read(*tables, id_pattern="TCGA-..-....").present.sum(axis=0).tolist() == [79, 80, 90]
