"""How far to trust a result: the views' weights, the number of clusters, the verdict and stability."""
