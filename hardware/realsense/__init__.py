"""RealSense cameras and their recordings, through pyrealsense2."""
