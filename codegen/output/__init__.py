"""The last stages: render, format and write."""
