"""Windows into clean values for each sensor and each house."""
