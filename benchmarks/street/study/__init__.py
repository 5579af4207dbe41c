"""RT-SAFE's training study, on our street. docs/learning.md describes it."""
