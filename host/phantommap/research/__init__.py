"""The paper's experiments on simulated people, which `phantommap reproduce` runs."""
