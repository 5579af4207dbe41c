"""Language models as planners, on their providers' own SDKs."""
