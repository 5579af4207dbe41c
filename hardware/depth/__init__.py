"""From any depth camera's frames to obstacle shapes. docs/realsense.md gives the method."""
