"""A vision-language model, tuned with LoRA and used as a planner. docs/tuning.md is its manual.

Nothing named here imports PyTorch until a model is loaded.
"""

from planners.learned.vlm.manifest import is_adapter
from planners.learned.vlm.planner import AdapterPlanner
from planners.learned.vlm.showing import Showing
from planners.learned.vlm.tuning import tune

__all__ = ["AdapterPlanner", "Showing", "is_adapter", "tune"]
