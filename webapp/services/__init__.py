"""Use cases, one package for each feature. Pages, the API and commands all call these."""
