"""Where frames come from: video files, USB cameras, network streams and Raspberry Pi cameras."""
