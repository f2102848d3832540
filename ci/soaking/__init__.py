"""The steps of ci/soak."""
