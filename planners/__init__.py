"""What decides. The built-in planners see only their observation, so they serve every world."""
